"""One conversation with a board: every request is applied once, and every record arrives once."""

import math
import random
import struct
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trundle import codes, status_codes
from trundle.config import FIELDS, RELEASED_FIELDS, Config
from trundle.generated.settings import DEFAULTS
from trundle.link import wire
from trundle_host.errors import FirmwareStopped, LinkError, TrundleError
from trundle_host.log.model import Status
from trundle_host.runtimes.base import Runtime
from trundle_host.wire import records
from trundle_host.wire.channel import Channel, seal
from trundle_host.wire.clock import BoardClock

GREETING_S = 5.0  # a board that was reset by opening its port has to start first
SILENCE_S = 5.0  # longer than a board's watchdog, so that a reset is reported as one

RESET_CAUSES = {
    getattr(status_codes, name): name.removeprefix("RESET_").lower()
    for name in dir(status_codes)
    if name.startswith("RESET_")
}

_HELLO_EVERY_S = 0.25
_RETRY_S = 0.03  # A request is sent again after this time plus two ticks.
_AWAY_S = 2.0
_BYTE_S = 0.0015
_HEARTBEATS = 6  # This many are sent in each host timeout, so that several in a row can be lost.
_STOPS = (codes.EMERGENCY_STOP, codes.PROTECTIVE_STOP, codes.HOLD)
_ANSWERS = (wire.RECORD_ANSWER, wire.RECORD_REPLY)


def heartbeat_s(config: Config) -> float:
    return min(config.host_timeout_us / 1e6 / _HEARTBEATS, 0.1)


@dataclass(eq=False)
class Request:
    kind: int
    body: bytes
    label: str = ""  # for the log
    sequence: int = 0
    answer: bytes | None = None  # the record
    # Each is called as the answer arrives, before the session's `on_record`.
    on_answer: Callable[["Request"], None] | None = None
    on_accept: Callable[[], None] | None = None

    @classmethod
    def command(
        cls, words: Sequence[int], label: str = "", on_accept: Callable[[], None] | None = None
    ) -> "Request":
        if not all(-(1 << 30) <= word < 1 << 30 for word in words):
            raise TrundleError("a value is too large for the board")
        return cls(wire.COMMAND, struct.pack(f"<{len(words)}i", *words), label, on_accept=on_accept)

    @property
    def is_stop(self) -> bool:
        return self.kind == wire.COMMAND and records.words_of(self.body)[0] in _STOPS

    @property
    def refusal(self) -> int:
        assert self.answer is not None
        return records.refusal_of(self.answer)

    @property
    def reply(self) -> tuple[int, ...]:
        """The words that came back, for a request that no tick takes."""
        assert self.answer is not None
        return records.words_of(self.answer[wire.RECORD_HEAD_SIZE : -4])


