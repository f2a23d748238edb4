"""Three robots, from a table-top one to a warehouse carrier.

Sizes, masses and motor ratings are from ROBOTIS-GIT/turtlebot3, hoverboard-robotics and
DFKI-NI/mir_robot. Gains, inertias, friction, backlash and loads are assumed.
"""

import math
from dataclasses import dataclass

from trundle_host.model.route import Point
from trundle_host.settings import Settings, load_settings


@dataclass(frozen=True)
class MotorDesign:
    """With its gearbox and its PI speed loop. Everything is as seen at the wheel."""

    torque_n_m: float  # the current limit; with `free_rpm`, the stall torque
    friction_n_m: float
    p_n_m_s: float  # for each rad/s of error
    i_n_m: float  # for each rad of error
    observer_rad_s: float  # the bandwidth of the speed that it makes from whole counts
    inertia_kg_m2: float
    free_rpm: float | None = None  # for a loop that sets a voltage, not a current
    step_rpm: float = 0.0  # of the speed command
    backlash_deg: float = 0.0


@dataclass(frozen=True)
class Design:
    """Places are in metres from the middle of the axle: x forward, y left."""

    mass_kg: float  # with the driven wheels
    load_kg: float
    size_m: tuple[float, float, float]  # length, width and height
    centre_x_m: float  # of the chassis
    mass_x_m: float  # of the mass, and of the load
    wheel_kg: float
    diameter_m: float
    track_m: float
    counts_per_rev: int
    motor: MotorDesign
    limits: tuple[float, float, float, float]  # m/s, m/s², rad/s and rad/s²
    lag_s: float  # for `robot.motor_lag_s`
    casters: tuple[Point, ...]
    trail_m: float | None = None  # None makes them skids
    spring_n: float | None = None  # what presses each driven wheel down, if it is sprung
    # Of the physics and the speed loops. Short enough that a quarter of it gives the same result.
    step_us: int = 2000

    def settings(self, *overrides: str) -> Settings:
        """Its sizes, limits and lag, and then each `section.key=value`."""
        speed, accel, turn, turn_accel = self.limits
        length_m, width_m, _ = self.size_m
        sizes = {
            "track_m": self.track_m,
            "diameter_left_m": self.diameter_m,
            "diameter_right_m": self.diameter_m,
        }
        values = {
            **{f"{part}.{key}": sizes[key] for part in ("robot", "sim") for key in sizes},
            "robot.counts_per_rev": self.counts_per_rev,
            "robot.footprint_radius_m": math.hypot(
                abs(self.centre_x_m) + length_m / 2, width_m / 2
            ),
            "robot.motor_lag_s": self.lag_s,
            "limits.speed_m_s": speed,
            "limits.accel_m_s2": accel,
            "limits.brake_m_s2": accel,
            "limits.turn_rad_s": turn,
            "limits.turn_accel_rad_s2": turn_accel,
            "sim.command_delay_s": 0.004,
            "sim.speed_step_m_s": self.motor.step_rpm / 60 * math.pi * self.diameter_m,
        }
        return load_settings(None, [*(f"{key}={values[key]}" for key in values), *overrides])


# fmt: off
DESIGNS = {
    "turtlebot3": Design(
        mass_kg=1, load_kg=1, size_m=(0.14, 0.14, 0.14), centre_x_m=-0.032, mass_x_m=-0.02,
        wheel_kg=0.03, diameter_m=0.066, track_m=0.16, counts_per_rev=4096,
        motor=MotorDesign(
            torque_n_m=1.5, free_rpm=61, friction_n_m=0.1, p_n_m_s=0.15, i_n_m=7,
            observer_rad_s=200, inertia_kg_m2=0.009, step_rpm=0.229, backlash_deg=0.5),
        limits=(0.15, 0.5, 1.5, 4), lag_s=0.03, casters=((-0.081, 0),)),
    "hoverboard": Design(
        mass_kg=26, load_kg=40, size_m=(0.55, 0.4, 0.2), centre_x_m=-0.16, mass_x_m=-0.11,
        wheel_kg=2.9, diameter_m=0.165, track_m=0.32, counts_per_rev=90,
        motor=MotorDesign(
            torque_n_m=7.75, friction_n_m=0.2, p_n_m_s=3.2, i_n_m=16,
            observer_rad_s=100, inertia_kg_m2=0.005, step_rpm=1),
        limits=(1, 0.5, 1.5, 2), lag_s=0, casters=((-0.36, 0.15), (-0.36, -0.15)), trail_m=0.03,
        step_us=500),  # each of its coarse counts kicks a light wheel at full torque
    "mir100": Design(
        mass_kg=60, load_kg=100, size_m=(0.9, 0.58, 0.3), centre_x_m=0, mass_x_m=0,
        wheel_kg=1, diameter_m=0.125, track_m=0.445, counts_per_rev=4096,
        motor=MotorDesign(
            torque_n_m=20, friction_n_m=0.6, p_n_m_s=10, i_n_m=100,
            observer_rad_s=200, inertia_kg_m2=0.1, backlash_deg=0.5),
        limits=(1, 0.5, 1, 2), lag_s=0, trail_m=0.038, spring_n=220,
        casters=((0.305, 0.203), (0.305, -0.203), (-0.305, 0.203), (-0.305, -0.203))),
}
# fmt: on
