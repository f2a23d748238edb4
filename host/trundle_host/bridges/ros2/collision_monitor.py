"""Nav2's collision monitor, which can only pass a velocity on, lower it, or make it zero.

The node tells it how the robot wants to move, and drives a path only while answers come back.
"""

import math

from trundle_host.client import Robot, State
from trundle_host.model.footprint import Footprint
from trundle_host.settings import Settings

# The node asks for the speed that the robot could have this much later. So an answer that repeats
# the question does not keep the robot from gaining speed.
_LEAD_S = 0.3
_SPEED_STEP_M_S = 0.01
_LATEST_ANSWER_S = 1.0  # An answer may come this long after its question has timed out.


class CollisionMonitor:
    def __init__(self, robot: Robot, settings: Settings, patience_s: float) -> None:
        self.speed_m_s: float | None = None  # the most that its last answer allows
        self._robot = robot
        self._top_m_s = settings.limits.speed_m_s
        self._lead_m_s = settings.limits.accel_m_s2 * _LEAD_S
        self._top_rad_s = settings.limits.turn_rad_s
        self._lead_rad_s = settings.limits.turn_accel_rad_s2 * _LEAD_S
        self._own_footprint = Footprint.of(settings.config())
        self._half_track_m = settings.robot.track_m / 2
        self._timeout_s = settings.safety.jog_timeout_s
        self._patience_s = patience_s
        self._asked_s = -math.inf
        self.restart()

    def restart(self) -> None:
        """No path is being driven, so the next needs an answer of its own."""
        self._allowed_until_s = -math.inf
        self._waits_since_s: float | None = None
        self.speed_m_s = None

    def question(self, state: State) -> tuple[float, float]:
        """The speed and the turn rate to publish. Both zero would come back as a stop."""
        self._asked_s = self._robot.monotonic()
        if state.w_rad_s and not state.v_m_s:
            rate_rad_s = min(abs(state.w_rad_s) + self._lead_rad_s, self._top_rad_s)
            return 0.0, math.copysign(rate_rad_s, state.w_rad_s)
        speed_m_s = min(abs(state.v_m_s) + self._lead_m_s, self._top_m_s)
        return math.copysign(speed_m_s, state.v_m_s), state.w_rad_s

    def take_answer(self, v_m_s: float, w_rad_s: float) -> None:
        allows = (v_m_s or w_rad_s) and math.isfinite(v_m_s + w_rad_s)
        self._allowed_until_s = self._robot.monotonic() + self._timeout_s if allows else -math.inf
        if allows:
            speed_m_s = abs(v_m_s) or abs(w_rad_s) * self._turning_m()
            # Rounding saves a command for each small change. A very low limit is kept as it is.
            self.speed_m_s = round(speed_m_s / _SPEED_STEP_M_S) * _SPEED_STEP_M_S or speed_m_s

    @property
    def may_still_answer(self) -> bool:
        """Whether a velocity that comes now may be the node's own last question, passed on."""
        return self._robot.monotonic() < self._asked_s + self._timeout_s + _LATEST_ANSWER_S

    @property
    def allows_driving(self) -> bool:
        """Silence is a stop too: the monitor repeats its zero only for a second or two."""
        return self._robot.monotonic() < self._allowed_until_s

    def is_out_of_patience(self, state: State) -> bool:
        """Call it at each step of a path. Time in which a stop holds does not count."""
        crawls = self.speed_m_s is not None and self.speed_m_s <= _SPEED_STEP_M_S
        if state.held or (self.allows_driving and not crawls):
            self._waits_since_s = None
        elif self._waits_since_s is None:
            self._waits_since_s = state.monotonic_s
        since_s = self._waits_since_s
        return since_s is not None and state.monotonic_s - since_s > self._patience_s

    def _turning_m(self) -> float:
        """In a turn on the spot, a speed limit applies this far from the middle of the axle."""
        footprint = self._robot.health.footprint or self._own_footprint
        return max(footprint.turning_m, self._half_track_m)
