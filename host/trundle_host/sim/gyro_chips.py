"""The two gyro chips, as their buses show them. Each measures by a `SimulatedGyro`."""

import errno
import math
from struct import pack

from trundle_host.sim.gyro import SimulatedGyro

_FRAME_US = 10_000
_BOOT_US = 150_000
_GRAVITY_MG = 1000

_CHIP = 0x68
_RANGE, _RATE_Z, _POWER, _IDENTITY = 0x1B, 0x47, 0x6B, 0x75
_RESET, _ASLEEP = 0x80, 0x40
_COUNTS_PER_DEG_S = (131, 65.5, 32.8, 16.4)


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


class Mpu6050:
    """Alone on an I2C bus, with the methods of `machine.I2C`. Only its rate about z is there."""

    def __init__(self, gyro: SimulatedGyro) -> None:
        self.gyro = gyro
        self.restart()

    def restart(self) -> None:
        """A power cycle: it is asleep, and its readings are zero."""
        self.registers = bytearray(128)
        self.registers[_POWER] = _ASLEEP
        self.registers[_IDENTITY] = _CHIP

    def advance(self, yaw_rate_rad_s: float, dt_us: int) -> None:
        self.gyro.advance(yaw_rate_rad_s, dt_us)
        registers = self.registers
        if not registers[_POWER] & _ASLEEP:
            rate = (
                math.degrees(self.gyro.rate_rad_s) * _COUNTS_PER_DEG_S[registers[_RANGE] >> 3 & 3]
            )
            registers[_RATE_Z : _RATE_Z + 2] = pack(">h", max(-0x8000, min(0x7FFF, round(rate))))

    def readfrom_mem_into(self, chip: int, register: int, buffer: bytearray) -> None:
        self._acknowledge(chip)
        buffer[:] = self.registers[register : register + len(buffer)]

    def writeto(self, chip: int, buffer: bytearray) -> None:
        """The first byte chooses the register."""
        self._acknowledge(chip)
        self.registers[buffer[0] : buffer[0] + len(buffer) - 1] = buffer[1:]
        if self.registers[_POWER] & _RESET:
            self.restart()

    def answers(self, chip: int) -> bool:
        return chip == _CHIP and not self.gyro.silent

    def _acknowledge(self, chip: int) -> None:
        if not self.answers(chip):
            raise OSError(errno.EIO, "no chip acknowledged")
