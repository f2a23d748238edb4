"""The covariance P of the pose's error, kept as its square root: P = S·Sᵀ.

The entries of S are in µm and µrad, not their squares, so they fit small integers. S is lower
triangular, for the order heading, x, y. It fills a 4 × 4 array, whose row 0 and column 0 hold the
noise or the measurement that is being rotated into it (the array form of the Kalman filter):

    | σ  S[row] |  becomes  | s  0  |    where s is the residual's standard deviation,
    | 0  S      |           | k  S' |    and k / s is the gain

Range budget: entries saturate at 100 m and 1 rad before each use, and a rotation keeps the length
of a row, so none passes 2^28. Rotations are good to 1 part in 8,000.
"""

from array import array

from trundle.compat import const, micropython
from trundle.fixed import MICRO, clamp, mul_micro, muldiv

# The rows.
HEADING = const(1)
X = const(2)
Y = const(3)

WIDEST_UM = const(100_000_000)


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
    root = a + (b >> 1) if a > b else b + (a >> 1)  # never too small, so Newton's steps go down
    while root * root > square:
        root = (root + square // root) >> 1
    return root << dropped


@micropython.viper
def _scaled(part: int, other: int) -> int:
    """`part`, at the scale where the larger of the two has 14 bits. They are not both zero."""
    size = (part if part > 0 else 0 - part) | (other if other > 0 else 0 - other)
    while size >> 14:
        part >>= 1
        size >>= 1
    while not size >> 13:
        part *= 2
        size <<= 1
    return part


@micropython.viper
def _mix(a: int, b: int, a_share: int, b_share: int) -> int:
    low = (a & 0x3FFF) * a_share + (b & 0x3FFF) * b_share + 0x2000
    return (a >> 14) * a_share + (b >> 14) * b_share + (low >> 14)


def _rotate(cells: "array[int]", row: int, keep: int, clear: int) -> None:
    """A Givens rotation of two columns, which makes one entry of a row zero."""
    a = cells[4 * row + keep]
    b = cells[4 * row + clear]
    if not b:
        return
    a, b = _scaled(a, b), _scaled(b, a)
    length = combine(a, b)
    cosine = a * 0x4000 // length
    sine = b * 0x4000 // length
    for at in range(4 * row, 16, 4):
        a = cells[at + keep]
        b = cells[at + clear]
        cells[at + keep] = _mix(a, b, cosine, sine)
        cells[at + clear] = _mix(b, a, cosine, -sine)
    cells[4 * row + clear] = 0


class Covariance:
    def __init__(self) -> None:
        self.cells = array("i", [0] * 16)

    def sigma_um(self) -> int:
        """Of the position, as the root mean square of its two axes."""
        cells = self.cells
        x_um = combine(cells[4 * X + HEADING], cells[4 * X + X])
        y_um = combine(combine(cells[4 * Y + HEADING], cells[4 * Y + X]), cells[4 * Y + Y])
        return mul_micro(combine(x_um, y_um), 707_107)

    def sigma_urad(self) -> int:
        return self.cells[4 * HEADING + HEADING]

    def scale(self, millionths: int) -> None:
        cells = self.cells
        for index in range(4, 16):
            cells[index] = mul_micro(cells[index], millionths)

    def move(self, x_um: int, y_um: int, noise_um: int, noise_urad: int) -> None:
        """Drive this far, which turns heading error into position error, and add new error."""
        cells = self.cells
        cells[4 * X + HEADING] -= mul_micro(y_um, cells[4 * HEADING + HEADING])
        cells[4 * Y + HEADING] += mul_micro(x_um, cells[4 * HEADING + HEADING])
        self._saturate()
        # The new heading error came halfway, on average.
        noise_urad = min(noise_urad, MICRO)
        self._add(noise_urad, -mul_micro(y_um // 2, noise_urad), mul_micro(x_um // 2, noise_urad))
        self._add(0, noise_um, 0)
        self._add(0, 0, noise_um)
        self._saturate()

    def observe(self, row: int, sigma: int) -> None:
        """Take a measurement of one row. `share` then gives what it corrects."""
        cells = self.cells
        cells[0] = sigma
        for index in range(1, 4):
            cells[index] = cells[4 * row + index]
            cells[4 * index] = 0
        for index in range(row):
            _rotate(cells, 0, 0, row - index)

    def share(self, row: int, residual: int) -> int:
        """What the last measurement, with this residual, adds to a row of the pose."""
        gain = self.cells[4 * row]
        share = muldiv(gain if residual > 0 else -gain, abs(residual), self.cells[0])
        return clamp(share, -WIDEST_UM, WIDEST_UM)

    def _add(self, heading_urad: int, x_um: int, y_um: int) -> None:
        """P += n·nᵀ"""
        cells = self.cells
        cells[4 * HEADING] = heading_urad
        cells[4 * X] = x_um
        cells[4 * Y] = y_um
        for row in range(1, 4):
            _rotate(cells, row, row, 0)

    def _saturate(self) -> None:
        cells = self.cells
        for index in range(4 * X, 16):
            cells[index] = clamp(cells[index], -WIDEST_UM, WIDEST_UM)
        cells[4 * HEADING + HEADING] = min(cells[4 * HEADING + HEADING], MICRO)
