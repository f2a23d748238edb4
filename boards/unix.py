"""The virtual board: MicroPython on a computer, with its ports on pseudo-terminals.

    micropython unix.py CONFIG HOST MOTOR CLOCK [GYRO]

Each port is a path, or the number of an open file. With a CLOCK alone the board runs in lock step:
it makes a tick whenever the simulator says, and is told the time. With a GYRO too it runs in real
time, and tells the simulator the time. GYRO is the port of a BNO085, which is used whichever gyro
the settings name.
"""

import select
import sys
from array import array

from trundle.board import BaseBoard
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import wrap_add, wrap_diff
from trundle.loop import Loop
from trundle.status_codes import RESET_POWER

if TYPE_CHECKING:
    from typing import Any

    from trundle.board import Gyro
    from trundle.drivers.base import Uart

_LATEST_US = const(20_000)  # In real time, a sleep ends at most this late by the board's clock.


def _open(port: str) -> "Any":
    return open(int(port) if port.isdigit() else port, "r+b")


class Port:
    """A file that does not block, as a UART."""

    def __init__(self, port: str) -> None:
        polls: Any = select
        self._file = _open(port)
        self._readable = polls.poll()
        self._readable.register(self._file, polls.POLLIN)
        self.any()  # the first use of a poll allocates

    def any(self) -> int:
        for _ in self._readable.ipoll(0):
            return 4096
        return 0

    def readinto(self, buffer: bytearray, size: int) -> int:
        return self._file.readinto(buffer, size) or 0

    def write(self, buffer: bytearray, size: int) -> int:
        return self._file.write(buffer, size) or 0


class CountedPort:
    """A blocking file, as a UART. Each end is told the byte counts, so runs are repeatable."""

    def __init__(self, port: str) -> None:
        self._file = _open(port)
        self.waiting = 0
        self.written = 0

    def any(self) -> int:
        return self.waiting

    def readinto(self, buffer: bytearray, size: int) -> int:
        self.waiting -= size
        count: int = self._file.readinto(buffer, size)
        return count

    def write(self, buffer: bytearray, size: int) -> int:
        self.written += size
        count: int = self._file.write(buffer, size)
        return count


class Board(BaseBoard):
    name = "unix"
    reset_cause = RESET_POWER
    window_bytes = 2048
    ring_bytes = 32_768
    frame_bytes = 2048

    def __init__(self, config_path: str, host: "Uart", motor: "Uart") -> None:
        self.config_path = config_path
        self._host = host
        self._motor = motor

    def open_host(self) -> "Uart":
        return self._host

    def open_motor(self, baud: int) -> "Uart":
        return self._motor


class RealTimeBoard(Board):
    """A board in real time. Its clock pauses while the computer is busy, and then catches up.

    The simulated robot goes by this clock, so such a wait never looks like a fault of the robot.
    The board is its own motor port, as it hands the time to the simulator with each frame.
    """

    def __init__(self, config_path: str, host: str, motor: str, clock: str, gyro: str) -> None:
        super().__init__(config_path, Port(host), self)
        self._motor_port = Port(motor)
        self._gyro_port = gyro
        self._clock = _open(clock)
        self._stamp = array("i", [0])
        self._behind_us = 0
        # A program may itself delay a tick, and that must show. Without one, any delay is a stall.
        self.has_program = True
        self._expected_us = BaseBoard.now_us(self)  # when the clock should be read next

    def open_gyro(self, driver: str) -> "Gyro | None":
        from trundle.gyros import bno085

        return bno085.Gyro(Port(self._gyro_port), self.now_us)

    def now_us(self) -> int:
        now_us = wrap_add(BaseBoard.now_us(self), -self._behind_us)
        stalled_us = wrap_diff(now_us, self._expected_us) - _LATEST_US
        if stalled_us > 0 and not self.has_program:
            self._behind_us += stalled_us
            now_us = wrap_add(now_us, -stalled_us)
        self._expected_us = now_us
        return now_us

    def sleep_us(self, span_us: int) -> None:
        wake_us = self._expected_us = wrap_add(self.now_us(), span_us)
        if span_us > self._behind_us:
            BaseBoard.sleep_us(self, span_us - self._behind_us)
        self._hold_clock(wrap_add(wake_us, _LATEST_US))

    def any(self) -> int:
        return self._motor_port.any()

    def readinto(self, buffer: bytearray, size: int) -> int:
        return self._motor_port.readinto(buffer, size)

    def write(self, buffer: bytearray, size: int) -> int:
        """Returns once the simulator has answered the frame."""
        now_us = self._stamp[0] = self.now_us()
        written = self._motor_port.write(buffer, size)
        self._clock.write(self._stamp)
        self._clock.readinto(self._stamp)
        self._hold_clock(now_us)
        return written

    def _hold_clock(self, latest_us: int) -> None:
        """Set the clock to the real time, or to `latest_us` if that is earlier."""
        self._behind_us = max(wrap_diff(BaseBoard.now_us(self), latest_us), 0)


class SteppedBoard(Board):
    """A board in lock step. It also acts as the gyro, whose readings arrive with the time."""

    window_bytes = 32_768  # the simulator reads while the board writes
    frame_bytes = 4096

    def __init__(self, config_path: str, host: str, motor: str, clock: str) -> None:
        self._ports = CountedPort(host), CountedPort(motor)
        super().__init__(config_path, *self._ports)
        self._clock = _open(clock)
        # The time, the stop pins, bytes sent to each port, and the gyro's flags and angle.
        self._step = array("i", [0, 0, 0, 0, 0, 0])
        self.angle_urad = 0
        self._done = array("i", [0, 0])  # bytes written to each port

    def open_gyro(self, driver: str) -> "Gyro | None":
        return self

    def poll(self) -> int:
        self.angle_urad = self._step[5]
        return self._step[4]

    def now_us(self) -> int:
        return self._step[0]

    def stop_pins(self) -> int:
        return self._step[1]

    def next_step(self) -> bool:
        """Say what the last tick wrote, and wait for the next. False once the simulator is gone."""
        host, motor = self._ports
        self._done[0] = host.written
        self._done[1] = motor.written
        host.written = motor.written = 0
        self._clock.write(self._done)
        if not self._clock.readinto(self._step):
            return False
        host.waiting += self._step[2]
        motor.waiting += self._step[3]
        return True


def main(config_path: str, host: str, motor: str, clock: str, gyro: str = "") -> None:
    if gyro:
        alone = RealTimeBoard(config_path, host, motor, clock, gyro)
        alone.has_program = False
        Loop(alone).run()
        return
    board = SteppedBoard(config_path, host, motor, clock)
    with Loop(board) as loop:
        while board.next_step():
            loop.step()


if __name__ == "__main__":
    main(*sys.argv[1:])
