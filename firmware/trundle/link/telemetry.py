"""The records that the loop puts into the stream to the host."""

from struct import pack_into

from trundle.buffers import copy
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST
from trundle.link import wire
from trundle.link.packing import STATUS_COUNT, TICK_SIZE, pack_status, pack_tick
from trundle.link.wire import RECORD_TICK, write_words

if TYPE_CHECKING:
    from array import array

    from trundle.link.packing import Status
    from trundle.link.stream import Stream
    from trundle.loop_state import LoopState

UNASKED = const(-1)  # in place of a request's number

# As the ring fills, routine ticks are dropped first, then ticks in which something happened.
# What is left always holds the answers to the two requests that a host may have under way.
ROUTINE_RESERVE = const(2048)
_EVENT_RESERVE = const(1280)
_HOLE_SIZE = const(8)


class Telemetry:
    def __init__(self, stream: "Stream") -> None:
        self.stream = stream
        self.restart()

    def restart(self) -> None:
        self.lost_ticks = 0
        self._hole = 0  # ticks dropped since the last that was kept

    def tick(self, state: "LoopState", sequence: int) -> None:
        """The inputs that the core was given, and what came out."""
        stream = self.stream
        core = state.core
        assert core is not None
        length = state.length
        events = core.outbox.size
        rest = 4 * length + events
        kind = RECORD_TICK
        if sequence != UNASKED:
            kind = wire.RECORD_ANSWER
            reserve = _HOLE_SIZE
        else:
            reserve = _EVENT_RESERVE if rest else ROUTINE_RESERVE
        if stream.room() < TICK_SIZE + rest + reserve:
            if self.lost_ticks < LARGEST:
                self.lost_ticks += 1
                self._hole += 1
            return
        if self._hole:
            pack_into("<HBBi", stream.ring, stream.at, _HOLE_SIZE, wire.RECORD_HOLE, 0, self._hole)
            stream.commit(_HOLE_SIZE)
            self._hole = 0
        size = TICK_SIZE + rest
        pack_tick(stream.ring, stream.at, size, kind, sequence & 0xFF, length, state, core)
        if rest:
            at = write_words(stream.ring, stream.at + TICK_SIZE, state.command, length)
            copy(stream.ring, at, core.outbox.data, 0, events)
        stream.commit(size)

    def status(self, status: "Status", name: bytes) -> None:
        stream = self.stream
        at = stream.at + wire.RECORD_HEAD_SIZE
        if stream.room() >= wire.RECORD_HEAD_SIZE + 4 * STATUS_COUNT + len(name) + _EVENT_RESERVE:
            pack_status(stream.ring, at, status)
            at += 4 * STATUS_COUNT
            self._close(wire.RECORD_STATUS, UNASKED, copy(stream.ring, at, name, 0, len(name)))

    def words(self, kind: int, sequence: int, words: "array[int]", count: int) -> None:
        """Any other record."""
        stream = self.stream
        size = wire.RECORD_HEAD_SIZE + 4 * count
        if stream.room() >= size + (_EVENT_RESERVE if sequence == UNASKED else 0):
            end = write_words(stream.ring, stream.at + wire.RECORD_HEAD_SIZE, words, count)
            self._close(kind, sequence, end)

    def _close(self, kind: int, sequence: int, end: int) -> None:
        stream = self.stream
        pack_into(wire.RECORD_HEAD, stream.ring, stream.at, end - stream.at, kind, sequence & 0xFF)
        stream.commit(end - stream.at)
