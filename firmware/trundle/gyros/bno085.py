"""CEVA's BNO085 in UART-RVC mode, in which it sends 19 bytes every 10 ms without being asked.

    AA AA  index  yaw  pitch  roll  3 accelerations  3 spare bytes  the sum of bytes 2 to 17

Yaw is in 0.01°, and wraps at ±180°. The sum is only one byte and the data can hold AA AA, so a
frame is believed only if its index and its yaw follow on from the one before.

Range budget: a step is at most 18,000, and times 5,329 it is under 2^27.
"""

from trundle.compat import TYPE_CHECKING, const, micropython, ptr8
from trundle.drivers.receiver import Receiver
from trundle.gyros.base import LONGEST_GAP_US, BaseGyro

if TYPE_CHECKING:
    from collections.abc import Callable

    from trundle.drivers.base import Uart

BAUD = const(115_200)

_FRAME_BYTES = const(19)
_TURN = const(36_000)
_LARGEST_STEP = const(2000)  # in one frame, at the end of the chip's range
_MOST_FRAMES = const(16)  # from one that is believed to the next


@micropython.viper
def _is_frame(buffer: object, at: int) -> bool:
    data = ptr8(buffer)
    if data[at] != 0xAA or data[at + 1] != 0xAA:
        return False
    total = 0
    for index in range(at + 2, at + _FRAME_BYTES - 1):
        total += data[index]
    valid: bool = total & 0xFF == data[at + _FRAME_BYTES - 1]
    return valid


class Gyro(BaseGyro):
    UART_BAUD = BAUD

    def __init__(self, uart: "Uart", clock: "Callable[[], int]") -> None:
        super().__init__(clock)
        self._receiver = Receiver(uart, _FRAME_BYTES)
        self._index = self._yaw = 0
        self._left_over = 0  # in 1/10,000 µrad

    def poll(self) -> int:
        now_us = self._clock()
        receiver = self._receiver
        receiver.fill()
        flags = 0
        while receiver.at + _FRAME_BYTES <= receiver.end:
            if _is_frame(receiver.data, receiver.at):
                flags |= self._take(receiver.data[receiver.at + 2], receiver.half(3), now_us)
                receiver.at += _FRAME_BYTES
            else:
                receiver.at += 1
        if self._gap_us(now_us) > LONGEST_GAP_US:
            self._lose_track(now_us)  # it may have restarted, and its yaw would then be from 0
        return flags

    def _take(self, index: int, yaw: int, now_us: int) -> int:
        step = 0
        if self._tracking:
            frames = (index - self._index) & 0xFF
            step = (yaw - self._yaw + _TURN // 2) % _TURN - _TURN // 2
            if not 0 < frames <= _MOST_FRAMES or abs(step) > frames * _LARGEST_STEP:
                return 0
        self._index = index
        self._yaw = yaw
        parts = step * 5329 + self._left_over  # 0.01° is 174.5329 µrad
        self._left_over = parts % 10_000
        return self._turn(step * 174 + parts // 10_000, now_us)
