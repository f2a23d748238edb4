"""A simulated localiser: the true pose, seen now and then, with noise, and reported late."""

import math
from collections import deque
from random import Random
from typing import NamedTuple

from trundle_host.model.route import Pose
from trundle_host.settings import Settings

_JUMP_EVERY_S = 10.0  # on average
_JUMP_LASTS_S = 0.3


class SimulatedFix(NamedTuple):
    time_us: int  # when the robot was there
    pose: Pose


class SimulatedLocaliser:
    """As `sim.fix_*` describe it. The same `sim.seed` gives the same errors, whatever the drive."""

    def __init__(self, settings: Settings) -> None:
        sim = self._sim = settings.sim
        self._random = random = Random(f"localiser {sim.seed}")
        self._period_s = 1 / sim.fix_rate_hz if sim.fix_rate_hz else math.inf
        self._sigmas = (sim.fix_sigma_m, sim.fix_sigma_m, math.radians(sim.fix_sigma_deg))
        self._wander = [random.gauss() for _ in self._sigmas]  # in units of σ
        self._jump = (0.0, 0.0, 0.0)
        self._jump_s = random.expovariate(1 / _JUMP_EVERY_S)  # when the next one starts
        self._jump_ends_s = 0.0
        self._due_s = self._period_s
        self._waiting: deque[SimulatedFix] = deque()

    def observe(self, time_us: int, truth: Pose) -> SimulatedFix | None:
        """Call it every tick. Returns the fix that arrives now, if one does."""
        time_s = (time_us + 0.5) / 1e6  # so that a time on a tick is not missed by rounding
        if time_s >= self._due_s:
            self._due_s += self._period_s * (1 + (time_s - self._due_s) // self._period_s)
            errors = self._errors(time_s)
            x_m, y_m, heading_rad = (sum(each) for each in zip(truth, errors, strict=True))
            self._waiting.append(
                SimulatedFix(time_us, Pose(x_m, y_m, math.remainder(heading_rad, math.tau)))
            )
        if self._waiting and self._waiting[0].time_us / 1e6 + self._sim.fix_delay_s <= time_s:
            return self._waiting.popleft()
        return None

    def _errors(self, time_s: float) -> list[float]:
        sim, random = self._sim, self._random
        kept = math.exp(-self._period_s / sim.fix_correlation_s) if sim.fix_correlation_s else 0
        self._wander = [random.gauss(kept * was, math.sqrt(1 - kept**2)) for was in self._wander]
        if time_s >= self._jump_s:
            bearing_rad = random.uniform(0, math.tau)
            self._jump = (
                sim.fix_jump_m * math.cos(bearing_rad),
                sim.fix_jump_m * math.sin(bearing_rad),
                math.radians(sim.fix_jump_deg) * random.choice((-1, 1)),
            )
            self._jump_ends_s = time_s + _JUMP_LASTS_S - 1e-6
            self._jump_s = time_s + random.expovariate(1 / _JUMP_EVERY_S)
        jumping = time_s < self._jump_ends_s
        return [
            sigma * (wander + random.gauss()) / math.sqrt(2) + jump * jumping
            for sigma, wander, jump in zip(self._sigmas, self._wander, self._jump, strict=True)
        ]
