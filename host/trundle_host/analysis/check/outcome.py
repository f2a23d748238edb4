"""The rules on how the run went: every route arrived, nothing faulted, nothing is missing."""

import math
from collections.abc import Iterator

from trundle import codes
from trundle.config import Config
from trundle_host.analysis.check.coverage import ends_in_motion
from trundle_host.analysis.check.results import Result, amount
from trundle_host.analysis.check.tracking import Tracking
from trundle_host.common.text import quote
from trundle_host.log import Chunk, Log
from trundle_host.log.summary import RunSummary
from trundle_host.log.trips import Trip, Visit
from trundle_host.model.units import from_micro

_HEADING_DEG_PER_M = 80  # A tolerance of 25 mm allows a heading error of 2°.


class Arrivals:
    def __init__(self, log: Log, summary: RunSummary, given: bool) -> None:
        """`given` says that the user chose the tolerance, which then holds for every goal."""
        self._log = log
        self._summary = summary
        self._given = given
        # By the tick of each visit: its run's settings and tolerance, and the allowance for fixes.
        self._terms: dict[int, tuple[Config, float, float]] = {}

    def add(self, chunk: Chunk, tracking: Tracking) -> None:
        config, tolerance_m = self._log.run_of(chunk).config, tracking.tolerance_m
        for trip in reversed(self._summary.trips):
            for visit in reversed(trip.visits):
                if visit.tick < chunk.first_tick:
                    return
                allowed_m = float(tracking.allowed_m[visit.tick - chunk.first_tick])
                self._terms[visit.tick] = config, tolerance_m, allowed_m - tolerance_m

    def results(self) -> list[Result]:
        trips = self._summary.trips
        results = [result for trip in trips for result in self._of_trip(trip)]
        if failed := [result for result in results if result.status == "fail"]:
            return failed[:1]
        if results:
            return [max(results, key=lambda result: (result.unit == "m", result.worst or 0))]
        if trips and trips[-1].arrived_earlier:
            return [Result("arrival", "not checked", "the route ended in an earlier file")]
        why = {
            "not started": "no route was driven",
            "cancelled": "the route was cancelled",
            "arrived": "the goal is in a hole",
            "unfinished": "no route ends in this file",
        }[trips[-1].outcome if trips else "not started"]
        return [Result("arrival", "not checked", why)]

    def _of_trip(self, trip: Trip) -> Iterator[Result]:
        summary = self._summary
        for visit in trip.visits:
            if visit.arrived or visit.node.tolerance_m:
                yield from self._of_visit(visit)
        passed = trip.route.nodes.get(max(trip.passed_s, default=max(trip.passed_before, 0)))
        after = f", after {quote(passed.id)}" if passed else ""
        if passed and passed.is_added:
            after = f" {passed.id}"
        goes_on = self._log.continued and trip is summary.trips[-1] and not trip.route.cancelled
        if trip.fault:
            t_s, tick, name = trip.fault
            detail = f"the fault {name} stopped the robot before the goal{after}"
            yield _failure("arrival", detail, summary, t_s, tick)
        elif trip.outcome == "unfinished" and trip.broken_off:
            detail = f"the run breaks off before the goal{after}"
            yield _failure("arrival", detail, summary, *trip.broken_off)
        elif trip.outcome == "unfinished" and not goes_on:
            detail = f"the log ends before the goal{after}"
            yield _failure("arrival", detail, summary, summary.end_s, summary.end_tick)

    def _of_visit(self, visit: Visit) -> Iterator[Result]:
        config, limit_m, allowance_m = self._terms[visit.tick]
        limit_deg = limit_m * _HEADING_DEG_PER_M
        if not self._given:
            limit_m = visit.node.tolerance_m or from_micro(config.goal_um) or limit_m
            if config.goal_urad != codes.UNSET:
                limit_deg = math.degrees(config.goal_urad / 1e6)
        errors = [visit.errors(pose) for pose in (visit.pose, visit.truth) if pose]
        judged = [(max(error_m for error_m, _ in errors), limit_m + allowance_m, "m")]
        if visit.node.heading_deg is not None:
            worst_deg = max(abs(error_deg or 0) for _, error_deg in errors)
            judged.append((worst_deg, limit_deg + allowance_m * _HEADING_DEG_PER_M, "deg"))
        for error, limit, unit in judged:
            kept = error <= limit
            yield Result(
                "arrival",
                "pass" if kept else "fail",
                f"{amount(error, unit)} {'of' if kept else 'is over'} {amount(limit, unit)}, "
                f"at {quote(visit.node.id)}",
                error,
                limit,
                unit,
                visit.t_s,
                visit.tick,
                None if kept else visit.t_s,
                None if kept else (visit.truth or visit.pose)[:2],
            )


def faults(summary: RunSummary) -> Result:
    if summary.faults:
        first = summary.faults[0]
        names = ", ".join(dict.fromkeys(fault.text for fault in summary.faults))
        return _failure("faults", names, summary, first.t_s, first.tick)
    if summary.latched:
        detail = f"{', '.join(summary.latched)}, latched before the log began and never cleared"
        return _failure("faults", detail, summary, summary.start_s, summary.start_tick)
    return Result("faults", "pass", "none")


def record(log: Log, summary: RunSummary) -> Result:
    if summary.holes:
        first, more = summary.holes[0], len(summary.holes) - 1
        detail = first.text + (f", and there are {more} more holes" if more else "")
        return _failure("record", detail, summary, first.began_s, first.tick)
    end = summary.end_s, summary.end_tick
    if not summary.ticks:
        return _failure("record", "the log holds no ticks", summary, *end)
    v_m_s, w_rad_s = summary.end_velocity
    moving = f"the log ends in motion, at {v_m_s:.2f} m/s and {w_rad_s:.2f} rad/s"
    if not log.complete:
        detail = "the recorder was cut off"
        if ends_in_motion(log, summary):
            detail += f", and {moving}"
        return _failure("record", detail, summary, *end)
    if not ends_in_motion(log, summary):
        return Result("record", "pass", f"{summary.ticks} ticks, none lost")
    if summary.trips and summary.trips[-1].outcome == "unfinished":
        # `arrival` has failed for that, and one cause should not read as two.
        detail = f"from {summary.end_s:.2f} s: {moving}"
        return Result("record", "not checked", detail, began_s=summary.end_s)
    return _failure("record", moving, summary, *end)


def _failure(rule: str, detail: str, summary: RunSummary, t_s: float, tick: int) -> Result:
    place_m = summary.places.get(tick)
    return Result(rule, "fail", detail, t_s=t_s, tick=tick, began_s=t_s, began_m=place_m)
