"""One yardstick for every controller: the simulated robot's true track, and its commands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchmarks.rigid_runs import Result, Setup
from trundle_host.analysis.trial import DrivenTrack
from trundle_host.model.reckoning import Floats
from trundle_host.model.route import Node
from trundle_host.settings import Settings

_THERE_M = 0.005
_WINDOW_S = 0.1  # Accelerations are averaged over this time, to hide the jitter of one count.


@dataclass(frozen=True)
class Score:
    time_s: float  # until the robot stays near the place where it ends
    tracking_m: float  # the furthest from the controller's own planned path
    off_graph_m: float
    goal_m: float
    limit: str  # the one that the commands use most
    limit_share: float  # Above 1, the limit is exceeded.


def score(
    track: DrivenTrack, off_path_m: Floats, nodes: Sequence[Node], settings: Settings
) -> Score:
    places = track.pose[:, :2]
    away = np.flatnonzero(np.linalg.norm(places - places[-1], axis=1) > _THERE_M)
    shares = limit_shares(track, settings)
    limit = max(shares, key=shares.__getitem__)
    return Score(
        time_s=float(track.t_s[away[-1] + 1]),
        tracking_m=float(off_path_m.max()),
        off_graph_m=float(track.distance_m([(node.x, node.y) for node in nodes]).max()),
        goal_m=math.dist(places[-1], (nodes[-1].x, nodes[-1].y)),
        limit=limit,
        limit_share=shares[limit],
    )


class Figures(NamedTuple):
    """Of one run on a rigid-body robot."""

    time_s: float
    path_m: float  # the furthest that the robot truly was from the controller's own path
    goal_m: float
    estimate_m: float  # the RMS error of the estimated position
    limit_share: float


def figures(
    time_s: float, track: DrivenTrack, estimates: Floats, off_path_m: Floats, setup: Setup
) -> Figures:
    """`estimates` has a row a tick, which begins with x and y."""
    scored = score(track, off_path_m, setup.nodes, setup.settings)
    errors_m = np.linalg.norm(estimates[:, :2] - track.pose[:, :2], axis=1)
    rms_m = float(np.sqrt(np.mean(errors_m**2)))
    return Figures(time_s, scored.tracking_m, scored.goal_m, rms_m, scored.limit_share)


def figures_of(result: Result, setup: Setup) -> Figures:
    trial = result.trial
    off_path_m = trial.off_path_m(trial.track.pose)
    return figures(result.time_s, trial.track, trial.estimate, off_path_m, setup)


def limit_shares(track: DrivenTrack, settings: Settings) -> dict[str, float]:
    limits, v, w = settings.limits, np.abs(track.v_m_s), track.w_rad_s
    ticks = round(_WINDOW_S * settings.loop.rate_hz)
    span_s = track.t_s[ticks] - track.t_s[0]
    gain = (v[ticks:] - v[:-ticks]) / span_s
    shares = {
        "speed": v / limits.speed_m_s,
        "acceleration": gain / limits.accel_m_s2,
        "braking": -gain / limits.brake_m_s2,
        "lateral": v * np.abs(w) / limits.lateral_m_s2,
        "turn rate": np.abs(w) / limits.turn_rad_s,
        "turn acceleration": np.abs(w[ticks:] - w[:-ticks]) / span_s / limits.turn_accel_rad_s2,
        "wheel speed": (v + np.abs(w) * settings.robot.track_m / 2) / limits.wheel_speed_m_s,
    }
    return {name: float(share.max()) for name, share in shares.items()}
