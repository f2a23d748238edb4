"""The time column of a table, in whatever unit it comes."""

import re
from array import array
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from trundle_host.common.text import quote
from trundle_host.errors import TrundleError
from trundle_host.files.readers.columns import SECONDS, Column
from trundle_host.files.readers.table import Table

TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
TIME = Column(
    "header_stamp t time timestamp time_stamp stamp ts elapsed elapsed_time "
    "seconds secs sec millis micros",
    SECONDS,
)
REPLACED = "left out, as a later row has the same stamp"

_WORDS_WITH_UNIT = {"seconds": 1.0, "secs": 1.0, "sec": 1.0, "millis": 1e-3, "micros": 1e-6}
_LATEST_S = 1e10  # the year 2286, as a Unix time
_USUAL_STEP_S = 2
_AMBIGUOUS_STEP_S = 0.5  # rows this far apart may as well be in milliseconds
_DAY_S = 86_400
_OTHER_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b")
_TIME_OF_DAY = re.compile(r"(\d\d?):([0-5]\d):([0-5]\d(?:[.,]\d{1,9})?) ?([ap]m)?", re.A | re.I)


class Stamps:
    """Keeps each stamp relative to the first, since a float cannot hold Unix nanoseconds."""

    def __init__(self, table: Table) -> None:
        self.lines = array("q")
        self._table = table
        self._first: Decimal | None = None
        self._since = array("d")
        self._dated = False
        self._time_of_day = Decimal(0)  # the latest, with the days that have passed

    def add(self, cells: list[str]) -> None:
        try:
            stamp = Decimal(self._table.plain(cells, "t"))
        except TrundleError as error:
            stamp = self._date(cells[self._table.found["t"].position], error)
        if self._first is None:
            self._first = stamp
        self._since.append(float(stamp - self._first))
        self.lines.append(self._table.line)

    def seconds(
        self, unit: str | None, longest_step_s: float, notes: list[str]
    ) -> tuple[float, NDArray[np.float64]]:
        """The first stamp, and the time since it. A unit that had to be inferred is noted."""
        first, since = self._first or Decimal(0), np.array(self._since)
        found = self._table.found["t"]
        too_large = ~(np.abs(since + float(first)) < _LATEST_S * 1e9)
        if too_large.any():
            raise self._table.error("t: too large for a time", self.lines[too_large.argmax()])
        if unit is not None:
            scale = TIME_UNITS[unit]
        elif found.unit or found.word in _WORDS_WITH_UNIT or self._dated:
            scale = found.scale if found.unit else _WORDS_WITH_UNIT.get(found.word, 1.0)
        else:
            unit = _infer_unit(abs(float(first)), since, longest_step_s)
            scale = TIME_UNITS[unit]
            if unit != "s" or (
                longest_step_s <= _USUAL_STEP_S and _step(since) > _AMBIGUOUS_STEP_S
            ):
                notes.append(f"{self._table.path}: the stamps were taken to be in {unit}")
        too_large = np.abs(since + float(first)) * scale >= _LATEST_S
        if too_large.any():
            raise self._table.error(
                "t: too large for a time in this unit", self.lines[too_large.argmax()]
            )
        return float(first * Decimal(repr(scale))), since * scale

    def _date(self, cell: str, error: TrundleError) -> Decimal:
        self._dated = True
        if clock := _TIME_OF_DAY.fullmatch(cell):
            return self._since_midnight(clock)
        try:
            moment = datetime.fromisoformat(re.sub(r"^(\d{4})/(\d\d)/", r"\1-\2-", cell))
        except ValueError:
            if _OTHER_DATE.match(cell):  # Its day and its month may be in either order.
                advice = "write it as 2026-03-14 10:00:00.25, or in seconds"
                raise self._table.error(f"t: {quote(cell)} is a date; {advice}") from None
            raise error from None
        if moment.tzinfo is None:
            self._table.notes.add("the stamps name no time zone, and were taken to be in UTC")
        return Decimal(f"{moment.replace(tzinfo=moment.tzinfo or UTC).timestamp():.6f}")

    def _since_midnight(self, clock: re.Match[str]) -> Decimal:
        hours, minutes, seconds, half = clock.groups()
        hour = int(hours) % 12 + 12 * (half.lower() == "pm") if half else int(hours)
        stamp = 3600 * hour + 60 * int(minutes) + Decimal(seconds.replace(",", "."))
        if self.lines:  # across midnight, it is on the day that is nearest to the row before
            stamp += _DAY_S * round((self._time_of_day - stamp) / _DAY_S)
        self._time_of_day = stamp
        self._table.notes.add("the stamps are times of day, and are counted from midnight")
        return stamp


def _step(since: NDArray[np.float64]) -> float:
    steps = np.abs(np.diff(since))
    return float(np.median(steps[steps > 0])) if steps.any() else 0.0


def _infer_unit(first: float, since: NDArray[np.float64], longest_step_s: float) -> str:
    """Take seconds where they make sense, or else the largest unit that gives a usual rate."""
    step = _step(since)
    possible = [unit for unit, scale in TIME_UNITS.items() if first * scale < _LATEST_S]
    if possible[0] == "s" and step <= longest_step_s:
        return "s"
    usual = [unit for unit in possible if step * TIME_UNITS[unit] <= _USUAL_STEP_S]
    return (usual or possible)[0] if first < _LATEST_S or longest_step_s < 10 else possible[0]
