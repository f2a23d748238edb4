"""A client's link to a service. It connects again when the service comes back."""

import itertools
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from trundle_host.client.backend import program_name
from trundle_host.client.remote import rpc
from trundle_host.client.remote.rpc import RpcError
from trundle_host.client.remote.transport import Transport
from trundle_host.common import feedback
from trundle_host.common.json_type import Json
from trundle_host.errors import LinkError, TrundleError
from trundle_host.owner.commands import RobotCommands
from trundle_host.owner.events import Fault
from trundle_host.owner.feed import BoardInfo, Record
from trundle_host.owner.link import WAKE_S, Link
from trundle_host.owner.route_commands import RouteCommands
from trundle_host.owner.table import IMMEDIATE, STOPS, Command, P, T
from trundle_host.wire.session import SILENCE_S, heartbeat_s

_HELLO_ID = 0
_HEARTBEAT = rpc.encode_notification(rpc.Heartbeat())


class ServiceLink(Link):
    """The `Backend` of a served robot.

    After a reconnection it sends again its unanswered stops, its map, and what it last knew of the
    robot. It repeats no other call.
    """

    def __init__(self, open_transport: Callable[[], Transport]) -> None:
        transport = open_transport()
        super().__init__(transport)
        self.link = self
        self.transport: Transport | None = None
        self._open_transport = open_transport
        self._ids = itertools.count(_HELLO_ID + 1)
        self._responses: dict[int, Json | None] = {}  # by the ids of the calls that wait
        self._unanswered_stops: set[str] = set()
        self._floor: Json | None = None
        self._floor_sent_on: Transport | None = None  # a service keeps a map for one connection
        self._heartbeat_s = 0.05
        self._has_board = False
        try:
            self._greet(transport)
            self.start()
            self.until(lambda: self._has_board)
        except BaseException:
            self.close()
            raise

    def call(self, command: Command[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        method, signature = command.__name__, rpc.signature_of(command)
        params = signature.dump_params(*args, **kwargs)
        result = None
        if command in IMMEDIATE:
            with suppress(LinkError):
                self._require_transport().send(self._line(method=method, params=params))
        elif command in STOPS:
            with self.lock:
                self._unanswered_stops.add(method)
                transport = self._require_transport()
            self._request(transport, method, params)
        elif command is RouteCommands.use_map:
            self._send_map(self._require_transport(), params["floor"])
        else:
            transport = self._require_transport()
            if self._floor and self._floor_sent_on is not transport:
                self._send_map(transport, self._floor)
            result = self._request(transport, method, params)
        loaded: T = signature.load_result(result)
        return loaded

    def stop_count(self) -> int:
        """The count is up to date, as the service tells all clients of a stop before it answers."""
        with self.lock:
            while self._receive(self._require_transport()):
                pass
            return self.feed.tick.state.stops if self.feed.tick else 0

    def subscribe_records(self) -> None:
        self._require_transport().send(self._line(method="subscribe_records"))

    def close(self) -> None:
        super().close()
        with self.lock:
            self._on_lost()

    def _send_map(self, transport: Transport, floor: Json | None) -> None:
        self._request(transport, RouteCommands.use_map.__name__, {"floor": floor})
        self._floor, self._floor_sent_on = floor, transport

    def _request(self, transport: Transport, method: str, params: Json) -> Any:
        number = next(self._ids)
        line = self._line(method=method, params=params, id=number)
        self._responses[number] = None
        try:
            transport.send(line)
            with self.lock:
                while not (response := self._responses[number]) and self.transport is transport:
                    self._let_time_pass(WAKE_S)
        except KeyboardInterrupt:
            params = {"disconnecting": method == RobotCommands.disconnect.__name__}
            with suppress(LinkError):
                transport.send(self._line(method=RobotCommands.interrupt.__name__, params=params))
            raise
        finally:
            with self.lock:
                del self._responses[number]
        if response is None:
            raise LinkError(f"{transport.where}: the connection ended before the service answered")
        with self.lock:
            self._unanswered_stops.discard(method)
        if "error" in response:
            raise RpcError(**response["error"]).as_exception()
        return response["result"]

    def _line(self, method: str, **members: object) -> bytes:
        try:
            line = rpc.encode(rpc.message(method=method, **members))
        except ValueError as error:
            raise TrundleError(f"{method}: an argument cannot be sent: {error}") from None
        if len(line) > rpc.LARGEST_BYTES:
            raise TrundleError(
                f"{self.runtime.where}: a call may take {rpc.LARGEST_BYTES >> 20} MB, and "
                f"this one takes {len(line) / 2**20:.1f}; send a long route in parts, with `extend`"
            )
        return line

    def _require_transport(self) -> Transport:
        """Raise only if the service is gone. One that has lost its board can still keep a stop."""
        with self.lock:
            if self.transport is None or self._closed.is_set():
                self.require_connected()
            assert self.transport is not None
            return self.transport

    def _greet(self, transport: Transport) -> None:
        name = f"{program_name()} (process {os.getpid()})"
        hello = rpc.Hello(rpc.VERSION, transport.secret, name)
        with self.lock:
            self.transport, self._is_open = transport, True
            self._lines = rpc.Lines()
            self._heard_s = self._heartbeat_sent_s = transport.now()
            transport.send(self._line("hello", params=hello, id=_HELLO_ID))
            if self._has_board and self.feed.tick:
                known = rpc.signature_of(RobotCommands.remember).dump_params(
                    self.feed.board, self.feed.tick.state
                )
                transport.send(self._line(RobotCommands.remember.__name__, params=known))
            for stop in sorted(self._unanswered_stops):
                transport.send(self._line(stop))
            self._unanswered_stops.clear()

    def _reconnect(self) -> None:
        with suppress(LinkError):
            self._greet(self._open_transport())

    def _on_lost(self) -> None:
        if transport := self.transport:
            self.transport = None
            transport.close()
            self.feed.lose_link()
            if not self._closed.is_set():
                self.feed.publish(Record.cut_off())
            self.lock.notify_all()

    def _exchange(self) -> None:
        transport = self.transport
        assert transport is not None
        transport.wait(self._heartbeat_s / 2)
        with self.lock:  # One read at a time, or a fast stream of ticks would keep the lock.
            self._receive(transport)
        if transport.now() - self._heard_s > SILENCE_S:
            raise LinkError(f"{transport.where}: the service has stopped answering")
        if transport.now() - self._heartbeat_sent_s >= self._heartbeat_s:
            self._heartbeat_sent_s = transport.now()
            with suppress(LinkError):  # the next read shows why
                transport.send(_HEARTBEAT)

    def _receive(self, transport: Transport) -> bool:
        """Returns whether anything had arrived."""
        if data := transport.receive():
            self._heard_s = transport.now()
            for line in self._lines.take(data):
                try:
                    self._on_message(rpc.decode(line or b""))
                except RpcError:
                    raise LinkError(
                        f"{transport.where}: does not speak version {rpc.VERSION} of the "
                        f"service's protocol; {rpc.UPGRADE_ADVICE}"
                    ) from None
            self.lock.notify_all()
        return bool(data)

    def _on_message(self, message: Any) -> None:
        match message:
            case {"method": str(method), "params": dict(params)}:
                self._on_notification(rpc.decode_notification(method, params))
            case {"id": int(number)} if number != _HELLO_ID:
                if number in self._responses:
                    self._responses[number] = message
            case {"result": {"real_robot": bool(real_robot)}}:
                self.runtime.real_robot = real_robot
            case {"error": {"message": str(why)}}:  # the service has turned this client away
                raise LinkError(why)
            case _:
                raise RpcError(rpc.INVALID_REQUEST, "it is not JSON-RPC")

    def _on_notification(self, notification: rpc.Notification | None) -> None:
        tick = self.feed.tick
        match notification:
            case None | rpc.Heartbeat():
                pass
            case Fault(name=name) if tick and name in tick.state.faults:
                pass  # each new connection is told of the latched faults again
            case rpc.Notice(message):
                feedback.warn(message)
            case rpc.BoardLost(error):
                self._fail(RpcError(**error).as_exception())
            case _:
                self.feed.publish(notification)
        if isinstance(notification, BoardInfo) and not self._closed.is_set():
            self._has_board, self.failure = True, None
            if config := self.feed.config:
                self._heartbeat_s = heartbeat_s(config)
