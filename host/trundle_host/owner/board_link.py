"""The link to a board. It connects again when the board comes back."""

from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from trundle_host.errors import LinkError, TrundleError
from trundle_host.owner.link import Link
from trundle_host.runtimes import Runtime
from trundle_host.wire.session import Request, Session


class Listener(Protocol):
    """Each is called with the link's lock held."""

    def on_connect(self) -> None: ...
    def on_record(self, record: bytes, request: Request | None) -> None: ...
    def on_failure(self) -> None: ...
    def before_sending(self) -> None: ...


class BoardLink(Link):
    """It runs one session with the board at a time.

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
        self._failed_s = 0.0

    def start(self) -> None:
        self._attach_listener()
        super().start()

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

    def close(self) -> None:
        super().close()
        if self._reopen:
            self.runtime.close()

    def _attach_listener(self) -> None:
        self.session.on_record = self._listener.on_record
        self._listener.on_connect()

    def _exchange(self) -> None:
        session = self.session
        with self.lock:
            self._listener.before_sending()
            data = session.outgoing()
        data = session.runtime.exchange(data)
        with self.lock:
            session.take(data)
            if data:
                self.lock.notify_all()

    def _on_lost(self) -> None:
        self._failed_s = self.runtime.now()
        self._listener.on_failure()

    def _reconnect(self) -> None:
        if not isinstance(self.failure, LinkError):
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
                    self.session, self.failure, self._is_open = session, None, True
                    self._attach_listener()
                    self.lock.notify_all()
