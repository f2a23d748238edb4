"""The wires between an emulated chip and a simulated gyro."""

from collections.abc import Callable
from functools import partial
from typing import Any

from trundle.hardware.wired import I2C_HZ, WiredBoard
from trundle_host.settings import Settings
from trundle_host.sim import SimulatedRobot
from trundle_host.sim.emulator.chip import Chip
from trundle_host.sim.gyro import SimulatedGyro
from trundle_host.sim.gyro_chips import I2C_GYROS, Bno085, I2cGyro

_STEP_US = 1000
_I2C_BYTE_NS = 9e9 / I2C_HZ


class GyroWires:
    """The chip that `gyro.driver` names, on the pins that the board gives it."""

    def __init__(
        self, chip: Chip, board: type[WiredBoard], robot: SimulatedRobot, settings: Settings
    ) -> None:
        self.gyro = SimulatedGyro(settings)
        self._robot = robot
        self._heading_rad = robot.heading_rad
        self._sensor: Bno085 | I2cGyro = Bno085(self.gyro)
        if settings.gyro.driver in I2C_GYROS:
            self._sensor = I2C_GYROS[settings.gyro.driver](self.gyro)
            I2cWires(chip, chip.mcu.i2c[board.gyro_sda // 2 % 2], self._sensor)
        else:
            self._uart = chip.mcu.uart[board.gyro_uart]
        self._stepper = chip.alarm(self._step)
        self._step()

    def _step(self) -> None:
        rate_rad_s = (self._robot.heading_rad - self._heading_rad) * 1e6 / _STEP_US
        self._heading_rad = self._robot.heading_rad
        for byte in self._sensor.advance(rate_rad_s, _STEP_US) or b"":
            self._uart.feed_byte(byte)
        self._stepper.schedule(1000 * _STEP_US)


class I2cWires:
    """Each byte takes its time. The first that is written in a transfer chooses the register."""

    def __init__(self, chip: Chip, block: Any, sensor: I2cGyro) -> None:
        self._block = block
        self._sensor = sensor
        self._address = self._register = 0
        self._choosing = False
        self._finish: Callable[[], None] = block.complete_stop
        self._byte_sent = chip.alarm(lambda: self._finish())
        block.on_connect = self._connect
        block.on_write_byte = self._write
        block.on_read_byte = self._read

    def _connect(self, address: int, mode: object) -> None:
        self._address, self._choosing = address, True
        self._after_a_byte(self._block.complete_connect, self._sensor.answers(address))

    def _write(self, value: int) -> None:
        if self._choosing:
            self._register, self._choosing = value, False
        else:
            self._sensor.writeto(self._address, bytearray([self._register, value]))
            self._register += 1
        self._after_a_byte(self._block.complete_write, True)

    def _read(self, acknowledged: bool) -> None:
        self._after_a_byte(self._block.complete_read, self._sensor.registers[self._register])
        self._register += 1

    def _after_a_byte(self, finish: Callable[[int], None], value: int) -> None:
        self._finish = partial(finish, value)
        self._byte_sent.schedule(_I2C_BYTE_NS)
