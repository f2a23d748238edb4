"""Has the firmware plan a whole route without driving it."""

from collections.abc import Sequence
from typing import NamedTuple

from trundle import codes
from trundle.fixed import LARGEST
from trundle_host.errors import TrundleError
from trundle_host.model.entries import Entry
from trundle_host.model.route import Node, Point, Pose
from trundle_host.protocol.direct_core import DirectCore
from trundle_host.protocol.words import default_start, origin_for
from trundle_host.runtimes import CPYTHON, open_runtime
from trundle_host.settings import Settings

_QUIET_TICKS = 10_000  # with no event, after which the planner is taken to be stuck


class Preview(NamedTuple):
    events: list[Entry]
    origin_m: Point
    where: str


def preview(
    nodes: Sequence[Node], settings: Settings, start: Pose | None = None, on: str | None = None
) -> Preview:
    """With `on`, the commands that planned it here are played there, and its events are taken."""
    start = start or default_start(nodes)
    origin_m = origin_for([start[:2], *((node.x, node.y) for node in nodes)])
    commands, events = _plan(nodes, settings, start, origin_m)
    if on is None or on == "cpython":
        return Preview(events, origin_m, CPYTHON)

    # These need NumPy, which is slow to import.
    from trundle_host.analysis.replay.rerun import rerun
    from trundle_host.log import Chunk

    chunk = Chunk.blank(0, events[-1].tick + 1)
    period_us = settings.config().period_us
    chunk.ticks["now_us"] = [tick * period_us & LARGEST for tick in range(len(chunk))]
    chunk.commands = commands
    with open_runtime(on, settings) as runtime:
        (played,) = rerun(runtime, [chunk])
        return Preview(played.events, origin_m, runtime.where)


def _plan(
    nodes: Sequence[Node], settings: Settings, start: Pose, origin_m: Point
) -> tuple[list[Entry], list[Entry]]:
    config = settings.config()
    fed = DirectCore(nodes, start, config, origin_m, codes.MODE_PREVIEW)
    commands = [Entry.command(0, codes.BEGIN, fed.begin + config.values())]
    fed.core.tick(0, 0, 0, 0, (), 0)  # as on a board, where this tick takes BEGIN
    events: list[Entry] = []
    tick = 0
    while not fed.arrived:
        tick += 1
        events += fed.step(tick, tick * config.period_us, 0, 0, 0)
        if fed.command:
            commands.append(Entry.command(tick, fed.command[0], fed.command[1:]))
        if tick - max(commands[-1].tick, events[-1].tick if events else 0) > _QUIET_TICKS:
            node = fed.feeder.name(fed.feeder.passed + 1)
            raise TrundleError(f"node {node}: the planner got no further")
    return commands, events
