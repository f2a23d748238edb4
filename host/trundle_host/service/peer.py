"""The service's end of one client's connection: it checks requests, runs them, and responds."""

import asyncio
import hmac
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol, cast

from trundle_host.client.remote import rpc
from trundle_host.client.remote.rpc import RpcError, RpcRequest
from trundle_host.common import feedback
from trundle_host.common.escaping import safe
from trundle_host.common.json_type import Json
from trundle_host.common.text import quote
from trundle_host.errors import LinkError, TrundleError
from trundle_host.owner.caller import Caller
from trundle_host.owner.owner import Owner
from trundle_host.owner.table import COMMANDS, IMMEDIATE, STOPS, CommandTable

MOST_CLIENTS = 64

_GREETING_S = 5.0
_GREETING_BYTES = 4096
_BEHIND_BYTES = 64 << 10  # A client with this much unread gets no ticks until it has caught up.
_LOST_BYTES = 4 << 20  # A client with this much unread is dropped.
_MOST_CALLS = 32  # One client may have this many calls waiting, and as many stops beside them.
_MOST_MISTAKES = 100
_SILENCE_SLACK_S = 0.5
_LONGEST_NAME = 80

Job = Callable[[], None]
Respond = Callable[[Json | None], None]  # called once for each request; None for a notification


class PeerHost(Protocol):
    """What a peer needs of its `Hub`."""

    owner: Owner
    where: str
    secret: str
    now: Callable[[], float]
    in_order: Callable[[Job], None]
    in_background: Callable[[Job], None]
    connections: "set[Peer]"
    peers: "list[Peer]"

    def welcome(self, peer: "Peer") -> None: ...


