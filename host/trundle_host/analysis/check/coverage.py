"""A rule passes only if the log shows the whole run, and the robot itself did not say otherwise."""

from collections.abc import Iterator
from dataclasses import replace

from trundle import codes
from trundle_host.analysis.check.following import FollowedSegments
from trundle_host.analysis.check.results import Result
from trundle_host.log import Log, gaps
from trundle_host.log.summary import RunSummary
from trundle_host.model.faults import advice_for

# Faults by which the board reports that a rule was broken.
_REPORTED_BY = {
    "path_error": "path_error",
    "clearance": "clearance",
    "tick_interval": "overrun",
    "arrival": "goal_missed",
    "progress": "no_progress",
}
_BY_THE_ESTIMATE = {"path_error", "progress"}
_BY_THE_TRUTH_IF_KNOWN = {"clearance", "footprint", "arrival"}
_ALONG_THE_PATH = {"edge_speed", "true_path_error", "clearance", "footprint", *_BY_THE_ESTIMATE}
# Without its host a robot stops and stays, so the ticks after such a gap show any goal reached.
_UNATTENDED = {gaps.SERVICE, gaps.RESET}


def ends_in_motion(log: Log, summary: RunSummary) -> bool:
    """Whether the robot still moves at the end of the log, and no next file carries on."""
    return summary.mode == codes.MODE_DRIVE and any(summary.end_velocity) and not log.continued


def qualify(
    result: Result, log: Log, summary: RunSummary, following: FollowedSegments, has_truth: bool
) -> Result:
    """Weaken a pass to "not checked" where the log shows too little.

    Turn it into a failure where the board itself reported a fault.
    """
    if result.status == "fail" or result.rule == "record":
        return result
    for fault in summary.faults:
        if fault.text == _REPORTED_BY.get(result.rule):
            detail = f"the robot stopped itself with the fault {fault.text}"
            return replace(
                result,
                status="fail",
                detail=detail + (f"; {result.detail}" if result.worst is not None else ""),
                t_s=fault.t_s,
                tick=fault.tick,
                began_s=fault.t_s,
                began_m=summary.places[fault.tick],
            )
    unseen = min(_unseen(result.rule, log, summary, following, has_truth), default=None)
    if unseen is None or (result.status == "not checked" and not summary.holes):
        return result
    from_s, why = unseen
    seen = f"; where it was seen, {result.detail}" if result.status == "pass" else ""
    detail = f"from {from_s:.2f} s{why}{seen}"
    return replace(result, status="not checked", detail=detail, began_s=from_s)


def _unseen(
    rule: str, log: Log, summary: RunSummary, following: FollowedSegments, has_truth: bool
) -> Iterator[tuple[float, str]]:
    """From when a rule could not be judged, and the rest of the sentence that says so."""
    holes = [hole for hole in summary.holes if rule != "arrival" or hole.gap not in _UNATTENDED]
    if holes:
        until_s = holes[-1].ended_s
        if rule in _ALONG_THE_PATH:
            until_s = max(until_s, following.blind_until_s or 0)
        why = "ticks are lost" if len(holes) > 1 else holes[0].text
        yield holes[0].began_s, f" to {until_s:.2f} s: {why}"
    elif following.blind_until_s is not None and rule in _ALONG_THE_PATH:
        yield summary.start_s, f" to {following.blind_until_s:.2f} s: the path is not in this file"
    if ends_in_motion(log, summary):
        yield summary.end_s, ": the log ends in motion"
    if rule in _BY_THE_ESTIMATE or (rule in _BY_THE_TRUTH_IF_KNOWN and not has_truth):
        for fault in summary.faults:
            if advice_for(fault.text).spoils_pose:
                yield fault.t_s, f": the pose is in doubt after {fault.text}"
