"""Notices a wheel that does not move under a high duty, long before the guard would.

A position loop answers a stalled wheel, a dead encoder and a reversed one with full duty.

Range budget: the travel is kept within 10 m, and the timer stops at about two seconds.
"""

from trundle import codes
from trundle.compat import const
from trundle.fixed import MICRO, clamp

_TIMEOUT_US = const(250_000)
_BRAKING_US = const(1_000_000)  # A heavy robot may need a high duty against its motion this long.
_PROGRESS_UM = const(2000)


class StrainWatch:
    def __init__(self, ks_ppm: int, count_um: int) -> None:
        self._high_ppm = (MICRO + ks_ppm) // 2
        self._progress_um = _PROGRESS_UM + 3 * count_um // 2
        self._timeout_us = _TIMEOUT_US + 20 * count_um  # A coarse encoder shows progress later.
        self._strained_us = self._moved_um = 0

    def judge(self, duty_ppm: int, intent: int, moved_um: int, dt_us: int) -> int:
        """Returns a fault, or 0. The sign of `intent` is the way that the wheel was meant to go."""
        sense = 1 if duty_ppm > 0 else -1
        moved_um = clamp(self._moved_um + sense * moved_um, -10 * MICRO, 10 * MICRO)
        if sense * duty_ppm < self._high_ppm or moved_um > self._progress_um:
            self._strained_us = self._moved_um = 0
            return 0
        self._moved_um = moved_um
        self._strained_us += dt_us
        if self._strained_us < (_BRAKING_US if sense * intent < 0 else self._timeout_us):
            return 0
        self._strained_us = self._moved_um = 0
        if sense * intent <= 0:
            return codes.FAULT_UNCOMMANDED_MOTION
        if moved_um < -self._progress_um:
            return codes.FAULT_ENCODER_REVERSED
        return codes.FAULT_ENCODER_FROZEN
