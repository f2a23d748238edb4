"""The board's half of the host link: a ring of bytes that wait until the host has them.

A USB port that is open but unread blocks a write for half a second. So the board writes only as
many bytes as the port is known to have room for. That number is the credit, and only an
acknowledgement from the host restores it.
"""

from struct import pack_into

from trundle.buffers import copy
from trundle.compat import TYPE_CHECKING, const
from trundle.link import wire
from trundle.link.wire import HEAD_SIZE, OFFSET_MASK, encode, seal

if TYPE_CHECKING:
    from trundle.board import BaseBoard
    from trundle.drivers.base import Uart

LONGEST_RECORD = const(768)  # a tick with the longest command and a full outbox

_OVERHEAD = const(12)  # of a frame on the wire, if every byte of its head and CRC is escaped
_PROBE = const(24)  # what is offered to a host that has not shown that it reads
_LOW_CREDIT = const(112)  # With less credit, the next tick's record may not fit.


class Stream:
    """Offsets count the session's bytes modulo 2^16, and run `_acked` ≤ `sent` ≤ `_head`.

    A tick may interrupt the sender. That is safe because only `commit` moves `_head`, and only
    the sender moves the other two. `restart` moves all three, so no tick may run during it.
    """

    def __init__(self, board: "BaseBoard", port: "Uart") -> None:
        self._board = board
        self._port = port
        self._size = int(board.ring_bytes)
        self._longest = board.frame_bytes - _OVERHEAD
        # A record is packed in one piece, and what overhangs the ring is then moved to its start.
        self.ring = bytearray(self._size + LONGEST_RECORD)
        self._frame = bytearray(HEAD_SIZE + wire.CRC_SIZE)  # its body stays in the ring
        self._byte = bytearray(1)
        self._window = int(board.window_bytes)
        # No frame is longer than the credit, which is at most the window, before it is escaped.
        self._out = bytearray(2 * min(board.frame_bytes, self._window))
        self._burst = int(board.burst_bytes)
        self._head = self.sent = self._acked = self._credit = 0
        self._probing = False
        self.at = 0  # where in `ring` the next record goes
        self._capacity = 0  # Nothing is kept until a host has said hello.

    def room(self) -> int:
        return self._capacity - ((self._head - self._acked) & OFFSET_MASK)

    def fall_silent(self) -> None:
        """Send nothing until `restart`, because what the ring holds is for an earlier host."""
        self._credit = 0

    def restart(self, offset: int) -> None:
        self._head = self._acked = offset
        self.at = offset % self._size
        self._capacity = self._size
        self.rewind()

    def commit(self, size: int) -> None:
        """Take in the record that was packed at `at`."""
        end = self.at + size
        if end >= self._size:
            end -= self._size
            copy(self.ring, 0, self.ring, self._size, end)
        self.at = end
        self._head = (self._head + size) & OFFSET_MASK

    def acknowledge(self, offset: int) -> None:
        freed = (offset - self._acked) & OFFSET_MASK
        if not freed or freed > (self._head - self._acked) & OFFSET_MASK:
            return
        if freed >= (self.sent - self._acked) & OFFSET_MASK:
            self.sent = offset
            self._credit = self._window
            self._probing = False
        elif not self._probing:
            self._credit += freed
        self._acked = offset

    def rewind(self) -> None:
        """Send again all that is unacknowledged, starting with a probe."""
        self.sent = self._acked
        self._credit = _PROBE
        self._probing = True

    def send_burst(self) -> None:
        """Call this once a tick. It sends at most `burst_bytes`, which a slow port can take."""
        self._burst = self._board.burst_bytes
        self.send()

    def unsent(self) -> int:
        """The bytes that wait for the host to acknowledge earlier ones."""
        return (self._head - self.sent) & OFFSET_MASK

    def send(self) -> None:
        unsent = self.unsent()
        while unsent:
            credit = min(self._credit, self._burst)
            if credit < _PROBE:
                return
            start = self.sent % self._size
            size = min(unsent, self._size - start, self._longest, credit - _OVERHEAD)
            wire_size = self._seal(start, size)
            if wire_size > credit:
                size = (credit - _OVERHEAD) // 2  # fits even if every byte is escaped
                wire_size = self._seal(start, size)
            self.sent = (self.sent + size) & OFFSET_MASK
            self._credit -= wire_size
            self._burst -= wire_size
            unsent -= size
            if self._probing:
                self._offer(wire_size)
            else:
                self._port.write(self._out, wire_size)

    def send_aside(self, kind: int) -> None:
        """A frame outside the stream, which is sent once and only as far as the port has room."""
        pack_into("<BH", self._frame, 0, wire.VERSION << 4 | kind, 0)
        self._offer(encode(self._frame, HEAD_SIZE, self._out))

    def send_last_words(self, text: bytes) -> None:
        """Send a crash report. Stop the motors first, as this allocates and may block."""
        self.send()
        pack_into("<BH", self._frame, 0, wire.VERSION << 4 | wire.CRASH, 0)
        out = bytearray(2 * len(text) + _OVERHEAD)
        self._port.write(out, seal(self._frame, HEAD_SIZE, text, 0, len(text), out))

    def _seal(self, start: int, size: int) -> int:
        frame = self._frame
        kind = wire.DATA_URGENT if self._credit - size < _LOW_CREDIT else wire.DATA
        pack_into("<BH", frame, 0, wire.VERSION << 4 | kind, self.sent)
        return seal(frame, HEAD_SIZE, self.ring, start, start + size, self._out)

    def _offer(self, size: int) -> None:
        for index in range(size):
            if not self._board.writable(self._port):
                return
            self._byte[0] = self._out[index]
            self._port.write(self._byte, 1)
