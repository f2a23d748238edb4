"""Trundle's own motor frame, for a controller that you program yourself. Big-endian throughout.

    command  A5 01  timeout u16 (ms)  left i32  right i32 (counts/s)                  CRC u16
    reply    5A 01  left u32  right u32 (counts)    warnings, errors, battery (mV) u16  CRC u16

Every command carries the stop-on-silence time, so a controller that restarts still has it.
"""

from struct import pack_into

from trundle.buffers import copy
from trundle.codes import COUNTS_VALID, MOTOR_HEARD
from trundle.compat import TYPE_CHECKING, const, micropython, ptr8
from trundle.crc import crc16
from trundle.drivers.base import DRIVER_TRUNDLE, BaseDriver, read_half, read_word, seal_speeds

if TYPE_CHECKING:
    from trundle.drivers.base import Uart

_COMMAND_START = const(0xA5)
_REPLY_START = const(0x5A)
_VERSION = const(1)
_COMMAND_BYTES = const(14)
_REPLY_BYTES = const(18)
_SPEEDS_AT = const(4)

_READ_BYTES = const(96)  # the most that one tick takes in, so that noise cannot stretch it
_HEALTH_EVERY = const(8)  # replies

_ANSWERED = MOTOR_HEARD | COUNTS_VALID


@micropython.viper
def _newest_reply(buffer: object, size: int) -> int:
    """Where the last valid reply starts, or -1."""
    data = ptr8(buffer)
    at = size - _REPLY_BYTES
    while at >= 0:
        if data[at] == _REPLY_START and data[at + 1] == _VERSION:  # noqa: SIM102
            if int(crc16(buffer, at, at + _REPLY_BYTES, 0)) == 0:
                return at
        at -= 1
    return -1


class Driver(BaseDriver):
    EXCHANGE_BYTES = _COMMAND_BYTES + _REPLY_BYTES
    CODE = DRIVER_TRUNDLE

    def __init__(self, uart: "Uart", period_us: int, timeout_us: int, address: int) -> None:
        super().__init__(uart, period_us, timeout_us, address)
        self._command = bytearray(_COMMAND_BYTES)
        timeout_ms = min((timeout_us + 999) // 1000, 0xFFFF)
        pack_into(">BBH", self._command, 0, _COMMAND_START, _VERSION, timeout_ms)
        self._head_crc = crc16(self._command, 0, _SPEEDS_AT, 0)
        self._received = bytearray(_REPLY_BYTES + _READ_BYTES)
        self._held = 0  # bytes at the front of `_received` that may start a reply
        self._more = bytearray(_READ_BYTES)
        self._until_health = 0

    def poll(self) -> int:
        uart = self.uart
        size = uart.any()
        if not size:
            return 0
        if size > _READ_BYTES:
            size = _READ_BYTES
        received = self._received
        if self._held:
            size = uart.readinto(self._more, size) or 0
            size = copy(received, self._held, self._more, 0, size)
            self._held = 0
        else:
            size = uart.readinto(received, size) or 0

        at = _newest_reply(received, size)
        if at < 0:
            self._hold(0, size)
            return 0
        self.left = read_word(received, at + 2)
        self.right = read_word(received, at + 6)
        if self._until_health:
            self._until_health -= 1
        else:
            self._until_health = _HEALTH_EVERY - 1
            self.warnings = read_half(received, at + 10)
            self.status = read_half(received, at + 12)
            self.battery_mv = read_half(received, at + 14)
        if at + _REPLY_BYTES < size:
            self._hold(at + _REPLY_BYTES, size)
        return _ANSWERED

    def send(self, left_counts_s: int, right_counts_s: int) -> None:
        command = self._command
        seal_speeds(command, _SPEEDS_AT, left_counts_s, right_counts_s, self._head_crc)
        self.uart.write(command, _COMMAND_BYTES)

    def _hold(self, start: int, end: int) -> None:
        """Keep the unread tail, as far back as an unfinished reply could reach."""
        start = max(start, end - _REPLY_BYTES + 1)
        self._held = copy(self._received, 0, self._received, start, end - start)
