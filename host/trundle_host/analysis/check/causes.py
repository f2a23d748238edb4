"""The likely cause of each failed rule, when that cause began, and what to do about it."""

from dataclasses import replace
from typing import NamedTuple

from trundle_host.analysis.check.results import Result
from trundle_host.analysis.check.symptoms import Episode, Symptoms
from trundle_host.log.model import Moment
from trundle_host.log.summary import RunSummary
from trundle_host.model.faults import advice_for

_LATER_S = 1.0  # The board may take this long to judge what has already happened.
_BY_PLACE = {"path_error", "true_path_error", "clearance", "footprint", "arrival"}
_BY_THE_TRUTH = _BY_PLACE - {"path_error"}
_SILENCES = {"host_silent", "motor_silent", "overrun"}  # Their detail is how long, in µs.
_BY_FIXES = {"slip", "fix_outliers", "position_lost"}


class Cause(NamedTuple):
    text: str
    next_step: str
    episode: Episode | None = None


_SLOW_LOOP = Cause(
    "the board was too busy to keep to loop.rate_hz",
    "lower loop.rate_hz, flash the compiled tick, or shorten your own code on the board",
)
_LAGGING = Cause(
    "the wheels did not follow their commands closely enough",
    "run `trundle calibrate` to measure robot.motor_lag_s, or lower the limits",
)
_NO_ROOM = Cause(
    "the path leaves too little room for the robot's tracking error",
    "raise corner.margin_m, check the footprint, or move the route away from the obstacle",
)
_USUAL = {
    "path_error": _LAGGING,
    "true_path_error": _LAGGING,
    "clearance": _NO_ROOM,
    "footprint": _NO_ROOM,
    "arrival": Cause(
        "the drive could not make the last small moves, or its wheels lagged",
        "run `trundle calibrate`, or set goal.tolerance_m so that the robot tries again",
    ),
    "progress": Cause(
        "the robot moved far more slowly than its plan",
        "compare the measured speed with the commanded one there, and check the drive and the load",
    ),
    "approach": Cause(
        "the robot started far from its route",
        "check its pose, or begin the route where the robot stands",
    ),
    "tick_interval": _SLOW_LOOP,
    "tick_time": _SLOW_LOOP,
    "record": Cause(
        "the recording program was stopped or fell behind, or its link to the board failed",
        "check the cable, and that computer's load and disk; consider `trundle serve`",
    ),
}
_UNFINISHED = Cause(
    "the program ended, or the board was reset, before the route did",
    "see how the driving program ended, and the board's reset cause in `trundle monitor`",
)
_OVER_A_LIMIT = Cause(
    "the board commanded more than its settings allow, which its firmware should never do",
    "run `trundle replay` to see whether the log is sound, and report this with the log",
)


def explained(result: Result, summary: RunSummary, symptoms: Symptoms) -> Result:
    """Add the likely cause to a failure, and the time at which that began if the log shows it."""
    if result.status != "fail":
        return result
    broken_s = next(t_s for t_s in (result.began_s, result.t_s, 0.0) if t_s is not None)
    fault = next((each for each in summary.faults if each.tick == result.tick), None)
    if fault and result.rule in ("faults", "arrival", "progress", "tick_interval"):
        cause = _of_fault(fault, summary, symptoms)
    elif result.rule == "faults":
        cause = Cause(*advice_for(summary.latched[0])[:2])
    else:
        cause = _of_rule(result, broken_s, symptoms)
    result = replace(result, cause=cause.text, next_step=cause.next_step, broken_s=broken_s)
    if cause.episode and cause.episode.began_s < broken_s:
        return replace(result, began_s=cause.episode.began_s, began_m=cause.episode.began_m)
    return replace(result, began_s=broken_s)


def _of_rule(result: Result, broken_s: float, symptoms: Symptoms) -> Cause:
    rule = result.rule
    if rule == "arrival" and result.worst is None:
        return _UNFINISHED
    found = _estimate_error(broken_s, symptoms) if rule in _BY_THE_TRUTH else None
    found = found or (_path_error(broken_s, symptoms) if rule in _BY_PLACE else None)
    if rule == "progress" and (stall := symptoms.stalled.between(broken_s, result.t_s or broken_s)):
        return Cause(*advice_for("encoder_frozen")[:2], stall)
    return found or _USUAL.get(rule, _OVER_A_LIMIT)


def _of_fault(fault: Moment, summary: RunSummary, symptoms: Symptoms) -> Cause:
    name, t_s = fault.text, fault.t_s
    meaning, next_step, _ = advice_for(name)
    episode = None
    if name in _SILENCES:
        silence_s = summary.fault_details.get((fault.tick, name), 0) / 1e6
        episode = Episode(round(t_s - silence_s, 6), summary.places[fault.tick], t_s)
    elif name in _BY_FIXES:
        episode = symptoms.slipping.between(t_s - _LATER_S, t_s)
        episode = episode or symptoms.refused.between(t_s - _LATER_S, t_s)
    elif name in ("encoder_frozen", "no_progress"):
        episode = symptoms.stalled.between(t_s - _LATER_S, t_s)
    elif name in ("path_error", "clearance") and (straying := _path_error(t_s, symptoms)):
        return straying._replace(next_step=f"{straying.next_step}; then clear and resume")
    return Cause(meaning, next_step, episode)


def _estimate_error(t_s: float, symptoms: Symptoms) -> Cause | None:
    """Why the robot was not where it believed itself to be."""
    if not (drift := symptoms.drifting.between(t_s, t_s)):
        return None
    if blocked := symptoms.blocked.between(drift.began_s, t_s):
        return Cause(
            "the robot was blocked and its wheels spun, so it believed that it had driven on",
            "look for the obstacle there and give the route a map; a localiser would notice this",
            blocked,
        )
    if slip := symptoms.slipping.between(drift.began_s, t_s):
        return Cause(
            "the wheels slipped, so the robot believed that it had gone further than it had",
            "look at the floor there, or lower the accelerations; a localiser would correct this",
            slip,
        )
    if jump := symptoms.jumps.between(drift.began_s, drift.began_s):
        return Cause(
            "a fix or a new pose moved the estimate away from where the robot was",
            "check the pose that was set, and the localiser's stamps, mount and σ",
            jump,
        )
    return Cause(
        "the estimate drifted from the true pose, as it does with a wrong wheel diameter or track",
        "run `trundle calibrate`, and add a gyro or a localiser",
        drift,
    )


def _path_error(t_s: float, symptoms: Symptoms) -> Cause | None:
    """Why the robot left its path by its own estimate."""
    if not (stray := symptoms.straying.between(t_s - _LATER_S / 10, t_s)):
        return None
    if jump := symptoms.jumps.between(stray.began_s, t_s):
        return Cause(
            f"a fix or a new pose moved the estimate by {jump.peak * 1e3:.0f} mm or more at once",
            "find out whether the localiser jumped, or odometry had drifted before it",
            jump,
        )
    return _LAGGING._replace(episode=stray)
