"""How a robot gets from where it stands onto the first edge of its route."""

from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import clamp, dot, mul

if TYPE_CHECKING:
    from trundle.planning.route import Route

_ON_ROUTE_UM = const(5000)  # the steering takes up an offset this small
_MERGE_UM = const(300_000)  # a larger one is closed over this much of the edge


def join(route: "Route") -> None:
    """Move the first node along its edge to where the robot will meet it, never backwards.

    The leg from the start to that node is then an ordinary leg, of no length for a robot that is
    on the route already.
    """
    start = route.start
    first = start.next
    dx_um = start.x_um - first.x_um
    dy_um = start.y_um - first.y_um
    on_route = abs(dx_um) <= _ON_ROUTE_UM and abs(dy_um) <= _ON_ROUTE_UM
    if not on_route and first is not route.tail:
        second = first.next
        second.measure_leg(first)
        along_um = dot(dx_um, dy_um, second.x_q, second.y_q)
        across_um = abs(dot(dx_um, dy_um, -second.y_q, second.x_q))
        on_route = across_um <= _ON_ROUTE_UM and 0 <= along_um <= second.length_um + _ON_ROUTE_UM
        first.reverse = second.reverse and across_um <= _MERGE_UM and along_um >= -_MERGE_UM
        first.speed_um_s = min(first.speed_um_s, second.speed_um_s)
        if not on_route:
            along_um += clamp((second.length_um - along_um) // 2, 0, _MERGE_UM)
        if along_um > 0 and second.length_um:
            short_um = max(second.length_um - along_um, 0)
            first.x_um = second.x_um - mul(short_um, second.x_q)
            first.y_um = second.y_um - mul(short_um, second.y_q)
            first.stop = False  # what the node asked for lies behind the robot
            first.heading_urad = UNSET
            first.radius_um = route.config.radius_um
    if on_route:
        first.stop = True  # the robot stands there, and may have to turn
        start.x_um = first.x_um
        start.y_um = first.y_um
