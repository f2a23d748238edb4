"""A folder of logs that never outgrows its cap, and knows its oldest files without a clock."""

import re
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from trundle_host.common.locks import is_locked
from trundle_host.errors import TrundleError, cause_of
from trundle_host.log import Log, Meta, open_log

_OWN_NAME = re.compile(r"trundle-\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{8}-\d{4,}\.mcap")
_LOCK_NAME = ".trundle.lock"
# At least this many files fit within the cap, so that deleting one never loses most of the record.
_FILES_AT_LEAST = 4
_UNNUMBERED = (0, 0)  # Files without a number count as the oldest, in the order of their names.


@dataclass(frozen=True)
class Rotation:
    file_bytes: float = 50e6
    file_s: float = 3600.0
    folder_bytes: float = 10e9


class Folder:
    """It only ever deletes files whose names it could have chosen, the oldest first."""

    def __init__(self, path: Path, rotation: Rotation) -> None:
        self.path = path
        self.rotation = rotation
        self.file_bytes = min(rotation.file_bytes, rotation.folder_bytes / _FILES_AT_LEAST)
        self._lock = threading.Lock()
        self._last_ms = 0
        self._ages: dict[Path, tuple[int, int]] = {}  # each file's series number and part
        try:
            path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path).close()
            self._oldest_first()
        except OSError as error:
            cause = "is a file, not a folder" if path.is_file() else cause_of(error)
            raise TrundleError(f"{path}: cannot keep logs there: {cause}") from None
        # An empty folder counts on from the clock, so that its new files still come after those
        # that were moved out of it, if the two are put together again.
        self._series_number = max(self._ages.values(), default=_UNNUMBERED)[0] or int(time.time())

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other services out. Each would delete the other's files to stay within its cap."""
        try:
            claim = FileLock(self.path / _LOCK_NAME).acquire(blocking=False)
        except Timeout:
            raise TrundleError(f"{self.path}: another service is recording there") from None
        with claim:
            yield

    def new_series_number(self) -> int:
        """The number for the next series. It never waits for the disk."""
        self._series_number += 1
        return self._series_number

    def newest_logs(self) -> Iterator[Log]:
        """The logs from the newest back, without those that cannot be opened."""
        with self._lock:
            files = self._oldest_first()
        for file in reversed(files):
            with suppress(TrundleError):
                yield open_log(file, salvage=True)

    def new_file(self, meta: Meta) -> Path:
        """Choose the path of the next file, and delete old files to make room for it."""
        with self._lock:
            self._last_ms = max(self._last_ms + 1, round(time.time() * 1000))
            stamp = datetime.fromtimestamp(self._last_ms // 1000, UTC)
            with suppress(OSError):  # writing the file will say what is wrong
                self.path.mkdir(parents=True, exist_ok=True)
                self._make_room()
            when = f"{stamp:%Y%m%dT%H%M%S}.{self._last_ms % 1000:03}Z"
            path = self.path / f"trundle-{when}-{meta.series}-{meta.part:04}.mcap"
            self._ages[path] = meta.series_number, meta.part
            return path

    def _make_room(self) -> None:
        files = self._oldest_first()
        sizes = [file.stat().st_size for file in files]
        excess = sum(sizes) + self.file_bytes - self.rotation.folder_bytes
        for file, size in zip(files[:-1], sizes, strict=False):
            if excess > 0 and not is_locked(file):
                file.unlink()
                excess -= size

    def _oldest_first(self) -> list[Path]:
        files = [file for file in self.path.iterdir() if _OWN_NAME.fullmatch(file.name)]
        self._ages = {file: self._ages.get(file) or _age_of(file) for file in files}
        return sorted(files, key=lambda file: (self._ages[file], file.name))


def _age_of(file: Path) -> tuple[int, int]:
    try:
        meta = open_log(file).meta
    except TrundleError:
        return _UNNUMBERED
    return (meta.series_number, meta.part) if meta.series_number else _UNNUMBERED
