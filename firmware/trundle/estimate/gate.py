"""Decides, in the tick in which a fix comes, whether it counts and with what σ.

Range budget: residuals and distances saturate at 100 m, and a fix's σ at 10 m and π.
"""

from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.estimate.correction import Correction, within
from trundle.estimate.covariance import WIDEST_UM, combine
from trundle.estimate.filter import between_um, moved_um
from trundle.estimate.fix_watch import LEARN_WITHIN_UM
from trundle.estimate.measurement import NOISIEST_UM
from trundle.fixed import (
    MICRO,
    PI_URAD,
    clamp,
    cos_q,
    dot,
    mul_micro,
    muldiv,
    sin_q,
    wrap_add,
    wrap_angle,
    wrap_diff,
)
from trundle.poses.pose import PlanarPose, elapsed_us

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.estimate.fusion import Fusion
    from trundle.estimate.measurement import Measurement
    from trundle.estimate.record import Estimate
    from trundle.estimate.source import Source

# The verdicts.
TAKEN = const(0)
EXACT = const(1)  # It is taken, and shows no noise, so the pose follows it at once.
HELD_BACK = const(2)  # It is unlikely, or repeats the last one. Later fixes must decide.
REJECTED = const(3)  # It is a jump that nothing explains.

_SIGMAS = const(4)
_UNLIKELY = const(4000)  # These four are in thousandths of a residual's σ.
_SUSPICIOUS_MEAN = const(1500)
_SHIFTED_MEAN = const(2500)
_CERTAIN_MEAN = const(3000)
_FINEST = const(200)  # in µm and µrad. No σ is less.
_EXACT_URAD = const(3000)  # An exact source's headings scatter by less than this.
_HIDDEN_UM = const(5000)  # A learnt σ is at least this, as less noise cannot be told from drift.
_HIDDEN_URAD = const(9000)
_HARMLESS_UM = const(20_000)  # A residual within these is never held back.
_HARMLESS_URAD = const(35_000)
_LEAP_UM = const(80_000)  # A smaller change from fix to fix is left to the filter.
_KNOWN = const(3)  # After this many fixes, a source's scatter is known well enough to see a leap.
_SETTLED = const(5)  # Its fixes are held back for other reasons only after this many.
_CONFIRM_US = const(600_000)  # Fixes that disagree for longer are right, and the pose is wrong.
_OUTLASTS_WANDER_US = const(2_000_000)  # A smaller shift needs this long.
_SILENT_US = const(1_000_000)


def _sigmas(residual: int, spread: int) -> int:
    """A residual in thousandths of its σ."""
    return min(muldiv(residual, 1000, spread), MICRO)


