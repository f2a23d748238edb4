"""How fast odometry goes wrong, as the accepted fixes show it.

Each fix is compared with one that lies metres or half a turn back, and never with the corrected
pose. So neither the noise of one fix nor the weight that it is given is mistaken for drift.

Range budget: a stretch counts for at most 100 m and 10 m of error, and the running sums, which
fade by a quarter with each stretch, for four times that.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.estimate.correction import Correction
from trundle.fixed import MICRO, PI_URAD, TURN_URAD, clamp, hypot, muldiv, wrap_angle
from trundle.generated import events
from trundle.poses.pose import PlanarPose
from trundle.poses.ring import FIX_HEADING, FIX_X, FIX_Y, HEADING, Ring, X, Y

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.outbox import Outbox

# The bits of a warning.
PER_METRE = const(1)
PER_TURN = const(2)

_STORED = const(64)
_APART_UM = const(250_000)  # A fix is stored once the robot has gone or turned this far.
_APART_URAD = const(250_000)
_STRETCH_UM = const(2_000_000)
_LONGEST_UM = const(100_000_000)
_WORST_UM = const(10_000_000)
_TURNING_RADIUS_M = const(2)  # On a wider curve, an error of heading is not blamed on turning.


class Drift:
    def __init__(self, config: "Config") -> None:
        self.um_per_m = 0  # The error of position for each metre driven.
        self.urad_per_turn = 0  # It is positive if the robot turns more than odometry says.
        self.warning = 0
        self.fixes = Ring(_STORED, FIX_HEADING + 1)
        self._config = config
        self._reckoning = Correction()  # Dead reckoning from the fix that began the stretch.
        self._reckoned = PlanarPose()
        self._apart_um = 0
        self._stretch_um = 0
        self._driven_um = 0
        self._error_um = 0
        self._bend_urad = 0
        self._turned_urad = 0
        self._error_urad = 0

    def restart(self) -> None:
        """The robot was put somewhere else, so later fixes cannot be compared with earlier."""
        self.fixes.count = 0

    def add(self, odom: PlanarPose, fix: PlanarPose, driven_um: int) -> bool:
        """Take an accepted fix, odometry at its stamp, and the distance since the previous fix.

        It is stored if it is far enough from the last. True if `measure` is then due.
        """
        fixes = self.fixes
        words = fixes.words
        last = fixes.newest
        first = not fixes.count
        apart_um = clamp(self._apart_um + clamp(driven_um, 0, _LONGEST_UM), 0, _LONGEST_UM)
        self._apart_um = apart_um
        turn_urad = wrap_angle(odom.heading_urad - words[last + HEADING])
        if not first and apart_um < _APART_UM and -_APART_URAD < turn_urad < _APART_URAD:
            return False
        error_urad = wrap_angle(fix.heading_urad - words[last + FIX_HEADING] - turn_urad)
        slot = fixes.claim(odom.stamp_us, odom.lap)
        if slot < 0:
            return False
        words[slot + X] = odom.x_um
        words[slot + Y] = odom.y_um
        words[slot + HEADING] = odom.heading_urad
        words[slot + FIX_X] = fix.x_um
        words[slot + FIX_Y] = fix.y_um
        words[slot + FIX_HEADING] = fix.heading_urad
        self._apart_um = 0
        if first:
            self._begin_stretch()
            return False
        self._stretch_um = clamp(self._stretch_um + apart_um, 0, _LONGEST_UM)
        if turn_urad < 0:
            turn_urad = -turn_urad
            error_urad = -error_urad
        if turn_urad * _TURNING_RADIUS_M >= apart_um and self._bend_urad < TURN_URAD:
            self._bend_urad += turn_urad
            self._turned_urad += turn_urad
            self._error_urad += error_urad
        return self._stretch_um >= _STRETCH_UM or self._bend_urad >= PI_URAD

    def measure(self, outbox: "Outbox", sigma_um: int = 0, sigma_urad: int = 0) -> None:
        """Close the stretch or the half turn that the newest stored fix completed, and report.

        Fixes with these σ would show some error even with perfect wheels, so that much is
        subtracted.
        """
        if self._bend_urad >= PI_URAD:
            error_urad = self._error_urad - clamp(self._error_urad, -3 * sigma_urad, 3 * sigma_urad)
            self.urad_per_turn = muldiv(error_urad, TURN_URAD, self._turned_urad)
            self._bend_urad = 0
            self._turned_urad -= self._turned_urad // 4
            self._error_urad -= self._error_urad // 4
        if self._stretch_um >= _STRETCH_UM:
            words = self.fixes.words
            slot = self.fixes.newest
            reckoned = self._reckoned
            self._reckoning.apply(words[slot + X], words[slot + Y], 0, reckoned)
            self._driven_um += self._stretch_um - self._driven_um // 4
            missed_um = hypot(
                clamp(words[slot + FIX_X] - reckoned.x_um, -_WORST_UM, _WORST_UM),
                clamp(words[slot + FIX_Y] - reckoned.y_um, -_WORST_UM, _WORST_UM),
            )
            self._error_um += missed_um - self._error_um // 4
            # A heading error of 1 µrad moves the robot sideways by 1 µm for each metre.
            noise_um_per_m = hypot(muldiv(2 * sigma_um, MICRO, self._stretch_um), sigma_urad)
            noise_um_per_m += noise_um_per_m // 2
            # Noise and drift add as squares, so noise hardly adds to a drift that is much larger.
            um_per_m = muldiv(self._error_um, MICRO, self._driven_um)
            noise_um_per_m = muldiv(noise_um_per_m, noise_um_per_m, max(um_per_m, 1))
            self.um_per_m = max(um_per_m - noise_um_per_m, 0)
            self._begin_stretch()
        self._report(outbox)

    def _begin_stretch(self) -> None:
        words = self.fixes.words
        slot = self.fixes.newest
        self._stretch_um = 0
        self._reckoning.anchor(
            words[slot + X],
            words[slot + Y],
            words[slot + FIX_X],
            words[slot + FIX_Y],
            words[slot + FIX_HEADING] - words[slot + HEADING],
        )

    def _report(self, outbox: "Outbox") -> None:
        self.warning = 0
        if self.um_per_m > self._config.drift_um_per_m:
            self.warning = PER_METRE
        if abs(self.urad_per_turn) > self._config.drift_urad_per_turn:
            self.warning |= PER_TURN
        events.drift(outbox, self.um_per_m, self.urad_per_turn, self.warning)
