"""The fixed queue of route nodes.

Range budget: nodes are within 500 m of the origin, and of the node before.
"""

from trundle import codes
from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.config import GOAL_TOLERANCE_UM, LARGEST_RADIUS_UM, LONGEST_EDGE_UM, WORKSPACE_UM
from trundle.fixed import LARGEST, PI_URAD, TURN_URAD, atan2, cos_q, dot, hypot, sin_q, wrap_angle
from trundle.planning.footprint import Footprint

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.config import Config

SLACK_UM = const(100)  # Lengths that differ by no more than this count as equal.
TINY_LEG_UM = const(25_000)  # The robot does not turn in order to drive a leg shorter than this.
SLOWEST_UM_S = const(1000)
# The allowance of an edge that states no clearance. It is larger than any deviation.
UNKNOWN = const(0x3FFF_FFFF)

_SLOWEST_URAD_S = const(10_000)
_AHEAD_URAD = const(175_000)  # A tiny leg within 10° of the heading is simply driven.
_LONGEST_WAIT_MS = const(86_400_000)


class QueuedNode:
    """A slot of the queue: a node, the leg to it, and the fillet that it asks for."""

    def __init__(self) -> None:
        self.next = self.previous = self  # The queue links its slots into a ring.
        self.first = self.last = -1  # Its indices on the route. Repeats of a node share a slot.
        self.x_um = self.y_um = 0
        self.stop = False
        self.heading_urad = UNSET
        self.radius_um = self.fallback = 0
        self.tolerance_um = UNSET
        self.flags = 0  # The flags of its NODE command.
        self.wait_ms = 0  # The part of its wait that is still to come.
        self.free_um = 0  # The radius of the floor around it that is known to be free.
        self.moved_um = 0  # How far it has been moved, in all, to a goal just beside it.

        self.reverse = False
        self.speed_um_s = 0
        self.turn_urad_s = LARGEST  # The top turn rate on the leg.
        self.allowance_um = UNKNOWN  # How far from the leg a plan may take the robot's centre.
        self.length_um = self.course_urad = self.x_q = self.y_q = 0
        # From a map, for the corner at the start of this leg: the smallest and the largest radius
        # that have room, and the room that is spare beside such an arc.
        self.entry_least_um = self.entry_spare_um = 0
        self.entry_most_um = UNSET

        self.serial = 0  # The serial of the leg's line on the path; 0 until that is laid.

        self.turn_urad = 0
        self.tangent_um = 0  # The tangent at the radius asked for; 0 where no arc is wanted.
        self.least_um = 0  # The tangent at the smallest radius that the fallback allows.
        self.clear_um = 0  # The longest tangent that keeps the clearance.

    def facing_urad(self) -> int:
        """The robot's heading as it arrives."""
        return wrap_angle(self.course_urad + PI_URAD) if self.reverse else self.course_urad

    def leaving_urad(self) -> int:
        """The robot's heading once it has done what the node asks."""
        return self.facing_urad() if self.heading_urad == UNSET else self.heading_urad

    def waits(self) -> bool:
        return self.wait_ms > 0 or self.flags & codes.NODE_HOLD != 0

    def has_work(self) -> bool:
        """Whether it asks for something that must be done at this very place."""
        return self.waits() or self.heading_urad != UNSET or self.tolerance_um != UNSET

    def largest_spin_urad(
        self, footprint: Footprint, before: "QueuedNode", after: "QueuedNode"
    ) -> int:
        """The largest turn on the spot here, between the legs to `before` and to `after`."""
        edge_flags = (before.flags | after.flags) & codes.NODE_EDGE_NO_SPIN
        forbidden = self.flags & codes.NODE_NO_SPIN != 0 or edge_flags != 0
        allowance_um = min(before.allowance_um, after.allowance_um)
        return footprint.largest_spin_urad(self.free_um, allowance_um, forbidden)

    def is_mapped(self) -> bool:
        """Whether the next node carries a map's radii that still hold for this corner.

        They do not hold for the first node, which joining may move, or for a repeated node.
        """
        return self.next.entry_most_um != UNSET and 0 < self.first == self.last

    def measure_leg(self, before: "QueuedNode") -> None:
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


