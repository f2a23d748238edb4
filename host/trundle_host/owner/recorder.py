"""Turns the board's records into a log, from the tick that took BEGIN."""

import os
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import NamedTuple, Protocol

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


class _HeldTick(NamedTuple):
    record: bytes
    time_us: int
    truth: Pose | None
    label: str
    statuses: list[Status]  # that came after it


class Recorder:
    """With `in_background`, a slow disk never holds up the link, and each chunk is synced.

    Ctrl-C may interrupt it anywhere, so it takes each tick in one step: whole, or not at all.
    """

    def __init__(
        self,
        writer: ChunkWriter,
        origin_m: Point,
        in_background: bool,
        first_tick: int = 0,
        first_s: float = 0.0,
    ) -> None:
        self.failure: TrundleError | None = None
        self._writer = writer
        self._origin = np.array([*origin_m, 0.0])
        self._first_tick = first_tick
        self._first_us = round(first_s * 1e6)
        self._finished = False
        self._zero_us: int | None = None
        self._held: list[_HeldTick] = []
        self._queue: SimpleQueue[Chunk | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._drain, daemon=True) if in_background else None
        if self._thread:
            self._thread.start()

    def tick(self, record: bytes, board_us: int, truth: Pose | None, label: str) -> None:
        if self._zero_us is None:
            self._zero_us = board_us - self._first_us
        time_us = board_us - self._zero_us
        if self._held and time_us - self._held[0].time_us >= _CHUNK_US:
            self._flush()
        self._held.append(_HeldTick(record, time_us, truth, label, []))

    def hole(self, ticks: int) -> None:
        self._flush()
        self._first_tick += ticks

    def status(self, status: Status) -> None:
        if self._held:
            self._held[-1].statuses.append(status)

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

    def _flush(self) -> None:
        held, self._held = self._held, []
        if not held:
            return
        times_s = np.array([each.time_us for each in held]) / 1e6
        chunk = Chunk(self._first_tick, times_s, records.rows_of([each.record for each in held]))
        self._first_tick = chunk.end_tick
        if any(each.truth for each in held):
            chunk.truth = np.array([each.truth or _UNKNOWN for each in held]) - self._origin
        for tick, each in enumerate(held, chunk.first_tick):
            if len(each.record) > wire.TICK_SIZE:
                if words := records.command_of(each.record):
                    chunk.commands.append(Entry.command(tick, words[0], words[1:], each.label))
                chunk.events += records.events_of(each.record, tick)
            for status in each.statuses:
                chunk.statuses.append(Status(tick, status.board, status.words))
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
