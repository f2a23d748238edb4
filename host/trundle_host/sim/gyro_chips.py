"""The gyro chips, as their buses show them. Each measures by a `SimulatedGyro`."""

import errno
import math
from abc import ABC, abstractmethod
from struct import pack

from trundle_host.sim.gyro import SimulatedGyro

_FRAME_US = 10_000
_BOOT_US = 150_000
_GRAVITY_MG = 1000

_RANGE, _RATE_Z, _POWER, _IDENTITY = 0x1B, 0x47, 0x6B, 0x75
_RESET, _ASLEEP = 0x80, 0x40
_COUNTS_PER_DEG_S = (131, 65.5, 32.8, 16.4)

_ST_IDENTITY, _ST_GYRO, _ST_CONTROL, _ST_RATE_Z = 0x0F, 0x11, 0x12, 0x26
_ST_DEG_S_PER_COUNT = (0.00875, 0.0175, 0.035, 0.07)


class Bno085:
    """In UART-RVC mode."""

    def __init__(self, gyro: SimulatedGyro) -> None:
        self.gyro = gyro
        self.restart()
        self._until_frame_us = _FRAME_US

    def restart(self) -> None:
        """A power cycle: after a pause, its index and its yaw start from zero."""
        self._until_frame_us = _BOOT_US
        self._index = 0
        self._zero_rad: float | None = None

    def advance(self, yaw_rate_rad_s: float, dt_us: int) -> bytes:
        """What it sends while the robot turns at this rate for this long."""
        sent = b""
        while step_us := min(dt_us, self._until_frame_us):
            self.gyro.advance(yaw_rate_rad_s, step_us)
            dt_us -= step_us
            self._until_frame_us -= step_us
            if not self._until_frame_us:
                self._until_frame_us = _FRAME_US
                sent += b"" if self.gyro.silent else self._frame()
        return sent

    def _frame(self) -> bytes:
        if self._zero_rad is None:
            self._zero_rad = self.gyro.angle_rad
        yaw_deg = math.remainder(math.degrees(self.gyro.angle_rad - self._zero_rad), 360)
        data = pack("<B6h3x", self._index, round(100 * yaw_deg), 0, 0, 0, 0, _GRAVITY_MG)
        self._index = (self._index + 1) % 256
        return b"\xaa\xaa" + data + bytes([sum(data) % 256])


class I2cGyro(ABC):
    """Alone on an I2C bus, with the methods of `machine.I2C`. Only its rate about z is there."""

    address: int
    reset_bit: tuple[int, int]  # its register, and its mask
    registers: bytearray

    def __init__(self, gyro: SimulatedGyro) -> None:
        self.gyro = gyro
        self.restart()

    @abstractmethod
    def restart(self) -> None:
        """A power cycle: it is asleep, and its readings are zero."""

    @abstractmethod
    def _publish(self, rate_deg_s: float) -> None:
        """Put the rate into its registers, if it is awake."""

    def advance(self, yaw_rate_rad_s: float, dt_us: int) -> None:
        self.gyro.advance(yaw_rate_rad_s, dt_us)
        self._publish(math.degrees(self.gyro.rate_rad_s))

    def readfrom_mem_into(self, chip: int, register: int, buffer: bytearray) -> None:
        self._acknowledge(chip)
        buffer[:] = self.registers[register : register + len(buffer)]

    def writeto(self, chip: int, buffer: bytearray) -> None:
        """The first byte chooses the register."""
        self._acknowledge(chip)
        self.registers[buffer[0] : buffer[0] + len(buffer) - 1] = buffer[1:]
        if self.registers[self.reset_bit[0]] & self.reset_bit[1]:
            self.restart()

    def answers(self, chip: int) -> bool:
        return chip == self.address and not self.gyro.silent

    def _acknowledge(self, chip: int) -> None:
        if not self.answers(chip):
            raise OSError(errno.EIO, "no chip acknowledged")


class Mpu6050(I2cGyro):
    address = 0x68
    reset_bit = _POWER, _RESET

    def restart(self) -> None:
        self.registers = bytearray(128)
        self.registers[_POWER] = _ASLEEP
        self.registers[_IDENTITY] = self.address

    def _publish(self, rate_deg_s: float) -> None:
        registers = self.registers
        if not registers[_POWER] & _ASLEEP:
            rate = rate_deg_s * _COUNTS_PER_DEG_S[registers[_RANGE] >> 3 & 3]
            registers[_RATE_Z : _RATE_Z + 2] = pack(">h", _saturated(rate))


class Lsm6dso(I2cGyro):
    address = 0x6B
    reset_bit = _ST_CONTROL, 0x01

    def restart(self) -> None:
        self.registers = bytearray(128)
        self.registers[_ST_IDENTITY] = 0x6C
        self.registers[_ST_CONTROL] = 0x04  # A transfer goes on to the next register.

    def _publish(self, rate_deg_s: float) -> None:
        control = self.registers[_ST_GYRO]
        if control >> 4:  # the data rate, where 0 is powered down
            step_deg_s = 0.004375 if control & 2 else _ST_DEG_S_PER_COUNT[control >> 2 & 3]
            rate = pack("<h", _saturated(rate_deg_s / step_deg_s))
            self.registers[_ST_RATE_Z : _ST_RATE_Z + 2] = rate


I2C_GYROS: dict[str, type[I2cGyro]] = {"mpu6050": Mpu6050, "lsm6dso": Lsm6dso}


def _saturated(counts: float) -> int:
    return max(-0x8000, min(0x7FFF, round(counts)))
