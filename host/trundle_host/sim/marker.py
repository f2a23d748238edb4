"""A simulated sensor that sees a dock's marker: within its view, with noise, and late."""

import cmath
import math
from random import Random

from trundle_host.model.polyline import seen_from
from trundle_host.model.route import Pose
from trundle_host.settings import Settings
from trundle_host.sim.sensing import Noise, Sampling, SimulatedFix


class MarkerSensor:
    """The settings `sim.marker_*` describe it, and `dock.mount_*` say where it is mounted.

    `marker` is the marker's pose on the map. Assign to it to move the marker, or None to hide it.
    """

    def __init__(self, settings: Settings) -> None:
        sim = self._sim = settings.sim
        self.marker: Pose | None = None
        if sim.marker_x_m is not None:
            self.marker = Pose(sim.marker_x_m, sim.marker_y_m, math.radians(sim.marker_deg))
        dock = settings.dock
        self._mount = Pose(dock.mount_x_m, dock.mount_y_m, math.radians(dock.mount_deg))
        period_s = 1 / sim.marker_rate_hz
        self._sampling = Sampling(period_s, sim.marker_delay_s)
        self._noise = Noise(Random(f"marker {sim.seed}"), period_s, sim.marker_correlation_s)

    def observe(self, time_us: int, truth: Pose) -> SimulatedFix | None:
        """Call it every tick. Returns the sighting that arrives now, if one does."""
        if self.marker and self._sampling.take_turn(time_us):
            seen = self._look(self.marker, truth)
            if seen:
                self._sampling.send(time_us, seen)
        return self._sampling.receive(time_us)

    def _look(self, marker: Pose, truth: Pose) -> Pose | None:
        sim = self._sim
        seen = seen_from(seen_from(marker, truth), self._mount)
        range_m, bearing_rad = cmath.polar(complex(seen.x_m, seen.y_m))
        if range_m > sim.marker_range_m or abs(math.degrees(bearing_rad)) > sim.marker_view_deg:
            return None
        self._noise.advance()
        x_error, y_error, heading_error = self._noise.sample()
        sigma_m = sim.marker_sigma_share * range_m
        return Pose(
            seen.x_m + sigma_m * x_error,
            seen.y_m + sigma_m * y_error,
            seen.heading_rad + math.radians(sim.marker_sigma_deg) * heading_error,
        )
