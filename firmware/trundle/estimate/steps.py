"""Odometry in steps of a tenth of a second, which wait here until the filter reaches them.

Range budget: a step's travel saturates at 100 m, and the gyro's sums at 3 rad and 10 s.
"""

from array import array

from trundle.compat import TYPE_CHECKING, const
from trundle.estimate.covariance import WIDEST_UM
from trundle.fixed import wrap_diff
from trundle.poses.pose import PlanarPose

if TYPE_CHECKING:
    from trundle.estimate.odometry import Odometry

STEP_US = const(95_000)  # A step ends in the first tick after this.
_CAPACITY = const(16)

# How the robot moved in a step.
STOOD = const(0)
MOVED = const(1)  # The wheels turned by more than an encoder's flicker.
RESTED = const(2)  # The wheels stood, and the gyro saw no turn either.

_WIDTH = const(9)


class Step:
    def __init__(self) -> None:
        self.end = PlanarPose()  # Odometry's pose at the end of the step.
        self.motion = STOOD
        self.travel_um = 0
        self.gyro_us = 0  # The time that the gyro measured; 0 if it did not measure the whole step.
        # How much further than odometry the robot turned, by the wheels and by the raw gyro.
        self.wheels_urad = self.gyro_urad = 0


class StepQueue:
    def __init__(self, odometry: "Odometry") -> None:
        self._odometry = odometry
        self._words = array("i", [0] * (_CAPACITY * _WIDTH))
        self._travel_um = 0
        self.restart(0)

    def restart(self, now_us: int) -> None:
        self.count = self._first = 0
        self._begin(now_us)

    def add_tick(self, now_us: int) -> None:
        """While the queue is full, the present step grows longer."""
        odometry = self._odometry
        if odometry.moved:
            self._motion = MOVED
            self._travel_um = min(self._travel_um + odometry.travel_um, WIDEST_UM)
        if 0 <= wrap_diff(now_us, self._began_us) < STEP_US or self.count == _CAPACITY:
            return
        gyro = odometry.gyro
        words = self._words
        at = (self._first + self.count) % _CAPACITY * _WIDTH
        words[at] = now_us
        words[at + 1] = odometry.x_um
        words[at + 2] = odometry.y_um
        words[at + 3] = odometry.heading_urad
        words[at + 4] = RESTED if gyro.rested and self._motion == STOOD else self._motion
        words[at + 5] = self._travel_um
        words[at + 6] = 0 if gyro.interrupted else gyro.measured_us
        words[at + 7] = -gyro.added_urad
        words[at + 8] = gyro.removed_urad
        self.count += 1
        self._begin(now_us)

    def first_end_us(self) -> int:
        return self._words[self._first * _WIDTH]

    def take(self, step: Step) -> None:
        words = self._words
        at = self._first * _WIDTH
        step.end.stamp_us = words[at]
        step.end.x_um = words[at + 1]
        step.end.y_um = words[at + 2]
        step.end.heading_urad = words[at + 3]
        step.motion = words[at + 4]
        step.travel_um = words[at + 5]
        step.gyro_us = words[at + 6]
        step.wheels_urad = words[at + 7]
        step.gyro_urad = words[at + 8]
        self._first = (self._first + 1) % _CAPACITY
        self.count -= 1

    def _begin(self, now_us: int) -> None:
        self._began_us = now_us
        self._motion = STOOD
        self._travel_um = 0
        self._odometry.gyro.begin_step()
