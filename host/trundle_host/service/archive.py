"""Records all that a served board does. Each core gets a series of files of its own."""

from trundle.config import Config
from trundle_host.common import feedback
from trundle_host.log import Meta
from trundle_host.owner.caller import Caller
from trundle_host.owner.commands import RobotCommands
from trundle_host.owner.feed import Record, Update
from trundle_host.owner.owner import Owner
from trundle_host.owner.recording import Recording
from trundle_host.service.folder import Folder, SeriesWriter

_TITLE = "trundle serve"


class Archive:
    def __init__(self, owner: Owner, folder: Folder) -> None:
        self._owner = owner
        self._folder = folder
        self._writer: SeriesWriter | None = None
        self._zero_us = 0
        self._mid_run = False
        with owner.link.lock:
            owner.feed.subscribe(self._before_recording)  # subscribers are called in order
            self._recording = Recording(owner.link, self._pause)

    @property
    def is_recording(self) -> bool:
        return self._recording.is_recording or self._mid_run

    def start_mid_run(self) -> None:
        """For a core that must not be disturbed. Such a series can be checked, but not replayed."""
        with self._owner.link.lock:
            self._mid_run = not self._recording.is_recording

    def close(self) -> None:
        self._owner.feed.unsubscribe(self._before_recording)
        self._recording.close()

    def _before_recording(self, update: Update) -> None:
        if not (isinstance(update, Record) and update.is_tick):
            return
        if update.begins_core or self._mid_run:
            self._mid_run, self._zero_us = False, update.board_us
            # A series that starts in mid-run is numbered as if its first part were missing.
            first = 0 if update.begins_core else 1
            self._recording.start(self._series, Meta(title=_TITLE, part=first, first_tick=first))
        writer, tick = self._writer, self._owner.feed.tick
        if writer and tick and writer.zero_unix_s is not None:
            writer.zero_unix_s = tick.state.time_s - (update.board_us - self._zero_us) / 1e6

    def _series(self, config: Config, meta: Meta) -> SeriesWriter:
        self._writer = SeriesWriter(self._folder, config, meta, self._pause)
        return self._writer

    def _pause(self, failure: str) -> None:
        feedback.warn(f"{failure}; the robot is paused until `resume`")
        RobotCommands(Caller(self._owner)).pause_for_log(failure)
