"""The firmware's core in this process, with a route fed straight into it and no link between."""

from collections.abc import Sequence

from trundle import codes
from trundle.config import Config
from trundle.core import Core
from trundle.fixed import LARGEST
from trundle_host.errors import TrundleError
from trundle_host.model.entries import Entry, events_in
from trundle_host.model.route import Node, Point, Pose
from trundle_host.protocol.feeder import Feeder
from trundle_host.protocol.words import pose_words


class DirectCore:
    def __init__(
        self, nodes: Sequence[Node], start: Pose, config: Config, origin_m: Point, mode: int
    ) -> None:
        self.feeder = Feeder(nodes, start, config, origin_m)
        self.begin = [mode, *pose_words(start, origin_m), 0]  # BEGIN's words before the settings
        self.core = Core(config, *self.begin)
        self.command: list[int] = []  # that of the latest tick
        self.waiting = [[codes.ROUTE], [codes.RESUME]]  # commands that go before the next node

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
