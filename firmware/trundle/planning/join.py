"""How a robot gets from where it stands onto the first edge of its route.

Range budget: the first node is within 500 m of the robot, and so is the second of the first.
"""

from trundle.codes import NODE_EDGE_NO_SPIN, NODE_OFF_GRAPH, UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, TURN_URAD, clamp, dot, hypot, mul, muldiv, wrap_angle
from trundle.planning.footprint import SLIGHT_URAD
from trundle.planning.route import TINY_LEG_UM, UNKNOWN

if TYPE_CHECKING:
    from trundle.planning.route import NodeQueue

_ON_ROUTE_UM = const(5000)  # The steering corrects an offset this small with no leg of its own.
_MERGE_UM = const(300_000)  # A larger offset is closed over this much of the edge.


def join(route: "NodeQueue") -> bool:
    """Move the first node along its edge to where the robot will meet it, never backwards.

    A first node with a wait, a hold, a heading or a tolerance stays where it is.

    The leg from the start to that node is then an ordinary leg, of no length for a robot that is
    on the route already. False if the robot is too far off, or has no room to get onto the edge.
    """
    start = route.start
    first = start.next
    dx_um = start.x_um - first.x_um
    dy_um = start.y_um - first.y_um
    off_um = hypot(dx_um, dy_um)
    on_route = max(abs(dx_um), abs(dy_um)) <= _ON_ROUTE_UM
    spin_urad = TURN_URAD
    if first is route.tail:
        first.measure_leg(start)
        turn_urad = abs(wrap_angle(first.facing_urad() - start.heading_urad))
        if (
            not on_route
            and off_um < route.tolerance_um(first.tolerance_um)
            and turn_urad > SLIGHT_URAD
        ):
            route.stop_short(start.x_um, start.y_um)
            on_route = True
    elif first.stop and off_um < TINY_LEG_UM:
        on_route = True
    elif not (on_route or first.has_work()):
        second = first.next
        second.measure_leg(first)
        along_um = dot(dx_um, dy_um, second.x_q, second.y_q)
        across_um = abs(dot(dx_um, dy_um, -second.y_q, second.x_q))
        on_route = across_um <= _ON_ROUTE_UM and 0 <= along_um <= second.length_um + _ON_ROUTE_UM
        beside = across_um <= _MERGE_UM and along_um >= -_MERGE_UM
        first.reverse = second.reverse and beside
        first.speed_um_s = min(first.speed_um_s, second.speed_um_s)
        if beside:
            spin_urad = _spin_beside_urad(route, off_um, across_um)
        off_um = hypot(along_um - clamp(along_um, 0, second.length_um), across_um)
        if not on_route:
            # With little room to turn, the offset is closed at a shallower angle.
            merge_um = max(_MERGE_UM, muldiv(across_um, MICRO, spin_urad) if beside else 0)
            along_um += clamp((second.length_um - along_um) // 2, 0, merge_um)
        if along_um > 0 and second.length_um:
            _move_first(route, max(second.length_um - along_um, 0))
        # The robot does not turn round for so short a way.
        on_route = on_route or hypot(start.x_um - first.x_um, start.y_um - first.y_um) < TINY_LEG_UM
    if on_route:
        first.stop = True  # The robot stands there, and may have to turn on the spot.
        start.x_um = first.x_um
        start.y_um = first.y_um
        return True
    most_um = route.config.max_approach_um
    # A route of one node asks for exactly this drive.
    is_exempt = first is route.tail or first.flags & NODE_OFF_GRAPH != 0
    if most_um != UNSET and off_um > max(most_um, TINY_LEG_UM) and not is_exempt:
        return False
    first.measure_leg(start)
    return spin_urad == TURN_URAD or (
        abs(wrap_angle(first.facing_urad() - start.heading_urad)) <= spin_urad + SLIGHT_URAD
        and abs(wrap_angle(first.course_urad - first.next.course_urad)) <= spin_urad
    )


def _spin_beside_urad(route: "NodeQueue", from_first_um: int, across_um: int) -> int:
    """How far a robot may turn that stands this far from the middle of the first edge."""
    first = route.start.next
    second = first.next
    allowance_um = second.allowance_um
    if allowance_um != UNKNOWN:
        allowance_um = max(allowance_um + route.config.margin_um // 2 - across_um, 0)
    forbidden = second.flags & NODE_EDGE_NO_SPIN != 0
    return route.footprint.largest_spin_urad(first.free_um - from_first_um, allowance_um, forbidden)


def _move_first(route: "NodeQueue", short_um: int) -> None:
    """Move the first node along its edge, to `short_um` before the second.

    Its original place then lies behind the robot, so its stop is dropped.
    """
    first = route.start.next
    second = first.next
    free_um = first.free_um - (second.length_um - short_um)
    first.x_um = second.x_um - mul(short_um, second.x_q)
    first.y_um = second.y_um - mul(short_um, second.y_q)
    route.drop_requests(first)
    first.free_um = free_um
