"""The rules on docking: each one ended in its dock, and none was driven faster than allowed."""

import math
from collections.abc import Iterator

import numpy as np

from trundle import codes
from trundle.config import Config
from trundle_host.analysis.check.limits import count_sizes_m
from trundle_host.analysis.check.results import Gauge, Result, amount, worst_of
from trundle_host.log import Chunk, Log
from trundle_host.log.dockings import Docking
from trundle_host.log.signals import Signals
from trundle_host.log.summary import RunSummary
from trundle_host.model.units import from_micro

_TOLERANCE_M = 0.01
_ROUNDING_M = 2e-6


class DockSpeed:
    def __init__(self, config: Config) -> None:
        self._top_m_s = config.dock_speed_um_s / 1e6
        self._gauge = Gauge("dock_speed", "m/s", "")

    def add(self, chunk: Chunk, at: Signals) -> None:
        under_way = np.isin(chunk.ticks["dock"], (codes.DOCK_ENTERING, codes.DOCK_LEAVING))
        self._gauge.add(at, np.where(under_way, np.abs(at.v_m_s), np.nan), self._top_m_s, 1e-5)

    def results(self) -> list[Result]:
        result = self._gauge.result()
        return [result] if result.applies else []


def outcomes(log: Log, summary: RunSummary) -> list[Result]:
    """A log without a docking has no such rule."""
    return worst_of(_outcomes(log, summary))


def _outcomes(log: Log, summary: RunSummary) -> Iterator[Result]:
    for docking, config in zip(summary.dockings.all, summary.dockings.configs, strict=True):
        what = f"the {docking.kind}ing from {docking.started_s:.2f} s"
        if docking.fault:
            yield _failure(f"the fault {docking.fault} stopped {what}", docking, summary)
        elif docking.outcome == "unfinished" and not log.continued:
            yield _failure(f"the log ends during {what}", docking, summary)
        elif docking.error_m is not None and docking.kind == "dock":
            yield _by_its_error(docking, docking.error_m, config)


def _by_its_error(docking: Docking, error_m: float, config: Config) -> Result:
    limit_m = from_micro(config.dock_tolerance_um) or _TOLERANCE_M + max(count_sizes_m(config))
    kept = error_m <= limit_m + _ROUNDING_M
    detail = f"{amount(error_m, 'm')} {'of' if kept else 'is over'} {amount(limit_m, 'm')}"
    if docking.error_rad is not None:
        detail += f" and {amount(abs(math.degrees(docking.error_rad)), 'deg')}"
    detail += ", by the robot's own sightings"
    moment = docking.ended_s, docking.tick, None if kept else docking.ended_s
    return Result("docking", "pass" if kept else "fail", detail, error_m, limit_m, "m", *moment)


def _failure(detail: str, docking: Docking, summary: RunSummary) -> Result:
    t_s = summary.end_s if docking.ended_s is None else docking.ended_s
    tick = summary.end_tick if docking.tick is None else docking.tick
    return Result("docking", "fail", detail, t_s=t_s, tick=tick, began_s=docking.started_s)
