"""A robot with bare DC motors: stiction, backlash, a battery that sags, and unequal motors.

Forces, masses and speeds are all taken at the wheels' rims. The encoders are on the motors' side of
the backlash, as on most gearmotors.
"""

import math
from dataclasses import dataclass

from trundle.codes import FULL_DUTY
from trundle_host.model.route import Pose
from trundle_host.settings import Settings
from trundle_host.sim.robot import SimulatedRobot
from trundle_host.sim.wheel import Wheel

_STICTION = 1.6  # times the running friction
_PWM_STEPS = 1000
_DEAD_DUTY = 0.02
_DELAY_US = 1000
_GEAR_EFFICIENCY = 0.6
_FRICTION_SPREAD = 4  # The two frictions differ this many times more than the two motors.
_ROLLING_M_S2 = 0.1  # The deceleration of a body that its gears do not touch.
_PASSES = 4  # of the solver for friction and the gears' contact, in each step


@dataclass(slots=True)
class DcMotor:
    wheel: Wheel
    stall_n: float  # at the nominal voltage
    free_m_s: float
    friction_n: float
    duty: float = 0.0
    speed_m_s: float = 0.0
    body_m_s: float = 0.0  # of the wheel itself, beyond the backlash
    play_m: float = 0.0  # how far the motor is ahead of the wheel
    current_a: float = 0.0  # drawn from the battery
    grip_ns: float = 0.0  # the most impulse that friction can take in this step
    friction_ns: float = 0.0
    contact_ns: float = 0.0


class DcRobot(SimulatedRobot):
    """Its `command` takes duties, where `FULL_DUTY` is full. At zero the bridge brakes."""

    def __init__(self, settings: Settings, start: Pose) -> None:
        super().__init__(settings, start)
        sim = settings.sim
        radius_m = self.left.metres_per_count * settings.robot.counts_per_rev / math.tau
        free_rad_s = sim.free_rpm * math.tau / 60
        self.motors = [
            DcMotor(
                wheel,
                sim.stall_nm / radius_m * (1 + mismatch),
                free_rad_s * radius_m * (1 + mismatch),
                sim.friction_nm / radius_m * (1 - _FRICTION_SPREAD * mismatch),
            )
            for wheel, mismatch in (
                (self.left, sim.motor_mismatch),
                (self.right, -sim.motor_mismatch),
            )
        ]
        self.delay_us = _DELAY_US
        self.longest_step_us = 1000
        self.battery_v = sim.motor_v * sim.battery_share
        self._stall_a = sim.stall_nm * free_rad_s / sim.motor_v / _GEAR_EFFICIENCY
        self._rotor_kg = sim.rotor_kg_m2 / radius_m**2
        self._half_play_m = math.radians(sim.backlash_deg) * radius_m / 2
        # The body is a disc as wide as the track. An impulse at one wheel changes that wheel's
        # speed by the first of these, and the other wheel's by the second.
        self._own_per_kg, self._other_per_kg = 3 / sim.mass_kg, -1 / sim.mass_kg

    def _set_target(self, wheel: Wheel, counts_s: float) -> None:
        duty = round(min(abs(counts_s) / FULL_DUTY, 1) * _PWM_STEPS) / _PWM_STEPS
        motor = self.motors[wheel is self.right]
        motor.duty = math.copysign(max(duty - _DEAD_DUTY, 0), counts_s) * wheel.motor_sign

    def _turn_wheels(self, dt_s: float) -> tuple[float, float]:
        sim = self._sim
        left, right = self.motors
        sag_v = sim.battery_ohm * (left.current_a + right.current_a)
        self.battery_v += (sim.motor_v * sim.battery_share - sag_v - self.battery_v) / 2
        for motor in self.motors:
            self._accelerate(motor, dt_s)
        for _ in range(_PASSES):
            self._resolve(left, right, dt_s)
            self._resolve(right, left, dt_s)
        return self._move(left, dt_s), self._move(right, dt_s)

    def _accelerate(self, motor: DcMotor, dt_s: float) -> None:
        share = motor.duty * self.battery_v / self._sim.motor_v - motor.speed_m_s / motor.free_m_s
        motor.current_a = share * self._stall_a * motor.duty
        motor.grip_ns = motor.friction_n * dt_s * (1 if motor.speed_m_s else _STICTION)
        motor.friction_ns = motor.contact_ns = 0.0
        # The back EMF is taken implicitly, so that a light rotor is stable too.
        damped_kg = self._rotor_kg + motor.stall_n / motor.free_m_s * dt_s
        motor.speed_m_s += share * motor.stall_n * dt_s / damped_kg
        motor.body_m_s -= _within(motor.body_m_s, _ROLLING_M_S2 * dt_s)

    def _resolve(self, motor: DcMotor, other: DcMotor, dt_s: float) -> None:
        """Correct the impulses that keep the gears within their play, and then that of friction."""
        if motor.wheel.forced_m_s is not None:
            motor.speed_m_s = motor.body_m_s = motor.wheel.forced_m_s
            return
        if motor.wheel.grip:  # A wheel in the air carries nothing.
            per_kg = 1 / self._rotor_kg + self._own_per_kg
            closing_m_s = motor.speed_m_s - motor.body_m_s + motor.contact_ns * per_kg
            play_m = motor.play_m + closing_m_s * dt_s
            contact_ns = (play_m - _within(play_m, self._half_play_m)) / dt_s / per_kg
            change_ns, motor.contact_ns = contact_ns - motor.contact_ns, contact_ns
            motor.speed_m_s -= change_ns / self._rotor_kg
            motor.body_m_s += change_ns * self._own_per_kg
            other.body_m_s += change_ns * self._other_per_kg
        momentum_ns = motor.speed_m_s * self._rotor_kg + motor.friction_ns
        motor.friction_ns = _within(momentum_ns, motor.grip_ns)
        motor.speed_m_s = (momentum_ns - motor.friction_ns) / self._rotor_kg

    def _move(self, motor: DcMotor, dt_s: float) -> float:
        wheel = motor.wheel
        if wheel.grip:
            motor.play_m += (motor.speed_m_s - motor.body_m_s) * dt_s
        wheel.speed_counts_s = motor.speed_m_s / wheel.metres_per_count
        if not wheel.frozen:
            wheel.sensed_counts += wheel.speed_counts_s * dt_s
        return motor.body_m_s * dt_s * wheel.grip


def _within(value: float, most: float) -> float:
    return most if value > most else -most if value < -most else value
