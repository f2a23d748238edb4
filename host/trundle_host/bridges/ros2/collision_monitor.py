"""Nav2's collision monitor, which can only pass a velocity on, lower it, or make it zero.

The node tells it how the robot wants to move, and drives a path only while answers come back.
"""

import math

from trundle_host.client import Robot, State
from trundle_host.settings import Settings

_LEAD_S = 0.3  # It asks for the speed that it could have this much later, so an echo is no limit.
_SPEED_STEP_M_S = 0.01


class CollisionMonitor:
    def __init__(self, robot: Robot, settings: Settings, patience_s: float) -> None:
        self.speed_m_s: float | None = None  # the most that its last answer allows
        self._robot = robot
        self._top_m_s = settings.limits.speed_m_s
        self._lead_m_s = settings.limits.accel_m_s2 * _LEAD_S
        self._timeout_s = settings.safety.jog_timeout_s
        self._patience_s = patience_s
        self.restart()

    def restart(self) -> None:
        """No path is being driven, so the next needs an answer of its own."""
        self._allowed_until_s = -math.inf
        self._waits_since_s: float | None = None
        self.speed_m_s = None

    def question(self, state: State) -> tuple[float, float]:
        """The speed and the turn rate to publish. Both zero would come back as a stop."""
        if state.w_rad_s and not state.v_m_s:
            return 0.0, state.w_rad_s
        speed_m_s = min(abs(state.v_m_s) + self._lead_m_s, self._top_m_s)
        return math.copysign(speed_m_s, state.v_m_s), state.w_rad_s

    def take_answer(self, v_m_s: float, w_rad_s: float) -> None:
        allows = (v_m_s or w_rad_s) and math.isfinite(v_m_s + w_rad_s)
        self._allowed_until_s = self._robot.monotonic() + self._timeout_s if allows else -math.inf
        if allows and v_m_s:
            # Few different limits make few commands. A very low one is kept as it is.
            self.speed_m_s = round(abs(v_m_s) / _SPEED_STEP_M_S) * _SPEED_STEP_M_S or abs(v_m_s)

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
