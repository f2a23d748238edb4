"""Has the firmware plan a whole route without driving it."""

from collections.abc import Sequence
from typing import NamedTuple

from trundle.fixed import LARGEST
from trundle_host.model.entries import Entry
from trundle_host.model.route import Node, Point, Pose
from trundle_host.runtimes import CPYTHON, open_runtime
from trundle_host.settings import Settings
from trundle_host.wire.direct_core import DirectCore


class Preview(NamedTuple):
    events: list[Entry]
    origin_m: Point
    where: str


def preview(
    nodes: Sequence[Node], settings: Settings, start: Pose | None, on: str | None
) -> Preview:
    """Plan in this process. With `on`, replay the same commands there, and take its events."""
    planner = DirectCore.previewing(nodes, start, settings.config())
    events, origin_m = planner.plan(), planner.origin_m
    if on is None or on == "cpython":
        return Preview(events, origin_m, CPYTHON)

    # These need NumPy, which is slow to import.
    from trundle_host.analysis.replay.rerun import rerun
    from trundle_host.log import Chunk

    chunk = Chunk.blank(0, events[-1].tick + 1)
    period_us = settings.config().period_us
    chunk.ticks["now_us"] = [tick * period_us & LARGEST for tick in range(len(chunk))]
    chunk.commands = planner.commands
    with open_runtime(on, settings) as runtime:
        (played,) = rerun(runtime, [chunk])
        return Preview(played.events, origin_m, runtime.where)