class NodeQueue:
    """Holds the nodes that the robot has not passed, in a ring made at start-up."""

    def __init__(self, config: "Config") -> None:
        self.config = config
        self.footprint = Footprint(config)
        # There are two spare slots, because the first leg needs its origin: the start, or the node
        # that was just passed.
        nodes = [QueuedNode() for _ in range(config.queue_nodes + 2)]
        for index, node in enumerate(nodes):
            node.previous = nodes[index - 1]
            node.previous.next = node
        self._anchor = nodes[0]  # A fixed reference, so that the collector always finds the ring.
        self.start = self.tail = nodes[0]
        self.reached = nodes[0]  # The slot of the last node that was passed, or else the start.
        self.passed = -1  # The index of the last node that was passed.
        self.promised = False  # The host has said that another node follows.
        self.awaits_node = False  # The plan still waits for that node.
        # A last node that is too near to be worth a turn shares the tail's slot. This is the way
        # from the tail to where that node really is.
        self.off_x_um = self.off_y_um = 0
        self.finest_um = 0  # The smallest tolerance that the route has asked for so far.

    def clear(self, x_um: int, y_um: int, heading_urad: int) -> None:
        start = self.start = self.reached = self.tail
        start.first = start.last = self.passed = -1
        start.x_um = x_um
        start.y_um = y_um
        start.heading_urad = heading_urad
        start.reverse = False
        self.off_x_um = self.off_y_um = 0
        self.finest_um = min(self.tolerance_um(UNSET), GOAL_TOLERANCE_UM)
        self.awaits_node = self.promised = True

    def add(self, words: "Sequence[int]", merge_um: int = 0) -> int:
        """Take the words of a NODE command. Returns ACCEPTED, or why not.

        A node within `merge_um` of the tail shares its place, if the robot would have to turn.
        """
        config = self.config
        tail = self.tail
        index, x_um, y_um = words[1], words[2], words[3]
        flags, radius_um, fallback = words[4], words[5], words[6]
        heading_urad, speed_um_s, clearance_um = words[7], words[8], words[9]
        tolerance_um, wait_ms, free_um = words[10], words[11], words[12]
        if index != tail.last + 1:
            return codes.REFUSED_OUT_OF_ORDER
        if not self.has_room():
            return codes.REFUSED_QUEUE_FULL
        if not (reaches(tail, x_um, y_um) and _in_range(words)):
            return codes.REFUSED_OUT_OF_RANGE

        stop = flags & (codes.NODE_STOP | codes.NODE_HOLD) != 0 or wait_ms > 0
        stop = stop or heading_urad != UNSET or radius_um == 0
        repeat = index > 0 and abs(x_um - tail.x_um) + abs(y_um - tail.y_um) <= SLACK_UM
        if clearance_um == UNSET:
            clearance_um = config.clearance_um
        allowance_um = UNKNOWN
        if clearance_um != UNSET:
            allowance_um = (
                min(clearance_um, WORKSPACE_UM) - self.footprint.half_um - config.margin_um
            )
            if allowance_um < 0 and index > 0 and not repeat:
                return codes.REFUSED_TOO_NARROW
            # If the previous node shares another's slot, this leg begins beside its edge.
            allowance_um = max(allowance_um - abs(self.off_x_um) - abs(self.off_y_um), 0)
        self.off_x_um = self.off_y_um = 0
        stops_on_the_way = stop and flags & codes.NODE_MORE != 0
        if index > 0 and not (stops_on_the_way or repeat) and self._is_near(words, merge_um):
            repeat = True
            self.off_x_um = x_um - tail.x_um
            self.off_y_um = y_um - tail.y_um
            x_um = tail.x_um
            y_um = tail.y_um
        if repeat and self.footprint.overhang_um:
            # The repeat stands on the same floor as the tail.
            allowance_um = min(allowance_um, tail.allowance_um)
            free_um = max(free_um, tail.free_um)
        if repeat:
            flags |= tail.flags & (codes.NODE_NO_SPIN | codes.NODE_EDGE_NO_SPIN)

        # A repeat shares the tail's slot, unless either of the two asks for a stop or a heading.
        if stop or tail.stop or not repeat:
            tail = self.tail = tail.next
            self.drop_requests(tail)
            tail.first = index
            tail.serial = tail.moved_um = 0
            tail.x_um = x_um
            tail.y_um = y_um
            tail.stop = stop or repeat
            tail.heading_urad = UNSET if heading_urad == UNSET else wrap_angle(heading_urad)
            tail.wait_ms = max(wait_ms, 0)
            tail.reverse = bool(flags & codes.NODE_REVERSE)
            tail.speed_um_s = config.speed_um_s
            if speed_um_s != UNSET and speed_um_s < config.speed_um_s:
                tail.speed_um_s = speed_um_s
            tail.turn_urad_s = LARGEST if words[16] == UNSET else words[16]
            tail.allowance_um = allowance_um
            tail.entry_least_um = max(words[13], 0)
            tail.entry_most_um = words[14]
            tail.entry_spare_um = max(words[15], 0)
        tail.last = index
        tail.flags = flags
        tail.free_um = max(tail.free_um, free_um)
        if radius_um != UNSET:
            tail.radius_um = radius_um
        if fallback != UNSET:
            tail.fallback = fallback
        if tolerance_um != UNSET:
            tail.tolerance_um = tolerance_um
            self.finest_um = min(self.finest_um, tolerance_um)
        self.awaits_node = self.promised = bool(flags & codes.NODE_MORE)
        return codes.ACCEPTED

    def drop_requests(self, node: QueuedNode) -> None:
        """Drop all that a node asks for, such as a stop, a wait or a radius. Its leg stays."""
        node.stop = False
        node.heading_urad = node.tolerance_um = UNSET
        node.radius_um = self.config.radius_um
        node.fallback = self.config.fallback
        node.flags &= codes.NODE_EDGE_NO_SPIN | codes.NODE_OFF_GRAPH
        node.wait_ms = node.free_um = 0

    def stop_short(self, x_um: int, y_um: int) -> None:
        """End the path at this place near the goal. Arrival is still measured from the goal."""
        tail = self.tail
        self.off_x_um += tail.x_um - x_um
        self.off_y_um += tail.y_um - y_um
        tail.x_um = x_um
        tail.y_um = y_um

    def tolerance_um(self, stated_um: int) -> int:
        if stated_um != UNSET:
            return stated_um
        return GOAL_TOLERANCE_UM if self.config.goal_um == UNSET else self.config.goal_um

    def _is_near(self, words: "Sequence[int]", within_um: int) -> bool:
        """Whether a node is this near to the tail, and not ahead of it."""
        tail = self.tail
        dx_um = words[2] - tail.x_um
        dy_um = words[3] - tail.y_um
        if max(abs(dx_um), abs(dy_um)) >= within_um or hypot(dx_um, dy_um) >= within_um:
            return False
        tail.measure_leg(tail.previous)
        facing_urad = tail.leaving_urad()
        if tail.first == 0 and tail.length_um < TINY_LEG_UM and tail.heading_urad == UNSET:
            facing_urad = self.start.heading_urad
        if words[4] & codes.NODE_REVERSE:
            facing_urad += PI_URAD
        return abs(wrap_angle(atan2(dy_um, dx_um) - facing_urad)) > _AHEAD_URAD

    def has_room(self) -> bool:
        return self.tail.last - self.passed < self.config.queue_nodes

    def coming(self) -> "QueuedNode | None":
        """The slot of the next node to pass, if one is held."""
        reached = self.reached
        if reached.last > self.passed:  # The node has been repeated since it was passed.
            return reached
        return None if reached is self.tail else reached.next

    def pass_to(self, last: int) -> None:
        self.passed = last
        while self.reached is not self.tail and self.reached.next.first <= last:
            self.reached = self.reached.next

    def find(self, index: int) -> QueuedNode:
        """The node with this index, which must be held and not yet passed."""
        node = self.tail
        while node.first > index:  # Search backwards, as the free slots still hold older routes.
            node = node.previous
        return node


