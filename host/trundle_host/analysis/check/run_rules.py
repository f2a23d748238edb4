"""The rules that judge one run by its own settings. A shift has a set for each of its runs."""

from typing import NamedTuple

from trundle import codes
from trundle_host.analysis.check import corridor
from trundle_host.analysis.check.docking import DockSpeed
from trundle_host.analysis.check.following import FollowedSegments
from trundle_host.analysis.check.footprint import FootprintRule
from trundle_host.analysis.check.limits import LimitRules, count_sizes_m
from trundle_host.analysis.check.lowered import LoweredLimits
from trundle_host.analysis.check.progress import ProgressRule
from trundle_host.analysis.check.results import Result, Rule
from trundle_host.analysis.check.tracking import Tracking
from trundle_host.log import Chunk, Log
from trundle_host.log.signals import Signals
from trundle_host.log.summary import RunSummary
from trundle_host.model.floor import Floor

SIMULATED_TOLERANCE_M = 0.025
REAL_TOLERANCE_M = 0.05  # real wheels slip, and answer less evenly than a first-order lag


class RunDriven(NamedTuple):
    log: Log
    distance_m: float
    tolerance_m: float


class RunRules:
    """Make it before the summary gets the run's first chunk, and feed it after the summary."""

    def __init__(
        self, log: Log, summary: RunSummary, following: FollowedSegments, tolerance_m: float | None
    ) -> None:
        if tolerance_m is None:
            tolerance_m = REAL_TOLERANCE_M if log.meta.real_drive else SIMULATED_TOLERANCE_M
            tolerance_m = round(tolerance_m + max(count_sizes_m(log.config)), 3)
        self.log = log
        self._lowered = LoweredLimits(log)
        self.tracking = Tracking(log, following, tolerance_m, self._lowered)
        self._summary = summary
        self._first_trip = len(summary.trips)
        self._limits = LimitRules(log.config, self._lowered)
        self._rules: list[Rule] = [
            self.tracking,
            ProgressRule(log.config, summary, following, self._lowered),
            DockSpeed(log.config),
        ]
        if log.meta.floor is not None:
            self._rules.insert(1, FootprintRule(Floor.from_meta(log.meta.floor), self._lowered))

    @property
    def driven(self) -> RunDriven:
        return RunDriven(self.log, self.tracking.distance_m, self.tracking.tolerance_m)

    def add(self, chunk: Chunk, signals: Signals) -> None:
        self._lowered.add(chunk)
        for rule in self._rules:
            rule.add(chunk, signals)
        if self._summary.mode == codes.MODE_DRIVE:
            self._limits.add(chunk, signals)

    def results(self) -> list[Result]:
        return [
            *self._limits.limit_results(),
            *(result for rule in self._rules for result in rule.results()),
            *corridor.approach(self._summary.trips[self._first_trip :], self.log),
            *self._limits.timing_results(),
        ]
