"""Whether a robot that rests at a node has arrived there.

Range budget: the error is measured from a node within 500 m.
"""

from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import clamp, cos_q, dot, hypot, muldiv, sin_q

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.estimate.record import Estimate
    from trundle.planning.route import NodeQueue, QueuedNode

# The verdicts.
ARRIVED = const(0)
WRONG_HEADING = const(1)  # The position is within its tolerance, but the heading is not.
WRONG_POSITION = const(2)

_TOLERANCE_URAD = const(52_360)
_FURTHEST_UM = const(700_000_000)


class Arrival:
    def __init__(self, config: "Config", route: "NodeQueue", estimate: "Estimate") -> None:
        self.error_um = 0  # The distance from the node, at the last verdict.
        self._route = route
        self._estimate = estimate
        self._configured = config.goal_um != UNSET
        self._tolerance_urad = config.goal_urad
        if config.goal_urad == UNSET:
            self._tolerance_urad = _TOLERANCE_URAD + estimate.count_urad

    def tolerance_um(self, node: "QueuedNode") -> int:
        """The default is one encoder count more than the planner counts on."""
        tolerance_um = self._route.tolerance_um(node.tolerance_um)
        return tolerance_um + self._estimate.count_um if self._is_default(node) else tolerance_um

    def judge(self, node: "QueuedNode", error_urad: int, at_end: bool) -> int:
        """The verdict on the present pose. The heading counts only at the end of the path."""
        route = self._route
        estimate = self._estimate
        x_um = clamp(estimate.x_um - node.x_um, -_FURTHEST_UM, _FURTHEST_UM)
        y_um = clamp(estimate.y_um - node.y_um, -_FURTHEST_UM, _FURTHEST_UM)
        if node is route.tail:  # The goal that was asked for may lie a little beside this node.
            x_um -= route.off_x_um
            y_um -= route.off_y_um
        error_um = self.error_um = hypot(x_um, y_um)
        allowed_um = self.tolerance_um(node)
        jitter_um = estimate.jitter_um
        if jitter_um and self._is_default(node) and error_um > allowed_um:
            # Noisy fixes move the estimate of a robot at rest, so the default tolerance grows with
            # their noise. Sideways it grows more, as driving on cannot remove what the last fixes
            # reveal there. A tolerance that the user has stated never grows.
            heading_urad = estimate.heading_urad
            aside_um = abs(dot(x_um, y_um, -sin_q(heading_urad), cos_q(heading_urad)))
            allowed_um += jitter_um + muldiv(min(jitter_um, allowed_um), aside_um, error_um)
        if error_um > allowed_um:
            return WRONG_POSITION
        if at_end and node.heading_urad != UNSET and abs(error_urad) > self._tolerance_urad:
            return WRONG_HEADING
        return ARRIVED

    def _is_default(self, node: "QueuedNode") -> bool:
        return not self._configured and node.tolerance_um == UNSET
