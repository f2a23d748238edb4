"""Turns the route's nodes into the path's segments, one bounded job a tick.

Each node gives a line along its leg, and then whatever its corner needs:

    straight   nothing          chord   blend, line, blend
    arc        the arc          stop    a spin to the heading asked, a spin to the next leg

Where a spin is needed and has no room, the path ends at that node, and the route is `blocked`.

Range budget: legs are at most 500 m, and the path ahead 951 m.
"""

from trundle import codes
from trundle.codes import CORNER_ARC, CORNER_STOP, UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import dot, mul, mul_micro, wrap_angle
from trundle.planning import fillet
from trundle.planning.corner import UNDECIDED, CornerDecision
from trundle.planning.footprint import SLIGHT_URAD
from trundle.planning.join import join
from trundle.planning.path_builder import PathBuilder
from trundle.planning.route import SLACK_UM

if TYPE_CHECKING:
    from trundle.planning.path import Path, Segment
    from trundle.planning.route import NodeQueue, QueuedNode

# The jobs.
_JOIN = const(0)
_NEXT = const(1)
_DECIDE = const(2)
_REPORT = const(3)
_LEG = const(4)
_ARC = const(5)
_FIRST_BLEND = const(6)
_CHORD = const(7)
_SECOND_BLEND = const(8)
_FACE = const(9)
_LEAVE = const(10)
_TURN_BACK = const(11)
_BACK_UP = const(12)

_SMALLEST_SPIN_URAD = const(5000)  # The steering corrects a smaller angle as the robot sets off.
_RUN_UP_UM = const(400_000)  # A retry backs up by this much, plus ten times the error.
_DENSE_UM = const(250_000)  # Legs that are shorter than this make a dense path.
_NEAR_US = const(300_000)  # This soon before braking must begin, a corner is decided at once.


