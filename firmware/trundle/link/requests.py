"""What the loop does with a request from the host, before the tick that follows it."""

from array import array

from trundle import codes, setup
from trundle.codes import SHIFT_STOPS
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
        self._begin_length = 0
        self.in_command = False  # this host has given the core a command

    def serve(self) -> None:
        state = self._state
        inbox = self._inbox
        kind = inbox.take_request()
        if kind == wire.HELLO:
            self._greet()
        elif kind == wire.REPLAY:
            self._replay()
        else:
            length = (inbox.size - BODY) // 4
            if inbox.size - BODY != 4 * length or length > codes.COMMAND_WORDS:
                self.reply(codes.REFUSED_MALFORMED)
            elif not wire.read_words(state.command, length, inbox.frame, BODY):
                self.reply(codes.REFUSED_OUT_OF_RANGE)
            else:
                self._command(state.command[0], length)

    def reply(self, status: int, count: int = 0) -> None:
        """The answer to a request that no tick takes: a status, after `count` words."""
        self._words[count] = status
        self._telemetry.words(wire.RECORD_REPLY, self._inbox.sequence, self._words, count + 1)

    def record_tick(self) -> None:
        """The record of a tick that took the host's command is also the answer to it."""
        state = self._state
        self._telemetry.tick(state, self._sequence)
        state.give_command(0)
        self._sequence = UNASKED

    def build(self, length: int) -> int:
        """Make the core that the BEGIN in `state.command` describes. Returns why not, or 0."""
        self._begin_length = length
        micropython.heap_unlock()
        refusal = self._attempt_build()
        if refusal == wire.REFUSED_NO_MEMORY:
            # Ticks leave stale pointers to the old core on the stack. A collection from deep in the
            # stack sees them, and so keeps that core. From here it sees fewer of them.
            setup.collect()
            refusal = self._attempt_build()
        micropython.heap_lock()
        if refusal == wire.REFUSED_NO_MEMORY:
            self._state.restore(None)  # a core must not run with a driver for other settings
        return refusal

    def _attempt_build(self) -> int:
        full = wire.REFUSED_NO_MEMORY
        return setup.attempt(self._build, full, Exception, codes.REFUSED_MALFORMED)

    def _build(self) -> int:
        state = self._state
        words = state.command
        settings = array("i", [words[at] for at in range(BEGIN_HEAD, self._begin_length)])
        config = Config(settings)
        if not (fits(config) and may_begin(words)):
            return codes.REFUSED_OUT_OF_RANGE
        driving = state.replayer is None
        if driving:
            driver = state.flashed_driver
            assert driver is not None
            if (config.wheel_loop != 0) != state.has_wheel_loop:
                return wire.REFUSED_OTHER_DRIVER
            if not state.baud_allows(config.period_us):
                return wire.REFUSED_SLOW_BAUD
            if config.motor_timeout_us < driver.shortest_timeout_us(config.period_us):
                return wire.REFUSED_SHORT_TIMEOUT
        state.rebuild(config, words[1], words[2], words[3], words[4], words[5])
        if driving:
            state.fit_driver(config)
        return codes.ACCEPTED

    def _command(self, code: int, length: int) -> None:
        state = self._state
        refusal = codes.ACCEPTED
        if state.replayer is not None:
            refusal = wire.REFUSED_REPLAYING
        elif code == wire.RELAY and length == 1:
            self._inbox.expect_beats()
            self.in_command = True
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
        elif code == wire.SET_ORIGIN and 3 <= length <= 4:
            run_open = length == 4 and state.command[3] != 0
            self._health.note_run(state.command[1], state.command[2], run_open)
            self.reply(codes.ACCEPTED)
            return
        elif code == codes.BEGIN:
            refusal = self._why_busy() or self._begin(length)
            length = self._begin_length  # with the settings that the board has filled in
        if refusal:
            self.reply(refusal)
        else:
            state.give_command(length)
            self._sequence = self._inbox.sequence
            self.in_command = True

    def _why_busy(self) -> int:
        state = self._state
        if state.program is not None:
            return wire.REFUSED_PROGRAM_RUNNING
        return codes.ACCEPTED if state.core is None or state.core.at_rest else codes.REFUSED_MOVING

    def _begin(self, length: int) -> int:
        """Complete a BEGIN with the board's pose, latches and settings, and build its core."""
        state = self._state
        words = state.command
        micropython.heap_unlock()
        before = state.snapshot()
        micropython.heap_lock()
        assert before is not None
        if words[5] < 0 or (words[5] >> codes.SHIFT_HELD) & 3:  # A host cannot give `held`.
            return codes.REFUSED_OUT_OF_RANGE
        # A position with no heading is the same pose as before, from an origin that has moved.
        pose_given = words[2] != codes.UNSET and words[4] != codes.UNSET
        if not pose_given:
            words[4] = before.heading_urad
        if words[2] == codes.UNSET:
            words[2] = before.x_um
            words[3] = before.y_um
        # A host adds the stops that it counted before a reset, so that the count never repeats.
        stops = (words[5] >> SHIFT_STOPS) + (before.latches >> SHIFT_STOPS)
        latched = (words[5] | before.latches) % (1 << SHIFT_STOPS)
        words[5] = latched | ((stops & codes.STOPS_MASK) << SHIFT_STOPS)
        if length >= BEGIN_HEAD + RELEASED_FIELDS:
            # Settings that are newer than the client stay as they were flashed.
            flashed = self._health.flashed
            while length < BEGIN_HEAD + len(flashed):
                words[length] = flashed[length - BEGIN_HEAD]
                length += 1
        refusal = self.build(length)
        if state.core is None:
            state.restore(before)
        elif not refusal:
            state.handover.prepare(before, state.core.config, pose_given)
        return refusal

    def _greet(self) -> None:
        self.in_command = False
        self._telemetry.stream.restart(self._inbox.session & wire.OFFSET_MASK)
        self._state.end_replay()
        self._telemetry.restart()
        self._health.greet()

    def _replay(self) -> None:
        state = self._state
        if state.replayer is None:
            refusal = self._why_busy()
            if refusal:
                self.reply(refusal)
                return
            state.before_long_job()
            micropython.heap_unlock()
            from trundle.link.replayer import Replayer

            state.start_replay(Replayer(state, self._inbox, self._telemetry, self.build))
            micropython.heap_lock()
        assert state.replayer is not None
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
            state.before_long_job()
            micropython.heap_unlock()
        count = self._queries.answer(core, request, length, self._words, heap)
        if heap:
            micropython.heap_lock()
            state.keep_time()
        self.reply(codes.ACCEPTED, count)
