"""Boards with an RP2040 or an RP2350."""

import time

from trundle.board import RESET_POWER, RESET_SOFT, RESET_WATCHDOG
from trundle.compat import ON_MICROPYTHON, TYPE_CHECKING, const
from trundle.hardware.watchdog import rp2_watchdog_address
from trundle.hardware.wired import I2C_HZ, I2C_TIMEOUT_US, WiredBoard

if TYPE_CHECKING:
    from trundle.board import Encoders
    from trundle.drivers.base import BaseDriver
    from trundle.gyros.i2c_chip import I2c

_REASON = const(8)  # the watchdog's register, and its bits
_TIMED_OUT = const(1)
_FORCED = const(2)


class Rp2Board(WiredBoard):
    platform = "rp2"
    usb_ids: "tuple[tuple[int, int], ...]" = ((0x2E8A, 0x0005),)
    kit: "str | None" = None  # `trundle flash` gives it to `robot.kit`.

    if not TYPE_CHECKING and ON_MICROPYTHON:  # a tick calls these ten times, so it goes direct
        now_us = time.ticks_us
        sleep_us = time.sleep_us

    def __init__(self) -> None:
        from machine import mem32

        super().__init__()
        self._bridge: BaseDriver | None = None
        # The loop uses these often, and finds them sooner here than three classes up.
        for name in ("burst_bytes", "writable", "feed_watchdog"):
            setattr(self, name, getattr(self, name))
        # `machine.reset_cause` blames the watchdog for a reset that was asked for, too.
        reason = mem32[rp2_watchdog_address() + _REASON]
        if reason & _TIMED_OUT:
            self.reset_cause = RESET_WATCHDOG
        else:
            self.reset_cause = RESET_SOFT if reason & _FORCED else RESET_POWER

    def open_bridge(self, kind: str) -> "BaseDriver":
        from trundle.hardware.h_bridge import HBridge

        self._bridge = HBridge(self, kind)
        return self._bridge

    def close(self) -> None:
        # A second Ctrl-C may have cut the loop's own stop short. If another cuts this one short,
        # the watchdog stays armed, and ends the duties.
        if self._bridge is not None:
            self._bridge.stop()
        super().close()

    def open_encoders(self) -> "Encoders":
        from trundle.hardware.pio_encoders import PioEncoders

        return PioEncoders(self.left_encoder, self.right_encoder)

    def open_i2c(self) -> "I2c":
        from machine import I2C, Pin

        # A reset in the middle of a transfer leaves the chip holding SDA, until it gets its clocks.
        for _ in range(9):
            Pin(self.gyro_scl, Pin.OUT, value=0)
            Pin(self.gyro_scl, Pin.IN, Pin.PULL_UP)
        block = self.gyro_sda // 2 % 2  # pairs of pins belong to the two blocks in turn
        scl, sda = Pin(self.gyro_scl), Pin(self.gyro_sda)
        i2c: I2c = I2C(block, scl=scl, sda=sda, freq=I2C_HZ, timeout=I2C_TIMEOUT_US)
        return i2c
