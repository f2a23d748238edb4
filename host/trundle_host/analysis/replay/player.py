"""Plays recorded inputs through a core in this process, so that it can start from a checkpoint."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter

import numpy as np

from trundle import codes
from trundle.config import Config
from trundle.core import Core
from trundle_host.analysis.replay.checkpoint import VERSION, core_from
from trundle_host.log import Chunk, Log
from trundle_host.log.model import OUTPUTS
from trundle_host.log.reader import DamagedLog, NoRun
from trundle_host.model.entries import Entry, events_in
from trundle_host.wire.records import WIRE_TICK

_INPUTS = ["now_us", "left", "right", "flags", "gyro_urad"]
_BEGIN_WORDS = 5  # before the settings
_outputs_of = attrgetter(*OUTPUTS)


def first_core(begin: Entry) -> Core:
    words = list(begin.words.values())
    return Core(Config(words[_BEGIN_WORDS:]), *words[:_BEGIN_WORDS])


def play(core: Core, chunk: Chunk) -> Chunk:
    """The same chunk, with the outputs and the events of this core."""
    commands = {
        entry.tick: [entry.code, *entry.words.values()]
        for entry in chunk.commands
        if entry.code != codes.BEGIN  # That one has made the core.
    }
    outputs: list[tuple[int, ...]] = []
    events: list[Entry] = []
    inputs = chunk.ticks[_INPUTS].tolist()
    for tick, (now_us, left, right, flags, gyro_urad) in enumerate(inputs, chunk.first_tick):
        command = commands.get(tick, ())
        core.tick(now_us, left, right, flags, command, len(command), gyro_urad)
        outputs.append(_outputs_of(core))
        if core.outbox.size:
            events += events_in(bytes(core.outbox.data[: core.outbox.size]), tick)
    ticks = chunk.ticks.copy()
    for name, column in zip(OUTPUTS, np.array(outputs).T, strict=True):
        # A value wraps as it does on the wire. The faults do not, as they have two fields there.
        ticks[name] = column if name == "faults" else column.astype(WIRE_TICK[name])
    return replace(chunk, ticks=ticks, events=events, statuses=[])


def play_from_checkpoint(log: Log, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """As `rerun`, for a log whose first file is not the first of its run."""
    checkpoint = log.meta.checkpoint or {}
    if (checkpoint.get("version"), log.meta.core_revision) != (VERSION, codes.CORE_REVISION):
        raise NoRun(
            f"{log.path}: cannot be replayed without the file in which its run began, as its "
            "checkpoint is for another version of Trundle"
        )
    core = None
    for chunk in chunks:
        try:
            core = core or core_from(checkpoint, log.config)
            played = play(core, chunk)
        except Exception:  # A core that is made from damaged data may fail in any way.
            raise DamagedLog(f"{log.path}: the checkpoint of its first file is damaged") from None
        yield played
