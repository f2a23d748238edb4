"""A good run of the demo's route, and logs forged from it."""

import copy
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from trundle_host.driving.simulation import simulate
from trundle_host.files.readers.routes import read_route
from trundle_host.log import Chunk, LogWriter, open_log
from trundle_host.settings import Settings
from trundle_host.settings.sources import EXAMPLES


@cache
def _good_run():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.mcap")
        simulate(read_route(EXAMPLES / "route.json").nodes, Settings(), path, on="cpython")
        log = open_log(path)
        (chunk,) = log.chunks()
    return chunk, log.meta


def good_run():
    """All of it as one chunk, to change at will."""
    return copy.deepcopy(_good_run()[0])


def cut(run, start, end):
    rows = slice(start - run.first_tick, end - run.first_tick)
    commands, events = (
        [e for e in kind if start <= e.tick < end] for kind in (run.commands, run.events)
    )
    truth = None if run.truth is None else run.truth[rows]
    return Chunk(start, run.t_s[rows], run.ticks[rows], truth, commands, events)


def write(path, *runs, config=None, **meta):
    """In pieces of a second, as a recorder does. Ticks missing between `runs` are a hole."""
    with LogWriter(path, config or Settings().config(), replace(_good_run()[1], **meta)) as writer:
        for run in runs:
            for start in range(run.first_tick, run.end_tick, 100):
                writer.write(cut(run, start, min(start + 100, run.end_tick)))
    return path


def laps(count):
    """The good run again and again, as routes of one long log."""
    run = good_run()
    serials = int(run.ticks["segment"].max())

    def later(entry, lap):
        serial = (
            {"serial": entry.words["serial"] + lap * serials} if entry.name == "segment" else {}
        )
        return replace(entry, tick=entry.tick + lap * len(run), words=entry.words | serial)

    for lap in range(count):
        ticks = run.ticks.copy()
        ticks["segment"] += np.where(ticks["segment"], lap * serials, 0).astype(np.int32)
        commands = [later(entry, lap) for entry in run.commands[bool(lap) :]]
        events = [later(entry, lap) for entry in run.events]
        yield Chunk(
            lap * len(run), run.t_s + lap * len(run) / 100, ticks, run.truth, commands, events
        )
