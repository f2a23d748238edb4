"""The virtual board in lock step: real MicroPython in a process of its own."""

import os
import select
import socket
import struct
from contextlib import ExitStack

import serial

from trundle_host.errors import FirmwareStopped
from trundle_host.model.route import Pose
from trundle_host.runtimes.launch import BoardProcess
from trundle_host.runtimes.lockstep import LockStep
from trundle_host.settings import Settings
from trundle_host.settings.sources import config_file
from trundle_host.sim import Plant

_STEP = struct.Struct("=6i")
_DONE = struct.Struct("=2i")
_NAMES = {"unix": "MicroPython (unix)", "wasm": "MicroPython (wasm)"}


class SteppedProcess(LockStep):
    def __init__(
        self,
        kind: str,
        settings: Settings,
        start: Pose,
        clock_us: int = 0,
        plant: Plant | None = None,
    ) -> None:
        super().__init__(settings, start, clock_us, plant)
        self.where = _NAMES[kind]
        with ExitStack() as stack:
            self._clock, theirs = socket.socketpair()
            stack.enter_context(self._clock)
            with theirs:
                self._board = BoardProcess(kind, config_file(settings), theirs.fileno())
            stack.callback(self._board.close)
            # pyserial empties a port as it opens it, which could lose the board's first motor
            # frame. So only the host's port is opened with it.
            self._host = stack.enter_context(serial.Serial(self._board.host_path)).fileno()
            self._motor = os.open(self._board.motor_path, os.O_RDWR | os.O_NOCTTY)
            stack.callback(os.close, self._motor)
            os.set_blocking(self._host, True)
            _, self._to_motor = self._collect()
            self._stack = stack.pop_all()

    def step(self, now_us: int, from_host: bytes, from_motor: bytes) -> tuple[bytes, bytes]:
        sizes = len(from_host), len(from_motor)
        gyro = self.gyro.poll(), self.gyro.angle_urad
        try:
            # The clock goes first: the board then reads while a long frame is still being written.
            self._clock.sendall(_STEP.pack(now_us, self.pins, *sizes, *gyro))
            if from_motor:
                os.write(self._motor, from_motor)
            if from_host:
                os.write(self._host, from_host)
        except OSError:
            raise self._stopped() from None
        return self._collect()

    def close(self) -> None:
        self._stack.close()

    def _collect(self) -> tuple[bytes, bytes]:
        """Reads as the board writes, since a long answer does not fit a terminal's buffer."""
        to_host = b""
        try:
            clock = self._clock.fileno()
            while clock not in select.select([clock, self._host], [], [])[0]:
                to_host += self._read(self._host)
            host_size, motor_size = _DONE.unpack(self._clock.recv(_DONE.size, socket.MSG_WAITALL))
            while len(to_host) < host_size:
                to_host += self._read(self._host)
            to_motor = b""
            while len(to_motor) < motor_size:
                to_motor += self._read(self._motor)
        except (OSError, struct.error):
            raise self._stopped() from None
        return to_host, to_motor

    def _read(self, file: int) -> bytes:
        select.select([file], [], [])
        data = os.read(file, 1 << 16)
        if not data:
            raise self._stopped()
        return data

    def _stopped(self) -> FirmwareStopped:
        return FirmwareStopped(self.where, self._board.last_words())