def _within_spread(residual: int, spread: int) -> int:
    most = _SIGMAS * min(spread, WIDEST_UM // _SIGMAS)
    return clamp(residual, -most, most)


class FixGate:
    def __init__(
        self, config: "Config", fusion: "Fusion", correction: Correction, estimate: "Estimate"
    ) -> None:
        self.believed = PlanarPose()  # The axle's pose at the last fix's stamp, as estimated.
        self.seen = PlanarPose()  # The axle's pose at that stamp, by the fix itself.
        self.off_x_um = self.off_y_um = self.off_urad = 0  # The residual: `seen` - `believed`.
        self.noise_um = self.noise_urad = 0  # The fix's σ, as it was stated or has been seen.
        self.is_newest = False  # No fix with a later stamp has come.
        self.slip_um = 0
        self._config = config
        self._fusion = fusion
        self._correction = correction
        self._estimate = estimate
        self._before = PlanarPose()
        self._newest = PlanarPose()
        self._suspect = Correction()  # This is what the last outlier would make the correction.
        self._outlier_sigma_um = 0
        self._odometer_um = 0
        self._since_us = self._driven_um = 0  # These are from the source's last fix to this one.
        self._disagreed_at_us = 0
        self.restart(True)

    def restart(self, by_hand: bool) -> None:
        """The pose was set. One that was set by hand may be less accurate than the next fix."""
        self._trusts_pose = not by_hand
        self._newest.lap = -1
        for source in self._fusion.sources.slots:
            source.restart()
        self.slip_um = self._estimate.outliers = 0
        self._estimate.shift_unconfirmed = False

    def add_travel(self, travel_um: int) -> None:
        self._odometer_um = wrap_add(self._odometer_um, travel_um)

    def forget_slip(self) -> None:
        self.slip_um = 0
        for source in self._fusion.sources.slots:
            source.watch.forget_slip()

    def expire(self, now_us: int) -> None:
        """A source that has fallen silent will not confirm its shift."""
        if not 0 <= wrap_diff(now_us, self._disagreed_at_us) < _SILENT_US:
            self._estimate.shift_unconfirmed = False

    def judge(self, fix: "Measurement", then: PlanarPose, now_us: int, weighted: bool) -> int:
        """`then` is odometry at the stamp. A σ of the fix that is UNSET is filled in."""
        source = self._fusion.sources.slots[fix.source]
        self._compare(fix, then)
        moved = then.x_um != source.odometry.x_um or then.y_um != source.odometry.y_um
        moved = moved or then.heading_urad != source.odometry.heading_urad
        # A noisy source never gives the same value twice, unless it has stopped measuring it.
        frozen = moved and source.fixes > 0 and source.watch.is_noisy()
        same_place = frozen and fix.x_um == source.x_um and fix.y_um == source.y_um
        same_heading = frozen and fix.heading_urad == source.heading_urad
        self._watch(fix, source, then, same_place, same_heading)
        if same_place and same_heading and not weighted:
            return HELD_BACK
        if same_heading and not weighted:
            fix.heading_urad = UNSET
        exact = self._choose_sigmas(fix, source)

        if self._is_jump(source, weighted):
            self._count_outlier(then, source)
            verdict = REJECTED
        elif weighted or self._is_likely(fix, source, exact):
            verdict = EXACT if exact else TAKEN
            source.accepted_odometer_um = self._odometer_um
            if self._since_us:
                source.watch.forget_leap()
            if self.noise_um <= 2 * self._outlier_sigma_um + _FINEST:
                self._estimate.outliers = 0  # A much rougher source cannot overrule a fine one.
        else:
            verdict = HELD_BACK
        if verdict == REJECTED or source.disagreements:
            self._disagreed_at_us = now_us
            self._estimate.shift_unconfirmed = True
        elif not self._any_disagrees(source):
            self._estimate.shift_unconfirmed = False
        return verdict

    def remove_mount(self, fix: "Measurement", heading_urad: int) -> None:
        """Put `seen` where the axle is, if the sensor is at the fix and the robot faces so."""
        seen = self.seen
        seen.x_um = fix.x_um
        seen.y_um = fix.y_um
        ahead_um = self._config.mount_x_um
        left_um = self._config.mount_y_um
        if ahead_um or left_um:
            cosine_q = cos_q(heading_urad)
            sine_q = sin_q(heading_urad)
            seen.x_um = moved_um(fix.x_um, -dot(ahead_um, left_um, cosine_q, -sine_q))
            seen.y_um = moved_um(fix.y_um, -dot(ahead_um, left_um, sine_q, cosine_q))

    def _compare(self, fix: "Measurement", then: PlanarPose) -> None:
        believed = self.believed
        seen = self.seen
        self._correction.apply(then.x_um, then.y_um, then.heading_urad, believed)
        self.remove_mount(fix, believed.heading_urad)
        seen.heading_urad = believed.heading_urad if fix.heading_urad == UNSET else fix.heading_urad
        self.off_x_um = seen.x_um - believed.x_um
        self.off_y_um = seen.y_um - believed.y_um
        self.off_urad = wrap_angle(seen.heading_urad - believed.heading_urad)
        newest = self._newest
        self.is_newest = (
            newest.lap < 0 or elapsed_us(newest.stamp_us, newest.lap, then.stamp_us, then.lap) > 0
        )
        if self.is_newest:
            newest.copy_planar(then)

    def _watch(
        self,
        fix: "Measurement",
        source: "Source",
        then: PlanarPose,
        same_place: bool,
        same_heading: bool,
    ) -> None:
        """Compare the fix with its source's last one, for noise and for slip."""
        last = source.odometry
        self._since_us = self._driven_um = 0
        if source.fixes:
            since_us = elapsed_us(last.stamp_us, last.lap, then.stamp_us, then.lap)
            if since_us <= 0:
                return
            self._since_us = min(since_us, 10 * MICRO)
            before = self._before
            self._correction.apply(last.x_um, last.y_um, last.heading_urad, before)
            x_um = between_um(self.believed.x_um, before.x_um)
            y_um = between_um(self.believed.y_um, before.y_um)
            turn_urad = wrap_angle(then.heading_urad - last.heading_urad)
            driven_um = min(abs(wrap_diff(self._odometer_um, source.odometer_um)), WIDEST_UM)
            self._driven_um = driven_um = max(combine(x_um, y_um), driven_um)
            has_heading = fix.heading_urad != UNSET and source.heading_urad != UNSET
            has_heading = has_heading and (same_place or not same_heading)

            watch = source.watch
            watch.take(self.off_x_um, self.off_y_um, self.off_urad, source.seen, before)
            sigma_um = watch.sigma_um() if fix.sigma_um == UNSET else fix.sigma_um
            watch.look_for_slip(x_um, y_um, min(sigma_um, NOISIEST_UM))
            if has_heading:
                sigma_urad = watch.sigma_urad() if fix.sigma_urad == UNSET else fix.sigma_urad
                watch.look_for_turn_slip(turn_urad, min(sigma_urad, PI_URAD))
            self.slip_um = 0
            for each in self._fusion.sources.slots:
                self.slip_um = max(self.slip_um, each.watch.slip_um())
            radius_um = max(self._config.gate_um, 2 * _SIGMAS * min(sigma_um, NOISIEST_UM))
            usable = not same_place and within(self.off_x_um, self.off_y_um, radius_um)
            has_heading = has_heading and abs(self.off_urad) <= self._config.gate_urad
            # If the clocks differ, a change of the speed or the turn rate looks like an error.
            # Position gets less doubt, or a noisy source would pass for exact for too long.
            offset_us = abs(fix.offset_us)
            doubt_us = self._fusion.sigma_us
            skew_um = mul_micro(abs(fix.v_um_s - source.v_um_s), offset_us + doubt_us // 4)
            skew_urad = mul_micro(abs(fix.w_urad_s - source.w_urad_s), offset_us + 2 * doubt_us)
            watch.learn_noise(
                x_um, y_um, driven_um, abs(turn_urad), skew_um, skew_urad, usable, has_heading
            )
        else:
            source.accepted_odometer_um = self._odometer_um
            source.watch.forget_leap()
        source.fixes = min(source.fixes + 1, _SETTLED + 1)
        source.odometer_um = self._odometer_um
        last.copy_planar(then)
        source.seen.copy_planar(self.seen)
        source.x_um = fix.x_um
        source.y_um = fix.y_um
        source.heading_urad = fix.heading_urad
        source.v_um_s = fix.v_um_s
        source.w_urad_s = fix.w_urad_s

    def _choose_sigmas(self, fix: "Measurement", source: "Source") -> bool:
        """Give the fix the σ that the filter is to use. Returns whether the fix is exact."""
        watch = source.watch
        learns = fix.sigma_um == UNSET
        exact = not watch.is_noisy() if learns else fix.sigma_um <= _FINEST
        if fix.heading_urad != UNSET and fix.sigma_urad == UNSET:
            exact = exact and watch.sigma_urad() <= _EXACT_URAD
        elif fix.heading_urad != UNSET:
            exact = exact and fix.sigma_urad <= _FINEST
        self.noise_um = fix.sigma_um
        if learns:
            self.noise_um = min(watch.sigma_um(), NOISIEST_UM)
            fix.sigma_um = max(self.noise_um, _HIDDEN_UM)
        self.noise_urad = fix.sigma_urad
        if fix.sigma_urad == UNSET:
            self.noise_urad = min(watch.sigma_urad(), PI_URAD)
            fix.sigma_urad = max(self.noise_urad, _HIDDEN_URAD)
        source.sigma_um = fix.sigma_um = max(fix.sigma_um, _FINEST)
        fix.sigma_urad = max(fix.sigma_urad, _FINEST)
        fix.overstated = not learns and watch.knows_noise() and watch.sigma_um() < fix.sigma_um // 3
        self._choose_widening(fix, source, learns, exact)
        return exact

    def _choose_widening(
        self, fix: "Measurement", source: "Source", learns: bool, exact: bool
    ) -> None:
        """Make the pose less certain before a source's first fixes. `learns`: no σ is stated."""
        watch = source.watch
        fix.widen_um = fix.widen_urad = 0
        is_untried = learns and not watch.knows_noise() and self._driven_um <= LEARN_WITHIN_UM
        if is_untried or not self._trusts_pose:
            # A pose that was set by hand may be off by as much as the gate. So may a source whose
            # noise is not known yet. With a wide σ, the fix moves the pose and not the calibration.
            sigmas = 1 if exact else _SIGMAS
            fix.widen_um = self._config.gate_um // sigmas
            fix.widen_urad = self._config.gate_urad // sigmas
        elif learns and watch.is_learning_noise():
            # The first fixes were trusted too much, as their noise was unknown. Add uncertainty to
            # make up for that.
            fix.widen_um = 3 * self.noise_um
            fix.widen_urad = 3 * self.noise_urad
        elif source.fixes == 2 and 0 < self._since_us < MICRO:
            # The first fix was weighed as an independent one. This second one came soon after, so
            # the two share much of their error, and the filter has become too certain.
            fusion = self._fusion
            if fix.sigma_um <= 2 * fusion.sigma_um:
                fix.widen_um = 3 * fix.sigma_um
                fix.widen_urad = 3 * min(fix.sigma_urad, fusion.sigma_urad)

    def _is_jump(self, source: "Source", weighted: bool) -> bool:
        gate_um = self._config.gate_um
        gate_urad = self._config.gate_urad
        estimate = self._estimate
        if not weighted:
            gate_urad = max(gate_urad, _SIGMAS * combine(estimate.sigma_urad, self.noise_urad))
        if abs(self.off_urad) > gate_urad:
            return True
        if within(self.off_x_um, self.off_y_um, gate_um):
            return False
        spread_um = _SIGMAS * combine(estimate.sigma_um, self.noise_um)
        if weighted or not within(self.off_x_um, self.off_y_um, spread_um):
            return True
        # A large stated σ does not excuse a jump, so this goes by the source's measured scatter.
        return self._leaps(source, 2 * min(source.watch.sigma_um(), NOISIEST_UM), gate_um)

    def _leaps(self, source: "Source", scatter_um: int, least_um: int) -> bool:
        """Whether scatter and drift fail to explain the change since the last accepted fix."""
        watch = source.watch
        if not watch.knows_noise() or source.fixes <= 2:
            return False
        estimate = self._estimate
        blind_um = min(abs(wrap_diff(self._odometer_um, source.accepted_odometer_um)), WIDEST_UM)
        drift_um = min(mul_micro(blind_um, estimate.sigma_urad) + blind_um // 50, estimate.sigma_um)
        spread_um = _SIGMAS * combine(scatter_um, drift_um)
        x_um = watch.leap_x_um
        y_um = watch.leap_y_um
        if not self._since_us:  # A fix that comes out of order has no miss, so its residual serves.
            x_um = between_um(self.off_x_um, 0)
            y_um = between_um(self.off_y_um, 0)
        return not within(x_um, y_um, max(spread_um, least_um))

    def _is_likely(self, fix: "Measurement", source: "Source", exact: bool) -> bool:
        """Test the fix against the filter. If it confirms a shift, the pose's σ is widened."""
        self._trusts_pose = True
        fusion = self._fusion
        fusion.filter.predict(fix)
        predicted = fusion.filter.predicted
        apart_um = fusion.filter.reckoned_um()
        x_um = between_um(fix.x_um, predicted.x_um)
        y_um = between_um(fix.y_um, predicted.y_um)
        off_um = combine(x_um, y_um)
        spread_um = combine(fusion.sigma_after_um(apart_um), mul_micro(fix.v_um_s, fusion.sigma_us))
        spread_um = combine(combine(spread_um, fix.widen_um), fix.sigma_um)
        turn_urad = 0
        if fix.heading_urad != UNSET:
            turn_urad = wrap_angle(fix.heading_urad - predicted.heading_urad)
        off_urad = abs(turn_urad)
        spread_urad = mul_micro(fix.w_urad_s, fusion.sigma_us)
        spread_urad = combine(fusion.sigma_after_urad(apart_um), spread_urad)
        spread_urad = combine(combine(spread_urad, fix.widen_urad), fix.sigma_urad)
        unlikely = combine(_sigmas(off_um, spread_um), _sigmas(off_urad, spread_urad)) > _UNLIKELY
        # While the pose is uncertain, the filter would believe a jump. The fixes before it show it.
        leaps = not exact and self._leaps(source, fix.sigma_um + fix.sigma_um // 3, _LEAP_UM)
        unlikely = unlikely or leaps

        # An unlikely fix that is not held back is taken as a shift, so that it moves the pose and
        # does not teach the calibration.
        harmless = off_um <= _HARMLESS_UM and off_urad <= _HARMLESS_URAD
        shifted = unlikely
        if exact or source.fixes <= (_KNOWN if leaps else _SETTLED) or (unlikely and harmless):
            source.agree()
        else:
            source.add_to_mean(
                _within_spread(x_um, spread_um),
                _within_spread(y_um, spread_um),
                _within_spread(turn_urad, spread_urad),
                self._since_us,
            )
            mean_um = combine(source.mean_x_um, source.mean_y_um) - _HARMLESS_UM // 4
            mean_urad = abs(source.mean_urad) - _HARMLESS_URAD // 4
            mean = max(_sigmas(mean_um, spread_um), _sigmas(mean_urad, spread_urad))
            shifted = self._confirms_shift(source, unlikely, MICRO if leaps else mean)
        if not shifted:
            return not unlikely
        source.agree()
        if unlikely and not harmless:
            fusion.filter.forget_time_offset()
        if fix.heading_urad == UNSET:  # A wrong heading may be what has moved the position.
            off_urad = min(off_um, self._config.gate_urad) // 4
        # If only the mean shows the shift, widen less, so that this one fix does not decide it.
        times = 4 if unlikely else 2
        fix.widen_um = max(fix.widen_um, times * min(off_um, WIDEST_UM))
        fix.widen_urad = max(fix.widen_urad, times * off_urad)
        return True

    def _confirms_shift(self, source: "Source", unlikely: bool, mean: int) -> bool:
        """Fixes disagree with the pose while they are unlikely, or their mean is far from it."""
        if not unlikely and mean < _SUSPICIOUS_MEAN:
            source.disagreements = source.disagreed_us = 0
            return False
        if not unlikely and mean < _SHIFTED_MEAN:
            # Slowly changing noise often gets this large. It delays an arrival, but does not count
            # towards confirming a shift.
            source.disagreements = 1
            source.disagreed_us = 0
            return False
        if source.disagreements:
            source.disagreed_us = min(source.disagreed_us + self._since_us, 10 * MICRO)
        source.disagreements = min(source.disagreements + (self._since_us > 0), 3)
        if unlikely and mean > _CERTAIN_MEAN and source.disagreements == 3:
            return source.disagreed_us >= _CONFIRM_US
        return source.disagreed_us >= _OUTLASTS_WANDER_US

    def _any_disagrees(self, agreeing: "Source") -> bool:
        """A source that agrees with the pose overrules the others, unless they are much finer."""
        disagrees = False
        for source in self._fusion.sources.slots:
            if agreeing.sigma_um <= 2 * source.sigma_um:
                source.disagreements = source.disagreed_us = 0
            disagrees = disagrees or source.disagreements > 0
        return disagrees

    def _count_outlier(self, then: PlanarPose, source: "Source") -> None:
        """Outliers that agree with each other say that the robot, or its localiser, has moved."""
        seen = self.seen
        suspect = self._before
        self._suspect.apply(then.x_um, then.y_um, then.heading_urad, suspect)
        radius_um = self._config.gate_um + _SIGMAS * min(source.watch.sigma_um(), NOISIEST_UM)
        turned = abs(wrap_angle(seen.heading_urad - suspect.heading_urad)) > self._config.gate_urad
        if turned or not within(seen.x_um - suspect.x_um, seen.y_um - suspect.y_um, radius_um):
            self._estimate.outliers = 0
        self._estimate.outliers = min(self._estimate.outliers + 1, MICRO)
        self._outlier_sigma_um = self.noise_um
        turn_urad = seen.heading_urad - then.heading_urad
        self._suspect.anchor(then.x_um, then.y_um, seen.x_um, seen.y_um, turn_urad)
