"""The message that holds a chunk's ticks.

It is a ROS 2 message in CDR, which other tools decode by its schema. Rows of 32-bit integers are
laid out there as NumPy lays them out, so neither side copies them field by field.
"""

import struct

import numpy as np

from trundle_host.log.model import TICK, Chunk

TYPE = "trundle_msgs/msg/Ticks"
DEFINITION = "\n".join(
    [
        "uint64 first_tick",
        "float64[] t_s",
        "float64[] truth",
        "trundle_msgs/Tick[] ticks",
        "=" * 80,
        "MSG: trundle_msgs/Tick",
        *(f"int32 {name}" for name in TICK.names or ()),
        "",
    ]
)

# CDR starts with its byte order. A list is its length, and doubles start at a multiple of eight.
_LITTLE_ENDIAN = b"\0\1\0\0"
_HEAD = struct.Struct("<4sQI4x")
_LENGTH = struct.Struct("<I")
_PADDING = bytes(4)
_HEAD_OF_FORMAT_1 = struct.Struct("<QQ")


def encode(chunk: Chunk) -> bytes:
    truth = b"" if chunk.truth is None else chunk.truth.astype("<f8").tobytes()
    return b"".join(
        [
            _HEAD.pack(_LITTLE_ENDIAN, chunk.first_tick, len(chunk)),
            chunk.t_s.astype("<f8").tobytes(),
            _LENGTH.pack(len(truth) // 8),
            truth and _PADDING + truth,
            _LENGTH.pack(len(chunk)),
            chunk.ticks.tobytes(),
        ]
    )


def decode(message: bytes, stored: np.dtype[np.void], log_format: int) -> Chunk:
    """Decode one message.

    `stored` is the type of a row in this log. A damaged message raises ValueError or
    `struct.error`.
    """
    read = _read_format_1 if log_format == 1 else _read
    chunk = read(bytearray(message), stored)
    if not len(chunk) or len(chunk) != len(chunk.t_s) or not np.isfinite(chunk.t_s).all():
        raise ValueError
    if stored != TICK:
        as_stored, chunk.ticks = chunk.ticks, np.zeros(len(chunk), TICK)
        for name in set(stored.names or ()) & set(TICK.names or ()):
            chunk.ticks[name] = as_stored[name]
    return chunk


def _read(data: bytearray, stored: np.dtype[np.void]) -> Chunk:
    _, first_tick, count = _HEAD.unpack_from(data)
    t_s = np.frombuffer(data, "<f8", count, _HEAD.size).copy()  # a copy is aligned
    at = _HEAD.size + t_s.nbytes
    (doubles,) = _LENGTH.unpack_from(data, at)
    at += _LENGTH.size
    truth = None
    if doubles:
        truth = np.frombuffer(data, "<f8", doubles, at + len(_PADDING)).reshape(count, 3).copy()
        at += len(_PADDING) + truth.nbytes
    return Chunk(first_tick, t_s, np.frombuffer(data, stored, -1, at + _LENGTH.size), truth)


def _read_format_1(data: bytearray, stored: np.dtype[np.void]) -> Chunk:
    first_tick, count = _HEAD_OF_FORMAT_1.unpack_from(data)
    t_s = np.frombuffer(data, "<f8", count, _HEAD_OF_FORMAT_1.size)
    ticks = np.frombuffer(data, stored, count, _HEAD_OF_FORMAT_1.size + t_s.nbytes)
    rest = _HEAD_OF_FORMAT_1.size + t_s.nbytes + ticks.nbytes
    truth = np.frombuffer(data, "<f8", -1, rest).reshape(count, 3) if rest < len(data) else None
    return Chunk(first_tick, t_s, ticks, truth)
