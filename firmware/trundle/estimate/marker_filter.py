"""A small Kalman filter for where a marker lies from the robot, and which way it faces.

The state is measured from the robot's axle, along the axes of the odometry frame, so a sighting
measures three of its five parts directly. The other two are the wheels' errors. When odometry turns
wrongly, the marker seems to swing round the robot and to turn by the same angle. The precise
bearing therefore tracks the heading, and the noisy facing is averaged over the whole approach.

Range budget: the covariance is in units of 20 millionths, squared. A σ of a sighting is at most
0.2, a step 0.5 m, and the lever by which a turn moves the marker 4 m. So no σ passes 0.4, and no
entry 4 × 10^8. The marker itself is within 40 m.
"""

from array import array

from trundle.compat import const
from trundle.fixed import MICRO, clamp, mul_micro, muldiv, sqrt_product, wrap_angle

# The parts of the state, each in millionths.
X = const(0)
Y = const(1)
FACING = const(2)
_SCALE = const(3)  # The robot goes this share further than its wheels say,
VEER = const(4)  # and turns by this much more for each metre.
_SIZE = const(5)

LONGEST_STEP_UM = const(500_000)
LARGEST_SIGMA = const(200_000)

_UNIT = const(20)
_SMALLEST_SIGMA = const(500)
_LONGEST_LEVER_UM = const(4_000_000)
_SCALE_SIGMA = const(20_000)
_VEER_SIGMA = const(60_000)
_LARGEST_SCALE = const(100_000)
_LARGEST_VEER = const(400_000)
_LARGEST_GAIN = const(200_000_000)

# The variances that motion adds, in the covariance's units.
_SLIP_PER_M = const(10_000)  # 2 mm in each direction after 1 m
_TURN_PER_M = const(22_500)  # 3 mrad after 1 m
_TURN_PER_RAD = const(250_000)  # 10 mrad after turning by 1 rad
_LEAST_VARIANCE = const(4)  # Each step adds this too, so that the gain never falls to zero.


class MarkerFilter:
    def __init__(self) -> None:
        self.state = array("i", [0] * _SIZE)
        self.expected = array("i", [0] * _SCALE)  # The X, Y and FACING that `expect` has found.
        self._covariance = array("i", [0] * (_SIZE * _SIZE))
        self._row = array("i", [0] * _SIZE)

    def start(self, x_um: int, y_um: int, facing_urad: int, sigma_um: int, sigma_urad: int) -> None:
        """Forget everything, and take this sighting as it is."""
        state = self.state
        covariance = self._covariance
        state[X] = x_um
        state[Y] = y_um
        state[FACING] = facing_urad
        state[_SCALE] = state[VEER] = 0
        for at in range(_SIZE * _SIZE):
            covariance[at] = 0
        covariance[X * (_SIZE + 1)] = covariance[Y * (_SIZE + 1)] = _variance(sigma_um)
        covariance[FACING * (_SIZE + 1)] = _variance(sigma_urad)
        covariance[_SCALE * (_SIZE + 1)] = _variance(_SCALE_SIGMA)
        covariance[VEER * (_SIZE + 1)] = _variance(_VEER_SIGMA)

    def sigma(self, part: int) -> int:
        return _UNIT * sqrt_product(self._covariance[part * (_SIZE + 1)], 1)

    def expect(self, x_um: int, y_um: int, ahead_um: int) -> None:
        """Set `expected`, for a robot whose odometry has moved by (x, y), `ahead_um` forwards."""
        state = self.state
        expected = self.expected
        x_um = state[X] - x_um - mul_micro(x_um, state[_SCALE])
        y_um = state[Y] - y_um - mul_micro(y_um, state[_SCALE])
        veer_urad = mul_micro(clamp(ahead_um, -LONGEST_STEP_UM, LONGEST_STEP_UM), state[VEER])
        expected[X] = x_um + mul_micro(y_um, veer_urad)
        expected[Y] = y_um - mul_micro(x_um, veer_urad)
        expected[FACING] = wrap_angle(state[FACING] - veer_urad)

    def advance(self, x_um: int, y_um: int, ahead_um: int, turn_urad: int) -> None:
        """Make the step that `expect` was last given. It is at most LONGEST_STEP_UM long."""
        state = self.state
        for part in range(_SCALE):
            state[part] = self.expected[part]
        swing = self._row  # How each part changes if the robot turns more than odometry says.
        swing[X] = clamp(state[Y], -_LONGEST_LEVER_UM, _LONGEST_LEVER_UM)
        swing[Y] = clamp(-state[X], -_LONGEST_LEVER_UM, _LONGEST_LEVER_UM)
        swing[FACING] = -MICRO
        if ahead_um:
            self._couple(X, _SCALE, -x_um)
            self._couple(Y, _SCALE, -y_um)
            for part in range(_SCALE):
                self._couple(part, VEER, mul_micro(swing[part], ahead_um))

        covariance = self._covariance
        travel_um = abs(ahead_um)
        turning = mul_micro(_TURN_PER_M, travel_um) + mul_micro(_TURN_PER_RAD, abs(turn_urad))
        for row in range(_SCALE):
            share = mul_micro(turning, swing[row])
            for column in range(row + 1):
                value = covariance[row * _SIZE + column] + mul_micro(share, swing[column])
                covariance[row * _SIZE + column] = covariance[column * _SIZE + row] = value
            covariance[row * (_SIZE + 1)] += _LEAST_VARIANCE
        slip = mul_micro(_SLIP_PER_M, travel_um)
        covariance[X * (_SIZE + 1)] += slip
        covariance[Y * (_SIZE + 1)] += slip

    def measure(self, part: int, value: int, sigma: int) -> None:
        """A sighting gives this value for X, Y or FACING."""
        state = self.state
        covariance = self._covariance
        shared = self._row
        for other in range(_SIZE):
            shared[other] = covariance[part * _SIZE + other]
        total = shared[part] + _variance(sigma)
        residual = value - state[part]
        if part == FACING:
            residual = wrap_angle(residual)
        residual = clamp(residual, -MICRO, MICRO)
        for row in range(_SIZE):
            gain = clamp(muldiv(shared[row], MICRO, total), -_LARGEST_GAIN, _LARGEST_GAIN)
            state[row] += mul_micro(gain, residual)
            for column in range(row + 1):
                entry = covariance[row * _SIZE + column] - mul_micro(gain, shared[column])
                if row == column:
                    entry = max(entry, _LEAST_VARIANCE)
                covariance[row * _SIZE + column] = covariance[column * _SIZE + row] = entry
        state[FACING] = wrap_angle(state[FACING])
        state[_SCALE] = clamp(state[_SCALE], -_LARGEST_SCALE, _LARGEST_SCALE)
        state[VEER] = clamp(state[VEER], -_LARGEST_VEER, _LARGEST_VEER)

    def _couple(self, part: int, cause: int, factor: int) -> None:
        """The error of `part` has grown by `factor` millionths of the error of `cause`."""
        covariance = self._covariance
        row = part * _SIZE
        for column in range(_SIZE):
            covariance[row + column] += mul_micro(covariance[cause * _SIZE + column], factor)
        covariance[row + part] += mul_micro(covariance[row + cause], factor)
        for column in range(_SIZE):
            covariance[column * _SIZE + part] = covariance[row + column]


def _variance(sigma: int) -> int:
    units = clamp(sigma, _SMALLEST_SIGMA, LARGEST_SIGMA) // _UNIT
    return units * units
