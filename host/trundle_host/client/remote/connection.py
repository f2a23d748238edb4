"""A client's connection to a service. It connects again when the service comes back."""

import itertools
import os
import selectors
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from trundle_host.client.backend import Method, P, T
from trundle_host.client.remote import messages
from trundle_host.client.remote.address import Address
from trundle_host.client.remote.messages import (
    Beat,
    BoardLost,
    Call,
    Failure,
    Hello,
    Reply,
    Welcome,
)
from trundle_host.common import feedback
from trundle_host.errors import LinkError, TrundleError
from trundle_host.owner.commands import Commands
from trundle_host.owner.events import Fault
from trundle_host.owner.feed import BoardInfo, Feed, Record
from trundle_host.owner.waiting import RETRY_S, Waitable
from trundle_host.runtimes import Runtime
from trundle_host.wire.session import SILENCE_S, heartbeat_s

_READ_BYTES = 1 << 16
_BEAT = messages.encode(Beat())
_USE_THE_MAP = ("check", "follow", "reroute", "extend", "replace")


class Socket(Runtime):
    """One connection. Any thread may send; only one at a time may read."""

    real_time = True

    def __init__(self, address: Address) -> None:
        self.where = str(address)
        self._socket, secret = address.connect()
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._sending = threading.Lock()
        self.lines = messages.Lines()
        self.heard_s = self.now()
        name = f"{Path(sys.argv[0]).name or 'python'} (process {os.getpid()})"
        self.send(messages.encode(Hello(messages.VERSION, secret, ascii(name)[1:-1])))

    def send(self, data: bytes) -> None:
        try:
            with self._sending:
                self._socket.sendall(data)
        except OSError:
            raise self._gone() from None

    def wait(self, most_s: float) -> bool:
        return bool(self._selector.select(most_s))

    def exchange(self, data: bytes) -> bytes:
        """It does not wait for anything to come."""
        if data:
            self.send(data)
        if not self.wait(0):
            return b""
        with suppress(OSError):
            if data := self._socket.recv(_READ_BYTES):
                self.heard_s = self.now()
                return data
        raise self._gone()

    def now(self) -> float:
        return time.perf_counter()

    def close(self) -> None:
        self._selector.close()
        self._socket.close()

    def _gone(self) -> LinkError:
        return LinkError(f"{self.where}: the service has gone")


