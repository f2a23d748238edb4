"""One simulated motor, with its wheel and its encoder."""

import math
from dataclasses import dataclass


@dataclass(slots=True)
class Wheel:
    """`grip`, `frozen` and `forced_m_s` are for causing faults."""

    metres_per_count: float
    encoder_sign: int
    motor_sign: int
    target_counts_s: float = 0.0  # these three are positive when the wheel rolls forward
    speed_counts_s: float = 0.0
    sensed_counts: float = 0.0
    grip: float = 1.0  # ground covered for each metre of rim: 0 spins in the air
    frozen: bool = False  # the encoder sees nothing
    forced_m_s: float | None = None  # turns at this speed whatever is commanded: 0 is a stall
    integral_counts_s: float = 0.0  # what a PI speed loop adds to its target

    @property
    def count(self) -> int:
        return math.floor(self.encoder_sign * self.sensed_counts)

    @property
    def speed_m_s(self) -> float:
        return self.speed_counts_s * self.metres_per_count * self.grip

    def roll(
        self, dt_s: float, lag_s: float, settled: float, integral_s: float | None = None
    ) -> float:
        """Close the share `settled` of the gap to the target speed. Returns the ground covered."""
        if self.forced_m_s is None:
            aim_counts_s = self.target_counts_s + self.integral_counts_s
            gained = (aim_counts_s - self.speed_counts_s) * settled
            self.speed_counts_s += gained
            counts = aim_counts_s * dt_s - gained * lag_s
            if integral_s:
                self.integral_counts_s += (self.target_counts_s * dt_s - counts) / integral_s
        else:
            self.speed_counts_s = self.forced_m_s / self.metres_per_count
            counts = self.speed_counts_s * dt_s
        if not self.frozen:
            self.sensed_counts += counts
        return counts * self.metres_per_count * self.grip
