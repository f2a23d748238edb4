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

SLACK_UM = const(100)  # lengths this close are equal
TINY_UM = const(25_000)  # a leg that is not worth a turn
SLOWEST_UM_S = const(1000)
UNKNOWN = const(0x3FFF_FFFF)  # the allowance of an edge with no clearance: more than any deviation

_ROUND_URAD = const(1_750_000)  # 100°: a turn beyond this is turning round
_ASIDE_URAD = const(175_000)
_NOTHING_UM = const(2000)
_LONGEST_WAIT_MS = const(86_400_000)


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
        self.flags = 0  # those of its command
        self.wait_ms = 0  # that is left
        self.free_um = 0  # the floor all round it that is known to be free

        self.reverse = False
        self.speed_um_s = 0
        self.allowance_um = UNKNOWN  # how far from the leg a plan may take the robot's centre
        self.length_um = self.course_urad = self.x_q = self.y_q = 0
        # The radii that a map has room for at the corner before the leg, and the room beside them.
        self.entry_least_um = self.entry_spare_um = 0
        self.entry_most_um = UNSET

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

    def waits(self) -> bool:
        return self.wait_ms > 0 or self.flags & codes.NODE_HOLD != 0

    def largest_spin_urad(self, footprint: Footprint, before: "Node", after: "Node") -> int:
        """On the spot here, between the legs that arrive at `before` and at `after`."""
        edge_flags = (before.flags | after.flags) & codes.NODE_EDGE_NO_SPIN
        forbidden = self.flags & codes.NODE_NO_SPIN != 0 or edge_flags != 0
        allowance_um = min(before.allowance_um, after.allowance_um)
        return footprint.largest_spin_urad(self.free_um, allowance_um, forbidden)

    def is_mapped(self) -> bool:
        """Whether the next node's numbers are for this corner as it is now."""
        return self.next.entry_most_um != UNSET and 0 < self.first == self.last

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
        self.footprint = Footprint(config)
        # Two spare: the start, or the node just passed, still gives the first leg its origin.
        nodes = [Node() for _ in range(config.queue_nodes + 2)]
        for index, node in enumerate(nodes):
            node.previous = nodes[index - 1]
            node.previous.next = node
        self.start = self.tail = nodes[0]
        self.passed = -1  # the index of the last node passed
        self.promised = False  # the host has promised another node
        self.more = False  # and the plan still waits for it
        self.off_x_um = self.off_y_um = 0  # from the tail to the last node, if that shares it

    def clear(self, x_um: int, y_um: int, heading_urad: int) -> None:
        start = self.start = self.tail
        start.first = start.last = self.passed = -1
        start.x_um = x_um
        start.y_um = y_um
        start.heading_urad = heading_urad
        start.reverse = False
        self.off_x_um = self.off_y_um = 0
        self.more = self.promised = True

    def add(self, words: "Sequence[int]") -> int:
        """Take the words of a NODE command. Returns ACCEPTED, or why not."""
        config = self.config
        tail = self.tail
        index, x_um, y_um = words[1], words[2], words[3]
        flags, radius_um, fallback = words[4], words[5], words[6]
        heading_urad, speed_um_s, clearance_um = words[7], words[8], words[9]
        tolerance_um, wait_ms, free_um = words[10], words[11], words[12]
        if index != tail.last + 1:
            return codes.REFUSED_OUT_OF_ORDER
        if index - self.passed > config.queue_nodes:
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
            # This leg begins beside the edge, if the node before shares another's place.
            allowance_um = max(allowance_um - abs(self.off_x_um) - abs(self.off_y_um), 0)
        self.off_x_um = self.off_y_um = 0
        if index > 0 and not (stop or repeat) and self._is_not_worth_a_turn(words):
            repeat = True
            self.off_x_um = x_um - tail.x_um
            self.off_y_um = y_um - tail.y_um
            x_um = tail.x_um
            y_um = tail.y_um
        if repeat and self.footprint.overhang_um:  # it stands on the same floor
            allowance_um = min(allowance_um, tail.allowance_um)
            free_um = max(free_um, tail.free_um)
        if repeat:
            flags |= tail.flags & (codes.NODE_NO_SPIN | codes.NODE_EDGE_NO_SPIN)

        # A repeat with a stop or a heading on either side is a step of its own.
        if stop or tail.stop or not repeat:
            tail = self.tail = tail.next
            self.make_plain(tail)
            tail.first = index
            tail.serial = 0
            tail.x_um = x_um
            tail.y_um = y_um
            tail.stop = stop or repeat
            tail.heading_urad = UNSET if heading_urad == UNSET else wrap_angle(heading_urad)
            tail.wait_ms = max(wait_ms, 0)
            tail.reverse = bool(flags & codes.NODE_REVERSE)
            tail.speed_um_s = config.speed_um_s
            if speed_um_s != UNSET and speed_um_s < config.speed_um_s:
                tail.speed_um_s = speed_um_s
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
        self.more = self.promised = bool(flags & codes.NODE_MORE)
        return codes.ACCEPTED

    def make_plain(self, node: Node) -> None:
        """Forget all that a node asks for, and keep its leg."""
        node.stop = False
        node.heading_urad = node.tolerance_um = UNSET
        node.radius_um = self.config.radius_um
        node.fallback = self.config.fallback
        node.flags &= codes.NODE_EDGE_NO_SPIN
        node.wait_ms = node.free_um = 0

    def stop_short(self, x_um: int, y_um: int) -> None:
        """Let a place near the last node stand in for it."""
        tail = self.tail
        self.off_x_um += tail.x_um - x_um
        self.off_y_um += tail.y_um - y_um
        tail.x_um = x_um
        tail.y_um = y_um

    def tolerance_um(self, stated_um: int) -> int:
        if stated_um != UNSET:
            return stated_um
        return GOAL_TOLERANCE_UM if self.config.goal_um == UNSET else self.config.goal_um

    def _is_not_worth_a_turn(self, words: "Sequence[int]") -> bool:
        """Whether a node is within the tolerance of the tail, and not ahead of it."""
        tail = self.tail
        dx_um = words[2] - tail.x_um
        dy_um = words[3] - tail.y_um
        tolerance_um = self.tolerance_um(words[10])
        if max(abs(dx_um), abs(dy_um)) >= tolerance_um:
            return False
        length_um = hypot(dx_um, dy_um)
        tail.measure_leg(tail.previous)
        facing_urad = tail.leaving_urad()
        if tail.first == 0 and tail.length_um < TINY_UM and tail.heading_urad == UNSET:
            facing_urad = self.start.heading_urad
        if words[4] & codes.NODE_REVERSE:
            facing_urad += PI_URAD
        turn_urad = abs(wrap_angle(atan2(dy_um, dx_um) - facing_urad))
        # A step aside is left out only if it is tiny, and hardly ever for the goal.
        aside_um = TINY_UM if words[4] & codes.NODE_MORE else _NOTHING_UM
        return length_um < tolerance_um and (
            turn_urad > _ROUND_URAD or (turn_urad > _ASIDE_URAD and length_um < aside_um)
        )

    def find(self, index: int) -> Node:
        """The node with this index, which must be held and not yet passed."""
        node = self.tail
        while node.first > index:  # backwards, as the free slots still hold older routes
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
    )


def is_within(word: int, least: int, most: int) -> bool:
    """An optional word may also be left out."""
    return word == UNSET or least <= word <= most


def reaches(node: Node, x_um: int, y_um: int) -> bool:
    """Whether a place is in the workspace, and an edge from the node to it is not too long."""
    if not (-WORKSPACE_UM <= x_um <= WORKSPACE_UM and -WORKSPACE_UM <= y_um <= WORKSPACE_UM):
        return False
    dx_um = x_um - node.x_um
    dy_um = y_um - node.y_um
    if abs(dx_um) > LONGEST_EDGE_UM or abs(dy_um) > LONGEST_EDGE_UM:
        return False
    return abs(dx_um) + abs(dy_um) <= LONGEST_EDGE_UM or hypot(dx_um, dy_um) <= LONGEST_EDGE_UM
