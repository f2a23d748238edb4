"""The report of a plan: the same page as for a log, with the ideal run in place of a driven one."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from trundle import codes
from trundle.config import Config
from trundle_host.analysis.planning.plan import Plan
from trundle_host.analysis.planning.segments import SpeedProfile
from trundle_host.common.json_type import Json
from trundle_host.model.segments import Segment
from trundle_host.ui.report import document, incident, wording
from trundle_host.ui.report.envelope import MOST_SAMPLES


def write_plan_report(
    plan: Plan,
    graph: Iterable[Sequence[float]],
    config: Config,
    title: str,
    out: Path,
    floor: Json | None,
) -> None:
    """`floor` is the map to draw underneath, as a log holds it."""
    step_s = max(0.02, plan.duration_s / MOST_SAMPLES)
    first, last = plan.nodes[0], plan.nodes[-1]
    entered_s: dict[int, float] = {}
    rows, began_s, passed = [], 0.0, 0
    for segment, profile in zip(plan.segments, plan.profiles, strict=True):
        turning_points = [profile.up_s, profile.up_s + profile.level_s, profile.duration_s]
        for t_s in np.union1d(np.arange(0, profile.duration_s, step_s), turning_points):
            rows.append((began_s + t_s, *_state(segment, profile, t_s)))
        if segment.kind == "arc":
            entered_s.setdefault(passed + 1, began_s)
        began_s += profile.duration_s
        for index in range(passed + 1, segment.node + 1):
            entered_s.setdefault(index, began_s)
        passed = max(passed, segment.node)
    samples = np.array(rows or [(0, first.x, first.y, 0, 0, 0, codes.STATE_ARRIVED)], float)
    v, w = samples[:, 4], samples[:, 5]
    limited = (
        ("Speed", "m/s", config.speed_um_s, v),
        ("Turn rate", "rad/s", config.turn_urad_s, w),
        ("Lateral acceleration", "m/s²", config.lateral_um_s2, v * w),
        ("Faster wheel", "m/s", config.wheel_speed_um_s, abs(v) + abs(w) * config.track_um / 2e6),
    )
    drawn = document.floor_plan(graph, [plan.nodes], config, floor)
    drawn["corners"] = document.corner_marks(dict(enumerate(plan.nodes)), plan.corners, entered_s)
    facts = [
        ("Route", f"{first.id} → {last.id}, {len(plan.given_nodes)} nodes"),
        ("Length", f"{plan.length_m:.2f} m"),
        ("Time at the limits", wording.duration(plan.duration_s)),
    ]
    charts = [
        document.chart(name, unit, 2, limit / 1e6, document.line("planned", "driven", y, y))
        for name, unit, limit, y in limited
    ]
    run = document.DrawnRun("planned", "driven", config, samples[:, 1:4], samples[:, 6])
    corners = incident.corners_table([(plan.corners, entered_s)])
    document.Report("plan", title, facts, drawn, samples[:, 0], [run], charts, [corners]).write(out)


def _state(segment: Segment, profile: SpeedProfile, t_s: float) -> tuple[float, ...]:
    """x, y, heading, speed, turn rate and state, that long into the segment."""
    covered, rate = profile.at(t_s)
    spin = segment.kind == "spin"
    whole = (abs(segment.turn_rad) if spin else segment.length_m) or 1
    heading = segment.heading_rad + segment.turn_rad * covered / whole
    backwards = segment.reverse and not spin
    return (
        *segment.point(covered / whole),
        math.remainder(heading + math.pi * backwards, math.tau),
        0 if spin else -rate if backwards else rate,
        rate * segment.turn_rad / whole,
        codes.STATE_TURNING if spin else codes.STATE_DRIVING,
    )
