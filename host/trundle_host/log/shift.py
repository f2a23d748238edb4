"""All the runs in a folder, read as one log.

Each run has a fresh core, and counts its ticks and its time from zero. Here both go on from
run to run. Each run keeps its own settings and origin: see `Log.run_of`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from trundle_host.log import gaps
from trundle_host.log.model import Chunk, Status
from trundle_host.log.reader import CHUNK_TICKS, Log, open_log
from trundle_host.log.series import Series, open_runs
from trundle_host.model.entries import Entry

Timed = TypeVar("Timed", Entry, Status)

_UNKNOWN_GAP_S = 1.0  # stands for a gap that no clock has measured
_TAKE_OVER_S = 2.0  # the longest that a board takes to build a fresh core


class Shift(Log):
    """Its path is the folder, and its `meta` and `config` are those of the first run."""

    def __init__(self, folder: Path, runs: Sequence[Series]) -> None:
        vars(self).update(vars(runs[0]))
        self._runs = runs
        self.path = folder
        self.size = sum(run.size for run in runs)
        self.complete = runs[-1].complete
        self.columns = tuple(name for name in self.columns if all(name in r.columns for r in runs))

    @property
    def runs(self) -> Sequence[Log]:
        return self._runs

    def chunks(self, ticks: int = CHUNK_TICKS) -> Iterator[Chunk]:
        last: Chunk | None = None
        bytes_before = later_ticks = 0
        later_s = 0.0
        for index, run in enumerate(self._runs):
            for chunk in run.chunks(ticks):
                if last is not None and last.run != index:
                    after_s = self._join(last, chunk, run)
                    later_ticks = last.end_tick + chunk.lost - chunk.first_tick
                    later_s = float(last.t_s[-1]) + after_s - float(chunk.t_s[0])
                last = replace(_moved(chunk, later_ticks, later_s), run=index)
                self.position = bytes_before + run.position
                yield last
            bytes_before += run.size
            self.continued = run.continued

    def _join(self, last: Chunk, first: Chunk, run: Series) -> float:
        """Mark the hole between two runs, if there is one.

        Returns the time from the last tick of one to the first tick of the next.
        """
        before = self._runs[last.run]
        period_s = run.config.period_us / 1e6
        after_s = _time_between(before, run, last, first)
        first.gap = _gap_between(before, run, last, after_s)
        if first.lost and not first.gap:
            first.gap = gaps.UNKNOWN
        has_hole = first.gap not in ("", gaps.SEPARATE)
        first.lost = max(round(after_s / period_s) - 1, 1) if has_hole else 0
        return max(after_s, period_s * (1 + has_hole))


def open_shift(path: Path, *, salvage: bool = False) -> Log:
    """Open one file by itself, or all the logs of a folder as one."""
    if not path.is_dir():
        return open_log(path, salvage=salvage)
    return Shift(path, open_runs([path], salvage=salvage))


def _time_between(before: Series, run: Series, last: Chunk, first: Chunk) -> float:
    """The time between two runs.

    It comes from the board's clock unless the board was reset, and then from the wall clock.
    """
    wall_s = None
    if last.unix_zero_s is not None and first.unix_zero_s is not None:
        wall_s = float(first.unix_zero_s + first.t_s[0] - last.unix_zero_s - last.t_s[-1])
    if run.meta.boot_id is not None and run.meta.boot_id == before.meta.boot_id:
        return gaps.elapsed_s(int(last.ticks["now_us"][-1]), int(first.ticks["now_us"][0]), wall_s)
    return wall_s if wall_s is not None and wall_s > 0 else _UNKNOWN_GAP_S


def _gap_between(before: Series, run: Series, last: Chunk, after_s: float) -> str:
    """Why nothing was recorded between two runs. It is empty if no tick was lost."""
    old, new = before.parts[-1].meta, run.parts[0].meta
    if not (old.series and new.series):
        at_rest = not (last.ticks["v_um_s"][-1] or last.ticks["w_urad_s"][-1])
        return gaps.SEPARATE if before.complete and at_rest else gaps.UNKNOWN
    if before.continued:
        return gaps.MISSING
    if new.gap:
        return new.gap
    if new.first_tick or new.series_number > old.series_number + 1:
        return gaps.MISSING
    # A service that did not number its series did not say what came between them either.
    is_late = not new.series_number and after_s > _TAKE_OVER_S
    return gaps.UNKNOWN if is_late or not before.complete else ""


def _moved(chunk: Chunk, ticks: int, later_s: float) -> Chunk:
    def moved(item: Timed) -> Timed:
        return replace(item, tick=item.tick + ticks)

    if not ticks and not later_s:
        return chunk
    return replace(
        chunk,
        first_tick=chunk.first_tick + ticks,
        t_s=(chunk.t_s + later_s).round(6),
        commands=[moved(entry) for entry in chunk.commands],
        events=[moved(entry) for entry in chunk.events],
        statuses=[moved(status) for status in chunk.statuses],
        carried=[message.at_tick(message.entry.tick + ticks) for message in chunk.carried],
        unix_zero_s=None if chunk.unix_zero_s is None else chunk.unix_zero_s - later_s,
    )
