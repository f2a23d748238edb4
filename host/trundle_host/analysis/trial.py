"""The firmware's core on the simulated robot, with no link or log between: for many quick runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from typing import Any, Self

import numpy as np

from trundle import codes, layouts
from trundle.fixed import LARGEST
from trundle_host.analysis.check.geometry import to_line, to_segment
from trundle_host.model.entries import Entry, fault_names
from trundle_host.model.reckoning import Floats
from trundle_host.model.route import Node, Point, Pose
from trundle_host.model.segments import Segment, path_of
from trundle_host.settings import Settings
from trundle_host.sim import SimulatedRobot, make_robot
from trundle_host.sim.gyro import SimulatedGyro
from trundle_host.sim.localiser import SimulatedLocaliser
from trundle_host.wire.direct_core import DirectCore
from trundle_host.wire.words import HEALTHY, pose_words


@dataclass(frozen=True)
class DrivenTrack:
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
        return np.asarray(np.min([to_line(self.pose, *ends) for ends in pairwise(line)], axis=0))


@dataclass(frozen=True)
class Trial:
    track: DrivenTrack
    segments: list[Segment]
    ticks: "np.recarray[Any, Any]"  # the core's outputs, by the names of `layouts.OUTPUTS`
    events: list[Entry]

    @property
    def faults(self) -> tuple[str, ...]:
        return fault_names(int(self.ticks.faults[-1]))

    @property
    def arrived(self) -> bool:
        return bool(self.ticks.state[-1] == codes.STATE_ARRIVED)

    @property
    def estimate(self) -> Floats:
        """x_m, y_m and heading_rad, at each tick."""
        ticks = self.ticks
        return np.asarray(np.column_stack([ticks.x_um, ticks.y_um, ticks.heading_urad]) / 1e6)

    def off_path_m(self, poses: Floats) -> Floats:
        """The distance of each pose from the planned path."""
        return np.asarray(np.min([to_segment(poses, each) for each in self.segments], axis=0))


def drive(
    nodes: Sequence[Node],
    settings: Settings,
    start: Pose,
    most_ticks: int,
    robot: SimulatedRobot | None = None,
    on_tick: Callable[[DirectCore], None] | None = None,
) -> Trial:
    """Until the robot arrives, a fault has stopped it, or the ticks run out.

    `robot` stands at `start`; by default it is that of the settings, as the gyro and the localiser
    are. `on_tick` is called after each tick of the core.
    """
    config = settings.config()
    direct = DirectCore(nodes, start, config, (0, 0), codes.MODE_DRIVE)
    core, robot = direct.core, robot or make_robot(settings, start)
    gyro, localiser = SimulatedGyro(settings), SimulatedLocaliser(settings)
    names = layouts.OUTPUTS.split()
    outputs = attrgetter(*names)
    events: list[Entry] = []
    rows, ticks = [], []
    from_controller = settings.motor.counts_from == "controller"
    older = (*robot.counts, HEALTHY, gyro.angle_urad)

    for tick in range(most_ticks):
        now_us, pose = robot.time_us, robot.pose
        if fix := localiser.observe(now_us, pose):
            words = pose_words(fix.pose, (0, 0))
            direct.waiting.append([codes.FIX, fix.time_us & LARGEST, *words, codes.UNSET])
        # A controller read its counts in the last tick, and the loop holds the gyro back to match.
        fresh = (*robot.counts, HEALTHY | gyro.poll(), gyro.angle_urad)
        inputs, older = older if from_controller else fresh, fresh
        events += direct.step(tick, now_us, *inputs)
        rows.append((now_us / 1e6, *pose, core.v_um_s / 1e6, core.w_urad_s / 1e6))
        ticks.append(outputs(core))
        if on_tick:
            on_tick(direct)
        if direct.arrived or (core.faults and core.at_rest):
            break
        robot.command(core.left_counts_s, core.right_counts_s)
        robot.advance(config.period_us)
        if config.gyro_driver:
            gyro.advance(robot.yaw_rate_rad_s, config.period_us)

    table = np.array(ticks, [(name, np.int64) for name in names]).view(np.recarray)
    return Trial(DrivenTrack.of(rows), path_of(events), table, events)
