"""The answer to "what happened?": as data for scripts, and as lines for people."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from trundle import codes
from trundle_host.analysis.check import Review
from trundle_host.log.dockings import Docking
from trundle_host.log.model import Moment
from trundle_host.log.shift import Shift
from trundle_host.log.summary import RunSummary
from trundle_host.log.trips import Trip
from trundle_host.model.entries import drift_names
from trundle_host.model.learnt import Learnt
from trundle_host.settings import Settings
from trundle_host.ui.report import incident, time_use, wording

_MOST = 5  # routes, faults or events that are told one by one
_ELSEWHERE_M = 0.05


def as_json(review: Review) -> dict[str, Any]:
    summary, meta = review.summary, review.log.meta
    measured, total_us, longest_us = review.tick_times_us
    drift = summary.drift
    dockings = summary.dockings.all
    return {
        "title": meta.title,
        "where": meta.where,
        "real_drive": meta.real_drive,
        "core_revision": meta.core_revision,
        "started_unix_s": meta.started_unix_s,
        "start_s": summary.start_s,
        "duration_s": round(summary.end_s - summary.start_s, 6),
        "ticks": summary.ticks,
        "distance_m": round(review.distance_m, 4),
        "end_pose": summary.end_pose._asdict(),
        "routes": [_trip_json(trip, summary) for trip in summary.trips],
        **time_use.as_json(summary),
        "simulated_flaws": _flaws(review),
        **({"dockings": [vars(each) for each in dockings]} if dockings else {}),
        "faults": incident.troubles_json(summary, "fault"),
        "warnings": incident.troubles_json(summary, "warning"),
        "remarks": [r._asdict() | {"unix_s": summary.unix_s(r.t_s)} for r in summary.remarks],
        "refusals": dict(summary.refusals),
        "fixes": dict(Counter(fix.status for fix in summary.fixes)),
        "drift": {
            "m_per_m": drift["um_per_m"] / 1e6,
            "rad_per_turn": drift["urad_per_turn"] / 1e6,
            "warnings": drift_names(drift["warning"]),
        }
        if drift
        else None,
        "learnt": asdict(summary.learnt) if summary.learnt else None,
        "timing": {
            "period_us": review.main_run.log.config.period_us,
            "mean_us": round(total_us / measured) if measured else None,
            "worst_us": longest_us if measured else None,
        },
        "board": summary.board,
        **(_shift_json(review) if isinstance(review.log, Shift) else {}),
        **review.as_json(),
    }


def _shift_json(review: Review) -> dict[str, Any]:
    return {
        "runs": len(review.log.runs),
        "holes": [
            {"from_s": hole.began_s, "to_s": hole.ended_s, "cause": hole.text}
            for hole in review.summary.holes
        ],
    }


def _trip_json(trip: Trip, summary: RunSummary) -> dict[str, Any]:
    entered_s = trip.entered_s()
    return {
        "outcome": trip.outcome,
        "started_s": trip.started_s,
        "arrived_s": trip.arrival.t_s if trip.arrival else None,
        "nodes": [{"id": node.id, "x": node.x, "y": node.y} for node in trip.given_nodes],
        "stops": [incident.stop_json(visit, summary) for visit in trip.visits],
        "corners": [
            corner.as_json()
            | {"t_s": trip.passed_s.get(corner.index), "entered_s": entered_s.get(corner.index)}
            for corner in trip.inner_corners()
        ],
    }


def facts(review: Review) -> list[tuple[str, str]]:
    """A label and a line for each thing worth knowing."""
    summary, meta = review.summary, review.log.meta
    kind = "A real drive" if meta.real_drive else "Simulated"
    kind = "Encoder counts replayed" if summary.mode == codes.MODE_OBSERVE else kind
    lines = [
        ("Run", f"{kind}, on {meta.where or 'an unnamed target'}"),
        ("Time", f"{wording.duration(summary.end_s - summary.start_s)}, {summary.ticks} ticks"),
        ("Distance", f"{review.distance_m:.2f} m"),
    ]
    if began := wording.date_and_time(summary.unix_s(summary.start_s)):
        ended = wording.date_and_time(summary.unix_s(summary.end_s))
        lines.insert(1, ("Clock", f"{began} to {ended}"))
    if (runs := len(review.log.runs)) > 1:
        lines.append(("Shift", f"{runs} runs, each on a fresh core"))
    lines += _hole_lines(summary)
    if not summary.trips or not summary.trips[-1].arrival:
        x_m, y_m, heading_rad = summary.end_pose
        lines.append(("Ends at", f"{x_m:z.3f}, {y_m:z.3f} m, {math.degrees(heading_rad):z.1f}°"))
    if len(summary.trips) > 1:
        lines.append(("Missions", wording.counted(Counter(trip.outcome for trip in summary.trips))))
    if len(summary.trips) <= _MOST:
        lines += [("Route", _trip_line(trip, summary)) for trip in summary.trips]
    lines += _docking_lines(summary.dockings.all)
    if summary.mode == codes.MODE_DRIVE and (used := time_use.as_line(summary)):
        lines.append(("Time spent", used))
    lines.append(("Faults", _moments(summary.faults, summary) or "none"))
    if summary.remarks:
        lines.append(("Events", _moments(summary.remarks, summary)))
    if summary.refusals:
        lines.append(("Refused", wording.counted(summary.refusals)))
    return lines


def details(review: Review) -> list[tuple[str, str]]:
    """As `facts`, for the robot itself. A line with no label carries on from the one before."""
    summary = review.summary
    flaws = [f"{key} = {value}" for key, value in _flaws(review).items()]
    lines = [("" if index else "Simulated", flaw) for index, flaw in enumerate(flaws)]
    lines += _fix_lines(summary)
    measured, total_us, longest_us = review.tick_times_us
    loop = f"{1e6 / review.main_run.log.config.period_us:.4g} Hz"
    if measured:
        loop += f", a tick takes {total_us / measured:.0f} µs, at worst {longest_us} µs"
    lines.append(("Loop", loop))
    if summary.board.get("battery_mv", 0) > 0:
        lines.append(("Battery", f"{summary.board['battery_mv'] / 1000:.1f} V at the end"))
    return lines


def title(review: Review) -> str:
    """The log's own name comes first, since many logs may be of one route."""
    return " · ".join(filter(None, (review.log.path.resolve().name, review.log.meta.title)))


