"""How a robot gets from where it stands onto the first edge of its route.

Range budget: the first node is within 500 m of the robot, and so is the second of the first.
"""

from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import clamp, dot, hypot, mul, wrap_angle
from trundle.planning.footprint import SLIGHT_URAD
from trundle.planning.route import TINY_UM

if TYPE_CHECKING:
    from trundle.planning.route import Route

_ON_ROUTE_UM = const(5000)  # the steering takes up an offset this small
_MERGE_UM = const(300_000)  # a larger one is closed over this much of the edge


def join(route: "Route") -> bool:
    """Move the first node along its edge to where the robot will meet it, never backwards.

    The leg from the start to that node is then an ordinary leg, of no length for a robot that is
    on the route already. False if the robot is too far off, or has no room to turn to that leg.
    """
    start = route.start
    first = start.next
    second = first if first is route.tail else first.next
    dx_um = start.x_um - first.x_um
    dy_um = start.y_um - first.y_um
    off_um = hypot(dx_um, dy_um)
    on_route = max(abs(dx_um), abs(dy_um)) <= _ON_ROUTE_UM or (first.stop and off_um < TINY_UM)
    beside = False
    if second is first:
        first.measure_leg(start)
        turn_urad = abs(wrap_angle(first.facing_urad() - start.heading_urad))
        on_route = off_um <= _ON_ROUTE_UM
        if not on_route and off_um < route.tolerance_um(first) and turn_urad > SLIGHT_URAD:
            route.stop_short(start.x_um, start.y_um)
            on_route = True
    elif not on_route:
        second.measure_leg(first)
        along_um = dot(dx_um, dy_um, second.x_q, second.y_q)
        across_um = abs(dot(dx_um, dy_um, -second.y_q, second.x_q))
        off_um = hypot(along_um - clamp(along_um, 0, second.length_um), across_um)
        on_route = across_um <= _ON_ROUTE_UM and 0 <= along_um <= second.length_um + _ON_ROUTE_UM
        beside = across_um <= _MERGE_UM and along_um >= -_MERGE_UM
        first.reverse = second.reverse and beside
        first.speed_um_s = min(first.speed_um_s, second.speed_um_s)
        if not on_route:
            along_um += clamp((second.length_um - along_um) // 2, 0, _MERGE_UM)
        if along_um > 0 and second.length_um:
            short_um = max(second.length_um - along_um, 0)
            free_um = first.free_um - (second.length_um - short_um)
            first.x_um = second.x_um - mul(short_um, second.x_q)
            first.y_um = second.y_um - mul(short_um, second.y_q)
            route.make_plain(first)  # what the node asked for lies behind the robot
            first.free_um = free_um
        # The robot does not turn round for so short a way.
        on_route = on_route or hypot(start.x_um - first.x_um, start.y_um - first.y_um) < TINY_UM
    most_um = route.config.max_approach_um
    if on_route:
        first.stop = True  # the robot stands there, and may have to turn
        start.x_um = first.x_um
        start.y_um = first.y_um
        return True
    if most_um != UNSET and off_um > max(most_um, TINY_UM):
        return False
    first.measure_leg(start)
    turn_urad = abs(wrap_angle(first.facing_urad() - start.heading_urad))
    start.flags = 0
    start.free_um = first.free_um - first.length_um
    spin_urad = route.footprint.largest_spin_urad(start, second, second)
    # Beside the edge it may have to point at the edge first, by a turn that it soon takes back.
    return not beside or turn_urad <= spin_urad + SLIGHT_URAD
