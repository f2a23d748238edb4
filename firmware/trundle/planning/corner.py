"""What to do at a corner, and why.

Range budget: tangents are at most 1,000 m, arcs 314 m and speeds at least 1 mm/s. Times are in ms,
and saturate.
"""

from trundle import codes
from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.config import LARGEST_RADIUS_UM
from trundle.fixed import MICRO, mul, mul_micro, muldiv
from trundle.generated import events
from trundle.planning import fillet
from trundle.planning.approach import Approach
from trundle.planning.chord import Chord, lead_um
from trundle.planning.route import SLACK_UM, UNKNOWN

if TYPE_CHECKING:
    from trundle.outbox import Outbox
    from trundle.planning.footprint import Footprint
    from trundle.planning.route import QueuedNode
    from trundle.planning.speeds import Speeds

UNDECIDED = const(-1)

_KINK_URAD = const(350_000)  # A turn that is sharper than this is always driven at its arc's speed.


class CornerDecision:
    """One corner at a time: `begin`, then `decide` once a tick until `kind` is known."""

    def __init__(self, speeds: "Speeds", node: "QueuedNode", footprint: "Footprint") -> None:
        self.speeds = speeds
        self.footprint = footprint
        self.approach = Approach(speeds)
        self.chord = Chord(speeds, self.approach, footprint)
        self.node = node
        self.kind = UNDECIDED
        self.reason = codes.REASON_FITS
        self.no_chord = 0
        self.cutting = False  # No arc fits, and a chord is being tried.
        self.room_um = 0
        self.radius_um = self.tangent_um = 0  # These describe the arc that is being tried.
        self.speed_um_s = self.allowance_um = 0  # Each is the lesser of the two edges' values.
        self.before_um = self.after_um = 0  # How much of each leg the driven corner takes.
        self.strays_um = 0  # How far the driven corner leaves the graph.
        self.spare_um = 0  # How much further the clearance would let it go.
        self.eased_um = 0  # The arc's effective radius, once the steering has spread the turn.

    def begin(self, node: "QueuedNode", short_in: int, claim_um: int) -> None:
        """Find what the geometry allows. `short_in` is the reason if the way in is too short."""
        after = node.next
        self.node = node
        self.kind = UNDECIDED
        self.reason = codes.REASON_FITS
        self.no_chord = 0
        self.cutting = False
        self.before_um = self.after_um = self.strays_um = 0
        self.room_um = self.approach.room_um()
        self.radius_um = node.radius_um
        self.tangent_um = node.tangent_um
        self.speed_um_s = min(node.speed_um_s, after.speed_um_s, self.speeds.top_um_s)
        self.allowance_um = min(node.allowance_um, after.allowance_um)
        if node.stop:
            self.kind = codes.CORNER_STOP
            self.reason = codes.REASON_ASKED
        elif fillet.is_reversal(node):
            self.kind = codes.CORNER_STOP
            self.reason = codes.REASON_REVERSAL
        elif not node.tangent_um:
            self.kind = codes.CORNER_STRAIGHT
        else:
            self._limit(after.length_um, codes.REASON_SHORT_LEG)
            self._limit(after.length_um - claim_um, codes.REASON_OVERLAP)
            self._limit(self.approach.leg_um, short_in)
            self._limit(node.clear_um, codes.REASON_CLEARANCE)
            self._limit(self.room_um, codes.REASON_LATE)
            if node.least_um > node.tangent_um + SLACK_UM:  # The footprint would swing out.
                self.reason = codes.REASON_CLEARANCE

    def decide(self, next_tangent_um: int) -> None:
        node = self.node
        chord = self.chord
        if self.cutting:
            chord.blend(next_tangent_um)
        elif self.tangent_um + SLACK_UM >= node.least_um and self.tangent_um > 0:
            self._try_arc()
            return
        elif node.fallback == codes.FALLBACK_CHORD or (
            node.fallback == codes.FALLBACK_AUTO
            and node.allowance_um != UNKNOWN
            and node.next.allowance_um != UNKNOWN
        ):
            self.cutting = True
            chord.begin(node, self.speed_um_s, self.allowance_um)
        else:
            self.kind = codes.CORNER_STOP
            return
        self.no_chord = chord.failure
        if self.no_chord:
            self.kind = codes.CORNER_STOP
            if self.no_chord == codes.NO_CHORD_CLEARANCE and node.fallback == codes.FALLBACK_CHORD:
                self.reason = codes.REASON_CLEARANCE
        elif chord.blended:
            self.kind = codes.CORNER_CHORD
            self.before_um = chord.first.kink_um + chord.first.tangent_um
            self.after_um = chord.second.kink_um + chord.second.tangent_um
            self.strays_um = chord.strays_um
            self.spare_um = self.allowance_um - chord.strays_um

    def _limit(self, tangent_um: int, reason: int) -> None:
        if tangent_um + SLACK_UM < self.tangent_um:
            self.tangent_um = tangent_um
            self.reason = reason

    def _try_arc(self) -> None:
        node = self.node
        speeds = self.speeds
        approach = self.approach
        if self.tangent_um < node.tangent_um:
            self.radius_um = max(
                fillet.radius_um(self.tangent_um, node.turn_urad),
                min(speeds.config.min_radius_um, node.radius_um),
            )
        turn_urad = abs(node.turn_urad)
        edge_um_s = self.speed_um_s
        entry_um_s = self._ease(turn_urad)
        arc_um = mul_micro(self.radius_um, turn_urad)
        if approach.speed_um_s and (
            approach.earliest_um(entry_um_s, arc_um, 1) + SLACK_UM < self.tangent_um
        ):
            self.tangent_um = approach.smaller_um(self.tangent_um, entry_um_s, arc_um)
            self.reason = codes.REASON_LATE
            self.speed_um_s = edge_um_s
            return
        if self._stop_is_quicker(arc_um, entry_um_s, edge_um_s):
            self.kind = codes.CORNER_STOP
            self.reason = codes.REASON_SLOWER
            self.radius_um = node.radius_um
            return
        self.kind = codes.CORNER_ARC
        self.before_um = self.after_um = self.tangent_um
        self.strays_um = fillet.deviation_um(self.radius_um, turn_urad)
        swing_um = self.footprint.swing_um(self.radius_um, turn_urad)
        self.spare_um = self.allowance_um - max(self.strays_um, swing_um)
        if node.is_mapped():
            self.spare_um = max(self.spare_um, node.next.entry_spare_um)

    def _ease(self, turn_urad: int) -> int:
        """Returns the speed on the arc.

        The steering spreads a slight kink over more than the arc's length, which allows more speed.
        """
        node = self.node
        speeds = self.speeds
        self.eased_um = self.radius_um
        speed_um_s = speeds.along_arc(self.radius_um, self.speed_um_s)
        if speed_um_s < self.speed_um_s and turn_urad < _KINK_URAD:
            swing_us = speeds.swing_us(turn_urad)
            kink_um_s = min(speeds.through_kink(turn_urad, swing_us), self.speed_um_s)
            # Kinks that follow each other closely add up to a curve.
            spread_um = min(mul_micro(kink_um_s, swing_us), node.length_um, node.next.length_um)
            eased_um = min(muldiv(spread_um, MICRO, turn_urad), LARGEST_RADIUS_UM)
            if kink_um_s > speed_um_s and eased_um > self.radius_um:
                self.eased_um = eased_um
                self.speed_um_s = kink_um_s
                return speeds.along_arc(eased_um, kink_um_s)
        return speed_um_s

    def _stop_is_quicker(self, arc_um: int, arc_um_s: int, edge_um_s: int) -> bool:
        node = self.node
        speeds = self.speeds
        turn_urad = abs(node.turn_urad)
        if arc_um_s == edge_um_s:
            return False
        lost_ms = muldiv(arc_um, 1000, arc_um_s) - speeds.spin_ms(turn_urad)
        if lost_ms <= 0 or turn_urad > node.largest_spin_urad(self.footprint, node, node.next):
            return False
        # With a stop the robot also drives both tangents, and must brake from the arc's speed to
        # zero and accelerate again.
        lost_ms -= muldiv(self.tangent_um, 2000, edge_um_s)
        kept_um_s = arc_um_s - muldiv(arc_um_s, arc_um_s // 2, edge_um_s)
        ramps_ms = muldiv(kept_um_s, 1000, speeds.most_accel_um_s2)
        return lost_ms > ramps_ms + muldiv(kept_um_s, 1000, speeds.brake_um_s2)

    def report(self, outbox: "Outbox") -> None:
        """Send the CORNER event. It gives the laid arc, the ideal chord, or else the asked arc."""
        node = self.node
        after = node.next
        radius_um = node.radius_um
        tangent_um = node.tangent_um
        start_x_um = start_y_um = end_x_um = end_y_um = centre_x_um = centre_y_um = UNSET
        before_um, after_um, deviation_um = self.before_um, self.after_um, self.strays_um
        if self.kind == codes.CORNER_ARC:
            radius_um, tangent_um = self.radius_um, self.tangent_um
        elif self.kind == codes.CORNER_CHORD:
            chord = self.chord
            before_um, after_um, deviation_um = chord.cut_um, chord.lead_um, chord.deviation_um
        if before_um:
            start_x_um = node.x_um - mul(before_um, node.x_q)
            start_y_um = node.y_um - mul(before_um, node.y_q)
            end_x_um = node.x_um + mul(after_um, after.x_q)
            end_y_um = node.y_um + mul(after_um, after.y_q)
        if self.kind == codes.CORNER_ARC:
            left_um = radius_um if node.turn_urad > 0 else -radius_um
            centre_x_um = start_x_um - mul(left_um, node.y_q)
            centre_y_um = start_y_um + mul(left_um, node.x_q)
        # fmt: off
        events.corner(
            outbox, node.first, self.kind, self.reason, self.no_chord, node.turn_urad,
            radius_um, tangent_um, self.room_um - tangent_um,
            lead_um(node.radius_um, after.length_um), deviation_um,
            start_x_um, start_y_um, end_x_um, end_y_um, centre_x_um, centre_y_um,
        )
        # fmt: on
