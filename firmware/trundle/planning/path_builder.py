"""Draws a node's leg and its corner onto the path, one segment a call.

Range budget: lengths of at most 500 m multiply only sines.
"""

from trundle.codes import SEGMENT_LINE, SEGMENT_SPIN
from trundle.compat import TYPE_CHECKING
from trundle.fixed import PI_URAD, cos_q, mul, sin_q, wrap_angle
from trundle.planning.path import HORIZON_UM

if TYPE_CHECKING:
    from trundle.planning.chord import Chord
    from trundle.planning.corner import CornerDecision
    from trundle.planning.path import Path, Segment
    from trundle.planning.route import QueuedNode


class PathBuilder:
    def __init__(self, path: "Path") -> None:
        self.path = path

    def leg(
        self, node: "QueuedNode", room_um: int, short_um: int, passed: int, from_rest: bool
    ) -> None:
        """The line that starts `room_um` before the node and ends `short_um` before it."""
        line = self.path.draft(SEGMENT_LINE, passed)
        line.reverse = node.reverse
        line.x_um = node.x_um
        line.y_um = node.y_um
        line.pivot_um = room_um
        line.length_um = max(room_um - short_um, 0)
        line.course_urad = node.course_urad
        line.x_q = node.x_q
        line.y_q = node.y_q
        line.top_um_s = node.speed_um_s
        line.top_urad_s = node.turn_urad_s
        self._lay(line, node.allowance_um, from_rest)
        node.serial = line.serial

    def back_up(self, node: "QueuedNode", length_um: int) -> None:
        """The line from the node back along its leg."""
        line = self.path.draft(SEGMENT_LINE, node.first - 1)
        line.reverse = not node.reverse
        line.x_um = node.x_um
        line.y_um = node.y_um
        line.pivot_um = 0
        line.length_um = length_um
        line.course_urad = wrap_angle(node.course_urad + PI_URAD)
        line.x_q = -node.x_q
        line.y_q = -node.y_q
        line.top_um_s = node.speed_um_s
        line.top_urad_s = node.turn_urad_s
        self._lay(line, node.allowance_um, True)

    def arc(self, corner: "CornerDecision", radius_um: int, turn_urad: int, passed: int) -> None:
        """The fillet, or a chord's blend, that carries on from the last line."""
        path = self.path
        if corner.node.turn_urad < 0:
            turn_urad = -turn_urad
        arc = path.bend(radius_um, turn_urad, passed)
        arc.eased_um = radius_um if corner.cutting else corner.eased_um
        arc.top_um_s = corner.speed_um_s
        arc.top_urad_s = min(corner.node.turn_urad_s, corner.node.next.turn_urad_s)
        self._lay(arc, corner.spare_um, False)

    def chord(self, corner: "CornerDecision", chord: "Chord") -> None:
        """The line between a chord's blends."""
        node = corner.node
        blend = self.path.tail
        line = self.path.draft(SEGMENT_LINE, blend.node)
        line.reverse = node.reverse
        line.x_um = node.x_um + mul(chord.second.kink_um, node.next.x_q)
        line.y_um = node.y_um + mul(chord.second.kink_um, node.next.y_q)
        line.pivot_um = chord.length_um - chord.first.tangent_um
        line.length_um = line.pivot_um - chord.second.tangent_um
        line.course_urad = wrap_angle(blend.course_urad + blend.turn_urad)
        line.x_q = cos_q(line.course_urad)
        line.y_q = sin_q(line.course_urad)
        line.top_um_s = corner.speed_um_s
        line.top_urad_s = blend.top_urad_s
        self._lay(line, corner.spare_um, False)

    def spin(self, node: "QueuedNode", after: "QueuedNode", from_urad: int, to_urad: int) -> None:
        """A turn on the spot, the short way round. A half turn goes counter-clockwise."""
        spin = self.path.draft(SEGMENT_SPIN, node.last)
        spin.reverse = False
        spin.x_um = node.x_um
        spin.y_um = node.y_um
        spin.course_urad = from_urad
        # The offset keeps a half turn on one side of the wrap, however its headings were rounded.
        spin.turn_urad = wrap_angle(to_urad - from_urad - 100) + 100
        spin.top_um_s = 0
        spin.top_urad_s = min(node.turn_urad_s, after.turn_urad_s)
        self._lay(spin, node.allowance_um, True)

    def _lay(self, segment: "Segment", spare_um: int, from_rest: bool) -> None:
        segment.slack_um = min(spare_um, HORIZON_UM) + self.path.speeds.config.margin_um
        self.path.lay(segment, from_rest)
