"""A simulated robot that lives in real time behind a serial port, for trying out live programs."""

import os
import select
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import NoReturn

from trundle.fixed import LARGEST
from trundle_host.common.closing import Closing
from trundle_host.model.route import ORIGIN, Pose
from trundle_host.runtimes.base import Runtime
from trundle_host.runtimes.launch import BoardProcess, open_terminal
from trundle_host.runtimes.paced import Paced
from trundle_host.settings import Settings
from trundle_host.settings.sources import config_file
from trundle_host.sim import make_controller
from trundle_host.sim.gyro import SimulatedGyro
from trundle_host.sim.gyro_chips import Bno085

_STAMP = struct.Struct("=i")
_COASTING_US = 20_000  # The simulation's time step once the board has ended.


class VirtualBoard(Closing):
    """The firmware on MicroPython for unix. Open `port` exactly as you would a board's."""

    def __init__(
        self, settings: Settings | None = None, start: Pose = ORIGIN, program: bytes | None = None
    ) -> None:
        """`start` is where the robot truly stands, and `program` a main.py for the board."""
        settings = settings or Settings()
        self.controller = make_controller(settings, start)
        self.gyro = None if settings.gyro.driver == "none" else Bno085(SimulatedGyro(settings))
        self._clock, theirs = socket.socketpair()
        with theirs:
            self._board = BoardProcess(
                "unix", config_file(settings), theirs.fileno(), real_time=True, program=program
            )
        self.output = self._board.output
        self.process = self._board.process
        self.port = self._board.host_path
        self._motor, self._gyro_port = (
            os.open(path, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
            for path in (self._board.motor_path, self._board.gyro_path)
        )
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._turn_wheels, daemon=True)
        self._thread.start()

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self.process.kill()
            self._thread.join()
            self._clock.close()
            os.close(self._motor)
            os.close(self._gyro_port)
            self._board.close()

    def _turn_wheels(self) -> None:
        """The robot goes by the board's clock, which comes with each motor frame."""
        last_us = None
        with suppress(ConnectionError):
            while stamp := self._clock.recv(_STAMP.size, socket.MSG_WAITALL):
                (now_us,) = _STAMP.unpack(stamp)
                self._advance(0 if last_us is None else (now_us - last_us) & LARGEST)
                last_us = now_us
                self._clock.sendall(stamp)
        while not self._closed.wait(_COASTING_US / 1e6):
            self._advance(_COASTING_US)

    def _advance(self, dt_us: int) -> None:
        """Let this time pass, and then answer what the board has sent."""
        controller = self.controller
        heading_rad = controller.robot.heading_rad
        controller.advance(dt_us)
        if self.gyro and dt_us:
            rate_rad_s = (controller.robot.heading_rad - heading_rad) * 1e6 / dt_us
            with suppress(BlockingIOError):  # a board that has ended reads nothing
                os.write(self._gyro_port, self.gyro.advance(rate_rad_s, dt_us))
        with suppress(BlockingIOError):
            controller.receive(os.read(self._motor, 4096))
            os.write(self._motor, controller.reply())


def run_behind_a_port(simulation: Runtime, on_port: Callable[[str], None]) -> NoReturn:
    """Serve a simulation in real time on a pseudo-terminal, until it is interrupted."""
    with ExitStack() as stack:
        port, end = open_terminal(stack)
        stack.callback(os.close, end)
        os.set_blocking(end, False)
        board = Paced(simulation)
        on_port(port)
        while True:
            heard = os.read(end, 4096) if select.select([end], [], [], 0)[0] else b""
            with suppress(BlockingIOError):  # nobody is reading
                os.write(end, board.exchange(heard))
