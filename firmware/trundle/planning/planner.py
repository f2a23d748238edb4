"""The owner of the route and the path. Whatever changes either of them is a call into planning.

Motion reads both. Its cursor moves along the path and drops the segments that it has driven.

Range budget: a node and the place that it moves to are within 500 m of each other.
"""

from trundle import codes
from trundle.codes import ACCEPTED, UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import dot, hypot
from trundle.generated import events
from trundle.planning.path import Path
from trundle.planning.route import SLACK_UM, TINY_LEG_UM, UNKNOWN, NodeQueue, reaches
from trundle.planning.smoother import Smoother
from trundle.planning.speeds import Speeds

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.config import Config
    from trundle.outbox import Outbox
    from trundle.planning.route import QueuedNode

_IDLE_TICKS = const(4)  # A smoother with no work is skipped for this long, unless a node comes.


class Planner:
    def __init__(self, config: "Config", outbox: "Outbox") -> None:
        self.speeds = Speeds(config)
        self.route = NodeQueue(config)
        self.path = Path(2 * config.queue_nodes, self.speeds, outbox)
        self.smoother = Smoother(self.route, self.path)
        self.cut_back = False  # The last `replace` may have shortened the path.
        self._config = config
        self._outbox = outbox
        self.jobs = 0  # This counts the smoother's jobs, modulo 256.
        self._idle_ticks = 0
        self._starved_us = 0  # How long the robot has stood and waited for a promised node.
        self._waited_us = 0  # The part of a node's wait that is not yet a whole millisecond.

    def start_route(self, x_um: int, y_um: int, heading_urad: int) -> None:
        """Empty the queue, for a route that starts at this pose."""
        self.route.clear(x_um, y_um, heading_urad)
        self.clear_path()

    def clear_path(self) -> None:
        self.path.clear(self.route.start.x_um, self.route.start.y_um)
        self.smoother.clear()

    def step(self, speed_um_s: int, may_plan: bool) -> None:
        """Give the smoother its one job of this tick.

        A path that already reaches the goal is extended even if the tick is busy, because the
        robot may be about to brake for that goal.
        """
        if self._idle_ticks:
            self._idle_ticks -= 1
        elif may_plan or self.smoother.line is not None:
            self._idle_ticks = 0 if self.smoother.work(speed_um_s) else _IDLE_TICKS
            self.jobs = (self.jobs + (not self._idle_ticks)) & 0xFF

    def add_node(self, words: "Sequence[int]") -> int:
        """Take the words of a NODE command. Returns ACCEPTED, or why not."""
        route = self.route
        tail = route.tail
        is_goal = words[4] & codes.NODE_MORE == 0
        # The robot does not turn for a tiny leg, but the goal must keep its tolerance.
        merge_um = min(route.tolerance_um(words[10]), TINY_LEG_UM)
        moves = is_goal and self.smoother.may_move_tail()
        if moves:
            merge_um = min(merge_um - tail.moved_um, tail.allowance_um)
        elif is_goal:
            # The rest of the tolerance is for the robot's own error, which is less if it stands.
            stands_there = tail.first == 0 or route.passed >= tail.first
            merge_um -= merge_um // 5 if stands_there else merge_um // 2
        refusal = route.add(words, merge_um)
        if refusal == ACCEPTED:
            if moves and (route.off_x_um or route.off_y_um):
                self._move_to_goal(tail)
            self._starved_us = self._idle_ticks = 0
            self._renumber_goal()
        return refusal

    def replace(self, after: int, x_um: int, y_um: int, speed_um_s: int, previewed: int) -> int:
        """Drop the nodes after the index `after`. Returns ACCEPTED, or why not.

        Unless the place is UNSET, that node also moves along its leg to there, and no longer asks
        for a stop or anything else. `previewed` is the serial of the segment that the steering
        already aims at.
        """
        route = self.route
        moves = x_um != UNSET
        self.cut_back = False
        if moves or after != route.tail.last:
            if not 0 <= after <= route.tail.last:
                return codes.REFUSED_OUT_OF_RANGE
            if after <= route.passed:
                return codes.REFUSED_TOO_LATE
            node = route.find(after)
            if moves and not (reaches(node, x_um, y_um) and reaches(node.previous, x_um, y_um)):
                return codes.REFUSED_OUT_OF_RANGE
            if moves or node is not route.tail:
                in_corner = speed_um_s != 0 and 0 < node.serial < previewed
                if in_corner or not self._end_at(node, x_um, y_um, speed_um_s):
                    return codes.REFUSED_TOO_LATE
                self.cut_back = True
            route.tail = node
            route.off_x_um = route.off_y_um = 0
            node.last = after
            self._renumber_goal()
        route.awaits_node = route.promised = False
        self._idle_ticks = 0
        return ACCEPTED

    def widen_goal(self, free_um: int) -> None:
        self.route.tail.free_um = max(self.route.tail.free_um, free_um)

    def limit_acceleration(self, accel_um_s2: int, brake_um_s2: int, lateral_um_s2: int) -> None:
        self.speeds.limit(accel_um_s2, brake_um_s2, lateral_um_s2)
        self.path.replan_speeds()

    def set_footprint(self, words: "Sequence[int]") -> None:
        """Take the words of a SET_FOOTPRINT command. No node may be held."""
        self.route.footprint.load(words[1], words[2], words[3], words[4])

    def pass_nodes(self, last: int) -> None:
        """Report the nodes up to this index as passed, which frees their places in the queue."""
        first = self.route.passed + 1
        if last >= first:
            self.route.pass_to(last)
            events.passed(self._outbox, first, last)

    def count_down_wait(self, node: "QueuedNode", dt_us: int) -> None:
        self._waited_us += dt_us
        node.wait_ms -= self._waited_us // 1000
        self._waited_us %= 1000

    def end_wait(self) -> None:
        """The wait at the end of the path's head is over, so the robot may drive on."""
        self.path.head.waits = False

    def wait_for_node(self, dt_us: int) -> None:
        """The robot stands at the end of the path, and the host has promised another node.

        If that node does not come in time, plan without it. Otherwise the robot would stay short
        of the last node that it holds.
        """
        if self.route.tail.last >= 0:
            self._starved_us += dt_us
        if self._starved_us > self._config.host_timeout_us:
            self._starved_us = 0
            self.route.awaits_node = False

    def _move_to_goal(self, node: "QueuedNode") -> None:
        """Aim the node's leg at the goal that lies just beside it, so that no error is left."""
        route = self.route
        off_um = hypot(route.off_x_um, route.off_y_um)
        route.tail.x_um = node.x_um = node.x_um + route.off_x_um
        route.tail.y_um = node.y_um = node.y_um + route.off_y_um
        route.off_x_um = route.off_y_um = 0
        node.moved_um += off_um
        if node.allowance_um != UNKNOWN:
            node.allowance_um = max(node.allowance_um - off_um, 0)
        self.smoother.measure_again(node)

    def _renumber_goal(self) -> None:
        """Repeats of a node share its place, so the index of a goal that is laid can change."""
        goal = self.route.tail
        if self.smoother.line is not None and self.smoother.node is goal:
            self.path.tail.node = goal.last

    def _end_at(self, node: "QueuedNode", x_um: int, y_um: int, speed_um_s: int) -> bool:
        """End the path at the node, or at a place on its leg. False if that cannot be done."""
        short_um = 0
        if x_um != UNSET:
            if not (node.first and self.smoother.has_joined()):
                return False
            if not node.serial:
                node.measure_leg(node.previous)
            dx_um = node.x_um - x_um
            dy_um = node.y_um - y_um
            short_um = dot(dx_um, dy_um, node.x_q, node.y_q)
            aside_um = abs(dot(dx_um, dy_um, -node.y_q, node.x_q))
            if aside_um > TINY_LEG_UM or min(node.length_um, node.length_um - short_um) <= SLACK_UM:
                return False
        if not self.smoother.can_end_at(node, short_um, speed_um_s):
            return False
        if x_um != UNSET:
            self.route.drop_requests(node)
        self.smoother.end_at(node, short_um)
        return True
