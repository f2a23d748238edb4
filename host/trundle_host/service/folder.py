"""A folder of logs that rotate by size and age, and that never outgrows its cap."""

import re
import secrets
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from trundle.config import Config
from trundle_host.common import feedback
from trundle_host.errors import TrundleError, cause_of
from trundle_host.log import Chunk, LogWriter, Meta
from trundle_host.log.carry import Carry

_OWN_NAME = re.compile(r"trundle-\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{8}-\d{4,}\.mcap")
_FILES_AT_LEAST = 4  # within the cap, so that deleting one never loses most of the record
_RETRY_S = 5.0
_SUMMARY_BYTES = 6500  # that closing a file adds, at most
_INDEX_BYTES = 120  # and this for each of its chunks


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
        try:
            path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path).close()
        except OSError as error:
            cause = "is a file, not a folder" if path.is_file() else cause_of(error)
            raise TrundleError(f"{path}: cannot keep logs there: {cause}") from None

    def new_file(self, series: str, part: int) -> Path:
        """Makes room for it. Names sort by time, even if the clock steps back meanwhile."""
        with self._lock:
            self._last_ms = max(self._last_ms + 1, round(time.time() * 1000))
            stamp = datetime.fromtimestamp(self._last_ms // 1000, UTC)
            with suppress(OSError):  # writing the file will say what is wrong
                self.path.mkdir(parents=True, exist_ok=True)
                self._make_room()
            name = f"trundle-{stamp:%Y%m%dT%H%M%S}.{self._last_ms % 1000:03}Z-{series}-{part:04}"
            return self.path / f"{name}.mcap"

    def _make_room(self) -> None:
        files = sorted(file for file in self.path.iterdir() if _OWN_NAME.fullmatch(file.name))
        sizes = [file.stat().st_size for file in files]
        excess = sum(sizes) + self.file_bytes - self.rotation.folder_bytes
        for file, size in zip(files[:-1], sizes, strict=False):
            if excess > 0:
                file.unlink()
                excess -= size


class SeriesWriter:
    """One run of one core, in as many files as it takes. A failure is a hole, not an end."""

    def __init__(
        self, folder: Folder, config: Config, meta: Meta, on_failure: Callable[[str], None]
    ) -> None:
        self.zero_unix_s = meta.started_unix_s  # at `t_s` 0; renew it, as the clocks drift apart
        self._folder = folder
        self._config = config
        self._meta = replace(meta, series=secrets.token_hex(4))
        self._on_failure = on_failure
        self._carry = Carry()
        self._writer: LogWriter | None = None
        self._part = meta.part
        self._opened_s = 0.0
        self._chunks = self._size = 0
        self._failed_s: float | None = None

    def write(self, chunk: Chunk) -> None:
        t_s = float(chunk.t_s[0])
        try:
            if self._failed_s is None or t_s - self._failed_s >= _RETRY_S:
                self._write(chunk, t_s)
        except TrundleError as error:
            if self._writer and not self._chunks:
                with suppress(OSError):
                    self._writer.path.unlink()
            self._writer = None
            if self._failed_s is None:
                self._on_failure(str(error))
            self._failed_s = t_s
        self._carry.add(chunk)

    def fileno(self) -> int:
        if self._writer is None:
            raise ValueError("no file is open")
        return self._writer.fileno()

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def _write(self, chunk: Chunk, t_s: float) -> None:
        if self._writer and self._is_full(t_s):
            self._writer.close(continued=True)
            self._writer = None
        if self._writer is None:
            self._writer = self._open(chunk, t_s)
        self._writer.write(chunk)
        self._chunks += 1
        self._size = self._writer.size
        if self._failed_s is not None:
            self._failed_s = None
            feedback.warn(f"Recording again, in {self._writer.path}.")

    def _is_full(self, t_s: float) -> bool:
        with_next = (self._size + self._chunks * _INDEX_BYTES) * (1 + 1 / self._chunks)
        return (
            with_next + _SUMMARY_BYTES >= self._folder.file_bytes
            or t_s - self._opened_s >= self._folder.rotation.file_s
        )

    def _open(self, chunk: Chunk, t_s: float) -> LogWriter:
        meta = replace(
            self._meta,
            part=self._part,
            first_tick=chunk.first_tick,
            carried=self._carry.entries(),
            started_unix_s=None if self.zero_unix_s is None else self.zero_unix_s + t_s,
        )
        self._part += 1
        self._opened_s, self._chunks = t_s, 0
        path = self._folder.new_file(meta.series, meta.part)
        try:
            return LogWriter(path, self._config, meta)
        except TrundleError:
            with suppress(OSError):
                path.unlink()
            raise
