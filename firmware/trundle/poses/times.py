"""Times as people give them, and as whole microseconds.

A board's float has seven digits, so it holds Unix time only to two minutes. An integer, a pair of
seconds and nanoseconds, and text are exact everywhere.
"""

import math

from trundle.compat import TYPE_CHECKING
from trundle.fixed import MICRO

if TYPE_CHECKING:
    from collections.abc import Sequence

    Time = float | str | Sequence[int]

LAP_US = 1 << 30
FURTHEST_S = 100_000_000_000
_FIRST_LAP = 1 << 27  # The lap of time 0. It is large because a ring's laps cannot be negative.
_COARSEST_S = 0.01


def microseconds(t_s: "Time") -> int:
    """Raises ValueError for what is not a time."""
    try:
        if isinstance(t_s, str):
            time_us = _parsed(t_s)
        elif isinstance(t_s, (tuple, list)):
            seconds, nanoseconds = t_s
            time_us = microseconds(seconds) + (int(nanoseconds) + 500) // 1000
        elif isinstance(t_s, int):
            time_us = t_s * MICRO
        else:
            time_us = _rounded(t_s)  # type: ignore[arg-type]
    except (TypeError, OverflowError):
        raise ValueError(f"{t_s!r} is not a time in seconds")  # noqa: B904
    if abs(time_us) > FURTHEST_S * MICRO:
        raise ValueError(f"the time {t_s} is too large to be in seconds")
    return time_us


def text(time_us: int) -> str:
    """Seconds, with six decimals."""
    seconds, rest_us = divmod(abs(time_us), MICRO)
    return "-" * (time_us < 0) + str(seconds) + f".{rest_us:06d}"


def to_ring(time_us: int) -> "tuple[int, int]":
    """The stamp and the lap."""
    lap, stamp_us = divmod(time_us, LAP_US)
    return stamp_us, lap + _FIRST_LAP


def from_ring(stamp_us: int, lap: int) -> int:
    return (lap - _FIRST_LAP) * LAP_US + stamp_us


def _rounded(t_s: float) -> int:
    if not math.isfinite(t_s):
        raise ValueError("a time must be a finite number of seconds")
    if t_s + _COARSEST_S == t_s and abs(t_s) < FURTHEST_S:
        raise ValueError(
            f"a 32-bit float cannot hold a time like {t_s}: give (seconds, nanoseconds), or text"
        )
    whole = math.floor(t_s)
    return whole * MICRO + round(float(t_s - whole) * MICRO)


def _parsed(word: str) -> int:
    mantissa, marker, exponent = word.strip().lower().partition("e")
    whole, _, decimals = mantissa.partition(".")
    try:
        digits = int(whole + decimals)
        power = (int(exponent) if marker else 0) - len(decimals) + 6
    except ValueError:
        power = 100
    if abs(power) >= 100:
        raise ValueError(f"{word[:40]!r} is not a time in seconds")
    scale: int = 10 ** abs(power)
    return digits * scale if power >= 0 else (digits + scale // 2) // scale
