"""What the node has refused or guessed, for its log and its diagnostics."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from trundle_host.client import TrundleError
from trundle_host.common.escaping import safe

_KEPT_S = 5.0


class InputWarnings:
    """A topic that repeats a bad message at 20 Hz is still logged only once in five seconds."""

    def __init__(self, log: Callable[[str], object]) -> None:
        self._log = log
        self._last: dict[str, tuple[float, str]] = {}

    def add(self, topic: str, text: str) -> None:
        if topic not in self.recent():
            self._last[topic] = time.monotonic(), text
            self._log(safe(f"{topic}: {text}"))

    def recent(self) -> dict[str, str]:
        since_s = time.monotonic() - _KEPT_S
        return {topic: text for topic, (at_s, text) in self._last.copy().items() if at_s > since_s}

    @contextmanager
    def about(self, topic: str) -> Iterator[None]:
        """A message that is refused must not end the node."""
        try:
            yield
        except TrundleError as error:
            self.add(topic, str(error))