class Peer(asyncio.Protocol):
    """It needs a transport but no event loop. Only a command that waits runs in another thread."""

    def __init__(self, hub: PeerHost) -> None:
        self.caller = Caller(hub.owner, self._is_alive)
        self.wants_records = False
        self._hub = hub
        self._commands = CommandTable(self.caller)
        self._lines = rpc.Lines(_GREETING_BYTES)
        self._heard_s = hub.now()
        self._missed_tick = b""
        self._running: Counter[bool] = Counter()  # by whether they are stops
        self._mistakes = 0
        self._greeted = self._turned_away = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._hub.connections.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._hub.connections.discard(self)
        self._leave()

    def data_received(self, data: bytes) -> None:
        for line in self._lines.take(data):
            if self._turned_away or self._transport.is_closing():
                return
            try:
                self._on_line(line)
            except RpcError as error:
                self._refuse(error, None, self._respond)

    def send(self, line: bytes) -> None:
        """Send without waiting.

        A tick that was left out goes first, as a response may depend on it.
        """
        transport = self._transport
        if transport.get_write_buffer_size() > _LOST_BYTES:
            feedback.warn(f"{self.caller.name} has stopped reading, and was disconnected")
            transport.abort()
        if not (self._turned_away or transport.is_closing()):
            transport.write(self._missed_tick + line)
            self._missed_tick = b""

    def send_tick(self, line: bytes) -> None:
        behind = self._transport.get_write_buffer_size() > _BEHIND_BYTES
        self._missed_tick = line if behind and not self.wants_records else b""
        if not self._missed_tick:
            self.send(line)

    def check_deadline(self) -> None:
        """End a connection that has not said hello in time, or lingers after being turned away."""
        overdue = self._hub.now() - self._heard_s > _GREETING_S
        if overdue and self._turned_away:
            self.drop()
        elif overdue and not self._greeted:
            error = self._not_admitted(f"no hello came within {_GREETING_S:g} s")
            self._refuse(error, None, self._respond)

    def drop(self) -> None:
        self._transport.abort()

    def _is_alive(self) -> bool:
        config = self._hub.owner.feed.config
        timeout_s = config.host_timeout_us / 1e6 if config else 0
        return self._hub.now() - self._heard_s < timeout_s + _SILENCE_SLACK_S

    def _on_line(self, line: bytes | None) -> None:
        if line is None:
            why = f"the message is longer than {self._lines.largest:,} bytes"
            raise RpcError(rpc.INVALID_REQUEST, why)
        match rpc.decode(line):
            case ["Hello", {"version": 1}]:  # such a client can show the reason only in this form
                self._turn_away(rpc.encode(["Failure", {"message": str(self._other_version(1))}]))
            case list(batch) if self._greeted:
                self._on_batch(batch)
            case message:
                self._on_request(message, self._respond)

    def _on_batch(self, batch: list[Any]) -> None:
        if not 0 < len(batch) <= _MOST_CALLS:
            raise RpcError(rpc.INVALID_REQUEST, f"a batch must hold 1 to {_MOST_CALLS} requests")
        responses: list[Json | None] = []

        def collect(response: Json | None) -> None:
            responses.append(response)
            if len(responses) == len(batch) and any(responses):
                self.send(rpc.encode([each for each in responses if each]))

        for message in batch:
            if not self._turned_away:
                self._on_request(message, collect)

    def _on_request(self, message: Any, respond: Respond) -> None:
        try:
            request = rpc.validated(RpcRequest, message, "request", rpc.INVALID_REQUEST)
            if not self._greeted:
                return self._greet(request)
        except RpcError as error:
            return self._refuse(error, rpc.id_of(message), respond)
        self._heard_s = self._hub.now()
        if self.caller.in_command:
            self._hub.owner.link.session.beat()
        if request.method == "subscribe_records":
            self.wants_records = True
        if request.method in ("heartbeat", "subscribe_records"):
            respond(self._response(request, None))
        else:
            self._start(request, respond)

    def _greet(self, request: RpcRequest) -> None:
        hub = self._hub
        if request.method != "hello" or request.is_notification:
            raise self._not_admitted("the first message must be the request `hello`")
        hello: rpc.Hello = rpc.validated(rpc.Hello, request.params, "hello")
        if not hmac.compare_digest(hello.secret.encode(), hub.secret.encode()):
            raise self._not_admitted("the secret is wrong")
        if hello.version != rpc.VERSION:
            raise self._other_version(hello.version)
        if len(hub.peers) >= MOST_CLIENTS:
            raise self._not_admitted(f"{MOST_CLIENTS} clients are connected already")
        self._greeted, self._heard_s = True, hub.now()
        self._lines.largest = rpc.LARGEST_BYTES
        self.caller.name = safe(hello.name[:_LONGEST_NAME])
        result = {"version": rpc.VERSION, "real_robot": hub.owner.link.runtime.real_robot}
        self._respond(self._response(request, result))
        hub.welcome(self)

    def _start(self, request: RpcRequest, respond: Respond) -> None:
        command = COMMANDS.get(request.method)
        is_stop = command in STOPS

        def run_and_respond() -> None:
            outcome = self._outcome(request)

            def finish() -> None:
                self._running[is_stop] -= 1
                respond(self._response(request, outcome))

            with self._hub.owner.link.lock:  # so that it follows the tick that answered it
                self._hub.in_order(finish)

        if command is None or command in IMMEDIATE:
            respond(self._response(request, self._outcome(request)))
        elif self._running[is_stop] >= _MOST_CALLS:
            busy = TrundleError(f"{self._hub.where}: {_MOST_CALLS} calls are waiting")
            respond(self._response(request, RpcError.of(busy)))
        else:
            self._running[is_stop] += 1
            self._hub.in_background(run_and_respond)

    def _outcome(self, request: RpcRequest) -> object:
        """Run the command. The outcome is its result, or an `RpcError`."""
        if (command := COMMANDS.get(request.method)) is None:
            return RpcError(rpc.METHOD_NOT_FOUND, f"there is no method {quote(request.method)}")
        if not isinstance(request.params, dict) and request.params:
            return RpcError(rpc.INVALID_PARAMS, f"{request.method}: give the parameters by name")
        try:
            signature = rpc.signature_of(command)
            params = signature.load_params(dict(request.params))
            return signature.dump_result(self._commands.call(command, **params))
        except RpcError as error:
            return error
        except Exception as error:  # whatever a client sends, the service goes on
            return RpcError.of(error)

    def _response(self, request: RpcRequest, outcome: object) -> Json | None:
        if request.is_notification:
            if isinstance(outcome, RpcError):
                self.send(rpc.encode_notification(rpc.Notice(str(outcome))))
            return None
        if isinstance(outcome, RpcError):
            return rpc.message(id=request.id, error=outcome.as_json())
        return rpc.message(id=request.id, result=outcome)

    def _respond(self, response: Json | None) -> None:
        if response:
            self.send(rpc.encode(response))

    def _refuse(self, error: RpcError, request_id: object, respond: Respond) -> None:
        """A client that has been greeted stays connected, so that its robot goes on."""
        response = rpc.message(id=request_id, error=error.as_json())
        self._mistakes += 1
        if self._greeted and self._mistakes <= _MOST_MISTAKES:
            respond(response)
        else:
            self._turn_away(rpc.encode(response))

    def _turn_away(self, reason: bytes) -> None:
        """Send the reason and stop serving.

        Reading goes on for a while, since closing with unread bytes could lose the reason.
        """
        self.send(reason)
        self._leave()
        self._turned_away, self._heard_s = True, self._hub.now()
        with suppress(OSError):
            self._transport.write_eof()

    def _leave(self) -> None:
        """Its heartbeat ends here, so a robot that it was driving brakes with `host_silent`."""
        with suppress(ValueError):
            self._hub.peers.remove(self)
        self.caller.abandon()

    def _not_admitted(self, why: str) -> RpcError:
        return RpcError.of(LinkError(f"{self._hub.where}: {why}"))

    def _other_version(self, version: int) -> RpcError:
        return self._not_admitted(
            f"the service speaks version {rpc.VERSION}, and the client {version}; "
            f"{rpc.UPGRADE_ADVICE}"
        )
