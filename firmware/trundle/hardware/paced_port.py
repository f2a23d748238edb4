"""A port for a UART that blocks when its FIFO is full, and cannot say how full that is.

The FIFO empties at the baud rate, so the clock can say. What does not fit yet waits here.
"""

from trundle.buffers import copy
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST

if TYPE_CHECKING:
    from trundle.board import BaseBoard
    from trundle.drivers.base import Uart

_SPARE_BYTES = const(64)  # beyond the window, for the few frames that are sent outside it


class PacedPort:
    """Call `pump` more often than the FIFO takes to empty, or the wire is idle in between."""

    def __init__(self, port: "Uart", board: "BaseBoard", baud: int, fifo_bytes: int) -> None:
        self._port = port
        self._board = board
        self._byte_us = 10_000_000 // baud + 1
        self._queue = bytearray(board.window_bytes + _SPARE_BYTES)
        self._first = self._queued = 0
        self._piece = bytearray(fifo_bytes)
        self._busy_us = 0  # how long the FIFO needed to empty, at `_pumped_us`
        self._pumped_us = board.now_us()
        self._pacing = True

    def any(self) -> int:
        return self._port.any()

    def readinto(self, buffer: bytearray, size: int) -> int:
        return self._port.readinto(buffer, size) or 0

    def write(self, buffer: bytearray, size: int) -> int:
        """What the queue has no room for is dropped, and the host asks for it again."""
        if not self._pacing:
            return self._port.write(buffer, size) or 0
        queue = self._queue
        size = min(size, len(queue) - self._queued)
        end = (self._first + self._queued) % len(queue)
        before_wrap = min(size, len(queue) - end)
        copy(queue, end, buffer, 0, before_wrap)
        copy(queue, 0, buffer, before_wrap, size - before_wrap)
        self._queued += size
        self.pump()
        return size

    def pump(self) -> None:
        if not self._queued:
            return
        busy_us = self._busy_us - ((self._board.now_us() - self._pumped_us) & LARGEST)
        room = len(self._piece) - 1 - max(busy_us, 0) // self._byte_us
        if room <= 0:
            return
        written = self._pass_on(room)
        # The write may have been delayed, so its bytes are counted from when it ended.
        now_us = self._board.now_us()
        busy_us = self._busy_us - ((now_us - self._pumped_us) & LARGEST)
        self._busy_us = max(busy_us, 0) + written * self._byte_us
        self._pumped_us = now_us

    def stop_pacing(self) -> None:
        """From now on a write may block, so that a long traceback arrives whole."""
        while self._queued:
            self._pass_on(len(self._piece))
        self._pacing = False

    def _pass_on(self, most: int) -> int:
        size = min(most, self._queued, len(self._queue) - self._first)
        copy(self._piece, 0, self._queue, self._first, size)
        self._port.write(self._piece, size)
        self._first = (self._first + size) % len(self._queue)
        self._queued -= size
        return size
