"""Why the planner found no way on from a node, in words."""

from collections.abc import Sequence

from trundle import codes
from trundle.config import Config
from trundle_host.model.corners import Corner
from trundle_host.model.entries import Entry
from trundle_host.model.footprint import Footprint
from trundle_host.model.route import Node, name_of
from trundle_host.model.units import from_micro


def why_blocked(nodes: Sequence[Node], events: Sequence[Entry], config: Config) -> str:
    """`events` are those of a preview that ended with the fault `route_blocked`."""
    index = next(e.words["detail"] for e in events if e.code == codes.EVENT_FAULT)
    corners = [e.words for e in events if e.code == codes.EVENT_CORNER and e.words["node"] == index]
    index = max(index, 0)
    node, name = nodes[index], name_of(nodes[index], index)
    needs = "the robot would have to turn on the spot"
    if corners and node.heading_deg is None:
        needs += f" ({Corner.from_event(corners[-1], name).why})"
    edges = [each.edge for each in nodes[max(index, 1) : index + 2]]
    if not node.turn_on_spot:
        return f"node {name}: {needs}, which the node forbids"
    if not all(edge.turn_on_spot for edge in edges):
        return f"node {name}: {needs}, which an edge there forbids"
    default_m = from_micro(config.clearance_um)
    stated_m = [edge.clearance_m or default_m for edge in edges]
    free_m = max(min(filter(None, stated_m), default=0), node.free_radius_m or 0)
    circle_m = Footprint.of(config).turning_m + config.margin_um / 1e6
    return (
        f"node {name}: too narrow: {needs}; the footprint and margin need {circle_m:.3f} m all "
        f"round for that, and {free_m:.3f} m are free"
    )
