"""A board at the end of anything that pyserial opens."""

import errno
import sys
import time
from contextlib import suppress

import serial
from serial.tools import list_ports

from trundle_host.common.text import suggest
from trundle_host.errors import LinkError, TrundleError
from trundle_host.runtimes.base import SERVICE_SCHEMES, SIMULATED, Runtime

BAUD = 115_200  # of a board whose console is a UART; USB takes no notice

_LISTEN_S = 0.002  # also the longest that a new command waits to be sent
_WRITE_S = 1.0
_SILICON_LABS = 0x10C4

# On Windows pyserial gives the cause only as text, and "access is denied" means a port in use.
_WINDOWS_CAUSES = {"FileNotFoundError(": errno.ENOENT, "PermissionError(": errno.EBUSY}


class SerialPort(Runtime):
    real_time = True
    real_robot = True

    def __init__(self, port: str) -> None:
        self.where = port
        if port.partition(":")[0] in SERVICE_SCHEMES:
            raise TrundleError(f"{port}: is a service, and this needs the board's own port")
        try:
            self._port = serial.serial_for_url(
                port,
                BAUD,
                timeout=_LISTEN_S,
                write_timeout=_WRITE_S,
                exclusive=True,
                do_not_open=True,
            )
            _open_without_reset(self._port)
        except (OSError, ValueError) as error:
            raise LinkError(f"{port}: {_why_not(port, error)}") from None

    def exchange(self, data: bytes) -> bytes:
        try:
            if data:
                self._port.write(data)
            first = self._port.read(1)
            return first + self._port.read(self._port.in_waiting) if first else b""
        except serial.SerialTimeoutException:
            raise LinkError(f"{self.where}: the board takes no input; reset it") from None
        except OSError:
            raise LinkError(f"{self.where}: the port has gone; was the board unplugged?") from None

    def now(self) -> float:
        return time.perf_counter()  # on Windows, `monotonic` may step by 16 ms

    def close(self) -> None:
        # An ESP32 is held in reset while RTS is set and DTR is not, and Windows drops DTR first.
        with suppress(OSError):  # a pseudo-terminal has neither line
            self._port.rts = False
        with suppress(OSError):
            self._port.close()


def _open_without_reset(port: serial.Serial) -> None:
    """Windows' driver for the CP210x bridge of many ESP32 boards may set RTS before DTR."""
    if sys.platform == "win32" and any(
        found.vid == _SILICON_LABS and found.device.upper() == str(port.port).upper()
        for found in list_ports.comports()
    ):
        port.dtr = port.rts = False
        port.open()
        port.dtr = True
        port.rts = True
    else:
        port.open()


def _why_not(port: str, error: Exception) -> str:
    named = (code for name, code in _WINDOWS_CAUSES.items() if name in str(error))
    code = getattr(error, "errno", None) or next(named, None)
    if code == errno.ENOENT:
        others = f"; is the board plugged in? Without one, use {', '.join(SIMULATED)}"
        return "no such port" + (suggest(port, SIMULATED) or others)
    if code in (errno.EBUSY, errno.EAGAIN):
        return "the port is busy; another program has it open"
    if code == errno.EACCES:
        return "no permission to open the port; on Linux, join the group that owns it"
    return f"cannot be opened as a serial port: {error}"