def _flaws(review: Review) -> dict[str, Any]:
    """How a simulated robot and its world differ from the ideal ones."""
    ideal, sim = Settings().sim.model_dump(), review.main_run.log.meta.sim
    return {f"sim.{key}": value for key, value in sim.items() if value != ideal.get(key)}


def _docking_lines(dockings: list[Docking]) -> list[tuple[str, str]]:
    if len(dockings) > _MOST:
        return [("Dockings", wording.counted(Counter(each.outcome for each in dockings)))]
    lines = []
    for each in dockings:
        text = f"stopped by the fault {each.fault}" if each.fault else each.outcome
        if each.error_m is not None:
            text += f" within {each.error_m * 1e3:.1f} mm"
        if each.sightings:
            text += f"; sightings: {wording.counted(each.sightings)}"
        lines.append((each.kind.capitalize(), f"from {each.started_s:.2f} s: {text}"))
    return lines


def _trip_line(trip: Trip, summary: RunSummary) -> str:
    nodes = trip.given_nodes
    ends = f"{nodes[0].id} → {nodes[-1].id}, " if nodes else ""
    outcome = trip.outcome
    if trip.arrival:
        outcome += f" at {wording.moment(trip.arrival.t_s, summary.unix_s(trip.arrival.t_s))}"
        pose, truth = trip.arrival.pose, trip.arrival.truth
        if truth and (off_m := math.dist(pose[:2], truth[:2])) > _ELSEWHERE_M:
            outcome += f" by its own estimate, but it was really {off_m:.2f} m from there"
    elif trip.fault:
        outcome = f"stopped by the fault {trip.fault.text}"
    return f"{ends}{len(nodes)} nodes: {outcome}"


def _hole_lines(summary: RunSummary) -> list[tuple[str, str]]:
    lines = []
    for hole in summary.holes[:_MOST]:
        began, ended = (
            wording.moment(t_s, summary.unix_s(t_s)) for t_s in (hole.began_s, hole.ended_s)
        )
        lines.append(("Hole", f"from {began} to {ended}: {hole.text}"))
    if more := len(summary.holes[_MOST:]):
        lines.append(("Holes", f"{more} more"))
    return lines


def _fix_lines(summary: RunSummary) -> list[tuple[str, str]]:
    lines = []
    if summary.fixes:
        residuals_m = [fix.residual_m for fix in summary.fixes if fix.status == "accepted"]
        worst = f"; largest correction {max(residuals_m) * 1e3:.1f} mm" if residuals_m else ""
        lines.append(
            ("Fixes", wording.counted(Counter(fix.status for fix in summary.fixes)) + worst)
        )
    if summary.drift:
        per_turn_deg = math.degrees(summary.drift["urad_per_turn"] / 1e6)
        drift = f"{summary.drift['um_per_m'] / 1e3:.1f} mm a metre, {per_turn_deg:.2f}° a turn"
        warnings = [f"warning {name}" for name in drift_names(summary.drift["warning"])]
        lines.append(("Drift", "; ".join([drift, *warnings])))
    if summary.learnt:
        lines += _learnt_lines(summary.learnt, bool(summary.fixes))
    return lines


def _learnt_lines(learnt: Learnt, has_fixes: bool) -> list[tuple[str, str]]:
    """Without fixes there are no sizes, since a gyro cannot show how large the wheels are."""
    lines: list[tuple[str, str]] = []
    if has_fixes:
        lines += zip(("Learnt", "", ""), learnt.toml_lines(), strict=True)
        offset_ms, sigma_ms = learnt.time_offset_s * 1e3, learnt.time_offset_sigma_s * 1e3
        lines.append(("Fix offset", f"{offset_ms:.0f} ms after their stamps, σ {sigma_ms:.0f} ms"))
    if learnt.gyro_bias_rad_s is not None:
        bias_dps = math.degrees(learnt.gyro_bias_rad_s)
        sigma_dps = math.degrees(learnt.gyro_bias_sigma_rad_s or 0)
        scale = f"scale {learnt.gyro_scale_error:+.2%}, σ {learnt.gyro_scale_sigma:.2%}"
        lines.append(("Gyro", f"bias {bias_dps:.3f}°/s, σ {sigma_dps:.3f}°/s; {scale}"))
    return lines


def _moments(moments: Sequence[Moment], summary: RunSummary) -> str:
    shown = [f"{m.text} at {wording.moment(m.t_s, summary.unix_s(m.t_s))}" for m in moments[:_MOST]]
    if len(moments) > _MOST:
        shown.append(f"and {len(moments) - _MOST} more")
    return ", ".join(shown)
