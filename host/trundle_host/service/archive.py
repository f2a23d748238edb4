"""Records all that a served board does. Each core gets a series of files of its own."""

from trundle.config import Config
from trundle_host.common import feedback
from trundle_host.log import Meta
from trundle_host.owner.caller import Caller
from trundle_host.owner.commands import Commands
from trundle_host.owner.feed import Record
from trundle_host.owner.owner import Owner
from trundle_host.owner.recording import Recording
from trundle_host.service.folder import Folder, SeriesWriter

_TITLE = "trundle serve"


class Archive(Recording):
    def __init__(self, owner: Owner, folder: Folder) -> None:
        self._owner = owner
        self._folder = folder
        self._writer: SeriesWriter | None = None
        self._zero_us = 0
        self._mid_run = False
        super().__init__(owner.feed, owner.link, self._hold)

    @property
    def is_recording(self) -> bool:
        return self._recorder is not None or self._mid_run

    def start_mid_run(self) -> None:
        """For a core that must not be disturbed. Such a series can be checked, but not replayed."""
        with self._link.lock:
            self._mid_run = self._recorder is None

    def _before_tick(self, record: Record, begins: bool) -> None:
        if begins or self._mid_run:
            self._mid_run, self._zero_us = False, record.board_us
            self._finish()
            earlier = 0 if begins else 1  # as if its first tick were in a part that is missing
            self._open(self._series, Meta(title=_TITLE, part=earlier, first_tick=earlier))
        writer, tick = self._writer, self._feed.tick
        if writer and tick and writer.zero_unix_s is not None:
            writer.zero_unix_s = tick.state.time_s - (record.board_us - self._zero_us) / 1e6

    def _series(self, config: Config, meta: Meta) -> SeriesWriter:
        self._writer = SeriesWriter(self._folder, config, meta, self._hold)
        return self._writer

    def _hold(self, failure: str) -> None:
        feedback.warn(f"{failure}; the robot is paused until `resume`")
        Commands(Caller(self._owner)).hold_for_log(failure)
