"""A connection to a robot that may fail and come back, and waiting for what arrives over it."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from trundle_host.errors import LinkError
from trundle_host.owner.clock import UserClock
from trundle_host.owner.feed import Feed
from trundle_host.runtimes import Runtime

RETRY_S = 0.25  # between attempts to connect again
WAKE_S = 0.1  # the longest single wait, so that a timeout or a Ctrl-C is noticed

_YIELD_EVERY = 8  # steps of a simulation


class Link(ABC):
    """The runtime is both its transport and its clock.

    Where time is real, a thread runs the link. In simulated time there is no thread, and the link
    runs whenever someone waits. Hold `lock` to touch anything that the link changes.
    """

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.clock = UserClock(runtime)
        self.lock = threading.Condition()
        self.feed = Feed(self.lock)
        self.failure: Exception | None = None  # why the robot cannot be reached at present
        self._last_failure: Exception | None = None
        self._is_open = True  # a service's socket stays open while its board is away
        self._closed = threading.Event()
        self._steps = 0
        self._thread = None
        if runtime.real_time:
            self._thread = threading.Thread(target=self._run, name="trundle link", daemon=True)

    def start(self) -> None:
        if self._thread:
            self._thread.start()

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
                left_s = WAKE_S if end_s is None else end_s - self.runtime.now()
                if left_s <= 0:
                    return False
                self._let_time_pass(min(left_s, WAKE_S))
            self._yield_to_other_threads()

    def require_connected(self) -> None:
        if self.failure is not None and not (self._thread or self._closed.is_set()):
            with self.lock:
                if not self._is_open:
                    self._reconnect()
                if self._is_open and self.failure is not None:
                    self._step()
        if (failure := self.failure) is not None:
            raise failure.with_traceback(None)  # or its traceback would grow with every call

    def close(self) -> None:
        with self.lock:
            self._fail(LinkError(f"{self.runtime.where}: is closed"))
            self._closed.set()
        if self._thread and self._thread.is_alive():
            self._thread.join()

    @abstractmethod
    def _exchange(self) -> None:
        """Send what is due, and handle what has arrived. It raises if the connection is lost."""

    @abstractmethod
    def _on_lost(self) -> None:
        """Called with the lock, when `_exchange` has raised."""

    @abstractmethod
    def _reconnect(self) -> None:
        """Try once, and set `_is_open` if that succeeds."""

    def _run(self) -> None:
        while not self._closed.is_set():
            if self._is_open:
                self._step()
            elif not self._closed.wait(RETRY_S):
                self._reconnect()

    def _step(self) -> None:
        try:
            self._exchange()
        except Exception as error:
            with self.lock:
                self._is_open = False
                self._fail(error)
                self._on_lost()
        except KeyboardInterrupt:
            self._fail(LinkError(f"{self.runtime.where}: was interrupted in mid-step"))
            self._closed.set()
            raise

    def _let_time_pass(self, most_s: float) -> None:
        if self._thread:
            self.lock.wait(most_s)
        else:
            self._step()

    def _yield_to_other_threads(self) -> None:
        """Python's locks are not fair: a thread that runs a simulation would keep the lock."""
        self._steps += 1
        if not self._thread and not self._steps % _YIELD_EVERY and threading.active_count() > 1:
            time.sleep(0)

    def _fail(self, error: Exception) -> None:
        with self.lock:
            if not self._closed.is_set():
                self.failure = self._last_failure = error
                self.lock.notify_all()
