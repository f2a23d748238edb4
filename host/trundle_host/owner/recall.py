"""Reads the route that a board holds, one node a request."""

import math

from trundle import codes
from trundle.config import Config
from trundle.link import wire
from trundle_host.model.route import Edge, Node, Point
from trundle_host.wire.session import Request

_HEAD_WORDS = 3
_NODE_WORDS = 5


class Recall:
    """Send `request()` and give its reply to `take`, until that says that all is read."""

    def __init__(self, first: int = 0) -> None:
        """The nodes before slot `first` are known already."""
        self._first = self._wanted = first
        self.nodes: dict[int, Node] = {}  # by slot
        self.has_route = False
        self.passed = self.last = -1
        self.more = False  # whoever sent the route had promised further nodes

    def request(self) -> Request:
        return Request.command([wire.RECALL, self._wanted])

    def take(self, reply: tuple[int, ...], config: Config, origin_m: Point) -> bool:
        self.has_route = len(reply) >= _HEAD_WORDS
        if not self.has_route:
            return True
        self.passed, self.last, more, *words = reply
        self.more = bool(more)
        if len(words) >= _NODE_WORDS:
            self.nodes[self._wanted] = _node(words, config, origin_m)
        slots = range(max(min(self.passed + 1, self.last), self._first), self.last + 1)
        # The robot may have driven on meanwhile.
        self.nodes = {slot: self.nodes[slot] for slot in slots if slot in self.nodes}
        self._wanted = next((slot for slot in slots if slot not in self.nodes), -1)
        return self._wanted < 0


def _node(words: list[int], config: Config, origin_m: Point) -> Node:
    x_um, y_um, flags, heading_urad, speed_um_s = words[:_NODE_WORDS]
    return Node(
        x_um / 1e6 + origin_m[0],
        y_um / 1e6 + origin_m[1],
        stop=bool(flags & codes.NODE_STOP),
        heading_deg=None if heading_urad == codes.UNSET else math.degrees(heading_urad / 1e6),
        edge=Edge(
            speed_um_s / 1e6 if speed_um_s < config.speed_um_s else None,
            reverse=bool(flags & codes.NODE_REVERSE),
        ),
    )
