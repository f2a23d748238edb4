"""What a board gives the loop. A file in boards/ fills in the wiring, as a class named `Board`."""

import sys
import time

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST
from trundle.status_codes import RESET_UNKNOWN, TIMING_POLLED

if TYPE_CHECKING:
    from typing import Any, Protocol

    from trundle.drivers.base import BaseDriver, Uart

    class Encoders(Protocol):
        left: int  # raw counts, modulo 2^30
        right: int

        def read(self) -> None:
            """Bring `left` and `right` up to date."""

    class Gyro(Protocol):
        angle_urad: int  # the sum of its turn rates, bias and all, modulo 2^30

        def poll(self) -> int:
            """Bring the angle up to date. Returns GYRO_HEARD and GYRO_SATURATED, as they apply."""


DRIVEN_HANG_MS = const(250)  # A loop that hangs leaves bare motors powered for this long.
NAP_US = const(2000)  # The longest sleep while the host's port must be polled.
_CONSOLE_SLICE = const(16)  # bytes read at one go, so that listening never delays a tick by much

_time: "Any" = time  # MicroPython's, which has the ticks functions


class BaseBoard:
    """Only the methods that start with `open` or `start` may allocate."""

    name = "board"
    config_path = "trundle.cfg"
    reset_cause = RESET_UNKNOWN
    timing = TIMING_POLLED  # This holds until the timer starts.

    window_bytes = 256  # Bytes that the host's port accepts without blocking, if nobody reads.
    ring_bytes = 8192  # unacknowledged telemetry; a power of two, at most 32,768
    burst_bytes = LARGEST  # The most bytes sent to the host in one tick, for a slow port.
    frame_bytes = 448  # the longest frame from the host: a replayed tick with the longest command
    read_bytes = LARGEST  # the most that one read of the host's port gives

    def open_host(self) -> "Uart":
        return Console()

    def open_motor(self, baud: int) -> "Uart":
        raise NotImplementedError

    def open_bridge(self, kind: str) -> "BaseDriver":
        """Called in place of `open_motor` with `motor.bridge`. Its driver takes duties.

        A simulated board has no pins, so it sends them to the simulator in Trundle's own frame.
        """
        from trundle.drivers.trundle import Driver

        return Driver(self.open_motor(0), 0, 1000 * DRIVEN_HANG_MS, 0)

    def open_encoders(self) -> "Encoders | None":
        """Called where counts come from the pins. Without any, the controller's are used."""
        return None

    def open_gyro(self, driver: str) -> "Gyro | None":
        """Called where `gyro.driver` names one. Without any, the core reports a silent gyro."""
        return None

    def start_watchdog(self) -> None:
        """Called once, just before the first tick."""

    def feed_watchdog(self) -> None:
        pass

    def stop_pins(self) -> int:
        """EMERGENCY_PIN, PROTECTIVE_PIN and SLOW_PIN, for those inputs that are open."""
        return 0

    def battery_mv(self) -> int:
        """0 where the board does not measure it. The motor controller's reading is then used."""
        return 0

    def show(self, lit: int) -> None:
        """Set the status LED. Called only when it changes."""

    def now_us(self) -> int:
        now_us: int = _time.ticks_us() & LARGEST
        return now_us

    def sleep_us(self, span_us: int) -> None:
        """Wait between ticks. It may return early."""
        _time.sleep_us(span_us)

    def writable(self, host: "Uart") -> bool:
        """Whether the host port would take one byte without blocking."""
        return not isinstance(host, Console) or host.writable()

    def longest_nap_us(self, host: "Uart") -> int:
        """How long the host's bytes may wait in the port, and still be read before the tick."""
        return host.longest_nap_us if isinstance(host, Console) else NAP_US

    def close(self) -> None:
        """The loop has ended, and the motors have been told to stop."""


class Console:
    """The port of the REPL, as a UART that never waits for input.

    A read blocks until its buffer is full, and a poll promises only one byte, so it reads singly.
    """

    longest_nap_us = NAP_US  # compiled.py raises this, as compiled code reads much faster.

    def __init__(self) -> None:
        import select

        polls: Any = select
        self._input: Any = sys.stdin.buffer
        self._output: Any = sys.stdout.buffer
        self._byte = bytearray(1)
        self._readable = polls.poll()
        self._readable.register(sys.stdin, polls.POLLIN)
        self._writable = polls.poll()
        self._writable.register(sys.stdout, polls.POLLOUT)
        self.any()  # the first use of a poll allocates
        self.writable()

    def any(self) -> int:
        """The most that `readinto` would give, or 0."""
        for _ in self._readable.ipoll(0):
            return _CONSOLE_SLICE
        return 0

    def readinto(self, buffer: bytearray, size: int) -> int:
        """Only after `any` has said that there is something."""
        source = self._input
        byte = self._byte
        for count in range(size):
            source.readinto(byte)
            buffer[count] = byte[0]
            for _ in self._readable.ipoll(0):
                break
            else:
                return count + 1
        return size

    def writable(self) -> bool:
        for _ in self._writable.ipoll(0):
            return True
        return False

    def write(self, buffer: bytearray, size: int) -> int:
        written: int = self._output.write(buffer, size)
        return written
