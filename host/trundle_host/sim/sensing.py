"""What the simulated localiser and the simulated marker sensor share: timing and noise."""

import math
from collections import deque
from random import Random
from typing import NamedTuple

from trundle_host.model.route import Pose


class SimulatedFix(NamedTuple):
    time_us: int  # This is when the pose was measured, and not when it arrives.
    pose: Pose


class Sampling:
    """Says when a sensor measures, and holds each measurement back for the sensor's delay."""

    def __init__(self, period_s: float, delay_s: float) -> None:
        self._period_s = period_s
        self._delay_s = delay_s
        self._due_s = period_s
        self._waiting: deque[SimulatedFix] = deque()

    def take_turn(self, time_us: int) -> bool:
        """Whether a measurement is due. If one is, the next is due a period later."""
        late_s = seconds(time_us) - self._due_s
        if late_s >= 0:
            self._due_s += self._period_s * (1 + late_s // self._period_s)
        return late_s >= 0

    def send(self, time_us: int, pose: Pose) -> None:
        self._waiting.append(SimulatedFix(time_us, pose))

    def receive(self, time_us: int) -> SimulatedFix | None:
        """The oldest measurement, once its delay is over."""
        if self._waiting and self._waiting[0].time_us / 1e6 + self._delay_s <= seconds(time_us):
            return self._waiting.popleft()
        return None


class Noise:
    """Errors of x, y and heading, in units of σ.

    Half of the variance is white noise. The other half wanders with the time constant
    `correlation_s`.
    """

    def __init__(self, random: Random, period_s: float, correlation_s: float) -> None:
        self._random = random
        self._kept = math.exp(-period_s / correlation_s) if correlation_s else 0
        self._wander = [random.gauss() for _ in range(3)]

    def advance(self) -> None:
        """Let one period pass."""
        spread = math.sqrt(1 - self._kept**2)
        self._wander = [self._random.gauss(self._kept * was, spread) for was in self._wander]

    def sample(self) -> list[float]:
        return [(wander + self._random.gauss()) / math.sqrt(2) for wander in self._wander]


def seconds(time_us: int) -> float:
    """Adds half a microsecond, so that rounding cannot miss a time that falls on a tick."""
    return (time_us + 0.5) / 1e6
