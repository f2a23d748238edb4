"""The firmware's drive through a scene under each fallback, ready to play."""

from typing import Any

import numpy as np

from trundle import codes
from trundle_host.analysis.trial import Trial, drive
from trundle_host.model.segments import Segment
from trundle_host.settings import Settings
from trundle_host.ui.explorer.diagram import plans_for
from trundle_host.ui.explorer.run_up import run_up
from trundle_host.ui.explorer.scene import Scene

_MOST_TICKS = 30_000  # so that a very slow robot does not keep the page waiting
_SHORTEST_STEP_US = 10_000  # no screen shows more
_PHASES = {
    "straight": ("driving straight",),
    "arc": ("approaching", "on the arc", "leaving"),
    "chord": ("approaching", "blending in", "on the chord", "blending out", "leaving"),
    "stop": ("approaching", "turning on the spot", "leaving"),
}


def runs(scene: Scene, settings: Settings) -> dict[str, Any]:
    """Drive the scene under each fallback. From rest, those with the same path share one run."""
    period_us = settings.config().period_us
    stride = max(_SHORTEST_STEP_US // period_us, 1)
    by_path: dict[tuple[Segment, ...], dict[str, Any]] = {}
    by_fallback = {}
    for fallback, plan in plans_for(scene, settings).items():
        chosen, path = scene.settings(settings, fallback), tuple(plan.segments)
        if scene.speed_m_s:
            run = run_up(scene, chosen, _MOST_TICKS)
            by_path[path] = _described(run.trial, scene, run.corner.kind, stride, run.first)
        elif path not in by_path:
            trial = drive(scene.nodes, chosen, scene.start, _MOST_TICKS)
            by_path[path] = _described(trial, scene, plan.corners[0].kind, stride, 0)
        by_fallback[fallback] = by_path[path]
    return {"step_s": stride * period_us / 1e6, "runs": by_fallback}


def _described(trial: Trial, scene: Scene, kind: str, stride: int, first: int) -> dict[str, Any]:
    """The run from the tick `first` on, as the page plays it."""
    motion = trial.track
    off_graph_m = motion.distance_m([(node.x, node.y) for node in scene.nodes])
    last = len(motion.t_s) - 1
    kept = [*range(first, last, stride), last]
    phases = _phases(trial, kind)
    return {
        "arrived": trial.arrived,
        "faults": trial.faults,
        "duration_s": round(motion.t_s[-1] - motion.t_s[first], 6),
        "furthest_m": off_graph_m[first:].max(),
        "poses": np.round(motion.pose[kept], 4).tolist(),
        "v_m_s": np.round(motion.v_m_s[kept], 4).tolist(),
        "w_rad_s": np.round(motion.w_rad_s[kept], 4).tolist(),
        "off_graph_m": np.round(off_graph_m[kept], 4).tolist(),
        "phases": [phases[tick] for tick in kept],
    }


def _phases(trial: Trial, kind: str) -> list[str]:
    """The phase at each tick.

    Lines and curves alternate in a corner, so counting the curves names every segment.
    """
    names = _PHASES[kind]
    by_serial = {}
    curves = 0
    for segment in trial.segments:
        curved = segment.kind != "line"
        by_serial[segment.serial] = names[min(2 * curves + curved, len(names) - 1)]
        curves += curved
    by_state = {
        codes.STATE_TURNING: "turning on the spot",
        codes.STATE_ARRIVED: "arrived",
        codes.STATE_FAULT: "stopped by a fault",
    }
    return [
        by_state.get(state) or by_serial.get(serial, "planning")
        for state, serial in zip(
            trial.ticks.state.tolist(), trial.ticks.segment.tolist(), strict=True
        )
    ]
