"""The records that the loop puts into the stream to the host."""

from struct import pack_into

from trundle.buffers import copy
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST
from trundle.link import wire
from trundle.link.wire import RECORD_TICK, TICK_FORMAT, TICK_SIZE, write_words

if TYPE_CHECKING:
    from array import array

    from trundle.link.stream import Stream
    from trundle.seat import Seat

UNASKED = const(-1)  # in place of a request's number

# As the ring fills, routine ticks are dropped first, then ticks in which something happened.
# What is left always holds the answers to the two requests that a host may have under way.
ROUTINE_RESERVE = const(2048)
_EVENT_RESERVE = const(1024)
_HOLE_SIZE = const(8)


class Telemetry:
    def __init__(self, stream: "Stream") -> None:
        self.stream = stream
        self.restart()

    def restart(self) -> None:
        self.lost_ticks = 0
        self._hole = 0  # ticks dropped since the last that was kept

    def tick(self, seat: "Seat", sequence: int) -> None:
        """The inputs that the core was given, and what came out."""
        stream = self.stream
        core = seat.core
        assert core is not None
        length = seat.length
        events = core.outbox.size
        size = TICK_SIZE + 4 * length + events
        kind = RECORD_TICK
        if sequence != UNASKED:
            kind = wire.RECORD_ANSWER
            reserve = _HOLE_SIZE
        else:
            reserve = ROUTINE_RESERVE if size == TICK_SIZE else _EVENT_RESERVE
        if stream.room < size + reserve:
            if self.lost_ticks < LARGEST:
                self.lost_ticks += 1
                self._hole += 1
            return
        if self._hole:
            pack_into("<HBBi", stream.ring, stream.at, _HOLE_SIZE, wire.RECORD_HOLE, 0, self._hole)
            stream.commit(_HOLE_SIZE)
            self._hole = 0
        # fmt: off
        pack_into(
            TICK_FORMAT, stream.ring, stream.at,
            size, kind, sequence & 0xFF, length, seat.flags,
            core.state, core.braking, core.faults, seat.tick_us,
            seat.now_us, seat.left, seat.right,
            core.v_um_s, core.w_urad_s, core.left_counts_s, core.right_counts_s,
            core.x_um, core.y_um, core.heading_urad,
            core.odom_x_um, core.odom_y_um, core.odom_heading_urad,
            core.segment, core.path_error_um,
        )
        # fmt: on
        if size > TICK_SIZE:
            at = write_words(stream.ring, stream.at + TICK_SIZE, seat.command, length)
            copy(stream.ring, at, core.outbox.data, 0, events)
        stream.commit(size)

    def words(
        self, kind: int, sequence: int, words: "array[int]", count: int, text: bytes = b""
    ) -> None:
        """Any other record: some words, and then some text."""
        stream = self.stream
        size = wire.RECORD_HEAD_SIZE + 4 * count + len(text)
        if stream.room < size + (_EVENT_RESERVE if sequence == UNASKED else 0):
            return
        pack_into(wire.RECORD_HEAD, stream.ring, stream.at, size, kind, sequence & 0xFF)
        at = write_words(stream.ring, stream.at + wire.RECORD_HEAD_SIZE, words, count)
        copy(stream.ring, at, text, 0, len(text))
        stream.commit(size)
