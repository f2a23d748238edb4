"""The covariance P of the filter's nine states, kept as its square root: P = S·Sᵀ.

The entries of S have the states' own units, and not their squares, so they fit small integers. S is
lower triangular. The calibration states come first. Motion only adds earlier rows to later ones, so
S stays triangular. A spare row and column hold the noise or the measurement that is being rotated
into S. This is the array form of the Kalman filter:

    | S    0 |  becomes  | S'  k |    where s is the residual's standard deviation,
    | H·S  σ |           | 0   s |    and k / s is the gain

Range budget: the pose's entries saturate at 100 m and 1 rad, a lever at 30 m, and a share at 1. A
rotation keeps the length of a row, so no entry passes 2^29.
"""

from array import array

from trundle.compat import const, micropython
from trundle.fixed import MICRO, ONE_Q, clamp, dot, mul, mul_micro, muldiv, sqrt_product

# The states. The first six are the calibration, in which CALIBRATION_ONE stands for 1.
WHEEL_SCALE = const(0)  # The robot travels this share further than its wheels' sizes say.
TURN_PER_METRE = const(1)  # Unequal wheels turn it by so many radians in each metre.
TURN_SCALE = const(2)  # It turns this share further than its track says.
GYRO_BIAS = const(3)  # in rad/s
GYRO_SCALE = const(4)  # The gyro reads this share too much.
TIME_OFFSET = const(5)  # A fix shows the robot as it was so many seconds after its stamp.
HEADING = const(6)  # in µrad
X = const(7)  # in µm
Y = const(8)
STATES = const(9)
MEASURED = const(9)  # the spare row

CALIBRATION_ONE = const(1 << 27)
WIDEST_UM = const(100_000_000)

_SPARE = const(9)  # the spare column
_WIDTH = const(10)
_LONGEST_LEVER_UM = const(30_000_000)
_MOST_SIGMAS = const(8_000_000)  # in millionths


