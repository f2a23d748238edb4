"""InvenSense's MPU-6050 on I2C. Many modules carry a clone, which works as well."""

from trundle.compat import TYPE_CHECKING, const
from trundle.gyros.rate_chip import RateChip

if TYPE_CHECKING:
    from collections.abc import Callable

    from trundle.gyros.i2c_chip import I2c

_CHIP = const(0x68)
_RATE_Z = const(0x47)
_COUNT_URAD_50_S = const(13_323)  # There are 65.5 counts to a °/s, so one is 266.46 µrad/s.

# Registers and their values: reset; wake, on the gyro's own clock; filter at 44 Hz; 500 °/s.
_SETUP = b"\x6b\x80\x6b\x01\x1a\x03\x1b\x08"


class Gyro(RateChip):
    def __init__(self, i2c: "I2c", clock: "Callable[[], int]") -> None:
        super().__init__(i2c, clock, _CHIP, _SETUP, _RATE_Z, 0, _COUNT_URAD_50_S)
