"""How long jobs tell whoever started them what is going on. Only `cli` prints any of it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from trundle_host.common.escaping import safe
from trundle_host.errors import TrundleError

ProgressBar = AbstractContextManager[Callable[[float], None]]

_log = logging.getLogger("trundle")


class Listener:
    """The default listener, for a program that imports Trundle. It uses the `trundle` logger."""

    def say(self, text: str, style: str | None = None) -> None:
        _log.info(safe(text))

    def warn(self, text: str) -> None:
        _log.warning(safe(text))

    def progress(self, description: str, total: float | None) -> ProgressBar:
        return nullcontext(lambda done: None)

    def ask(self, question: str) -> str:
        raise TrundleError(f"nobody is there to answer: {question}")


class _Collector(Listener):
    def __init__(self) -> None:
        self.warnings: list[str] = []

    def warn(self, text: str) -> None:
        self.warnings.append(text)


_listeners = [Listener()]
_collector: ContextVar[Listener | None] = ContextVar("collector", default=None)


def _listener() -> Listener:
    return _collector.get() or _listeners[-1]


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Collect this thread's warnings in a list, for a job whose user is not at the terminal."""
    collector = _Collector()
    token = _collector.set(collector)
    try:
        yield collector.warnings
    finally:
        _collector.reset(token)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def say(text: str, style: str | None = None) -> None:
    """Tell the user of a step that has been taken."""
    _listener().say(text, style)


def warn(text: str) -> None:
    """Tell the user of a guess that was made, or of something that was left out."""
    _listener().warn(text)


def progress(description: str, total: float | None = None) -> ProgressBar:
    """Use it in a `with`, and call the result with the amount done."""
    return _listener().progress(description, total)


def ask(question: str) -> str:
    return _listener().ask(question)
