"""A hoverboard's mainboard with hoverboard-firmware-hack-FOC, at its defaults for a UART.

Its filter lags by 50 ms, on top of `sim.wheel_lag_s`. It brakes where the real one would coast.
"""

import math
from functools import reduce
from operator import xor
from struct import pack, unpack

from trundle_host.settings import Settings
from trundle_host.sim.controller import Controller
from trundle_host.sim.robot import SimulatedRobot

_START = 0xABCD
_COMMAND_BYTES = 8
_IDLE_US = 170  # a silence that ends a command
_LOOP_US = 5062  # a little over 5 ms, so that its feedback drifts against our ticks
_SILENCE_US = 800_000
_RAMP_RPM = 30  # in one loop
_FILTER = 0.1
_ENABLE_RPM = 50  # after power-up it waits for a command below this
_MODULUS = 9000


class HoverboardController(Controller):
    """The fork that sends counts. Clear `sends_counts` for the original."""

    def __init__(self, robot: SimulatedRobot, settings: Settings) -> None:
        super().__init__(robot, settings)
        self.sends_counts = True
        self.battery_mv = 36_000
        self._rpm_counts_s = settings.robot.counts_per_rev / 60
        self._last_byte_us = 0
        self._loops = 0
        self._until_loop_us = _LOOP_US // 2
        self._power_up()
        self._enabled = True  # it was switched on before the board

    def restart(self) -> None:
        super().restart()
        self._power_up()

    def receive(self, data: bytes) -> None:
        """Whatever lies between two silences is one command, or else nothing."""
        if data:
            self._unread += data
            self._last_byte_us = self.robot.time_us

    def advance(self, dt_us: int) -> None:
        robot = self.robot
        end_us, heading_rad = robot.time_us + dt_us, robot.heading_rad
        if self._unread and end_us - self._last_byte_us >= _IDLE_US:
            del self._unread[: self._parse(self._unread)]
        while (step_us := min(end_us - robot.time_us, self._until_loop_us)) > 0:
            robot.advance(step_us)
            self._until_loop_us -= step_us
            if not self._until_loop_us:
                self._until_loop_us = _LOOP_US
                self._loop()
        if dt_us:  # over the whole time, and not only its last piece
            robot.yaw_rate_rad_s = (robot.heading_rad - heading_rad) * 1e6 / dt_us

    def _power_up(self) -> None:
        self.timeout_us = _SILENCE_US
        self._enabled = False
        self._command = [0, 0]  # This and the next two hold the steer and the speed.
        self._ramped = [0, 0]
        self._filtered = [0.0, 0.0]

    def _parse(self, unread: bytearray) -> int:
        if len(unread) == _COMMAND_BYTES:
            start, steer, speed, check = unpack("<HhhH", unread)
            if start == _START and check == (start ^ steer ^ speed) & 0xFFFF:
                self._command = [max(-1000, min(1000, value)) for value in (steer, speed)]
                self._heard_us = self.robot.time_us
                self._drive(*self._mix(*self._command))
        return len(unread)

    def _turn_motors(self, first_counts_s: float, second_counts_s: float) -> None:
        """Do nothing here, since `_loop` turns the motors through the filter."""

    def _loop(self) -> None:
        if self.robot.time_us - self._heard_us >= self.timeout_us:
            self._command = [0, 0]
        self._enabled |= max(map(abs, self._command)) < _ENABLE_RPM
        for index, wanted in enumerate(self._command):
            self._ramped[index] += max(-_RAMP_RPM, min(_RAMP_RPM, wanted - self._ramped[index]))
            self._filtered[index] += _FILTER * (self._ramped[index] - self._filtered[index])
        # It rounds down, from a filter that does reach its input.
        steer, speed = (math.floor(value + 1 / 256) * self._enabled for value in self._filtered)
        self.robot.command(*self._mix(steer, speed))
        self._loops += 1
        if self._loops % 2 == 0:
            frame = self._feedback()
            self._pending_replies.append(lambda: frame)

    def _mix(self, steer: int, speed: int) -> tuple[float, float]:
        left_rpm, right_rpm = math.floor(speed + steer / 2), math.floor(speed - steer / 2)
        return left_rpm * self._rpm_counts_s, right_rpm * self._rpm_counts_s

    def _feedback(self) -> bytes:
        wheels = self.robot.right, self.robot.left
        rpms = [round(wheel.speed_counts_s / self._rpm_counts_s) for wheel in wheels]
        counts = [count % _MODULUS for count in reversed(self._counts()) if self.sends_counts]
        values = [_START, *self._command, *rpms, *counts, round(self.battery_mv / 10), 250, 0]
        words = [value & 0xFFFF for value in values]
        return pack(f"<{len(words) + 1}H", *words, reduce(xor, words))

    def _counts(self) -> tuple[int, int]:
        first, second = self.robot.counts
        return first - self._zero[0], second - self._zero[1]
