"""Finishes the drive to a node: waits for the wheels to rest, and acts on the arrival's verdict.

A robot that rests short of the node drives on, and one that faces the wrong way turns again. It
backs up for another approach only where `goal.retries` allows that.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import wrap_angle
from trundle.motion.arrival import ARRIVED, WRONG_HEADING, Arrival
from trundle.motion.rest import REST_TIMEOUT_US, RestWatch
from trundle.planning.footprint import SLIGHT_URAD

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.estimate.record import Estimate
    from trundle.motion.follower import Follower
    from trundle.planning.planner import Planner
    from trundle.planning.route import QueuedNode

# The results of a step.
SETTLING = const(0)
SETTLED = const(1)
MISSED = const(2)

_ALIGNED_URAD = const(4000)  # A heading that is further off than this gets one last turn.
_FIXES_US = const(330_000)  # Noisy fixes need this long to show where the robot rests.
_MOST_CORRECTIONS = const(3)  # in each approach


class Settler:
    def __init__(
        self, config: "Config", planner: "Planner", follower: "Follower", estimate: "Estimate"
    ) -> None:
        self.error_um = self.error_urad = 0  # These are valid once it has settled or missed.
        self._planner = planner
        self._follower = follower
        self._estimate = estimate
        self._arrival = Arrival(config, planner.route, estimate)
        self._most_retries = config.goal_retries
        self._aligned_urad = max(_ALIGNED_URAD, estimate.count_urad)
        self.rest = RestWatch(config, estimate, follower.lag)
        self.restart()

    def restart(self) -> None:
        """Start again, for another node or for this one after a fault."""
        self._corrections = self._retries = 0
        self._aligned = False
        self.rest.restart()

    def step(self, node: "QueuedNode", dt_us: int, encoders_valid: bool) -> int:
        """Call this in each tick in which the follower stands at the node."""
        path = self._planner.path
        at_end = path.head is path.tail
        self.error_urad = self._follower.goal_error_urad()
        rest = self.rest
        rests = rest.step(dt_us) and encoders_valid
        estimate = self._estimate
        # Rejected fixes that agree with each other say that the robot is somewhere else.
        measured = rests and estimate.outliers < 2
        may_shift = estimate.shift_unconfirmed or estimate.shift_waits
        if rest.waited_us < REST_TIMEOUT_US and (not measured or may_shift):
            return SETTLING
        if measured and at_end and self._align():
            return SETTLING
        if measured and estimate.jitter_um and rest.rest_us < _FIXES_US:
            return SETTLING
        verdict = self._arrival.judge(node, self.error_urad, at_end)
        self.error_um = self._arrival.error_um
        if not measured:
            return MISSED
        if verdict == ARRIVED:
            return SETTLED
        self.rest.restart()
        return SETTLING if self._correct(node, verdict) else MISSED

    def _align(self) -> bool:
        """Once in each approach, turn away a small heading error. True if a turn has begun."""
        if self._aligned:
            return False
        self._aligned = True
        if abs(self.error_urad) <= self._aligned_urad + 2 * self._estimate.jitter_urad:
            return False
        self._follower.turn_by(-self.error_urad)
        self.rest.restart()
        return True

    def _correct(self, node: "QueuedNode", verdict: int) -> bool:
        """Begin a move that may bring the robot within tolerance. False if none is left to try."""
        follower = self._follower
        if self._corrections < _MOST_CORRECTIONS:
            self._corrections += 1
            if verdict == WRONG_HEADING:
                follower.turn_by(-self.error_urad)
                return True
            tolerance_um = self._arrival.tolerance_um(node)
            if follower.drive_on(tolerance_um // 4):
                cursor = follower.cursor
                if abs(cursor.across_um) > tolerance_um:
                    # So short a move leaves steering no time, so first point towards the path.
                    aim_urad = -SLIGHT_URAD if cursor.across_um > 0 else SLIGHT_URAD
                    follower.turn_by(wrap_angle(cursor.path_urad + aim_urad - cursor.course_urad))
                    self._aligned = False
                return True
        if verdict == WRONG_HEADING or self._retries >= self._most_retries:
            return False
        if not self._planner.smoother.retry(node, self.error_um):
            return False
        self._retries += 1
        self._corrections = 0
        self._aligned = False
        return True
