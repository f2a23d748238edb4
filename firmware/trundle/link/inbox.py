"""The host's half of the host link: frames in, and at most one request held for the loop."""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import wrap_add
from trundle.link import wire
from trundle.link.wire import checked_size, find_end, unstuff

if TYPE_CHECKING:
    from trundle.board import BaseBoard
    from trundle.drivers.base import Uart
    from trundle.link.stream import Stream

NO_SESSION = const(-1)
BODY = const(4)  # where a request starts in its frame: after the head and the request's number


class Inbox:
    """While `request` is set, `frame[BODY:size]` is its body and nothing more is read."""

    def __init__(self, board: "BaseBoard", port: "Uart", stream: "Stream") -> None:
        self._port = port
        self._any = port.any  # looked up once, as it is called several times a tick
        self._stream = stream
        self._chunk = bytearray(min(board.frame_bytes, board.read_bytes))
        self._at = self._end = 0  # what is unread of the chunk
        self.frame = bytearray(int(board.frame_bytes))
        self._filled = 0
        self._last_byte = 0  # A read may end between an escape and its byte.
        self.size = 0
        self.request = 0  # HELLO, COMMAND or REPLAY
        self.sequence = 0  # of the latest request
        self.session = NO_SESSION  # Its low 16 bits are the offset at which its stream starts.
        self._heard = False
        self._relayed = False  # the host has sent RELAY
        self.bad_frames = 0
        self.resends = 0

    def take_request(self) -> int:
        """Its kind. Its body stays in `frame` until the next `receive`."""
        kind = self.request
        self.request = 0
        return kind

    def take_heard(self) -> bool:
        """Whether the host has shown that it is alive, since this was last asked."""
        heard = self._heard
        self._heard = False
        return heard

    def expect_beats(self) -> None:
        """From now on only a BEAT shows that this host is alive."""
        self._relayed = True

    def receive(self) -> bool:
        """Take in what one read gives. Returns whether there was anything."""
        if self.request:
            return False
        chunk = self._chunk
        at = self._at
        end = self._end
        if at >= end:
            waiting = self._any()
            if not waiting:
                return False
            at = 0
            end = self._end = self._port.readinto(chunk, min(waiting, len(chunk))) or 0
        while at < end and not self.request:
            stop = find_end(chunk, at, end)
            frame = self.frame
            filled = unstuff(frame, self._filled, len(frame), chunk, at, stop, self._last_byte)
            self._last_byte = chunk[min(stop, end - 1)]
            self._filled = filled if stop == end else 0
            if stop < end and filled:
                self._open(filled)
            at = stop + 1
        self._at = at
        return True

    def _open(self, filled: int) -> None:
        frame = self.frame
        size = checked_size(frame, filled)
        version = frame[0] >> 4
        kind = frame[0] & 0x0F
        if not size:
            self.bad_frames = wrap_add(self.bad_frames, 1)
            return
        if kind >= wire.DATA:
            return  # This is an echo of the board's own frame. Answering it would never end.
        offset = frame[1] | frame[2] << 8
        if version == wire.VERSION and kind == wire.HELLO and size == BODY:
            self._greet(offset, frame[3])
        elif version != wire.VERSION or self.session == NO_SESSION:
            self._stream.send_aside(wire.STRANGER)
        else:
            if kind == wire.BEAT or not self._relayed:
                self._heard = True
            self._stream.acknowledge(offset)
            if kind == wire.RESEND:
                self.resends = wrap_add(self.resends, 1)
                self._stream.rewind()
            elif wire.COMMAND <= kind <= wire.REPLAY and size > BODY and self._is_new(frame[3]):
                self.request = kind
                self.sequence = frame[3]
                self.size = size

    def _greet(self, offset: int, sequence: int) -> None:
        session = sequence << 16 | offset
        if session == self.session:
            self._stream.rewind()
            return
        self.session = session
        self._relayed = False
        self.sequence = sequence
        self.request = wire.HELLO
        self._stream.fall_silent()

    def _is_new(self, sequence: int) -> bool:
        """Whether a request is new: neither a repeat, nor older than the latest one."""
        return 0 < (sequence - self.sequence) & 0xFF < 0x80
