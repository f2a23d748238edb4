"""A simulated sensor that sees a dock's marker: within its view, with noise, and late."""

import cmath
import math
from collections import deque
from random import Random

from trundle_host.model.route import Pose
from trundle_host.settings import Settings
from trundle_host.sim.localiser import SimulatedFix


class MarkerSensor:
    """As `sim.marker_*` describe it, mounted as `dock.mount_*` say.

    `marker` is the marker's pose on the map. Assign to it to move the marker, or None to hide it.
    """

    def __init__(self, settings: Settings) -> None:
        sim = self._sim = settings.sim
        self.marker: Pose | None = None
        if sim.marker_x_m is not None:
            self.marker = Pose(sim.marker_x_m, sim.marker_y_m, math.radians(sim.marker_deg))
        dock = settings.dock
        self._mount = Pose(dock.mount_x_m, dock.mount_y_m, math.radians(dock.mount_deg))
        self._random = Random(f"marker {sim.seed}")
        self._period_s = 1 / sim.marker_rate_hz
        self._wander = [self._random.gauss() for _ in range(3)]  # in units of σ
        self._due_s = self._period_s
        self._waiting: deque[SimulatedFix] = deque()

    def observe(self, time_us: int, truth: Pose) -> SimulatedFix | None:
        """Call it every tick. Returns the sighting that arrives now, if one does."""
        time_s = (time_us + 0.5) / 1e6  # so that a time on a tick is not missed by rounding
        if self.marker and time_s >= self._due_s:
            self._due_s += self._period_s * (1 + (time_s - self._due_s) // self._period_s)
            if seen := self._look(self.marker, truth):
                self._waiting.append(SimulatedFix(time_us, seen))
        if self._waiting and self._waiting[0].time_us / 1e6 + self._sim.marker_delay_s <= time_s:
            return self._waiting.popleft()
        return None

    def _look(self, marker: Pose, truth: Pose) -> Pose | None:
        sim = self._sim
        seen = seen_from(seen_from(marker, truth), self._mount)
        range_m, bearing_rad = cmath.polar(complex(seen.x_m, seen.y_m))
        if range_m > sim.marker_range_m or abs(math.degrees(bearing_rad)) > sim.marker_view_deg:
            return None
        x_error, y_error, heading_error = self._errors()
        sigma_m = sim.marker_sigma_share * range_m
        return Pose(
            seen.x_m + sigma_m * x_error,
            seen.y_m + sigma_m * y_error,
            seen.heading_rad + math.radians(sim.marker_sigma_deg) * heading_error,
        )

    def _errors(self) -> list[float]:
        """In units of σ."""
        random, correlation_s = self._random, self._sim.marker_correlation_s
        kept = math.exp(-self._period_s / correlation_s) if correlation_s else 0
        self._wander = [random.gauss(kept * was, math.sqrt(1 - kept**2)) for was in self._wander]
        return [(wander + random.gauss()) / math.sqrt(2) for wander in self._wander]


def seen_from(pose: Pose, viewer: Pose) -> Pose:
    """The pose in the frame of `viewer`."""
    way = complex(pose.x_m - viewer.x_m, pose.y_m - viewer.y_m) * cmath.rect(1, -viewer.heading_rad)
    return Pose(way.real, way.imag, math.remainder(pose.heading_rad - viewer.heading_rad, math.tau))
