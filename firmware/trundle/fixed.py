"""Fixed-point arithmetic: the only place where a product may be wider than a small int.

Units end every name:

    _um  micrometres     _urad  microradians     _us  microseconds
    _s   per second      _s2    per second²      _q   a fraction, where ONE_Q is 1.0

Range budget: a board's small int holds -2^30 to 2^30 - 1, and anything larger allocates. Arguments,
results and every intermediate here stay inside that, so viper on ARM, viper on x64, bytecode and
CPython agree. Wide products are formed from halves. These functions avoid calling each other,
because a call from viper costs as much as a hundred of its operations.
"""

from trundle.compat import const, micropython, ptr32
from trundle.tables import ARCTANS, SINES_Q

ONE_Q = const(1 << 29)
MICRO = const(1_000_000)
LARGEST = const(0x3FFF_FFFF)

RIGHT_ANGLE_URAD = const(1_570_796)
PI_URAD = const(3_141_593)
TURN_URAD = const(6_283_185)

_HALF_WRAP = const(1 << 29)
_SINE_STEP_BITS = const(13)
_CORDIC_STEPS = const(24)


@micropython.viper
def clamp(value: int, low: int, high: int) -> int:
    if value < low:
        return low
    if value > high:
        return high
    return value


@micropython.viper
def larger_size(a: int, b: int) -> int:
    """max(|a|, |b|), at a quarter of what those three calls cost on a board."""
    if a < 0:
        a = 0 - a
    if b < 0:
        b = 0 - b
    return a if a > b else b


