"""When a log starts and ends, and what a failure to write it does to the robot."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from trundle.config import Config
from trundle.link import wire
from trundle_host.common import feedback
from trundle_host.errors import TrundleError
from trundle_host.log import LogWriter, Meta, Status
from trundle_host.owner.feed import Record, Update
from trundle_host.owner.link import Link
from trundle_host.owner.recorder import ChunkWriter, Recorder
from trundle_host.wire import records

Opener = Callable[[Config, Meta], ChunkWriter]


def open_sequel(first: Path, config: Config, meta: Meta) -> ChunkWriter:
    """The log that follows `first`, under a name that no file has yet."""
    names = (first.with_stem(f"{first.stem}-{number}") for number in count(2))
    path = next(name for name in names if not name.exists())
    feedback.warn(f"The board's origin has moved, so the log goes on in {path}.")
    return LogWriter(path, config, meta)


class Recording:
    """It listens to the feed of `link`. `on_failure` is called at most once for each log."""

    def __init__(self, link: Link, on_failure: Callable[[str], None]) -> None:
        self._feed = link.feed
        self._link = link
        self._on_failure = on_failure
        self._recorder: Recorder | None = None
        self._finished: list[Recorder] = []
        self._reported = False
        self._expected: tuple[Opener, Meta] | None = None
        self._expected_sequel: Opener | None = None
        self._sequel: tuple[Opener, Meta] | None = None
        self._origin_m = link.feed.board.origin_m
        self._not_opened: TrundleError | None = None
        link.feed.subscribe(self._take)

    @property
    def is_recording(self) -> bool:
        return self._recorder is not None

    @contextmanager
    def expecting(self, opener: Opener, meta: Meta, sequel: Opener | None = None) -> Iterator[None]:
        """A log is opened only once BEGIN is accepted, so a refusal costs no earlier log.

        A log has one origin. If the board gets another, `sequel` opens the next file.
        """
        self._expected_sequel = sequel
        self._expected, self._not_opened = (opener, meta), None
        try:
            yield
        finally:
            self._expected = None
        if self._not_opened:
            raise self._not_opened

    def start(self, opener: Opener, meta: Meta, first_s: float = 0.0) -> None:
        """End the present log, and record from the next record on in a new one.

        `first_s` is the time that the log gives its first tick.
        """
        self._finish()
        feed, runtime = self._feed, self._link.runtime
        assert feed.config is not None and feed.tick is not None
        meta = replace(
            meta,
            where=runtime.where,
            real_drive=runtime.real_robot,
            origin_m=feed.board.origin_m,
            started_unix_s=feed.tick.state.time_s if runtime.real_robot else None,
            core_revision=feed.board.health.core_revision,
        )
        writer = opener(feed.config, meta)
        self._recorder = Recorder(
            writer, meta.origin_m, runtime.real_time, meta.first_tick, first_s
        )
        self._origin_m = meta.origin_m
        self._reported = False

    def close(self) -> None:
        """Raises for a failure that no caller has been told of."""
        self._feed.unsubscribe(self._take)
        recorder = self._recorder
        self._finish()
        for each in self._finished:
            each.close()
        failure = recorder and recorder.failure
        if failure and (not self._reported or self._feed.problem == str(failure)):
            raise failure

    def _take(self, update: Update) -> None:
        if not isinstance(update, Record):
            return
        data, kind = update.data, update.data[2]
        if self._expected and update.begins_core:
            opener, meta = self._expected
            self._sequel = (self._expected_sequel, meta) if self._expected_sequel else None
            self._start_expected(opener, meta)
        elif self._recorder and self._sequel and self._has_new_origin(update):
            self._start_expected(*self._sequel)
            if self._not_opened:
                self._on_failure(str(self._not_opened))
        recorder = self._recorder
        if recorder is None:
            return
        if update.is_tick:
            recorder.tick(data, update.board_us, update.truth, update.label)
        elif kind == wire.RECORD_STATUS:
            recorder.status(Status(0, *records.status_of(data)))
        elif lost := records.words_of(data[wire.RECORD_HEAD_SIZE :])[0]:
            recorder.hole(lost)
        else:
            feedback.warn(f"{self._link.runtime.where}: the log ends here, as the run was cut off")
            self._finish()
        if recorder.failure and not self._reported:
            self._reported = True
            self._on_failure(str(recorder.failure))

    def _has_new_origin(self, record: Record) -> bool:
        return self._feed.board.origin_m != self._origin_m and record.begins_core

    def _start_expected(self, opener: Opener, meta: Meta) -> None:
        self._expected = None
        if self._recorder:
            self._recorder.close()  # wait for the disk, as the next log may have the same path
        try:
            self.start(opener, meta)
        except TrundleError as error:
            self._not_opened = error

    def _finish(self) -> None:
        """End the present log, without waiting for the disk."""
        self._finished = [each for each in self._finished if each.is_writing]
        if self._recorder:
            self._recorder.finish()
            self._finished.append(self._recorder)
        self._recorder = None