class Session:
    """`submit` may be called from any thread. All else belongs to the thread that calls `pump`."""

    status: Status  # the latest, once greeted
    _answered: bool  # the board has begun its greeting

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.clock = BoardClock()
        self.flashed: Config | None = None  # the board's own settings, where it has any
        self.running: Config | None = None  # those of its core, when the session began
        self.on_record: Callable[[bytes, Request | None], None] = lambda record, request: None
        self.period_s = 0.01
        self.heartbeat_s = 0.05
        self.greeted = False
        self._known_fields = len(DEFAULTS)
        self.replaying = False  # the ticks' stamps are then a log's, not the board's
        now_s = runtime.now()
        self._start(now_s)
        self._waiting: deque[Request] = deque()
        self._stops: deque[Request] = deque()
        self._in_flight: list[Request] = []
        self._rewound_at = -1
        self._relayed = self._beat_due = False
        self._heard_s = self._taken_s = now_s
        self._sent_s = self._asked_s = self._rewound_s = now_s - 1

    def greet(self) -> Status:
        while not self.greeted:
            self.pump()
        return self.status

    def adopt(self, config: Config) -> None:
        """Set the session's timing for a board that runs with these settings."""
        self.period_s = config.period_us / 1e6
        self.heartbeat_s = heartbeat_s(config)

    def succeed(self, earlier: "Session", gap_s: float) -> None:
        """Go on with the clock of a session that last heard the same board `gap_s` ago."""
        if self.status.words["boot_id"] == earlier.status.words["boot_id"]:
            self.clock = earlier.clock
            self.clock.skip(gap_s)

    def relay(self) -> None:
        """From now on, the board counts only `beat` as a heartbeat."""
        self._relayed = True
        self.submit(Request.command([wire.RELAY]))

    def beat(self) -> None:
        """Pass on one heartbeat of the program that is in command."""
        self._beat_due = self._relayed

    def config_words(self, config: Config) -> list[int]:
        """The settings as words of BEGIN. Raises if one in use is unknown to this firmware."""
        values = config.values()
        for index in range(self._known_fields, len(values)):
            if values[index] != DEFAULTS[index]:
                raise TrundleError(
                    f"{self.runtime.where}: its firmware has no setting {FIELDS.split()[index]}; "
                    "run `trundle flash`"
                )
        return values[: self._known_fields]

    def submit(self, request: Request) -> Request:
        """Requests go in order, one at a time. A stop waits for none of them."""
        (self._stops if request.is_stop else self._waiting).append(request)
        return request

    @property
    def idle(self) -> bool:
        return not (self._in_flight or self._waiting or self._stops)

    def ask(self, request: Request) -> Request:
        self.submit(request)
        while request.answer is None:
            self.pump()
        return request

    def pump(self) -> None:
        self.take(self.runtime.exchange(self.outgoing()))

    def outgoing(self) -> bytes:
        """The bytes that are due to be sent now."""
        now_s = self.runtime.now()
        channel = self.channel
        slowness = self.clock.slowness
        if not self._answered:
            if now_s - self._sent_s < _HELLO_EVERY_S:
                return b""
            self._sent_s = now_s
            return self._hello
        retry_s = (_RETRY_S + 2 * self.period_s) * slowness
        data = b""
        stalled = now_s - max(self._heard_s, self._rewound_s) > retry_s
        if stalled or (channel.gap and self._rewound_at != channel.offset):
            self._rewound_s, self._rewound_at = now_s, channel.offset
            data = seal(wire.RESEND, channel.offset)
        if self._beat_due:
            self._beat_due = False
            data += seal(wire.BEAT, channel.offset)
        if self._start_next_request() or now_s - self._asked_s > retry_s + self._patience_s():
            self._asked_s = now_s
            request = self._in_flight[-1]
            data += seal(request.kind, channel.offset, bytes([request.sequence]) + request.body)
        # A board that has missed a tick may be waiting for an acknowledgement that was lost.
        is_quiet = now_s - max(self._heard_s, self._sent_s) > 0.9 * self.period_s * slowness
        is_due = channel.urgent or (is_quiet and now_s - self._heard_s < retry_s)
        if not data and (is_due or now_s - self._sent_s >= self.heartbeat_s * slowness):
            # The first delimiter is left out, since every byte costs the board time.
            data = seal(wire.ACK, channel.offset)[1:]
        if data:
            self._sent_s = now_s
            channel.urgent = False
        return data

    def take(self, data: bytes) -> None:
        now_s = self.runtime.now()
        if now_s - self._taken_s > _AWAY_S:
            self._heard_s = now_s  # The host was not listening, so this silence is not the board's.
        self._taken_s = now_s
        before, answered = self.channel.offset, self._answered
        for record in self.channel.receive(data) if data else ():
            self._handle(record, now_s)
        if self.channel.offset != before:
            self._heard_s = now_s
            self._answered = True
        if self.channel.crash is not None:
            raise FirmwareStopped(self.runtime.where, self.channel.crash)
        if self.channel.stranger and self.greeted:
            raise self._restarted()
        if self.channel.stranger and answered:
            self._start(now_s)  # it has restarted in the middle of its greeting
        self.channel.stranger = False
        patience_s = (SILENCE_S if self.greeted else GREETING_S) * self.clock.slowness
        if now_s - self._heard_s > patience_s:
            raise self._silent()

    def _start(self, now_s: float) -> None:
        runtime = self.runtime
        # A simulation must go the same way every time.
        self._session = random.Random(None if runtime.real_time else now_s).getrandbits(24)
        self._sequence, offset = divmod(self._session, 1 << 16)
        self._hello = seal(wire.HELLO, offset, bytes([self._sequence]))
        self.channel = Channel(runtime.where, offset)
        self._answered = False

    def _patience_s(self) -> float:
        """The extra time to wait for an answer. A long command such as BEGIN takes longer."""
        if not self._in_flight:
            return math.inf
        return min(len(self._in_flight[-1].body), 256) * _BYTE_S * self.clock.slowness

    def _start_next_request(self) -> bool:
        """Put the next request in flight if one may go now, and return whether one did."""
        if self._stops and not (self._in_flight and self._in_flight[-1].is_stop):
            request = self._stops.popleft()
        elif self._waiting and not self._in_flight:
            request = self._waiting.popleft()
        else:
            return False
        request.sequence = self._sequence = (self._sequence + 1) & 0xFF
        self._in_flight.append(request)
        return True

    def _handle(self, record: bytes, now_s: float) -> None:
        kind = record[2]
        request = self._answered_request(record[3]) if kind in _ANSWERS else None
        if kind in records.TICK_KINDS:
            if not self.replaying:
                self.clock.observe(records.stamp_of(record), now_s)
        elif kind == wire.RECORD_HOLE:
            lost = records.words_of(record[wire.RECORD_HEAD_SIZE :])[0]
            self.clock.skip(lost * self.period_s)
        elif kind == wire.RECORD_CONFIG:
            words = records.words_of(record[wire.RECORD_HEAD_SIZE :])
            if len(words) >= RELEASED_FIELDS:
                self._known_fields = len(words)
                self.flashed = Config(words[: len(DEFAULTS)])
                self.adopt(self.flashed)
        elif kind == wire.RECORD_RUNNING:
            words = records.words_of(record[wire.RECORD_HEAD_SIZE :])
            if len(words) >= RELEASED_FIELDS:
                self.running = Config(words[: len(DEFAULTS)])
                self.adopt(self.running)
        elif kind == wire.RECORD_STATUS:
            self.status = Status(0, *records.status_of(record))
            self.greeted = True
        if request is not None:
            request.answer = record
            if request.on_answer:
                request.on_answer(request)
            if request.on_accept and not request.refusal:
                request.on_accept()
        self.on_record(record, request)

    def _answered_request(self, sequence: int) -> Request | None:
        """The request that an answer belongs to.

        Answers come in order, so an earlier request that is still in flight was lost, and is queued
        again.
        """
        for index, request in enumerate(self._in_flight):
            if request.sequence == sequence:
                self._waiting.extendleft(reversed(self._in_flight[:index]))
                del self._in_flight[: index + 1]
                return request
        return None

    def _restarted(self) -> LinkError:
        cause = RESET_CAUSES.get(Session(self.runtime).greet().words["reset_cause"], "unknown")
        return LinkError(f"{self.runtime.where}: the board has restarted (cause: {cause})")

    def _silent(self) -> LinkError:
        where = self.runtime.where
        text = self.channel.text()
        if "Traceback" in text:
            return FirmwareStopped(
                where, text[text.rindex("Traceback") :].split("MicroPython v")[0]
            )
        if self.greeted:
            return LinkError(f"{where}: the board has said nothing for {SILENCE_S:g} s")
        return LinkError(
            f"{where}: no answer from Trundle; reset the board, or run `trundle flash`"
        )
