"""Whether the robot has arrived: its wheels are measured to rest, within the node's tolerance.

A robot that rests short of the node drives on, and one that faces wrongly turns again. It backs up
only where `goal.retries` allows that.

Range budget: the error is from a node within 500 m, and the timers stop at a few seconds.
"""

from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import clamp, hypot, larger_size

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.motion.follower import Follower
    from trundle.planning.route import Node
    from trundle.planning.smoother import Smoother

# Verdicts.
NOT_YET = const(0)
ARRIVED = const(1)
MISSED = const(2)

_TOLERANCE_UM = const(25_000)
_TOLERANCE_URAD = const(52_360)
_STRAIGHT_URAD = const(4000)  # a heading further off than this gets one last turn
_STILL_UM = const(400)
_STILL_US = const(100_000)
_PATIENCE_US = const(5_000_000)  # for wheels that do not come to rest
_CORRECTIONS = const(3)
_FURTHEST_UM = const(700_000_000)


class Arrival:
    def __init__(self, config: "Config", follower: "Follower", smoother: "Smoother") -> None:
        estimate = follower.estimate
        self.follower = follower
        self.smoother = smoother
        self.retries = config.goal_retries
        self.tolerance_um = config.goal_um
        self.strict = config.goal_um != UNSET
        if not self.strict:
            self.tolerance_um = _TOLERANCE_UM + estimate.count_um
        self.tolerance_urad = config.goal_urad
        if config.goal_urad == UNSET:
            self.tolerance_urad = _TOLERANCE_URAD + estimate.count_urad
        self.straight_urad = max(_STRAIGHT_URAD, estimate.count_urad)
        # An encoder may flicker by one count. To see 20 mm/s, a coarse one needs more time.
        self.still_um = max(_STILL_UM, estimate.count_um)
        self.still_us = _STILL_US + 2 * config.period_us + 50 * estimate.count_um
        self.error_um = self.error_urad = 0
        self.restart()

    def restart(self) -> None:
        """For another node, or for this one after a fault."""
        self._corrections = self._retried = 0
        self._trimmed = False
        self.moving()

    def moving(self) -> None:
        self._left_um = self._right_um = self._rest_us = self._waited_us = 0

    def judge(self, node: "Node", dt_us: int, sighted: bool) -> int:
        """Call it each tick in which the follower stands at the node."""
        follower = self.follower
        estimate = follower.estimate
        error_urad = self.error_urad = follower.goal_error_urad()
        rests = self._rests(dt_us) and sighted
        patient = self._waited_us < _PATIENCE_US
        if patient and (not rests or estimate.shift_unconfirmed):
            return NOT_YET
        at_goal = follower.path.head is follower.path.tail
        if rests and at_goal and not self._trimmed:
            self._trimmed = True
            if abs(error_urad) > self.straight_urad + 2 * estimate.jitter_urad:
                follower.turn_by(-error_urad)
                self.moving()
                return NOT_YET

        x_um = clamp(estimate.x_um - node.x_um, -_FURTHEST_UM, _FURTHEST_UM)
        y_um = clamp(estimate.y_um - node.y_um, -_FURTHEST_UM, _FURTHEST_UM)
        if node is follower.route.tail:
            x_um -= follower.route.off_x_um
            y_um -= follower.route.off_y_um
        self.error_um = hypot(x_um, y_um)
        tolerance_um = self.tolerance_um if node.tolerance_um == UNSET else node.tolerance_um
        # Noisy fixes move the estimate of a robot that stands. A stated tolerance is still strict.
        strict = self.strict or node.tolerance_um != UNSET
        near = self.error_um <= tolerance_um + (0 if strict else estimate.jitter_um)
        facing = node.heading_urad == UNSET or not at_goal or abs(error_urad) <= self.tolerance_urad
        if not rests:
            return MISSED
        if near and facing:
            return ARRIVED
        self.moving()
        if self._corrections < _CORRECTIONS:
            self._corrections += 1
            if near:
                follower.turn_by(-error_urad)
            if near or follower.drive_on(tolerance_um // 4):
                return NOT_YET
        if not near and self._retried < self.retries and self.smoother.retry(node, self.error_um):
            self._retried += 1
            self._corrections = 0
            self._trimmed = False
            return NOT_YET
        return MISSED

    def _rests(self, dt_us: int) -> bool:
        estimate = self.follower.estimate
        self._left_um += estimate.left_um
        self._right_um += estimate.right_um
        self._waited_us = min(self._waited_us + dt_us, _PATIENCE_US)
        self._rest_us = min(self._rest_us + dt_us, _PATIENCE_US)
        if larger_size(self._left_um, self._right_um) > self.still_um:
            self._left_um = self._right_um = self._rest_us = 0
        return self._rest_us >= self.still_us and self._waited_us > 3 * self.follower.lag.lag_us
