"""The pins of two H-bridges.

At zero duty both pins of a motor are low. That is off on every kind of bridge, so a wrong
`motor.bridge` cannot move a robot at rest. It is also the state of the pins after a reset.
"""

from trundle.codes import FULL_DUTY, MOTOR_HEARD
from trundle.compat import TYPE_CHECKING, const
from trundle.drivers.base import BaseDriver

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    class BridgeIo(Protocol):
        def open_output(self, number: int, is_pwm: bool) -> Callable[[int], object]: ...
        def shorten_watchdog(self) -> None: ...
        def restore_watchdog(self) -> None: ...


HIGH = const(0xFFFF)  # The level of an output that is high all the time.


class Motor:
    def __init__(self, io: "BridgeIo", first: int, second: int, two_pwm: bool) -> None:
        self._second = io.open_output(second, True)
        self._first = io.open_output(first, two_pwm)
        self._two_pwm = two_pwm

    def drive(self, duty: int) -> None:
        level = abs(duty) * HIGH // FULL_DUTY
        if self._two_pwm:
            # The first pin is high for forwards. Between pulses both are high, which brakes the
            # motor. Coasting would make the speed depend far more on the load than on the duty.
            other = HIGH - level if duty else 0
            self._first(HIGH if duty > 0 else other)
            self._second(HIGH if duty < 0 else other)
        else:
            # The first pin is high for backwards, and the second has the duty.
            self._second(level)
            self._first(HIGH if duty < 0 else 0)


class HBridge(BaseDriver):
    """Nothing outside the board stops these motors, so the watchdog is short while they run."""

    def __init__(
        self, io: "BridgeIo", left: "tuple[int, int]", right: "tuple[int, int]", kind: str
    ) -> None:
        self.left = self.right = self.battery_mv = 0
        self._io = io
        self._left = Motor(io, left[0], left[1], kind == "two_pwm")
        self._right = Motor(io, right[0], right[1], kind == "two_pwm")
        self._powered = False

    def poll(self) -> int:
        return MOTOR_HEARD

    def send(self, left_duty: int, right_duty: int) -> None:
        io = self._io
        powered = left_duty != 0 or right_duty != 0
        if powered:
            self._powered = True
            io.shorten_watchdog()
        self._left.drive(left_duty)
        self._right.drive(right_duty)
        if self._powered and not powered:
            self._powered = False
            io.restore_watchdog()
