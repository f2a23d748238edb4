"""A Kalman filter that weighs each fix against odometry at the fix's stamp.

The covariance is that of the pose at the newest stamp so far, and moves on only when a fix comes.
An older fix counts as a fix at that stamp, made less certain by the driving between the two.

Range budget: steps, misses, gates and corrections saturate at 100 m, and a fix's σ at 10 m and π.
That σ is then widened by less than 9 times.
"""

from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.estimate.correction import within
from trundle.estimate.covariance import HEADING, WIDEST_UM, Covariance, X, Y, combine
from trundle.estimate.fix_watch import FixWatch, between_um
from trundle.fixed import (
    MICRO,
    ONE_Q,
    PI_URAD,
    clamp,
    mul,
    mul_micro,
    muldiv,
    sqrt_product,
    wrap_angle,
)
from trundle.poses.pose import Pose, elapsed_us

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.estimate.correction import Correction
    from trundle.estimate.odometry import Odometry

# Verdicts.
TAKEN = const(0)
DEFERRED = const(1)  # unlikely, by the covariance
REJECTED = const(2)  # outside the gate

NOISIEST_UM = const(10_000_000)

# Odometry's error: a random walk (µm² and µrad² for each µm or µrad), and a share of the travel.
_WALK_UM = const(36)  # 6 mm in the first metre
_WALK_URAD = const(144)  # 12 mrad in the first metre, and in the first radian
_WALK_GYRO_URAD = const(16)
_DRIFT = const(100)

_FINEST = const(200)  # µm and µrad: no σ is less, so that no division is by zero
_SIGMAS = const(4)
_LIKELY_UM = const(20_000)  # a residual this small is never deferred
_LIKELY_URAD = const(35_000)
_MEMORY = const(32)  # fixes: the gain never falls far under one in this many
_SETTLED = const(5)  # fixes, before the filter knows enough to defer one
_CONFIRM_US = const(600_000)  # fixes that disagree for longer are right, and the robot is wrong
_CORRELATED_US = const(1_500_000)
_QUICKEST_US = const(20_000)


