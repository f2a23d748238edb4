"""Streams a route of any length through the board's fixed queue."""

from collections.abc import Sequence

from trundle import codes
from trundle.config import Config
from trundle_host.errors import TrundleError
from trundle_host.model.route import Node, Point, Pose
from trundle_host.protocol.words import NODE_FLAGS, name_of, route_words


class Feeder:
    def __init__(self, nodes: Sequence[Node], start: Pose, config: Config, origin_m: Point) -> None:
        self._config = config
        self._origin_m = origin_m
        self._start = Node(start.x_m, start.y_m, "start")
        self.nodes: list[Node] = []
        self._commands: list[list[int]] = []
        self.sent = 0  # how many the board has accepted
        self.passed = -1  # the last index that it may have let go of
        self.splice(0, nodes, self.prepare(0, nodes))

    def prepare(self, first: int, nodes: Sequence[Node]) -> list[list[int]]:
        """Raises for nodes that the board would refuse from that index on."""
        before = self.nodes[first - 1] if first else self._start
        return route_words(nodes, first, before, self._config, self._origin_m)

    def splice(self, first: int, nodes: Sequence[Node], commands: list[list[int]]) -> None:
        self.nodes[first:] = nodes
        self._commands[first:] = commands
        self.sent = min(self.sent, first)

    def name(self, index: int) -> str:
        return name_of(self.nodes[index], index) if 0 <= index < len(self.nodes) else str(index)

    def find(self, node: int | str) -> int:
        """An index as it is; an id at its next visit, or else its last."""
        if isinstance(node, int):
            indices = [node] if 0 <= node < len(self.nodes) else []
        else:
            indices = [index for index in range(len(self.nodes)) if self.name(index) == node]
        if not indices:
            raise TrundleError(f"node {node} is not on the route")
        return next((index for index in indices if index > self.passed), indices[-1])

    @property
    def all_sent(self) -> bool:
        return self.sent == len(self.nodes)

    @property
    def has_next(self) -> bool:
        return not self.all_sent and self.sent - self.passed <= self._config.queue_nodes

    def next_command(self) -> list[int]:
        words = list(self._commands[self.sent])
        if self.sent + 1 < len(self.nodes):
            words[NODE_FLAGS] |= codes.NODE_MORE
        return words

    def found_full(self) -> None:
        self.passed = self.sent - self._config.queue_nodes - 1
