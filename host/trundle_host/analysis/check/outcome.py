"""The rules on how the run went: every route arrived, nothing faulted, nothing is missing."""

import math
from collections.abc import Mapping

from trundle_host.analysis.check.results import Result, amount
from trundle_host.common.text import quote
from trundle_host.log.summary import RunSummary, Trip

_HEADING_DEG_PER_M = 80  # 2° goes with 25 mm


def arrival(story: RunSummary, allowed_m: Mapping[int, float]) -> Result:
    """`allowed_m` is the tolerance at the tick of each arrival."""
    results = [result for trip in story.trips for result in _arrivals(story, trip, allowed_m)]
    if failed := [result for result in results if result.status == "fail"]:
        return failed[0]
    if results:
        return max(results, key=lambda result: (result.unit == "m", result.worst or 0))
    outcome = story.trips[-1].outcome if story.trips else "not started"
    why = "no route was driven" if outcome == "not started" else "the route was cancelled"
    return Result(
        "arrival", "not checked", "the goal is in a hole" if outcome == "arrived" else why
    )


def _arrivals(story: RunSummary, trip: Trip, allowed_m: Mapping[int, float]) -> list[Result]:
    if trip.outcome == "unfinished":
        passed = trip.nodes.get(max(trip.passed_s, default=0))
        detail = "the log ends before the goal" + (f", after {quote(passed.id)}" if passed else "")
        return [Result("arrival", "fail", detail, t_s=story.end_s, tick=story.end_tick)]
    goal = trip.nodes.get(trip.last)
    if not trip.arrival or not goal:
        return []
    t_s, tick, pose, truth = trip.arrival
    poses = [pose, truth] if truth else [pose]
    errors = [(max(math.dist(p[:2], (goal.x, goal.y)) for p in poses), allowed_m[tick], "m")]
    if goal.heading_deg is not None:
        turns = (math.remainder(math.degrees(p.heading_rad) - goal.heading_deg, 360) for p in poses)
        errors.append((max(map(abs, turns)), allowed_m[tick] * _HEADING_DEG_PER_M, "deg"))
    return [
        Result(
            "arrival",
            "pass" if error <= limit else "fail",
            f"{amount(error, unit)} {'of' if error <= limit else 'is over'} "
            f"{amount(limit, unit)}, at {quote(goal.id)}",
            error,
            limit,
            unit,
            t_s,
            tick,
        )
        for error, limit, unit in errors
    ]


def faults(story: RunSummary) -> Result:
    if story.faults:
        first = story.faults[0]
        names = ", ".join(dict.fromkeys(fault.text for fault in story.faults))
        return Result("faults", "fail", names, t_s=first.t_s, tick=first.tick)
    if story.latched:
        detail = f"{', '.join(story.latched)}, latched before the log began and never cleared"
        return Result("faults", "fail", detail, t_s=story.start_s, tick=0)
    return Result("faults", "pass", "none")


def record(story: RunSummary, complete: bool) -> Result:
    if story.holes:
        (began_s, first), more = story.holes[0], len(story.holes) - 1
        detail = first.text + (f", and there are {more} more holes" if more else "")
        return Result("record", "fail", detail, t_s=began_s, tick=first.tick)
    if not complete or not story.ticks:
        detail = "the recorder was cut off" if story.ticks else "the log holds no ticks"
        return Result("record", "fail", detail, t_s=story.end_s, tick=story.end_tick)
    return Result("record", "pass", f"{story.ticks} ticks, none lost")