class Smoother:
    def __init__(self, route: "NodeQueue", path: "Path") -> None:
        self.route = route
        self.path = path
        self.builder = PathBuilder(path)
        self.corner = CornerDecision(path.speeds, route.start, route.footprint)
        self.clear()

    def clear(self) -> None:
        self.job = _JOIN
        self.node = self.route.start.next  # The node whose leg and corner are laid next.
        self.measured = self.route.start  # The last node whose leg is measured.
        self.line: Segment | None = None  # The line to `node`, if it was laid as the route's end.
        self.from_rest = True
        self.taken_um = 0  # How much of the leg to `node` the previous corner has taken.
        self.held_um = 0  # The same, but up to the end of that corner's ideal chord, if further.
        self.starting = True  # The leg to `node` begins where the robot stood.
        self.blocked = False  # The route cannot be joined, or a spin has no room.

    def finished(self) -> bool:
        """Whether the path reaches the last node held."""
        return self.job == _NEXT and self.line is not None and self.node is self.route.tail

    def has_joined(self) -> bool:
        return self.job != _JOIN

    def may_move_tail(self) -> bool:
        """Whether the last node asks for nothing, and no decision rests on its place yet."""
        tail = self.route.tail
        if tail.first <= 0 or tail.stop or self.node is tail:
            return False
        return self.node is not tail.previous or self.job == _JOIN or self.job == _NEXT

    def measure_again(self, node: "QueuedNode") -> None:
        if self.measured is node:
            self.measured = node.previous

    def work(self, speed_um_s: int) -> bool:
        """Do the next job. False if there was none."""
        path = self.path
        job = self.job
        if path.unplanned is not None:
            path.plan_speeds()
        elif self.blocked:
            return False
        elif job == _NEXT:
            return self._look_ahead(speed_um_s)
        elif job == _DECIDE:
            self._note_approach(speed_um_s)
            self._decide()
        elif job == _REPORT:
            self._report()
            self._measure()
        elif job == _JOIN:
            route = self.route
            waits = route.tail is self.node and route.awaits_node and route.has_room()
            if route.tail is route.start or waits:
                return False
            self.blocked = not join(route)
            self.job = _JOIN if self.blocked else _NEXT
        elif path.has_room():
            self._lay(job)
        else:
            return False
        return True

    def can_end_at(self, node: "QueuedNode", short_um: int, speed_um_s: int) -> bool:
        """Whether the robot can still stop this far short of a node."""
        if not node.serial:
            if node is self.node:
                return short_um <= max(node.length_um - self.held_um, 0)
            # The previous corner may already have been planned with the whole of this leg.
            return short_um <= 0 or node.previous is not self.node or self.job == _NEXT
        path = self.path
        line = path.head
        if line.serial > node.serial:
            return False
        ahead_um = -path.along_um
        while line.serial != node.serial:
            ahead_um += line.length_um
            line = line.next
        if not (speed_um_s or short_um) or (node is self.route.tail and abs(short_um) <= SLACK_UM):
            return True
        left_um = line.pivot_um - short_um
        return left_um >= 0 and ahead_um + left_um >= path.speeds.braking_um(speed_um_s)

    def end_at(self, node: "QueuedNode", short_um: int) -> None:
        """Forget what is planned beyond a node, and move it back along its leg by `short_um`."""
        node.x_um -= mul(short_um, node.x_q)
        node.y_um -= mul(short_um, node.y_q)
        node.length_um -= short_um
        self.blocked = self.blocked and node.first > self.node.first
        if node.serial:
            line = self.path.head
            while line.serial != node.serial:
                line = line.next
            line.x_um = node.x_um
            line.y_um = node.y_um
            line.pivot_um -= short_um
            self.path.amend(line, line.pivot_um, node.last)
            self.node = node
            self.line = line
            self.taken_um = self.held_um = node.length_um - line.pivot_um
            self.starting = False
            self.corner.kind = UNDECIDED
            self.job = _NEXT if node.heading_urad == UNSET else _FACE
        elif node is self.node and self.job != _JOIN:
            self.job = _NEXT
        if self.measured.first > node.first:
            self.measured = node

    def retry(self, node: "QueuedNode", error_um: int) -> bool:
        """Back up along the goal's line, and drive it again. False if it has no such line."""
        line = self.line
        if line is None or node is not self.node or not (self.finished() and line.length_um):
            return False
        # The real goal may lie just behind this node. This time, stop level with the real goal.
        route = self.route
        short_um = -dot(route.off_x_um, route.off_y_um, node.x_q, node.y_q)
        short_um = min(short_um, line.length_um // 2)
        route.stop_short(node.x_um - mul(short_um, node.x_q), node.y_um - mul(short_um, node.y_q))
        node.length_um -= short_um
        run_up_um = min(line.length_um - short_um, _RUN_UP_UM + 10 * min(error_um, _RUN_UP_UM))
        self.taken_um = self.held_um = node.length_um - run_up_um
        self.line = None
        self.from_rest = True
        self.job = _BACK_UP if node.heading_urad == UNSET else _TURN_BACK
        return True

    def _measure(self) -> bool:
        """Measure one more leg. False if there is none, or the next two corners have theirs."""
        route = self.route
        measured = self.measured
        if measured is route.tail or measured is self.node.next.next:
            return False
        self.measured = measured.next
        measured.next.measure_leg(measured)
        if measured.first >= 0:
            fillet.measure(measured, route.config.min_radius_um, route.footprint)
        return True

    def _decide(self) -> None:
        self.corner.decide(self._next_tangent_um())
        self.job = _DECIDE if self.corner.kind == UNDECIDED else _LEG

    def _look_ahead(self, speed_um_s: int) -> bool:
        """Measure a leg, or begin the next corner. False if that needs a further node."""
        route = self.route
        node = self.node
        if self._measure():
            return True
        if node is route.tail:
            if self.line is not None or (route.awaits_node and self._expects_room()):
                return False
            self.corner.kind = UNDECIDED
            self.job = _LEG
            return True
        self._note_approach(speed_um_s)
        claim_um = 0
        if node.next is not route.tail:
            claim_um = fillet.claim_um(node) if node.tangent_um else 0
        elif route.awaits_node and self._may_wait() and not self._is_near():
            # The promised node may change this corner: its arc, or the leg to a goal beside it.
            return False
        short_in = codes.REASON_OVERLAP if self.taken_um else codes.REASON_SHORT_LEG
        self.corner.begin(node, codes.REASON_LATE if self.starting else short_in, claim_um)
        self.job = _DECIDE if self.corner.kind == UNDECIDED else _LEG
        # On a dense path every tick counts, and an arc that cannot be late is quickly decided.
        if (
            self.job == _DECIDE
            and not self.corner.approach.speed_um_s
            and node.length_um < _DENSE_UM
        ):
            self._decide()
        return True

    def _note_approach(self, speed_um_s: int) -> None:
        approach = self.corner.approach
        approach.leg_um = max(self.node.length_um - self.held_um, 0)
        if self.line is None:
            approach.ahead_um = approach.leg_um
            approach.speed_um_s = 0
        else:
            approach.ahead_um = max(self.path.ahead_um(), 0)
            approach.speed_um_s = speed_um_s

    def _may_wait(self) -> bool:
        """Whether the promised node has room in the queue, or soon will and this is a corner."""
        return self.route.has_room() or (self.node.tangent_um != 0 and self._expects_room())

    def _expects_room(self) -> bool:
        """Whether the queue has room, or will get some while nothing more is laid.

        Nodes that share a slot may fill it. The robot then makes room only by passing a node, and
        it passes the one before `node` only once the leg from there is laid.
        """
        route = self.route
        if route.has_room() or self.line is not None:
            return True
        return route.passed < self.node.previous.first - 1

    def _is_near(self) -> bool:
        """Whether the robot is too near the corner to wait for a further node."""
        approach = self.corner.approach
        speed_um_s = approach.speed_um_s
        reach_um = self.path.speeds.braking_um(speed_um_s) + mul_micro(speed_um_s, _NEAR_US)
        return self.line is not None and approach.ahead_um - reach_um < self.node.tangent_um

    def _next_tangent_um(self) -> int:
        after = self.node.next
        return 0 if after is self.measured else after.tangent_um

    def _lay(self, job: int) -> None:
        node = self.node
        corner = self.corner
        chord = corner.chord
        builder = self.builder
        self.job = _REPORT
        if job == _LEG:
            self._lay_leg()
        elif job == _ARC:
            builder.arc(corner, corner.radius_um, abs(node.turn_urad), node.last)
        elif job == _FIRST_BLEND:
            builder.arc(corner, chord.first.radius_um, chord.first.turn_urad, node.first - 1)
            self.job = _CHORD
        elif job == _CHORD:
            builder.chord(corner, chord)
            self.job = _SECOND_BLEND
        elif job == _SECOND_BLEND:
            builder.arc(corner, chord.second.radius_um, chord.second.turn_urad, node.last)
        elif job == _TURN_BACK:
            builder.spin(node, node, node.heading_urad, node.facing_urad())
            self.job = _BACK_UP
        elif job == _BACK_UP:
            builder.back_up(node, node.length_um - self.taken_um)
            self.job = _LEG
        elif job == _FACE:
            self.job = _NEXT if corner.kind == UNDECIDED else _LEAVE
            if self._spin(node.facing_urad(), node.heading_urad, job):
                self.path.tail.waits = node.waits()
        else:
            from_urad = node.leaving_urad()
            to_urad = node.next.facing_urad()
            if abs(wrap_angle(to_urad - from_urad)) > _SMALLEST_SPIN_URAD:
                self._spin(from_urad, to_urad, job)

    def _spin(self, from_urad: int, to_urad: int, job: int) -> bool:
        """Lay a spin if it has room. If not, the job waits, as the route may yet be changed."""
        route = self.route
        node = self.node
        after = node if node is route.tail else node.next
        starts_here = node.first == 0 and not node.length_um
        spin_urad = node.largest_spin_urad(route.footprint, node if node.first else after, after)
        if starts_here:  # No robot stands exactly along its edge.
            spin_urad += SLIGHT_URAD
        if abs(wrap_angle(to_urad - from_urad)) > max(spin_urad, _SMALLEST_SPIN_URAD):
            self.blocked = True
            self.job = job
            if job == _LEAVE and not starts_here:
                self.corner.report(self.path.outbox)
            return False
        self.builder.spin(node, after, from_urad, to_urad)
        return True

    def _lay_leg(self) -> None:
        node = self.node
        kind = self.corner.kind
        short_um = 0
        passed = node.last
        if self.corner.before_um and kind != UNDECIDED:
            short_um = self.corner.before_um
            passed = node.first - 1
            self.job = _ARC if kind == CORNER_ARC else _FIRST_BLEND
        elif node.heading_urad != UNSET and self.line is None:
            self.job = _FACE
        elif kind == CORNER_STOP:
            self.job = _LEAVE
        elif kind == UNDECIDED:
            self.job = _NEXT
        if self.line is None:
            room_um = max(node.length_um - self.taken_um, 0)
            self.builder.leg(node, room_um, short_um, passed, self.from_rest)
            self.path.tail.waits = node.waits() and node.heading_urad == UNSET
            if kind == UNDECIDED:
                self.line = self.path.tail
        elif short_um:
            self.path.amend(self.line, max(self.line.pivot_um - short_um, 0), passed)

    def _report(self) -> None:
        node = self.node
        corner = self.corner
        starts_here = node.first == 0 and not node.length_um
        if not starts_here:
            corner.report(self.path.outbox)
        self.from_rest = corner.kind == CORNER_STOP
        self.taken_um = self.held_um = corner.after_um
        if corner.kind == codes.CORNER_CHORD:
            self.held_um = max(corner.after_um, corner.chord.lead_um)
        self.starting = starts_here
        self.node = node.next
        self.line = None
        self.job = _NEXT
