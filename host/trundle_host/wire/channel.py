"""Turns the board's frames into records.

It puts the stream in order, and tracks what to acknowledge.
"""

import struct
from binascii import crc_hqx

from trundle.link import wire
from trundle_host.errors import LinkError
from trundle_host.wire.records import OWN_LAYOUT, RecordLayout, is_whole, words_of

_END = bytes([wire.END])
_ESCAPE = bytes([wire.ESCAPE])
_FLIPPED = [bytes([byte ^ 0x20]) for byte in range(256)]
_ONES = 0xFFFF  # The CRC starts as this, and is sent inverted.
_LONGEST_FRAME = 1 << 16
_KEPT_NOISE = 4096


def seal(kind: int, offset: int, body: bytes = b"", version: int = wire.VERSION) -> bytes:
    """Encode a frame for the board, with its checksum and its delimiters."""
    frame = bytearray(struct.pack("<BH", version << 4 | kind, offset) + body + bytes(wire.CRC_SIZE))
    out = bytearray(2 * len(frame) + 2)
    return bytes(out[: wire.encode(frame, len(frame) - wire.CRC_SIZE, out)])


def unseal(sealed: bytes) -> bytes:
    """What came between two delimiters, without its checksum. It is empty if that is wrong.

    The board's `wire.unstuff` works a byte at a time, which is slow on CPython.
    """
    frame, *escaped = sealed.split(_ESCAPE)
    if escaped:
        frame += b"".join([_FLIPPED[part[0]] + part[1:] for part in escaped if part])
    frame, crc = frame[: -wire.CRC_SIZE], frame[-wire.CRC_SIZE :]
    is_sound = crc_hqx(frame, _ONES) ^ _ONES == int.from_bytes(crc, "big")
    return frame if is_sound and len(frame) >= wire.HEAD_SIZE else b""


class Channel:
    def __init__(self, where: str, offset: int) -> None:
        self._where = where
        self.offset = offset  # of the next byte that is wanted
        self.urgent = False  # the board is waiting for an acknowledgement
        self.gap = False  # bytes have come from beyond `offset`
        self.stranger = False  # the board does not know this session
        self.crash: str | None = None  # the traceback with which its loop ended
        self.bad_frames = 0
        # These are the latest bytes that were not a frame, such as a REPL's output.
        self.noise = b""
        self.layout = OWN_LAYOUT
        self._partial = b""
        self._stream = bytearray()

    def receive(self, data: bytes) -> list[bytes]:
        """The records that `data` completes. Raises for a board of another protocol."""
        *frames, partial = (self._partial + data).split(_END)
        self._partial = partial[-_LONGEST_FRAME:]
        for frame in frames:
            if frame:
                self._open(frame)
        stream = self._stream
        records = []
        at = 0
        while at + wire.RECORD_HEAD_SIZE <= len(stream):
            size = stream[at] | stream[at + 1] << 8
            if at + size > len(stream):
                break
            record = bytes(stream[at : at + size])
            if self.layout != OWN_LAYOUT and size >= wire.RECORD_HEAD_SIZE:
                record = self.layout.convert(record)
            if not is_whole(record):
                raise LinkError(f"{self._where}: the board's stream is garbled; reset the board")
            if record[2] == wire.RECORD_LAYOUT:
                self.layout = RecordLayout(*words_of(record[wire.RECORD_HEAD_SIZE :])[:2])
            else:
                records.append(record)
            at += size
        del stream[:at]
        return records

    def text(self) -> str:
        return (self.noise + self._partial).decode(errors="replace")

    def _open(self, sealed: bytes) -> None:
        frame = unseal(sealed)
        if not frame:
            self.bad_frames += 1
            self.noise = (self.noise + sealed)[-_KEPT_NOISE:]
            return
        version, kind = divmod(frame[0], 16)
        if version != wire.VERSION:
            raise LinkError(
                f"{self._where}: the board speaks protocol {version}, and this Trundle speaks "
                f"{wire.VERSION}; run `trundle flash`"
            )
        body = frame[wire.HEAD_SIZE :]
        if kind == wire.CRASH:
            self.crash = body.decode(errors="replace")
        elif kind == wire.STRANGER:
            self.stranger = True
        elif kind in (wire.DATA, wire.DATA_URGENT):
            self._take(frame[1] | frame[2] << 8, body, kind == wire.DATA_URGENT)

    def _take(self, offset: int, body: bytes, urgent: bool) -> None:
        known = (self.offset - offset) & wire.OFFSET_MASK
        if known > wire.OFFSET_MASK // 2 + 1:
            self.gap = True
            return
        self.urgent |= urgent
        if known < len(body):
            self._stream += body[known:]
            self.offset = (offset + len(body)) & wire.OFFSET_MASK
            self.gap = False
