"""A run that was recorded in one file or several, read as one log."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from trundle_host.common import feedback
from trundle_host.common.file_uses import note_input
from trundle_host.errors import TrundleError
from trundle_host.log import gaps
from trundle_host.log.carry import missed
from trundle_host.log.model import Chunk
from trundle_host.log.reader import CHUNK_TICKS, DamagedLog, Log, NoRun, open_log

_MOST_NOTES = 5


class Series(Log):
    """The files of one run, as one log.

    It has the first part's settings and the last part's path. A missing part reads as a hole.
    """

    def __init__(self, parts: Sequence[Log]) -> None:
        vars(self).update(vars(parts[0]))
        self.parts = parts
        for part in parts:
            note_input(part.path)
        # A log that is written from this one is whole, and so belongs to no series.
        self.meta = replace(self.meta, series="", series_number=0)
        self.path = parts[-1].path
        self.size = sum(part.size for part in parts)
        self.complete = parts[-1].complete

    def chunks(self, ticks: int = CHUNK_TICKS) -> Iterator[Chunk]:
        next_tick, next_part, bytes_before = self.meta.first_tick, self.meta.part, 0
        gap = ""
        for part in self.parts:
            gap = gap or part.meta.gap or (gaps.MISSING if part.meta.part > next_part else "")
            for chunk in part.chunks(ticks):
                chunk.lost = chunk.first_tick - next_tick
                if chunk.lost < 0:
                    raise DamagedLog(f"{part.path}: repeats ticks of the part before it")
                chunk.gap, gap = gap if chunk.lost else "", ""
                if next_tick > self.meta.first_tick:
                    follows_hole = chunk.lost and chunk.first_tick == part.meta.first_tick
                    chunk.carried = missed(chunk) if follows_hole else []
                next_tick, self.position = chunk.end_tick, bytes_before + part.position
                yield chunk
            next_part, bytes_before = part.meta.part + 1, bytes_before + part.size
            self.continued = part.continued


def open_runs(paths: Iterable[Path], *, salvage: bool = False) -> list[Series]:
    """Each run that these logs, or folders of logs, belong to, from the oldest to the newest.

    A later part brings the earlier parts that lie beside it, whatever their names.
    """
    named: list[Log] = []
    to_search: set[Path] = set()
    for path in paths:
        if path.is_dir():
            named += _logs_in(path, salvage)
        else:
            named.append(open_log(path, salvage=salvage))
            if named[-1].meta.part:
                to_search.add(path.parent)
    beside = [log for folder in sorted(to_search) for log in _readable_logs_in(folder, salvage)]

    parts: dict[str | Path, dict[int, Log]] = defaultdict(dict)
    for log in (*beside, *named):
        parts[log.meta.series or log.path][log.meta.part] = log
    last_parts = {
        log.meta.series or log.path: log.meta.part
        for log in sorted(named, key=lambda log: log.meta.part)
    }
    runs = [
        Series([log for part, log in sorted(parts[run].items()) if part <= last])
        for run, last in last_parts.items()
    ]
    return sorted(runs, key=_age)


def _age(run: Series) -> tuple[int, float, Path]:
    """The key to sort runs by.

    A service numbers its series, because a clock may be wrong. Other logs have only the clock.
    """
    first = run.parts[0]
    return first.meta.series_number, first.meta.started_unix_s or 0, first.path


def _logs_in(folder: Path, salvage: bool) -> list[Log]:
    """Open every log in a folder. A file with no run in it, as after a power cut, is skipped."""
    logs, skipped = [], []
    for file in _files_in(folder):
        try:
            logs.append(open_log(file, salvage=salvage))
        except (NoRun, DamagedLog) as error:
            if isinstance(error, DamagedLog) and not salvage:
                raise
            skipped.append(error)
    if not logs:
        raise TrundleError(f"{folder}: is a directory that holds no logs (.mcap)")
    for cause in skipped[:_MOST_NOTES]:
        feedback.warn(f"{cause}; skipped")
    if more := skipped[_MOST_NOTES:]:
        feedback.warn(f"{folder}: skipped {len(more):,} more that cannot be read")
    return logs


def _readable_logs_in(folder: Path, salvage: bool) -> Iterator[Log]:
    for file in _files_in(folder):
        with suppress(TrundleError):  # If such a file was needed, it shows as a hole.
            yield open_log(file, salvage=salvage)


def _files_in(folder: Path) -> list[Path]:
    files = (file for file in folder.iterdir() if file.suffix.lower() == ".mcap")
    return sorted(file for file in files if not file.is_dir())
