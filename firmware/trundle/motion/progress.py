"""How far the robot has got along its route: the last node passed, and the way left to the next.

The follower's cursor runs ahead of the robot by the wheels' lag. So the cursor only says which node
may be next, and the measured pose says when the robot is there. A node is passed when the robot is
level with it, or at the middle of its corner. At a node that asks for a heading, a wait or a hold,
that is once the robot stands there and faces the right way.

Range budget: the robot is within 10 m of a leg of at most 500 m.
"""

from trundle.codes import SEGMENT_LINE, UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST, dot
from trundle.planning.fillet import is_reversal

if TYPE_CHECKING:
    from trundle.estimate.record import Estimate
    from trundle.motion.lag import LagCompensator
    from trundle.planning.planner import Planner
    from trundle.planning.route import QueuedNode

_MOST_NODES = const(6)  # One tick passes at most this many.
_CAUGHT_UP_UM = const(2000)  # Wheels that trail their commands by no more than this have caught up.


class Progress:
    def __init__(self, planner: "Planner", estimate: "Estimate", lag: "LagCompensator") -> None:
        self._planner = planner
        self._route = planner.route
        self._path = planner.path
        self._estimate = estimate
        self._lag = lag
        # Along the leg to the next node. It is LARGEST until that leg is on the path.
        self.to_next_um = 0

    def update(self, cursor_passed: int) -> None:
        """Pass the nodes that the robot has reached. The last node is passed only by arriving."""
        route = self._route
        for _ in range(_MOST_NODES):
            node = route.coming()
            if node is None or not node.serial:
                self.to_next_um = 0 if node is None else LARGEST
                return
            self.to_next_um = self._short_of_um(node, node)
            # A turn to the node's heading is the segment after its leg.
            own_serial = node.serial + int(node.heading_urad != UNSET)
            if self._path.head.serial <= own_serial or node is route.tail:
                return
            if not (self._is_level(node) or (cursor_passed >= node.last and self.caught_up(node))):
                return
            self._planner.pass_nodes(node.last)

    def caught_up(self, node: "QueuedNode") -> bool:
        """Whether the wheels have driven all that they were told to, on the way to this node."""
        lead_um = self._lag.ahead_um
        return (-lead_um if node.reverse else lead_um) <= _CAUGHT_UP_UM

    def _is_level(self, node: "QueuedNode") -> bool:
        # A reversal has no bisector. It is passed once the robot drives the next leg.
        if is_reversal(node):
            head = self._path.head
            return head.kind == SEGMENT_LINE and head.reverse == node.reverse
        # On the corner's bisector, the distances along the two legs are equal and opposite.
        return self.to_next_um <= -self._short_of_um(node, node.next)

    def _short_of_um(self, node: "QueuedNode", leg: "QueuedNode") -> int:
        """From the robot to the node, in the direction of the leg that leads to `leg`."""
        estimate = self._estimate
        return dot(node.x_um - estimate.x_um, node.y_um - estimate.y_um, leg.x_q, leg.y_q)
