"""A board and a simulated robot that take turns, so that time passes as fast as they can go."""

from abc import abstractmethod
from collections import deque

from trundle.fixed import LARGEST, wrap_diff
from trundle_host.model.route import Pose
from trundle_host.runtimes.base import Runtime
from trundle_host.settings import Settings
from trundle_host.sim import Controller, Plant, make_controller, taking_frames
from trundle_host.sim.gyro import SimulatedGyro
from trundle_host.sim.localiser import SimulatedLocaliser
from trundle_host.sim.marker import MarkerSensor
from trundle_host.sim.sensing import SimulatedFix

_TRUTH_TICKS = 1024  # More ticks than can wait in a board's ring of telemetry.


class LockStep(Runtime):
    """Set `pins` to press a stop button, and see `controller.robot` for other faults.

    A `plant` takes the place of the simulated controller and its robot.
    """

    def __init__(
        self, settings: Settings, start: Pose, clock_us: int = 0, plant: Plant | None = None
    ) -> None:
        self._plant = taking_frames(plant or make_controller(settings, start), settings)
        self.controller = self._plant if isinstance(self._plant, Controller) else None
        self.gyro = SimulatedGyro(settings)  # a board opens it if `gyro.driver` names one
        self._has_gyro = settings.gyro.driver != "none"
        self._localiser = SimulatedLocaliser(settings)
        self.marker_sensor: MarkerSensor = MarkerSensor(settings)
        self._pose = start
        self._time_us = 0
        self.period_us = settings.config().period_us  # of the next tick
        self.pins = 0
        self.was_reset = False
        self._clock_us = clock_us
        self._to_motor = b""
        self._truths: deque[tuple[int, Pose]] = deque(maxlen=_TRUTH_TICKS)

    @abstractmethod
    def step(self, now_us: int, from_host: bytes, from_motor: bytes) -> tuple[bytes, bytes]:
        """Give the board one tick. Returns what it wrote to the host and to the motors."""

    def exchange(self, data: bytes) -> bytes:
        plant = self.controller or self._plant
        from_motor = plant.exchange(self._to_motor, self.period_us)
        if (
            self._has_gyro
            and (yaw_rate_rad_s := getattr(plant, "yaw_rate_rad_s", None)) is not None
        ):
            self.gyro.advance(yaw_rate_rad_s, self.period_us)
        self._time_us += self.period_us
        now_us = (self._clock_us + self._time_us) & LARGEST
        self._pose = Pose(*plant.pose)
        self._truths.append((now_us, self._pose))
        to_host, self._to_motor = self.step(now_us, data, from_motor)
        return to_host

    def now(self) -> float:
        return self._time_us / 1e6

    def known_pose(self) -> Pose | None:
        return None if self.was_reset else self._pose

    def take_fix(self) -> SimulatedFix | None:
        return self._stamped(self._localiser.observe(self._time_us, self._pose))

    def take_sighting(self) -> SimulatedFix | None:
        return self._stamped(self.marker_sensor.observe(self._time_us, self._pose))

    def truth(self, now_us: int) -> Pose | None:
        truths = self._truths
        while truths and wrap_diff(truths[0][0], now_us) < 0:
            truths.popleft()
        return truths[0][1] if truths and truths[0][0] == now_us else None

    def _stamped(self, seen: SimulatedFix | None) -> SimulatedFix | None:
        """With the board's stamp in place of the simulation's time."""
        return seen and SimulatedFix((self._clock_us + seen.time_us) & LARGEST, seen.pose)
