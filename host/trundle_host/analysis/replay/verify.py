"""Replays a log and compares every output of every tick with what was recorded."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np

from trundle import codes
from trundle.config import FIELDS, Config
from trundle_host.analysis.replay.player import play_from_checkpoint
from trundle_host.analysis.replay.rerun import rerun_in
from trundle_host.common.text import plural
from trundle_host.log import Chunk, Log, LogWriter
from trundle_host.log.model import OUTPUTS
from trundle_host.log.reader import NoRun
from trundle_host.model.entries import Entry
from trundle_host.runtimes import CPYTHON, open_runtime
from trundle_host.wire.session import Session

_SLICE_TICKS = 5000

# A fix may state these words itself. They are cleared where the setting has been changed, or the
# change would have no effect.
_OVERRULED = {
    "fix_weight_q": ("weight_q",),
    "fix_sigma_um": ("weight_q", "sigma_um"),
    "fix_sigma_urad": ("weight_q", "sigma_urad"),
}


@dataclass
class Difference:
    """How one output differs, or one word of one kind of event, such as `corner.radius_um`."""

    field: str
    tick: int  # of the first
    t_s: float
    recorded: int | str
    replayed: int | str
    largest: int = 0
    largest_tick: int = 0


@dataclass
class Verdict:
    where: str
    revision: int
    recorded_revision: int
    changed: list[str]  # the fields of the configuration that were replayed with other values
    complete: bool  # False where the recorder was cut off
    first_tick: int = 0  # It is later where the replay starts from a checkpoint.
    ticks: int = 0  # how many were compared
    duration_s: float = 0.0
    hole_ticks: int = 0  # the size of the hole at which comparing had to stop
    differences: dict[str, Difference] = field(default_factory=dict)
    overruled_fixes: int = 0  # whose own weight or σ gave way to a changed setting

    @property
    def identical(self) -> bool:
        """Whether the whole log was verified, and nothing differs."""
        return not self.differences and not self.hole_ticks

    def in_order(self) -> list[Difference]:
        return sorted(self.differences.values(), key=lambda difference: difference.tick)

    def lines(self) -> Iterator[str]:
        if self.revision != self.recorded_revision:
            yield (
                f"Recorded with core revision {self.recorded_revision} and replayed with "
                f"{self.revision}: identical outputs are not promised."
            )
        end_tick = self.first_tick + self.ticks
        if self.first_tick:
            yield (
                f"The start of this run is gone, so replay starts from the checkpoint at tick "
                f"{self.first_tick}, which only CPython can take up."
            )
        if self.changed:
            yield f"Replayed with other settings: {', '.join(self.changed)}."
        if self.overruled_fixes:
            fixes = plural(self.overruled_fixes, "fix", "es")
            yield f"These stand in for the weight or σ that {fixes} stated."
        if self.differences:
            first = self.in_order()[0]
            yield (
                f"Differs on {self.where}: first at tick {first.tick} ({first.t_s:.2f} s), in "
                f"{first.field}: recorded {first.recorded}, replayed {first.replayed}."
            )
        elif self.hole_ticks:
            yield f"Ticks {self.first_tick} to {end_tick - 1} agree on {self.where}."
        else:
            yield f"Identical on {self.where}: {self.ticks:,} ticks, {self.duration_s:.2f} s."
        if self.hole_ticks:
            yield f"Cannot verify from tick {end_tick}: {self.hole_ticks:,} are missing there."
        if not self.complete:
            yield "The recording was cut off: the run may have gone on."


def verify(
    log: Log,
    on: str | None = None,
    config: Config | None = None,
    output: Path | None = None,
    on_progress: Callable[[float], None] = lambda position: None,
) -> Verdict:
    """`config` stands in for the logged one. `output` gets the replayed run as a log."""
    new = dict(zip(FIELDS.split(), (config or log.config).values(), strict=True))
    changed = [name for name, value in new.items() if value != getattr(log.config, name)]
    with ExitStack() as stack:
        rerun: Callable[[Iterable[Chunk]], Iterator[Chunk]]
        if log.meta.checkpoint:
            if changed:
                raise NoRun(
                    f"{log.path}: cannot be replayed with other settings without the file in "
                    "which its run began"
                )
            where, revision = CPYTHON, codes.CORE_REVISION
            rerun = partial(play_from_checkpoint, log)
        else:
            session = Session(stack.enter_context(open_runtime(on)))
            where, revision = session.runtime.where, session.greet().words["core_revision"]
            rerun = partial(rerun_in, session)
        verdict = Verdict(where, revision, log.meta.core_revision, changed, log.complete)
        verdict.first_tick = log.meta.first_tick
        writer = None
        if output is not None:
            meta = replace(log.meta, where=where, real_drive=False, core_revision=revision)
            writer = stack.enter_context(LogWriter(output, config or log.config, meta))
        recorded: list[Chunk] = []

        def inputs() -> Iterator[Chunk]:
            for chunk in log.chunks(_SLICE_TICKS):
                if chunk.lost and not verdict.hole_ticks:
                    verdict.hole_ticks = chunk.lost
                if verdict.hole_ticks:
                    continue  # read on all the same, so that damage further on is not missed
                recorded.append(chunk)
                yield _with_config(chunk, new, verdict) if changed else chunk

        first_t_s = None
        outputs = [name for name in OUTPUTS if name in log.columns]
        for replayed in rerun(inputs()):
            _compare(recorded.pop(), replayed, outputs, verdict.differences)
            first_t_s = replayed.t_s[0] if first_t_s is None else first_t_s
            verdict.ticks += len(replayed)
            verdict.duration_s = float(replayed.t_s[-1] - first_t_s)
            if writer is not None:
                writer.write(replayed)
            on_progress(log.position)
    if not verdict.ticks:
        raise NoRun(f"{log.path}: holds no ticks from the start of its run")
    return verdict


def _with_config(chunk: Chunk, fields: dict[str, int], verdict: Verdict) -> Chunk:
    unset = {word: codes.UNSET for name in verdict.changed for word in _OVERRULED.get(name, ())}
    commands = []
    for command in chunk.commands:
        words = command.words | {codes.BEGIN: fields, codes.FIX: unset}.get(command.code, {})
        verdict.overruled_fixes += command.code == codes.FIX and words != command.words
        commands.append(replace(command, words=words))
    return replace(chunk, commands=commands)


def _compare(
    recorded: Chunk, replayed: Chunk, outputs: list[str], differences: dict[str, Difference]
) -> None:
    def note(name: str, tick: int, old: int | str, new: int | str) -> Difference:
        t_s = float(recorded.t_s[tick - recorded.first_tick])
        return differences.setdefault(name, Difference(name, tick, t_s, old, new, 0, tick))

    def widen(difference: Difference, size: int, tick: int) -> None:
        if size > difference.largest:
            difference.largest, difference.largest_tick = size, tick

    for name in outputs:
        old, new = recorded.ticks[name], replayed.ticks[name]
        sizes = np.abs(old.astype(np.int64) - new)
        if sizes.any():
            row, worst = int((sizes > 0).argmax()), int(sizes.argmax())
            difference = note(name, recorded.first_tick + row, int(old[row]), int(new[row]))
            widen(difference, int(sizes[worst]), recorded.first_tick + worst)
    if recorded.events == replayed.events:
        return
    olds, news = _by_tick(recorded.events), _by_tick(replayed.events)
    for tick in sorted(olds.keys() | news.keys()):
        for was, now in zip_longest(olds.get(tick, ()), news.get(tick, ())):
            if was is None or now is None or was.code != now.code:
                note("events", tick, was.name if was else "none", now.name if now else "none")
                continue
            for word in {**was.words, **now.words}:
                before, after = was.words.get(word, 0), now.words.get(word, 0)
                if before != after:
                    widen(
                        note(f"{was.name}.{word}", tick, before, after), abs(after - before), tick
                    )


def _by_tick(events: list[Entry]) -> dict[int, list[Entry]]:
    grouped: dict[int, list[Entry]] = {}
    for event in events:
        grouped.setdefault(event.tick, []).append(event)
    return grouped
