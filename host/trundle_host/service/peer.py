"""The service's end of one client's connection. All but `_run` belongs to the event loop."""

import asyncio
import hmac
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, cast

from trundle_host.client.remote import messages
from trundle_host.client.remote.messages import Call, Failure, Hello, Reply, WantRecords
from trundle_host.common import feedback
from trundle_host.common.escaping import safe
from trundle_host.errors import TrundleError
from trundle_host.owner.caller import Caller
from trundle_host.owner.commands import Commands
from trundle_host.owner.owner import Owner

MOST_CLIENTS = 64

_GREETING_S = 5.0
_GREETING_BYTES = 4096
_BEHIND_BYTES = 64 << 10  # a client with this much unread gets no ticks until it has caught up
_LOST_BYTES = 4 << 20  # and with this much it is dropped
_MOST_CALLS = 32  # at once from one client, and as many stops
_MOST_MISTAKES = 100
_SILENCE_SLACK_S = 0.5
_NEVER_WAIT = (Commands.fix.__name__, Commands.hold_for_log.__name__)
_LONGEST_NAME = 80


class Host(Protocol):
    """What a peer needs of its server."""

    owner: Owner
    where: str
    secret: str
    peers: "set[Peer]"

    def welcome(self, peer: "Peer") -> None: ...
    def in_order(self, job: Callable[[], None]) -> None: ...


class Peer(asyncio.Protocol):
    def __init__(self, host: Host) -> None:
        self.commands = Commands(Caller(host.owner, self._is_alive))
        self.wants_records = False
        self._host = host
        self._lines = messages.Lines(_GREETING_BYTES)
        self._heard_s = time.perf_counter()
        self._missed_tick = b""
        self._running: Counter[bool] = Counter()  # by whether they are stops
        self._mistakes = 0
        self._turned_away = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._deadline = asyncio.get_running_loop().call_later(
            _GREETING_S, self._turn_away, f"no Hello came within {_GREETING_S:g} s"
        )

    def connection_lost(self, exc: Exception | None) -> None:
        """Its heartbeat ends here, so a robot that it was driving brakes with `host_silent`."""
        self._deadline.cancel()
        self._host.peers.discard(self)
        self.commands.caller.abandon()

    def data_received(self, data: bytes) -> None:
        for line in self._lines.take(data):
            if self._turned_away or self._transport.is_closing():
                return
            try:
                if line is None:
                    raise ValueError(f"it is longer than {self._lines.largest:,} bytes")
                self._take(messages.decode(line, messages.CLIENT_KINDS))
            except ValueError as error:
                self._refuse(f"a message was refused: {error}")

    def send(self, line: bytes) -> None:
        """It never waits. Whatever tick was left out goes first, as a reply may rest on it."""
        transport = self._transport
        if transport.get_write_buffer_size() > _LOST_BYTES:
            feedback.warn(f"{self.commands.caller.name} has stopped reading, and was disconnected")
            transport.abort()
        if not (self._turned_away or transport.is_closing()):
            transport.write(self._missed_tick + line)
            self._missed_tick = b""

    def send_tick(self, line: bytes) -> None:
        behind = self._transport.get_write_buffer_size() > _BEHIND_BYTES
        self._missed_tick = line if behind and not self.wants_records else b""
        if not self._missed_tick:
            self.send(line)

    def drop(self) -> None:
        self._transport.abort()

    def _is_alive(self) -> bool:
        config = self._host.owner.feed.config
        timeout_s = config.host_timeout_us / 1e6 if config else 0
        return time.perf_counter() - self._heard_s < timeout_s + _SILENCE_SLACK_S

    def _take(self, message: messages.FromClient) -> None:
        if self not in self._host.peers:
            return self._greet(message)
        self._heard_s = time.perf_counter()
        if self.commands.caller.in_command:
            self._host.owner.link.session.beat()
        if isinstance(message, Call):
            self._start(message)
        elif isinstance(message, WantRecords):
            self.wants_records = True

    def _greet(self, hello: messages.FromClient) -> None:
        host = self._host
        if not isinstance(hello, Hello):
            raise ValueError("the first must be Hello")
        if not hmac.compare_digest(hello.secret.encode(), host.secret.encode()):
            self._turn_away("the secret is wrong")
        elif hello.version != messages.VERSION:
            self._turn_away(
                f"the service speaks version {messages.VERSION}, and the client {hello.version}; "
                "install the same Trundle for both"
            )
        elif len(host.peers) >= MOST_CLIENTS:
            self._turn_away(f"{MOST_CLIENTS} clients are connected already")
        else:
            self._deadline.cancel()
            self._lines.largest = messages.LARGEST_BYTES
            self.commands.caller.name = safe(hello.name[:_LONGEST_NAME])
            host.welcome(self)

    def _refuse(self, why: str) -> None:
        """A client that has been greeted stays, so that its robot goes on."""
        self._mistakes += 1
        if self not in self._host.peers or self._mistakes > _MOST_MISTAKES:
            self._turn_away(why)
        else:
            self.send(messages.encode(Failure(f"{self._host.where}: {why}")))

    def _turn_away(self, why: str) -> None:
        """It is read from for a while yet, as closing on unread bytes could lose the reason."""
        self.send(messages.encode(Failure(f"{self._host.where}: {why}")))
        self.connection_lost(None)
        self._turned_away = True
        with suppress(OSError):
            self._transport.write_eof()
        self._deadline = asyncio.get_running_loop().call_later(_GREETING_S, self.drop)

    def _start(self, call: Call) -> None:
        is_stop = call.method == Commands.stop.__name__
        if call.method in _NEVER_WAIT:
            self._answer(call, self._result_of(call))
        elif self._running[is_stop] >= _MOST_CALLS:
            self._answer(call, Failure(f"{self._host.where}: {_MOST_CALLS} calls are waiting"))
        else:
            self._running[is_stop] += 1
            threading.Thread(target=self._run, args=(call, is_stop), daemon=True).start()

    def _run(self, call: Call, is_stop: bool) -> None:
        result = self._result_of(call)

        def finish() -> None:
            self._running[is_stop] -= 1
            self._answer(call, result)

        with self._host.owner.link.lock:  # so that it follows the tick that answered it
            self._host.in_order(finish)

    def _result_of(self, call: Call) -> object:
        try:
            return messages.signature(call.method).run(self.commands, call.arguments)
        except TrundleError as error:
            return Failure.of(error)
        except Exception as error:  # whatever a client sends, the service goes on
            return Failure(f"{self._host.where}: a call was refused: {error}")

    def _answer(self, call: Call, result: object) -> None:
        failure = result if isinstance(result, Failure) else None
        if call.id is not None:
            self.send(messages.encode(Reply(call.id, None if failure else result, failure)))
        elif failure:
            self.send(messages.encode(failure))
