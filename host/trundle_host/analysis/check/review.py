"""One pass over a log, which gives its story and every rule's result."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from trundle import codes
from trundle_host.analysis.check import outcome
from trundle_host.analysis.check.limits import Limits, count_sizes_m
from trundle_host.analysis.check.results import Result
from trundle_host.analysis.check.tracking import Tracking
from trundle_host.common import feedback
from trundle_host.errors import TrundleError
from trundle_host.log import Chunk, Log, open_log
from trundle_host.log.signals import Signals
from trundle_host.log.summary import RunSummary

SIMULATED_TOLERANCE_M = 0.025
REAL_TOLERANCE_M = 0.05  # real wheels slip, and answer less evenly than a first-order lag


class Review:
    def __init__(self, log: Log, tolerance_m: float | None = None) -> None:
        if tolerance_m is None:
            tolerance_m = REAL_TOLERANCE_M if log.meta.real_drive else SIMULATED_TOLERANCE_M
            tolerance_m = round(tolerance_m + max(count_sizes_m(log.config)), 3)
        self.log = log
        self.story = RunSummary(log)
        self.tracking = Tracking(log.config, self.story, tolerance_m)
        self.tick_times_us = (0, 0, 0)  # how many were measured, their sum, and the longest
        self._limits = Limits(log.config)
        self._allowed_at_arrival_m: dict[int, float] = {}

    def add(self, chunk: Chunk, signals: Signals) -> None:
        self.story.add(chunk)
        self.tracking.add(chunk, signals)
        if self.story.mode == codes.MODE_DRIVE:
            self._limits.add(chunk, signals)
        for event in chunk.events:
            if event.code == codes.EVENT_ARRIVED:
                allowed_m = self.tracking.allowed_m[event.tick - chunk.first_tick]
                self._allowed_at_arrival_m[event.tick] = float(allowed_m)
        took_us, (count, total_us, longest_us) = chunk.ticks["tick_us"], self.tick_times_us
        self.tick_times_us = (
            count + int((took_us > 0).sum()),
            total_us + int(took_us.sum(dtype=int)),
            max(longest_us, int(took_us.max())),
        )

    @property
    def results(self) -> list[Result]:
        return [
            *self._limits.limit_results(),
            *self.tracking.results(),
            outcome.arrival(self.story, self._allowed_at_arrival_m),
            *self._limits.timing_results(),
            outcome.faults(self.story),
            outcome.record(self.story, self.log.complete),
        ]

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.status == "fail"]

    @property
    def passed(self) -> bool:
        return not self.failures

    def as_json(self) -> dict[str, Any]:
        return {"passed": self.passed, "checks": [asdict(result) for result in self.results]}


def check_log(
    path: Path,
    tolerance_m: float | None = None,
    *,
    salvage: bool = False,
    watch: Callable[[Review, Chunk, Signals], None] | None = None,
) -> Review:
    """`watch` sees each chunk once it has been judged."""
    if tolerance_m is not None and not 0 < tolerance_m <= 100:
        raise TrundleError(f"--tolerance {tolerance_m:g}: must be above 0 and at most 100 metres")
    log = open_log(path, salvage=salvage)
    review = Review(log, tolerance_m)
    with feedback.progress(f"Reading {path.name}", log.size) as done:
        for chunk in log.chunks():
            signals = Signals.of(chunk, log.meta.origin_m)
            review.add(chunk, signals)
            if watch:
                watch(review, chunk, signals)
            done(log.position)
    return review
