"""Trundle as a subject: the real loop, on the real board's ports and pins where there is one.

The loop reads the real encoders and gyro, but the core is then given the course's. The driver is
given zero speeds, so the motors stand still. This also plays the host: it writes the host's frames
to the port, whose other end sends them back for the loop to listen to.
"""

import gc
from struct import pack_into

from trundle import codes
from trundle.bench import course
from trundle.bench.meter import clock_us
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST
from trundle.link import wire
from trundle.status_codes import TIMING_INTERRUPT

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from trundle.loop import Loop

_AHEAD = const(3)  # nodes sent beyond the last one passed, so that the route streams
_GREETING_TICKS = const(10)
_ANSWER_TICKS = const(50)
_COLLECT_EVERY = const(100)  # In ticks. The garbage comes from this module, and not from the loop.
_COLLECTIONS = const(20)  # while the jitter is measured


class LoopBenchmark:
    def __init__(self, loop: "Loop", settings: "Sequence[int]", laps: int) -> None:
        self.loop = loop
        self.robot = course.RobotModel()
        self._inputs = loop.bench_inputs
        self._stream = loop.stream
        self._port = loop.port
        self._frame = bytearray(wire.HEAD_SIZE + 1 + 4 * codes.COMMAND_WORDS + wire.CRC_SIZE)
        self._out = bytearray(2 * len(self._frame) + 2)
        self._sequence = 0
        self._goal = laps * len(course.LAP)
        self._sent = -3  # ROUTE and RESUME come before node 0
        self._asleep_us = self._ticks = 0
        self._is_tick_made = False
        board: Any = loop.board
        # A board busy-waits for much of a `sleep_us`, and an emulator is slow to run that.
        self._sleep_ms = getattr(board, "sleep_ms", None) or __import__("time").sleep_ms
        self._exact_sleep, board.sleep_us = board.sleep_us, self._sleep
        self._roll(0, 0)
        loop.start_timer()
        self._timed: Any = loop if loop.timing == TIMING_INTERRUPT else None
        self.locks_heap = self._timed is None  # An interrupt always does.
        self.stages: Sequence[tuple[str, Callable[[], object]]] = (("tick", self._await_tick),)
        if self._timed is None:
            self.stages = ("listen", loop.wait), ("tick", loop.tick)
        self._begin(settings)
        self._route = self.core.pilot.route

    def busy_us(self, stage: int, elapsed_us: int) -> int:
        if self._timed is not None:
            return self.loop.tick_us
        asleep_us, self._asleep_us = self._asleep_us, 0
        return elapsed_us - asleep_us

    def finish_tick(self) -> bool:
        core, robot = self.core, self.robot
        passed = self._route.passed
        if robot.is_filmed():
            if core.faults:
                raise RuntimeError(f"the robot faulted on the course: {core.faults}")
            robot.film(core.x_um, core.y_um, core.heading_urad)
        self._roll(core.left_counts_s, core.right_counts_s)
        self._ticks += 1
        if self._timed is not None and self._ticks % _COLLECT_EVERY == 0:
            self._collect()
        if passed < self._goal:
            self._send(wire.COMMAND, self._command(passed))
            return True
        if self.loop.telemetry.lost_ticks:
            raise RuntimeError("the host link lost ticks, so not all of the telemetry was timed")
        return False

    def finish(self) -> "dict[str, Any]":
        """After the course: the figures that are not the times of its ticks."""
        timed = self._timed
        listening_us = 0 if timed is None else timed.listening_us
        return {
            "interrupt": timed is not None,
            "background_share": listening_us / (self._ticks * course.PERIOD_US),
            "jitter_us": self._jitter_us(),
        }

    def _jitter_us(self) -> int:
        """The largest error in a tick's start time, while a program makes garbage."""
        loop = self.loop
        board: Any = loop.board
        board.sleep_us = self._exact_sleep
        self._pass_tick()
        self._pass_tick()
        loop.health.jitter_us = 0
        for count in range(_COLLECTIONS):
            self._garbage = [[each / 3] for each in range(5 * count)]
            gc.collect()
            self._pass_tick()
        jitter_us = loop.health.jitter_us
        self._drain()
        return jitter_us

    def _collect(self) -> None:
        """Collect garbage with the ticks held back, as the robot model cannot keep up meanwhile."""
        self._timed.hold()
        ticks = self._timed.ticks
        gc.collect()
        self.loop.keep_time()
        self._timed.release()
        self._is_tick_made = self._timed.ticks != ticks  # `release` makes one that has waited.

    def _await_tick(self) -> None:
        if not self._is_tick_made:
            self.loop.wait()
        self._is_tick_made = False

    def _roll(self, left_counts_s: int, right_counts_s: int) -> None:
        robot, inputs = self.robot, self._inputs
        robot.roll(left_counts_s, right_counts_s)
        inputs[0] = robot.now_us()
        inputs[1], inputs[2] = robot.counts
        inputs[3] = robot.gyro_urad

    def _pass_tick(self) -> None:
        self.loop.wait()
        self.loop.tick()

    def _sleep(self, span_us: int) -> None:
        start_us = clock_us()
        self._sleep_ms((span_us + 999) // 1000)
        self._asleep_us += (clock_us() - start_us) & LARGEST

    def _begin(self, settings: "Sequence[int]") -> None:
        """Start a run as a host does, with a HELLO and then a BEGIN."""
        loop = self.loop
        cores = loop.cores
        self._send(wire.HELLO, ())
        for tick in range(_ANSWER_TICKS):
            self._pass_tick()
            self._roll(0, 0)
            # After a refusal the board makes the old core again, which has no pose.
            if loop.cores != cores and loop.core is not None and loop.core.estimate.pose_known:
                break
            begin = (codes.BEGIN, 0, 0, 0, 0, 0) + tuple(settings)  # noqa: RUF005
            self._send(wire.COMMAND, begin if tick == _GREETING_TICKS else ())
        else:
            raise RuntimeError("the board refused the reference robot's settings")
        assert loop.core is not None
        self.core = loop.core
        if self._timed is not None:
            self._collect()
            self._timed.listening_us = 0
        self._asleep_us = 0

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
        """Discard the frames that are still in the port, or the REPL would read them as input."""
        self.loop.stop_motors()  # That ends the ticks, and so the background.
        self._sleep_ms(_ANSWER_TICKS)
        while self._port.any():
            self._port.readinto(self._out, min(self._port.any(), len(self._out)))