def _in_range(words: "Sequence[int]") -> bool:
    return (
        is_within(words[5], 0, LARGEST_RADIUS_UM)
        and is_within(words[6], 0, codes.FALLBACK_CHORD)
        and is_within(words[7], -TURN_URAD, TURN_URAD)
        and is_within(words[8], SLOWEST_UM_S, LARGEST)
        and is_within(words[9], 0, LARGEST - 1)
        and is_within(words[10], 1, LARGEST)
        and is_within(words[11], 0, _LONGEST_WAIT_MS)
        and is_within(words[12], 0, WORKSPACE_UM)
        and is_within(words[13], 0, LARGEST_RADIUS_UM)
        and is_within(words[14], 0, LARGEST_RADIUS_UM)
        and is_within(words[15], 0, LARGEST_RADIUS_UM)
        and is_within(words[16], _SLOWEST_URAD_S, LARGEST)
    )


def is_within(word: int, least: int, most: int) -> bool:
    """Whether an optional word is in its range, or was left out."""
    return word == UNSET or least <= word <= most


def reaches(node: QueuedNode, x_um: int, y_um: int) -> bool:
    """Whether a place is in the workspace, and an edge from the node to it is not too long."""
    if not (-WORKSPACE_UM <= x_um <= WORKSPACE_UM and -WORKSPACE_UM <= y_um <= WORKSPACE_UM):
        return False
    dx_um = x_um - node.x_um
    dy_um = y_um - node.y_um
    if abs(dx_um) > LONGEST_EDGE_UM or abs(dy_um) > LONGEST_EDGE_UM:
        return False
    return abs(dx_um) + abs(dy_um) <= LONGEST_EDGE_UM or hypot(dx_um, dy_um) <= LONGEST_EDGE_UM
