"""Has the firmware plan a whole route without driving it."""

from collections.abc import Sequence
from typing import NamedTuple

from trundle import codes
from trundle.core import Core
from trundle.fixed import LARGEST
from trundle_host.entries import Entry, events_in
from trundle_host.errors import TrundleError
from trundle_host.feeder import Feeder
from trundle_host.route import Node, Point, Pose
from trundle_host.runtimes import CPYTHON, open_runtime
from trundle_host.settings import Settings
from trundle_host.words import default_start, origin_for, pose_words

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

    from trundle_host.log import Chunk
    from trundle_host.replay.rerun import rerun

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
    feeder = Feeder(nodes, start, config, origin_m)
    begin = [codes.MODE_PREVIEW, *pose_words(start, origin_m), 0]
    core = Core(config, *begin)
    commands = [Entry.command(0, codes.BEGIN, begin + config.values())]
    events: list[Entry] = []
    tick = 0

    def step(*words: int) -> None:
        nonlocal tick
        core.tick(tick * config.period_us & LARGEST, 0, 0, 0, words, len(words))
        if words:
            commands.append(Entry.command(tick, words[0], words[1:]))
        for event in events_in(bytes(core.outbox.data[: core.outbox.size]), tick):
            events.append(event)
            if event.code == codes.EVENT_PASSED:
                feeder.passed = event.words["last"]
            elif event.code == codes.EVENT_REFUSED:
                raise TrundleError(f"node {feeder.name(feeder.sent)}: the planner refused it")
        tick += 1
        if tick - max(commands[-1].tick, events[-1].tick if events else 0) > _QUIET_TICKS:
            raise TrundleError(f"node {feeder.name(feeder.passed + 1)}: the planner got no further")

    def feed() -> None:
        while feeder.has_next:
            step(*feeder.next_command())
            feeder.sent += 1

    step()
    step(codes.ROUTE)
    step(codes.RESUME)
    feed()
    while not (core.state == codes.STATE_ARRIVED and feeder.all_sent):
        step()
        feed()
    return commands, events
