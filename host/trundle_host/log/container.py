"""The messages of an MCAP file, read so that a cut-off end and a damaged middle are told apart."""

import io
import mmap
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Message
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC

# The limit in bytes holds before and after unpacking. A real chunk has a few thousand.
LARGEST_CHUNK = 64 << 20

_RECORD = struct.Struct("<BQ")
_COMPRESSION = b"\x04\x00\x00\x00zstd"
_COMPRESSION_AT = _RECORD.size + 28  # within a chunk: after two times, a size and a checksum


class Damage(NamedTuple):
    offset: int


class Batch(NamedTuple):
    """The messages of one chunk whose checksum held, each with its topic."""

    offset: int
    messages: list[tuple[str, Message]]


def is_mcap(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(len(MCAP0_MAGIC)) == MCAP0_MAGIC


def is_closed(file: BinaryIO) -> bool:
    """Whether its writer got as far as the closing magic."""
    if file.seek(0, io.SEEK_END) < 2 * len(MCAP0_MAGIC):
        return False
    file.seek(-len(MCAP0_MAGIC), io.SEEK_END)
    return file.read() == MCAP0_MAGIC


def batches(file: BinaryIO) -> Iterator[Batch | Damage]:
    """Read the chunks in order.

    A part that cannot be read is `Damage` if a valid chunk follows it, and otherwise it is taken
    for a cut-off end.
    """
    topics: dict[int, str] = {}
    size = file.seek(0, io.SEEK_END)
    offset: int | None = len(MCAP0_MAGIC)
    while offset is not None and offset + _RECORD.size <= size:
        file.seek(offset)
        opcode, length = _RECORD.unpack(file.read(_RECORD.size))
        end = offset + _RECORD.size + length
        if opcode == Opcode.CHUNK and (records := _chunk_at(file, offset)) is not None:
            topics.update((r.id, r.topic) for r in records if isinstance(r, Channel))
            messages = [r for r in records if isinstance(r, Message)]
            yield Batch(offset, [(topics.get(m.channel_id, ""), m) for m in messages])
            offset = end
        elif opcode in (Opcode.HEADER, Opcode.MESSAGE_INDEX) and end <= size:
            offset = end
        else:
            after = _next_chunk(file, offset)
            if after is not None:
                yield Damage(offset)
            offset = after


def _chunk_at(file: BinaryIO, offset: int) -> list[object] | None:
    file.seek(offset)
    opcode, length = _RECORD.unpack(file.read(_RECORD.size))
    if opcode != Opcode.CHUNK or length > LARGEST_CHUNK:
        return None
    body = io.BytesIO(file.read(length))
    try:
        chunk = Chunk.read(ReadDataStream(body))
        if body.tell() != length or not _is_bounded(chunk):
            return None
        return list(breakup_chunk(chunk, validate_crc=True))
    except Exception:  # The library and each decompressor have errors of their own.
        return None


def _is_bounded(chunk: Chunk) -> bool:
    """Whether it is safe to unpack. The decompressor would allocate any size that zstd states."""
    if chunk.compression == "zstd" and zstandard.frame_content_size(chunk.data) > LARGEST_CHUNK:
        return False
    return chunk.compression in ("zstd", "") and chunk.uncompressed_size <= LARGEST_CHUNK


def _next_chunk(file: BinaryIO, after: int) -> int | None:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        mark = after + _COMPRESSION_AT
        while (mark := data.find(_COMPRESSION, mark + 1)) >= 0:
            if _chunk_at(file, mark - _COMPRESSION_AT) is not None:
                return mark - _COMPRESSION_AT
    return None
