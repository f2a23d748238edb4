"""A hoverboard's mainboard with hoverboard-firmware-hack-FOC, built for a UART and speed mode.

Frames are little-endian 16-bit words. They start with ABCD and end with the XOR of the rest.

    command   start  steer  speed  check
    feedback  start  steer  speed  right rpm  left rpm  [right count  left count]  battery
              temperature  LEDs  check

Feedback comes every 10 ms whether the mainboard hears us or not, so only its echo of a recent
command shows that it does. The counts are there only in hoverboard-robotics' fork.
"""

from array import array
from struct import pack_into

from trundle.codes import COUNTS_VALID, MOTOR_HEARD
from trundle.compat import TYPE_CHECKING, const, micropython, ptr8
from trundle.drivers.base import DRIVER_HOVERBOARD, SETUP_NO_COUNTS, SETUP_NO_ECHO, BaseDriver
from trundle.drivers.receiver import Receiver
from trundle.drivers.rpm import RpmRounder
from trundle.fixed import wrap_add

if TYPE_CHECKING:
    from trundle.drivers.base import Uart

_START = const(0xABCD)
_COMMAND_BYTES = const(8)
_PLAIN_BYTES = const(18)
_COUNTED_BYTES = const(22)
_MODULUS = const(9000)
_TOP_RPM = const(500)  # Steer is the difference of the two speeds, and must be within ±1000.
_ECHO_US = const(40_000)  # The echo of a command comes within this time plus one tick.
_DEAF_FRAMES = const(5)


@micropython.viper
def _feedback_size(buffer: object, at: int) -> int:
    """The size of the valid frame that starts there, or 0. It looks at 22 bytes."""
    data = ptr8(buffer)
    if data[at] | data[at + 1] << 8 != _START:
        return 0
    check = 0
    for index in range(at, at + _PLAIN_BYTES, 2):
        check ^= data[index] | data[index + 1] << 8
    at += _PLAIN_BYTES
    after = data[at] | data[at + 1] << 8
    # The first 18 bytes of a 22-byte frame can pass the check by chance. So a frame counts as a
    # short one only if the next frame starts right after it.
    if check == 0 and after == _START:
        return _PLAIN_BYTES
    return _COUNTED_BYTES if check ^ after == data[at + 2] | data[at + 3] << 8 else 0


def _follow(total: int, old: int, new: int) -> int:
    """Add to `total` how far a count has moved, the short way round."""
    return wrap_add(total, (new - old + _MODULUS // 2) % _MODULUS - _MODULUS // 2)


class Driver(BaseDriver):
    EXCHANGE_BYTES = _COMMAND_BYTES + 1  # an idle byte ends a command
    FRAME_GAP_US = 2000
    COUNTS_FROM = "controller"
    CODE = DRIVER_HOVERBOARD

    @staticmethod
    def stops_after_us(timeout_us: int) -> int:
        return 800_000  # SERIAL_TIMEOUT, which is fixed when its firmware is built

    @staticmethod
    def shortest_timeout_us(period_us: int) -> int:
        return _ECHO_US + period_us

    def __init__(self, uart: "Uart", period_us: int, timeout_us: int, address: int) -> None:
        super().__init__(uart, period_us, timeout_us, address)
        self._receiver = Receiver(uart, _COUNTED_BYTES)
        self._command = bytearray(_COMMAND_BYTES)
        self._left_rpm = RpmRounder(_TOP_RPM)
        self._right_rpm = RpmRounder(_TOP_RPM)
        self._left_count = self._right_count = 0  # as the mainboard gave them
        self._recent = array("i", [0] * 2 * (_ECHO_US // period_us + 2))  # steer, speed, steer…
        self._oldest = 0
        self._wrong_echoes = 0

    def poll(self) -> int:
        receiver = self._receiver
        receiver.fill()
        flags = 0
        while receiver.at + _COUNTED_BYTES <= receiver.end:
            size = _feedback_size(receiver.data, receiver.at)
            if size:
                self.battery_mv = 10 * receiver.half(size - 8)
                flags = self._take_counts(size) | self._take_echo()
            receiver.at += size or 1
        return flags

    def send(self, left_counts_s: int, right_counts_s: int) -> None:
        left_rpm = self._left_rpm.round(left_counts_s, self.counts_per_1000_revs, 1)
        right_rpm = self._right_rpm.round(right_counts_s, self.counts_per_1000_revs, 1)
        # Its mixer rounds speed ± steer / 2 down, so rounding up here gives both wheels exactly.
        steer = left_rpm - right_rpm
        speed = (left_rpm + right_rpm + 1) // 2
        self._recent[self._oldest] = steer
        self._recent[self._oldest + 1] = speed
        self._oldest = (self._oldest + 2) % len(self._recent)
        check = (_START ^ steer ^ speed) & 0xFFFF
        pack_into("<HhhH", self._command, 0, _START, steer, speed, check)
        self.uart.write(self._command, _COMMAND_BYTES)

    def _take_counts(self, size: int) -> int:
        if size == _PLAIN_BYTES:
            self.setup_errors |= SETUP_NO_COUNTS
            return 0
        self.setup_errors &= ~SETUP_NO_COUNTS
        right, left = self._receiver.half(10), self._receiver.half(12)
        if not (0 <= left < _MODULUS and 0 <= right < _MODULUS):
            return 0
        self.left = _follow(self.left, self._left_count, left)
        self.right = _follow(self.right, self._right_count, right)
        self._left_count, self._right_count = left, right
        return COUNTS_VALID

    def _take_echo(self) -> int:
        steer, speed = self._receiver.half(2), self._receiver.half(4)
        recent = self._recent
        for at in range(0, len(recent), 2):
            if recent[at] == steer and recent[at + 1] == speed:
                self._wrong_echoes = 0
                if steer or speed:  # a mainboard that hears nothing echoes zeros too
                    self.setup_errors &= ~SETUP_NO_ECHO
                return MOTOR_HEARD
        if self._wrong_echoes < _DEAF_FRAMES:
            self._wrong_echoes += 1
        else:
            self.setup_errors |= SETUP_NO_ECHO
        return 0
