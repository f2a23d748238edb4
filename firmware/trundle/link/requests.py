"""What the loop does with a request from the host, before the tick that follows it."""

from array import array

from trundle import codes
from trundle.compat import TYPE_CHECKING, const, micropython
from trundle.config import RELEASED_FIELDS, Config
from trundle.link import wire
from trundle.link.inbox import BODY
from trundle.link.queries import Queries
from trundle.link.recall import recall
from trundle.link.telemetry import UNASKED
from trundle.ranges import fits, may_begin

if TYPE_CHECKING:
    from trundle.link.health import Health
    from trundle.link.inbox import Inbox
    from trundle.link.telemetry import Telemetry
    from trundle.loop_state import LoopState
    from trundle.outbox import Outbox

BEGIN_HEAD = const(6)  # its code, mode, pose and latches; then comes the configuration

_REPLY_WORDS = const(48)


class Requests:
    """Entered with the heap locked. Whatever unlocks it is refused unless the robot is at rest."""

    def __init__(
        self, state: "LoopState", inbox: "Inbox", telemetry: "Telemetry", health: "Health"
    ) -> None:
        self._state = state
        self._inbox = inbox
        self._telemetry = telemetry
        self._health = health
        self._queries = Queries()
        self._sequence = UNASKED  # the request that brought the command
        self._words = array("i", [0] * (1 + _REPLY_WORDS))
        self.in_command = False  # this host has given the core a command

    def serve(self) -> None:
        state = self._state
        inbox = self._inbox
        kind = inbox.request
        inbox.request = 0
        if kind == wire.HELLO:
            self._greet()
        elif kind == wire.REPLAY:
            self._replay()
        else:
            length = (inbox.size - BODY) // 4
            if inbox.size - BODY != 4 * length or length > wire.COMMAND_WORDS:
                self.reply(codes.REFUSED_MALFORMED)
            elif not wire.read_words(state.command, length, inbox.frame, BODY):
                self.reply(codes.REFUSED_OUT_OF_RANGE)
            else:
                self._command(state.command[0], length)

    def reply(self, status: int, count: int = 0) -> None:
        """The answer to a request that no tick takes: a status, after `count` words."""
        self._words[count] = status
        self._telemetry.words(wire.RECORD_REPLY, self._inbox.sequence, self._words, count + 1)

    def answer(self) -> None:
        """Record a tick in which the core had a command."""
        state = self._state
        assert state.core is not None
        self._telemetry.tick(state, self._sequence)
        if state.command[0] == codes.SET_POSE and not refusal_in(state.core.outbox):
            self._health.pose_known = True
        state.length = 0
        self._sequence = UNASKED

    def build(self, length: int) -> int:
        """Make the core that the BEGIN in `state.command` describes. Returns why not, or 0."""
        state = self._state
        words = state.command
        micropython.heap_unlock()
        try:
            config = Config(words[BEGIN_HEAD:length])
            if not (fits(config) and may_begin(words)):
                return codes.REFUSED_OUT_OF_RANGE
            driving = state.replayer is None
            if driving:
                assert state.driver is not None
                if not state.baud_allows(config.period_us):
                    return wire.REFUSED_SLOW_BAUD
                if config.motor_timeout_us < state.driver.shortest_timeout_us(config.period_us):
                    return wire.REFUSED_SHORT_TIMEOUT
            state.rebuild(config, words[1], words[2], words[3], words[4], words[5])
            if driving:
                state.fit_driver(config)
        except MemoryError:
            state.core = None  # it must not run with a driver for other settings
            return wire.REFUSED_NO_MEMORY
        except Exception:
            return codes.REFUSED_MALFORMED
        finally:
            micropython.heap_lock()
        return codes.ACCEPTED

    def _command(self, code: int, length: int) -> None:
        state = self._state
        refusal = codes.ACCEPTED
        if state.replayer is not None:
            refusal = wire.REFUSED_REPLAYING
        elif code == wire.RELAY and length == 1:
            self._inbox.relayed = self.in_command = True
            self.reply(codes.ACCEPTED)
            return
        elif state.core is None:
            refusal = wire.REFUSED_NOT_CONFIGURED
        elif code == wire.QUERY:
            self._query(length - 1)
            return
        elif code == wire.RECALL and length == 2:
            self.reply(codes.ACCEPTED, recall(state.core, state.command[1], self._words))
            return
        elif code == wire.SET_ORIGIN and length == 3:
            self._health.origin_x_m = state.command[1]
            self._health.origin_y_m = state.command[2]
            self.reply(codes.ACCEPTED)
            return
        elif code == codes.BEGIN:
            refusal = self._why_busy() or self._begin(length)
        if refusal:
            self.reply(refusal)
        else:
            state.length = length
            self._sequence = self._inbox.sequence
            self.in_command = True

    def _why_busy(self) -> int:
        state = self._state
        if state.piloted:
            return wire.REFUSED_PROGRAM_RUNNING
        return codes.ACCEPTED if state.core is None or state.core.at_rest else codes.REFUSED_MOVING

    def _begin(self, length: int) -> int:
        """Fills in what the board knows better, so that what is recorded is what was used."""
        state = self._state
        words = state.command
        micropython.heap_unlock()
        before = state.snapshot()
        micropython.heap_lock()
        assert before is not None
        if not 0 <= words[5] <= codes.ALL_FAULTS:
            return codes.REFUSED_OUT_OF_RANGE
        pose_given = words[2] != codes.UNSET
        if not pose_given:
            words[2] = before[2]
            words[3] = before[3]
            words[4] = before[4]
        words[5] |= before[5]
        if length >= BEGIN_HEAD + RELEASED_FIELDS:
            # Settings that are newer than the client stay as they were flashed.
            flashed = self._health.flashed
            while length < BEGIN_HEAD + len(flashed):
                words[length] = flashed[length - BEGIN_HEAD]
                length += 1
        refusal = self.build(length)
        if state.core is None:
            state.restore(before)
        elif pose_given and not refusal:
            self._health.pose_known = True
        return refusal

    def _greet(self) -> None:
        state = self._state
        self.in_command = False
        if state.replayer is not None:
            state.restore(state.replayer.before)
            state.replayer = None
        self._telemetry.restart()
        self._health.greet()

    def _replay(self) -> None:
        state = self._state
        if state.replayer is None:
            refusal = self._why_busy()
            if refusal:
                self.reply(refusal)
                return
            micropython.heap_unlock()
            from trundle.link.replayer import Replayer

            state.replayer = Replayer(state, self._inbox, self._telemetry, self.build)
            micropython.heap_lock()
        status = state.replayer.play()
        self._words[0] = state.replayer.played
        self.reply(status, 1)

    def _query(self, length: int) -> None:
        state = self._state
        core = state.core
        assert core is not None
        request = state.command
        for index in range(length):
            request[index] = request[index + 1]
        heap = core.at_rest and self._queries.needs_heap(request)
        if heap:
            micropython.heap_unlock()
        count = self._queries.answer(core, request, length, self._words, heap)
        if heap:
            micropython.heap_lock()
            state.keep_time()
        self.reply(codes.ACCEPTED, count)


def refusal_in(outbox: "Outbox") -> int:
    """Why the tick's command was refused, or ACCEPTED."""
    data = outbox.data
    at = 0
    while at < outbox.size:
        if data[at] == codes.EVENT_REFUSED:
            return data[at + 6]  # the low byte of its second word
        at += 2 + 4 * data[at + 1]
    return codes.ACCEPTED
