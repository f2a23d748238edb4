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
from trundle_host.service.shadow import ShadowCore

_RETRY_S = 5.0
_CHECKPOINT_SHARE = 0.4  # A checkpoint may take this share of a file.
_SUMMARY_BYTES = 6500  # Closing a file adds at most this many bytes.
_INDEX_BYTES = 120  # It also adds this many for each chunk.


class SeriesWriter:
    """Writes one run in as many files as it takes.

    After a failure it leaves a hole and tries again.
    """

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
        self.zero_unix_s = meta.started_unix_s  # at `t_s` 0; renew it, as the clocks drift apart
        self._folder = folder
        self._config = config
        self._on_failure = on_failure
        self._carry = carry
        self._writer: LogWriter | None = None
        self._shadow = ShadowCore(meta, config.period_us / 1e6)
        self._part, self._gap = meta.part, meta.gap
        self._opened_s = 0.0
        self._chunks = self._size = self._head_bytes = 0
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
        self._shadow.follow(chunk)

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
            self._head_bytes = self._writer.size
        self._writer.write(chunk)
        self._chunks += 1
        self._size, self._gap = self._writer.size, ""
        if self._failed_s is not None:
            self._failed_s = None
            feedback.warn(f"Recording again, in {self._writer.path}.")

    def _is_full(self, t_s: float) -> bool:
        chunks_bytes = self._size - self._head_bytes + self._chunks * _INDEX_BYTES
        with_next = self._head_bytes + chunks_bytes * (1 + 1 / self._chunks)
        return (
            with_next + _SUMMARY_BYTES >= self._folder.file_bytes
            or t_s - self._opened_s >= self._folder.rotation.file_s
        )

    def _open(self, chunk: Chunk, t_s: float) -> LogWriter:
        checkpoint = self._shadow.checkpoint(chunk.first_tick)
        if checkpoint and len(checkpoint["state"]) > self._folder.file_bytes * _CHECKPOINT_SHARE:
            checkpoint = None  # Files of a few kilobytes have no room for one within the cap.
        meta = replace(
            self.meta,
            gap=self._gap,
            part=self._part,
            first_tick=chunk.first_tick,
            checkpoint=checkpoint,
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
