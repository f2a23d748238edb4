"""What the firmware drives in a simulation: a motor controller and the robot behind it."""

from typing import Protocol

from trundle_host.model.route import Pose


class FramePlant(Protocol):
    """Pass one as `connect("cpython", settings, plant=...)`.

    It may also have `yaw_rate_rad_s`, counter-clockwise, which feeds the simulated gyro.
    """

    def exchange(self, frame: bytes, dt_us: int, /) -> bytes:
        """Take the bytes that a tick wrote to the motors, move on by `dt_us`, and reply."""

    @property
    def pose(self) -> Pose:
        """The truth: x and y in metres, and the heading in radians."""


class DutyPlant(Protocol):
    """The same for `motor.driver = "pwm"`: bare motors, and the robot that they drive."""

    def drive(self, left_duty: float, right_duty: float, dt_us: int, /) -> tuple[int, int]:
        """Hold these duties, from -1 to 1, for `dt_us`. Returns both encoders' counts."""

    @property
    def pose(self) -> Pose:
        """The truth: x and y in metres, and the heading in radians."""


Plant = FramePlant | DutyPlant
