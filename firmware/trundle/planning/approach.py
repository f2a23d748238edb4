"""How near a corner a moving robot can still begin to turn.

Range budget: lengths are at most 951 m, speeds 3 m/s and times 2 s.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import mul_micro, muldiv

if TYPE_CHECKING:
    from trundle.planning.speeds import Speeds

_TICKS_TO_PLAN = const(5)  # An arc is on the path this many ticks after its node has come.


class Approach:
    """The robot's way to an apex, at the moment when the corner there is decided.

    A corner can be late only where the route was extended, so that its goal became a corner. At
    any other corner the path ends earlier until the corner is laid. The robot is then ready to
    stop short of it, so its speed counts as zero.
    """

    def __init__(self, speeds: "Speeds") -> None:
        self.speeds = speeds
        self.leg_um = 0  # The distance to the apex from the end of the previous corner.
        self.ahead_um = 0  # The distance to the apex from the follower's cursor.
        self.speed_um_s = 0

    def room_um(self) -> int:
        """l_in: the way to the apex from the robot or the previous corner, whichever is less."""
        # The robot trails the cursor by its lag.
        trail_um = mul_micro(self.speed_um_s, self.speeds.config.motor_lag_us)
        return min(self.leg_um, self.ahead_um + trail_um)

    def earliest_um(self, entry_um_s: int, curve_um: int, ticks: int) -> int:
        """How far before the apex a curve may begin, if it is laid within `ticks`.

        The robot has to brake to the curve's entry speed, and be able to stop within `curve_um`.
        """
        if not self.speed_um_s:
            return min(self.leg_um, self.ahead_um)
        within_um = min(self.speeds.stopping_um(entry_um_s) + self._grace_um(entry_um_s), curve_um)
        return min(self._spare_um(ticks) + within_um, self._steerable_um(entry_um_s, ticks))

    def smaller_um(self, tangent_um: int, entry_um_s: int, arc_um: int) -> int:
        """The tangent to try next, after one that came too late.

        An arc's stopping distance shrinks in step with its tangent, t' / t, so the robot can brake
        for it where t' = spare + within × t' / t.
        """
        within_um = min(self.speeds.stopping_um(entry_um_s), arc_um)
        smaller_um = min(self._steerable_um(entry_um_s, 3), tangent_um - tangent_um // 32 - 1)
        if within_um < tangent_um:
            spare_um = self._spare_um(3) + self._grace_um(entry_um_s) * 3 // 4
            smaller_um = min(smaller_um, muldiv(spare_um, tangent_um, tangent_um - within_um))
        return smaller_um

    def _spare_um(self, ticks: int) -> int:
        """The distance that is left over after driving for `ticks` and then braking to a stop.

        It is never negative, because the robot stays ready to stop however long planning takes.
        """
        run_um = mul_micro(self.speed_um_s, ticks * self.speeds.config.period_us)
        return max(self.ahead_um - run_um - self.speeds.braking_um(self.speed_um_s), 0)

    def _steerable_um(self, entry_um_s: int, ticks: int) -> int:
        """The longest tangent that the steering can follow, as it starts one preview earlier."""
        speeds = self.speeds
        run_um = mul_micro(self.speed_um_s, ticks * speeds.config.period_us)
        preview_um = mul_micro(min(self.speed_um_s, entry_um_s), speeds.preview_us)
        return min(self.leg_um, self.ahead_um - run_um - preview_um)

    def _grace_um(self, entry_um_s: int) -> int:
        """How far braking may run on into a curve, while the turn rate is still ramping up.

        This makes up for the distance lost to lag and to planning. So a robot gets its arc if it
        could have braked for it from where it really was when the node came.
        """
        config = self.speeds.config
        lost_um = mul_micro(
            self.speed_um_s, config.motor_lag_us + _TICKS_TO_PLAN * config.period_us
        )
        return min(lost_um, mul_micro(entry_um_s, 2 * self.speeds.preview_us))
