"""Converts between the board's clock, which wraps, and the host's."""

import math
from collections import deque

from trundle.fixed import LARGEST

WRAP_US = LARGEST + 1

_WINDOW_S = 4.0  # In this time, crystals that differ by 100 ppm drift apart by 0.4 ms.
_SLOWNESS_AFTER_S = 0.02


class BoardClock:
    """Estimates the offset between the two clocks.

    A record can only arrive late, so the quickest of the recent ones shows the offset best.
    """

    def __init__(self) -> None:
        self.board_us = 0  # of the latest tick, unwrapped
        self.slowness = 1.0  # host seconds for each of the board's: large for an emulator
        # The least ratio counts, so that a backlog is not taken for a slow board.
        self._least_ratio = math.inf
        self._skipped_us = 0
        self._first: tuple[float, float] | None = None
        self._offset_s = 0.0
        self._quickest: deque[tuple[float, float]] = deque()  # board time, offset; both rising

    def observe(self, stamp_us: int, host_s: float) -> None:
        if self._first is None:
            self.board_us = stamp_us
            self._first = stamp_us / 1e6, host_s
        self.board_us = _nearest(stamp_us, self.board_us + self._skipped_us)
        self._skipped_us = 0
        board_s = self.board_us / 1e6
        offset_s = host_s - board_s
        quickest = self._quickest
        while quickest and quickest[-1][1] >= offset_s:
            quickest.pop()
        quickest.append((board_s, offset_s))
        while quickest[0][0] < board_s - _WINDOW_S:
            quickest.popleft()
        self._offset_s = quickest[0][1]
        if (run_s := board_s - self._first[0]) >= _SLOWNESS_AFTER_S:
            self._least_ratio = min(self._least_ratio, (host_s - self._first[1]) / run_s)
            self.slowness = max(1.0, self._least_ratio)

    def skip(self, span_s: float) -> None:
        """Note that about this much time went unreported. It may be more than one wrap."""
        self._skipped_us += round(span_s * 1e6)

    def stamp_us(self, host_s: float) -> int:
        return round((host_s - self._offset_s) * 1e6) % WRAP_US

    def host_s(self, stamp_us: int) -> float:
        """The host's time of a stamp, which must be within nine minutes of the latest tick."""
        return _nearest(stamp_us, self.board_us) / 1e6 + self._offset_s


def _nearest(stamp_us: int, near_us: int) -> int:
    return near_us + (stamp_us - near_us + WRAP_US // 2) % WRAP_US - WRAP_US // 2
