"""What to do at a corner, and why."""

from trundle import codes
from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import mul, mul_micro
from trundle.generated import events
from trundle.planning import fillet
from trundle.planning.approach import Approach
from trundle.planning.chord import Chord, lead_um
from trundle.planning.route import SLACK_UM, UNKNOWN

if TYPE_CHECKING:
    from trundle.outbox import Outbox
    from trundle.planning.route import Node
    from trundle.planning.speeds import Speeds

UNDECIDED = const(-1)


class Corner:
    """One corner at a time: `begin`, then `decide` once a tick until `kind` is known."""

    def __init__(self, speeds: "Speeds", node: "Node") -> None:
        self.speeds = speeds
        self.approach = Approach(speeds)
        self.chord = Chord(speeds, self.approach)
        self.node = node
        self.kind = UNDECIDED
        self.reason = codes.REASON_FITS
        self.no_chord = 0
        self.cutting = False  # no arc fits, and a chord is being tried
        self.room_um = 0
        self.radius_um = self.tangent_um = 0  # of the arc, while one may fit
        self.speed_um_s = self.allowance_um = 0  # the lesser of the two edges'
        self.before_um = self.after_um = 0  # of each leg, that the driven corner takes
        self.strays_um = 0  # how far that is from the graph

    def begin(self, node: "Node", short_in: int, claim_um: int) -> None:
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
        self.speed_um_s = min(node.speed_um_s, after.speed_um_s)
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
        if approach.speed_um_s:
            entry_um_s = speeds.along_arc(self.radius_um, self.speed_um_s)
            arc_um = mul_micro(self.radius_um, abs(node.turn_urad))
            if approach.earliest_um(entry_um_s, arc_um, 1) + SLACK_UM < self.tangent_um:
                self.tangent_um = approach.smaller_um(self.tangent_um, entry_um_s, arc_um)
                self.reason = codes.REASON_LATE
                return
        self.kind = codes.CORNER_ARC
        self.before_um = self.after_um = self.tangent_um
        self.strays_um = fillet.deviation_um(self.radius_um, node.turn_urad)

    def report(self, outbox: "Outbox") -> None:
        """An arc is reported as laid, a chord as the ideal one, and any other as it was asked."""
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
            radius_um, tangent_um, self.room_um - tangent_um, lead_um(node), deviation_um,
            start_x_um, start_y_um, end_x_um, end_y_um, centre_x_um, centre_y_um,
        )
        # fmt: on
