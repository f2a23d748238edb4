"""Where a folder's last series left off, for a service that finds the same core still running."""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Self

from trundle.config import Config
from trundle_host.errors import TrundleError
from trundle_host.log import Chunk, Log, Meta, gaps
from trundle_host.log.carry import Carry
from trundle_host.service.folder import Folder


@dataclass(frozen=True)
class LastSeries:
    meta: Meta  # of its last file
    config: Config
    end: Chunk  # the last that was written
    carry: Carry

    @classmethod
    def of_core(cls, folder: Folder, boot_id: int, cores: int) -> Self | None:
        """The folder's last series, or None if that is of some other core."""

        def is_of_core(log: Log) -> bool:
            return (log.meta.boot_id, log.meta.cores) == (boot_id, cores)

        newest = None
        try:
            # The very last file may have been cut off before its first tick.
            for log in takewhile(is_of_core, folder.newest_logs()):
                newest, carry, end = newest or log, Carry(), None
                for end in log.chunks():
                    carry.add(end)
                if end is not None and log.meta.series == newest.meta.series:
                    return cls(newest.meta, newest.config, end, carry)
        except (TrundleError, OSError):
            pass  # a folder that cannot be read must not keep the service from starting
        return None

    def go_on(self, now_us: int, unix_s: float) -> tuple[Meta, float]:
        """The next file's `meta` and first time, if it begins with the tick of this stamp."""
        end = self.end
        end_s = float(end.t_s[-1])
        wall_s = None if end.unix_zero_s is None else unix_s - end.unix_zero_s - end_s
        elapsed_s = gaps.elapsed_s(int(end.ticks["now_us"][-1]), now_us, wall_s)
        lost = max(round(elapsed_s * 1e6 / self.config.period_us) - 1, 1)
        meta = replace(self.meta, part=self.meta.part + 1, first_tick=end.end_tick + lost)
        return meta, end_s + elapsed_s
