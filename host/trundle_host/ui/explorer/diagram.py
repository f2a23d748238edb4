"""What the smoother makes of a scene under each fallback, ready to draw."""

import math
from typing import Any, NamedTuple

from trundle_host.analysis.planning.plan import Plan, plan_route
from trundle_host.model.corners import Corner
from trundle_host.model.route import Fallback, Point
from trundle_host.settings import Settings
from trundle_host.ui.explorer.run_up import run_up
from trundle_host.ui.explorer.scene import FALLBACKS, Scene, needed_m
from trundle_host.ui.explorer.sentence import case_of, sentence

_AMPLE_M = 480  # longer than the tangent of any radius and turn that a scene can have


class _Planned(NamedTuple):
    corner: Corner
    length_m: float
    path: list[Point]


def plans_for(scene: Scene, settings: Settings) -> dict[Fallback, Plan]:
    return {
        fallback: plan_route(scene.nodes, scene.settings(settings, fallback), scene.start)
        for fallback in FALLBACKS
    }


def _planned(scene: Scene, settings: Settings) -> tuple[dict[Fallback, _Planned], float]:
    """The plan under each fallback, and the speed that the robot really has at the start."""
    if not scene.speed_m_s:
        return {
            fallback: _Planned(
                plan.corners[0],
                plan.length_m,
                [point for segment in plan.segments for point in segment.outline()],
            )
            for fallback, plan in plans_for(scene, settings).items()
        }, 0
    runs = {fallback: run_up(scene, scene.settings(settings, fallback)) for fallback in FALLBACKS}
    planned = {
        name: _Planned(run.corner, run.length_m(scene), run.path(scene))
        for name, run in runs.items()
    }
    return planned, runs["stop"].speed_m_s


def diagram(scene: Scene, settings: Settings) -> dict[str, Any]:
    plans, speed_m_s = _planned(scene, settings)
    chosen = plans[scene.fallback]
    # `stop` changes nothing about the corner, so its report is that of the full arc.
    asked = plans["stop"].corner
    fillet, arc = _full_arc(scene, settings)
    apex, goal = ((node.x, node.y) for node in scene.nodes[1:])
    inside = (
        bool(arc) and asked.kind != "arc" and asked.room_m < 0 < fillet.tangent_m - scene.start_m
    )
    # From the fillet, as the smoother works out no tangent for a corner that turns back.
    room_m = round(scene.start_m - fillet.tangent_m, 6)
    clearance_m = scene.clearance_m
    allowance_m = None if clearance_m is None else clearance_m - needed_m(settings)
    return {
        "fallback": scene.fallback,
        "case": case_of(asked, room_m),
        "sentence": sentence(scene, asked, fillet, chosen.corner, allowance_m, speed_m_s),
        "graph": [(node.x, node.y) for node in scene.nodes],
        "start": scene.start,
        "clearance_m": clearance_m,
        "allowance_m": allowance_m,
        "fillet": {**fillet.as_json(), "room_m": room_m, "outline": arc} if arc else None,
        "chord_lead_m": asked.chord_lead_m,
        "rejoin": _towards(apex, goal, asked.chord_lead_m) if arc else None,
        "hook": [scene.start[:2], *arc] if inside else None,
        "plans": {
            fallback: planned._asdict() | {"corner": planned.corner.as_json()}
            for fallback, planned in plans.items()
        },
    }


def _full_arc(scene: Scene, settings: Settings) -> tuple[Corner, list[Point]]:
    """The smoother places only an arc that fits, so it is asked again with nothing in the way."""
    ample = scene.model_copy(update={"leg_m": _AMPLE_M, "start_m": _AMPLE_M, "clearance_m": None})
    plan = plan_route(ample.nodes, ample.settings(settings, "stop"))
    arcs = [segment for segment in plan.segments if segment.kind == "arc"]
    return plan.corners[0], arcs[0].outline() if arcs else []


def _towards(start: Point, end: Point, distance_m: float) -> Point:
    share = distance_m / math.dist(start, end)
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])
