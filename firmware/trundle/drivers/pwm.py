"""Bare motors on an H-bridge. The core closes the wheel loop, so `send` is given duties."""

from trundle.compat import TYPE_CHECKING
from trundle.drivers.base import DRIVER_PWM, BaseDriver

if TYPE_CHECKING:
    from typing import Any


class Driver(BaseDriver):
    CODE = DRIVER_PWM

    def __init__(self, bridge: "Any", period_us: int, timeout_us: int, address: int) -> None:
        """`bridge` is what the board's `open_bridge` has returned, in place of a UART."""
        super().__init__(bridge, period_us, timeout_us, address)
        self._bridge: BaseDriver = bridge

    def poll(self) -> int:
        bridge = self._bridge
        flags = int(bridge.poll())
        self.left = int(bridge.left)
        self.right = int(bridge.right)
        self.battery_mv = int(bridge.battery_mv)
        return flags

    def send(self, left_duty: int, right_duty: int) -> None:
        self._bridge.send(left_duty, right_duty)

    def before_long_job(self) -> None:
        """Nothing would adjust a duty that holds a wheel, so the motors go off."""
        self.stop()
