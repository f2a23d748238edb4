"""Compares each fix with the one before, to learn the fixes' noise and to detect wheel slip.

A *step* is how far odometry moved between two fixes. Its *miss* is the fixes' own movement minus
that step.

Range budget: steps and misses arrive within ±100 m, and a window of them is restarted at that size.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.estimate.covariance import WIDEST_UM, combine
from trundle.estimate.filter import between_um
from trundle.fixed import clamp, larger_size, mul_micro, muldiv, wrap_angle

if TYPE_CHECKING:
    from trundle.estimate.odometry import Odometry
    from trundle.poses.pose import PlanarPose

LEARN_WITHIN_UM = const(500_000)  # Fixes that are further apart show drift, and not noise.
_MEMORY = const(32)  # The noise is a mean over so many fixes.
_FIRST_MISSES = const(3)  # After so many, the noise is roughly known.
_EXACT_UM = const(1500)  # A source that scatters by no more than this may be exact.
_SLIP_UM = const(120_000)
_CLOSE_UM = const(300_000)  # Fixes further apart must show slip twice, as one may be an outlier.


def _along_um(x_um: int, y_um: int, step_x_um: int, step_y_um: int, length_um: int) -> int:
    """The part of (x, y) along a step, or along x if the step has no length."""
    if not length_um:
        return x_um
    x_um = muldiv(x_um if step_x_um > 0 else -x_um, abs(step_x_um), length_um)
    return x_um + muldiv(y_um if step_y_um > 0 else -y_um, abs(step_y_um), length_um)


class Noise:
    """The mean size of the misses that odometry's drift cannot explain."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.mean = self.count = 0
        self.skip()

    def skip(self) -> None:
        """Discard the last miss, so that the next one is not paired with it."""
        self._least = self._most = -1

    def learn(self, least: int, most: int) -> None:
        """Take a miss, whose noise is known to be between `least` and `most`.

        Only the smaller of two misses in a row counts, since a single large one is a real jump.
        """
        least = max(least, 0)
        if self._least >= 0:
            sample = clamp(self.mean, min(least, self._least), min(most, self._most))
            self.count = min(self.count + 1, _MEMORY)
            self.mean += (sample - self.mean) // self.count
        self._least = least
        self._most = most


