"""The extended Kalman filter: the pose at the end of a step, and the robot's calibration.

This file has the models. `Fusion` decides when each of them runs, and `FixGate` which fixes count.

Range budget: distances saturate at 100 m, turns at 3 rad and speeds at 30 m/s, so four times any of
them is a fraction in Q. A calibration state times such a fraction is in µm or µrad.
"""

from array import array

from trundle.compat import TYPE_CHECKING, const
from trundle.estimate.correction import EDGE_UM, Correction
from trundle.estimate.covariance import (
    CALIBRATION_ONE,
    GYRO_BIAS,
    GYRO_SCALE,
    HEADING,
    MEASURED,
    TIME_OFFSET,
    TURN_PER_METRE,
    TURN_SCALE,
    WHEEL_SCALE,
    WIDEST_UM,
    Covariance,
    X,
    Y,
    combine,
)
from trundle.estimate.steps import MOVED, RESTED
from trundle.fixed import (
    MICRO,
    ONE_Q,
    PI_URAD,
    clamp,
    cos_q,
    dot,
    larger_size,
    mul,
    mul_micro,
    muldiv,
    sin_q,
    sqrt_product,
    wrap_angle,
)
from trundle.poses.pose import PlanarPose

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.estimate.measurement import Measurement
    from trundle.estimate.steps import Step

# For each calibration state, in millionths: its σ before anything is learnt, and its bound. Those
# of the turn per metre are for a track of 1 m.
_FIRST_SIGMAS = (10_000, 12_000, 22_000, 17_453, 4000, 100_000)
_BOUNDS = (50_000, 60_000, 200_000, 500_000, 30_000, 500_000)

# The random walks of the pose, as the variance in µm² or µrad² for each µm or µrad of motion.
_POSITION_WALK = const(25)  # 5 mm in the first metre
_WHEELS_WALK_AHEAD = const(25)  # 5 mrad in the first metre
_WHEELS_WALK_TURNING = const(144)  # 12 mrad in the first radian
_GYRO_WALK_TURNING = const(9)  # 3 mrad in the first radian

_FINEST_URAD = const(50)
_NEW_BIAS = const(700_000)  # A rate at rest that changes by more than 0.3°/s is a new bias.


def to_millionths(calibration: int) -> int:
    return mul(calibration, 4 * MICRO)


def from_millionths(millionths: int) -> int:
    return muldiv(millionths, CALIBRATION_ONE, MICRO)


def between_um(to_um: int, from_um: int) -> int:
    return clamp(to_um - from_um, -WIDEST_UM, WIDEST_UM)


def moved_um(position_um: int, step_um: int) -> int:
    return clamp(position_um + step_um, -EDGE_UM, EDGE_UM)


