"""Gathers the bytes of a device that sends frames without being asked."""

from trundle.buffers import copy
from trundle.compat import TYPE_CHECKING, const

if TYPE_CHECKING:
    from trundle.drivers.base import Uart

_READ_BYTES = const(128)  # more than comes in the longest period
_MOST_READS = const(8)  # enough to empty a UART's buffer; a flood must not hold up the tick


class Receiver:
    """`data[at:end]` is unread. Before the next `fill`, move `at` past every whole frame."""

    def __init__(self, uart: "Uart", frame_bytes: int) -> None:
        self._uart = uart
        self._more = bytearray(_READ_BYTES)
        # The bytes of two frames hold one whole frame, wherever they were cut.
        self.data = bytearray(2 * frame_bytes + _READ_BYTES)
        self.at = 0
        self.end = 0

    def fill(self) -> None:
        """Read what has arrived. After a late tick, old bytes are dropped so as not to seem new."""
        for _ in range(_MOST_READS):
            size = self._uart.any()
            if size and self.at == self.end:  # Nothing is left to keep, which saves a copy.
                size = self.end = self._uart.readinto(self.data, min(size, _READ_BYTES)) or 0
                self.at = 0
            elif size:
                size = self._uart.readinto(self._more, min(size, _READ_BYTES)) or 0
                kept = min(self.end - self.at, len(self.data) - _READ_BYTES)
                copy(self.data, 0, self.data, self.end - kept, kept)
                self.end = copy(self.data, kept, self._more, 0, size)
                self.at = 0
            if size < _READ_BYTES:
                return

    def half(self, offset: int) -> int:
        """The signed little-endian 16-bit word that is this far into what is unread."""
        at = self.at + offset
        return ((self.data[at + 1] ^ 0x80) << 8 | self.data[at]) - 0x8000
