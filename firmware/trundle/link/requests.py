"""What the loop does with a request from the host, before the tick that follows it."""

from array import array

from trundle import codes
from trundle.compat import TYPE_CHECKING, const, micropython
from trundle.config import Config
from trundle.link import wire
from trundle.link.inbox import BODY
from trundle.link.telemetry import UNASKED
from trundle.ranges import fits, may_begin

if TYPE_CHECKING:
    from trundle.loop import Loop
    from trundle.outbox import Outbox

BEGIN_HEAD = const(6)  # its code, mode, pose and faults; then comes the configuration

_REPLY_WORDS = const(48)


class Requests:
    """Entered with the heap locked. Whatever unlocks it is refused unless the robot is at rest."""

    def __init__(self, loop: "Loop") -> None:
        self._loop = loop
        self._words = array("i", [0] * (1 + _REPLY_WORDS))
        self.in_command = False  # this host has given the core a command

    def serve(self) -> None:
        loop = self._loop
        inbox = loop.inbox
        kind = inbox.request
        inbox.request = 0
        if kind == wire.HELLO:
            self._greet()
        elif kind == wire.REPLAY:
            self._replay()
        else:
            length = (inbox.size - BODY) >> 2
            if inbox.size - BODY != 4 * length or length > wire.COMMAND_WORDS:
                self.reply(codes.REFUSED_MALFORMED)
            elif not wire.read_words(loop.command, length, inbox.frame, BODY):
                self.reply(codes.REFUSED_OUT_OF_RANGE)
            else:
                self._command(loop.command[0], length)

    def reply(self, status: int, count: int = 0) -> None:
        """The answer to a request that no tick takes: a status, after `count` words."""
        self._words[count] = status
        loop = self._loop
        loop.telemetry.words(wire.RECORD_REPLY, loop.inbox.sequence, self._words, count + 1)

    def taken(self) -> None:
        """The core has had its command."""
        loop = self._loop
        assert loop.core is not None
        if loop.command[0] == codes.SET_POSE and not refusal_in(loop.core.outbox):
            loop.health.pose_known = True
        loop.length = 0
        loop.sequence = UNASKED

    def build(self, length: int) -> int:
        """Make the core that the BEGIN in `loop.command` describes. Returns why not, or 0."""
        loop = self._loop
        words = loop.command
        micropython.heap_unlock()
        try:
            config = Config(words[BEGIN_HEAD:length])
            if not (fits(config) and may_begin(words)):
                return codes.REFUSED_OUT_OF_RANGE
            loop.rebuild(config, words[1], words[2], words[3], words[4], words[5])
        except MemoryError:
            return wire.REFUSED_NO_MEMORY
        except Exception:
            return codes.REFUSED_MALFORMED
        finally:
            micropython.heap_lock()
        return codes.ACCEPTED

    def _command(self, code: int, length: int) -> None:
        loop = self._loop
        refusal = codes.ACCEPTED
        if loop.replayer is not None:
            refusal = wire.REFUSED_REPLAYING
        elif loop.core is None:
            refusal = wire.REFUSED_NOT_CONFIGURED
        elif code == wire.QUERY:
            self._query(length - 1)
            return
        elif code == wire.SET_ORIGIN and length == 3:
            loop.health.origin_x_m = loop.command[1]
            loop.health.origin_y_m = loop.command[2]
            self.reply(codes.ACCEPTED)
            return
        elif code == codes.BEGIN:
            refusal = self._why_busy() or self._begin(length)
        if refusal:
            self.reply(refusal)
        else:
            loop.length = length
            loop.sequence = loop.inbox.sequence
            self.in_command = True

    def _why_busy(self) -> int:
        loop = self._loop
        if loop.piloted:
            return wire.REFUSED_PROGRAM_RUNNING
        return codes.ACCEPTED if loop.core is None or loop.core.at_rest else codes.REFUSED_MOVING

    def _begin(self, length: int) -> int:
        """Fills in what the board knows better, so that what is recorded is what was used."""
        loop = self._loop
        words = loop.command
        micropython.heap_unlock()
        before = loop.keepsake()
        micropython.heap_lock()
        assert before is not None
        pose_given = words[2] != codes.UNSET
        if not pose_given:
            words[2] = before[2]
            words[3] = before[3]
            words[4] = before[4]
        words[5] |= before[5]
        refusal = self.build(length)
        if loop.core is None:
            loop.restore(before)
        elif pose_given and not refusal:
            loop.health.pose_known = True
        return refusal

    def _greet(self) -> None:
        loop = self._loop
        self.in_command = False
        if loop.replayer is not None:
            loop.restore(loop.replayer.before)
            loop.replayer = None
        loop.telemetry.restart()
        loop.health.greet()

    def _replay(self) -> None:
        loop = self._loop
        if loop.replayer is None:
            refusal = self._why_busy()
            if refusal:
                self.reply(refusal)
                return
            micropython.heap_unlock()
            from trundle.link.replayer import Replayer

            loop.replayer = Replayer(loop)
            micropython.heap_lock()
        status = loop.replayer.play()
        self._words[0] = loop.replayer.played
        self.reply(status, 1)

    def _query(self, length: int) -> None:
        loop = self._loop
        core = loop.core
        assert core is not None
        request = loop.command
        for index in range(length):
            request[index] = request[index + 1]
        heap = core.at_rest and loop.queries.needs_heap(request)
        if heap:
            micropython.heap_unlock()
        count = loop.queries.answer(core, request, length, self._words, heap)
        if heap:
            micropython.heap_lock()
            loop.keep_time()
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
