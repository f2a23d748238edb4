"""The fixed queue of route nodes."""

from trundle import codes
from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.config import LARGEST_RADIUS_UM, LONGEST_EDGE_UM, WORKSPACE_UM
from trundle.fixed import LARGEST, PI_URAD, TURN_URAD, atan2, cos_q, dot, hypot, sin_q, wrap_angle

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.config import Config

SLACK_UM = const(100)  # lengths this close are equal
SLOWEST_UM_S = const(1000)
UNKNOWN = const(0x3FFF_FFFF)  # the allowance of an edge with no clearance: more than any deviation


class Node:
    """A node, the leg that arrives at it, and the fillet that it would like."""

    next: "Node"
    previous: "Node"

    def __init__(self) -> None:
        self.first = self.last = -1  # indices on the route: repeats of a node share it
        self.x_um = self.y_um = 0
        self.stop = False
        self.heading_urad = UNSET
        self.radius_um = self.fallback = 0
        self.tolerance_um = UNSET

        self.reverse = False
        self.speed_um_s = 0
        self.allowance_um = UNKNOWN  # how far from the leg a plan may take the robot's centre
        self.length_um = self.course_urad = self.x_q = self.y_q = 0

        self.serial = 0  # of the leg's line on the path, once that is laid

        self.turn_urad = 0
        self.tangent_um = 0  # at the radius asked; 0 where no arc is wanted
        self.least_um = 0  # the tangent at the smallest radius that the fallback allows
        self.clear_um = 0  # the longest tangent that keeps the clearance

    def facing_urad(self) -> int:
        """The robot's heading as it arrives."""
        return wrap_angle(self.course_urad + PI_URAD) if self.reverse else self.course_urad

    def leaving_urad(self) -> int:
        """The robot's heading once it has done what the node asks."""
        return self.facing_urad() if self.heading_urad == UNSET else self.heading_urad

    def measure_leg(self, before: "Node") -> None:
        dx_um = self.x_um - before.x_um
        dy_um = self.y_um - before.y_um
        if abs(dx_um) + abs(dy_um) <= SLACK_UM:
            # A leg of no length has no direction of its own, so the robot stands as it stood.
            self.reverse = before.reverse
            self.course_urad = wrap_angle(before.leaving_urad() - PI_URAD * before.reverse)
            dx_um = dy_um = 0
        else:
            self.course_urad = atan2(dy_um, dx_um)
        self.x_q = cos_q(self.course_urad)
        self.y_q = sin_q(self.course_urad)
        self.length_um = dot(dx_um, dy_um, self.x_q, self.y_q)


class Route:
    """Holds the nodes that the robot has not passed, in a ring made at start-up."""

    def __init__(self, config: "Config") -> None:
        self.config = config
        # Two spare: the start, or the node just passed, still gives the first leg its origin.
        nodes = [Node() for _ in range(config.queue_nodes + 2)]
        for index, node in enumerate(nodes):
            node.previous = nodes[index - 1]
            node.previous.next = node
        self.start = self.tail = nodes[0]
        self.passed = -1  # the index of the last node passed
        self.more = False  # the host has promised another node

    def clear(self, x_um: int, y_um: int, heading_urad: int) -> None:
        start = self.start = self.tail
        start.first = start.last = self.passed = -1
        start.x_um = x_um
        start.y_um = y_um
        start.heading_urad = heading_urad
        start.reverse = False
        self.more = True

    def add(self, words: "Sequence[int]") -> int:
        """Take the words of a NODE command. Returns ACCEPTED, or why not."""
        config = self.config
        tail = self.tail
        index, x_um, y_um = words[1], words[2], words[3]
        flags, radius_um, fallback = words[4], words[5], words[6]
        heading_urad, speed_um_s, clearance_um = words[7], words[8], words[9]
        tolerance_um = words[10]
        if index != tail.last + 1:
            return codes.REFUSED_OUT_OF_ORDER
        if index - self.passed > config.queue_nodes:
            return codes.REFUSED_QUEUE_FULL
        if not (
            -WORKSPACE_UM <= x_um <= WORKSPACE_UM
            and -WORKSPACE_UM <= y_um <= WORKSPACE_UM
            and _within_reach(x_um - tail.x_um, y_um - tail.y_um)
            and (radius_um == UNSET or 0 <= radius_um <= LARGEST_RADIUS_UM)
            and (fallback == UNSET or 0 <= fallback <= codes.FALLBACK_CHORD)
            and (heading_urad == UNSET or -TURN_URAD <= heading_urad <= TURN_URAD)
            and (speed_um_s == UNSET or speed_um_s >= SLOWEST_UM_S)
            and (clearance_um == UNSET or 0 <= clearance_um < LARGEST)
            and (tolerance_um == UNSET or tolerance_um > 0)
        ):
            return codes.REFUSED_OUT_OF_RANGE

        stop = bool(flags & codes.NODE_STOP) or heading_urad != UNSET or radius_um == 0
        repeat = index > 0 and abs(x_um - tail.x_um) + abs(y_um - tail.y_um) <= SLACK_UM
        if clearance_um == UNSET:
            clearance_um = config.clearance_um
        allowance_um = UNKNOWN
        if clearance_um != UNSET:
            allowance_um = clearance_um - config.footprint_um - config.margin_um
        if allowance_um < 0:
            if index > 0 and not repeat:
                return codes.REFUSED_TOO_NARROW
            allowance_um = 0

        # A repeat with a stop or a heading on either side is a step of its own.
        if stop or tail.stop or not repeat:
            tail = self.tail = tail.next
            tail.first = index
            tail.serial = 0
            tail.x_um = x_um
            tail.y_um = y_um
            tail.stop = stop or repeat
            tail.heading_urad = UNSET if heading_urad == UNSET else wrap_angle(heading_urad)
            tail.radius_um = config.radius_um
            tail.fallback = config.fallback
            tail.tolerance_um = UNSET
            tail.reverse = bool(flags & codes.NODE_REVERSE)
            tail.speed_um_s = config.speed_um_s
            if speed_um_s != UNSET and speed_um_s < config.speed_um_s:
                tail.speed_um_s = speed_um_s
            tail.allowance_um = allowance_um
        tail.last = index
        if radius_um != UNSET:
            tail.radius_um = radius_um
        if fallback != UNSET:
            tail.fallback = fallback
        if tolerance_um != UNSET:
            tail.tolerance_um = tolerance_um
        self.more = bool(flags & codes.NODE_MORE)
        return codes.ACCEPTED

    def find(self, index: int) -> Node:
        """The node with this index, which must be held and not yet passed."""
        node = self.tail
        while node.first > index:  # backwards, as the free slots still hold older routes
            node = node.previous
        return node


def _within_reach(dx_um: int, dy_um: int) -> bool:
    if abs(dx_um) > LONGEST_EDGE_UM or abs(dy_um) > LONGEST_EDGE_UM:
        return False
    return abs(dx_um) + abs(dy_um) <= LONGEST_EDGE_UM or hypot(dx_um, dy_um) <= LONGEST_EDGE_UM
