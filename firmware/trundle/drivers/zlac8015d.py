"""ZLTECH's ZLAC8015D hub-motor drive, by Modbus RTU on RS-485.

The bus is half duplex, so a tick has one request. Every second one reads the counts. The others
write the speeds, or now and then do a chore, such as reading the voltage. Any frame keeps the drive
from stopping by itself, so after a missed reply nothing but speeds is sent until they are
acknowledged.
"""

from struct import pack, pack_into

from trundle.codes import COUNTS_VALID, MOTOR_HEARD
from trundle.compat import TYPE_CHECKING, const, micropython, ptr8
from trundle.drivers.base import (
    DRIVER_ZLAC8015D,
    SETUP_REFUSED,
    SETUP_STOPPED,
    BaseDriver,
    read_half,
    read_word,
)
from trundle.drivers.rpm import RpmRounder
from trundle.fixed import clamp

if TYPE_CHECKING:
    from trundle.drivers.base import Uart

_READ = const(0x03)
_WRITE_ONE = const(0x06)
_WRITE_MANY = const(0x10)

_LINK_LOSS_MS = const(0x2000)
_MODE = const(0x200D)
_CONTROL = const(0x200E)
_STEPS_PER_RPM = const(0x2022)
_RAMPS_MS = const(0x2080)
_TARGETS = const(0x2088)
_VOLTAGE = const(0x20A1)  # and then the status word
_FAULTS = const(0x20A5)  # left and right, and then the two counts

_SPEED_MODE = const(3)
_ENABLE = const(8)
_RELEASED = const(0x00)  # These two are in the top two bits of each motor's status byte.
_EMERGENCY_STOPPED = const(0x80)
_RAMP_MS = const(10)  # the core ramps the speeds; the factory's 500 ms would only be lag
_TOP_RPM = const(3000)

_READ_BYTES = const(96)
_TRIES = const(3)
_CHORE_US = const(100_000)
_RESTART_US = const(100_000)  # After a silence this long, the drive may have restarted.


@micropython.viper
def _crc(buffer: object, start: int, end: int) -> int:
    """CRC-16/MODBUS. Bytes followed by their own CRC give 0."""
    data = ptr8(buffer)
    crc = 0xFFFF
    for at in range(start, end):
        crc ^= data[at]
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 if crc & 1 else crc >> 1
    return crc


class _Request:
    """`data` is what follows the register's address: a value, a count, or a count and values."""

    def __init__(self, unit: int, function: int, register: int, data: bytes) -> None:
        self.frame = bytearray(pack(">BBH", unit, function, register) + data + bytes(2))
        self.register = register
        self.reply_bytes = 5 + 2 * data[1] if function == _READ else 8
        self.reply_third = 2 * data[1] if function == _READ else register >> 8
        self.seal()

    def seal(self) -> None:
        end = len(self.frame) - 2
        pack_into("<H", self.frame, end, _crc(self.frame, 0, end))

    def find_reply(self, received: bytearray, size: int) -> int:
        """Where the last valid one starts, or -1. A transceiver may add an echo or a stray byte."""
        at = size - self.reply_bytes
        while at >= 0:
            if (
                received[at] == self.frame[0]
                and received[at + 1] == self.frame[1]
                and received[at + 2] == self.reply_third
                and _crc(received, at, at + self.reply_bytes) == 0
            ):
                return at
            at -= 1
        return -1


