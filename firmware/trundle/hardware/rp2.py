"""Boards with an RP2040 or an RP2350."""

import time

from trundle.board import DRIVEN_HANG_MS
from trundle.compat import ON_MICROPYTHON, TYPE_CHECKING, const
from trundle.hardware.watchdog import RP2_CLEAR_BITS, RP2_ENABLE, RP2_WATCHDOG
from trundle.hardware.wired import I2C_HZ, I2C_TIMEOUT_US, WiredBoard
from trundle.status_codes import RESET_POWER, RESET_SOFT, RESET_WATCHDOG

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from trundle.board import Encoders
    from trundle.drivers.base import BaseDriver
    from trundle.gyros.i2c_chip import I2c

_PWM_HZ = const(20_000)  # This is above hearing, and within what small bridges can switch.
_REASON = const(8)  # the watchdog's register, and its bits
_TIMED_OUT = const(1)
_FORCED = const(2)


class Rp2Board(WiredBoard):
    platform = "rp2"
    usb_ids: "tuple[tuple[int, int], ...]" = ((0x2E8A, 0x0005),)
    kit: "str | None" = None  # `trundle flash` gives it to `robot.kit`.
    read_bytes = 64  # a USB packet
    tick_in_interrupt = True  # With False, `trundle flash` deploys the polled loop.

    if not TYPE_CHECKING and ON_MICROPYTHON:  # Bound directly, as a tick calls them often.
        now_us = time.ticks_us
        sleep_us = time.sleep_us

    def __init__(self) -> None:
        from machine import ADC, Pin, mem32

        if self.led == "LED" and hasattr(Pin.board, "WL_GPIO0"):
            self.led = None  # The LED is on the radio chip, which is too slow for the loop.
        super().__init__()
        self._battery = None if self.battery is None else ADC(Pin(self.battery))
        self._short_watchdog: Any = None
        self._registers = mem32  # A tick may need them, and cannot import.
        # The loop uses these often. MicroPython finds them faster here than in a base class.
        for name in ("burst_bytes", "writable", "feed_watchdog"):
            setattr(self, name, getattr(self, name))
        # `machine.reset_cause` also reports the watchdog for a deliberate reset, so it is not used.
        reason = mem32[RP2_WATCHDOG + _REASON]
        if reason & _TIMED_OUT:
            self.reset_cause = RESET_WATCHDOG
        else:
            self.reset_cause = RESET_SOFT if reason & _FORCED else RESET_POWER

    def open_bridge(self, kind: str) -> "BaseDriver":
        from trundle.hardware.h_bridge import HBridge

        return HBridge(self, self.left_motor, self.right_motor, kind)

    def open_output(self, number: int, is_pwm: bool) -> "Callable[[int], object]":
        """A pin that starts low. What it returns sets the level, from 0 to 65,535."""
        from machine import PWM, Pin

        set_level: Callable[[int], object]
        if is_pwm:
            set_level = PWM(Pin(number), freq=_PWM_HZ, duty_u16=0).duty_u16
        else:
            set_level = Pin(number, Pin.OUT, value=0)
        return set_level

    def shorten_watchdog(self) -> None:
        """Call it in each tick that powers a bare motor."""
        if self._short_watchdog is None:
            self._short_watchdog = self._open_watchdog(timeout=DRIVEN_HANG_MS)
        self._short_watchdog.feed()

    def restore_watchdog(self) -> None:
        """The motors are off again, so the watchdog is as it was before: long, or off."""
        self._short_watchdog = None
        if self._watchdog:
            self.start_watchdog()
        else:
            self._registers[RP2_CLEAR_BITS] = RP2_ENABLE

    def battery_mv(self) -> int:
        if self._battery is None:
            return 0
        reading: int = self._battery.read_u16() >> 4
        return max(reading * self.battery_full_mv >> 12, 1)  # 0 would mean "not measured".

    def open_encoders(self) -> "Encoders":
        from trundle.hardware.pio_counts import PioCounts

        return PioCounts(*self.start_encoders())

    def start_encoders(self) -> "tuple[Any, Any]":
        """The state machines that count, which are PIO's first two."""
        from trundle.hardware.pio_encoders import start

        return start(0, self.left_encoder), start(1, self.right_encoder)

    def open_i2c(self) -> "I2c":
        from machine import I2C, Pin

        # After a reset during a transfer the gyro may hold SDA low. Nine clock pulses release it.
        for _ in range(9):
            Pin(self.gyro_scl, Pin.OUT, value=0)
            Pin(self.gyro_scl, Pin.IN, Pin.PULL_UP)
        block = self.gyro_sda // 2 % 2  # pairs of pins belong to the two blocks in turn
        scl, sda = Pin(self.gyro_scl), Pin(self.gyro_sda)
        i2c: I2c = I2C(block, scl=scl, sda=sda, freq=I2C_HZ, timeout=I2C_TIMEOUT_US)
        return i2c
