"""Each helper against floats or big ints, over the whole of its stated range."""

import math

from hypothesis import example, given
from hypothesis import strategies as st

from trundle import fixed
from trundle.fixed import LARGEST, ONE_Q

WIDE = 2**30 - 2**16 - 1
wide = st.integers(-WIDE, WIDE)
fraction = st.integers(-ONE_Q, ONE_Q)
natural = st.integers(0, LARGEST)
coordinate = st.integers(-700_000_000, 700_000_000)


def test_sine_and_cosine_are_within_a_millionth():
    for angle in range(-13_000_000, 13_000_000, 997):
        assert abs(fixed.sin_q(angle) / ONE_Q - math.sin(angle / 1e6)) < 1.5e-6
    for angle in range(-fixed.TURN_URAD, fixed.TURN_URAD, 499):
        assert abs(fixed.sin_q(angle) / ONE_Q - math.sin(angle / 1e6)) < 1e-6
        assert abs(fixed.cos_q(angle) / ONE_Q - math.cos(angle / 1e6)) < 1e-6


def test_the_axes_are_exact():
    angles = [fixed.atan2(*yx) for yx in ((0, 5), (5, 0), (0, -5), (-5, 0))]
    units = [(fixed.cos_q(angle), fixed.sin_q(angle)) for angle in angles]
    assert units == [(ONE_Q, 0), (0, ONE_Q), (-ONE_Q, 0), (0, -ONE_Q)]


@given(coordinate, coordinate)
@example(1, 700_000_000)
def test_direction_and_length(x, y):
    assert abs(fixed.atan2(y, x) - math.atan2(y, x) * 1e6) < 1
    assert abs(fixed.hypot(x, y) - math.hypot(x, y)) < 2 + math.hypot(x, y) / 1e6


@given(wide, fraction, wide, fraction)
@example(-WIDE, -ONE_Q, WIDE, ONE_Q - 1)
def test_fractions(a, a_q, b, b_q):
    assert abs(fixed.mul(a, a_q) - a * a_q / ONE_Q) < 0.501
    assert fixed.dot(a, b, a_q, b_q) == fixed.mul(a, a_q) + fixed.mul(b, b_q)


@given(st.integers(-(10**9), 10**9), st.integers(-(10**9), 10**9))
def test_micro_is_exact(a, b):
    assert fixed.mul_micro(a, b) == a * b // 10**6


@given(st.integers(-(2**24) - 1, 2**24 + 1), st.integers(-(2**15) - 1, 2**15 + 1))
def test_micro_is_exact_with_a_small_factor_too(a, b):
    assert fixed.mul_micro(a, b) == a * b // 10**6


@given(st.integers(-LARGEST, LARGEST), natural, natural | st.integers(0, 2**22))
@example(2**21 - 2, LARGEST, 2**21 - 1)
@example(5, 5, 0)
def test_muldiv_is_exact_or_saturates(a, b, divisor):
    size = min(abs(a) * b // divisor, LARGEST) if divisor else LARGEST
    assert fixed.muldiv(a, b, divisor) == (-size if a < 0 else size)


@given(natural, natural)
def test_square_root_is_close_and_never_above(a, b):
    exact = math.sqrt(a * b)
    assert exact - 1 - exact / 7000 <= fixed.sqrt_product(a, b) <= exact


@given(st.integers(-(10**8), 10**8))
def test_angles_wrap(angle):
    wrapped = fixed.wrap_angle(angle)
    assert -fixed.PI_URAD < wrapped <= fixed.PI_URAD
    assert (wrapped - angle) % fixed.TURN_URAD == 0


@given(natural, st.integers(-(2**29), 2**29 - 1))
def test_stamps_wrap(stamp, step):
    later = fixed.wrap_add(stamp, step)
    assert later == (stamp + step) % 2**30
    assert fixed.wrap_diff(later, stamp) == step
