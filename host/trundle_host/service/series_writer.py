"""Writes the run of one core into a folder, in files that rotate by size and age."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from trundle.config import Config
from trundle_host.common import feedback
from trundle_host.errors import TrundleError
from trundle_host.log import Chunk, LogWriter, Meta, gaps
from trundle_host.log.carry import Carry
from trundle_host.service.folder import Folder

_RETRY_S = 5.0
_SUMMARY_BYTES = 6500  # that closing a file adds, at most
_INDEX_BYTES = 120  # and this for each of its chunks


class SeriesWriter:
    """One run of one core, in as many files as it takes. A failure is a hole, not an end."""

    def __init__(
        self,
        folder: Folder,
        config: Config,
        meta: Meta,
        carry: Carry,
        on_failure: Callable[[str], None],
    ) -> None:
        """`meta` is for the first file, and `carry` holds what happened before that."""
        self.meta = meta
        self.duration_s = 0.0
        self.total_bytes = 0
        self.lacks_ticks = meta.first_tick > 0  # whether what it has written follows a hole
        self.zero_unix_s = meta.started_unix_s  # at `t_s` 0; renew it, as the clocks drift apart
        self._folder = folder
        self._config = config
        self._on_failure = on_failure
        self._carry = carry
        self._writer: LogWriter | None = None
        self._part, self._gap, self._next_tick = meta.part, meta.gap, meta.first_tick
        self._opened_s = 0.0
        self._chunks = self._size = 0
        self._failed_s: float | None = None

    @property
    def is_failing(self) -> bool:
        return self._failed_s is not None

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
            self._failed_s, self._gap = t_s, gaps.DISK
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
        self.total_bytes += self._writer.size - self._size
        self._size, self._gap, self.duration_s = self._writer.size, "", t_s
        self.lacks_ticks |= chunk.first_tick > self._next_tick
        self._next_tick = chunk.end_tick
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
            self.meta,
            gap=self._gap,
            part=self._part,
            first_tick=chunk.first_tick,
            carried=self._carry.entries(),
            started_unix_s=None if self.zero_unix_s is None else self.zero_unix_s + t_s,
        )
        self._part += 1
        self._opened_s, self._chunks, self._size = t_s, 0, 0
        path = self._folder.new_file(meta)
        try:
            return LogWriter(path, self._config, meta)
        except TrundleError:
            with suppress(OSError):
                path.unlink()
            raise
