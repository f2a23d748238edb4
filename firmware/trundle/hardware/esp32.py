"""Boards with an ESP32 that has a pulse counter."""

from trundle import board
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import wrap_add
from trundle.hardware.wired import WiredBoard

if TYPE_CHECKING:
    from typing import Any

_GLITCH_NS = const(500)


class Esp32Board(WiredBoard):
    platform = "esp32"
    # Espressif's own USB, and the usual bridges: CP210x, CH340, CH9102, FT232.
    usb_ids = (
        (0x303A, 0x4001),
        (0x303A, 0x1001),
        (0x10C4, 0xEA60),
        (0x1A86, 0x7523),
        (0x1A86, 0x55D4),
        (0x0403, 0x6001),
    )

    burst_bytes = 110  # its console is a UART, which blocks once its FIFO of 128 is full

    def __init__(self) -> None:
        import machine

        super().__init__()
        self.reset_cause = {
            machine.PWRON_RESET: board.RESET_POWER,
            machine.HARD_RESET: board.RESET_SOFT,  # what `machine.reset()` and a panic give
            machine.WDT_RESET: board.RESET_WATCHDOG,
            machine.SOFT_RESET: board.RESET_SOFT,
            machine.DEEPSLEEP_RESET: board.RESET_SLEEP,
        }.get(machine.reset_cause(), board.RESET_UNKNOWN)

    def open_encoders(self) -> "PulseEncoders":
        return PulseEncoders(self.left_encoder, self.right_encoder)


class PulseEncoders:
    """Takes pulse counters 0 and 1."""

    def __init__(self, left_pins: "tuple[int, int]", right_pins: "tuple[int, int]") -> None:
        self.left = 0
        self.right = 0
        self._left = _start(0, left_pins)
        self._right = _start(1, right_pins)

    def read(self) -> None:
        # Taken and zeroed in one step: a running total would outgrow a small int, and allocate.
        self.left = wrap_add(self.left, self._left.value(0))
        self.right = wrap_add(self.right, self._right.value(0))


def _start(unit: int, pin_numbers: "tuple[int, int]") -> "Any":
    from machine import Encoder, Pin

    a, b = [Pin(number, Pin.IN, Pin.PULL_UP) for number in pin_numbers]
    return Encoder(unit, a, b, phases=4, filter_ns=_GLITCH_NS)
