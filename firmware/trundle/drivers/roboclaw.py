"""Basicmicro's RoboClaw, by packet serial. M1 is the left wheel and M2 the right.

A tick makes one write, with at most one chore, then the speeds, and then a request for the counts.
A chore is an occasional command, such as reading the battery or setting the timeout. Replies have
no framing, but come in the order of the requests, so they are read from the end of whatever has
arrived. That way one lost or late byte costs one tick and never shifts the next.
"""

from struct import pack

from trundle.codes import COUNTS_VALID, MOTOR_HEARD
from trundle.compat import TYPE_CHECKING, const
from trundle.crc import crc16
from trundle.drivers.base import (
    DRIVER_ROBOCLAW,
    SETUP_FACTORY_GAINS,
    SETUP_NO_COUNTS,
    SETUP_REFUSED,
    UNKNOWN,
    BaseDriver,
    read_half,
    read_word,
    seal_speeds,
)

if TYPE_CHECKING:
    from trundle.drivers.base import Uart

_SET_TIMEOUT = const(14)
_READ_BATTERY = const(24)
_SET_SPEEDS = const(37)
_READ_LEFT_LOOP = const(55)
_READ_RIGHT_LOOP = const(56)
_READ_COUNTS = const(78)
_READ_STATUS = const(90)

_ACK = const(0xFF)
_COUNTS_BYTES = const(10)
_READ_BYTES = const(96)
_GAP_US = const(10_000)  # the silence after which a RoboClaw drops a partial packet
_CHORE_US = const(100_000)
_MISSES_BEFORE_GAP = const(3)
_TIMEOUT_STEP_US = const(100_000)
_REFUSALS = const(5)  # This many refusals in a row cannot be noise on the wire.


class _Request:
    """The bytes of one tick, with one chore or none in front."""

    def __init__(self, address: int, chore: bytes, reply_bytes: int) -> None:
        routine = pack(">BBiiHBB", address, _SET_SPEEDS, 0, 0, 0, address, _READ_COUNTS)
        self.data = bytearray(chore + routine)
        self.size = len(self.data)
        self.speeds_at = len(chore) + 2
        self.chore = chore[1] if chore else 0
        self.reply_bytes = reply_bytes
        self.seed = crc16(chore, 0, len(chore), 0)  # a reply's CRC covers its question too


