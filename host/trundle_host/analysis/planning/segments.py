"""The speed along each segment of a path, for a robot that drives at its limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from trundle.config import Config
from trundle.planning.speeds import Speeds
from trundle_host.analysis.planning.easing import Ramps, eased_ramps
from trundle_host.analysis.planning.motors import reachable_m_s, top_rate
from trundle_host.model.route import Node, turn_limit_rad_s
from trundle_host.model.segments import Segment

_UNPLANNED_NODES = 3  # This many of the nodes that the board holds are not yet planned.
_TICKS_A_NODE = 2  # Planning a node takes these ticks, and one more for each segment.
_SHORTEST_SPAN_M = 0.01


@dataclass(frozen=True)
class SpeedProfile:
    """Up from `start` to `peak`, level, and down to `end`. In m/s, or rad/s for a spin."""

    start: float
    peak: float
    end: float
    up_s: float
    level_s: float
    down_s: float
    wait_s: float = 0.0  # at rest, after all that

    @property
    def duration_s(self) -> float:
        return self.up_s + self.level_s + self.down_s + self.wait_s

    def at(self, t_s: float) -> tuple[float, float]:
        """How far it has come after `t_s`, and how fast it goes."""
        covered, speed = 0.0, self.start
        for span_s, goal in (
            (self.up_s, self.peak),
            (self.level_s, self.peak),
            (self.down_s, self.end),
        ):
            if span_s > 0 and t_s > 0:
                reached = speed + (goal - speed) * min(t_s / span_s, 1)
                covered += (speed + reached) / 2 * min(t_s, span_s)
                speed = reached
            t_s -= span_s
        return covered, speed


def speed_profiles(
    segments: Sequence[Segment], config: Config, nodes: Sequence[Node]
) -> list[SpeedProfile]:
    """The fastest way along the segments, from rest to rest, by a pass each way."""
    speeds = Speeds(config)
    accel, brake = speeds.most_accel_um_s2 / 1e6, speeds.brake_um_s2 / 1e6
    wheel_m_s = reachable_m_s(config)
    by_motors = [top_rate(segment, wheel_m_s, config) for segment in segments]
    tops = list(map(min, _streamed_tops(segments, nodes, config, brake), by_motors))
    caps = [0.0] * (len(segments) + 1)  # on the speed from each segment into the next
    for index, (before, after) in enumerate(pairwise(segments), 1):
        if "spin" not in (before.kind, after.kind):
            caps[index] = min(after.entry_m_s, tops[index], tops[index - 1])
    lengths = [segment.length_m for segment in segments]
    ramps = [Ramps(top, accel, brake) for top in tops]
    if speeds.jerk.most_change:
        ramps = eased_ramps(lengths, ramps, caps, speeds.jerk.planned_um_s3 / 1e6)
        caps[1:-1] = map(min, caps[1:-1], (min(a.top, b.top) for a, b in pairwise(ramps)))
    for index, (length_m, ramp) in enumerate(zip(lengths, ramps, strict=True)):
        caps[index + 1] = min(caps[index + 1], math.sqrt(caps[index] ** 2 + 2 * ramp.up * length_m))
    for index in reversed(range(len(segments))):
        stoppable = math.sqrt(caps[index + 1] ** 2 + 2 * ramps[index].down * lengths[index])
        caps[index] = min(caps[index], stoppable)

    spin_rad_s, spin_accel = speeds.spin_urad_s / 1e6, config.turn_accel_urad_s2 / 1e6
    by_index = dict(enumerate(nodes))

    def spin(segment: Segment) -> SpeedProfile:
        edge_rad_s = turn_limit_rad_s(by_index, segment.node)
        top_rad_s = min(spin_rad_s, edge_rad_s, top_rate(segment, wheel_m_s, config))
        return _profile(abs(segment.turn_rad), 0, top_rad_s, 0, spin_accel, spin_accel)

    profiles = [
        spin(segment)
        if segment.kind == "spin"
        else _profile(segment.length_m, start, ramp.top, end, ramp.up, ramp.down)
        for segment, ramp, start, end in zip(segments, ramps, caps, caps[1:], strict=False)
    ]
    reaching = {segment.node: index for index, segment in reversed(list(enumerate(segments)))}
    for node, index in reaching.items():
        if 0 <= node < len(nodes) and nodes[node].wait_s:
            profiles[index] = replace(profiles[index], wait_s=nodes[node].wait_s or 0)
    return profiles


def _streamed_tops(
    segments: Sequence[Segment], nodes: Sequence[Node], config: Config, brake: float
) -> list[float]:
    """Each segment's top speed.

    On a dense path, the robot must be able to stop within the nodes that the board has planned.
    """
    marks_m = [0.0, *accumulate(math.hypot(b.x - a.x, b.y - a.y) for a, b in pairwise(nodes))]
    held = config.queue_nodes - _UNPLANNED_NODES
    tops = []
    for segment in segments:
        top, first = segment.speed_m_s, max(segment.node, 0)
        if first + held + 1 < len(marks_m):
            end_m = (marks_m[first + held] + marks_m[first + held + 1]) / 2
            span_m = max(end_m - marks_m[first], _SHORTEST_SPAN_M)
            planning_s = (
                held * (_TICKS_A_NODE + len(segments) / len(nodes)) * config.period_us / 1e6
            )
            # A node keeps its place in the queue until the lagging wheels have reached it.
            lag_m_s = brake * config.motor_lag_us / 1e6
            stopping_m_s = math.sqrt(lag_m_s**2 + 2 * brake * span_m) - lag_m_s
            top = min(top, stopping_m_s, span_m / planning_s)
        tops.append(top)
    return tops


def _profile(
    span: float, start: float, top: float, end: float, up: float, down: float
) -> SpeedProfile:
    apex = math.sqrt((2 * up * down * span + down * start**2 + up * end**2) / (up + down))
    peak = max(min(top, apex), start, end)
    level = span - (peak**2 - start**2) / (2 * up) - (peak**2 - end**2) / (2 * down)
    level_s = max(level, 0) / peak if peak else 0
    return SpeedProfile(start, peak, end, (peak - start) / up, level_s, (peak - end) / down)
