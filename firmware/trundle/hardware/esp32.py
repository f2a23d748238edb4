"""Boards with an ESP32 that has a pulse counter."""

import sys

from trundle import status_codes
from trundle.board import Console
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import wrap_add
from trundle.hardware.paced_port import PacedPort
from trundle.hardware.wired import WiredBoard

if TYPE_CHECKING:
    from typing import Any

_GLITCH_NS = const(500)
_FIFO_BYTES = const(128)  # a write that does not fit sleeps for up to 10 ms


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

    # Its console is a UART, which never waits for the host to read. A USB bridge may hold bytes
    # back for 16 ms, and the window must cover that.
    console_baud = 115_200
    window_bytes = 1024

    def __init__(self) -> None:
        import machine

        super().__init__()
        if not getattr(sys.implementation, "_machine", "ESP32").endswith("ESP32"):
            self.window_bytes = WiredBoard.window_bytes  # an S2 or S3 also writes to its own USB
        self._console: PacedPort | None = None
        self.reset_cause = {
            machine.PWRON_RESET: status_codes.RESET_POWER,
            machine.HARD_RESET: status_codes.RESET_SOFT,  # what `machine.reset()` and a panic give
            machine.WDT_RESET: status_codes.RESET_WATCHDOG,
            machine.SOFT_RESET: status_codes.RESET_SOFT,
            machine.DEEPSLEEP_RESET: status_codes.RESET_SLEEP,
        }.get(machine.reset_cause(), status_codes.RESET_UNKNOWN)

    def open_host(self) -> PacedPort:
        self._console = PacedPort(Console(), self, self.console_baud, _FIFO_BYTES)
        return self._console

    def sleep_us(self, span_us: int) -> None:
        if self._console is not None:
            self._console.pump()
        super().sleep_us(span_us)

    def close(self) -> None:
        super().close()
        if self._console is not None:
            self._console.stop_pacing()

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
        # Read and zero each counter in one step. A running total would outgrow a small int.
        self.left = wrap_add(self.left, self._left.value(0))
        self.right = wrap_add(self.right, self._right.value(0))


def _start(unit: int, pin_numbers: "tuple[int, int]") -> "Any":
    from machine import Encoder, Pin

    a, b = [Pin(number, Pin.IN, Pin.PULL_UP) for number in pin_numbers]
    return Encoder(unit, a, b, phases=4, filter_ns=_GLITCH_NS)
