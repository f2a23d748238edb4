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
from trundle_host.wire.blocked import why_blocked
from trundle_host.wire.feeder import Feeder
from trundle_host.wire.words import default_start, origin_for, pose_words

_QUIET_TICKS = 10_000  # with no event, after which the planner is taken to be stuck


class DirectCore:
    def __init__(
        self, nodes: Sequence[Node], start: Pose, config: Config, origin_m: Point, mode: int
    ) -> None:
        self.feeder = Feeder(nodes, start, config, origin_m)
        self.begin = [mode, *pose_words(start, origin_m), 0]  # BEGIN's words before the settings
        self.core = Core(config, *self.begin)
        self.command: list[int] = []  # that of the latest tick
        self.waiting = [[codes.ROUTE], [codes.RESUME]]  # commands that go before the next node
        self.origin_m = origin_m
        self.commands: list[Entry] = []  # all that `plan` has sent

    @classmethod
    def previewing(cls, nodes: Sequence[Node], start: Pose | None, config: Config) -> Self:
        """One that plans and does not drive. By default the robot starts on the first node."""
        start = start or default_start(nodes)
        origin_m = origin_for([start[:2], *((node.x, node.y) for node in nodes)])
        return cls(nodes, start, config, origin_m, codes.MODE_PREVIEW)

    @property
    def arrived(self) -> bool:
        return self.core.state == codes.STATE_ARRIVED and self.feeder.all_sent

    def step(
        self, tick: int, now_us: int, left: int, right: int, flags: int, gyro_urad: int = 0
    ) -> list[Entry]:
        """One tick, with the next command if the queue has room for it. Returns its events."""
        core, feeder = self.core, self.feeder
        command = self.waiting.pop(0) if self.waiting else []
        if not command and feeder.has_next:
            command = feeder.next_command()
            feeder.sent += 1
        self.command = command
        inputs = now_us & LARGEST, left & LARGEST, right & LARGEST, flags
        core.tick(*inputs, command, len(command), gyro_urad)
        events = list(events_in(bytes(core.outbox.data[: core.outbox.size]), tick))
        for event in events:
            if event.code == codes.EVENT_PASSED:
                feeder.passed = event.words["last"]
            elif event.code == codes.EVENT_REFUSED:
                raise TrundleError(f"node {feeder.name(feeder.sent - 1)}: the core refused it")
        return events

    def plan(self) -> list[Entry]:
        """The events of previewing the whole route. Raises if the core finds no way along it."""
        config, feeder = self.core.config, self.feeder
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
                raise TrundleError(why_blocked(feeder.nodes, events, config))
            if tick - max(self.commands[-1].tick, events[-1].tick if events else 0) > _QUIET_TICKS:
                node = feeder.name(feeder.passed + 1)
                raise TrundleError(f"node {node}: the planner got no further")
        return events
