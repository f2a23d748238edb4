"""Wheel speeds for the drives that take revolutions a minute.

Range budget: at most 3,000 rpm, in 10 steps each, of 256 parts each, which is under 2^23.
"""

from trundle.compat import const
from trundle.fixed import clamp, muldiv

_PARTS = const(256)


class RpmRounder:
    """For one wheel. It carries what rounding leaves over, so that the mean speed is right."""

    def __init__(self, top_rpm: int) -> None:
        self._top_parts = top_rpm * _PARTS
        self._left_over = _PARTS // 2

    def round(self, counts_s: int, counts_per_1000_revs: int, steps_per_rpm: int) -> int:
        parts = muldiv(counts_s, 60_000 * _PARTS, counts_per_1000_revs)
        parts = clamp(parts, 0 - self._top_parts, self._top_parts) * steps_per_rpm + self._left_over
        self._left_over = parts % _PARTS
        return parts // _PARTS
