"""The chord across a corner, and the two blends that let a robot drive it without stopping.

                      ● lead      The ideal chord runs from `cut` before the apex to `lead`
                    ╱ │           after it. Each kink is rounded by a small arc. Where a
                  ╱   │           blend has no room outside the chord, or the robot could not
───────────────●──────● apex      brake for it, that kink moves towards the apex. So the
              cut                 driven chord lies between the ideal one and the graph.

Range budget: the cut is at most 500 m and the lead 100 m, and they only multiply sines.
"""

from trundle import codes
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, RIGHT_ANGLE_URAD, atan2, cos_q, dot, mul, mul_micro, muldiv, sin_q
from trundle.planning import fillet

if TYPE_CHECKING:
    from trundle.planning.approach import Approach
    from trundle.planning.footprint import Footprint
    from trundle.planning.route import QueuedNode
    from trundle.planning.speeds import Speeds

_SLOWEST_BLEND_UM_S = const(50_000)
_SHARPEST_KINK_URAD = const(1_570_900)  # This is a right angle, plus a little for rounding.
_TICKS_TO_LAY = const(5)  # The first blend is on the path this long after the kinks are placed.

# The steps of `blend`, after which the result is verified. Each takes one tick.
_SIZE = const(0)
_PLACE = const(1)
_ROUND = const(2)


