"""Which files a command reads and which it will write, so that no file is ever both.

Every reader notes its file here, so an input that another input names, such as a map's image, is
covered too. Files are compared by what they are and not by name, which sees through links.
"""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from trundle_host.errors import TrundleError

# A file is known by its device and inode, or by its path if it does not exist yet.
Identity = tuple[int, int] | Path


@dataclass
class _Uses:
    inputs: set[Identity] = field(default_factory=set)
    outputs: dict[Identity, Path] = field(default_factory=dict)


_uses: ContextVar[_Uses] = ContextVar("uses")


@contextmanager
def one_command() -> Iterator[None]:
    """Track the files of one command.

    Outside this block nothing is tracked, since a program may well write a file that it once read.
    """
    token = _uses.set(_Uses())
    try:
        yield
    finally:
        _uses.reset(token)


def note_input(path: Path) -> None:
    uses, identity = _uses.get(_Uses()), _identity(path)
    if isinstance(identity, tuple):
        uses.inputs.add(identity)
        if identity in uses.outputs:
            raise _also_an_input(uses.outputs[identity])


def note_output(path: Path) -> None:
    """Raise if the command also reads this file. Note every input before opening the output."""
    uses, identity = _uses.get(_Uses()), _identity(path)
    if identity in uses.inputs:
        raise _also_an_input(path)
    if identity in uses.outputs:
        raise TrundleError(f"{path}: is also another output; choose another name")
    if identity is not None:
        uses.outputs[identity] = path


def _identity(path: Path) -> Identity | None:
    """What tells this file from all others.

    It is None for a pipe or a device, since writing does not destroy those.
    """
    try:
        status = path.stat()
    except FileNotFoundError:
        return path.resolve()
    except OSError:
        return None  # Whoever opens the file will say what is wrong.
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _also_an_input(out: Path) -> TrundleError:
    return TrundleError(f"{out}: is also an input; choose another name for the output")
