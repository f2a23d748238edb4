"""What the loop does with a request from the host, before the tick that follows it."""

from array import array

from trundle import codes
from trundle.compat import TYPE_CHECKING, const, micropython
from trundle.config import Config
from trundle.link import wire
from trundle.link.inbox import BODY
from trundle.link.queries import Queries
from trundle.link.telemetry import UNASKED
from trundle.ranges import fits, may_begin

if TYPE_CHECKING:
    from trundle.link.health import Health
    from trundle.link.inbox import Inbox
    from trundle.link.telemetry import Telemetry
    from trundle.outbox import Outbox
    from trundle.seat import Seat

BEGIN_HEAD = const(6)  # its code, mode, pose and faults; then comes the configuration

_REPLY_WORDS = const(48)


class Requests:
    """Entered with the heap locked. Whatever unlocks it is refused unless the robot is at rest."""

    def __init__(
        self, seat: "Seat", inbox: "Inbox", telemetry: "Telemetry", health: "Health"
    ) -> None:
        self._seat = seat
        self._inbox = inbox
        self._telemetry = telemetry
        self._health = health
        self._queries = Queries()
        self._sequence = UNASKED  # the request that brought the command
        self._words = array("i", [0] * (1 + _REPLY_WORDS))
        self.in_command = False  # this host has given the core a command

    def serve(self) -> None:
        seat = self._seat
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
            elif not wire.read_words(seat.command, length, inbox.frame, BODY):
                self.reply(codes.REFUSED_OUT_OF_RANGE)
            else:
                self._command(seat.command[0], length)

    def reply(self, status: int, count: int = 0) -> None:
        """The answer to a request that no tick takes: a status, after `count` words."""
        self._words[count] = status
        self._telemetry.words(wire.RECORD_REPLY, self._inbox.sequence, self._words, count + 1)

    def answer(self) -> None:
        """Record a tick in which the core had a command."""
        seat = self._seat
        assert seat.core is not None
        self._telemetry.tick(seat, self._sequence)
        if seat.command[0] == codes.SET_POSE and not refusal_in(seat.core.outbox):
            self._health.pose_known = True
        seat.length = 0
        self._sequence = UNASKED

    def build(self, length: int) -> int:
        """Make the core that the BEGIN in `seat.command` describes. Returns why not, or 0."""
        seat = self._seat
        words = seat.command
        micropython.heap_unlock()
        try:
            config = Config(words[BEGIN_HEAD:length])
            if not (fits(config) and may_begin(words)):
                return codes.REFUSED_OUT_OF_RANGE
            seat.rebuild(config, words[1], words[2], words[3], words[4], words[5])
        except MemoryError:
            return wire.REFUSED_NO_MEMORY
        except Exception:
            return codes.REFUSED_MALFORMED
        finally:
            micropython.heap_lock()
        return codes.ACCEPTED

    def _command(self, code: int, length: int) -> None:
        seat = self._seat
        refusal = codes.ACCEPTED
        if seat.replayer is not None:
            refusal = wire.REFUSED_REPLAYING
        elif seat.core is None:
            refusal = wire.REFUSED_NOT_CONFIGURED
        elif code == wire.QUERY:
            self._query(length - 1)
            return
        elif code == wire.SET_ORIGIN and length == 3:
            self._health.origin_x_m = seat.command[1]
            self._health.origin_y_m = seat.command[2]
            self.reply(codes.ACCEPTED)
            return
        elif code == codes.BEGIN:
            refusal = self._why_busy() or self._begin(length)
        if refusal:
            self.reply(refusal)
        else:
            seat.length = length
            self._sequence = self._inbox.sequence
            self.in_command = True

    def _why_busy(self) -> int:
        seat = self._seat
        if seat.piloted:
            return wire.REFUSED_PROGRAM_RUNNING
        return codes.ACCEPTED if seat.core is None or seat.core.at_rest else codes.REFUSED_MOVING

    def _begin(self, length: int) -> int:
        """Fills in what the board knows better, so that what is recorded is what was used."""
        seat = self._seat
        words = seat.command
        micropython.heap_unlock()
        before = seat.keepsake()
        micropython.heap_lock()
        assert before is not None
        pose_given = words[2] != codes.UNSET
        if not pose_given:
            words[2] = before[2]
            words[3] = before[3]
            words[4] = before[4]
        words[5] |= before[5]
        refusal = self.build(length)
        if seat.core is None:
            seat.restore(before)
        elif pose_given and not refusal:
            self._health.pose_known = True
        return refusal

    def _greet(self) -> None:
        seat = self._seat
        self.in_command = False
        if seat.replayer is not None:
            seat.restore(seat.replayer.before)
            seat.replayer = None
        self._telemetry.restart()
        self._health.greet()

    def _replay(self) -> None:
        seat = self._seat
        if seat.replayer is None:
            refusal = self._why_busy()
            if refusal:
                self.reply(refusal)
                return
            micropython.heap_unlock()
            from trundle.link.replayer import Replayer

            seat.replayer = Replayer(seat, self._inbox, self._telemetry, self.build)
            micropython.heap_lock()
        status = seat.replayer.play()
        self._words[0] = seat.replayer.played
        self.reply(status, 1)

    def _query(self, length: int) -> None:
        seat = self._seat
        core = seat.core
        assert core is not None
        request = seat.command
        for index in range(length):
            request[index] = request[index + 1]
        heap = core.at_rest and self._queries.needs_heap(request)
        if heap:
            micropython.heap_unlock()
        count = self._queries.answer(core, request, length, self._words, heap)
        if heap:
            micropython.heap_lock()
            seat.keep_time()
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
