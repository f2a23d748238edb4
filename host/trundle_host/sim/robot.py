"""The simulated robot's body: float truth, with lagging wheels and quantised counts."""

import math
from collections import deque

from trundle_host.model.route import Pose
from trundle_host.settings import Settings
from trundle_host.sim.wheel import Wheel

_LONGEST_STEP_US = 2000  # of a speed loop


class SimulatedRobot:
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
        self.yaw_rate_rad_s = 0.0  # the mean over the latest `advance`
        self.time_us = 0
        # A first-order lag is solved exactly, over any time.
        self.longest_step_us = _LONGEST_STEP_US if sim.wheel_integral_s else None
        self._sim = sim
        self._rim_m = 0.0  # how far the wheels have rolled, whichever way
        self._radius_m = robot.footprint_radius_m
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
        heading_rad = self.heading_rad
        delayed = self._delayed
        while delayed and delayed[0][0] < end_us:
            due_us, left_counts_s, right_counts_s = delayed.popleft()
            self._roll_until(due_us)
            self._set_target(self.left, left_counts_s)
            self._set_target(self.right, right_counts_s)
        self._roll_until(end_us)
        if dt_us:
            self.yaw_rate_rad_s = (self.heading_rad - heading_rad) * 1e6 / dt_us

    def _set_target(self, wheel: Wheel, counts_s: float) -> None:
        if abs(counts_s) * wheel.metres_per_count < self._sim.dead_band_m_s:
            counts_s = 0
        if step_counts_s := self._sim.speed_step_m_s / wheel.metres_per_count:
            counts_s -= math.remainder(counts_s, step_counts_s)
        wheel.target_counts_s = counts_s * wheel.motor_sign

    def _roll_until(self, end_us: int) -> None:
        while (dt_us := end_us - self.time_us) > 0:
            dt_us = min(dt_us, self.longest_step_us or dt_us)
            self.time_us += dt_us
            self._roll(dt_us * 1e-6)

    def _turn_wheels(self, dt_s: float) -> tuple[float, float]:
        """Returns the ground that each wheel has covered."""
        sim, lag_s = self._sim, self.lag_s
        settled = -math.expm1(-dt_s / lag_s) if lag_s else 1.0
        left_m = self.left.roll(dt_s, lag_s, settled, sim.wheel_integral_s)
        right_m = self.right.roll(dt_s, lag_s, settled, sim.wheel_integral_s)
        return left_m, right_m

    def _roll(self, dt_s: float) -> None:
        sim = self._sim
        left_m, right_m = self._turn_wheels(dt_s)
        slipping = 0 <= self._rim_m - sim.slip_from_m < (sim.slip_for_m or math.inf)
        self._rim_m += (abs(left_m) + abs(right_m)) / 2
        grip = 1 - sim.slip * slipping
        half_turn = grip * (right_m - left_m) / (2 * self.track_m)
        chord_m = grip * (left_m + right_m) / 2
        if half_turn:
            chord_m *= math.sin(half_turn) / half_turn
        direction = self.heading_rad + half_turn
        x_m = self.x_m + chord_m * math.cos(direction)
        if not self._hits_wall(x_m):
            self.x_m = x_m
            self.y_m += chord_m * math.sin(direction)
        self.heading_rad = direction + half_turn

    def _hits_wall(self, x_m: float) -> bool:
        wall_m = self._sim.wall_x_m
        if wall_m is None:
            return False
        gap_m = (wall_m - x_m) * math.copysign(1, wall_m - self.x_m)
        return gap_m < min(self._radius_m, abs(wall_m - self.x_m))
