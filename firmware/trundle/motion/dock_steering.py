"""The three moves of docking: along the dock's axis, straight on, and a small turn on the spot.

Along the axis, the robot aims at a point on it that lies half a *horizon* H ahead:

    aim = -2 × aside / H        curvature = 6 × (aim - heading) / H

The horizon is a share of the way that is left. So the robot steers gently while its sightings are
coarse, and its offset and its heading both reach zero before the dock.

Range budget: the robot is within 60 m of the dock, and the horizon is at most 2 m.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, atan2, clamp, mul_micro, muldiv, sqrt_product, wrap_angle

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.estimate.record import DockEstimate, Estimate
    from trundle.motion.lag import LagCompensator
    from trundle.motion.limiter import Limiter

_STRAIGHT_UM = const(30_000)  # Over this last stretch the robot only holds the dock's heading.
_SHORTEST_HORIZON_UM = const(160_000)
_LONGEST_HORIZON_UM = const(2_000_000)
_OFF_MARKER_URAD = const(300_000)  # It aims within this of the marker, to keep that in view.
_FULL_SPEED_URAD = const(350_000)  # A robot that points further than this from its aim slows down,
_STANDING_URAD = const(850_000)  # and from here on it only turns.
# A slow end gives more of the nearest sightings, and a heavy robot does not overshoot.
_BRAKE_UM_S2 = const(150_000)
_TRIM_URAD_S2 = const(1_000_000)
_REACHED_UM = const(300)
_REACHED_URAD = const(500)


class DockSteering:
    def __init__(
        self,
        config: "Config",
        estimate: "Estimate",
        limiter: "Limiter",
        lag: "LagCompensator",
        response_us: int,
    ) -> None:
        """`response_us` is the shortest time constant that this robot's heading can be given."""
        self._dock: DockEstimate = estimate.dock
        self._limiter = limiter
        self._lag = lag
        self._response_us = response_us
        self._top_um_s = config.dock_speed_um_s
        self._turn_accel_urad_s2 = config.turn_accel_urad_s2
        self._reached_um = max(_REACHED_UM, estimate.count_um // 4)
        self._reached_urad = max(_REACHED_URAD, estimate.count_urad // 2)

    def run_um(self, sense: int, end_um: int) -> int:
        """The way left to `end_um` on the axis. `sense` is 1 forwards, and -1 backwards."""
        return sense * (end_um - self._dock.x_um - self._lag.ahead_um)

    def has_reached(self, run_um: int) -> bool:
        return run_um <= self._reached_um

    def drive(self, sense: int, run_um: int, cap_um_s: int, aim_urad: int, dt_us: int) -> None:
        """One tick towards a stop `run_um` away, steering to the heading `aim_urad`."""
        limiter = self._limiter
        run_um -= mul_micro(limiter.speed_um_s, dt_us) // 2
        speed_um_s = min(cap_um_s, self._top_um_s)
        brake_um_s2 = min(limiter.speeds.brake_um_s2, _BRAKE_UM_S2)
        speed_um_s = min(speed_um_s, sqrt_product(2 * brake_um_s2, run_um))
        off_urad = wrap_angle(aim_urad - self._heading_urad())
        share = muldiv(_STANDING_URAD - abs(off_urad), MICRO, _STANDING_URAD - _FULL_SPEED_URAD)
        share = clamp(share, 0, MICRO)
        # The turn rate is proportional to speed. The robot slows down in order to turn, so use the
        # speed that it has given up if that is higher.
        pace_um_s = max(limiter.speed_um_s, mul_micro(speed_um_s, MICRO - share))
        spin_urad_s = muldiv(abs(off_urad), 6 * pace_um_s, self._horizon_um(run_um))
        spin_urad_s = min(spin_urad_s, sqrt_product(self._turn_accel_urad_s2, abs(off_urad)))
        spin_urad_s = min(spin_urad_s, limiter.capped_spin_urad_s)
        if limiter.jerk_limited:
            limiter.jerk.run_um = run_um
            limiter.jerk.floor_um = 0
        w_urad_s = spin_urad_s if off_urad > 0 else -spin_urad_s
        w_urad_s -= mul_micro(limiter.v_um_s, self._dock.veer_urad_m)
        limiter.step(sense * mul_micro(speed_um_s, share), w_urad_s, dt_us)

    def aim_urad(self, sense: int, run_um: int) -> int:
        """The heading that leads onto the axis."""
        if run_um <= _STRAIGHT_UM:
            return 0
        dock = self._dock
        aside_um = sense * (dock.y_um + mul_micro(self._lag.ahead_um, dock.heading_urad))
        marker_urad = atan2(-aside_um, run_um + max(sense * dock.marker_x_um, 0))
        aim_urad = atan2(-aside_um, self._horizon_um(run_um) // 2)
        return clamp(aim_urad, marker_urad - _OFF_MARKER_URAD, marker_urad + _OFF_MARKER_URAD)

    def trim(self, sense: int, cap_um_s: int, dt_us: int) -> bool:
        """One tick of a turn to the dock's heading, leftwards if `sense` is 1. False once done."""
        limiter = self._limiter
        left_urad = -sense * self._heading_urad()
        spin_urad_s = 0
        if left_urad > self._reached_urad and cap_um_s:
            left_urad -= mul_micro(abs(limiter.w_urad_s), dt_us) // 2
            spin_urad_s = sqrt_product(min(self._turn_accel_urad_s2, _TRIM_URAD_S2), left_urad)
        limiter.step(0, sense * min(spin_urad_s, limiter.capped_spin_urad_s), dt_us)
        return left_urad > self._reached_urad or limiter.w_urad_s != 0

    def _heading_urad(self) -> int:
        """The heading that the robot will have once the lagging wheels have caught up."""
        return wrap_angle(self._dock.heading_urad + self._lag.turn_urad)

    def _horizon_um(self, run_um: int) -> int:
        shortest_um = 6 * mul_micro(self._limiter.speed_um_s, self._response_us)
        horizon_um = min((run_um - _STRAIGHT_UM) * 3 // 5, _LONGEST_HORIZON_UM)
        return max(horizon_um, max(shortest_um, _SHORTEST_HORIZON_UM))
