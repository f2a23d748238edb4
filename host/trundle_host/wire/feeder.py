"""Streams a route of any length through the board's fixed queue."""

from collections.abc import Sequence

from trundle import codes
from trundle.config import Config
from trundle_host.model.route import Node, Point, Pose
from trundle_host.wire.words import NODE_FLAGS, name_of, route_words


class Feeder:
    def __init__(
        self, nodes: Sequence[Node], start: Pose, config: Config, origin_m: Point, first: int = 0
    ) -> None:
        self._config = config
        self._origin_m = origin_m
        self._start = Node(start.x_m, start.y_m, "start")
        self.first = first  # the index of `nodes[0]`
        self.nodes: list[Node] = []
        self._commands: list[list[int]] = []
        self.sent = first  # the index of the next to send
        self.passed = first - 1  # the last index that the board may have let go of
        self.splice(first, nodes, self.prepare(first, nodes))

    def prepare(self, first: int, nodes: Sequence[Node]) -> list[list[int]]:
        """Raises for nodes that the board would refuse from that index on."""
        before = self.node(first - 1) if first > self.first else self._start
        return route_words(nodes, first, before, self._config, self._origin_m)

    def splice(self, first: int, nodes: Sequence[Node], commands: list[list[int]]) -> None:
        self.nodes[first - self.first :] = nodes
        self._commands[first - self.first :] = commands
        self.sent = min(self.sent, first)

    def forget_before(self, index: int) -> None:
        if index > self.first:
            del self.nodes[: index - self.first], self._commands[: index - self.first]
            self.first = index

    def node(self, index: int) -> Node:
        return self.nodes[index - self.first]

    def name(self, index: int) -> str:
        return name_of(self.node(index), index) if self.first <= index < self.count else str(index)

    @property
    def count(self) -> int:
        """Of all its nodes, the forgotten ones too."""
        return self.first + len(self.nodes)

    @property
    def all_sent(self) -> bool:
        return self.sent == self.count

    @property
    def has_next(self) -> bool:
        return not self.all_sent and self.sent - self.passed <= self._config.queue_nodes

    def next_command(self) -> list[int]:
        words = list(self._commands[self.sent - self.first])
        if self.sent + 1 < self.count:
            words[NODE_FLAGS] |= codes.NODE_MORE
        return words

    def found_full(self) -> None:
        self.passed = self.sent - self._config.queue_nodes - 1