def _timeout_steps(timeout_us: int) -> int:
    return min((timeout_us + _TIMEOUT_STEP_US - 1) // _TIMEOUT_STEP_US, 255)


def _is_factory_loop(reply: bytearray, at: int) -> bool:
    """P 1, I 0.5, D 0.25 and QPPS 44,000, which older firmware comes with."""
    return (
        read_word(reply, at) == 0x1_0000
        and read_word(reply, at + 4) == 0x8000
        and read_word(reply, at + 8) == 0x4000
        and read_word(reply, at + 12) == 44_000
    )


class Driver(BaseDriver):
    EXCHANGE_BYTES = 29  # arming 5, speeds 12, asking 2, counts 10; the acknowledgements overlap
    BAUDS = (2400, 9600, 19_200, 38_400, 57_600, 115_200, 230_400, 460_800)
    CODE = DRIVER_ROBOCLAW

    @staticmethod
    def stops_after_us(timeout_us: int) -> int:
        return _timeout_steps(timeout_us) * _TIMEOUT_STEP_US

    def __init__(self, uart: "Uart", period_us: int, timeout_us: int, address: int) -> None:
        super().__init__(uart, period_us, timeout_us, address)
        arm = bytes((address, _SET_TIMEOUT, _timeout_steps(timeout_us)))
        self._arm = _Request(address, arm + pack(">H", crc16(arm, 0, 3, 0)), 1)
        self._plain = _Request(address, b"", 0)
        self._chores = (
            _Request(address, bytes((address, _READ_STATUS)), 6),
            _Request(address, bytes((address, _READ_BATTERY)), 4),
            _Request(address, bytes((address, _READ_LEFT_LOOP)), 18),
            _Request(address, bytes((address, _READ_RIGHT_LOOP)), 18),
            self._arm,
        )
        self._speeds_seed = crc16(bytes((address, _SET_SPEEDS)), 0, 2, 0)
        self._counts_seed = crc16(bytes((address, _READ_COUNTS)), 0, 2, 0)
        self._received = bytearray(_READ_BYTES)
        self._sent = self._arm
        self._armed = False
        self._misses = 0
        self._gap_ticks = (_GAP_US + period_us * 4 // 5) // period_us  # beyond an exchange
        self._quiet_ticks = 0
        self._chore_ticks = _CHORE_US // period_us
        self._until_chore = 0
        self._next_chore = 0
        self._left_top_counts_s = UNKNOWN
        self._left_is_factory = False
        self._refusals = 0

    def poll(self) -> int:
        uart = self.uart
        received = self._received
        size = uart.any()
        if size:
            size = uart.readinto(received, min(size, _READ_BYTES)) or 0
        at = size - _COUNTS_BYTES
        if at < 0 or crc16(received, at, size, self._counts_seed):
            self._missed()
            return 0
        self.left = read_word(received, at)
        self.right = read_word(received, at + 4)
        self._misses = 0
        acknowledged = at > 0 and received[at - 1] == _ACK
        if acknowledged and self._sent.chore:
            self._take_chore(at - 1)
        if self._armed:
            self._refusals = 0
            self.setup_errors &= ~SETUP_REFUSED
            return COUNTS_VALID | MOTOR_HEARD if acknowledged else COUNTS_VALID
        # The controller has not acknowledged its timeout, so it might not stop by itself. It is
        # therefore reported as silent.
        if self._refusals < _REFUSALS:
            self._refusals += 1
        else:
            self.setup_errors |= SETUP_REFUSED
        return COUNTS_VALID

    def send(self, left_counts_s: int, right_counts_s: int) -> None:
        if not self._armed:
            if self._quiet_ticks:
                self._quiet_ticks -= 1
                return
            if self._misses == _MISSES_BEFORE_GAP and not (left_counts_s or right_counts_s):
                # Older firmware may drop all that follows a command that it does not know. One
                # request without the timeout command tells that case from a broken wire.
                request = self._plain
            else:
                request = self._arm
        elif self._until_chore:
            self._until_chore -= 1
            request = self._plain
        else:
            request = self._choose_chore(left_counts_s or right_counts_s)
        self._sent = request
        data = request.data
        seal_speeds(data, request.speeds_at, left_counts_s, right_counts_s, self._speeds_seed)
        self.uart.write(data, request.size)

    def stop(self) -> None:
        self._quiet_ticks = 0
        self.send(0, 0)

    def _missed(self) -> None:
        """After a miss, set the timeout again. After several, pause to end a partial packet."""
        self._armed = False
        if not self._quiet_ticks:
            self._misses += 1
            if self._misses > _MISSES_BEFORE_GAP:
                self._misses = 0
                self._quiet_ticks = self._gap_ticks

    def _choose_chore(self, moving: int) -> _Request:
        request = self._chores[self._next_chore]
        self._next_chore = (self._next_chore + 1) % len(self._chores)
        self._until_chore = self._chore_ticks
        if moving and request.reply_bytes > _COUNTS_BYTES:
            return self._plain  # a speed loop's reply could make the counts late on a slow wire
        return request

    def _take_chore(self, end: int) -> None:
        request = self._sent
        received = self._received
        at = end - request.reply_bytes
        chore = request.chore
        if at < 0:
            return
        if chore == _SET_TIMEOUT:
            self._armed = received[at] == _ACK
        elif crc16(received, at, end, request.seed):
            return
        elif chore == _READ_STATUS:
            self.warnings = read_half(received, at)
            self.status = read_half(received, at + 2)
            self.setup_errors &= ~SETUP_NO_COUNTS
            if self.left == 0 or self.right == 0:
                self.setup_errors |= SETUP_NO_COUNTS
        elif chore == _READ_BATTERY:
            self.battery_mv = 100 * read_half(received, at)
        else:
            has_gains = read_word(received, at) or read_word(received, at + 4)
            top_counts_s = read_word(received, at + 12) if has_gains else 0
            is_factory = _is_factory_loop(received, at)
            if chore == _READ_LEFT_LOOP:
                self._left_top_counts_s = top_counts_s
                self._left_is_factory = is_factory
            else:
                self.top_counts_s = min(self._left_top_counts_s, top_counts_s)
                self.setup_errors &= ~SETUP_FACTORY_GAINS
                if is_factory or self._left_is_factory:
                    self.setup_errors |= SETUP_FACTORY_GAINS
