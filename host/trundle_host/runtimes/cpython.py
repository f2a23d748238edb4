"""The firmware in this process."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from trundle.board import BaseBoard
from trundle.loop import Loop
from trundle.status_codes import RESET_POWER
from trundle_host.model.route import Pose
from trundle_host.runtimes.base import CPYTHON
from trundle_host.runtimes.lockstep import LockStep
from trundle_host.settings import Settings
from trundle_host.settings.sources import config_file
from trundle_host.sim import Plant
from trundle_host.sim.gyro import SimulatedGyro

if TYPE_CHECKING:
    from trundle.board import Gyro


class MemoryPort:
    def __init__(self) -> None:
        self.incoming = bytearray()
        self.outgoing = bytearray()

    def any(self) -> int:
        return len(self.incoming)

    def readinto(self, buffer: bytearray, size: int) -> int:
        data = self.incoming[:size]
        buffer[: len(data)] = data
        del self.incoming[:size]
        return len(data)

    def write(self, buffer: bytearray, size: int) -> int:
        self.outgoing += buffer[:size]
        return size

    def take(self) -> bytes:
        data = bytes(self.outgoing)
        self.outgoing.clear()
        return data


class MemoryBoard(BaseBoard):
    """It has the ring, window and frame sizes of a real board."""

    name = "cpython"
    reset_cause = RESET_POWER

    def __init__(self) -> None:
        self.host = MemoryPort()
        self.motor = MemoryPort()
        self.clock_us = 0
        self.pins = 0
        self.lit = 0
        self.gyro: SimulatedGyro | None = None

    def open_host(self) -> MemoryPort:
        return self.host

    def open_motor(self, baud: int) -> MemoryPort:
        return self.motor

    def open_gyro(self, driver: str) -> "Gyro | None":
        return self.gyro

    def now_us(self) -> int:
        return self.clock_us

    def sleep_us(self, span_us: int) -> None:
        """Time passes only between steps."""

    def stop_pins(self) -> int:
        return self.pins

    def show(self, lit: int) -> None:
        self.lit = lit


class RoomyBoard(MemoryBoard):
    """It has the sizes of boards/unix.py in lock step, so both give the same simulation."""

    window_bytes = ring_bytes = 32_768
    frame_bytes = 4096


class InProcess(LockStep):
    """Override `step` to damage either link, and call `reset` to restart the board."""

    where = CPYTHON

    def __init__(
        self,
        settings: Settings,
        start: Pose,
        clock_us: int = 0,
        board: MemoryBoard | None = None,
        plant: Plant | None = None,
    ) -> None:
        super().__init__(settings, start, clock_us, plant)
        self.board = board or RoomyBoard()
        self.board.clock_us = clock_us
        self.board.gyro = self.gyro
        self.config_file: bytes | None = config_file(settings)
        self.motor_driver = settings.motor.driver
        self.reset()
        self.was_reset = False

    def reset(self) -> None:
        self.was_reset = True
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, BaseBoard.config_path)
            if self.config_file is not None:
                path.write_bytes(self.config_file)
            self.board.config_path = str(path)
            self.loop = self.make_loop()

    def make_loop(self) -> Loop:
        return Loop(self.board)

    def step(self, now_us: int, from_host: bytes, from_motor: bytes) -> tuple[bytes, bytes]:
        board = self.board
        board.clock_us = now_us
        board.pins = self.pins
        board.host.incoming += from_host
        board.motor.incoming += from_motor
        self.loop.step()
        return board.host.take(), board.motor.take()

    def close(self) -> None:
        pass
