"""Runs `trundle` command lines with what Windows lacks taken away. It is not Windows.

    python windows.py '[["clear", "--on", "PORT"], ...]'

It prints each exit status. The verb `import` imports every module of the host. With WINDOWS_KEYS
set, standard input is a console at which those keys are pressed, one each time that it is asked.
"""

import asyncio  # noqa: F401
import fcntl
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess  # noqa: F401
import sys
import time
from functools import partial
from importlib import import_module
from types import SimpleNamespace

# These choose their own code for each system, so they go first.
import serial.tools.list_ports  # noqa: F401

MODULES = ("termios", "tty", "pty", "fcntl", "pwd", "grp", "resource")
NAMES = {
    os: ("openpty", "forkpty", "killpg", "setsid", "mkfifo", "fdatasync", "fchmod"),
    signal: ("SIGHUP", "SIGUSR1", "SIGUSR2", "SIGQUIT", "SIGALRM", "SIGWINCH", "pause", "alarm"),
    socket: ("AF_UNIX",),
}
TICK_S = 0.015625


def lock(descriptor, mode, size):
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise PermissionError(13, "Permission denied") from None


def hide_posix():
    socket.socketpair = partial(socket.socketpair, socket.AF_UNIX)  # Windows has a pair of its own
    sys.modules.update(dict.fromkeys(MODULES))
    sys.modules["msvcrt"] = SimpleNamespace(locking=lock, LK_NBLCK=2)
    for module, names in NAMES.items():
        for name in names:
            delattr(module, name)
    open_file = os.open

    def open_no_folder(path, flags, *more, **options):
        if flags == os.O_RDONLY and os.path.isdir(path):
            raise PermissionError(13, "Permission denied")
        return open_file(path, flags, *more, **options)

    os.open = open_no_folder
    monotonic, wait = time.monotonic, select.select

    def ours():
        return sys._getframe(2).f_globals["__name__"].startswith("trundle")

    def coarse_clock():
        return monotonic() // TICK_S * TICK_S + 1000 if ours() else monotonic()

    def wait_for_sockets(readers, writers, others, *timeout):
        if ours() and not all(isinstance(file, socket.socket) for file in (*readers, *writers)):
            raise OSError(10038, "An operation was attempted on something that is not a socket")
        return wait(readers, writers, others, *timeout)

    time.monotonic, select.select = coarse_clock, wait_for_sockets


def press(keys):
    pending = bytearray()

    def kbhit():
        if not pending:
            pending.extend(next(keys, b""))
            return False
        return True

    vars(sys.modules["msvcrt"]).update(kbhit=kbhit, getch=lambda: bytes([pending.pop(0)]))
    os.isatty = lambda file: file == 0


def import_all():
    import trundle_host

    for found in pkgutil.walk_packages(trundle_host.__path__, "trundle_host.", lambda name: None):
        try:
            if not found.name.endswith("__main__"):
                import_module(found.name)
        except ImportError as error:  # an optional extra may be missing
            if error.name in MODULES:
                raise
    return 0


if __name__ == "__main__":
    hide_posix()
    from trundle_host.cli import main

    if keys := os.environ.get("WINDOWS_KEYS"):
        press(map(bytes.fromhex, keys.split()))
    for words in json.loads(sys.argv[1]):
        print("exit", import_all() if words == ["import"] else main(words), flush=True)
