"""A board in this process that keeps its inputs, so that MicroPython can be given the same."""

import json
from pathlib import Path
from struct import Struct

from support import tape
from support.scripts import require
from trundle.status_codes import RESET_WATCHDOG
from trundle_host.model.route import Pose
from trundle_host.runtimes.cpython import InProcess, MemoryBoard
from trundle_host.runtimes.launch import run_source

WRAP = 1 << 30
_STEP = Struct("<8i")


class TapedBoard(InProcess):
    """It has the sizes of a Pico, and is its own pin encoders and gyro chip."""

    def __init__(self, settings, clock_us):
        board = MemoryBoard()
        board.open_encoders = lambda: self
        board.open_gyro = lambda driver: self
        super().__init__(settings, Pose(0.0, 0.0, 0.0), clock_us, board)
        self.settings = settings
        self.robot = self.controller.robot
        self.first_us = clock_us
        self.steps = []
        self.written = bytearray(), bytearray()  # to the host and to the motors

    def read(self):
        pass

    def poll(self):
        return self.gyro_flags

    def step(self, now_us, from_host, from_motor):
        left, right = self.robot.counts
        self.left, self.right = left % WRAP, right % WRAP
        words = now_us, self.pins, self.left, self.right, len(from_host), len(from_motor)
        gyro = self.gyro_flags, self.angle_urad = self.gyro.poll(), self.gyro.angle_urad
        self.steps.append(_STEP.pack(*words, *gyro) + from_host + from_motor)
        to_host, to_motor = super().step(now_us, from_host, from_motor)
        self.written[0].extend(to_host)
        self.written[1].extend(to_motor)
        return to_host, to_motor

    def digests(self):
        return [tape.digest(data, len(data), 0) for data in self.written]

    def bite(self):
        """The watchdog resets the board."""
        self.board.reset_cause = RESET_WATCHDOG
        self.board.host.incoming.clear()
        self.board.motor.incoming.clear()
        self.reset()
        self.steps.append(_STEP.pack(-1, *[0] * 7))


def played_on(kind, boards):
    """For each board, its `digests` on that MicroPython, whose ticks lock the heap."""
    require(kind)
    calls = [f"play({b.config_file}, {b.first_us}, {b''.join(b.steps)})" for b in boards]
    source = f"{Path(tape.__file__).read_text('utf-8')}\nprint([{', '.join(calls)}])"
    return json.loads(run_source(kind, source, 600))
