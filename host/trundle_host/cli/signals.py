"""Turns the signals that would end the process on the spot into `KeyboardInterrupt`."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def as_interrupts(*names: str, even_if_ignored: bool = False) -> Iterator[list[int]]:
    """Raise KeyboardInterrupt for these signals, so that every `finally` runs.

    The list that it gives gets each signal's number. A signal that this system lacks is skipped.
    """
    received: list[int] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(number)
        raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in names if is_main and hasattr(signal, name)]
    before = {
        number: signal.signal(number, interrupt)
        for number in numbers
        if even_if_ignored or signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