class SlipWatch:
    """Sums steps and misses for as long as the fixes show under three quarters of the travel."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.slip_um = 0  # The travel that did not move the robot, once that is certain.
        self._x_um = self._y_um = self._miss_x_um = self._miss_y_um = 0
        self._began = False

    def add(self, x_um: int, y_um: int, miss_x_um: int, miss_y_um: int, sigma_um: int) -> None:
        step_um = combine(x_um, y_um)
        step_short_um = -_along_um(miss_x_um, miss_y_um, x_um, y_um, step_um)
        jumped = combine(miss_x_um, miss_y_um) > step_um + step_um // 4 + 6 * sigma_um
        x_um = self._x_um = self._x_um + x_um
        y_um = self._y_um = self._y_um + y_um
        self._miss_x_um += miss_x_um
        self._miss_y_um += miss_y_um
        travel_um = combine(x_um, y_um)
        short_um = -_along_um(self._miss_x_um, self._miss_y_um, x_um, y_um, travel_um)
        largest_um = max(travel_um, larger_size(self._miss_x_um, self._miss_y_um))
        if jumped or short_um <= travel_um // 4 or largest_um > WIDEST_UM:
            self.restart()
            return
        certain = min(short_um, travel_um) - travel_um // 4 > _SLIP_UM + 5 * sigma_um
        goes_on = step_short_um + 3 * sigma_um > step_um // 4
        if certain and goes_on and (self._began or step_um < _CLOSE_UM):
            self.slip_um = short_um
        self._began = True


class FixWatch:
    def __init__(self, odometry: "Odometry", track_um: int) -> None:
        self._slip = SlipWatch()
        self._turn_slip = SlipWatch()  # It watches the difference of the two wheels' travel.
        self._noise_um = Noise()
        self._noise_urad = Noise()
        self._odometry = odometry
        self._track_um = track_um
        self._miss_x_um = self._miss_y_um = self._miss_urad = 0
        self._was_usable = True
        self.forget_leap()

    def forget_leap(self) -> None:
        self.leap_x_um = self.leap_y_um = 0  # The sum of the misses since the last accepted fix.

    def forget_noise(self) -> None:
        self._noise_um.restart()
        self._noise_urad.restart()

    def knows_noise(self) -> bool:
        return self._noise_um.count > 0

    def is_learning_noise(self) -> bool:
        return self._noise_um.count <= _FIRST_MISSES

    def is_noisy(self) -> bool:
        return self._noise_um.mean > _EXACT_UM

    def sigma_um(self) -> int:
        """For a position, the smaller of two misses is about σ on average."""
        return self._noise_um.mean

    def sigma_urad(self) -> int:
        """For a heading, the smaller of two misses is about half of σ on average."""
        return 2 * self._noise_urad.mean

    def slip_um(self) -> int:
        return max(self._slip.slip_um, self._turn_slip.slip_um)

    def forget_slip(self) -> None:
        self._slip.restart()
        self._turn_slip.restart()

    def take(
        self, x_um: int, y_um: int, off_urad: int, last: "PlanarPose", believed: "PlanarPose"
    ) -> None:
        """Find a fix's miss, which is its residual minus the present residual of the `last` fix."""
        self._miss_x_um = between_um(between_um(x_um, 0), between_um(last.x_um, believed.x_um))
        self._miss_y_um = between_um(between_um(y_um, 0), between_um(last.y_um, believed.y_um))
        self._miss_urad = wrap_angle(off_urad - last.heading_urad + believed.heading_urad)
        self.leap_x_um = between_um(self.leap_x_um, -self._miss_x_um)
        self.leap_y_um = between_um(self.leap_y_um, -self._miss_y_um)

    def look_for_slip(self, x_um: int, y_um: int, sigma_um: int) -> None:
        sigma_um += self._odometry.count_um
        self._slip.add(x_um, y_um, self._miss_x_um, self._miss_y_um, sigma_um)

    def look_for_turn_slip(self, turn_urad: int, sigma_urad: int) -> None:
        track_um = self._track_um
        sigma_um = mul_micro(sigma_urad, track_um) + self._odometry.count_um
        miss_um = mul_micro(self._miss_urad, track_um)
        self._turn_slip.add(mul_micro(turn_urad, track_um), 0, miss_um, 0, sigma_um)

    def learn_noise(
        self,
        x_um: int,
        y_um: int,
        driven_um: int,
        turn_urad: int,
        skew_um: int,
        skew_urad: int,
        usable: bool,
        has_heading: bool,
    ) -> None:
        """Neither slip nor the part of a miss that poor odometry could explain is taken for noise.

        The skews are the parts of the miss that an offset of the clocks could explain.
        """
        both_usable = usable and self._was_usable
        self._was_usable = usable
        if not both_usable or driven_um > LEARN_WITHIN_UM:
            self._noise_um.skip()
            self._noise_urad.skip()
            return
        # Part of the miss is blamed on odometry only while the source may be exact. With a coarse
        # encoder that part is large, and would hide most of a noisy source's noise.
        if self.is_noisy():
            slack_um = slack_urad = skew_um = 0
        else:
            slack_um = (driven_um + mul_micro(turn_urad, self._track_um)) // 16
            slack_um += self._odometry.count_um
            slack_urad = (driven_um + turn_urad) // 12 + self._odometry.count_urad + skew_urad
        if has_heading:
            miss_urad = abs(self._miss_urad)
            self._noise_urad.learn(miss_urad - slack_urad, miss_urad + slack_urad)

        step_um = combine(x_um, y_um)
        ahead_um = _along_um(self._miss_x_um, self._miss_y_um, x_um, y_um, step_um)
        aside_um = _along_um(self._miss_y_um, -self._miss_x_um, x_um, y_um, step_um)
        unexplained_um = ahead_um - clamp(ahead_um, -step_um - skew_um, skew_um)
        least_um = combine(aside_um, unexplained_um) - slack_um
        self._noise_um.learn(least_um, combine(aside_um, ahead_um) + slack_um)
