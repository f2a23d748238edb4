"""The geometry of a fillet: an arc of radius R that touches both legs of a turn δ.

Range budget: R is at most 100 m and δ 179°. A tangent saturates at 1,000 m, longer than any leg.
"""

from trundle.codes import FALLBACK_AUTO
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import ONE_Q, clamp, cos_q, mul, muldiv, sin_q, wrap_angle
from trundle.planning.route import SLACK_UM

if TYPE_CHECKING:
    from trundle.planning.footprint import Footprint
    from trundle.planning.route import QueuedNode

_REVERSAL_URAD = const(3_124_139)  # 179°
_STRAIGHT_URAD = const(2000)
_LONGEST_TANGENT_UM = const(1_000_000_000)


def tangent_um(radius_um: int, turn_urad: int) -> int:
    """t = R·tan(δ/2)"""
    half_urad = abs(turn_urad) // 2
    return min(muldiv(sin_q(half_urad), radius_um, cos_q(half_urad)), _LONGEST_TANGENT_UM)


def radius_um(tangent_um: int, turn_urad: int) -> int:
    """R = t / tan(δ/2)"""
    half_urad = abs(turn_urad) // 2
    return muldiv(cos_q(half_urad), tangent_um, sin_q(half_urad))


def deviation_um(radius_um: int, turn_urad: int) -> int:
    """From the middle of the arc to either leg: R·(1 - cos(δ/2))"""
    return mul(radius_um, ONE_Q - cos_q(turn_urad // 2))


def is_reversal(node: "QueuedNode") -> bool:
    return node.reverse != node.next.reverse or abs(node.turn_urad) > _REVERSAL_URAD


def is_straight(node: "QueuedNode") -> bool:
    """Whether the turn is so slight that the steering absorbs it with no arc.

    Between short legs the limit is lower, as many such turns add up to a curve. Between very short
    legs it is higher again, because there the rounding of the nodes alone makes a turn.
    """
    turn_urad = abs(node.turn_urad)
    if turn_urad > _STRAIGHT_URAD:
        return False
    leg_um = max(min(node.length_um, node.next.length_um), 1)
    return turn_urad <= leg_um // 10 + 3_000_000 // leg_um


def measure(node: "QueuedNode", min_radius_um: int, footprint: "Footprint") -> None:
    """Work out the fillet that a node asks for, once both its legs are measured."""
    turn_urad = node.turn_urad = wrap_angle(node.next.course_urad - node.course_urad)
    node.tangent_um = node.least_um = node.clear_um = 0
    if node.stop or is_reversal(node) or is_straight(node):
        return
    wanted_um = max(tangent_um(node.radius_um, turn_urad), 1)
    node.tangent_um = node.least_um = node.clear_um = wanted_um
    if node.fallback == FALLBACK_AUTO and min_radius_um < node.radius_um:
        node.least_um = muldiv(wanted_um, min_radius_um, node.radius_um)
    after = node.next
    allowance_um = min(node.allowance_um, after.allowance_um)
    # Every fit may exceed its limit by SLACK_UM. A clearance must not be exceeded at all, so that
    # slack is taken off its limits here.
    if node.is_mapped():
        tightest_um = after.entry_least_um
        if after.entry_most_um < node.radius_um:
            node.clear_um = tangent_um(after.entry_most_um, turn_urad) - SLACK_UM - 1
    else:
        tightest_um = footprint.tightest_um(allowance_um, turn_urad)
        strays_um = deviation_um(node.radius_um, turn_urad) if allowance_um < node.radius_um else 0
        if strays_um > allowance_um:
            node.clear_um = muldiv(wanted_um, allowance_um, strays_um) - SLACK_UM - 1
    if tightest_um:
        node.least_um = max(node.least_um, tangent_um(tightest_um, turn_urad) + SLACK_UM)


def claim_um(node: "QueuedNode") -> int:
    """How much of the outgoing leg the next corner needs, where both may shrink to share it."""
    other = node.next
    leg_um = other.length_um
    if node.fallback != FALLBACK_AUTO or other.fallback != FALLBACK_AUTO:
        return 0
    widest_um = min(other.clear_um, other.next.length_um)
    if not other.tangent_um or widest_um + SLACK_UM < other.least_um:
        return 0  # The next corner cannot be an arc, however much room it gets.
    if leg_um - node.least_um + SLACK_UM < other.least_um:
        return 0  # There is room for only one arc, and the earlier corner gets it.
    share_um = muldiv(other.tangent_um // 2, leg_um, node.tangent_um // 2 + other.tangent_um // 2)
    return min(clamp(share_um, other.least_um, widest_um), leg_um - node.least_um)
