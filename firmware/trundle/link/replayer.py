"""Gives the core recorded inputs in place of the board's. Its outputs reach only the host."""

from array import array

from trundle import codes
from trundle.compat import TYPE_CHECKING, const
from trundle.link import wire
from trundle.link.inbox import BODY
from trundle.link.stream import LONGEST_RECORD
from trundle.link.telemetry import ROUTINE_RESERVE, UNASKED
from trundle.link.wire import read_words

if TYPE_CHECKING:
    from collections.abc import Callable

    from trundle.link.inbox import Inbox
    from trundle.link.telemetry import Telemetry
    from trundle.seat import Seat

_INPUT_SIZE = const(14)  # flags, the command's length, then the time and both counts as words


class Replayer:
    """It lasts until the next hello, which brings back the robot's own settings and pose."""

    def __init__(
        self, seat: "Seat", inbox: "Inbox", telemetry: "Telemetry", begin: "Callable[[int], int]"
    ) -> None:
        self._seat = seat
        self._inbox = inbox
        self._telemetry = telemetry
        self._begin = begin
        self._inputs = array("i", [0, 0, 0])
        self.before = seat.keepsake()
        self.played = 0  # of the latest batch: the ring may not have room for it all
        seat.core = None
        seat.tick_us = 0

    def play(self) -> int:
        """Play the batch in the inbox. Returns why its next tick cannot be played, or ACCEPTED."""
        seat = self._seat
        frame = self._inbox.frame
        end = self._inbox.size
        telemetry = self._telemetry
        inputs = self._inputs
        at = BODY
        self.played = 0
        while at < end and telemetry.stream.room >= ROUTINE_RESERVE + LONGEST_RECORD:
            length = frame[at + 1]
            after = at + _INPUT_SIZE + 4 * length
            if after > end or length > wire.COMMAND_WORDS:
                return codes.REFUSED_MALFORMED
            if not read_words(inputs, 3, frame, at + 2) or inputs[0] | inputs[1] | inputs[2] < 0:
                return codes.REFUSED_OUT_OF_RANGE
            if length:
                if not read_words(seat.command, length, frame, at + _INPUT_SIZE):
                    return codes.REFUSED_OUT_OF_RANGE
                refusal = self._begin(length) if seat.command[0] == codes.BEGIN else 0
                if refusal:
                    return refusal
            if seat.core is None:
                return wire.REFUSED_NOT_CONFIGURED
            seat.flags = frame[at]
            seat.now_us = inputs[0]
            seat.left = inputs[1]
            seat.right = inputs[2]
            seat.length = length
            seat.control()
            telemetry.tick(seat, UNASKED)
            seat.length = 0
            self.played += 1
            at = after
        return codes.ACCEPTED
