"""Where on the path the robot is.

The cursor only ever moves on to the next segment, so a route that crosses or doubles back on itself
cannot capture it. It marks the robot's pose plus its lead.

Range budget: the robot is within 10 m of a segment of at most 500 m, whose radius is at most 100 m.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import PI_URAD, clamp, cos_q, dot, mul_micro, sin_q, wrap_angle

if TYPE_CHECKING:
    from trundle.estimate.record import Estimate
    from trundle.motion.lag import LagCompensator
    from trundle.planning.path import Path

_HOPS = const(6)  # segments that one tick may pass


class Cursor:
    def __init__(self, path: "Path") -> None:
        self.path = path
        self.across_um = 0  # from the path to the robot, left of the direction of travel positive
        self.path_urad = 0  # the path's direction here
        self.course_urad = 0  # the robot's direction of travel, with its lead
        self.passed = -1  # the last node behind the cursor
        self.look_again()

    def look_again(self) -> None:
        """Start the preview afresh, because the path under it has changed."""
        self.seen = self.path.head  # the segment under the preview
        self.seen_at_um = 0  # its start, from the head's

    def hop(self) -> None:
        path = self.path
        head = path.head
        self.passed = max(self.passed, head.node)
        path.drop_head()
        if self.seen is head:
            self.seen = path.head
        else:
            self.seen_at_um -= head.length_um

    def roll_on(self) -> None:
        """Pass the segments that the cursor has run off, unless the robot must stop first."""
        path = self.path
        for _ in range(_HOPS):
            head = path.head
            if path.along_um < head.length_um or head is path.tail or not head.next.entry_um:
                return
            self.hop()

    def project(self, estimate: "Estimate", lag: "LagCompensator", at_rest: bool) -> None:
        """Compare the cursor with the pose."""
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
        course_urad = estimate.heading_urad + lag.turn_urad
        lead_um = lag.ahead_um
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
        # Moving, take half of the difference: that calms a fix's jump and keeps tight arcs stable.
        found_um = mark_um + dot(dx_um, dy_um, x_q, y_q) + lead_um
        path.along_um = found_um if at_rest else (found_um + along_um) // 2

    def reckon(self) -> None:
        """With no pose to go by, take the robot to be on the path."""
        head = self.path.head
        mark_um = clamp(self.path.along_um, 0, head.length_um)
        self.path_urad = head.course_urad + mul_micro(head.curvature_urad_m, mark_um)
        self.across_um -= self.across_um // 8

    def course_ahead_urad(self, preview_um: int) -> int:
        """The path's direction this far past the cursor, or at the next stop if that is nearer."""
        path = self.path
        seen = self.seen
        into_um = path.along_um + preview_um - self.seen_at_um
        hops = _HOPS
        while into_um < 0 and seen is not path.head and hops:
            seen = self.seen = seen.previous
            into_um += seen.length_um
            self.seen_at_um -= seen.length_um
            hops -= 1
        while into_um > seen.length_um and seen is not path.tail and seen.next.entry_um and hops:
            into_um -= seen.length_um
            self.seen_at_um += seen.length_um
            seen = self.seen = seen.next
            hops -= 1
        if seen.radius_um:
            return seen.course_urad + mul_micro(
                seen.curvature_urad_m, clamp(into_um, 0, seen.length_um)
            )
        return seen.course_urad
