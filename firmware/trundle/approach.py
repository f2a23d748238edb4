"""How near a corner a moving robot can still begin to turn."""

from trundle.compat import TYPE_CHECKING
from trundle.fixed import micro

if TYPE_CHECKING:
    from trundle.speeds import Speeds


class Approach:
    """The robot's way to an apex, at the moment when the corner there is decided.

    Only a corner at what was the end of the route can be late. Before any other the path ends
    until the corner is laid, so the robot is ready to stop short of it.
    """

    def __init__(self, speeds: "Speeds") -> None:
        self.speeds = speeds
        self.leg_um = 0  # from the end of the corner before
        self.ahead_um = 0  # from the follower's cursor
        self.speed_um_s = 0

    def room_um(self) -> int:
        """l_in: from the robot, which trails the cursor, or from the corner before."""
        trail_um = micro(self.speed_um_s, self.speeds.config.motor_lag_us)
        return min(self.leg_um, self.ahead_um + trail_um)

    def earliest_um(self, entry_um_s: int, curve_um: int, ticks: int) -> int:
        """How far before the apex a curve may begin, if it is laid within `ticks`.

        The robot has to brake to the curve's entry speed, be able to stop within `curve_um` more,
        and start to steer one preview early.
        """
        speed_um_s = self.speed_um_s
        if not speed_um_s:
            return min(self.leg_um, self.ahead_um)
        speeds = self.speeds
        ahead_um = self.ahead_um - micro(speed_um_s, ticks * speeds.config.period_us)
        # Never below zero: however long this takes, the robot stays ready to stop at the apex.
        spare_um = max(ahead_um - speeds.stopping_um(speed_um_s), 0)
        return min(
            self.leg_um,
            spare_um + min(speeds.stopping_um(entry_um_s), curve_um),
            ahead_um - micro(min(speed_um_s, entry_um_s), speeds.preview_us),
        )
