"""Runs the filter behind the present, a small job at a time, and brings its result up to date.

The filter stays as far behind as the fixes are late, so that it meets steps and fixes in the order
in which they happened. The present pose is its pose plus the calibrated odometry since.

Range budget: a fix's σ is at most 10 m or π, and is widened by at most 11 times.
"""

from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.estimate.covariance import (
    GYRO_BIAS,
    HEADING,
    TIME_OFFSET,
    WIDEST_UM,
    X,
    Y,
    combine,
)
from trundle.estimate.filter import Filter, between_um, to_millionths
from trundle.estimate.measurement import MeasurementQueue
from trundle.estimate.source import Sources
from trundle.estimate.steps import STEP_US, Step, StepQueue
from trundle.fixed import MICRO, ONE_Q, clamp, mul_micro, sqrt_product, wrap_angle, wrap_diff
from trundle.generated import events
from trundle.poses.pose import PlanarPose

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.estimate.correction import Correction
    from trundle.estimate.measurement import Measurement
    from trundle.estimate.odometry import Odometry
    from trundle.estimate.record import Estimate
    from trundle.outbox import Outbox

# The next job.
_CHOOSE = const(0)
_MOVE = const(1)
_WALK = const(2)
_TAKE_HEADING = const(3)
_TAKE_X = const(4)
_TAKE_Y = const(5)
_PUBLISH = const(6)

_LONGEST_LAG_US = const(1_200_000)
_REPORT_STEPS = const(10)
_ROOMY_BYTES = const(64)  # An outbox that holds less has room for a report.
_EXACT_FOR_UM = const(1_000_000)
_RECENT_STEPS = const(4)


