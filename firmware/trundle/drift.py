"""How fast odometry goes wrong, as the accepted fixes show it.

Fix is compared with fix over metres and half turns, never with the corrected pose, so neither the
noise of one fix nor the weight given to it passes for drift.

Range budget: a stretch counts for at most 100 m and 10 m of error, and the running sums, which
fade by a quarter with each stretch, for four times that.
"""

from struct import pack_into

from trundle import codes
from trundle.compat import TYPE_CHECKING, const
from trundle.correction import Correction
from trundle.fixed import MICRO, PI_URAD, TURN_URAD, clamp, hypot, muldiv, wrap_angle
from trundle.pose import Pose
from trundle.ring import Ring

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.outbox import Outbox

# The bits of a warning.
PER_METRE = const(1)
PER_TURN = const(2)

# The words of a stored fix, after its stamp and lap: odometry then, and what the fix said.
ODOM_X = const(2)
ODOM_Y = const(3)
ODOM_HEADING = const(4)
FIX_X = const(5)
FIX_Y = const(6)
FIX_HEADING = const(7)

_STORED = const(64)
_APART_UM = const(250_000)  # a fix is stored once the robot has gone or turned this far
_APART_URAD = const(250_000)
_STRETCH_UM = const(2_000_000)
_LONGEST_UM = const(100_000_000)
_WORST_UM = const(10_000_000)
_TURNING_RADIUS_M = const(2)  # on a wider curve, heading error is not put down to turning


class Drift:
    def __init__(self, config: "Config") -> None:
        self.um_per_m = 0  # position error for each metre driven
        self.urad_per_turn = 0  # positive when the robot turns more than odometry says
        self.warning = 0
        self.fixes = Ring(_STORED, FIX_HEADING + 1)
        self._config = config
        self._reckoning = Correction()  # from the fix that began the stretch
        self._reckoned = Pose()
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

    def add(
        self,
        odom: Pose,
        x_um: int,
        y_um: int,
        heading_urad: int,
        driven_um: int,
        outbox: "Outbox",
    ) -> None:
        """Take an accepted fix, odometry at its stamp, and the distance since the fix before."""
        fixes = self.fixes
        words = fixes.words
        last = fixes.newest
        first = not fixes.count
        self._apart_um = apart_um = min(self._apart_um + min(driven_um, _LONGEST_UM), _LONGEST_UM)
        turn_urad = wrap_angle(odom.heading_urad - words[last + ODOM_HEADING])
        if not first and apart_um < _APART_UM and abs(turn_urad) < _APART_URAD:
            return
        error_urad = wrap_angle(heading_urad - words[last + FIX_HEADING] - turn_urad)
        slot = fixes.claim(odom.stamp_us, odom.lap)
        if slot < 0:
            return
        words[slot + ODOM_X] = odom.x_um
        words[slot + ODOM_Y] = odom.y_um
        words[slot + ODOM_HEADING] = odom.heading_urad
        words[slot + FIX_X] = x_um
        words[slot + FIX_Y] = y_um
        words[slot + FIX_HEADING] = heading_urad
        self._apart_um = 0

        changed = False
        if not first:
            if abs(turn_urad) * _TURNING_RADIUS_M >= apart_um:
                changed = self._add_turn(turn_urad, error_urad)
            self._stretch_um += apart_um
            if self._stretch_um >= _STRETCH_UM:
                self._end_stretch(odom, x_um, y_um)
                changed = first = True
        if first:
            self._stretch_um = 0
            turn_urad = heading_urad - odom.heading_urad
            self._reckoning.anchor(odom.x_um, odom.y_um, x_um, y_um, turn_urad)
        if changed:
            self._report(outbox)

    def _add_turn(self, turn_urad: int, error_urad: int) -> bool:
        self._bend_urad += abs(turn_urad)
        self._turned_urad += abs(turn_urad)
        self._error_urad += error_urad if turn_urad > 0 else -error_urad
        if self._bend_urad < PI_URAD:
            return False
        self.urad_per_turn = muldiv(self._error_urad, TURN_URAD, self._turned_urad)
        self._bend_urad = 0
        self._turned_urad -= self._turned_urad >> 2
        self._error_urad -= self._error_urad >> 2
        return True

    def _end_stretch(self, odom: Pose, x_um: int, y_um: int) -> None:
        reckoned = self._reckoned
        self._reckoning.apply(odom.x_um, odom.y_um, 0, reckoned)
        self._driven_um += self._stretch_um - (self._driven_um >> 2)
        self._error_um += hypot(
            clamp(x_um - reckoned.x_um, -_WORST_UM, _WORST_UM),
            clamp(y_um - reckoned.y_um, -_WORST_UM, _WORST_UM),
        ) - (self._error_um >> 2)
        self.um_per_m = muldiv(self._error_um, MICRO, self._driven_um)

    def _report(self, outbox: "Outbox") -> None:
        self.warning = 0
        if self.um_per_m > self._config.drift_um_per_m:
            self.warning = PER_METRE
        if abs(self.urad_per_turn) > self._config.drift_urad_per_turn:
            self.warning |= PER_TURN
        start = outbox.add(codes.EVENT_DRIFT, 3)
        pack_into("<3i", outbox.data, start, self.um_per_m, self.urad_per_turn, self.warning)
