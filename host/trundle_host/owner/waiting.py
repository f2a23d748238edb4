"""Waiting for something that arrives over a connection that may fail."""

import threading
from collections.abc import Callable

from trundle_host.errors import LinkError
from trundle_host.owner.clock import UserClock
from trundle_host.runtimes import Runtime

RETRY_S = 0.25  # between attempts to connect again

_WAKE_S = 0.1


class Waitable:
    """Hold `lock` to touch anything that the connection changes, and notify after changing it."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.clock = UserClock(runtime)
        self.lock = threading.Condition()
        self.failure: Exception | None = None  # why it is down at present
        self._last_failure: Exception | None = None
        self._closed = threading.Event()

    def until(self, done: Callable[[], object], timeout_s: float | None = None) -> bool:
        """Returns False if the time ran out first. Raises for a failure, however short it was."""
        end_s = None if timeout_s is None else self.runtime.now() + timeout_s - 1e-9
        earlier = self._last_failure
        while True:
            with self.lock:
                if done():
                    return True
                if self._last_failure is not earlier:
                    assert self._last_failure is not None
                    raise self._last_failure.with_traceback(None)
                self.require_connected()
                left_s = _WAKE_S if end_s is None else end_s - self.runtime.now()
                if left_s <= 0:
                    return False
                self._let_time_pass(min(left_s, _WAKE_S))
            self._give_way()

    def require_connected(self) -> None:
        if (failure := self.failure) is not None:
            raise failure.with_traceback(None)  # or its traceback would grow with every call

    def _let_time_pass(self, most_s: float) -> None:
        self.lock.wait(most_s)

    def _give_way(self) -> None:
        """Called without the lock, between two looks."""

    def _fail(self, error: Exception) -> None:
        with self.lock:
            if not self._closed.is_set():
                self.failure = self._last_failure = error
                self.lock.notify_all()

    def _shut(self) -> None:
        with self.lock:
            self._fail(LinkError(f"{self.runtime.where}: is closed"))
            self._closed.set()
