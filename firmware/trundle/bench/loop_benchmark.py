"""Trundle as a subject: the real loop, on the real board's ports and pins where there is one.

The loop reads the real encoders and gyro, but the core is then given the course's. The driver is
given zero speeds, so the motors stand still. This also plays the host: it writes the host's frames
to the port, whose other end sends them back for the loop to listen to.
"""

from struct import pack_into

from trundle import codes
from trundle.bench import course
from trundle.bench.meter import clock_us
from trundle.compat import TYPE_CHECKING, const, micropython
from trundle.fixed import LARGEST
from trundle.link import wire

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from trundle.loop import Loop

_AHEAD = const(3)  # nodes sent beyond the last one passed, so that the route streams
_LISTEN = const(0)
_CONTROL = const(2)
_WRITE = const(3)
_GREETING_TICKS = const(10)
_ANSWER_TICKS = const(50)
_FLAGS = codes.COUNTS_VALID | codes.MOTOR_HEARD | codes.HOST_HEARD | codes.GYRO_HEARD


class LoopBenchmark:
    def __init__(self, loop: "Loop", settings: "Sequence[int]", laps: int) -> None:
        self.loop = loop
        self.robot = course.RobotModel()
        self.locks_heap = True
        self.asleep_us = 0
        self.stages = (
            ("listen", loop.wait),
            ("read", loop.read),
            ("control", loop.control),
            ("write", loop.write),
        )
        self._stream = loop.stream
        self._port = loop.port
        self._frame = bytearray(wire.HEAD_SIZE + 1 + 4 * wire.COMMAND_WORDS + wire.CRC_SIZE)
        self._out = bytearray(2 * len(self._frame) + 2)
        self._sequence = 0
        self._goal = laps * len(course.LAP)
        self._sent = -3  # ROUTE and RESUME come before node 0
        self._speeds = (0, 0)
        board: Any = loop.board
        # A board spins through much of a `sleep_us`, which an emulator takes long over.
        self._sleep_ms = getattr(board, "sleep_ms", None) or __import__("time").sleep_ms
        board.sleep_us = self._sleep
        self._begin(settings)
        self._route = self.core.pilot.route

    def prepare(self, stage: int) -> None:
        if stage == _LISTEN:
            self.asleep_us = 0
        elif stage == _CONTROL:
            loop, robot = self.loop, self.robot
            loop.now_us = robot.now_us()
            loop.left, loop.right = robot.counts
            loop.gyro_urad = robot.gyro_urad
            loop.flags = _FLAGS
        elif stage == _WRITE:
            core = self.core
            self._speeds = core.left_counts_s, core.right_counts_s
            core.left_counts_s = core.right_counts_s = 0

    def finish_tick(self) -> bool:
        core, robot = self.core, self.robot
        passed = self._route.passed
        if robot.is_filmed():
            if core.faults:
                raise RuntimeError(f"the robot faulted on the course: {core.faults}")
            robot.film(core.x_um, core.y_um, core.heading_urad)
        robot.roll(*self._speeds)
        if passed < self._goal:
            self._send(wire.COMMAND, self._command(passed))
            return True
        self._drain()
        if self.loop.telemetry.lost_ticks:
            raise RuntimeError("the host link lost ticks, so not all of the telemetry was timed")
        return False

    def _sleep(self, span_us: int) -> None:
        start_us = clock_us()
        self._sleep_ms((span_us + 999) // 1000)
        self.asleep_us += (clock_us() - start_us) & LARGEST

    def _begin(self, settings: "Sequence[int]") -> None:
        """As a host starts a run. No stage drives the motors before the course's first tick."""
        loop = self.loop
        cores = loop.cores
        self._send(wire.HELLO, ())
        for tick in range(_ANSWER_TICKS):
            loop.wait()
            micropython.heap_lock()
            loop.read()
            micropython.heap_unlock()
            if loop.cores != cores:
                break
            loop.write()
            begin = (codes.BEGIN, 0, 0, 0, 0, 0) + tuple(settings)  # noqa: RUF005
            self._send(wire.COMMAND, begin if tick == _GREETING_TICKS else ())
        else:
            raise RuntimeError("the board refused the reference robot's settings")
        assert loop.core is not None
        self.core = loop.core
        for stage in range(_CONTROL, len(self.stages)):
            self.prepare(stage)
            self.stages[stage][1]()

    def _command(self, passed: int) -> "tuple[int, ...]":
        unset = codes.UNSET
        if self.robot.has_fix():
            return (codes.FIX,) + tuple(self.robot.seen) + (unset,)  # noqa: RUF005
        index = self._sent + 1
        if index < 0:
            self._sent = index
            return (codes.ROUTE if index == -2 else codes.RESUME,)
        if index > self._goal or index - passed > _AHEAD + 1:
            return ()
        waits = index > 0 and course.node(index - 1)[2] == course.LATE
        if waits and (passed < index - 2 or self.core.v_um_s < 100_000):
            return ()
        self._sent = index
        x_mm, y_mm, asks = course.node(index)
        flags = codes.NODE_STOP if asks == course.STOP else 0
        if asks != course.LATE and index < self._goal:
            flags |= codes.NODE_MORE
        fallback = codes.FALLBACK_CHORD if asks == course.CHORD else unset
        x_um, y_um = x_mm * 1000, y_mm * 1000
        return codes.NODE, index, x_um, y_um, flags, unset, fallback, unset, unset, unset

    def _send(self, kind: int, words: "tuple[int, ...]") -> None:
        """Every frame acknowledges all that the board has sent. With no words, it is an ACK."""
        frame = self._frame
        size = wire.HEAD_SIZE
        if words or kind == wire.HELLO:
            self._sequence = (self._sequence + 1) & 0xFF
            pack_into("<B" + "i" * len(words), frame, size, self._sequence, *words)
            size += 1 + 4 * len(words)
        else:
            kind = wire.ACK
        pack_into("<BH", frame, 0, wire.VERSION << 4 | kind, self._stream.sent)
        self._port.write(self._out, wire.encode(frame, size, self._out))

    def _drain(self) -> None:
        """Or the REPL would take the last frames for commands."""
        self._sleep_ms(_ANSWER_TICKS)
        while self._port.any():
            self._port.readinto(self._out, min(self._port.any(), len(self._out)))
