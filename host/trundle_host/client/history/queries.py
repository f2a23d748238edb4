"""Queries to the board, and its stamps and laps as times on the host's clock."""

import math
import time
from collections.abc import Sequence
from typing import Protocol

from trundle.link import query_codes
from trundle_host.analysis.lookup import LAP_US
from trundle_host.errors import TrundleError

_REFUSALS = {
    query_codes.MALFORMED: "the board did not understand the request",
    query_codes.MOVING: "the board does this only at rest",
    query_codes.NO_ULAB: (
        "the board's MicroPython has no ulab; docs/history.md says where to get one"
    ),
    query_codes.NO_ROOM: "the board has no room for it",
    query_codes.NO_TRACK: "the board no longer has that track: a new drive begins without tracks",
}
_CLOCK_SLACK_S = 0.001
_FRESH_S = 10  # In this time, crystals that differ by 100 ppm use up that slack.
_FURTHEST_S = 1e9


class Queryable(Protocol):
    """The part of a `Robot` that queries need."""

    @property
    def origin_m(self) -> tuple[float, float]: ...
    def query(self, words: Sequence[int]) -> Sequence[int]: ...
    def host_s(self, stamp_us: int) -> float: ...


class QueryClient:
    def __init__(self, link: Queryable) -> None:
        self.link = link
        self.zero_s = math.inf  # the host's time at stamp 0 of lap 0
        self.now_s = 0.0
        self.ask(query_codes.SUMMARY)

    def ask(self, *words: int, expected: int = query_codes.OK) -> tuple[int, Sequence[int]]:
        """The status and the body. Raises for a refusal, unless it is the `expected` one."""
        status, stamp_us, lap, *body = self.link.query(words)
        if status in _REFUSALS and status != expected:
            raise TrundleError(f"history: {_REFUSALS[status]}")
        zero_s = self.link.host_s(stamp_us) - (lap * LAP_US + stamp_us) / 1e6
        # Small changes of the clocks' offset are ignored, so that a sample's time finds that sample
        # again.
        if abs(zero_s - self.zero_s) > _CLOCK_SLACK_S:
            self.zero_s = round(zero_s, 6)
        self.now_s = self.seconds(stamp_us, lap)
        self._asked_s = time.monotonic()
        return status, body

    def moment(self, t_s: float) -> tuple[int, int]:
        """Convert a time on the host's clock to the board's stamp and lap."""
        if not math.isfinite(t_s):
            raise ValueError("a time must be a finite number of seconds")
        if time.monotonic() - self._asked_s > _FRESH_S:
            self.ask(query_codes.SUMMARY)
        since_s = max(-_FURTHEST_S, min(t_s - self.zero_s, _FURTHEST_S))
        lap, stamp_us = divmod(round(since_s * 1e6), LAP_US)
        return stamp_us, lap

    def seconds(self, stamp_us: int, lap: int) -> float:
        return self.zero_s + (lap * LAP_US + stamp_us) / 1e6