class Driver(BaseDriver):
    EXCHANGE_BYTES = 25
    EXCHANGE_US = 3500  # Modbus's silence of 1.75 ms, after the request and after the reply
    FRAME_GAP_US = 8000
    BAUDS = (9600, 19_200, 38_400, 57_600, 115_200, 128_000, 256_000)
    ADDRESSES = (1, 127)
    COUNTS_FROM = "controller"
    CODE = DRIVER_ZLAC8015D

    @staticmethod
    def stops_after_us(timeout_us: int) -> int:
        return 1000 * min((timeout_us + 999) // 1000, 32_767)

    @staticmethod
    def shortest_timeout_us(period_us: int) -> int:
        return 4 * period_us  # one lost reply leaves three ticks without counts

    def __init__(self, uart: "Uart", period_us: int, timeout_us: int, address: int) -> None:
        super().__init__(uart, period_us, timeout_us, address)
        timeout_ms = self.stops_after_us(timeout_us) // 1000
        arm = _Request(address, _WRITE_ONE, _LINK_LOSS_MS, pack(">H", timeout_ms))
        ask_steps = _Request(address, _READ, _STEPS_PER_RPM, pack(">H", 1))
        ramps = pack(">HBHHHH", 4, 8, _RAMP_MS, _RAMP_MS, _RAMP_MS, _RAMP_MS)
        # Enabling is last, so the wheels never turn before the drive would stop by itself.
        self._setup = (
            arm,
            ask_steps,
            _Request(address, _WRITE_ONE, _MODE, pack(">H", _SPEED_MODE)),
            _Request(address, _WRITE_MANY, _RAMPS_MS, ramps),
            _Request(address, _WRITE_ONE, _CONTROL, pack(">H", _ENABLE)),
        )
        self._chores = (
            _Request(address, _READ, _VOLTAGE, pack(">H", 2)),
            _Request(address, _READ, _MODE, pack(">H", 1)),
            ask_steps,
            arm,
        )
        self._speeds = _Request(address, _WRITE_MANY, _TARGETS, pack(">HBhh", 2, 4, 0, 0))
        self._counts = _Request(address, _READ, _FAULTS, pack(">H", 6))
        self._sent = self._speeds
        self._received = bytearray(_READ_BYTES)
        self._left_rpm = RpmRounder(_TOP_RPM)
        self._right_rpm = RpmRounder(_TOP_RPM)
        self._steps_per_rpm = 1
        self._moving = False  # by the speeds that were last written
        self._setup_done = 0  # How many of the set-up's requests have succeeded.
        self._tries = 0  # How often the next of them has been tried.
        self._next_chore = 0
        self._chore_turns = max(_CHORE_US // (2 * period_us), 1)
        self._until_chore = 0
        self._restart_misses = max(min(timeout_us, _RESTART_US) // period_us, 2)
        # Missed replies in a row. It starts at 1 so that the first request writes speeds, as the
        # drive may still be moving.
        self._misses = 1

    def poll(self) -> int:
        size = self.uart.any()
        if size:
            size = self.uart.readinto(self._received, min(size, _READ_BYTES)) or 0
        request = self._sent
        at = request.find_reply(self._received, size)
        if self._setup_done < len(self._setup) and request is self._setup[self._setup_done]:
            self._note_setup_reply(at >= 0)
        if at < 0:
            if self._misses < self._restart_misses:
                self._misses += 1
            else:
                self._set_up_again()
            return 0
        self._misses = 0
        flags = self._take(request.register, at + 3)
        return flags if self.setup_errors & SETUP_REFUSED else flags | MOTOR_HEARD

    def send(self, left_counts_s: int, right_counts_s: int) -> None:
        stopping = self._moving and not (left_counts_s or right_counts_s)
        if self._misses or stopping:
            self._write_speeds(left_counts_s, right_counts_s)
        elif self._sent is not self._counts:
            self._write(self._counts)
        elif self._until_chore:
            self._until_chore -= 1
            self._write_speeds(left_counts_s, right_counts_s)
        elif self._setup_done < len(self._setup):
            self._until_chore = 1 if self._moving else 0
            self._write(self._setup[self._setup_done])
        else:
            self._until_chore = self._chore_turns
            self._write(self._chores[self._next_chore])
            self._next_chore = (self._next_chore + 1) % len(self._chores)

    def stop(self) -> None:
        self._write_speeds(0, 0)

    def _note_setup_reply(self, answered: bool) -> None:
        self._tries = min(self._tries + 1, _TRIES)
        # Older drives lack the register for steps per rpm. They take whole rpm.
        if answered or (self._tries == _TRIES and self._sent.register == _STEPS_PER_RPM):
            self._setup_done += 1
            self._tries = 0
            self.setup_errors &= ~SETUP_REFUSED
        elif self._tries == _TRIES:
            self.setup_errors |= SETUP_REFUSED

    def _write_speeds(self, left_counts_s: int, right_counts_s: int) -> None:
        self._moving = left_counts_s != 0 or right_counts_s != 0
        left = self._left_rpm.round(left_counts_s, self.counts_per_1000_revs, self._steps_per_rpm)
        right = self._right_rpm.round(
            right_counts_s, self.counts_per_1000_revs, self._steps_per_rpm
        )
        pack_into(">hh", self._speeds.frame, 7, left, right)
        self._speeds.seal()
        self._write(self._speeds)

    def _write(self, request: _Request) -> None:
        self._sent = request
        self.uart.write(request.frame, len(request.frame))

    def _take(self, register: int, at: int) -> int:
        """Use a reply whose values start there. Returns COUNTS_VALID if they were the counts."""
        received = self._received
        if register == _FAULTS:
            self.status = read_half(received, at) | read_half(received, at + 2)
            self.left = read_word(received, at + 4)
            self.right = read_word(received, at + 8)
            return COUNTS_VALID
        if register == _STEPS_PER_RPM:
            self._steps_per_rpm = clamp(read_half(received, at), 1, 10)
        elif register == _VOLTAGE:
            self.battery_mv = 10 * read_half(received, at)
            self.setup_errors &= ~SETUP_STOPPED
            left, right = received[at + 2] & 0xC0, received[at + 3] & 0xC0
            is_stopped = left | right == _EMERGENCY_STOPPED
            if is_stopped:
                self.setup_errors |= SETUP_STOPPED
            # It stays stopped or released until it is enabled again, which waits for zero speeds.
            if (is_stopped or left == _RELEASED or right == _RELEASED) and not self._moving:
                self._setup_done = min(self._setup_done, len(self._setup) - 1)
        elif register == _MODE and self._sent.frame[1] == _READ:  # noqa: SIM102
            if read_half(received, at) != _SPEED_MODE:
                self._set_up_again()
        return 0

    def _set_up_again(self) -> None:
        self._setup_done = self._until_chore = 0
