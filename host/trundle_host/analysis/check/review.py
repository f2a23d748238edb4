"""One pass over a log, which gives its summary and every rule's result."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from trundle_host.analysis.check import docking, outcome
from trundle_host.analysis.check.causes import explained
from trundle_host.analysis.check.coverage import qualify
from trundle_host.analysis.check.following import FollowedSegments
from trundle_host.analysis.check.results import Result, worst_of
from trundle_host.analysis.check.run_rules import RunDriven, RunRules
from trundle_host.analysis.check.symptoms import Symptoms
from trundle_host.analysis.check.tracking import Tracking
from trundle_host.errors import TrundleError
from trundle_host.log import Chunk, Log
from trundle_host.log.shift import open_shift
from trundle_host.log.signals import Signals, read_signals
from trundle_host.log.summary import RunSummary

_AFTER_THE_REST = {"arrival": 1, "docking": 2, "approach": 3, "tick_interval": 4, "tick_time": 5}


class Review:
    """Give it each chunk of a log. `tracking` belongs to the run of the latest chunk."""

    def __init__(self, log: Log, tolerance_m: float | None = None) -> None:
        self.log = log
        self.summary = summary = RunSummary(log)
        self.following = FollowedSegments(summary)
        self.tick_times_us = (0, 0, 0)  # how many were measured, their sum, and the longest
        self._symptoms = Symptoms()
        self._has_truth = True  # at every tick so far
        self._tolerance_m = tolerance_m
        self._arrivals = outcome.Arrivals(log, summary, given=tolerance_m is not None)
        self._rules = RunRules(log.runs[0], summary, self.following, tolerance_m)
        self._earlier_results: list[Result] = []  # the worst of the runs before the latest
        self._earlier_runs: list[RunDriven] = []

    @property
    def tracking(self) -> Tracking:
        return self._rules.tracking

    @property
    def runs(self) -> list[RunDriven]:
        return [*self._earlier_runs, self._rules.driven]

    @property
    def main_run(self) -> RunDriven:
        """The run that went furthest. Its settings stand for those of a whole shift."""
        return max(self.runs, key=lambda run: run.distance_m)

    @property
    def distance_m(self) -> float:
        return sum(run.distance_m for run in self.runs)

    def add(self, chunk: Chunk, signals: Signals) -> None:
        if (run := self.log.run_of(chunk)) is not self._rules.log:
            self._earlier_results = worst_of(self._earlier_results, self._rules.results())
            self._earlier_runs.append(self._rules.driven)
            self._rules = RunRules(run, self.summary, self.following, self._tolerance_m)
        self.summary.add(chunk)
        self.following.add(chunk)
        self._rules.add(chunk, signals)
        self._arrivals.add(chunk, self.tracking)
        self._symptoms.add(chunk, signals, self.tracking, "measured_mm_s" in run.columns)
        self._has_truth &= not np.isnan(signals.truth).any()
        took_us, (count, total_us, longest_us) = chunk.ticks["tick_us"], self.tick_times_us
        self.tick_times_us = (
            count + int((took_us > 0).sum()),
            total_us + int(took_us.sum(dtype=int)),
            max(longest_us, int(took_us.max())),
        )

    @property
    def results(self) -> list[Result]:
        results = worst_of(self._earlier_results, self._rules.results(), self._arrivals.results())
        results += docking.outcomes(self.log, self.summary)
        results.sort(key=lambda result: _AFTER_THE_REST.get(result.rule, 0))
        results += [outcome.faults(self.summary), outcome.record(self.log, self.summary)]
        seen = self.log, self.summary, self.following, self._has_truth
        return [explained(qualify(each, *seen), self.summary, self._symptoms) for each in results]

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
    """Judge a log, or a folder as one shift. `watch` sees each chunk once it has been judged."""
    if tolerance_m is not None and not 0 < tolerance_m <= 100:
        raise TrundleError(f"--tolerance {tolerance_m:g}: must be above 0 and at most 100 metres")
    log = open_shift(path, salvage=salvage)
    review = Review(log, tolerance_m)
    for chunk, signals in read_signals(log):
        review.add(chunk, signals)
        if watch:
            watch(review, chunk, signals)
    return review