@micropython.viper
def mul_micro(a: int, b: int) -> int:
    """a × b / 10^6, rounded down: speed × time, curvature × length. For |a|, |b| ≤ 10^9."""
    if -0x8000 < b < 0x8000:  # Such a factor, as a tick's time is, needs no splitting.
        if -0x8000 < a < 0x8000:
            return a * b // MICRO
        if -0x100_0000 < a < 0x100_0000:
            a_high = a // 1000
            return (a_high * b + (a - a_high * 1000) * b // 1000) // 1000
    a_high = a // 1000
    b_high = b // 1000
    a_low = a - a_high * 1000
    b_low = b - b_high * 1000
    return a_high * b_high + (a_high * b_low + a_low * b_high + a_low * b_low // 1000) // 1000


@micropython.viper
def mul(a: int, b_q: int) -> int:
    """a × b_q / ONE_Q, within 0.501. For |b_q| ≤ ONE_Q and |a| < 2^30 - 2^16."""
    a_high = a >> 15
    a_low = a & 0x7FFF
    b_high = b_q >> 14
    b_low = b_q & 0x3FFF
    middle = a_high * b_low + (a_low * b_high >> 1) + (a_low * b_low >> 15)
    return a_high * b_high + ((middle + 0x2000) >> 14)


@micropython.viper
def dot(x: int, y: int, x_q: int, y_q: int) -> int:
    """The part of (x, y) along the unit vector (x_q, y_q): `mul` twice, for one call."""
    low = x & 0x7FFF
    middle = (x >> 15) * (x_q & 0x3FFF) + (low * (x_q >> 14) >> 1) + (low * (x_q & 0x3FFF) >> 15)
    along_x = (x >> 15) * (x_q >> 14) + ((middle + 0x2000) >> 14)
    low = y & 0x7FFF
    middle = (y >> 15) * (y_q & 0x3FFF) + (low * (y_q >> 14) >> 1) + (low * (y_q & 0x3FFF) >> 15)
    return along_x + ((y >> 15) * (y_q >> 14) + ((middle + 0x2000) >> 14))


@micropython.viper
def muldiv(a: int, b: int, divisor: int) -> int:
    """a × b / divisor, exact and rounded towards zero. Saturates at ±LARGEST, as does ÷ 0.

    For b, divisor ≥ 0. With a divisor over 2^21 it takes one step for each bit of b, so pass the
    smaller factor as b.
    """
    sign = 1
    if a < 0:
        sign = -1
        a = 0 - a
    if divisor == 0:
        return sign * LARGEST
    if b == 0:
        return 0
    whole = a // divisor
    part = a - whole * divisor
    room = LARGEST // b
    if whole > room:
        return sign * LARGEST
    whole *= b
    # Long multiplication of part × b, reduced modulo the divisor at every step.
    quotient = 0
    rest = 0
    bit = 0
    if part <= room:
        quotient = part * b // divisor
    elif divisor >> 21:
        bit = 1
        while bit <= b >> 1:
            bit <<= 1
    else:  # there is room for a byte at a step
        for shift in range(24, -8, -8):
            rest = (rest << 8) + part * (b >> shift & 0xFF)
            digit = rest // divisor
            rest -= digit * divisor
            quotient = (quotient << 8) + digit
    while bit:
        quotient <<= 1
        if rest >= divisor - rest:
            rest -= divisor - rest
            quotient += 1
        else:
            rest <<= 1
        if b & bit:
            if rest >= divisor - part:
                rest -= divisor - part
                quotient += 1
            else:
                rest += part
        bit >>= 1
    if quotient > LARGEST - whole:
        return sign * LARGEST
    return sign * (whole + quotient)


@micropython.viper
def sqrt_product(a: int, b: int) -> int:
    """√(a × b), never above it and within 1 + 1 part in 7,000. Zero unless both are positive."""
    if a <= 0 or b <= 0:
        return 0
    # Keep the top 15 bits of each factor, and an even number of dropped bits.
    dropped = 0
    while a >> 15:
        a >>= 1
        dropped += 1
    while b >> 15:
        b >>= 1
        dropped += 1
    square = a * b
    while dropped and not square >> 29:
        square <<= 1
        dropped -= 1
    if dropped & 1:
        square >>= 1
        dropped += 1
    root = 1 << 15  # Newton's steps come down to the root from a start that is not too small.
    while (root >> 1) * (root >> 1) > square:
        root >>= 1
    root = (root + square // root) >> 1
    while root * root > square:
        root = (root + square // root) >> 1
    return root << (dropped >> 1)


@micropython.viper
def wrap_angle(angle_urad: int) -> int:
    """The same direction, from just over -π up to π."""
    if PI_URAD - TURN_URAD < angle_urad <= PI_URAD:  # LLVM turns the loops below into divisions.
        return angle_urad
    while angle_urad > PI_URAD:
        angle_urad -= TURN_URAD
    while angle_urad <= PI_URAD - TURN_URAD:
        angle_urad += TURN_URAD
    return angle_urad


@micropython.viper
def sin_q(angle_urad: int) -> int:
    """The sine, within 10^-6, by a parabola through three table entries."""
    sign = 1
    if angle_urad < 0:
        sign = -1
        angle_urad = 0 - angle_urad
    while angle_urad >= PI_URAD:
        sign = 0 - sign
        angle_urad -= PI_URAD
    if angle_urad > RIGHT_ANGLE_URAD:
        angle_urad = PI_URAD - angle_urad
    sines = ptr32(SINES_Q)
    index = angle_urad >> _SINE_STEP_BITS
    past = angle_urad - (index << _SINE_STEP_BITS)
    rise = sines[index + 1] - sines[index]
    bend = rise - (sines[index + 2] - sines[index + 1])
    slope = rise + (bend * ((1 << _SINE_STEP_BITS) - past) >> (_SINE_STEP_BITS + 1))
    sine: int = sines[index] + ((slope >> 6) * past >> (_SINE_STEP_BITS - 6))
    if sine > ONE_Q - 64:  # Round to exactly 1, so that travel along an axis has no error.
        sine = ONE_Q
    return sign * sine


@micropython.viper
def cos_q(angle_urad: int) -> int:
    if angle_urad > 0:
        angle_urad = 0 - angle_urad
    return int(sin_q(RIGHT_ANGLE_URAD + angle_urad))


@micropython.viper
def atan2(y: int, x: int) -> int:
    """The direction of (x, y) in µrad, within 1, by CORDIC. Zero for (0, 0)."""
    if y == 0:
        return PI_URAD if x < 0 else 0
    if x == 0:
        return RIGHT_ANGLE_URAD if y > 0 else 0 - RIGHT_ANGLE_URAD
    behind = x < 0
    below = y < 0
    if behind:
        x = 0 - x
    if below:
        y = 0 - y
    # Fill 28 bits: the rotations lengthen the vector 1.65 times.
    while (x | y) >> 28:
        x >>= 1
        y >>= 1
    while not (x | y) >> 27:
        x <<= 1
        y <<= 1
    arctans = ptr32(ARCTANS)
    sixteenths = 0
    for step in range(_CORDIC_STEPS):
        x_step = x >> step
        if y > 0:
            x += y >> step
            y -= x_step
            sixteenths += arctans[step]
        else:
            x -= y >> step
            y += x_step
            sixteenths -= arctans[step]
    if behind:
        sixteenths = 50_265_482 - sixteenths  # π
    angle_urad = (sixteenths + 8) >> 4
    return 0 - angle_urad if below else angle_urad


def hypot(x: int, y: int) -> int:
    """The length of (x, y), within 2 + 1 part in 10^6. For lengths to 10^9."""
    angle_urad = atan2(y, x)
    return dot(x, y, cos_q(angle_urad), sin_q(angle_urad))


@micropython.viper
def wrap_diff(a: int, b: int) -> int:
    """a - b on a scale that wraps at 2^30, the short way. Both in 0..2^30 - 1, or both in ±2^29."""
    difference = a - b
    if difference >= _HALF_WRAP:
        return difference - _HALF_WRAP - _HALF_WRAP
    if difference < 0 - _HALF_WRAP:
        return difference + _HALF_WRAP + _HALF_WRAP
    return difference


@micropython.viper
def wrap_add(stamp: int, step: int) -> int:
    """stamp + step in 0..2^30 - 1, for |step| ≤ 2^29. A plain sum overflows before it is masked."""
    if step > 0:
        return (stamp - _HALF_WRAP - _HALF_WRAP + step) & LARGEST
    return (stamp + step) & LARGEST
