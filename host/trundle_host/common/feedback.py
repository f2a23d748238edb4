"""How long jobs tell whoever started them what is going on. Only `cli` prints any of it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from trundle_host.common.escaping import safe
from trundle_host.errors import TrundleError

Progress = AbstractContextManager[Callable[[float], None]]

_log = logging.getLogger("trundle")


class Listener:
    """For a program that imports Trundle: text goes to the `trundle` logger."""

    def say(self, text: str, style: str | None = None) -> None:
        _log.info(safe(text))

    def warn(self, text: str) -> None:
        _log.warning(safe(text))

    def progress(self, description: str, total: float | None) -> Progress:
        return nullcontext(lambda done: None)

    def ask(self, question: str) -> str:
        raise TrundleError(f"nobody is there to answer: {question}")


_listeners = [Listener()]


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def say(text: str, style: str | None = None) -> None:
    """A step that has been taken."""
    _listeners[-1].say(text, style)


def warn(text: str) -> None:
    """A guess that was made, or something that was left out."""
    _listeners[-1].warn(text)


def progress(description: str, total: float | None = None) -> Progress:
    """Use it in a `with`, and call the result with the amount done."""
    return _listeners[-1].progress(description, total)


def ask(question: str) -> str:
    return _listeners[-1].ask(question)
