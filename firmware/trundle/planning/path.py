"""The path that is driven: a fixed ring of lines, arcs and spins, and its speed plan.

Range budget: nothing is laid while more than HORIZON_UM lies ahead, and no segment is longer than
an edge, so the length ahead stays under 951 m.
"""

from trundle.codes import SEGMENT_ARC, SEGMENT_LINE, SEGMENT_SPIN
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, mul, mul_micro, muldiv, sqrt_product
from trundle.generated import events
from trundle.planning.speeds import curvature

if TYPE_CHECKING:
    from trundle.outbox import Outbox
    from trundle.planning.speeds import Speeds

HORIZON_UM = const(450_000_000)  # further than any robot needs to stop
_NEIGHBOURS = const(4)  # segments before an arc that may have to prepare for it
_PLAN_SLICE = const(8)  # segments whose speed one tick may revise


class Segment:
    next: "Segment"
    previous: "Segment"

    def __init__(self) -> None:
        self.serial = 0
        self.kind = SEGMENT_LINE
        self.node = -1  # the last node passed at its end
        self.reverse = False
        # The pivot: an arc's centre, a spin's place, or the point that a line aims at. Measured
        # from there, a long line's rounded direction costs nothing where it matters.
        self.x_um = self.y_um = 0
        self.pivot_um = 0  # from a line's start to its pivot
        self.course_urad = self.x_q = self.y_q = 0  # the direction of travel at its start
        self.length_um = self.turn_urad = 0
        self.radius_um = self.curvature_urad_m = 0  # both negative to the right
        self.slack_um = 0  # the path error at which the footprint leaves the clearance
        self.then_urad_s = 0  # the turn rate to be on the way to at its end
        self.waits = False  # the node at its end asks the robot to stand there
        self.eased_um = 0  # the radius that sets an arc's speed; larger than its own at a kink
        self.top_um_s = 0  # what its edges allow
        self.speed_um_s = 0
        self.entry_um = 0  # the top speed at its start, as a stopping distance; 0 is a stop
        self.exit_um = 0  # likewise at its end, for all that follows but the end of the path
        self.floor_um = 0  # under a jerk limit, the lowest speed that it needs for that


