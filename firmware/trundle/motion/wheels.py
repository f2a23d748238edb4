"""Wheel speeds, as the counts per second that a motor controller takes.

Range budget: a speed is at most 6 m/s, which still fits a small int in 128ths of a µm.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import clamp, mul_micro
from trundle.long_ints import count_parts

if TYPE_CHECKING:
    from trundle.config import Config

_PARTS = const(128)  # A µm is divided into this many parts.
_STALLED_US = const(200_000)
_STALLED_UM = const(500)
_LEAST_PULSE_UM_S = const(12_000)
_FASTEST_PULSE_UM_S = const(80_000)  # Stalls raise the pulses no further than this.
_LONG_PULSE_US = const(80_000)  # Longer than a drive's filter on its commands.


class Wheel:
    """Rounds speeds to whole counts, and those under the drive's dead band to pulses.

    Both roundings carry their remainder to the next tick, so the mean speed is right. A wheel that
    stands still at a low commanded speed has a dead band that the settings do not state, so its
    pulses grow until it moves. The fastest ones also last longer than a tick.
    """

    def __init__(self, config: "Config", diameter_nm: int, sign: int) -> None:
        self.config = config
        self.counts_s = 0
        self._sign = sign
        self._size = count_parts(diameter_nm, config.counts_per_1000_revs, _PARTS)
        self._top_counts_s = max(config.wheel_speed_um_s * _PARTS // self._size, 1)
        self._flicker_um = 3 * self._size // (2 * _PARTS)
        self._stalled_um = _STALLED_UM + 3 * self._size // _PARTS
        self._stalled_us = _STALLED_US + 2 * config.motor_lag_us
        self._parts = self._size // 2
        self.forget_stalls()

    def forget_stalls(self) -> None:
        self.pulse_um_s = min(self.config.min_wheel_um_s, self.config.wheel_speed_um_s)
        self._pulse_ticks = 1
        self._ticks_left = 0  # of the present pulse
        self._carried_um_s = self._still_um = self._still_us = self._crept_um = 0

    def turn(self, speed_um_s: int, moved_um: int, dt_us: int) -> None:
        """`moved_um` is what the encoder saw in the `dt_us` that have just gone by."""
        self._crept_um += moved_um
        # A stall ends only with a quarter of the commanded travel, and more than a flicker.
        # A command of zero proves nothing, as a jerk limit puts zeros between the steps of a creep.
        if abs(self._crept_um) > max(self._flicker_um, self._still_um // 4):
            self._still_um = self._still_us = self._crept_um = 0
        elif speed_um_s and -_FASTEST_PULSE_UM_S < speed_um_s < _FASTEST_PULSE_UM_S:
            self._watch_stall(abs(speed_um_s), dt_us)
        pulse_um_s = self.pulse_um_s
        if speed_um_s and -pulse_um_s < speed_um_s < pulse_um_s:
            carried_um_s = self._carried_um_s + speed_um_s
            speed_um_s = 0
            if not self._ticks_left and 2 * abs(carried_um_s) >= pulse_um_s * self._pulse_ticks:
                self._ticks_left = self._pulse_ticks if carried_um_s > 0 else -self._pulse_ticks
            if self._ticks_left:
                sense = 1 if self._ticks_left > 0 else -1
                self._ticks_left -= sense
                speed_um_s = sense * pulse_um_s
                # Round away from zero, or some pulses would fall back into the dead band.
                whole = (pulse_um_s * _PARTS + self._size - 1) // self._size
                self._parts = 0
                self._carried_um_s = carried_um_s - speed_um_s
                whole = min(whole, self._top_counts_s)
                self.counts_s = sense * whole * self._sign
                return
            self._carried_um_s = carried_um_s
        self._ticks_left = 0
        parts = self._parts = self._parts % self._size + speed_um_s * _PARTS
        top_counts_s = self._top_counts_s
        self.counts_s = clamp(parts // self._size, -top_counts_s, top_counts_s) * self._sign

    def _watch_stall(self, speed_um_s: int, dt_us: int) -> None:
        self._still_um += mul_micro(speed_um_s, dt_us)
        self._still_us = min(self._still_us + dt_us, self._stalled_us)
        if self._still_um >= self._stalled_um and self._still_us == self._stalled_us:
            self._still_um = self._still_us = self._crept_um = 0
            pulse_um_s = max(2 * self.pulse_um_s, 2 * speed_um_s, _LEAST_PULSE_UM_S)
            if self.pulse_um_s and pulse_um_s >= _FASTEST_PULSE_UM_S:
                self._pulse_ticks = max(_LONG_PULSE_US // self.config.period_us, 1)
            pulse_um_s = min(pulse_um_s, _FASTEST_PULSE_UM_S, self.config.wheel_speed_um_s)
            self.pulse_um_s = max(pulse_um_s, self.pulse_um_s)