class Filter:
    def __init__(self, config: "Config", count_urad: int) -> None:
        self.covariance = Covariance()
        self.calibration = array("i", [0] * HEADING)
        self.pose = PlanarPose()  # The pose on the map.
        self.predicted = PlanarPose()  # The result of `reckon` and `predict`.
        self.gyro_in_use = False  # The gyro measured the last step.
        self._config = config
        self._count_urad = count_urad
        self._odometry = PlanarPose()  # Odometry's pose at the same time as `pose`.
        self._correction = Correction()
        self._first_sigmas = array("i", [from_millionths(each) for each in _FIRST_SIGMAS])
        self._bounds = array("i", [from_millionths(each) for each in _BOUNDS])
        for table in (self._first_sigmas, self._bounds):
            table[TURN_PER_METRE] = muldiv(table[TURN_PER_METRE], MICRO, config.track_um)
        for state in range(HEADING):
            self.covariance.set_sigma(state, self._first_sigmas[state])

        # Odometry's motion in the present step, or in the last one that was reckoned.
        self._x_um = self._y_um = self._ahead_um = self._turn_urad = 0
        self._last_turn_urad = 0
        self._wheels_share_q = ONE_Q  # The wheels' share of the turn. The rest is the gyro's.
        self._turn_noise_urad = 0
        self._next_walk = WHEEL_SCALE
        self._speed_x_um_s = self._speed_y_um_s = 0  # The sensor's, in the last prediction.

    def place(self, odometry: PlanarPose, correction: Correction) -> None:
        """Set the pose to the place on the map that `correction` gives for this odometry pose."""
        correction.apply(odometry.x_um, odometry.y_um, odometry.heading_urad, self.pose)
        self._odometry.copy_planar(odometry)
        self._anchor()

    def move_to(self, correction: Correction) -> None:
        self.place(self._odometry, correction)

    def set_pose_sigmas(self, sigma_um: int, sigma_urad: int) -> None:
        self.covariance.set_sigma(HEADING, min(sigma_urad, MICRO))
        self.covariance.set_sigma(X, min(sigma_um, WIDEST_UM))
        self.covariance.set_sigma(Y, min(sigma_um, WIDEST_UM))

    def set_calibration(self, state: int, millionths: int, sigma_millionths: int) -> None:
        bound = self._bounds[state]
        self.calibration[state] = clamp(from_millionths(millionths), -bound, bound)
        sigma = min(from_millionths(sigma_millionths), self._first_sigmas[state])
        self.covariance.set_sigma(state, sigma)

    def widen(self, sigma_um: int, sigma_urad: int) -> None:
        """Add process noise to the pose alone, so that a shift does not change the calibration."""
        covariance = self.covariance
        covariance.add_noise(HEADING, min(sigma_urad, MICRO))
        covariance.add_noise(X, min(sigma_um, WIDEST_UM))
        covariance.add_noise(Y, min(sigma_um, WIDEST_UM))
        covariance.saturate()

    def forget_time_offset(self) -> None:
        """Reset the learnt time offset, as slip or a clock that was set may have made it wrong."""
        first_sigma = self._first_sigmas[TIME_OFFSET]
        if self.covariance.sigma(TIME_OFFSET) < first_sigma // 2:
            self.calibration[TIME_OFFSET] = 0
            self.covariance.add_noise(TIME_OFFSET, first_sigma)

    def reckon(self, odometry: PlanarPose) -> None:
        """Predict the pose at another time, from the calibrated odometry since our own."""
        self._measure_motion(odometry)
        if self.gyro_in_use:
            self._calibrate_motion(-mul(self.calibration[GYRO_SCALE], 4 * self._turn_urad))
        else:
            self._calibrate_motion(self._wheels_error_urad(self._turn_urad))

    def discount_time_offset(self) -> None:
        """Undo the effect of the learnt time offset on the prediction, while it is uncertain.

        Most clocks are right, and at a steady speed an offset looks just like a position error. So
        an offset that may be noise would only add to the error. Half of its effect is kept when the
        offset is 2.5 times its σ.
        """
        covariance = self.covariance
        sigma = covariance.sigma(TIME_OFFSET)
        sigmas = clamp(muldiv(self.calibration[TIME_OFFSET], 100, sigma), -800, 800)  # hundredths
        if not sigmas or not sigma:
            return
        square = sigmas * sigmas // 625  # This is 100 at 2.5σ.
        normalised = muldiv(-sigmas * 10_000, 10_000, 10_000 + square * square)
        predicted = self.predicted
        turn_urad = covariance.shift_with(HEADING, TIME_OFFSET, sigma, normalised)
        predicted.heading_urad += clamp(turn_urad, -PI_URAD, PI_URAD)
        x_um = covariance.shift_with(X, TIME_OFFSET, sigma, normalised)
        y_um = covariance.shift_with(Y, TIME_OFFSET, sigma, normalised)
        predicted.x_um = moved_um(predicted.x_um, x_um)
        predicted.y_um = moved_um(predicted.y_um, y_um)

    def reckoned_um(self) -> int:
        """The distance that the last `reckon` covered."""
        return combine(self._x_um, self._y_um)

    def drift_um(self, travel_um: int) -> int:
        return sqrt_product(travel_um, _POSITION_WALK)

    def drift_urad(self, travel_um: int, turn_urad: int) -> int:
        """The random error of the heading by the wheels."""
        ahead_urad = sqrt_product(travel_um, _WHEELS_WALK_AHEAD)
        return combine(ahead_urad, sqrt_product(abs(turn_urad), _WHEELS_WALK_TURNING))

    # A step is these three calls, in this order.

    def compare_gyro(self, step: "Step", rest_rate_urad_s: int) -> None:
        """Update the calibration of the gyro and the wheels from the difference of their turns."""
        covariance = self.covariance
        calibration = self.calibration
        self._measure_motion(step.end)
        wheels_urad = self._wheels_turn_urad(step)
        gyro_noise_urad = combine(
            (sqrt_product(step.gyro_us, 76) + 25) // 50,  # 0.01°/s/√Hz
            sqrt_product(abs(self._turn_urad), _GYRO_WALK_TURNING),
        )
        gyro_noise_urad = max(gyro_noise_urad, _FINEST_URAD)
        wheels_noise_urad = sampling_urad = 0
        if step.motion == RESTED:
            # A chip that was reset may have a new bias, which odometry has by now seen at rest.
            change = abs(from_millionths(rest_rate_urad_s) - calibration[GYRO_BIAS])
            if change > _NEW_BIAS + 4 * covariance.sigma(GYRO_BIAS):
                covariance.add_noise(GYRO_BIAS, change)
        else:
            wheels_noise_urad = self.drift_urad(step.travel_um, wheels_urad)
            # Counts are rounded, and may be 25 ms older at one end of the step than at the other.
            fastest_urad = larger_size(self._turn_urad, self._last_turn_urad)
            sampling_urad = combine(self._count_urad, fastest_urad // 4)

        # Both scale errors are measured against the mean of the two turns. If a sensor's own turn
        # were used, its noise would be mistaken for an error of its scale.
        turn_q = 2 * (wheels_urad + self._turn_urad)
        covariance.clear(MEASURED)
        covariance.add_row(MEASURED, TURN_PER_METRE, 4 * self._ahead_um)
        covariance.add_row(MEASURED, TURN_SCALE, turn_q)
        covariance.add_row(MEASURED, GYRO_BIAS, 4 * step.gyro_us)
        covariance.add_row(MEASURED, GYRO_SCALE, turn_q)
        residual_urad = self._calibrated_gyro_urad(step)
        residual_urad -= wheels_urad + self._wheels_error_urad(wheels_urad)
        noise_urad = combine(combine(wheels_noise_urad, sampling_urad), gyro_noise_urad)
        # Past 2σ a wheel has probably slipped. The further past, the less the wheels count.
        excess = muldiv(abs(residual_urad), 500, combine(covariance.sigma(MEASURED), noise_urad))
        if excess > 1000:
            excess = min(excess, 30_000)
            noise_urad = min(muldiv(noise_urad, excess * excess, MICRO), WIDEST_UM)
        covariance.observe(noise_urad)
        self._correct(residual_urad)

        # Each sensor's share of the turn is in inverse proportion to its variance.
        self._wheels_share_q = ONE_Q
        self._turn_noise_urad = 0
        if step.motion != RESTED:
            root_q = min(muldiv(ONE_Q, gyro_noise_urad, noise_urad), ONE_Q)
            self._wheels_share_q = mul(root_q, root_q)
            self._turn_noise_urad = gyro_noise_urad

    def move(self, step: "Step") -> None:
        """Go on to the end of the step, and carry the errors of the calibration into the pose."""
        covariance = self.covariance
        self._measure_motion(step.end)
        self._last_turn_urad = self._turn_urad
        self.gyro_in_use = step.gyro_us > 0
        wheels_urad = self._wheels_turn_urad(step)
        if not self.gyro_in_use:
            self._wheels_share_q = ONE_Q
            # A reversed gyro's turn is taken back, but fixes may already have corrected for it.
            drift_urad = self.drift_urad(step.travel_um, wheels_urad)
            self._turn_noise_urad = combine(drift_urad, step.wheels_urad)
        wheels_q = self._wheels_share_q
        gyro_q = ONE_Q - wheels_q
        by_wheels_urad = wheels_urad + self._wheels_error_urad(wheels_urad)
        by_gyro_urad = self._calibrated_gyro_urad(step)
        self._calibrate_motion(
            dot(by_wheels_urad, by_gyro_urad, wheels_q, gyro_q) - self._turn_urad
        )
        self.pose.copy_planar(self.predicted)
        self._odometry.copy_planar(step.end)
        self._anchor()
        if step.motion != MOVED and not gyro_q:
            self._turn_noise_urad = 0
            return
        covariance.add_lever(X, -self._y_um)
        covariance.add_lever(Y, self._x_um)
        covariance.add_row(X, WHEEL_SCALE, 4 * self._x_um)
        covariance.add_row(Y, WHEEL_SCALE, 4 * self._y_um)
        covariance.add_row(HEADING, TURN_PER_METRE, mul(4 * self._ahead_um, wheels_q))
        covariance.add_row(HEADING, TURN_SCALE, mul(4 * wheels_urad, wheels_q))
        covariance.add_row(HEADING, GYRO_BIAS, mul(-4 * step.gyro_us, gyro_q))
        covariance.add_row(HEADING, GYRO_SCALE, mul(-4 * self._turn_urad, gyro_q))
        covariance.saturate()

    def add_walk(self, step: "Step") -> None:
        """Add the step's random errors."""
        turn_urad = abs(self._last_turn_urad) if step.motion == MOVED else 0
        rolled_um = step.travel_um + mul_micro(turn_urad, self._config.track_um // 2)
        if rolled_um or self._turn_noise_urad:
            self.widen(self.drift_um(rolled_um), self._turn_noise_urad)

        # The calibration wanders too. To spread the work, five states take turns, each with the
        # variance of five steps.
        state = self._next_walk
        self._next_walk = (state + 1) % TIME_OFFSET
        first_sigma = self._first_sigmas[state]
        if state == GYRO_BIAS:
            sigma = sqrt_product(step.gyro_us, 110)  # 0.002°/s in the first second
        elif state == TURN_SCALE:
            sigma = sqrt_product(turn_urad, 3603)  # 0.02% in the first radian
        elif state == GYRO_SCALE:
            sigma = sqrt_product(turn_urad, 901)  # 0.01% in the first radian
        else:  # a hundredth of its first σ in the first metre
            sigma = mul_micro(first_sigma // 100, sqrt_product(step.travel_um, 5 * MICRO))
        if sigma and self.covariance.sigma(state) < first_sigma:
            self.covariance.add_noise(state, sigma)

    def predict(self, fix: "Measurement") -> None:
        """What the fix should read: the place of its sensor, and the robot's heading."""
        self.reckon(fix.odometry)
        predicted = self.predicted
        cosine_q = cos_q(predicted.heading_urad)
        sine_q = sin_q(predicted.heading_urad)
        config = self._config
        arm_x_um = dot(config.mount_x_um, config.mount_y_um, cosine_q, -sine_q)
        arm_y_um = dot(config.mount_x_um, config.mount_y_um, sine_q, cosine_q)
        self._speed_x_um_s = between_um(
            mul(fix.v_um_s, cosine_q), mul_micro(fix.w_urad_s, arm_y_um)
        )
        self._speed_y_um_s = between_um(mul(fix.v_um_s, sine_q), -mul_micro(fix.w_urad_s, arm_x_um))
        # The offset may have changed since odometry was looked up for this fix.
        later = self.calibration[TIME_OFFSET] - from_millionths(fix.offset_us)
        predicted.x_um = moved_um(predicted.x_um, arm_x_um + mul(later, 4 * self._speed_x_um_s))
        predicted.y_um = moved_um(predicted.y_um, arm_y_um + mul(later, 4 * self._speed_y_um_s))
        predicted.heading_urad = wrap_angle(predicted.heading_urad + mul(later, 4 * fix.w_urad_s))

    def take(self, fix: "Measurement", row: int, sigma: int) -> None:
        """Take the HEADING, the X or the Y of a fix, with this σ."""
        self.predict(fix)
        predicted = self.predicted
        covariance = self.covariance
        covariance.clear(MEASURED)
        covariance.add_row(MEASURED, row, ONE_Q)
        # A fix from another time than ours is less certain, by the driving between the two.
        apart_um = self.reckoned_um()
        if row == HEADING:
            residual = wrap_angle(fix.heading_urad - predicted.heading_urad)
            speed = fix.w_urad_s
            if not self.gyro_in_use:
                covariance.add_row(MEASURED, TURN_PER_METRE, 4 * self._ahead_um)
                covariance.add_row(MEASURED, TURN_SCALE, 4 * self._turn_urad)
            drift = self.drift_urad(apart_um, self._turn_urad) + apart_um // 100
        else:
            if row == X:
                residual = between_um(fix.x_um, predicted.x_um)
                speed = self._speed_x_um_s
                covariance.add_lever(MEASURED, self.pose.y_um - predicted.y_um)
                covariance.add_row(MEASURED, WHEEL_SCALE, 4 * self._x_um)
            else:
                residual = between_um(fix.y_um, predicted.y_um)
                speed = self._speed_y_um_s
                covariance.add_lever(MEASURED, predicted.x_um - self.pose.x_um)
                covariance.add_row(MEASURED, WHEEL_SCALE, 4 * self._y_um)
            drift = self.drift_um(apart_um) + apart_um // 100
        covariance.add_row(MEASURED, TIME_OFFSET, 4 * speed)
        covariance.observe(combine(sigma, drift))
        self._correct(residual)

    def _correct(self, residual: int) -> None:
        """Apply the measurement that the covariance has just observed."""
        covariance = self.covariance
        normalised = covariance.normalised(residual)
        calibration = self.calibration
        for state in range(HEADING):
            bound = self._bounds[state]
            value = calibration[state] + covariance.correction(state, normalised)
            calibration[state] = clamp(value, -bound, bound)
        pose = self.pose
        turn_urad = clamp(covariance.correction(HEADING, normalised), -PI_URAD, PI_URAD)
        pose.heading_urad = wrap_angle(pose.heading_urad + turn_urad)
        pose.x_um = moved_um(pose.x_um, covariance.correction(X, normalised))
        pose.y_um = moved_um(pose.y_um, covariance.correction(Y, normalised))
        self._anchor()

    def _anchor(self) -> None:
        odometry = self._odometry
        pose = self.pose
        turn_urad = pose.heading_urad - odometry.heading_urad
        self._correction.anchor(odometry.x_um, odometry.y_um, pose.x_um, pose.y_um, turn_urad)

    def _measure_motion(self, odometry: PlanarPose) -> None:
        """Find the uncalibrated motion from the filter's time to `odometry`, on the map's axes."""
        pose = self.pose
        predicted = self.predicted
        self._correction.apply(odometry.x_um, odometry.y_um, odometry.heading_urad, predicted)
        self._x_um = x_um = between_um(predicted.x_um, pose.x_um)
        self._y_um = y_um = between_um(predicted.y_um, pose.y_um)
        self._turn_urad = wrap_angle(predicted.heading_urad - pose.heading_urad)
        chord_urad = pose.heading_urad + self._turn_urad // 2
        self._ahead_um = between_um(dot(x_um, y_um, cos_q(chord_urad), sin_q(chord_urad)), 0)

    def _calibrate_motion(self, extra_urad: int) -> None:
        """Stretch the measured motion by the wheel scale, and add `extra_urad` to its turn."""
        predicted = self.predicted
        extra_urad = clamp(extra_urad, -PI_URAD, PI_URAD)
        scale_q = 4 * self.calibration[WHEEL_SCALE]
        swing_q = sin_q(extra_urad // 2)  # The chord turns by half as much as the robot.
        predicted.x_um = moved_um(predicted.x_um, dot(self._x_um, self._y_um, scale_q, -swing_q))
        predicted.y_um = moved_um(predicted.y_um, dot(self._x_um, self._y_um, swing_q, scale_q))
        predicted.heading_urad = wrap_angle(predicted.heading_urad + extra_urad)

    def _wheels_turn_urad(self, step: "Step") -> int:
        if step.gyro_us and step.motion != RESTED:
            return self._turn_urad + step.wheels_urad
        return self._turn_urad

    def _wheels_error_urad(self, turn_urad: int) -> int:
        calibration = self.calibration
        unequal_urad = mul(calibration[TURN_PER_METRE], 4 * self._ahead_um)
        return unequal_urad + mul(calibration[TURN_SCALE], 4 * turn_urad)

    def _calibrated_gyro_urad(self, step: "Step") -> int:
        calibration = self.calibration
        error_urad = mul(calibration[GYRO_BIAS], 4 * step.gyro_us)
        error_urad += mul(calibration[GYRO_SCALE], 4 * self._turn_urad)
        return self._turn_urad + step.gyro_urad - error_urad
