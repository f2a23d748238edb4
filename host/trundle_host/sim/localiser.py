"""A simulated localiser: the true pose, seen now and then, with noise, and reported late."""

import math
from random import Random

from trundle_host.model.route import Pose
from trundle_host.settings import Settings
from trundle_host.sim.sensing import Noise, Sampling, SimulatedFix, seconds

_JUMP_EVERY_S = 10.0  # on average
_JUMP_LASTS_S = 0.3


class SimulatedLocaliser:
    """The settings `sim.fix_*` describe it. One `sim.seed` always gives the same errors."""

    def __init__(self, settings: Settings) -> None:
        sim = self._sim = settings.sim
        self._random = random = Random(f"localiser {sim.seed}")
        period_s = 1 / sim.fix_rate_hz if sim.fix_rate_hz else math.inf
        self._sigmas = (sim.fix_sigma_m, sim.fix_sigma_m, math.radians(sim.fix_sigma_deg))
        self._sampling = Sampling(period_s, sim.fix_delay_s)
        self._noise = Noise(random, period_s, sim.fix_correlation_s)
        self._jump = (0.0, 0.0, 0.0)
        self._jump_s = random.expovariate(1 / _JUMP_EVERY_S)  # when the next one starts
        self._jump_ends_s = 0.0

    def observe(self, time_us: int, truth: Pose) -> SimulatedFix | None:
        """Call it every tick. Returns the fix that arrives now, if one does."""
        if self._sampling.take_turn(time_us):
            errors = self._errors(seconds(time_us))
            x_m, y_m, heading_rad = (sum(each) for each in zip(truth, errors, strict=True))
            self._sampling.send(time_us, Pose(x_m, y_m, math.remainder(heading_rad, math.tau)))
        return self._sampling.receive(time_us)

    def _errors(self, time_s: float) -> list[float]:
        sim, random = self._sim, self._random
        self._noise.advance()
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
            sigma * error + jump * jumping
            for sigma, error, jump in zip(
                self._sigmas, self._noise.sample(), self._jump, strict=True
            )
        ]
