"""From a route as it was given to the nodes that the board gets."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from trundle.config import Config
from trundle_host.common.text import quote
from trundle_host.errors import TrundleError
from trundle_host.model.footprint import Footprint
from trundle_host.model.polyline import Selection
from trundle_host.model.route import Node, Pose, name_of
from trundle_host.model.segments import path_of
from trundle_host.route.curves import with_bends
from trundle_host.route.join import approach_m, edge_under, from_here, joined
from trundle_host.route.speed_zones import with_slowed_approach, with_zones
from trundle_host.wire.direct_core import DirectCore
from trundle_host.wire.words import default_start, origin_for, require_nodes

if TYPE_CHECKING:
    from trundle_host.model.floor import Floor

_MOST_SIMPLIFIED_M = 10
_FARTHEST_M = 1e9


def select(
    nodes: Sequence[Node],
    pose: Pose | None,
    config: Config,
    *,
    simplify_m: float | None = None,
    join: str = "auto",
    floor: "Floor | None" = None,
    under_way: bool = False,
) -> Selection:
    """The nodes to send, each with its index. Raises, by name, for what cannot be driven.

    nodes       the route as it was given
    pose        where the robot stands; None is on the first node, facing along the route
    config      the robot's settings
    simplify_m  leave out nodes, as long as the path passes this near to them
    join        "auto" starts on the edge that the robot stands on, and "first" on the first
    floor       a map to take the clearances from
    under_way   the robot is known to have got as far as the first edge
    """
    if join not in ("auto", "first"):
        raise TrundleError(f"join {quote(join)}: must be auto or first")
    selection = with_zones(simplified(nodes, simplify_m, config), floor, config)
    if pose is not None:
        route = [node for _, node in selection]
        first = edge_under(route, pose, config, under_way) if join == "auto" else 0
        selection = joined(selection, pose, config, first, floor is not None)
        selection = with_slowed_approach(selection, pose, floor, config)
    try:
        return fitted(selection, pose, config, floor)
    except TrundleError:
        # A long robot that was stopped inside a corner may need more room to turn than the board
        # can infer beside the edge. The map can show that there is room where it stands.
        if pose and floor and under_way and (direct := from_here(selection, pose, config)):
            with suppress(TrundleError):
                return fitted(direct, pose, config, floor)
        raise


def check_route(
    nodes: Sequence[Node],
    start: Pose | None,
    config: Config,
    *,
    simplify_m: float | None = None,
    join: str = "auto",
    floor: "Floor | None" = None,
) -> float:
    """Raise for a route that the board would refuse. The arguments are those of `select`.

    Returns how far the robot has to drive off the graph, to get onto it.
    """
    chosen = select(nodes, start, config, simplify_m=simplify_m, join=join, floor=floor)
    nodes = [node for _, node in chosen]
    start = start or default_start(nodes)
    origin_m = origin_for([start[:2], *((node.x, node.y) for node in nodes)])
    require_nodes(nodes, 0, Node(*start[:2], "start"), config, origin_m)
    return approach_m(nodes, start)


def require_route(nodes: Sequence[Node], simplify_m: float | None) -> None:
    if not nodes:
        raise TrundleError("a route needs at least one node")
    for index, node in enumerate(nodes):
        if not (abs(node.x) < _FARTHEST_M and abs(node.y) < _FARTHEST_M):
            raise TrundleError(f"node {name_of(node, index)} is not a number, or is too far out")
    if simplify_m is not None and not 0 < simplify_m <= _MOST_SIMPLIFIED_M:
        raise TrundleError(
            f"the distance to simplify by must be above 0 and at most {_MOST_SIMPLIFIED_M} m, "
            f"not {simplify_m:g}"
        )


def continued(
    kept: Sequence[Node], selection: Selection, config: Config, floor: "Floor | None"
) -> Selection:
    """Fit nodes that continue a route. The result starts with the last of the kept nodes.

    The last kept edge is fitted too, for the corner between.
    """
    before = [(0, node) for node in kept[-2:]]
    selection = with_zones(selection, floor, config, kept[-1] if kept else None)
    return fitted(before + selection, None, config, floor)[max(len(before) - 1, 0) :]


def simplified(nodes: Sequence[Node], simplify_m: float | None, config: Config) -> Selection:
    require_route(nodes, simplify_m)
    if simplify_m is None:
        return with_bends(list(enumerate(nodes)))
    from trundle_host.route.simplify import simplify  # NumPy is slow to import

    return with_bends(simplify(nodes, simplify_m, config))


def fitted(
    selection: Selection, pose: Pose | None, config: Config, floor: "Floor | None"
) -> Selection:
    """Add the map's clearances, and raise unless the firmware's planner finds a way along them."""
    if not (floor or Footprint.of(config).is_rectangle) and all(
        node.turn_on_spot and node.edge.turn_on_spot for _, node in selection
    ):
        return selection  # A round robot can always stop and turn.
    # A node with no id goes by its index among those given, in what is raised here too.
    route = [replace(node, id=name_of(node, index)) for index, node in selection]
    if floor is not None:
        from trundle_host.route.clearance import Clearances

        clearances = Clearances(floor, config)
        route = clearances.fit(route)
    planner = DirectCore.previewing(route, pose, config)
    events = planner.plan()
    if floor is not None:
        clearances.verify(path_of(events, planner.origin_m, pose), route)
    return [
        (index, replace(node, id=given.id))
        for (index, given), node in zip(selection, route, strict=True)
    ]
