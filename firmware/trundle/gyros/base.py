"""What the gyro drivers share. They only sum the turns. The core corrects the sign and bias."""

from trundle.codes import GYRO_HEARD
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST, wrap_add

if TYPE_CHECKING:
    from collections.abc import Callable

LONGEST_GAP_US = const(100_000)  # between samples, for the angle to be carried across
_MUTE_US = const(250_000)


class BaseGyro:
    UART_BAUD = 0  # 0 for a chip on I2C.

    def __init__(self, clock: "Callable[[], int]") -> None:
        self.angle_urad = 0
        self._clock = clock
        self._tracking = False  # the next sample can be joined to the latest
        self._sampled_us = 0
        self._muted = False
        self._lost_us = 0

    def _turn(self, step_urad: int, now_us: int) -> int:
        """Add a sample. Returns GYRO_HEARD, or 0 for a short time after samples were lost."""
        self.angle_urad = wrap_add(self.angle_urad, step_urad)
        self._tracking = True
        self._sampled_us = now_us
        if self._muted and (now_us - self._lost_us) & LARGEST < _MUTE_US:
            return 0
        self._muted = False
        return GYRO_HEARD

    def _lose_track(self, now_us: int) -> None:
        """Samples were lost. Report none for a while, so that the core uses the wheels instead."""
        if self._tracking:
            self._tracking = False
            self._muted = True
            self._lost_us = now_us

    def _gap_us(self, now_us: int) -> int:
        return (now_us - self._sampled_us) & LARGEST
