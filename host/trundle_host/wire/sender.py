"""Streams a route of any length through the board's fixed queue."""

from trundle import codes
from trundle.config import Config
from trundle_host.model.entries import Entry
from trundle_host.model.route_state import RouteState
from trundle_host.wire.words import node_words


class Sender:
    def __init__(self, route: RouteState, config: Config) -> None:
        self.route = route
        self._queue_nodes = config.queue_nodes

    @property
    def has_next(self) -> bool:
        route = self.route
        return not route.all_sent and route.sent - route.passed < self._queue_nodes

    def next_command(self) -> list[int]:
        route, slot = self.route, self.route.sent + 1
        return node_words(route.nodes[slot], slot, route.origin_m, more=slot < route.end)

    def answered(self, command: list[int], refusal: int) -> None:
        if refusal == codes.ACCEPTED:
            self.route.on_command(Entry.command(0, command[0], command[1:]))
