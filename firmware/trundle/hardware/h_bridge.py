"""The pins of two H-bridges, and the battery that feeds them.

At zero duty both pins of a motor are low. That is off on every kind of bridge, so a wrong
`motor.bridge` cannot move a robot at rest. It is also the state of the pins after a reset.
"""

from trundle.board import DRIVEN_HANG_MS
from trundle.codes import FULL_DUTY, MOTOR_HEARD
from trundle.compat import TYPE_CHECKING, const
from trundle.drivers.base import BaseDriver

if TYPE_CHECKING:
    from typing import Any

    from trundle.hardware.wired import WiredBoard

_PWM_HZ = const(20_000)  # Above hearing, and within what small bridges can switch.
_HIGH = const(0xFFFF)
_BATTERY_EVERY = const(16)  # ticks


def _open_pwm(number: int) -> "Any":
    from machine import PWM, Pin

    return PWM(Pin(number), freq=_PWM_HZ, duty_u16=0).duty_u16


class DirectionAndPwm:
    """The first pin is high for backwards, and the second has the duty."""

    def __init__(self, pins: "tuple[int, int]") -> None:
        from machine import Pin

        self._power = _open_pwm(pins[1])
        self._backwards = Pin(pins[0], Pin.OUT, value=0)

    def drive(self, duty: int) -> None:
        self._power(abs(duty) * _HIGH // FULL_DUTY)
        self._backwards(duty < 0)


class TwoPwm:
    """The first pin is high for forwards. Between pulses both are high, which brakes the motor.

    Coasting between pulses would make the speed depend far more on the load than on the duty.
    """

    def __init__(self, pins: "tuple[int, int]") -> None:
        self._first, self._second = _open_pwm(pins[0]), _open_pwm(pins[1])

    def drive(self, duty: int) -> None:
        level = _HIGH - abs(duty) * _HIGH // FULL_DUTY if duty else 0
        self._first(_HIGH if duty > 0 else level)
        self._second(_HIGH if duty < 0 else level)


class HBridge(BaseDriver):
    """Nothing outside the board stops these motors, so the watchdog is short while they run."""

    def __init__(self, board: "WiredBoard", kind: str) -> None:
        from machine import ADC, Pin

        self.left = self.right = self.battery_mv = 0
        self._board = board
        motor = TwoPwm if kind == "two_pwm" else DirectionAndPwm
        self._left, self._right = motor(board.left_motor), motor(board.right_motor)
        self._battery = None if board.battery is None else ADC(Pin(board.battery))
        self._until_battery = 0
        self._powered = False

    def poll(self) -> int:
        if self._battery is not None and not self._until_battery:
            reading = self._battery.read_u16() >> 4
            self.battery_mv = max(reading * self._board.battery_full_mv >> 12, 1)  # 0 is "unknown".
        self._until_battery = (self._until_battery + 1) % _BATTERY_EVERY
        return MOTOR_HEARD

    def send(self, left_duty: int, right_duty: int) -> None:
        board = self._board
        powered = left_duty != 0 or right_duty != 0
        if powered and not self._powered:
            self._powered = True
            board.set_watchdog(DRIVEN_HANG_MS)
        self._left.drive(left_duty)
        self._right.drive(right_duty)
        if powered:
            board.feed_watchdog()
        elif self._powered:
            self._powered = False
            board.set_watchdog(board.watchdog_ms)
