"""A run that was recorded in one file or several, read as one log."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from trundle_host.errors import TrundleError
from trundle_host.log.model import Chunk
from trundle_host.log.reader import Log, open_log


class Series(Log):
    """It has the first part's settings and the last part's path. A missing part is a hole."""

    def __init__(self, parts: Sequence[Log]) -> None:
        vars(self).update(vars(parts[0]))
        self.parts = parts
        self.meta = replace(self.meta, series="")  # a copy of the whole is not one of the parts
        self.path = parts[-1].path
        self.size = sum(part.size for part in parts)
        self.complete = parts[-1].complete

    def _pieces(self) -> Iterator[Chunk]:
        next_tick, bytes_before = self.meta.first_tick, 0
        for part in self.parts:
            for piece in part._pieces():
                piece.lost = piece.first_tick - next_tick
                if piece.lost < 0:
                    raise TrundleError(f"{part.path}: repeats ticks of the part before it")
                next_tick, self.position = piece.end_tick, bytes_before + part.position
                yield piece
            bytes_before += part.size
            self.continued = part.continued


def open_runs(paths: Iterable[Path], *, salvage: bool = False) -> list[Series]:
    """Each run that these logs, or folders of logs, belong to.

    A later part brings the earlier parts that lie beside it, whatever their names.
    """
    named = [open_log(file, salvage=salvage) for path in paths for file in _files(path)]
    folders = {log.path.parent for log in named if log.meta.part}
    known = [*(log for folder in sorted(folders) for log in _logs_in(folder)), *named]
    runs: dict[str | Path, Series] = {}
    for log in sorted(named, key=lambda log: log.meta.part):
        series, last = log.meta.series, log.meta.part
        parts = {each.meta.part: each for each in known if series and each.meta.series == series}
        earlier = [parts[part] for part in sorted(parts) if part < last]
        runs[series or log.path] = Series([*earlier, log])
    return list(runs.values())


def open_run(path: Path, *, salvage: bool = False) -> Log:
    """One file by itself, or the one run that the files of a folder make up."""
    if not path.is_dir():
        return open_log(path, salvage=salvage)
    runs = open_runs([path], salvage=salvage)
    if len(runs) > 1:
        last = max(run.path for run in runs)
        raise TrundleError(f"{path}: holds {len(runs)} runs; name a log, such as {last.name}")
    return runs[0]


def _files(path: Path) -> list[Path]:
    files = sorted(path.glob("*.mcap")) if path.is_dir() else [path]
    if not files:
        raise TrundleError(f"{path}: is a directory that holds no logs (.mcap)")
    return files


def _logs_in(folder: Path) -> Iterator[Log]:
    for file in sorted(folder.glob("*.mcap")):
        with suppress(TrundleError):  # one that is needed shows as a hole
            yield open_log(file)
