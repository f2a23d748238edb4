"""A simulated robot whose body is moved by MuJoCo, and whose motors have speed loops."""

import math

import mujoco

from trundle_host.model.route import Pose
from trundle_host.settings import Settings
from trundle_host.sim.rigid.designs import Design, MotorDesign
from trundle_host.sim.rigid.scene import scene
from trundle_host.sim.robot import SimulatedRobot
from trundle_host.sim.wheel import Wheel

_BREAKAWAY = 1.3  # the friction of a motor at rest, over that of one that turns
_AT_REST_RAD_S = 0.01


class SpeedServo:
    """One motor's PI speed loop. It sees only whole counts."""

    def __init__(
        self,
        motor: MotorDesign,
        wheel: Wheel,
        count_rad: float,
        name: str,
        data: "mujoco.MjData",
    ) -> None:
        self._motor, self._wheel, self._count_rad = motor, wheel, count_rad
        self._dt_s: float = data.model.opt.timestep
        self._emf_n_m_s = motor.torque_n_m / (motor.free_rpm or math.inf) * 60 / math.tau
        self._seen_rad = self._seen_rad_s = self._integral_n_m = 0.0
        # A memoryview gives plain floats, several times faster than NumPy does.
        joint = data.joint(name)
        self._angle, self._speed = joint.qpos.data, joint.qvel.data
        self._torque = joint.qfrc_applied.data
        self._friction = data.model.joint(name).frictionloss.data

    def control(self) -> None:
        motor, dt_s, count_rad = self._motor, self._dt_s, self._count_rad
        bandwidth = motor.observer_rad_s
        surprise_rad = self._angle[0] // count_rad * count_rad - self._seen_rad
        self._seen_rad += (self._seen_rad_s + 2 * bandwidth * surprise_rad) * dt_s
        self._seen_rad_s += bandwidth * bandwidth * surprise_rad * dt_s

        error_rad_s = self._wheel.target_counts_s * count_rad - self._seen_rad_s
        integral_n_m = self._integral_n_m + motor.i_n_m * error_rad_s * dt_s
        torque_n_m = motor.p_n_m_s * error_rad_s + integral_n_m
        if abs(torque_n_m) > motor.torque_n_m:
            torque_n_m = math.copysign(motor.torque_n_m, torque_n_m)
        else:
            self._integral_n_m = integral_n_m  # it does not wind up at the limit
        speed_rad_s = self._speed[0]
        self._torque[0] = torque_n_m - self._emf_n_m_s * speed_rad_s
        at_rest = abs(speed_rad_s) < _AT_REST_RAD_S
        self._friction[0] = motor.friction_n_m * (_BREAKAWAY if at_rest else 1)

    def read(self) -> None:
        wheel = self._wheel
        wheel.speed_counts_s = self._speed[0] / self._count_rad
        if not wheel.frozen:
            wheel.sensed_counts = self._angle[0] / self._count_rad


class RigidRobot(SimulatedRobot):
    """Its lag and its slip come from the physics, so `sim.wheel_*` and `sim.slip*` do nothing."""

    def __init__(self, design: Design, settings: Settings, start: Pose, loaded: bool) -> None:
        super().__init__(settings, start)
        count_rad = math.tau / settings.robot.counts_per_rev
        wheels = {"left": self.left, "right": self.right}
        left_m, right_m = (2 * wheel.metres_per_count / count_rad for wheel in wheels.values())
        xml = scene(design, (left_m, right_m), self.track_m, start, loaded, settings.sim.wall_x_m)
        self.model = mujoco.MjModel.from_xml_string(xml)
        period_us = settings.config().period_us
        self._step_us = period_us / math.ceil(period_us / design.step_us)
        self.model.opt.timestep = self._step_us / 1e6
        self.data = mujoco.MjData(self.model)
        self._steps = 0
        self._drives = [
            SpeedServo(design.motor, wheel, count_rad, name, self.data)
            for name, wheel in wheels.items()
        ]
        self._place, self._velocity = self.data.qpos.data, self.data.qvel.data

    @property
    def v_m_s(self) -> float:
        x_m_s, y_m_s = self._velocity[:2]
        return float(x_m_s * math.cos(self.heading_rad) + y_m_s * math.sin(self.heading_rad))

    @property
    def w_rad_s(self) -> float:
        return float(self._velocity[5])

    def _roll_until(self, end_us: int) -> None:
        if end_us <= self.time_us:
            return
        self.time_us = end_us
        left, right = self._drives
        steps = round(end_us / self._step_us)
        for _ in range(steps - self._steps):
            left.control()
            right.control()
            mujoco.mj_step(self.model, self.data)
        self._steps = steps
        left.read()
        right.read()
        self.x_m, self.y_m, _, w, x, y, z = self._place[:7]
        yaw_rad = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        self.heading_rad += math.remainder(yaw_rad - self.heading_rad, math.tau)
