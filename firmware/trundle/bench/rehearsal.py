"""Trundle as a contestant: the real loop, on the real board's ports and pins where there is one.

The loop reads the real encoders, but the core is then given the course's. The driver is given
zero speeds, so the motors stand still.
"""

from struct import pack_into

from trundle import codes
from trundle.bench import course
from trundle.compat import TYPE_CHECKING, const

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.board import BaseBoard
    from trundle.drivers.base import Uart

_AHEAD = const(3)  # nodes sent beyond the last one passed, so that the route streams
_REQUEST = const(0)
_CONTROL = const(2)
_ACTUATE = const(3)


class Nowhere:
    """A port for a target that has none."""

    def any(self) -> int:
        return 0

    def readinto(self, buffer: bytearray, size: int) -> int:
        return 0

    def write(self, buffer: bytearray, size: int) -> int:
        return size


def _board(wired: bool) -> "BaseBoard":
    from trundle.bench.meter import clock_us
    from trundle.board import BaseBoard

    if wired:
        board: BaseBoard = __import__("trundle_board").Board()
        return board

    class Unwired(BaseBoard):
        def open_host(self) -> "Uart":
            return Nowhere()

        def open_motor(self, baud: int) -> "Uart":
            return Nowhere()

        def now_us(self) -> int:
            return clock_us() & 0x3FFF_FFFF

    return Unwired()


class Rehearsal:
    def __init__(self, values: "Sequence[int]", laps: int, wired: bool) -> None:
        from trundle.config import Config
        from trundle.drivers import make_driver
        from trundle.link.wire import COMMAND
        from trundle.loop import Loop

        self.request_kind = COMMAND
        self.wired = wired
        self.loop = loop = Loop(_board(wired))
        config = Config(values)
        loop.rebuild(config, codes.MODE_DRIVE, 0, 0, 0, 0)
        if not wired:
            timeout_us = config.motor_timeout_us
            loop.driver = make_driver("trundle", Nowhere(), config.period_us, timeout_us, 0)
        assert loop.core is not None
        self.core = loop.core
        # As after a host's greeting, which comes before any driving.
        loop.stream.restart(0)
        loop.health.report()
        loop.send()
        loop.stream.acknowledge(loop.stream.sent)
        loop.send()
        self.robot = course.Robot()
        self.goal = laps * len(course.LAP)
        self.sent = -3  # ROUTE and RESUME come before node 0
        self.speeds = (0, 0)
        self.locks_heap = True
        self.stages = (
            ("request", loop.serve),
            ("sense", loop.sense),
            ("control", loop.control),
            ("actuate", loop.actuate),
            ("record", loop.record),
            ("send", loop.send),
            ("housekeeping", loop.housekeeping),
        )

    def prepare(self, stage: int) -> None:
        loop = self.loop
        core = self.core
        if stage == _REQUEST:
            self._request(self._command())
            loop.now_us = loop.board.now_us()  # not the course's, or each tick would seem late
        elif stage == _CONTROL:
            loop.now_us = self.robot.now_us()
            loop.left, loop.right = self.robot.counts
            loop.flags = codes.COUNTS_VALID | codes.MOTOR_HEARD | codes.HOST_HEARD
        elif stage == _ACTUATE:
            self.speeds = core.left_counts_s, core.right_counts_s
            core.left_counts_s = core.right_counts_s = 0

    def finish_tick(self) -> bool:
        core = self.core
        if core.faults:
            raise RuntimeError("the robot faulted on the course")
        stream = self.loop.stream
        stream.acknowledge(stream.sent)
        self.robot.film(core.x_um, core.y_um, core.heading_urad)
        self.robot.roll(*self.speeds)
        if self.wired:
            self.loop.board.sleep_us(course.PERIOD_US >> 1)  # for the controller's reply
        return core.pilot.route.passed < self.goal

    def _command(self) -> "tuple[int, ...]":
        unset = codes.UNSET
        if self.robot.has_fix():
            return (codes.FIX,) + tuple(self.robot.seen) + (1 << 28,)  # noqa: RUF005
        index = self.sent + 1
        if index < 0:
            self.sent = index
            return (codes.ROUTE if index == -2 else codes.RESUME,)
        route = self.core.pilot.route
        waits = index > 0 and course.node(index - 1)[2] == course.LATE
        if index > self.goal or index - route.passed > _AHEAD + 1:
            return ()
        if waits and (route.passed < index - 2 or self.core.v_um_s < 100_000):
            return ()
        self.sent = index
        x_mm, y_mm, asks = course.node(index)
        flags = codes.NODE_STOP if asks == course.STOP else 0
        if asks != course.LATE and index < self.goal:
            flags |= codes.NODE_MORE
        fallback = codes.FALLBACK_CHORD if asks == course.CHORD else unset
        x_um, y_um = x_mm * 1000, y_mm * 1000
        return codes.NODE, index, x_um, y_um, flags, unset, fallback, unset, unset, unset

    def _request(self, words: "tuple[int, ...]") -> None:
        """Leave the inbox as it is when the loop has listened to a command between two ticks."""
        if words:
            inbox = self.loop.inbox
            pack_into("<" + "i" * len(words), inbox.frame, 4, *words)
            inbox.size = 4 + 4 * len(words)
            inbox.request = self.request_kind
