"""Boards with an RP2040 or an RP2350."""

from trundle.board import RESET_POWER, RESET_SOFT, RESET_WATCHDOG
from trundle.compat import TYPE_CHECKING, const
from trundle.hardware.watchdog import rp2_watchdog_address
from trundle.hardware.wired import WiredBoard

if TYPE_CHECKING:
    from trundle.board import Encoders

_REASON = const(8)  # the watchdog's register, and its bits
_TIMED_OUT = const(1)
_FORCED = const(2)


class Rp2Board(WiredBoard):
    platform = "rp2"
    usb_ids = ((0x2E8A, 0x0005),)

    def __init__(self) -> None:
        from machine import mem32

        super().__init__()
        # `machine.reset_cause` blames the watchdog for a reset that was asked for, too.
        reason = mem32[rp2_watchdog_address() + _REASON]
        if reason & _TIMED_OUT:
            self.reset_cause = RESET_WATCHDOG
        else:
            self.reset_cause = RESET_SOFT if reason & _FORCED else RESET_POWER

    def open_encoders(self) -> "Encoders":
        from trundle.hardware.pio_encoders import PioEncoders

        return PioEncoders(self.left_encoder, self.right_encoder)
