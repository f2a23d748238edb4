"""Turns a route's curved edges into corners that the board can round."""

from collections.abc import Sequence
from dataclasses import replace

from trundle_host.errors import located
from trundle_host.model.polyline import Selection, place
from trundle_host.model.route import Node, added_id, name_of


def with_bends(selection: Selection, before: Node | None = None, first_index: int = 0) -> Selection:
    """Replace each curve by added corners. An added point has the index of the node before it.

    before       the node from which the first edge comes, if that edge is to be driven
    first_index  of the first node, for the names of those that have no id
    """
    result: Selection = []
    for index, node in selection:
        if curve := node.edge.curve:
            from trundle_host.model.curve_fit import bends  # NumPy is slow to import

            name = name_of(node, first_index + index)
            node = replace(node, edge=replace(node.edge, curve=None))
            with located(f"the edge to node {name}"):
                found = bends(curve, place(before), place(node)) if before else ()
            result += [
                (
                    index - 1,
                    Node(at.real, at.imag, added_id(name), radius_m, "auto", edge=node.edge),
                )
                for at, radius_m in found
            ]
        result.append((index, node))
        before = node
    return result


def as_corners(nodes: Sequence[Node]) -> list[Node]:
    """The same route with straight edges only."""
    return [node for _, node in with_bends(list(enumerate(nodes)))]
