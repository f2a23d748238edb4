"""Reads the route that a board holds, one node a request."""

from trundle import codes, layouts
from trundle.link import wire
from trundle_host.model.node_words import node_of
from trundle_host.model.polyline import off_m, place
from trundle_host.model.route import Node, Point, Pose
from trundle_host.model.route_state import RouteState
from trundle_host.route.join import AT_NODE_M
from trundle_host.wire.session import Request

_NODE_WORDS = layouts.COMMANDS[codes.NODE].split()[1:]


class Recall:
    """Send `request()` and give its reply to `take`, until that says that all is read."""

    def __init__(self, known: RouteState | None) -> None:
        """`known` is the route that this host last knew the board to have."""
        self.known = known
        self.passed = self._last = -1
        self._wanted = 0
        self._nodes: dict[int, Node] = {}  # by slot
        self._more_promised = False

    def request(self) -> Request:
        return Request.command([wire.RECALL, self._wanted])

    def take(self, reply: tuple[int, ...], origin_m: Point) -> bool:
        self.passed, self._last, more, *values = reply
        self._more_promised = bool(more)
        if words := dict(zip(_NODE_WORDS, values, strict=False)):
            self._nodes[self._wanted] = node_of(words, origin_m)
        # The robot may have driven on meanwhile.
        slots = range(max(min(self.passed + 1, self._last), 0), self._last + 1)
        self._nodes = {slot: self._nodes[slot] for slot in slots if slot in self._nodes}
        self._wanted = next((slot for slot in slots if slot not in self._nodes), -1)
        return self._wanted < 0

    def route(self, pose: Pose, origin_m: Point) -> RouteState:
        """The known route if the board still has that, or else what the board has."""
        route = self.known
        if route is None or not self._continues(route):
            route = RouteState(origin_m, pose[:2], min(self._nodes, default=0))
        for slot in range(route.end + 1, self._last + 1):
            route.adopt(slot, self._nodes[slot])
        route.sent, route.more_promised = self._last, self._more_promised
        return route

    def _continues(self, route: RouteState) -> bool:
        if not self._nodes:
            return route.sent < 0
        return min(route.nodes, default=0) <= min(self._nodes) <= route.end + 1 and all(
            _is_node(route, slot, node) for slot, node in self._nodes.items() if slot in route.nodes
        )


def _is_node(route: RouteState, slot: int, node: Node) -> bool:
    """The board moves the first node to where it joins the first edge, and merges tiny edges."""
    own = route.nodes[slot]
    edge_end = route.nodes.get(1, own) if slot == 0 else own
    return off_m(place(node), place(own), place(edge_end)) <= AT_NODE_M
