"""Counts → odometry → history → correction: where the robot is, and what late fixes make of it.

`FixGate` judges each fix as it comes. `Fusion` then gives it to the `Filter`, along with odometry's
steps, and moves the correction to the result.

Range budget: the corrected position saturates at ±2^29 µm and a fix is clamped there, so a residual
is a small int. `blind_um` stops growing at 900 m.
"""

from trundle import codes
from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.estimate.correction import Correction
from trundle.estimate.covariance import GYRO_BIAS, HEADING, TIME_OFFSET
from trundle.estimate.drift import Drift
from trundle.estimate.fusion import Fusion
from trundle.estimate.gate import EXACT, HELD_BACK, FixGate
from trundle.estimate.marker import MarkerTracker
from trundle.estimate.odometry import Odometry
from trundle.estimate.record import Estimate
from trundle.estimate.speedometer import Speedometer
from trundle.fixed import (
    MICRO,
    ONE_Q,
    clamp,
    cos_q,
    dot,
    mul,
    mul_micro,
    muldiv,
    sin_q,
    wrap_add,
    wrap_angle,
    wrap_diff,
)
from trundle.generated import events
from trundle.poses.history import History
from trundle.poses.pose import GAP, INTERPOLATED, TOO_OLD, Pose, elapsed_us, nearest_lap
from trundle.poses.trail import Trail

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.config import Config
    from trundle.estimate.measurement import Measurement
    from trundle.outbox import Outbox
    from trundle.poses.track import Track

_FURTHEST_FIX_UM = const(536_000_000)
_BLINDEST_UM = const(900_000_000)
_SHORTEST_GAP_US = const(250_000)
_PUSHED_UM_S = const(2_000_000)  # Even a slow robot may be pushed this fast by hand.
_LONGEST_WAIT_US = const(60_000_000)
_SPEED_SPAN_US = const(60_000)
_FASTEST = const(30_000_000)  # in µm/s and in µrad/s
_VAGUE = const(4)  # A fix whose σ is so many times `safety.max_sigma_m` is as bad as none.
_SLIP_URAD = const(800_000)  # The wheels slip if their turn and the gyro's differ by this much.

# The bits of `_due`, which is the work on drift that a fix has left for later ticks.
_ADD = const(1)
_MEASURE = const(2)

# What becomes of a fix, by the status of its lookup.
_FATES = bytes(
    (
        codes.FIX_ACCEPTED,
        codes.FIX_ACCEPTED,
        codes.FIX_TOO_OLD,
        codes.FIX_TOO_NEW,
        codes.FIX_GAP,
        codes.FIX_EMPTY,
    )
)


def gap_us(config: "Config") -> int:
    """The longest time between two poses across which the history still interpolates."""
    return max(_SHORTEST_GAP_US, config.overrun_us, config.motor_timeout_us)


