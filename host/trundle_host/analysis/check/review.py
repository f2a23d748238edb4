"""One pass over a log, which gives its summary and every rule's result."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from trundle import codes
from trundle_host.analysis.check import corridor, outcome
from trundle_host.analysis.check.coverage import qualify
from trundle_host.analysis.check.following import Following
from trundle_host.analysis.check.footprint import Touching
from trundle_host.analysis.check.limits import Limits, count_sizes_m
from trundle_host.analysis.check.lowered import LoweredLimits
from trundle_host.analysis.check.progress import Progress
from trundle_host.analysis.check.results import Result, Rule
from trundle_host.analysis.check.tracking import Tracking
from trundle_host.common import feedback
from trundle_host.errors import TrundleError
from trundle_host.log import Chunk, Log
from trundle_host.log.series import open_run
from trundle_host.log.signals import Signals
from trundle_host.log.summary import RunSummary
from trundle_host.model.floor import Floor

SIMULATED_TOLERANCE_M = 0.025
REAL_TOLERANCE_M = 0.05  # real wheels slip, and answer less evenly than a first-order lag


class Review:
    def __init__(self, log: Log, tolerance_m: float | None = None) -> None:
        given = tolerance_m is not None
        if tolerance_m is None:
            tolerance_m = REAL_TOLERANCE_M if log.meta.real_drive else SIMULATED_TOLERANCE_M
            tolerance_m = round(tolerance_m + max(count_sizes_m(log.config)), 3)
        self.log = log
        self.summary = summary = RunSummary(log)
        self.following = Following(summary)
        self.tracking = Tracking(log, self.following, tolerance_m)
        self.tick_times_us = (0, 0, 0)  # how many were measured, their sum, and the longest
        self._has_truth = True  # at every tick so far
        self._lowered = LoweredLimits(log)
        self._limits = Limits(log.config, self._lowered)
        self._rules: list[Rule] = [
            self.tracking,
            Progress(log.config, summary, self.following, self._lowered),
            outcome.Arrivals(log, summary, self.tracking, given),
        ]
        if log.meta.floor is not None:
            self._rules.insert(1, Touching(Floor.from_meta(log.meta.floor), log.config))

    def add(self, chunk: Chunk, signals: Signals) -> None:
        self.summary.add(chunk)
        self.following.add(chunk)
        self._lowered.add(chunk)
        for rule in self._rules:
            rule.add(chunk, signals)
        if self.summary.mode == codes.MODE_DRIVE:
            self._limits.add(chunk, signals)
        self._has_truth &= not np.isnan(signals.truth).any()
        took_us, (count, total_us, longest_us) = chunk.ticks["tick_us"], self.tick_times_us
        self.tick_times_us = (
            count + int((took_us > 0).sum()),
            total_us + int(took_us.sum(dtype=int)),
            max(longest_us, int(took_us.max())),
        )

    @property
    def results(self) -> list[Result]:
        results = [
            *self._limits.limit_results(),
            *(result for rule in self._rules for result in rule.results()),
            *corridor.approach(self.summary.trips, self.log.config),
            *self._limits.timing_results(),
            outcome.faults(self.summary),
            outcome.record(self.log, self.summary),
        ]
        seen = self.log, self.summary, self.following, self._has_truth
        return [qualify(result, *seen) for result in results]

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
    log = open_run(path, salvage=salvage)
    review = Review(log, tolerance_m)
    with feedback.progress(f"Reading {path.name}", log.size) as done:
        for chunk in log.chunks():
            signals = Signals.of(chunk, log.meta.origin_m)
            review.add(chunk, signals)
            if watch:
                watch(review, chunk, signals)
            done(log.position)
    return review
