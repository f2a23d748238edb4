"""The firmware's core in this process, with a route fed straight into it and no link between."""

from collections.abc import Sequence
from typing import Self

from trundle import codes
from trundle.config import Config
from trundle.core import Core
from trundle.fixed import LARGEST
from trundle_host.errors import TrundleError
from trundle_host.model.entries import Entry, events_in
from trundle_host.model.route import Node, Point, Pose
from trundle_host.model.route_state import RouteState
from trundle_host.wire.blocked import why_blocked
from trundle_host.wire.sender import Sender
from trundle_host.wire.words import default_start, origin_for, pose_words, require_nodes

_QUIET_TICKS = 10_000  # After this many ticks without an event, the planner is taken to be stuck.


class DirectCore:
    def __init__(
        self, nodes: Sequence[Node], start: Pose, config: Config, origin_m: Point, mode: int
    ) -> None:
        require_nodes(nodes, 0, Node(*start[:2], "start"), config, origin_m)
        self.route = RouteState(origin_m, start[:2])
        self.route.extend(nodes)
        self._sender = Sender(self.route, config)
        self.begin = [mode, *pose_words(start, origin_m), 0]  # BEGIN's words before the settings
        self.core = Core(config, *self.begin)
        self.command: list[int] = []  # that of the latest tick
        self.waiting = [[codes.ROUTE], [codes.RESUME]]  # commands that go before the next node
        self.origin_m = origin_m
        self.commands: list[Entry] = []  # all that `plan` has sent

    @classmethod
    def previewing(cls, nodes: Sequence[Node], start: Pose | None, config: Config) -> Self:
        """A core that plans and does not drive. By default the robot starts on the first node."""
        start = start or default_start(nodes)
        origin_m = origin_for([start[:2], *((node.x, node.y) for node in nodes)])
        return cls(nodes, start, config, origin_m, codes.MODE_PREVIEW)

    @property
    def arrived(self) -> bool:
        return self.route.arrived

    def step(
        self, tick: int, now_us: int, left: int, right: int, flags: int, gyro_urad: int = 0
    ) -> list[Entry]:
        """One tick, with the next command if the queue has room for it. Returns its events."""
        core, route = self.core, self.route
        command = self.waiting.pop(0) if self.waiting else []
        if not command and self._sender.has_next:
            command = self._sender.next_command()
            self._sender.answered(command, codes.ACCEPTED)  # a refusal raises below
        self.command = command
        inputs = now_us & LARGEST, left & LARGEST, right & LARGEST, flags
        core.tick(*inputs, command, len(command), gyro_urad)
        events = list(events_in(bytes(core.outbox.data[: core.outbox.size]), tick))
        for event in events:
            route.on_event(event)
            if event.code == codes.EVENT_REFUSED:
                raise TrundleError(f"node {route.name(route.sent)}: the core refused it")
        return events

    def plan(self) -> list[Entry]:
        """The events of previewing the whole route. Raises if the core finds no way along it."""
        config, route = self.core.config, self.route
        self.commands = [Entry.command(0, codes.BEGIN, self.begin + config.values())]
        self.core.tick(0, 0, 0, 0, (), 0)  # as on a board, where this tick takes BEGIN
        events: list[Entry] = []
        tick = 0
        while not self.arrived:
            tick += 1
            events += self.step(tick, tick * config.period_us, 0, 0, 0)
            if self.command:
                self.commands.append(Entry.command(tick, self.command[0], self.command[1:]))
            if self.core.faults:
                raise TrundleError(why_blocked(list(route.nodes.values()), events, config))
            if tick - max(self.commands[-1].tick, events[-1].tick if events else 0) > _QUIET_TICKS:
                node = route.name(route.passed + 1)
                raise TrundleError(f"node {node}: the planner got no further")
        return events
