"""Notices a robot that keeps moving but gets no further along its path, whatever the cause.

Range budget: at the lowest limits the timeout is some days, so it is counted in ms.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, TURN_URAD, muldiv

if TYPE_CHECKING:
    from trundle.motion.limiter import Limiter
    from trundle.planning.path import Path

_TIMEOUT_MS = const(10_000)  # The time for two full turns is added to this.
_SETBACK_UM = const(500_000)  # A fix may move the robot this far back along its path.
_PROGRESS_UM = const(1000)


class StallWatch:
    def __init__(self, path: "Path", limiter: "Limiter") -> None:
        self._path = path
        self._limiter = limiter
        ramps_ms = muldiv(limiter.spin_urad_s, MICRO, limiter.turn_accel_urad_s2) // 500
        self._timeout_ms = _TIMEOUT_MS + 2 * ramps_ms
        self._serial = self._furthest_um = 0
        self.restart()

    def restart(self) -> None:
        self._moving_ms = 0  # The time in motion since the robot last got further.

    def stuck_ms(self, on_route: bool, cap_um_s: int, window_us: int) -> int:
        """Call this once a window. Returns 0, or the time without progress if that is too long."""
        path = self._path
        if not on_route or path.head.serial != self._serial or path.along_um > self._furthest_um:
            self._serial = path.head.serial
            self._furthest_um = path.along_um + _PROGRESS_UM
            self._moving_ms = 0
        elif self._limiter.v_um_s or self._limiter.w_urad_s:
            self._moving_ms += window_us // 1000
            speed_um_s = min(cap_um_s, path.head.speed_um_s or cap_um_s)
            timeout_ms = self._timeout_ms + TURN_URAD // path.head.top_urad_s * 1000
            timeout_ms += 2 * muldiv(TURN_URAD, 1000, self._limiter.capped_spin_urad_s)
            if self._moving_ms > timeout_ms + _SETBACK_UM * 1000 // speed_um_s:
                return self._moving_ms
        return 0