class Remote(Waitable):
    """The `Backend` of a served robot. Only stops and the map are ever sent again."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._socket: Socket | None = Socket(address)
        super().__init__(self._socket)
        self.link = self
        self.feed = Feed()
        self._ids = itertools.count()
        self._replies: dict[int, Reply | None] = {}
        self._unanswered_stops: set[bytes] = set()
        self._floor: dict[str, Any] | None = None
        self._floor_socket: Socket | None = None  # a service keeps a map for one connection only
        self._beat_s = 0.05
        self._greeted = False
        self._refusal: TrundleError | None = None
        self._thread = threading.Thread(target=self._run, name="trundle client", daemon=True)
        self._thread.start()
        try:
            self.until(lambda: self._greeted)
        except BaseException:
            self.close()
            raise

    def call(self, method: Method[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        name, number = method.__name__, next(self._ids)
        signature = messages.signature(name)
        arguments = signature.pack(*args, **kwargs)
        line = self._line(Call(name, arguments, number))
        stop = name == "stop" and self._line(Call(name, arguments))
        with self.lock:
            if stop:
                self._unanswered_stops.add(stop)
            socket = self._require_socket()
            self._replies[number] = None
        try:
            if name in _USE_THE_MAP and self._floor and self._floor_socket is not socket:
                self.call(Commands.use_map, self._floor)
            socket.send(line)
            with self.lock:
                self.lock.wait_for(lambda: self._replies[number] or self._socket is not socket)
                reply = self._replies[number]
        except KeyboardInterrupt:
            with suppress(LinkError):
                socket.send(self._line(Call("interrupt", [name == "release"])))
            raise
        finally:
            with self.lock:
                del self._replies[number]
        if reply is None:
            raise LinkError(f"{socket.where}: the connection ended before the service answered")
        if stop:
            self._unanswered_stops.discard(stop)
        if reply.failure:
            raise reply.failure.error()
        if name == "use_map":
            self._floor, self._floor_socket = arguments[0], socket
        result: T = signature.result(reply.result)
        return result

    def post(self, method: Method[P, None], *args: P.args, **kwargs: P.kwargs) -> None:
        arguments = messages.signature(method.__name__).pack(*args, **kwargs)
        with suppress(LinkError):
            self._require_socket().send(self._line(Call(method.__name__, arguments)))

    def stops(self) -> int:
        """The service tells every client of a stop before it answers the one that asked."""
        with self.lock:
            self._read(self._require_socket())
            return self.feed.tick.state.stops if self.feed.tick else 0

    def want_records(self) -> None:
        self._require_socket().send(messages.encode(messages.WantRecords()))

    def close(self) -> None:
        self._shut()
        self._thread.join()

    def _line(self, call: Call) -> bytes:
        try:
            line = messages.encode(call)
        except ValueError as error:
            raise TrundleError(f"{call.method}: an argument cannot be sent: {error}") from None
        if len(line) > messages.LARGEST_BYTES:
            raise TrundleError(
                f"{self.runtime.where}: a call may take {messages.LARGEST_BYTES >> 20} MB, and "
                f"this one takes {len(line) / 2**20:.1f}; send a long route in parts, with `extend`"
            )
        return line

    def _require_socket(self) -> Socket:
        socket = self._socket
        if socket is None or self._closed.is_set():
            raise (self.failure or LinkError(f"{self._address}: is closed")).with_traceback(None)
        return socket

    def _run(self) -> None:
        while not self._closed.is_set():
            if socket := self._socket:
                self._listen(socket)
            elif not self._closed.wait(RETRY_S):
                self._reconnect()
        if socket := self._socket:
            self._listen(socket)  # which now only closes it

    def _listen(self, socket: Socket) -> None:
        """Until the connection ends, which it is for this thread alone to close."""
        beaten_s = 0.0
        try:
            while not self._closed.is_set():
                socket.wait(self._beat_s / 2)
                with self.lock:
                    self._read(socket)
                if socket.now() - socket.heard_s > SILENCE_S:
                    raise LinkError(f"{socket.where}: the service has stopped answering")
                if socket.now() - beaten_s >= self._beat_s:
                    beaten_s = socket.now()
                    with suppress(LinkError):  # reading shows why
                        socket.send(_BEAT)
        except Exception as error:
            self._fail(self._refusal or error)
        finally:
            with self.lock:
                self._socket = self._refusal = None
                socket.close()
                self.feed.lose_link()
                if not self._closed.is_set():
                    self.feed.publish(Record.cut_off())
                self.lock.notify_all()

    def _reconnect(self) -> None:
        with suppress(LinkError):
            socket = Socket(self._address)
            with self.lock:
                self._socket = socket
                for stop in self._unanswered_stops:
                    socket.send(stop)
                self._unanswered_stops.clear()

    def _read(self, socket: Socket) -> None:
        while data := socket.exchange(b""):
            for line in socket.lines.take(data):
                try:
                    self._take(messages.decode(line or b"", messages.SERVICE_KINDS))
                except ValueError as error:
                    raise LinkError(f"{socket.where}: is not a Trundle service: {error}") from None
            self.lock.notify_all()

    def _is_known_fault(self, message: object) -> bool:
        """Each new connection is told of the faults that are latched."""
        tick = self.feed.tick
        return isinstance(message, Fault) and tick is not None and message.name in tick.state.faults

    def _take(self, message: messages.FromService) -> None:
        if isinstance(message, Reply):
            if message.id in self._replies:
                self._replies[message.id] = message
        elif isinstance(message, Welcome):
            self.runtime.real_robot = message.real_robot
        elif isinstance(message, BoardLost):
            self._fail(message.failure.error())
        elif isinstance(message, Failure):
            if self._greeted and self.failure is None:
                feedback.warn(message.message)
            else:
                self._refusal = LinkError(message.message)
        elif not (isinstance(message, Beat) or self._is_known_fault(message)):
            self.feed.publish(message)
            if isinstance(message, BoardInfo) and not self._closed.is_set():
                self._greeted, self.failure = True, None
                if config := self.feed.config:
                    self._beat_s = heartbeat_s(config)
