"""Keeps a session going: in a thread where time is real, and otherwise whenever someone waits."""

import threading
import time
from collections.abc import Callable

from trundle_host.errors import LinkError
from trundle_host.protocol.session import Session

_WAKE_S = 0.1


class Pump:
    """Hold `lock` to touch the session, or anything that its records change."""

    def __init__(self, session: Session, before_sending: Callable[[], None]) -> None:
        self.session = session
        self.lock = threading.Condition()
        self.failure: Exception | None = None  # why the session has ended
        self._before_sending = before_sending
        self._thread = None
        if session.runtime.real_time:
            self._thread = threading.Thread(target=self._run, name="trundle link", daemon=True)

    def start(self) -> None:
        if self._thread:
            self._thread.start()

    def epoch_s(self) -> float:
        """From the runtime's steady clock to the user's: Unix time, unless it is simulated."""
        return time.time() - time.monotonic() if self._thread else 0.0

    def until(self, done: Callable[[], object], timeout_s: float | None = None) -> bool:
        """Returns False if the time ran out first."""
        runtime = self.session.runtime
        end_s = None if timeout_s is None else runtime.now() + timeout_s - 1e-9
        while True:
            with self.lock:
                if done():
                    return True
                if self.failure is not None:
                    raise self.failure
                if end_s is not None and runtime.now() >= end_s:
                    return False
                if self._thread:
                    self.lock.wait(_WAKE_S)
                else:
                    self._turn()

    def stop(self) -> None:
        with self.lock:
            self.failure = self.failure or LinkError(f"{self.session.runtime.where}: is closed")
            self.lock.notify_all()
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        while self.failure is None:
            self._turn()

    def _turn(self) -> None:
        session = self.session
        try:
            with self.lock:
                self._before_sending()
                data = session.outgoing()
            data = session.runtime.exchange(data)
            with self.lock:
                session.take(data)
                if data:
                    self.lock.notify_all()
        except Exception as error:
            self.failure = error
        except KeyboardInterrupt:
            self.failure = LinkError(f"{session.runtime.where}: was interrupted in mid-step")
            raise
