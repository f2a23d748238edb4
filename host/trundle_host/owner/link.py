"""The one owner of the link to a board. It connects again when the board comes back."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from trundle_host.errors import LinkError, TrundleError
from trundle_host.owner.waiting import RETRY_S, Waitable
from trundle_host.runtimes import Runtime
from trundle_host.wire.session import Request, Session

_GIVE_WAY_EVERY = 8  # ticks in lock step


class Listener(Protocol):
    """Each is called with the link's lock held."""

    def on_connect(self) -> None: ...
    def on_record(self, record: bytes, request: Request | None) -> None: ...
    def on_failure(self) -> None: ...
    def before_sending(self) -> None: ...


class Link(Waitable):
    """Runs the session: in a thread where time is real, and otherwise whenever someone waits.

    A request is never sent again in a later session, so nothing that was asked for before a
    failure can move the robot after it.
    """

    def __init__(
        self, session: Session, listener: Listener, reopen: Callable[[], Runtime] | None
    ) -> None:
        super().__init__(session.runtime)
        self.session = session
        self._listener = listener
        self._reopen = reopen
        self._turns = 0
        self._failed_s = 0.0
        self._thread = None
        if session.runtime.real_time:
            self._thread = threading.Thread(target=self._run, name="trundle link", daemon=True)

    def start(self) -> None:
        self.session.on_record = self._listener.on_record
        self._listener.on_connect()
        if self._thread:
            self._thread.start()

    def submit(self, request: Request) -> Callable[[], Request]:
        """Queues the request. The result waits for its answer, or raises."""
        with self.lock:
            self.require_connected()
            session = self.session
            session.submit(request)

        def answered() -> Request:
            self.until(lambda: request.answer or self.session is not session)
            if request.answer is None:
                raise LinkError(f"{self.runtime.where}: the link failed before the board answered")
            return request

        return answered

    def require_connected(self) -> None:
        if self.failure is not None and not self._thread:
            with self.lock:
                self._reconnect()
        super().require_connected()

    def close(self) -> None:
        self._shut()
        if self._thread and self._thread.is_alive():
            self._thread.join()
        if self._reopen:
            self.runtime.close()

    def _run(self) -> None:
        while not self._closed.is_set():
            if self.failure is None:
                self._turn()
            elif not self._closed.wait(RETRY_S):
                self._reconnect()

    def _let_time_pass(self, most_s: float) -> None:
        if self._thread:
            self.lock.wait(most_s)
        else:
            self._turn()

    def _give_way(self) -> None:
        """Python's locks are not fair: a thread that runs a simulation would keep this one."""
        self._turns += 1
        if not self._thread and not self._turns % _GIVE_WAY_EVERY and threading.active_count() > 1:
            time.sleep(0)

    def _turn(self) -> None:
        session = self.session
        try:
            with self.lock:
                self._listener.before_sending()
                data = session.outgoing()
            data = session.runtime.exchange(data)
            with self.lock:
                session.take(data)
                if data:
                    self.lock.notify_all()
        except Exception as error:
            with self.lock:
                self._failed_s = self.runtime.now()
                self._fail(error)
                self._listener.on_failure()
        except KeyboardInterrupt:
            self._fail(LinkError(f"{self.runtime.where}: was interrupted in mid-step"))
            self._closed.set()
            raise

    def _reconnect(self) -> None:
        if self._closed.is_set() or not isinstance(self.failure, LinkError):
            return
        with suppress(TrundleError):
            if self._reopen:
                self.runtime.close()
                self.runtime = self._reopen()
            session = Session(self.runtime)
            while not (session.greeted or self._closed.is_set()):
                session.pump()
            with self.lock:
                if not self._closed.is_set():
                    session.succeed(self.session, self.runtime.now() - self._failed_s)
                    self.session, self.failure = session, None
                    session.on_record = self._listener.on_record
                    self._listener.on_connect()
                    self.lock.notify_all()
