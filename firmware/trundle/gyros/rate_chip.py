"""A gyro on I2C that gives turn rates. A poll reads the one about z, or takes one step of set-up.

The chip's ID is not checked, because many modules carry a clone with another ID. Instead, the range
is read back after it is set, which shows that the chip is there.

Range budget: full scale is at most 1.001 × 10^7 µrad/s, which over the longest gap is
1.001 × 10^9 nanoradians.
"""

from trundle.codes import GYRO_SATURATED
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST, mul_micro
from trundle.gyros.base import LONGEST_GAP_US, BaseGyro
from trundle.gyros.i2c_chip import I2cChip

if TYPE_CHECKING:
    from collections.abc import Callable

    from trundle.gyros.i2c_chip import I2c

_SETTLE_US = const(100_000)  # after the reset, and after the last setting
_CHECKING = const(4)  # the step after the four settings
_RUNNING = const(5)


class RateChip(BaseGyro):
    def __init__(
        self,
        i2c: "I2c",
        clock: "Callable[[], int]",
        address: int,
        setup: bytes,
        rate_register: int,
        high_byte: int,
        count_urad_50_s: int,
    ) -> None:
        """`setup` has four registers, each with its value: first the reset, and last the range.

        `high_byte` is the index of the rate's high byte. `count_urad_50_s` is the turn that a
        reading of 1 gives in 50 s.
        """
        super().__init__(clock)
        self._chip = I2cChip(i2c, address)
        self._setup = setup
        self._rate_register = rate_register
        self._high_byte = high_byte
        self._count_urad_50_s = count_urad_50_s
        self._byte = bytearray(1)
        self._half = bytearray(2)
        self._step = 0
        self._wait_us = self._waiting_since_us = 0
        self._rate = 0
        self._left_over_nrad = 0

    def poll(self) -> int:
        now_us = self._clock()
        if (now_us - self._waiting_since_us) & LARGEST < self._wait_us:
            return 0
        self._wait_us = 0
        if self._step == _RUNNING:
            return self._sample(now_us)
        if self._set_up(now_us):
            self._step += 1
        else:
            self._start_again(now_us)
        return 0

    def _set_up(self, now_us: int) -> bool:
        step = self._step
        if step == _CHECKING:
            return self._has_our_range()
        if step == 0 or step == _CHECKING - 1:
            self._wait_us = _SETTLE_US
            self._waiting_since_us = now_us
        self._half[0] = self._setup[2 * step]
        self._half[1] = self._setup[2 * step + 1]
        return bool(self._chip.write(self._half))

    def _sample(self, now_us: int) -> int:
        half = self._half
        if not self._chip.read(self._rate_register, half):
            if self._gap_us(now_us) > LONGEST_GAP_US:
                self._start_again(now_us)
            return 0
        rate = ((half[self._high_byte] ^ 0x80) << 8 | half[1 - self._high_byte]) - 0x8000
        # A chip that has lost power comes back asleep, and would say "not turning" for ever.
        if rate == 0 and not self._has_our_range():
            self._start_again(now_us)
            return 0
        gap_us = self._gap_us(now_us)
        if gap_us > LONGEST_GAP_US:
            self._lose_track(now_us)
        step_nrad = self._left_over_nrad
        if self._tracking:
            mean_urad_s = (rate + self._rate) * self._count_urad_50_s // 100
            step_nrad += mul_micro(mean_urad_s, 1000 * gap_us)
        self._rate = rate
        self._left_over_nrad = step_nrad % 1000
        flags = self._turn(step_nrad // 1000, now_us)
        return flags | GYRO_SATURATED if flags and abs(rate) >= 0x7FFF else flags

    def _has_our_range(self) -> bool:
        setup = self._setup
        return bool(self._chip.read(setup[-2], self._byte)) and self._byte[0] == setup[-1]

    def _start_again(self, now_us: int) -> None:
        """Set the chip up again after a pause, so that a dead bus does not delay every tick."""
        self._lose_track(now_us)
        self._step = 0
        self._wait_us = _SETTLE_US
        self._waiting_since_us = now_us
