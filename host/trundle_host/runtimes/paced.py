"""Simulations whose time passes by itself, as a board's does."""

import time
from typing import TYPE_CHECKING

from trundle_host.model.route import Pose
from trundle_host.runtimes.base import Runtime

if TYPE_CHECKING:
    from trundle_host.sim.sensing import SimulatedFix


class SelfRunning(Runtime):
    """Wraps a simulation. A subclass sets its pace, in `exchange`."""

    real_time = True

    def __init__(self, simulation: Runtime, ahead_s: float = 0.0) -> None:
        self._simulation = simulation
        self._ahead_s = ahead_s
        self.where = simulation.where
        self.controller = simulation.controller
        self.marker_sensor = simulation.marker_sensor

    def now(self) -> float:
        return self._simulation.now() + self._ahead_s

    def known_pose(self) -> Pose | None:
        return self._simulation.known_pose()

    def truth(self, now_us: int) -> Pose | None:
        return self._simulation.truth(now_us)

    def take_fix(self) -> "SimulatedFix | None":
        return self._simulation.take_fix()

    def take_sighting(self) -> "SimulatedFix | None":
        return self._simulation.take_sighting()

    def close(self) -> None:
        self._simulation.close()


class Paced(SelfRunning):
    """Holds a simulation back to the wall clock, so that a person or a localiser can join in."""

    def __init__(self, simulation: Runtime) -> None:
        super().__init__(simulation, time.perf_counter() - simulation.now())

    def exchange(self, data: bytes) -> bytes:
        time.sleep(max(0.0, self.now() - time.perf_counter()))
        return self._simulation.exchange(data)
