"""Keys as they are pressed, on POSIX and on Windows. The arrows come as W, A, S and D."""

import os
import re
import select
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import Any

Read = Callable[[], bytes | None]  # never waits; gives None once the input has ended

_TERMINAL_KEY = re.compile(rb"\x1b[\[O][0-9;]*(.)")
_TERMINAL_ARROWS = {b"A": b"w", b"B": b"s", b"C": b"d", b"D": b"a"}
_CONSOLE_KEY = re.compile(rb"[\x00\xe0](.)", re.DOTALL)
_CONSOLE_ARROWS = {b"H": b"w", b"P": b"s", b"M": b"d", b"K": b"a"}


@contextmanager
def keyboard() -> Iterator[Callable[[], str | None]]:
    """Gives a function that returns the new keys in lower case, or None at the end of the input.

    Keys that were typed ahead at a terminal are dropped, before and after.
    """
    with _open(sys.stdin.fileno()) as read:
        yield partial(_keys, read)


def _keys(read: Read) -> str | None:
    typed = read()
    if typed is None:
        return None
    keys = _TERMINAL_KEY.sub(lambda found: _TERMINAL_ARROWS.get(found[1], b" "), typed)
    return keys.decode(errors="replace").lower()


def _open(file: int) -> AbstractContextManager[Read]:
    try:
        import termios  # noqa: F401
    except ImportError:
        return _windows_console() if os.isatty(file) else nullcontext(_windows_pipe(file))
    return _posix_terminal(file) if os.isatty(file) else nullcontext(partial(_read_ready, file))


def _read_ready(file: int) -> bytes | None:
    return os.read(file, 1024) or None if select.select([file], [], [], 0)[0] else b""


@contextmanager
def _posix_terminal(file: int) -> Iterator[Read]:
    import termios
    import tty

    before = termios.tcgetattr(file)
    tty.setcbreak(file)
    try:
        yield partial(_read_ready, file)
    finally:
        termios.tcsetattr(file, termios.TCSAFLUSH, before)


@contextmanager
def _windows_console() -> Iterator[Read]:
    console: Any = import_module("msvcrt")

    def read() -> bytes:
        typed = b""
        while console.kbhit():
            typed += console.getch()
        return _CONSOLE_KEY.sub(lambda found: _CONSOLE_ARROWS.get(found[1], b" "), typed)

    read()
    try:
        yield read
    finally:
        read()


def _windows_pipe(file: int) -> Read:
    """Windows cannot say whether a pipe has anything to read, so a thread waits for it."""
    pieces: SimpleQueue[bytes | None] = SimpleQueue()

    def listen() -> None:
        try:
            while piece := os.read(file, 1024):
                pieces.put(piece)
        finally:
            pieces.put(None)

    def read() -> bytes | None:
        try:
            return pieces.get_nowait()
        except Empty:
            return b""

    threading.Thread(target=listen, name="trundle keys", daemon=True).start()
    return read