class Fusion:
    def __init__(
        self, config: "Config", odometry: "Odometry", correction: "Correction", estimate: "Estimate"
    ) -> None:
        self.filter = Filter(config, odometry.count_urad)
        self.steps = StepQueue(odometry)
        self.fixes = MeasurementQueue()
        self.sources = Sources(odometry, config.track_um)
        # These are the σ of the filter's own pose and time offset, as it last published them.
        self.sigma_um = self.sigma_urad = self.sigma_us = 0
        # Until a gyro or a fix has informed the filter, the pose is exactly that of odometry.
        self.informed = odometry.gyro.fitted
        self.knows_bias = False
        self._period_us = config.period_us
        self._odometry = odometry
        self._correction = correction
        self._estimate = estimate
        self._step = Step()
        self._present = PlanarPose()
        self._lag_us = 0
        self._wider = MICRO  # The σ of the present fix is multiplied by so many millionths.
        self._steps_unreported = 0
        # The pose follows an exact fix exactly, although the filter averages that fix with others.
        # These three are odometry at the fix's stamp, the fix, and the fix minus the filter's pose.
        self._exact_odometry = PlanarPose()
        self._exact = PlanarPose()
        self._extra = PlanarPose()
        self._exact_waits = False
        self._steps_since_exact = _RECENT_STEPS
        self._job = _CHOOSE

    def restart(self, now_us: int, sigma_um: int, sigma_urad: int) -> None:
        """Start from the present pose. The calibration is kept."""
        self._read_odometry()
        self.filter.place(self._present, self._correction)
        self.filter.set_pose_sigmas(sigma_um, sigma_urad)
        self.steps.restart(now_us)
        self.fixes.count = 0
        self.forget_exact()
        self._job = _CHOOSE
        self._publish()

    def report_soon(self) -> None:
        self._steps_unreported = _REPORT_STEPS

    def add_fix(self, late_us: int, is_newest: bool) -> None:
        """Queue `fixes.spare`, which has come this long after its stamp."""
        if is_newest:
            self._lag_us = clamp(late_us - self.fixes.spare.offset_us, 0, _LONGEST_LAG_US)
        self.fixes.add_spare()
        self.informed = True
        self._anticipate_fixes()

    def follow_exact(self, odometry: PlanarPose, axle: PlanarPose, fix: "Measurement") -> None:
        """The correction has been moved to this fix. Keep it there while the filter catches up."""
        self._exact_odometry.copy_planar(odometry)
        self._exact.copy_planar(axle)
        self._exact_waits = True
        # A controller's counts are a tick late, so the fix has added some motion that they have yet
        # to show. An offset far from one tick has another cause, and so counts less.
        offset_us = max(self._period_us - abs(fix.offset_us - self._period_us), 0)
        if self._steps_since_exact == _RECENT_STEPS:  # The amount is stale between sparse fixes.
            offset_us = 0
        self._estimate.early_um = mul_micro(fix.v_um_s, offset_us)
        self._estimate.early_urad = mul_micro(fix.w_urad_s, offset_us)
        self._steps_since_exact = 0

    def forget_exact(self) -> None:
        self._exact_waits = False
        self._extra.x_um = self._extra.y_um = self._extra.heading_urad = 0
        self._estimate.early_um = self._estimate.early_urad = 0

    def follow_weighted(self, weight_q: int) -> None:
        """The correction has been moved by a fix with a weight, which the filter never sees."""
        self.forget_exact()
        self.filter.move_to(self._correction)
        self.filter.covariance.scale_pose(ONE_Q - weight_q)

    def work(self, now_us: int, outbox: "Outbox") -> bool:
        """Do the next job. False if there was none."""
        job = self._job
        if job == _CHOOSE:
            return self._choose(now_us, outbox)
        if job == _MOVE:
            self._move()
        elif job == _WALK:
            self.filter.add_walk(self._step)
            self._job = _CHOOSE if self.fixes.count else _PUBLISH
        elif job == _PUBLISH:
            self._publish()
            self._job = _CHOOSE
        else:
            self._take_fix()
        return True

    def _choose(self, now_us: int, outbox: "Outbox") -> bool:
        """Begin the earliest of the steps and the fixes that wait."""
        steps = self.steps
        if self._steps_unreported == _REPORT_STEPS and self.informed and outbox.size < _ROOMY_BYTES:
            self._report(outbox)
        elif self.fixes.count:
            fix = self.fixes.waiting[0]
            if (
                steps.count
                and wrap_diff(steps.first_end_us(), fix.odometry.stamp_us) < STEP_US // 2
            ):
                self._begin_step()
            else:
                self._begin_fix()
        elif steps.count and not 0 <= wrap_diff(now_us, steps.first_end_us()) < self._lag_us:
            self._begin_step()
        else:
            return False
        return True

    def _begin_step(self) -> None:
        step = self._step
        self.steps.take(step)
        self._steps_unreported = min(self._steps_unreported + 1, _REPORT_STEPS)
        if not step.gyro_us:
            self._move()
            return
        rest_rate_urad_s = self._odometry.gyro.bias.urad_s
        if not self.knows_bias:
            self.knows_bias = True
            self.filter.set_calibration(GYRO_BIAS, rest_rate_urad_s, MICRO)
        self.filter.compare_gyro(step, rest_rate_urad_s)
        self._job = _MOVE

    def _move(self) -> None:
        self.filter.move(self._step)
        self._job = _WALK
        if self._steps_since_exact < _RECENT_STEPS:
            self._steps_since_exact += 1
        else:
            self._estimate.early_um = self._estimate.early_urad = 0
        # With distance from an exact fix, the pose fades back to the filter's own.
        kept = max(_EXACT_FOR_UM - self._step.travel_um, 0)
        extra = self._extra
        extra.x_um = mul_micro(extra.x_um, kept)
        extra.y_um = mul_micro(extra.y_um, kept)
        extra.heading_urad = mul_micro(extra.heading_urad, kept)

    def _begin_fix(self) -> None:
        fix = self.fixes.waiting[0]
        self._wider = self.sources.slots[fix.source].correlation_factor(fix.stamp_us)
        if fix.overstated:  # Its stated σ is so large that it covers much of the correlation.
            self._wider = sqrt_product(self._wider, MICRO)
        self._job = _TAKE_X if fix.heading_urad == UNSET else _TAKE_HEADING
        if fix.widen_um or fix.widen_urad:
            self.filter.widen(fix.widen_um, fix.widen_urad)
        else:
            self._take_fix()

    def _take_fix(self) -> None:
        fix = self.fixes.waiting[0]
        job = self._job
        if job == _TAKE_HEADING:
            self.filter.take(fix, HEADING, mul_micro(fix.sigma_urad, self._wider))
        else:
            self.filter.take(fix, X if job == _TAKE_X else Y, mul_micro(fix.sigma_um, self._wider))
        self._job = job + 1
        if job == _TAKE_Y:
            self.fixes.drop_first()

    def _publish(self) -> None:
        """Bring the correction and the estimate's σ up to the present."""
        kalman = self.filter
        predicted = kalman.predicted
        extra = self._extra
        if self._exact_waits and not self.fixes.count:
            self._exact_waits = False
            kalman.reckon(self._exact_odometry)
            kalman.discount_time_offset()
            extra.x_um = between_um(self._exact.x_um, predicted.x_um)
            extra.y_um = between_um(self._exact.y_um, predicted.y_um)
            extra.heading_urad = wrap_angle(self._exact.heading_urad - predicted.heading_urad)
        self._read_odometry()
        present = self._present
        kalman.reckon(present)
        if self.informed and not self._exact_waits:
            kalman.discount_time_offset()
            self._correction.anchor(
                present.x_um,
                present.y_um,
                predicted.x_um + extra.x_um,
                predicted.y_um + extra.y_um,
                predicted.heading_urad + extra.heading_urad - present.heading_urad,
            )

        covariance = kalman.covariance
        self.sigma_um = min(covariance.position_sigma_um(), WIDEST_UM)
        self.sigma_urad = min(covariance.sigma(HEADING), MICRO)
        self.sigma_us = to_millionths(covariance.sigma(TIME_OFFSET))
        since_um = kalman.reckoned_um()
        estimate = self._estimate
        estimate.sigma_um = self.sigma_after_um(since_um)
        estimate.sigma_urad = self.sigma_after_urad(since_um)
        self._anticipate_fixes()

    def _anticipate_fixes(self) -> None:
        """While a good fix waits for the filter, a robot is not lost and may not have arrived."""
        estimate = self._estimate
        estimate.shift_waits = False
        for index in range(self.fixes.count):
            fix = self.fixes.waiting[index]
            estimate.sigma_um = min(estimate.sigma_um, 2 * fix.sigma_um)
            estimate.shift_waits = estimate.shift_waits or fix.widen_um != 0

    def sigma_after_um(self, travel_um: int) -> int:
        """The position's σ after dead reckoning for this distance from the filter's pose."""
        drift_um = combine(self.filter.drift_um(travel_um), mul_micro(travel_um, self.sigma_urad))
        drift_um += travel_um // 100
        return min(combine(self.sigma_um, drift_um), WIDEST_UM)

    def sigma_after_urad(self, travel_um: int) -> int:
        if self.filter.gyro_in_use:
            return self.sigma_urad
        return combine(self.sigma_urad, self.filter.drift_urad(travel_um, 0))

    def learnt(self, state: int) -> int:
        """A calibration state, in millionths."""
        return to_millionths(self.filter.calibration[state])

    def learnt_sigma(self, state: int) -> int:
        return to_millionths(self.filter.covariance.sigma(state))

    def _report(self, outbox: "Outbox") -> None:
        self._steps_unreported = 0
        events.calibration(
            outbox,
            self.learnt(0), self.learnt_sigma(0),
            self.learnt(1), self.learnt_sigma(1),
            self.learnt(2), self.learnt_sigma(2),
            self.learnt(3), self.learnt_sigma(3),
            self.learnt(4), self.learnt_sigma(4),
            self.learnt(5), self.learnt_sigma(5),
        )  # fmt: skip

    def _read_odometry(self) -> None:
        present = self._present
        present.x_um = self._odometry.x_um
        present.y_um = self._odometry.y_um
        present.heading_urad = self._odometry.heading_urad