class FixFilter:
    def __init__(self, config: "Config", odometry: "Odometry", correction: "Correction") -> None:
        self.covariance = Covariance()
        self.watch = FixWatch(odometry, config.track_um)
        self.off_x_um = self.off_y_um = self.off_urad = 0  # the last fix's residual
        self.fix_um = self.fix_urad = 0  # and its σ, stated or learnt; 0 is exact
        self._config = config
        self._odometry = odometry
        self._correction = correction
        self._believed = Pose()
        self._newest = Pose()  # odometry at the newest stamp,
        self._newest_seen = Pose()  # the fix there,
        self._before = Pose()  # and where the correction now puts it
        self._shift = Pose()  # the unlikely part of the residual that first showed the shift
        self._shift_us = 0
        self.restart()

    def restart(self) -> None:
        """The pose was set: it is certain until it moves, or a fix says otherwise."""
        self.covariance.scale(0)
        self.watch.forget_slip()
        self.sigma_um = self.sigma_urad = 0  # at the newest stamp
        self.jitter_um = self.jitter_urad = 0  # the part of that which noisy fixes cause
        self.driven_um = 0  # since the newest fix
        self.shift_unconfirmed = False
        self._fixes = 0
        self._taken_um = WIDEST_UM  # the σ of the last fix that the filter took

    def assume(self, sigma_um: int, sigma_urad: int) -> None:
        self.covariance.scale(0)
        self.covariance.move(0, 0, sigma_um, sigma_urad)
        self._read_sigmas()

    def sigma_now_urad(self) -> int:
        return combine(self.sigma_urad, self._drift_urad(self.driven_um, 0))

    def sigma_now_um(self) -> int:
        driven_um = self.driven_um
        aside_um = mul_micro(driven_um, (self.sigma_urad + self.sigma_now_urad()) // 3)
        return combine(combine(self.sigma_um, aside_um), self._drift_um(driven_um, 0))

    def weigh(self, then: Pose, seen: Pose, weight_q: int, sigma_um: int, sigma_urad: int) -> int:
        """Correct the pose by a fix `seen` when odometry was `then`. Each option may be UNSET."""
        config = self._config
        believed = self._believed
        newest = self._newest
        before = self._before
        if self._fixes:
            self._correction.apply(newest.x_um, newest.y_um, newest.heading_urad, before)
        self._correction.apply(then.x_um, then.y_um, then.heading_urad, believed)
        self.off_x_um = seen.x_um - believed.x_um
        self.off_y_um = seen.y_um - believed.y_um
        self.off_urad = wrap_angle(seen.heading_urad - believed.heading_urad)
        if weight_q == UNSET and sigma_um == UNSET and sigma_urad == UNSET:
            weight_q = config.fix_weight_q
        sigma_um = config.fix_sigma_um if sigma_um == UNSET else sigma_um
        sigma_urad = config.fix_sigma_urad if sigma_urad == UNSET else sigma_urad
        self._choose_sigmas(sigma_um, sigma_urad)

        since_us = MICRO
        if self._fixes:
            since_us = elapsed_us(newest.stamp_us, newest.lap, then.stamp_us, then.lap)
        if since_us >= 0:
            self._advance(then, seen, weight_q)
            self._choose_sigmas(sigma_um, sigma_urad)
        else:
            self._age()
        verdict = self._gate(weight_q, since_us)
        if verdict == TAKEN:
            self._correct(weight_q, since_us)
            turn_urad = believed.heading_urad - then.heading_urad
            self._correction.anchor(then.x_um, then.y_um, believed.x_um, believed.y_um, turn_urad)
            self._read_sigmas()
            self.jitter_um = min(self.sigma_um, self.fix_um)
            self.jitter_urad = min(self.sigma_urad, self.fix_urad)
        return verdict

    def _choose_sigmas(self, sigma_um: int, sigma_urad: int) -> None:
        watch = self.watch
        self.fix_um = min(watch.sigma_um() if sigma_um == UNSET else sigma_um, NOISIEST_UM)
        self.fix_urad = min(watch.sigma_urad() if sigma_urad == UNSET else sigma_urad, PI_URAD)

    def _read_sigmas(self) -> None:
        self.sigma_um = self.covariance.sigma_um()
        self.sigma_urad = self.covariance.sigma_urad()

    def _drift_um(self, driven_um: int, turn_urad: int) -> int:
        driven_um += mul_micro(turn_urad, self._config.track_um // 2)
        return sqrt_product(driven_um, _WALK_UM) + driven_um // _DRIFT

    def _drift_urad(self, driven_um: int, turn_urad: int) -> int:
        moved = driven_um + turn_urad
        if self._odometry.gyro.in_use:
            return min(sqrt_product(moved, _WALK_GYRO_URAD) + turn_urad // _DRIFT, MICRO)
        return min(sqrt_product(moved, _WALK_URAD) + moved // _DRIFT, MICRO)

    def _advance(self, then: Pose, seen: Pose, weight_q: int) -> None:
        """Move the covariance on to this fix's stamp."""
        believed = self._believed
        before = self._before
        if self._fixes:
            x_um = between_um(believed.x_um, before.x_um)
            y_um = between_um(believed.y_um, before.y_um)
            turn_urad = wrap_angle(believed.heading_urad - before.heading_urad)
            driven_um = max(combine(x_um, y_um), self.driven_um)
            watch = self.watch
            watch.take(self.off_x_um, self.off_y_um, self.off_urad, self._newest_seen, before)
            watch.look_for_slip(x_um, y_um, turn_urad, self.fix_um, self.fix_urad)
            turn_urad = abs(turn_urad)
            watch.learn_noise(x_um, y_um, driven_um, turn_urad, self._in_gate(weight_q))
            # The share of the fix's σ keeps the filter listening, and undoes its early trust.
            part = max(self._fixes * self._fixes // _MEMORY, 1)
            noise_um = combine(self._drift_um(driven_um, turn_urad), self.fix_um // part)
            noise_urad = combine(self._drift_urad(driven_um, turn_urad), self.fix_urad // part)
            self.covariance.move(x_um, y_um, noise_um + 1, noise_urad + 1)
        else:
            self.covariance.move(0, 0, self._config.gate_um // 4, self._config.gate_urad // 4)
        self._read_sigmas()
        self._fixes = min(self._fixes + 1, _MEMORY)
        self.driven_um = 0
        self._newest.copy_planar(then)
        self._newest_seen.copy_planar(seen)
        before.copy_planar(believed)

    def _age(self) -> None:
        """Make an older fix as uncertain as it is at the newest stamp."""
        believed = self._believed
        before = self._before
        x_um = between_um(believed.x_um, before.x_um)
        apart_um = combine(x_um, between_um(believed.y_um, before.y_um))
        turn_urad = abs(wrap_angle(believed.heading_urad - before.heading_urad))
        drift_urad = self._drift_urad(apart_um, turn_urad)
        aside_um = mul_micro(apart_um, (self.sigma_urad + drift_urad) // 2)
        drift_um = combine(self._drift_um(apart_um, turn_urad), aside_um)
        self.fix_um = clamp(combine(self.fix_um, drift_um), _FINEST, NOISIEST_UM)
        self.fix_urad = max(combine(self.fix_urad, drift_urad), _FINEST)

    def _spread_um(self) -> int:
        return _SIGMAS * min(combine(self.sigma_um, self.fix_um), WIDEST_UM // _SIGMAS)

    def _spread_urad(self) -> int:
        return _SIGMAS * combine(self.sigma_urad, self.fix_urad)

    def _in_gate(self, weight_q: int) -> bool:
        gate_um = self._config.gate_um
        gate_urad = self._config.gate_urad
        if weight_q == UNSET and self.fix_um:
            gate_um = max(gate_um, self._spread_um())
        if weight_q == UNSET and self.fix_urad:
            gate_urad = max(gate_urad, self._spread_urad())
        return abs(self.off_urad) <= gate_urad and within(self.off_x_um, self.off_y_um, gate_um)

    def _gate(self, weight_q: int, since_us: int) -> int:
        if not self._in_gate(weight_q):
            return REJECTED
        if weight_q != UNSET or self._fixes < _SETTLED:
            self.shift_unconfirmed = False
            return TAKEN
        off_um = combine(self.off_x_um, self.off_y_um)
        off_urad = abs(self.off_urad)
        far = self.fix_um > _FINEST and off_um > self._spread_um() + _LIKELY_UM
        turned = self.fix_urad > _FINEST and off_urad > self._spread_urad() + _LIKELY_URAD
        if since_us < 0:
            return DEFERRED if far or turned else TAKEN
        if self.shift_unconfirmed:
            # Noise brings some fixes of a real shift inside the spread. The shift is dismissed
            # only by a fix that is nearer to the pose than to the fix that first showed it.
            shift = self._shift
            apart_um = combine(self.off_x_um - shift.x_um, self.off_y_um - shift.y_um)
            far = far or apart_um < off_um
            turned = turned or abs(self.off_urad - shift.heading_urad) < off_urad
            self._shift_us += min(since_us, MICRO)
        else:
            self._shift.x_um = self.off_x_um if far else 0
            self._shift.y_um = self.off_y_um if far else 0
            self._shift.heading_urad = self.off_urad if turned else 0
            self._shift_us = 0
        self.shift_unconfirmed = (far or turned) and self._shift_us < _CONFIRM_US
        if self.shift_unconfirmed:
            return DEFERRED
        if far or turned:
            self.covariance.move(0, 0, 2 * off_um, 2 * off_urad)
        return TAKEN

    def _correct(self, weight_q: int, since_us: int) -> None:
        """Move `_believed` towards the fix."""
        believed = self._believed
        covariance = self.covariance
        if weight_q == UNSET and not (self.fix_um or self.fix_urad):
            weight_q = ONE_Q
        if weight_q != UNSET:
            believed.x_um += mul(self.off_x_um, weight_q)
            believed.y_um += mul(self.off_y_um, weight_q)
            believed.heading_urad += mul(self.off_urad, weight_q)
            covariance.scale(mul(MICRO, ONE_Q - weight_q))
            return
        sigma_um = max(self.fix_um, _FINEST)
        sigma_urad = max(self.fix_urad, _FINEST)
        # Fixes of one source share much of their error: the faster they come, the less each says.
        # One that is much finer than the last is from another source.
        same_source = 2 * sigma_um > self._taken_um
        self._taken_um = sigma_um
        if same_source:
            share = MICRO + muldiv(_CORRELATED_US, MICRO, max(abs(since_us), _QUICKEST_US))
            wider = sqrt_product(share, MICRO)
            sigma_um = mul_micro(sigma_um, wider)
            sigma_urad = mul_micro(sigma_urad, wider)
        x_um = y_um = turn_urad = 0
        for row in range(HEADING, Y + 1):
            if row == HEADING:
                residual = self.off_urad
            else:
                residual = self.off_x_um - x_um if row == X else self.off_y_um - y_um
            covariance.observe(row, sigma_urad if row == HEADING else sigma_um)
            turn_urad = clamp(turn_urad + covariance.share(HEADING, residual), -PI_URAD, PI_URAD)
            x_um += covariance.share(X, residual)
            y_um += covariance.share(Y, residual)
        # The turn is about the pose at the newest stamp.
        x_um -= mul_micro(turn_urad, between_um(believed.y_um, self._before.y_um))
        y_um += mul_micro(turn_urad, between_um(believed.x_um, self._before.x_um))
        believed.x_um += between_um(x_um, 0)
        believed.y_um += between_um(y_um, 0)
        believed.heading_urad += turn_urad
