"""How the board is doing: the status record, and the LED."""

from array import array

from trundle import codes
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import wrap_add
from trundle.link import wire
from trundle.link.telemetry import UNASKED

if TYPE_CHECKING:
    from trundle.link.inbox import Inbox
    from trundle.link.telemetry import Telemetry
    from trundle.seat import Seat

BEAT_US = const(125_000)

# The LED over the eight beats of a second.
_STANDING = const(0b0000_0001)
_MOVING = const(0b1111_1111)
_FAULTED = const(0b0101_0101)
_UNCONFIGURED = const(0b0000_0101)


class Health:
    def __init__(self, seat: "Seat", inbox: "Inbox", telemetry: "Telemetry") -> None:
        self._seat = seat
        self._inbox = inbox
        self._telemetry = telemetry
        self._name = seat.board.name.encode()
        self._words = array("i", [0] * len(wire.STATUS_WORDS.split()))
        self._beat = 0
        self._lit = -1
        self._ulab = _has_ulab()
        self.trouble = 0
        self.flashed = array("i")  # the configuration in the board's file
        self.pose_known = False  # someone has said where the robot is, since the reset
        self.origin_x_m = 0  # where the host put the board's frame on its map; only kept here
        self.origin_y_m = 0
        self.overruns = 0
        self.worst_tick_us = 0

    def count_overrun(self) -> None:
        self.overruns = wrap_add(self.overruns, 1)

    def beat(self) -> None:
        core = self._seat.core
        if self.trouble or core is None:
            pattern = _UNCONFIGURED
        elif core.faults:
            pattern = _FAULTED
        else:
            pattern = _STANDING if core.at_rest else _MOVING
        self._beat = (self._beat + 1) & 7
        lit = pattern >> self._beat & 1
        if lit != self._lit:
            self._lit = lit
            self._seat.board.show(lit)
        if not self._beat and self._seat.replayer is None:
            self.report()

    def greet(self) -> None:
        self._telemetry.words(wire.RECORD_CONFIG, UNASKED, self.flashed, len(self.flashed))
        self.report()

    def report(self) -> None:
        """In the order of `wire.STATUS_WORDS`."""
        seat = self._seat
        words = self._words
        words[0] = self._inbox.session
        words[1] = codes.CORE_REVISION
        words[2] = seat.board.frame_bytes
        words[3] = seat.board.reset_cause
        words[4] = self.trouble
        words[5] = self._ulab
        words[6] = seat.piloted
        words[7] = self.pose_known
        words[8] = self.origin_x_m
        words[9] = self.origin_y_m
        if seat.driver is not None:
            words[10] = seat.driver.status
            words[11] = seat.driver.warnings
            words[12] = seat.driver.battery_mv
            words[13] = seat.driver.top_counts_s
        words[14] = self._inbox.bad_frames
        words[15] = self._inbox.resends
        words[16] = self._telemetry.lost_ticks
        words[17] = self.overruns
        words[18] = self.worst_tick_us
        self._telemetry.words(wire.RECORD_STATUS, UNASKED, words, len(words), self._name)


def _has_ulab() -> bool:
    try:
        __import__("ulab")
    except ImportError:
        return False
    return True
