"""Turns the board's records into a log, from the tick that took BEGIN."""

import os
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import Protocol

import numpy as np

from trundle.link import wire
from trundle_host.errors import TrundleError
from trundle_host.log import Chunk, Status
from trundle_host.model.entries import Entry
from trundle_host.model.route import Point, Pose
from trundle_host.wire import records

_CHUNK_US = 400_000  # with the link's delay, a recorder that dies loses under a second
_UNKNOWN = Pose(np.nan, np.nan, np.nan)


class ChunkWriter(Protocol):
    def write(self, chunk: Chunk) -> None: ...
    def fileno(self) -> int: ...
    def close(self) -> None: ...


class Recorder:
    """With `in_background`, a slow disk never holds up the link, and each chunk is synced."""

    def __init__(
        self, writer: ChunkWriter, origin_m: Point, in_background: bool, first_tick: int = 0
    ) -> None:
        self.failure: TrundleError | None = None
        self._writer = writer
        self._origin = np.array([*origin_m, 0.0])
        self._first_tick = first_tick
        self._finished = False
        self._zero_us: int | None = None
        self._start_chunk()
        self._queue: SimpleQueue[Chunk | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._drain, daemon=True) if in_background else None
        if self._thread:
            self._thread.start()

    def tick(self, record: bytes, board_us: int, truth: Pose | None, label: str) -> None:
        if self._zero_us is None:
            self._zero_us = board_us
        if self._times_us and board_us - self._zero_us - self._times_us[0] >= _CHUNK_US:
            self._flush()
        if len(record) > wire.TICK_SIZE:
            tick = self._first_tick + len(self._records)
            if words := records.command_of(record):
                self._commands.append(Entry.command(tick, words[0], words[1:], label))
            self._events += records.events_of(record, tick)
        self._records.append(record)
        self._times_us.append(board_us - self._zero_us)
        self._truths.append(truth)

    def hole(self, ticks: int) -> None:
        self._flush()
        self._first_tick += ticks

    def status(self, status: Status) -> None:
        if self._records:
            tick = self._first_tick + len(self._records) - 1
            self._statuses.append(Status(tick, status.board, status.words))

    @property
    def is_writing(self) -> bool:
        return self._thread.is_alive() if self._thread else not self._finished

    def finish(self) -> None:
        """End the log, without waiting for the background. See `failure` after `close`."""
        if not self._finished:
            self._finished = True
            self._flush()
            self._hand_over(None)

    def close(self) -> None:
        self.finish()
        if self._thread:
            self._thread.join()

    def _start_chunk(self) -> None:
        self._records: list[bytes] = []
        self._times_us: list[int] = []
        self._truths: list[Pose | None] = []
        self._commands: list[Entry] = []
        self._events: list[Entry] = []
        self._statuses: list[Status] = []

    def _flush(self) -> None:
        if not self._records:
            return
        truth = None
        if any(self._truths):
            truth = np.array([pose or _UNKNOWN for pose in self._truths]) - self._origin
        chunk = Chunk(
            self._first_tick,
            np.array(self._times_us) / 1e6,
            records.rows_of(self._records),
            truth,
            self._commands,
            self._events,
            self._statuses,
        )
        self._first_tick = chunk.end_tick
        self._start_chunk()
        self._hand_over(chunk)

    def _hand_over(self, chunk: Chunk | None) -> None:
        if self._thread:
            self._queue.put(chunk)
        else:
            self._write(chunk)

    def _drain(self) -> None:
        while (chunk := self._queue.get()) is not None:
            self._write(chunk)
            with suppress(OSError, ValueError):  # a pipe cannot be synced, nor a failed log
                os.fsync(self._writer.fileno())
        self._write(None)

    def _write(self, chunk: Chunk | None) -> None:
        try:
            if chunk is None:
                self._writer.close()
            elif self.failure is None:
                self._writer.write(chunk)
        except TrundleError as error:
            self.failure = self.failure or error
