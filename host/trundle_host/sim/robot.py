"""The simulated robot's body: float truth, with lagging wheels and quantised counts."""

import math
from collections import deque
from dataclasses import dataclass

from trundle_host.model.route import Pose
from trundle_host.settings import Settings


@dataclass(slots=True)
class Wheel:
    """A motor, its wheel and its encoder. The fields from `grip` on are for making trouble."""

    metres_per_count: float
    encoder_sign: int
    motor_sign: int
    target_counts_s: float = 0.0  # these three are positive when the wheel rolls forward
    speed_counts_s: float = 0.0
    sensed_counts: float = 0.0
    grip: float = 1.0  # ground covered for each metre of rim: 0 spins in the air
    frozen: bool = False  # the encoder sees nothing
    forced_m_s: float | None = None  # turns at this speed whatever is commanded: 0 is a stall

    @property
    def count(self) -> int:
        return math.floor(self.encoder_sign * self.sensed_counts)

    @property
    def speed_m_s(self) -> float:
        """Over the ground."""
        return self.speed_counts_s * self.metres_per_count * self.grip

    def reverse_encoder(self) -> None:
        """Count the other way from now on, with no jump."""
        self.encoder_sign *= -1
        self.sensed_counts *= -1

    def roll(self, dt_s: float, lag_s: float, settled: float) -> float:
        """Close the share `settled` of the gap to the target speed. Returns the ground covered."""
        if self.forced_m_s is None:
            gained = (self.target_counts_s - self.speed_counts_s) * settled
            self.speed_counts_s += gained
            counts = self.target_counts_s * dt_s - gained * lag_s
        else:
            self.speed_counts_s = self.forced_m_s / self.metres_per_count
            counts = self.speed_counts_s * dt_s
        if not self.frozen:
            self.sensed_counts += counts
        return counts * self.metres_per_count * self.grip


class Robot:
    """Built and wired as the settings say, with the true sizes of their `sim` section.

    `command` and `counts` speak of the wiring's two channels, which may be swapped or reversed.
    """

    def __init__(self, settings: Settings, start: Pose) -> None:
        robot, sim = settings.robot, settings.sim
        count_per_diameter = math.pi / robot.counts_per_rev
        self.left = Wheel(
            (sim.diameter_left_m or robot.diameter_left_m) * count_per_diameter,
            robot.encoder_sign_left,
            robot.motor_sign_left,
        )
        self.right = Wheel(
            (sim.diameter_right_m or robot.diameter_right_m) * count_per_diameter,
            robot.encoder_sign_right,
            robot.motor_sign_right,
        )
        self.swap_encoders = robot.swap_encoders
        self.swap_motors = robot.swap_motors
        self.counter_modulus = robot.counter_modulus
        self.track_m = sim.track_m or robot.track_m
        self.lag_s = sim.wheel_lag_s
        self.delay_us = round(sim.command_delay_s * 1e6)
        self.x_m, self.y_m, self.heading_rad = start  # the heading is never wrapped
        self.time_us = 0
        self._delayed: deque[tuple[int, float, float]] = deque()

    @property
    def pose(self) -> Pose:
        return Pose(self.x_m, self.y_m, math.remainder(self.heading_rad, math.tau))

    @property
    def v_m_s(self) -> float:
        return (self.left.speed_m_s + self.right.speed_m_s) / 2

    @property
    def w_rad_s(self) -> float:
        return (self.right.speed_m_s - self.left.speed_m_s) / self.track_m

    @property
    def counts(self) -> tuple[int, int]:
        """What the two counters read. Without a `counter_modulus` they are signed and unbounded."""
        first, second = self.left.count, self.right.count
        if self.counter_modulus:
            first %= self.counter_modulus
            second %= self.counter_modulus
        return (second, first) if self.swap_encoders else (first, second)

    def command(self, first_counts_s: float, second_counts_s: float) -> None:
        if self.swap_motors:
            first_counts_s, second_counts_s = second_counts_s, first_counts_s
        self._delayed.append((self.time_us + self.delay_us, first_counts_s, second_counts_s))

    def advance(self, dt_us: int) -> None:
        end_us = self.time_us + dt_us
        delayed = self._delayed
        while delayed and delayed[0][0] < end_us:
            due_us, left_counts_s, right_counts_s = delayed.popleft()
            self._roll_until(due_us)
            self.left.target_counts_s = left_counts_s * self.left.motor_sign
            self.right.target_counts_s = right_counts_s * self.right.motor_sign
        self._roll_until(end_us)

    def _roll_until(self, end_us: int) -> None:
        if end_us <= self.time_us:
            return
        dt_s = (end_us - self.time_us) * 1e-6
        self.time_us = end_us
        lag_s = self.lag_s
        settled = -math.expm1(-dt_s / lag_s) if lag_s else 1.0
        left_m = self.left.roll(dt_s, lag_s, settled)
        right_m = self.right.roll(dt_s, lag_s, settled)
        half_turn = (right_m - left_m) / (2 * self.track_m)
        chord_m = (left_m + right_m) / 2
        if half_turn:
            chord_m *= math.sin(half_turn) / half_turn
        direction = self.heading_rad + half_turn
        self.x_m += chord_m * math.cos(direction)
        self.y_m += chord_m * math.sin(direction)
        self.heading_rad = direction + half_turn
