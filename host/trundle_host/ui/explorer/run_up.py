"""A robot that is already moving when it is told of the corner.

It starts further back, on a route that ends at the apex, and gains speed. The rest of the route
reaches it as it passes the scene's start, as an extension from a fleet manager would.
"""

import math
from dataclasses import dataclass

from trundle import codes
from trundle_host.analysis.trial import Trial, drive
from trundle_host.errors import TrundleError
from trundle_host.model.corners import Corner
from trundle_host.model.route import Node, Point, Pose
from trundle_host.settings import Settings
from trundle_host.ui.explorer.scene import Scene, top_speed_m_s
from trundle_host.wire.direct_core import DirectCore

_SETTLING_S = 1.0  # at the speed, before the start
_DECIDING_TICKS = 100
_LONGEST_S = 120


@dataclass(frozen=True)
class RunUp:
    trial: Trial
    first: int  # the tick at the scene's start
    corner: Corner

    @property
    def speed_m_s(self) -> float:
        """The speed at the start, which is below the scene's if the robot is already braking."""
        return float(self.trial.track.v_m_s[self.first])

    def path(self, scene: Scene) -> list[Point]:
        """The planned path from the scene's start on."""
        points = [point for segment in self.trial.segments for point in segment.outline()]
        first = next(index for index, (x_m, _) in enumerate(points) if x_m > -scene.start_m)
        return [scene.start[:2], *points[first:]]

    def length_m(self, scene: Scene) -> float:
        """The length of the ideal path from the start."""
        enter, leave, across_m = self.corner.crossing((0, 0))
        return scene.start_m + scene.leg_m - math.hypot(*enter) - math.hypot(*leave) + across_m


def run_up(scene: Scene, settings: Settings, more_ticks: int = _DECIDING_TICKS) -> RunUp:
    """It drives on for `more_ticks` after the start: by default, until the corner is decided."""
    limits, speed_m_s = settings.limits, scene.speed_m_s
    if speed_m_s > (top_m_s := top_speed_m_s(settings)):
        raise TrundleError(f"'speed_m_s': must be at most the robot's top speed, {top_m_s:g}")
    gaining_s = speed_m_s / limits.accel_m_s2 + limits.accel_m_s2 / (limits.jerk_m_s3 or math.inf)
    before_s = gaining_s + _SETTLING_S + speed_m_s / limits.brake_m_s2
    if before_s > _LONGEST_S:
        raise TrundleError(f"'speed_m_s': this robot takes too long to reach {speed_m_s:g} m/s")
    start = Pose(-scene.start_m - speed_m_s * (gaining_s / 2 + _SETTLING_S), 0, 0)
    _, apex, goal = scene.nodes
    ticks, first = 0, 0

    def on_tick(direct: DirectCore) -> None:
        nonlocal ticks, first
        if not ticks:
            direct.waiting.insert(0, [codes.LIMIT_SPEED, round(speed_m_s * 1e6)])
        elif not first and direct.core.x_um >= -scene.start_m * 1e6:
            first = ticks
            direct.route.extend([goal])
        elif first and ticks == first + 1:
            direct.waiting.append([codes.LIMIT_SPEED, codes.UNSET])
        ticks += 1

    most_ticks = round(before_s * settings.loop.rate_hz) + more_ticks
    trial = drive([Node(*start[:2], "entry"), apex], settings, start, most_ticks, on_tick=on_tick)
    if not first:
        raise TrundleError(f"the robot does not come up to speed: {', '.join(trial.faults)}")
    decided = [event.words for event in trial.events if event.code == codes.EVENT_CORNER]
    corners = [Corner.from_event(words, "apex") for words in decided if words["node"] == 1]
    return RunUp(trial, first, corners[-1] if corners else Corner("apex", 1))