@micropython.viper
def combine(a: int, b: int) -> int:
    """√(a² + b²), within 1 part in 8,000: the standard deviation of two independent errors."""
    a = a if a > 0 else 0 - a
    b = b if b > 0 else 0 - b
    dropped = 0
    while (a | b) >> 14:
        a >>= 1
        b >>= 1
        dropped += 1
    square = a * a + b * b
    # This first guess is never too small, so Newton's steps only go down.
    root = a + (b >> 1) if a > b else b + (a >> 1)
    while root * root > square:
        root = (root + square // root) >> 1
    return root << dropped


@micropython.viper
def _scaled(part: int, largest: int) -> int:
    """Scale `part` by the power of two that gives `largest`, which is positive, 14 bits."""
    shift = 0
    while largest >> (shift + 14):
        shift += 1
    if shift:
        return ((part >> (shift - 1)) + 1) >> 1
    while not largest >> 13:
        part *= 2
        largest <<= 1
    return part


class Covariance:
    def __init__(self) -> None:
        self._cells = array("i", [0] * (_WIDTH * _WIDTH))

    def sigma(self, row: int) -> int:
        """The standard deviation of a state, or of what is in the row MEASURED."""
        sigma = 0
        for at in range(_WIDTH * row, _WIDTH * row + min(row + 1, STATES)):
            if self._cells[at]:
                sigma = combine(sigma, self._cells[at])
        return sigma

    def position_sigma_um(self) -> int:
        """The standard deviation of the position, in the direction in which it is largest."""
        cells = self._cells
        largest = 1
        for at in range(_WIDTH * X, _WIDTH * Y + STATES):
            largest = max(largest, abs(cells[at]))
        unit_um = largest // 4096 + 1
        xx = yy = xy = 0
        for column in range(STATES):
            x = cells[_WIDTH * X + column] // unit_um
            y = cells[_WIDTH * Y + column] // unit_um
            xx += x * x
            yy += y * y
            xy += x * y
        return unit_um * sqrt_product((xx + yy) // 2 + combine((xx - yy) // 2, xy), 1)

    def shift_with(self, row: int, state: int, sigma: int, normalised: int) -> int:
        """How far `row` moves if the earlier `state` moves by `normalised` millionths of its σ."""
        cells = self._cells
        shift = 0
        for column in range(state + 1):
            share = muldiv(cells[_WIDTH * state + column], 4096, sigma)
            shift += mul(cells[_WIDTH * row + column], clamp(share, -4096, 4096) * 0x2_0000)
        return mul_micro(clamp(shift, -WIDEST_UM, WIDEST_UM), normalised)

    def set_sigma(self, row: int, sigma: int) -> None:
        """Set a state's σ, with no correlation to earlier states. Set the later ones after it."""
        self.clear(row)
        self._cells[_WIDTH * row + row] = sigma

    def clear(self, row: int) -> None:
        for at in range(_WIDTH * row, _WIDTH * row + _WIDTH):
            self._cells[at] = 0

    def scale_pose(self, share_q: int) -> None:
        cells = self._cells
        for at in range(_WIDTH * HEADING, _WIDTH * STATES):
            cells[at] = mul(cells[at], share_q)

    def add_row(self, row: int, source: int, share_q: int) -> None:
        """An error in the state `source` adds this share of itself to a later row."""
        if share_q:
            cells = self._cells
            for column in range(source + 1):
                cells[_WIDTH * row + column] += mul(cells[_WIDTH * source + column], share_q)

    def add_lever(self, row: int, lever_um: int) -> None:
        """An error of heading moves a later row, by a lever of this length."""
        cells = self._cells
        lever_um = clamp(lever_um, -_LONGEST_LEVER_UM, _LONGEST_LEVER_UM)
        for column in range(HEADING + 1):
            twice_um = mul_micro(2 * cells[_WIDTH * HEADING + column], lever_um)
            cells[_WIDTH * row + column] += (twice_um + 1) >> 1

    def saturate(self) -> None:
        cells = self._cells
        for at in range(_WIDTH * HEADING, _WIDTH * STATES):
            most = MICRO if at < _WIDTH * X else WIDEST_UM
            if not -most <= cells[at] <= most:
                cells[at] = clamp(cells[at], -most, most)

    def add_noise(self, row: int, sigma: int) -> None:
        """Add independent process noise with this σ to one state."""
        cells = self._cells
        self._clear_spare_column()
        cells[_WIDTH * row + _SPARE] = sigma
        for later in range(row, STATES):
            self._rotate(later, later, _SPARE, later, STATES)

    def observe(self, sigma: int) -> None:
        """Update S by the measurement in the row MEASURED. `correction` then gives the changes."""
        self._clear_spare_column()
        self._cells[_WIDTH * MEASURED + _SPARE] = sigma
        for column in range(STATES - 1, -1, -1):
            self._rotate(MEASURED, _SPARE, column, column, MEASURED + 1)

    def normalised(self, residual: int) -> int:
        """A residual of the last measurement, in millionths of its standard deviation."""
        sigmas = muldiv(residual, MICRO, self._cells[_WIDTH * MEASURED + _SPARE])
        return clamp(sigmas, -_MOST_SIGMAS, _MOST_SIGMAS)

    def correction(self, row: int, normalised: int) -> int:
        """What the last measurement adds to a state."""
        gain = clamp(self._cells[_WIDTH * row + _SPARE], -WIDEST_UM // 2, WIDEST_UM // 2)
        return (mul_micro(2 * gain, normalised) + 1) >> 1

    def _clear_spare_column(self) -> None:
        for row in range(STATES):
            self._cells[_WIDTH * row + _SPARE] = 0

    def _rotate(self, pivot: int, keep: int, clear: int, first: int, end: int) -> None:
        """A Givens rotation of two columns in these rows, which clears an entry of row `pivot`."""
        cells = self._cells
        a = cells[_WIDTH * pivot + keep]
        b = cells[_WIDTH * pivot + clear]
        if not b:
            return
        if abs(b) < a >> 7:  # Most angles are this small, and a series gives them more precisely.
            sine_q = muldiv(ONE_Q if b > 0 else -ONE_Q, abs(b), a)
            cosine_q = ONE_Q - (mul(sine_q, sine_q) >> 1)
            sine_q = mul(sine_q, cosine_q)
        else:
            largest = abs(a) | abs(b)
            a = _scaled(a, largest)
            b = _scaled(b, largest)
            length = combine(a, b)
            cosine = (a * 0x8000 // length + 1) >> 1
            sine = (b * 0x8000 // length + 1) >> 1
            # Fourteen bits are enough for the angle, but an error in the length would change every
            # σ a little at each rotation. One step of Newton's method makes that length 1.
            shortfall = ((1 << 28) - cosine * cosine - sine * sine) >> 4
            cosine_q = cosine * 0x8000 + (cosine * shortfall >> 10)
            sine_q = sine * 0x8000 + (sine * shortfall >> 10)
        for row in range(first, end):
            at = _WIDTH * row
            a = cells[at + keep]
            b = cells[at + clear]
            if a and b:
                cells[at + keep] = dot(a, b, cosine_q, sine_q)
                cells[at + clear] = dot(b, a, cosine_q, -sine_q)
            elif a:  # Many rows have one zero, and so need only half of those products.
                cells[at + keep] = mul(a, cosine_q)
                cells[at + clear] = mul(a, -sine_q)
            elif b:
                cells[at + keep] = mul(b, sine_q)
                cells[at + clear] = mul(b, cosine_q)
        cells[_WIDTH * pivot + clear] = 0
