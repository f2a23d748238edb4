"""Where on the path the robot is.

The cursor only ever moves on to the next segment, so a route that crosses or doubles back on itself
cannot capture it. It marks the robot's pose plus its lead, which is the motion that is commanded
but that the lagging wheels have not made yet.

Range budget: the robot is within 10 m of a segment of at most 500 m, whose radius is at most 100 m.
"""

from trundle.codes import SEGMENT_SPIN
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import PI_URAD, clamp, cos_q, dot, hypot, mul_micro, sin_q, wrap_angle
from trundle.planning.route import TINY_LEG_UM

if TYPE_CHECKING:
    from trundle.estimate.record import Estimate
    from trundle.motion.lag import LagCompensator
    from trundle.planning.path import Path

_MOST_SEGMENTS = const(6)  # One tick passes at most this many segments.
_STRAIGHT_URAD = const(100_000)
_STRAIGHT_UM = const(500_000)
_FURTHEST_UM = const(100_000_000)


class Cursor:
    def __init__(self, path: "Path") -> None:
        self.path = path
        self.across_um = 0  # The path error. It is positive left of the direction of travel.
        self.path_urad = 0  # The path's direction at the cursor.
        self.course_urad = 0  # The robot's direction of travel, including its lead.
        self.passed = -1  # The index of the last node behind the cursor.
        self.straight_um = 0  # The path runs straight into the head for this far.
        self.restart_preview()

    def restart_preview(self) -> None:
        """Start the preview afresh, because the path under it has changed."""
        self.previewed = self.path.head  # The segment that the steering aims at.
        self.previewed_at_um = 0  # From the start of the head to the start of that segment.

    def next_segment(self) -> None:
        path = self.path
        head = path.head
        self.passed = max(self.passed, head.node)
        path.drop_head()
        if path.head.entry_um and abs(head.turn_urad) < _STRAIGHT_URAD:
            self.straight_um = min(self.straight_um + head.length_um, _STRAIGHT_UM)
        else:
            self.straight_um = 0
        if self.previewed is head:
            self.previewed = path.head
        else:
            self.previewed_at_um -= head.length_um

    def pass_segments(self) -> None:
        """Pass the segments that the cursor has run off, unless the robot must stop first."""
        path = self.path
        for _ in range(_MOST_SEGMENTS):
            head = path.head
            if path.along_um < head.length_um or head is path.tail or not head.next.entry_um:
                return
            self.next_segment()

    def project(self, estimate: "Estimate", lag: "LagCompensator", at_rest: bool) -> None:
        """Project the pose and its lead onto the head, to find the cursor and the path error."""
        path = self.path
        head = path.head
        along_um = path.along_um
        path_urad = head.course_urad
        if head.radius_um:
            mark_um = clamp(along_um, 0, head.length_um)
            path_urad += mul_micro(head.curvature_urad_m, mark_um)
            x_q = cos_q(path_urad)
            y_q = sin_q(path_urad)
        else:
            mark_um = head.pivot_um
            x_q = head.x_q
            y_q = head.y_q
        course_urad = estimate.heading_urad + lag.turn_urad - estimate.early_urad
        lead_um = lag.ahead_um - estimate.early_um  # The lag includes the lateness of the counts.
        if head.reverse:
            course_urad += PI_URAD
            lead_um = -lead_um
        heading_error_urad = wrap_angle(course_urad - path_urad)
        dx_um = estimate.x_um - head.x_um
        dy_um = estimate.y_um - head.y_um
        self.course_urad = course_urad
        self.path_urad = path_urad
        self.across_um = (
            dot(dx_um, dy_um, -y_q, x_q)
            + head.radius_um
            + mul_micro(lead_um, heading_error_urad - lag.turn_urad // 2)
        )
        # While moving, the cursor goes only half of the way to the projected point. That softens
        # the jump that a fix causes, and keeps tight arcs stable.
        found_um = mark_um + dot(dx_um, dy_um, x_q, y_q) + lead_um
        path.along_um = found_um if at_rest else (found_um + along_um) // 2

    def standing_error_um(self, estimate: "Estimate", lag: "LagCompensator", may_pass: bool) -> int:
        """The path error of a robot that is held.

        It may be pushed or given another pose, so it can also be off either end of the path.
        """
        path = self.path
        if path.head.kind == SEGMENT_SPIN:
            x_um = clamp(estimate.x_um - path.head.x_um, -_FURTHEST_UM, _FURTHEST_UM)
            y_um = clamp(estimate.y_um - path.head.y_um, -_FURTHEST_UM, _FURTHEST_UM)
            beyond_um = hypot(x_um, y_um)
        else:
            if may_pass:
                self.pass_segments()
            self.project(estimate, lag, True)
            beyond_um = -path.along_um - self.straight_um
            if path.head is path.tail or not path.head.next.entry_um:
                beyond_um = max(beyond_um, path.along_um - path.head.length_um)
        return beyond_um if beyond_um > max(abs(self.across_um), TINY_LEG_UM) else self.across_um

    def assume_on_path(self) -> None:
        """For a tick with no valid pose. The path error fades, as if the robot kept to it."""
        head = self.path.head
        mark_um = clamp(self.path.along_um, 0, head.length_um)
        self.path_urad = head.course_urad + mul_micro(head.curvature_urad_m, mark_um)
        self.across_um -= self.across_um // 8

    def course_ahead_urad(self, preview_um: int) -> int:
        """The path's direction this far past the cursor, or at the next stop if that is nearer."""
        path = self.path
        previewed = self.previewed
        into_um = path.along_um + preview_um - self.previewed_at_um
        steps = _MOST_SEGMENTS
        while into_um < 0 and previewed is not path.head and steps:
            previewed = self.previewed = previewed.previous
            into_um += previewed.length_um
            self.previewed_at_um -= previewed.length_um
            steps -= 1
        while (
            into_um > previewed.length_um
            and previewed is not path.tail
            and previewed.next.entry_um
            and steps
        ):
            into_um -= previewed.length_um
            self.previewed_at_um += previewed.length_um
            previewed = self.previewed = previewed.next
            steps -= 1
        if previewed.radius_um:
            return previewed.course_urad + mul_micro(
                previewed.curvature_urad_m, clamp(into_um, 0, previewed.length_um)
            )
        return previewed.course_urad
