"""The firmware's core on the simulated robot, with no link or log between: for many quick runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from trundle import codes
from trundle_host.analysis.check.geometry import to_line
from trundle_host.model.entries import fault_names
from trundle_host.model.reckoning import Floats
from trundle_host.model.route import Node, Point, Pose
from trundle_host.model.segments import Segment
from trundle_host.protocol.direct_core import DirectCore
from trundle_host.protocol.words import HEALTHY
from trundle_host.settings import Settings
from trundle_host.sim import Robot


@dataclass(frozen=True)
class Track:
    """What a controller made of a route, a row a tick."""

    t_s: Floats
    pose: Floats  # the truth: x_m, y_m, heading_rad
    v_m_s: Floats  # as commanded
    w_rad_s: Floats

    @classmethod
    def of(cls, rows: Sequence[Sequence[float]]) -> Self:
        table = np.array(rows, float)
        return cls(table[:, 0], table[:, 1:4], table[:, 4], table[:, 5])

    def distance_m(self, line: Sequence[Point]) -> Floats:
        """From the line through these points, at each tick."""
        nearest = np.full(len(self.t_s), math.inf)
        for start, end in pairwise(line):
            nearest = np.minimum(nearest, to_line(self.pose, start, end))
        return nearest


@dataclass(frozen=True)
class Trial:
    track: Track
    segments: list[Segment]
    following: list[int]  # the serial of the segment being followed, at each tick
    states: list[int]
    faults: tuple[str, ...]

    @property
    def arrived(self) -> bool:
        return self.states[-1] == codes.STATE_ARRIVED


def drive(nodes: Sequence[Node], settings: Settings, start: Pose, most_ticks: int) -> Trial:
    """Until the robot arrives, a fault has stopped it, or the ticks run out."""
    config = settings.config()
    fed = DirectCore(nodes, start, config, (0, 0), codes.MODE_DRIVE)
    core, robot = fed.core, Robot(settings, start)
    segments: list[Segment] = []
    rows, following, states = [], [], []

    for tick in range(most_ticks):
        for event in fed.step(tick, robot.time_us, *robot.counts, HEALTHY):
            if event.code == codes.EVENT_SEGMENT:
                Segment.from_event(event.words).extend(segments)
        rows.append((robot.time_us / 1e6, *robot.pose, core.v_um_s / 1e6, core.w_urad_s / 1e6))
        following.append(core.segment)
        states.append(core.state)
        if fed.arrived or (core.faults and core.at_rest):
            break
        robot.command(core.left_counts_s, core.right_counts_s)
        robot.advance(config.period_us)
    return Trial(Track.of(rows), segments, following, states, fault_names(core.faults))
