"""The bytes of the host link, for both of its ends. docs/protocol.md describes them."""

from trundle.compat import const, micropython, ptr8, ptr32
from trundle.crc import crc16
from trundle.link.packing import TICK_SIZE as TICK_SIZE

VERSION = const(2)

END = const(0x7E)
ESCAPE = const(0x7D)
_INTERRUPT = const(0x03)  # It is always escaped, so that MicroPython never sees a Ctrl-C.
_FLIP = const(0x20)

# A frame is a head byte (version × 16 + kind), a 16-bit stream offset, a body and a CRC.
HEAD_SIZE = const(3)
CRC_SIZE = const(2)
OFFSET_MASK = const(0xFFFF)

# The CRC starts as ones and is sent inverted. Otherwise two frames that had lost the END between
# them, or a frame with a zero added, would pass for one valid frame.
_ONES = const(0xFFFF)
_SOUND = const(0x1D0F)  # The CRC over a valid frame and its own CRC.

# Frames from the host. Their offset acknowledges the stream up to there.
HELLO = const(1)
ACK = const(2)
RESEND = const(3)
COMMAND = const(4)
REPLAY = const(5)
BEAT = const(6)  # an ACK that also says that the program in command is alive; see RELAY

# Frames from the board.
DATA = const(8)
DATA_URGENT = const(9)  # acknowledge at once: the board can send little more until then
STRANGER = const(10)  # it has no session with this host, or speaks another version
CRASH = const(11)

# The board's stream is a row of records, each led by its size, kind and a request's number.
RECORD_HEAD = "<HBB"
RECORD_HEAD_SIZE = const(4)
RECORD_TICK = const(1)
RECORD_ANSWER = const(2)  # a tick that took the host's command
RECORD_HOLE = const(3)
RECORD_REPLY = const(4)  # to a request that no tick took
RECORD_STATUS = const(5)
RECORD_CONFIG = const(6)
RECORD_LAYOUT = const(7)  # the size of a tick's fixed part, and the number of status words
RECORD_RUNNING = const(8)  # the configuration of the present core

# Requests that the loop serves itself. Lower codes are the core's commands.
QUERY = const(64)
SET_ORIGIN = const(65)
RECALL = const(66)
RELAY = const(67)  # this host passes on the commands of others, so only BEAT is a heartbeat

# Why the loop refused a request, beyond the core's reasons.
REFUSED_NOT_CONFIGURED = const(64)
REFUSED_NO_MEMORY = const(65)
REFUSED_PROGRAM_RUNNING = const(66)
REFUSED_REPLAYING = const(67)
REFUSED_SLOW_BAUD = const(68)
REFUSED_SHORT_TIMEOUT = const(69)
REFUSED_OTHER_DRIVER = const(70)  # The settings and the board disagree about bare motors.


def encode(frame: bytearray, size: int, out: bytearray) -> int:
    """Seal frame[:size], which has room for its CRC, into `out`. Returns the size on the wire."""
    return seal(frame, size, frame, 0, 0, out)


def checked_size(frame: bytearray, size: int) -> int:
    """The size without the CRC of a frame that `unstuff` has filled, or 0 if it is not sound."""
    if not HEAD_SIZE + CRC_SIZE <= size <= len(frame) or crc16(frame, 0, size, _ONES) != _SOUND:
        return 0
    return size - CRC_SIZE


def seal(
    head: bytearray, size: int, body: "bytes | bytearray", start: int, end: int, out: bytearray
) -> int:
    """`encode` for head[:size] + body[start:end], so that the body need not be copied first."""
    crc = crc16(body, start, end, crc16(head, 0, size, _ONES)) ^ _ONES
    head[size] = crc >> 8
    head[size + 1] = crc & 0xFF
    out[0] = END
    at = _stuff(out, 1, head, 0, size)
    at = _stuff(out, at, body, start, end)
    at = _stuff(out, at, head, size, size + CRC_SIZE)
    out[at] = END
    return at + 1


@micropython.viper
def _stuff(out: object, at: int, data: object, start: int, end: int) -> int:
    """Escape data[start:end] into `out`. Returns the index in `out` after it."""
    target = ptr8(out)
    source = ptr8(data)
    while start < end:
        byte = source[start]
        start += 1
        if byte == END or byte == ESCAPE or byte == _INTERRUPT:  # noqa: SIM109
            target[at] = ESCAPE
            at += 1
            byte ^= _FLIP
        target[at] = byte
        at += 1
    return at


@micropython.viper
def unstuff(
    frame: object, at: int, room: int, data: object, start: int, end: int, last: int
) -> int:
    """Add data[start:end] to frame[:at], without its escapes. `last` is the byte that came before.

    Returns the frame's new size, which is `room` + 1 if the frame is too long.
    """
    target = ptr8(frame)
    source = ptr8(data)
    while start < end:
        byte = source[start]
        start += 1
        if byte != ESCAPE:
            if at >= room:
                return room + 1
            target[at] = byte ^ _FLIP if last == ESCAPE else byte
            at += 1
        last = byte
    return at


@micropython.viper
def find_end(buffer: object, start: int, end: int) -> int:
    """The index of the first END in buffer[start:end], or `end`."""
    data = ptr8(buffer)
    while start < end and data[start] != END:
        start += 1
    return start


@micropython.viper
def read_words(words: object, count: int, buffer: object, at: int) -> int:
    """Little-endian words into an array. Returns 0, having stopped, at one that is no small int."""
    target = ptr32(words)
    data = ptr8(buffer)
    for index in range(count):
        top = (data[at + 3] ^ 0x80) - 0x80
        if top < -0x40 or top >= 0x40:
            return 0
        target[index] = top << 24 | data[at + 2] << 16 | data[at + 1] << 8 | data[at]
        at += 4
    return 1


@micropython.viper
def write_words(buffer: object, at: int, words: object, count: int) -> int:
    """The reverse of `read_words`. Returns the index in `buffer` after them."""
    data = ptr8(buffer)
    source = ptr32(words)
    for index in range(count):
        word = source[index]
        data[at] = word & 0xFF
        data[at + 1] = word >> 8 & 0xFF
        data[at + 2] = word >> 16 & 0xFF
        data[at + 3] = word >> 24 & 0xFF
        at += 4
    return at
