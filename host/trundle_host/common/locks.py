"""Marks a file as being written, for every process to see, without hindering its readers.

The system drops such a lock when the file is closed, or its process dies in any way.
"""

import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from trundle_host.errors import TrundleError

# On Windows a lock keeps readers from the bytes that it covers, so it covers none that exist.
_BEYOND_THE_END = 1 << 40


def lock(descriptor: int) -> bool:
    """Take the lock, or return False if somebody else holds it.

    On a file system that has no locks it always succeeds.
    """
    with suppress(OSError):
        try:
            _lock(descriptor)
        except (BlockingIOError, PermissionError):
            return False
    return True


def is_locked(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():  # Opening a pipe would wait for its writer.
            with path.open("rb") as file:
                return not lock(file.fileno())
    return False


def being_written(path: Path) -> TrundleError:
    return TrundleError(f"{path}: another program is writing it; choose another name")


def _lock(descriptor: int) -> None:
    try:
        fcntl = import_module("fcntl")
    except ImportError:
        msvcrt = import_module("msvcrt")
        os.lseek(descriptor, _BEYOND_THE_END, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        finally:
            os.lseek(descriptor, 0, os.SEEK_SET)
    else:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
