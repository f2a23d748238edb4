"""ST's LSM6DSO on I2C, at the address that it has on the XRP and the 3pi+."""

from trundle.compat import TYPE_CHECKING, const
from trundle.gyros.rate_chip import RateChip

if TYPE_CHECKING:
    from collections.abc import Callable

    from trundle.gyros.i2c_chip import I2c

_CHIP = const(0x6B)
_RATE_Z = const(0x26)
_COUNT_URAD_50_S = const(15_272)  # A count is 0.0175 °/s, or 305.43 µrad/s.

# Registers and their values: reset; keep a reading whole until both bytes are read; no I3C;
# 208 samples a second, to 500 °/s.
_SETUP = b"\x12\x01\x12\x44\x18\xe2\x11\x54"


class Gyro(RateChip):
    def __init__(self, i2c: "I2c", clock: "Callable[[], int]") -> None:
        super().__init__(i2c, clock, _CHIP, _SETUP, _RATE_Z, 1, _COUNT_URAD_50_S)
