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
    from trundle.loop_state import LoopState

_INPUT_HEAD = const(2)  # the flags and the command's length; then come the other inputs, as words


class Replayer:
    """It lasts until the next hello, which brings back the robot's own settings and pose."""

    def __init__(
        self,
        state: "LoopState",
        inbox: "Inbox",
        telemetry: "Telemetry",
        begin: "Callable[[int], int]",
    ) -> None:
        self._state = state
        self._inbox = inbox
        self._telemetry = telemetry
        self._begin = begin
        self._inputs = array("i", [0, 0, 0, 0])
        self.before = state.snapshot()
        self.played = 0  # of the latest batch: the ring may not have room for it all

    def play(self) -> int:
        """Play the batch in the inbox. Returns why its next tick cannot be played, or ACCEPTED."""
        state = self._state
        frame = self._inbox.frame
        end = self._inbox.size
        telemetry = self._telemetry
        inputs = self._inputs
        at = BODY
        self.played = 0
        while at < end and telemetry.stream.room() >= ROUTINE_RESERVE + LONGEST_RECORD:
            length = frame[at + 1]
            count = 4 if frame[at] & codes.GYRO_HEARD else 3
            size = _INPUT_HEAD + 4 * count
            after = at + size + 4 * length
            if after > end or length > codes.COMMAND_WORDS:
                return codes.REFUSED_MALFORMED
            if not read_words(inputs, count, frame, at + _INPUT_HEAD):
                return codes.REFUSED_OUT_OF_RANGE
            if inputs[0] | inputs[1] | inputs[2] | inputs[3] < 0:
                return codes.REFUSED_OUT_OF_RANGE
            if length:
                if not read_words(state.command, length, frame, at + size):
                    return codes.REFUSED_OUT_OF_RANGE
                refusal = self._begin(length) if state.command[0] == codes.BEGIN else 0
                if refusal:
                    return refusal
            if state.core is None:
                return wire.REFUSED_NOT_CONFIGURED
            state.give_inputs(frame[at], inputs)
            state.give_command(length)
            state.control()
            telemetry.tick(state, UNASKED)
            state.give_command(0)
            self.played += 1
            at = after
        return codes.ACCEPTED
