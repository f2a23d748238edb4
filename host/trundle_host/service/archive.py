"""Records all that a served board does. Each core gets a series of files of its own."""

import secrets
from dataclasses import replace

from trundle.config import Config
from trundle_host.common import feedback
from trundle_host.log import Meta, gaps
from trundle_host.log.carry import Carry
from trundle_host.owner.caller import Caller
from trundle_host.owner.commands import RobotCommands
from trundle_host.owner.feed import Record, Update
from trundle_host.owner.owner import Owner
from trundle_host.owner.recording import Recording
from trundle_host.service.folder import Folder
from trundle_host.service.last_series import LastSeries
from trundle_host.service.restate import restate_limits, restate_route
from trundle_host.service.series_writer import SeriesWriter
from trundle_host.wire import records

_TITLE = "trundle serve"


class Archive:
    def __init__(self, owner: Owner, folder: Folder) -> None:
        self._owner = owner
        self._folder = folder
        self._writer: SeriesWriter | None = None
        self._zero_us = 0
        self._mid_run = False
        self.began_mid_run = False  # Such a series has no checkpoints, and cannot be replayed.
        self._status = owner.link.session.status
        self._boot_id, self._cores = (self._status.words[name] for name in ("boot_id", "cores"))
        self._last_series = LastSeries.of_core(folder, self._boot_id, self._cores)
        with owner.link.lock:
            owner.feed.subscribe(self._before_recording)  # subscribers are called in order
            self._recording = Recording(owner.link, self._pause)

    @property
    def is_recording(self) -> bool:
        return self._recording.is_recording or self._mid_run

    def start_mid_run(self) -> None:
        """Record a core that must not be restarted. The log can be checked, but not replayed.

        If the folder's last series is of this core, it goes on after a hole.
        """
        with self._owner.link.lock:
            self._mid_run = not self._recording.is_recording

    def close(self) -> None:
        self._owner.feed.unsubscribe(self._before_recording)
        self._recording.close()

    def _before_recording(self, update: Update) -> None:
        if not (isinstance(update, Record) and update.is_tick):
            return
        if (status := self._owner.link.session.status) is not self._status:
            self._status = status
            self._boot_id, self._cores = status.words["boot_id"], status.words["cores"]
        if update.begins_core:
            self._cores += 1  # the next status may be a second away
            self.began_mid_run = False
            self._start(update, self._new_series(), Carry())
        elif self._mid_run and self._owner.ready:
            self.began_mid_run = True
            self._start_mid_run(update)
        writer, tick = self._writer, self._owner.feed.tick
        if writer and tick and writer.zero_unix_s is not None:
            writer.zero_unix_s = tick.state.time_s - (update.board_us - self._zero_us) / 1e6

    def _start_mid_run(self, update: Record) -> None:
        tick, last = records.tick_of(update.data), self._last_series
        core = self._boot_id, self._cores, self._owner.feed.board.origin_m
        if last and (last.meta.boot_id, last.meta.cores, last.meta.origin_m) == core:
            meta, first_s = last.go_on(tick["now_us"], self._owner.state.time_s)
            carry = last.carry
        else:
            # It is numbered as if its first part were missing.
            meta, first_s, carry = replace(self._new_series(), part=1, first_tick=1), 0.0, Carry()
        restate_route(carry, self._owner.dispatcher.route, meta.first_tick - 1)
        restate_limits(carry, self._status.words, meta.first_tick - 1)
        carry.note_tick(tick)
        self._start(update, meta, carry, first_s)

    def _new_series(self) -> Meta:
        return Meta(
            title=_TITLE,
            series=secrets.token_hex(4),
            series_number=self._folder.new_series_number(),
            boot_id=self._boot_id,
            cores=self._cores,
        )

    def _start(self, update: Record, meta: Meta, carry: Carry, first_s: float = 0.0) -> None:
        def opener(config: Config, meta: Meta) -> SeriesWriter:
            self._writer = SeriesWriter(self._folder, config, meta, carry, self._pause)
            return self._writer

        self._mid_run, self._last_series = False, None
        self._zero_us = update.board_us - round(first_s * 1e6)
        self._recording.start(opener, replace(meta, gap=self._gap()), first_s)

    def _gap(self) -> str:
        """Why the ticks just before this one were not recorded, if they were not."""
        if self._writer is None:
            return gaps.SERVICE
        if self._recording.is_recording:
            return gaps.DISK if self._writer.is_failing else ""
        return gaps.LINK if self._writer.meta.boot_id == self._boot_id else gaps.RESET

    def _pause(self, failure: str) -> None:
        feedback.warn(f"{failure}; the robot is paused until `resume`")
        RobotCommands(Caller(self._owner)).pause_for_log(failure)
