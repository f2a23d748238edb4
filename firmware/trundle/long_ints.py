"""Constants of the core whose arithmetic needs more than 32 bits. This module is never compiled."""

from array import array

from trundle.fixed import ONE_Q


def split(top: int, bottom: int) -> "array[int]":
    """top / bottom as a whole number times a fraction. The array turns long ints into small."""
    whole = (top + bottom - 1) // bottom
    return array("i", (whole, (2 * top * ONE_Q // (bottom * whole) + 1) // 2))


def um_per_count(diameter_nm: int, counts_per_1000_revs: int) -> "array[int]":
    """As `split` gives it."""
    return split(diameter_nm * 3_141_592_653_589_793, counts_per_1000_revs * 10**15)


def count_parts(diameter_nm: int, counts_per_1000_revs: int, parts_per_um: int) -> int:
    """The length of a count, in parts of a µm."""
    whole, fraction_q = um_per_count(diameter_nm, counts_per_1000_revs)
    return array("i", (parts_per_um * whole * fraction_q // ONE_Q,))[0]


def gains_speed_in_a_tick(jerk_um_s3: int, period_us: int) -> bool:
    """Whether that jerk gives at least 1 µm/s in one period."""
    return jerk_um_s3 * period_us * period_us >= 10**12


def stops_within_400_m(speed_um_s: int, brake_um_s2: int) -> bool:
    return speed_um_s * speed_um_s <= 801_000_000 * brake_um_s2
