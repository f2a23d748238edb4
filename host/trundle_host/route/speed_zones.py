"""Takes the edges' speeds from a speed mask. An edge is split where it enters or leaves a zone."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from trundle.config import Config
from trundle_host.model.polyline import Selection, asked_radius_m, place
from trundle_host.model.route import Edge, Node, Pose, added_id, name_of
from trundle_host.route.join import approach_end

if TYPE_CHECKING:
    from trundle_host.model.floor import Floor

_BORDER_M = 0.1  # A zone is widened by this, because the wheels lag behind their commands.
_SHORTEST_M = 0.25  # of a part of an edge


def with_zones(
    selection: Selection, floor: "Floor | None", config: Config, before: Node | None = None
) -> Selection:
    """An added point has the index of the node before it.

    before  the node from which the first edge comes
    """
    if floor is None or floor.slowed is None:
        return selection
    result: Selection = []
    for index, node in selection:
        earlier = result[-1][0] if result else index - (not node.is_added)
        parts = _parts(before, node, floor, config) if before else []
        name = node.id if node.is_added else added_id(name_of(node, index))
        for number, (end, slowed) in enumerate(parts, 1):
            edge = _slowed(node.edge, slowed, config)
            if number < len(parts):
                result.append((earlier, Node(end.real, end.imag, name, edge=edge)))
            else:
                node = replace(node, edge=edge)
        result.append((index, node))
        before = node
    return result


def with_slowed_approach(
    selection: Selection, pose: Pose, floor: "Floor | None", config: Config
) -> Selection:
    """The way from the robot onto the route gets the speed of the slowest zone that it crosses."""
    if floor is None or floor.slowed is None:
        return selection
    (index, first), *rest = selection
    onto = approach_end([node for _, node in selection[:2]], pose)
    parts = _parts(Node(*pose[:2]), Node(onto.real, onto.imag), floor, config)
    edge = _slowed(first.edge, max(slowed for _, slowed in parts), config)
    return [(index, replace(first, edge=edge)), *rest]


def _slowed(edge: Edge, percent: int, config: Config) -> Edge:
    limit_m_s = config.speed_um_s / 1e6 * (100 - percent) / 100 if percent else None
    speed_m_s = min(filter(None, (limit_m_s, edge.speed_m_s)), default=None)
    return replace(edge, speed_m_s=speed_m_s and max(speed_m_s, 0.001))


def _parts(start: Node, end: Node, floor: "Floor", config: Config) -> list[tuple[complex, int]]:
    """Where each part of an edge ends, and by how many percent it is slowed."""
    import numpy as np  # It is slow to import, and most routes have no mask.

    length_m = abs(place(end) - place(start))
    # A longer edge than any board takes is refused later, by name.
    steps = max(math.ceil(2 * min(length_m, 1000) / floor.resolution_m), 1)
    places = np.linspace(place(start), place(end), steps + 1, dtype=np.complex128)
    reach = min(math.ceil(_BORDER_M * steps / max(length_m, _BORDER_M)), steps)
    padded = np.pad(floor.slowed_at(places), reach, mode="edge")
    at_places = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1).max(axis=1)
    slowed = np.maximum(at_places[:-1], at_places[1:])
    # No arc reaches past a point, so none is put where a corner may need the room.
    first_m, last_m = (max(asked_radius_m(node, config), _SHORTEST_M) for node in (start, end))
    cuts, step_m = [0], length_m / steps
    for at in (np.flatnonzero(slowed[1:] != slowed[:-1]) + 1).tolist():
        soonest = cuts[-1] + math.ceil((_SHORTEST_M if cuts[-1] else first_m) / step_m)
        latest = steps - math.ceil(last_m / step_m)
        # A cut that cannot stay on the zone's border moves so that the slower part grows.
        is_slower = slowed[at] > slowed[at - 1]
        cut = min(at, latest) if is_slower else max(at, soonest)
        if soonest <= cut <= latest:
            cuts.append(cut)
    ends = [*cuts[1:], steps]
    return [(complex(places[b]), int(slowed[a:b].max())) for a, b in zip(cuts, ends, strict=True)]
