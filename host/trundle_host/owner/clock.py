"""Converts between Unix time, which may step, and a runtime's steady clock."""

import time

from trundle_host.errors import TrundleError
from trundle_host.runtimes import Runtime

_FARTHEST_STAMP_S = 300.0  # the board can compare stamps that are at most nine minutes apart
_STEP_S = 0.5
_STALE_S = 10.0  # for this long after a step, a stamp may be from before it


class UserClock:
    """For a simulation in lock step, the two clocks are one."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._epoch_s = self._former_epoch_s = self._read_epoch_s()
        self._stepped_s = 0.0

    def unix_s(self, steady_s: float) -> float:
        epoch_s = self._read_epoch_s()
        if abs(epoch_s - self._epoch_s) > _STEP_S:
            self._former_epoch_s, self._stepped_s = self._epoch_s, self._runtime.now()
        self._epoch_s = epoch_s
        return steady_s + epoch_s

    def steady_s(self, stamp_s: float) -> float:
        """Raises for a stamp that is on some other clock."""
        now_s = self._runtime.now()
        off_s = stamp_s - self.unix_s(now_s)
        if now_s - self._stepped_s < _STALE_S:
            off_s = min(off_s, stamp_s - self._former_epoch_s - now_s, key=abs)
        if not abs(off_s) <= _FARTHEST_STAMP_S:
            raise TrundleError(
                f"the stamp {stamp_s:.13g} is {abs(off_s):.10g} s from now; "
                "stamps are in Unix seconds"
            )
        return now_s + off_s

    def _read_epoch_s(self) -> float:
        return time.time() - time.perf_counter() if self._runtime.real_time else 0.0