class Path:
    """`head` is the segment being followed and `tail` the newest."""

    def __init__(self, size: int, speeds: "Speeds", outbox: "Outbox") -> None:
        self.speeds = speeds
        self.turn_accel_urad_s2 = speeds.config.turn_accel_urad_s2
        self.outbox = outbox
        segments = [Segment() for _ in range(size)]
        for index, segment in enumerate(segments):
            segment.previous = segments[index - 1]
            segment.previous.next = segment
        self.head = self.tail = segments[0]
        self.serial = 0
        self.along_um = 0  # the follower's cursor, from the start of the head
        self.beyond_um = 0  # the length after the head
        self.open_um = 0  # as much of that as has its speeds planned: the robot stops there
        self.unplanned: Segment | None = None

    def clear(self) -> None:
        """Leave only a finished spin, so that there is always a head and the robot sets off."""
        stand = self.head = self.tail
        stand.kind = SEGMENT_SPIN
        stand.serial = stand.length_um = stand.entry_um = stand.radius_um = 0
        stand.node = -1
        stand.waits = False
        self.along_um = self.beyond_um = self.open_um = 0
        self.unplanned = None

    def ahead_um(self) -> int:
        return self.head.length_um - self.along_um + self.beyond_um

    def has_room(self) -> bool:
        return self.tail.next is not self.head and self.ahead_um() <= HORIZON_UM

    def drop_head(self) -> None:
        old = self.head
        head = self.head = old.next
        self.along_um -= old.length_um
        self.beyond_um -= head.length_um
        self.open_um -= head.length_um
        if self.unplanned is old:
            self.unplanned = head

    def draft(self, kind: int, node: int) -> Segment:
        """The next free segment, to fill in and `lay`."""
        segment = self.tail.next
        segment.kind = kind
        segment.node = node
        segment.then_urad_s = 0
        segment.waits = False
        segment.length_um = segment.turn_urad = segment.radius_um = segment.curvature_urad_m = 0
        return segment

    def bend(self, radius_um: int, turn_urad: int, node: int) -> Segment:
        """Draft the arc that carries on from the tail, which is a line."""
        line = self.tail
        arc = self.draft(SEGMENT_ARC, node)
        side = 1 if turn_urad > 0 else -1
        short_um = line.pivot_um - line.length_um
        arc.reverse = line.reverse
        arc.course_urad = line.course_urad
        arc.x_q = line.x_q
        arc.y_q = line.y_q
        arc.x_um = line.x_um - mul(short_um, line.x_q) - mul(side * radius_um, line.y_q)
        arc.y_um = line.y_um - mul(short_um, line.y_q) + mul(side * radius_um, line.x_q)
        arc.turn_urad = turn_urad
        arc.length_um = mul_micro(radius_um, side * turn_urad)
        arc.radius_um = side * radius_um
        arc.curvature_urad_m = side * curvature(radius_um)
        return arc

    def lay(self, segment: Segment, from_rest: bool) -> None:
        entry_um_s = self._time(segment, from_rest)
        segment.serial = self.serial + 1
        self.beyond_um += segment.length_um
        self._end_with(segment, entry_um_s)

    def amend(self, line: Segment, length_um: int, node: int) -> None:
        """Give a line that is already laid another length, and drop all after it."""
        segment = self.tail
        while segment is not line:
            self.beyond_um -= segment.length_um
            segment = segment.previous
        if line is not self.head:
            self.beyond_um += length_um - line.length_um
        self.open_um = min(self.open_um, self.beyond_um)
        line.length_um = length_um
        line.node = node
        line.then_urad_s = 0
        entry_um_s = sqrt_product(2 * self.speeds.brake_um_s2, line.entry_um)
        self._end_with(line, min(entry_um_s, line.speed_um_s))

    def retime(self) -> None:
        """Work out every speed again, for other limits. It is slow, so the robot must stand."""
        segment = self.head
        self._time(segment, True)
        while segment is not self.tail:
            segment = segment.next
            self._time(segment, not segment.entry_um)
        while segment is not self.head:
            self._plan_before(segment)
            segment = segment.previous
        self.open_um = self.beyond_um
        self.unplanned = None

    def plan_speeds(self, steps: int = _PLAN_SLICE) -> None:
        """A slice of the backward pass, which ends where it changes nothing."""
        segment = self.unplanned
        while segment is not None and steps:
            steps -= 1
            if segment is not self.head and self._plan_before(segment):
                segment = segment.previous
            else:
                self.open_um = self.beyond_um
                segment = None
        self.unplanned = segment

    def _plan_before(self, segment: Segment) -> bool:
        """The speed at the end of the segment before. False if that is as it was."""
        before = segment.previous
        jerk = self.speeds.jerk
        through_um = segment.exit_um + segment.length_um
        exit_um = min(segment.entry_um, through_um)
        floor_um = 0
        if jerk.most:
            floor_um = segment.entry_um
            if floor_um == HORIZON_UM or not jerk.may_level_off(floor_um, through_um):
                floor_um = min(floor_um, segment.floor_um)
        if exit_um == before.exit_um and floor_um == before.floor_um:
            return False
        before.exit_um = exit_um
        before.floor_um = floor_um
        return True

    def _time(self, segment: Segment, from_rest: bool) -> int:
        """Set its top speed, and that at its start, which is returned."""
        speeds = self.speeds
        segment.speed_um_s = min(segment.top_um_s, speeds.top_um_s)
        if segment.radius_um:
            segment.speed_um_s = speeds.along_arc(segment.eased_um, segment.speed_um_s)
        segment.entry_um = 0
        if from_rest:
            return 0
        entry_um_s = self._link(segment)
        segment.entry_um = HORIZON_UM
        if entry_um_s < segment.previous.speed_um_s:
            segment.entry_um = max(speeds.stopping_um(entry_um_s), 1)
        return entry_um_s

    def _link(self, segment: Segment) -> int:
        """Tell the segments before what turn is coming. Returns the top speed into it."""
        before = segment.previous
        speed_um_s = min(segment.speed_um_s, before.speed_um_s)
        if not segment.radius_um:
            return speed_um_s
        speed_um_s = min(speed_um_s, self._s_bend_um_s(segment))
        side = 1 if segment.radius_um > 0 else -1
        turn_urad_s = muldiv(speed_um_s, MICRO, segment.eased_um)
        for _ in range(_NEIGHBOURS):
            if side * before.radius_um > 0:
                break  # it turns this way already
            before.then_urad_s = side * turn_urad_s
            # A line takes care of some of the swing, or of all.
            turn_urad_s -= muldiv(before.length_um, self.turn_accel_urad_s2, speed_um_s)
            if turn_urad_s <= 0 or before.radius_um or not before.entry_um:
                break
            before = before.previous
        return speed_um_s

    def _s_bend_um_s(self, arc: Segment) -> int:
        """The top speed into an arc, if it closely follows one that bends the other way."""
        between_um = 0
        before = arc.previous
        for _ in range(_NEIGHBOURS):
            if before.radius_um:
                if (before.radius_um > 0) == (arc.radius_um > 0):
                    break
                step_urad_m = curvature(arc.eased_um) // 2 + curvature(before.eased_um) // 2
                return self.speeds.through_s_bend(step_urad_m, between_um)
            between_um += before.length_um
            if not before.entry_um or between_um > HORIZON_UM:
                break
            before = before.previous
        return arc.speed_um_s

    def _end_with(self, segment: Segment, entry_um_s: int) -> None:
        self.tail = self.unplanned = segment
        self.serial = segment.serial
        segment.exit_um = HORIZON_UM
        segment.floor_um = HORIZON_UM if self.speeds.jerk.most else 0
        self.plan_speeds(3)
        x_um = segment.x_um
        y_um = segment.y_um
        if segment.kind == SEGMENT_LINE:
            x_um -= mul(segment.pivot_um, segment.x_q)
            y_um -= mul(segment.pivot_um, segment.y_q)
        elif segment.kind == SEGMENT_ARC:
            x_um += mul(segment.radius_um, segment.y_q)
            y_um -= mul(segment.radius_um, segment.x_q)
        # fmt: off
        events.segment(
            self.outbox, segment.serial, segment.kind, segment.node, segment.reverse,
            x_um, y_um, segment.course_urad, segment.length_um, segment.turn_urad,
            abs(segment.radius_um), segment.speed_um_s, entry_um_s,
        )
        # fmt: on