class Estimator:
    """Takes counts, the gyro's angle and fixes, and keeps `estimate` up to date."""

    def __init__(
        self, config: "Config", x_um: int, y_um: int, heading_urad: int, reject_jumps: bool = True
    ) -> None:
        self.odometry = Odometry(config, x_um, y_um, heading_urad)
        self.estimate = Estimate(self.odometry.count_um, self.odometry.count_urad)
        self._trail = Trail(config.trail_bytes, config.trail_error_um, config.trail_error_urad)
        self.history = History(config.recent_poses, gap_us(config), self._trail)
        self.drift = Drift(config)
        self.tracks: list[Track] = []  # The host or a program fills them. No tick reads them.
        self.now_us = 0
        self.lap = 0  # How often the clock has wrapped.
        self.preserve = False  # After a fault, the recent poses are kept as they are.
        self.busy = False  # The last update did a long job: a key frame, or a step of drift.
        self._config = config
        self._waited = False  # The last tick had no counts.
        self._long_step_us = 0  # The time between the last two counts, if it was unusually long.
        self._correction = Correction()
        self.fusion = Fusion(config, self.odometry, self._correction, self.estimate)
        self._gate = FixGate(config, self.fusion, self._correction, self.estimate)
        self._speedometer = Speedometer(self.estimate, config.period_us)
        self.marker = MarkerTracker(config, self.odometry, self.estimate.dock)
        self._then = Pose()  # Odometry's pose at the last fix's stamp.
        self._earlier = Pose()
        self._between_fixes_um = 0  # The distance driven between the last two useful fixes.
        self._outbox: Outbox | None = None
        self._reject_jumps = reject_jumps
        self._usual_us = config.period_us + config.period_us // 4
        self._usual_um = self._possible_um(self._usual_us)
        self.set_pose(x_um, y_um, heading_urad)

    def read_gyro(self, flags: int, angle_urad: int, dt_us: int, still: bool) -> None:
        """Call this before `wait` or `update`. `still` says that no motion is commanded."""
        gyro = self.odometry.gyro
        gyro.listen(flags, angle_urad, dt_us, still)
        self.estimate.gyro_in_use = gyro.in_use
        self.estimate.warnings = gyro.warnings
        # The filter learns the bias from fixes, so a robot that gets them need not wait at rest.
        self.estimate.needs_rest = gyro.rest_wanted_us > 0 and not self.estimate.expects_fixes

    def wait(self, now_us: int) -> None:
        """A tick with no counts. The clock must still be read, or a wrap of it could be missed."""
        if now_us < self.now_us:
            self.lap += 1
        self.now_us = now_us
        self.odometry.stand()
        self.estimate.left_um = self.estimate.right_um = 0
        self._waited = True
        self.busy = False

    def update(self, now_us: int, left: int, right: int) -> None:
        """A tick with counts."""
        step_us = now_us - self.now_us
        self.now_us = now_us
        history = self.history
        odometry = self.odometry
        if 0 <= step_us <= self._usual_us and not (self._waited or self._long_step_us):
            odometry.update(left, right, self._usual_um)
        else:
            self.lap += step_us < 0
            self._waited = False
            words = history.words
            step_us = elapsed_us(words[history.newest], words[history.newest + 1], now_us, self.lap)
            # Counts may be a tick old, so the travel of a long tick can come in the next one.
            longest_us = max(max(step_us, self._long_step_us), self._usual_us)
            self._long_step_us = step_us if step_us > self._usual_us else 0
            odometry.update(left, right, self._possible_um(longest_us))

        x_um = odometry.x_um
        y_um = odometry.y_um
        heading_urad = odometry.heading_urad
        history.preserve = self.preserve
        history.push(now_us, x_um, y_um, heading_urad, self.lap)
        estimate = self.estimate
        self._correction.apply(x_um, y_um, heading_urad, estimate)
        self._speedometer.update(odometry.ahead_um, odometry.turn_urad, step_us)
        estimate.left_um = odometry.left_um
        estimate.right_um = odometry.right_um
        estimate.encoder_jumped = odometry.jumped
        if self.marker.active:
            self.marker.follow(clamp(step_us, 0, _LONGEST_WAIT_US))
        if odometry.gyro.slip_urad or estimate.slip_um:
            self._update_slip()
        travel_um = odometry.travel_um
        if travel_um:
            self._gate.add_travel(travel_um)
            if estimate.expects_fixes and estimate.blind_um < _BLINDEST_UM:
                estimate.blind_um += travel_um
        self.fusion.steps.add_tick(now_us)
        if estimate.shift_unconfirmed:
            self._gate.expire(now_us)
        self.busy = self._trail.bent
        if self.busy:
            self._trail.bent = False
        elif self._due:
            self._work_on_drift()

    def set_pose(self, x_um: int, y_um: int, heading_urad: int) -> None:
        """The robot is here now, whatever the gate would say. Earlier fixes no longer count."""
        odometry = self.odometry
        turn_urad = wrap_angle(heading_urad) - odometry.heading_urad
        self._correction.anchor(odometry.x_um, odometry.y_um, x_um, y_um, turn_urad)
        self._set_us = self.now_us
        self._set_lap = self.lap
        self.drift.restart()
        self.fusion.restart(self.now_us, 0, 0)
        self._gate.restart(True)
        self.estimate.jitter_um = self.estimate.jitter_urad = 0
        self._due = 0
        self.estimate.pose_known = True
        self.estimate.blind_um = 0
        self._update_slip()
        self._correct()

    def restore(self, pose_known: bool, blind_um: int, sigma_um: int, sigma_urad: int) -> None:
        """Take over the uncertainty that the previous core had."""
        self.estimate.pose_known = pose_known
        self.estimate.blind_um = min(blind_um, _BLINDEST_UM)
        self.fusion.restart(self.now_us, sigma_um, sigma_urad)
        self._gate.restart(not self.estimate.expects_fixes)

    def restore_calibration(self, words: "Sequence[int]") -> None:
        """Take the words of RESTORE_CALIBRATION. A state whose σ is UNSET is left as it is."""
        fusion = self.fusion
        for state in range(HEADING):
            value = words[1 + 2 * state]
            sigma = words[2 + 2 * state]
            if sigma != UNSET:
                fusion.filter.set_calibration(state, value, sigma)
                fusion.informed = True
                fusion.report_soon()
                if state == GYRO_BIAS:
                    fusion.knows_bias = True
                    self.odometry.gyro.rest_wanted_us = 0

    def work(self, outbox: "Outbox") -> bool:
        """Do one job of the filter. False if there was none."""
        return self.fusion.work(self.now_us, outbox)

    def expect_fixes(self, expected: bool) -> None:
        self.estimate.expects_fixes = expected
        if not expected:
            self.estimate.blind_um = 0

    def note_fault(self) -> None:
        """Keep the poses that led to the fault."""
        self.preserve = True

    def note_clear(self) -> None:
        """The faults are cleared, so the evidence for them no longer counts.

        A robot that was lost stays lost, until it gets a fix or a pose.
        """
        self.preserve = False
        self.odometry.gyro.forget_slip()
        self.estimate.outliers = 0
        self.forget_slip()

    def forget_slip(self) -> None:
        """Discard the fixes' evidence of slip."""
        self._gate.forget_slip()
        self._update_slip()

    def fix(
        self,
        stamp_us: int,
        x_um: int,
        y_um: int,
        heading_urad: int,
        weight_q: int,
        outbox: "Outbox",
        sigma_um: int = UNSET,
        sigma_urad: int = UNSET,
        source: int = 0,
    ) -> None:
        """The localiser's sensor was here at `stamp_us`. The heading may be UNSET."""
        estimate = self.estimate
        estimate.expects_fixes = True
        if self._due & _ADD:  # The last fix's poses are about to be overwritten.
            self._add_to_drift()
        then = self._then
        status = self._recall(stamp_us, then)
        if status > INTERPOLATED:
            events.fix(outbox, _FATES[status], stamp_us, 0, 0, 0)
            return
        config = self._config
        if weight_q == UNSET and sigma_um == UNSET and sigma_urad == UNSET:
            weight_q = config.fix_weight_q
        fusion = self.fusion
        fix = fusion.fixes.spare
        fix.stamp_us = stamp_us
        fix.x_um = clamp(x_um, -_FURTHEST_FIX_UM, _FURTHEST_FIX_UM)
        fix.y_um = clamp(y_um, -_FURTHEST_FIX_UM, _FURTHEST_FIX_UM)
        fix.heading_urad = heading_urad
        if heading_urad != UNSET:
            fix.heading_urad = wrap_angle(heading_urad - config.mount_urad)
        fix.sigma_um = config.fix_sigma_um if sigma_um == UNSET else sigma_um
        fix.sigma_urad = config.fix_sigma_urad if sigma_urad == UNSET else sigma_urad
        fix.source = fusion.sources.find(source)
        self._look_up_motion(fix)

        gate = self._gate
        verdict = gate.judge(fix, then, self.now_us, weight_q != UNSET)
        self._update_slip()
        fate = codes.FIX_ACCEPTED if verdict < HELD_BACK else codes.FIX_OUTLIER
        events.fix(outbox, fate, stamp_us, gate.off_x_um, gate.off_y_um, gate.off_urad)
        if verdict >= HELD_BACK:
            return
        if weight_q != UNSET:
            self._move_towards(fix, weight_q)
            fusion.follow_weighted(weight_q)
        else:
            if verdict != EXACT:
                fusion.forget_exact()
            elif gate.is_newest:
                self._move_towards(fix, ONE_Q)
                fusion.follow_exact(then, gate.believed, fix)
            fusion.add_fix(wrap_diff(self.now_us, stamp_us), gate.is_newest)
        estimate.jitter_um = min(fusion.sigma_um, gate.noise_um)
        estimate.jitter_urad = min(fusion.sigma_urad, gate.noise_urad)
        if gate.noise_um // _VAGUE <= config.largest_sigma_um():
            self._between_fixes_um = estimate.blind_um
            estimate.blind_um = 0
            self._outbox = outbox
            self._due |= _ADD

    def sight(self, words: "Sequence[int]", may_restart: bool, outbox: "Outbox") -> None:
        """Take the words of a SIGHT command. `MarkerTracker.sight` explains `may_restart`."""
        stamp_us = words[1]
        then = self._earlier
        marker = self.marker
        status = self._recall(stamp_us, then)
        if status > INTERPOLATED:
            events.sighting(outbox, _FATES[status], stamp_us, 0, 0, 0)
            return
        fate = marker.sight(words, then, wrap_diff(self.now_us, stamp_us), may_restart)
        events.sighting(outbox, fate, stamp_us, marker.off_x_um, marker.off_y_um, marker.off_urad)

    def _move_towards(self, fix: "Measurement", weight_q: int) -> None:
        """Correct the pose at once, by this share of the fix's residual."""
        gate = self._gate
        believed = gate.believed
        believed.heading_urad += mul(gate.off_urad, weight_q)
        gate.remove_mount(fix, believed.heading_urad)
        believed.x_um += mul(gate.seen.x_um - believed.x_um, weight_q)
        believed.y_um += mul(gate.seen.y_um - believed.y_um, weight_q)
        then = self._then
        turn_urad = believed.heading_urad - then.heading_urad
        self._correction.anchor(then.x_um, then.y_um, believed.x_um, believed.y_um, turn_urad)
        self._correct()

    def _look_up_motion(self, fix: "Measurement") -> None:
        """Find odometry's pose and speeds at the time that the fix really shows."""
        pose = fix.odometry
        offset_us = min(self.fusion.learnt(TIME_OFFSET), wrap_diff(self.now_us, fix.stamp_us))
        if not offset_us or self._recall(wrap_add(fix.stamp_us, offset_us), pose) > INTERPOLATED:
            offset_us = 0
            pose.copy_planar(self._then)
        fix.offset_us = offset_us
        fix.v_um_s = fix.w_urad_s = 0
        earlier = self._earlier
        if self._recall(wrap_add(pose.stamp_us, -_SPEED_SPAN_US), earlier) > INTERPOLATED:
            return
        x_um = clamp(wrap_diff(pose.x_um, earlier.x_um), -_FASTEST, _FASTEST)
        y_um = clamp(wrap_diff(pose.y_um, earlier.y_um), -_FASTEST, _FASTEST)
        ahead_um = dot(x_um, y_um, cos_q(pose.heading_urad), sin_q(pose.heading_urad))
        turn_urad = wrap_angle(pose.heading_urad - earlier.heading_urad)
        fix.v_um_s = clamp(muldiv(ahead_um, MICRO, _SPEED_SPAN_US), -_FASTEST, _FASTEST)
        fix.w_urad_s = clamp(muldiv(turn_urad, MICRO, _SPEED_SPAN_US), -_FASTEST, _FASTEST)

    def _update_slip(self) -> None:
        """Either the gyro or the fixes can show that the wheels slip."""
        slip_urad = abs(self.odometry.gyro.slip_urad)
        if slip_urad > _SLIP_URAD:
            self.estimate.slip_um = mul_micro(slip_urad, self._config.track_um)
        else:
            self.estimate.slip_um = self._gate.slip_um

    def _work_on_drift(self) -> None:
        """A fix takes a whole tick, so this work is done in the next ticks, one step in each."""
        if self._due & _MEASURE and self._outbox is not None:
            self.busy = True
            self._due &= ~_MEASURE
            self.drift.measure(self._outbox, self._gate.noise_um, self._gate.noise_urad)
        else:
            self._add_to_drift()

    def _add_to_drift(self) -> None:
        self._due &= ~_ADD
        if self.drift.add(self._then, self._gate.seen, self._between_fixes_um):
            self._due |= _MEASURE

    def _recall(self, stamp_us: int, pose: Pose) -> int:
        """Look up odometry's pose at a fix's stamp.

        The trail's key frames are too coarse for this, so they are used only in a gap between the
        recent poses. Such a gap arises while those are preserved after a fault.
        """
        history = self.history
        lap = nearest_lap(stamp_us, self.now_us, self.lap)
        status = history.among_samples(stamp_us, lap, pose)
        if status == GAP:
            status = history.at(stamp_us, pose, lap)
        if status <= INTERPOLATED and elapsed_us(self._set_us, self._set_lap, stamp_us, lap) < 0:
            return TOO_OLD
        return status

    def _correct(self) -> None:
        odometry = self.odometry
        self._correction.apply(odometry.x_um, odometry.y_um, odometry.heading_urad, self.estimate)

    def _possible_um(self, step_us: int) -> int:
        """The furthest that a wheel can really go in a time. Counts may come a tick late."""
        odometry = self.odometry
        if not self._reject_jumps:
            return odometry.longest_um
        speed_um_s = 2 * self._config.wheel_speed_um_s + _PUSHED_UM_S
        travel_um = mul_micro(speed_um_s, min(step_us, _LONGEST_WAIT_US)) + 2 * odometry.count_um
        return min(travel_um, odometry.longest_um)