def lead_um(radius_um: int, leg_um: int) -> int:
    """How far along the outgoing leg a chord rejoins it: min(R, 0.9·l_out)"""
    return min(radius_um, leg_um // 10 * 9)


class Blend:
    """The arc at one kink."""

    def __init__(self) -> None:
        self.kink_um = 0  # The distance from the apex to the kink.
        self.radius_um = self.tangent_um = self.turn_urad = 0


class Chord:
    node: "QueuedNode"

    def __init__(self, speeds: "Speeds", approach: "Approach", footprint: "Footprint") -> None:
        self.footprint = footprint
        self.speeds = speeds
        self.approach = approach
        self.tightest_um = 1000  # The smallest radius that allows the slowest blend speed.
        while (
            speeds.along_arc(self.tightest_um, speeds.top_um_s) < _SLOWEST_BLEND_UM_S
            and self.tightest_um < 10 * MICRO
        ):
            self.tightest_um += self.tightest_um // 16
        self.least_um = 0  # The smallest at this corner, where the footprint may need more.
        self.cut_um = self.lead_um = self.deviation_um = 0  # These describe the ideal chord.
        self.first = Blend()
        self.second = Blend()
        self.length_um = 0  # The distance between the kinks of the driven chord.
        self.strays_um = 0  # How far the driven chord and its blends leave the graph.
        self.speed_um_s = self.allowance_um = 0
        self.cos_q = self.sin_q = self.widest_urad = 0
        self.step = self.tries = self.failure = 0
        self.blended = False

    def begin(self, node: "QueuedNode", speed_um_s: int, allowance_um: int) -> None:
        """Draw the ideal chord. Sets `failure` if it is too sharp, or leaves the clearance."""
        self.node = node
        self.speed_um_s = speed_um_s
        self.allowance_um = allowance_um
        self.step = _SIZE
        self.tries = self.failure = 0
        self.blended = False
        turn_urad = abs(node.turn_urad)
        self.cos_q = cos_q(turn_urad)
        self.sin_q = sin_q(turn_urad)
        self.widest_urad = min(turn_urad, RIGHT_ANGLE_URAD)
        self.least_um = max(self.tightest_um, self.footprint.tightest_um(allowance_um, turn_urad))
        cut_um = self.cut_um = min(self.approach.room_um(), node.tangent_um)
        self.lead_um = lead_um(node.radius_um, node.next.length_um)
        # It is furthest from both legs where it crosses the corner's bisector.
        self.deviation_um = muldiv(mul(self.lead_um, self.sin_q), cut_um, cut_um + self.lead_um)
        if not self._aim(cut_um, self.lead_um):
            self.failure = codes.NO_CHORD_KINK
        elif self.deviation_um > allowance_um:
            self.failure = codes.NO_CHORD_CLEARANCE

    def blend(self, next_tangent_um: int) -> None:
        """One step of the search for blends. In the end it sets `blended` or `failure`."""
        step = self.step
        self.step += 1
        if step == _SIZE:
            self._size(next_tangent_um)
            return
        if step == _PLACE:
            succeeded = self._place()
        elif step == _ROUND:
            succeeded = self._round()
        else:
            succeeded = self._verify()
        if not succeeded:
            self._retry()

    def _size(self, next_tangent_um: int) -> None:
        spare_um = max(self.node.next.length_um - self.lead_um - next_tangent_um, 0)
        second = self.second
        second.radius_um = self._radius_um(self.lead_um, spare_um)
        reach_um = fillet.tangent_um(second.radius_um, self.widest_urad)
        second.kink_um = self.lead_um - max(reach_um - spare_um, 0)
        self.first.radius_um = self._radius_um(self.cut_um, self.approach.room_um() - self.cut_um)

    def _radius_um(self, side_um: int, spare_um: int) -> int:
        """A radius that leaves part of the chord straight. It is smaller if the kink must move."""
        reach_um = max(side_um // 5, min(spare_um, side_um // 3))
        radius_um = min(fillet.radius_um(reach_um, self.widest_urad), self.node.radius_um // 2)
        return max(radius_um, self.least_um)

    def _place(self) -> bool:
        first = self.first
        entry_um_s = self.speeds.along_arc(first.radius_um, self.speed_um_s)
        earliest_um = self.approach.earliest_um(entry_um_s, self.cut_um, _TICKS_TO_LAY)
        reach_um = fillet.tangent_um(first.radius_um, self.widest_urad)
        first.kink_um = min(self.cut_um, earliest_um - reach_um)
        return first.kink_um > 0 and self.second.kink_um > 0

    def _round(self) -> bool:
        first = self.first
        second = self.second
        if not self._aim(first.kink_um, second.kink_um):
            return False
        first.tangent_um = fillet.tangent_um(first.radius_um, first.turn_urad)
        second.tangent_um = fillet.tangent_um(second.radius_um, second.turn_urad)
        self.length_um = dot(
            first.kink_um + mul(second.kink_um, self.cos_q),
            mul(second.kink_um, self.sin_q),
            cos_q(first.turn_urad),
            sin_q(first.turn_urad),
        )
        return first.tangent_um + second.tangent_um <= self.length_um

    def _verify(self) -> bool:
        first = self.first
        second = self.second
        self.strays_um = max(
            self.deviation_um,
            mul(first.tangent_um, sin_q(first.turn_urad)),
            mul(second.tangent_um, sin_q(second.turn_urad)),
            self.footprint.swing_um(min(first.radius_um, second.radius_um), self.node.turn_urad),
        )
        # The robot must also be able to brake for the second blend, and to stop at its end.
        second_um = min(
            self.speeds.stopping_um(self.speeds.along_arc(second.radius_um, self.speed_um_s)),
            mul_micro(second.radius_um, second.turn_urad),
        )
        run_um = self.length_um - second.tangent_um + second_um
        earliest_um = self.approach.earliest_um(self.speeds.top_um_s, run_um, 0)
        self.blended = self.strays_um <= self.allowance_um and (
            first.kink_um + first.tangent_um <= earliest_um
        )
        return self.blended

    def _retry(self) -> None:
        """Try a first blend that suits the present speed. If that fails too, try the tightest."""
        self.tries += 1
        self.step = _PLACE
        speed_um_s = self.approach.speed_um_s
        if self.tries == 1:
            wide_um = muldiv(speed_um_s, speed_um_s, self.speeds.most_lateral_um_s2)
            self.first.radius_um = max(min(wide_um, self.node.radius_um), self.least_um)
        elif self.tries == 2:
            self.first.radius_um = self.least_um
        else:
            self.failure = codes.NO_CHORD_BLEND

    def _aim(self, before_um: int, after_um: int) -> bool:
        """Find both kinks of a chord between these distances from the apex. False if too sharp."""
        first_urad = atan2(mul(after_um, self.sin_q), before_um + mul(after_um, self.cos_q))
        second_urad = abs(self.node.turn_urad) - first_urad
        self.first.turn_urad = first_urad
        self.second.turn_urad = second_urad
        return first_urad <= _SHARPEST_KINK_URAD and second_urad <= _SHARPEST_KINK_URAD
