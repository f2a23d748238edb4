"""The path that is driven: a fixed ring of lines, arcs and spins, and its speed plan.

Range budget: nothing is laid while more than HORIZON_UM lies ahead, and no segment is longer than
an edge, so the length ahead stays under 951 m.
"""

from trundle.codes import SEGMENT_ARC, SEGMENT_LINE, SEGMENT_SPIN
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST, MICRO, mul, mul_micro, muldiv, sqrt_product
from trundle.generated import events
from trundle.planning.speeds import curvature

if TYPE_CHECKING:
    from trundle.outbox import Outbox
    from trundle.planning.speeds import Speeds

HORIZON_UM = const(450_000_000)  # This is further than any robot needs to stop.
_NEIGHBOURS = const(4)  # This many segments before an arc may have to prepare for it.
_PLAN_SLICE = const(8)  # One tick revises the speeds of at most this many segments.


class Segment:
    """A line, an arc or a spin, which is a turn on the spot."""

    def __init__(self) -> None:
        self.next = self.previous = self  # The path links its segments into a ring.
        self.serial = 0
        self.kind = SEGMENT_LINE
        self.node = -1  # The index of the last node that is passed at its end.
        self.reverse = False
        # The pivot is an arc's centre, a spin's place, or the point that a line aims at. A line is
        # measured from there, so that the rounding of its direction causes no error at its end.
        self.x_um = self.y_um = 0
        self.pivot_um = 0  # The distance from a line's start to its pivot.
        self.course_urad = self.x_q = self.y_q = 0  # The direction of travel at its start.
        self.length_um = self.turn_urad = 0
        self.radius_um = self.curvature_urad_m = 0  # Both are negative in a turn to the right.
        self.slack_um = 0  # The path error at which the footprint leaves the clearance.
        self.coming_urad_s = 0  # The turn rate of a coming arc, which the steering prepares for.
        self.waits = False  # The node at its end has a wait or a hold.
        self.eased_um = 0  # The radius that sets an arc's speed. At a kink it exceeds the arc's.
        self.top_um_s = 0  # The speed limit of its edges.
        self.top_urad_s = LARGEST  # Their limit on the turn rate.
        self.speed_um_s = 0  # Its top speed under all limits.
        # These three are speeds, each written as its stopping distance.
        self.entry_um = 0  # The top speed at its start; 0 is a stop.
        self.exit_um = 0  # The top speed at its end that later segments allow, if the path goes on.
        self.floor_um = 0  # Under a jerk limit, the speed at which to level off for them.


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
        # A fixed reference, so that the collector always finds the ring.
        self._anchor = segments[0]
        self.head = self.tail = segments[0]
        self.serial = 0
        self.along_um = 0  # The follower's cursor, measured from the start of the head.
        self.beyond_um = 0  # The length of the path after the head.
        self.planned_um = 0  # The part of that whose speeds are planned. The robot stays within it.
        self.unplanned: Segment | None = None  # The backward pass of speeds goes on from here.

    def clear(self, x_um: int, y_um: int) -> None:
        """Empty the path. It must have a head, so a finished spin at this place is left."""
        stand = self.head = self.tail
        stand.x_um = x_um
        stand.y_um = y_um
        stand.kind = SEGMENT_SPIN
        stand.serial = stand.length_um = stand.entry_um = stand.radius_um = 0
        stand.node = -1
        stand.slack_um = HORIZON_UM
        stand.waits = False
        self.along_um = self.beyond_um = self.planned_um = 0
        self.unplanned = None

    def ahead_um(self) -> int:
        return self.head.length_um - self.along_um + self.beyond_um

    def to_stop_um(self) -> int:
        """The way from the cursor to the next stop, or else to the end of the path."""
        segment = self.head
        way_um = segment.length_um - self.along_um
        while segment is not self.tail and segment.next.entry_um:
            segment = segment.next
            way_um += segment.length_um
        return way_um

    def has_room(self) -> bool:
        return self.tail.next is not self.head and self.ahead_um() <= HORIZON_UM

    def drop_head(self) -> None:
        old = self.head
        head = self.head = old.next
        self.along_um -= old.length_um
        self.beyond_um -= head.length_um
        self.planned_um -= head.length_um
        if self.unplanned is old:
            self.unplanned = head

    def draft(self, kind: int, node: int) -> Segment:
        """The next free segment, to fill in and `lay`."""
        segment = self.tail.next
        segment.kind = kind
        segment.node = node
        segment.coming_urad_s = 0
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
        entry_um_s = self._set_speeds(segment, from_rest)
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
        self.planned_um = min(self.planned_um, self.beyond_um)
        line.length_um = length_um
        line.node = node
        line.coming_urad_s = 0
        entry_um_s = sqrt_product(2 * self.speeds.brake_um_s2, line.entry_um)
        self._end_with(line, min(entry_um_s, line.speed_um_s))

    def replan_speeds(self) -> None:
        """Work out every speed again, for other limits. It is slow, so the robot must stand."""
        segment = self.head
        self._set_speeds(segment, True)
        while segment is not self.tail:
            segment = segment.next
            self._set_speeds(segment, not segment.entry_um)
        while segment is not self.head:
            self._plan_before(segment)
            segment = segment.previous
        self.planned_um = self.beyond_um
        self.unplanned = None

    def plan_speeds(self, steps: int = _PLAN_SLICE) -> None:
        """Do a few steps of the backward pass. It ends at the first speed that is unchanged."""
        segment = self.unplanned
        while segment is not None and steps:
            steps -= 1
            if segment is not self.head and self._plan_before(segment):
                segment = segment.previous
            else:
                self.planned_um = self.beyond_um
                segment = None
        self.unplanned = segment

    def _plan_before(self, segment: Segment) -> bool:
        """Set the speed at the end of the previous segment. Returns whether that changed."""
        before = segment.previous
        jerk = self.speeds.jerk
        through_um = segment.exit_um + segment.length_um
        exit_um = min(segment.entry_um, through_um)
        floor_um = 0
        if jerk.most_change:
            floor_um = segment.entry_um
            if floor_um == HORIZON_UM or not jerk.may_level_off(floor_um, through_um):
                floor_um = min(floor_um, segment.floor_um)
        if exit_um == before.exit_um and floor_um == before.floor_um:
            return False
        before.exit_um = exit_um
        before.floor_um = floor_um
        return True

    def _set_speeds(self, segment: Segment, from_rest: bool) -> int:
        """Set the segment's top speed and its entry speed. Returns the entry speed."""
        speeds = self.speeds
        segment.speed_um_s = min(segment.top_um_s, speeds.top_um_s)
        if segment.radius_um:
            segment.speed_um_s = speeds.along_arc(segment.eased_um, segment.speed_um_s)
            if segment.top_urad_s < speeds.config.turn_urad_s:
                # An eighth of the edges' turn rate is left for the steering.
                turning_um_s = mul_micro(segment.eased_um, segment.top_urad_s * 7 // 8)
                segment.speed_um_s = min(segment.speed_um_s, max(turning_um_s, 1))
        segment.entry_um = 0
        if from_rest:
            return 0
        entry_um_s = self._link(segment)
        segment.entry_um = HORIZON_UM
        if entry_um_s < segment.previous.speed_um_s:
            segment.entry_um = max(speeds.stopping_um(entry_um_s), 1)
        return entry_um_s

    def _link(self, segment: Segment) -> int:
        """Tell the previous segments which turn is coming. Returns the top entry speed."""
        before = segment.previous
        speed_um_s = min(segment.speed_um_s, before.speed_um_s)
        if not segment.radius_um:
            return speed_um_s
        speed_um_s = min(speed_um_s, self._s_bend_um_s(segment))
        side = 1 if segment.radius_um > 0 else -1
        turn_urad_s = muldiv(speed_um_s, MICRO, segment.eased_um)
        for _ in range(_NEIGHBOURS):
            if side * before.radius_um > 0:
                break  # The robot already turns this way.
            before.coming_urad_s = side * turn_urad_s
            # The turn rate can make some or all of its change along this segment.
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
        """Make the segment the tail, begin to plan speeds back from it, and report it."""
        self.tail = self.unplanned = segment
        self.serial = segment.serial
        segment.exit_um = HORIZON_UM
        segment.floor_um = HORIZON_UM if self.speeds.jerk.most_change else 0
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
