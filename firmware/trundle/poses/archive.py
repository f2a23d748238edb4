"""The file that a pose history is saved in. Every runtime writes the same bytes.

It is the line `trundle-poses VERSION`, then integers and runs of bytes, and last the CRC-32 of all
that. Both directions stream, as a board has no room for a second copy of its history.

Errors are raised without `from`, which makes MicroPython print a warning.
"""

import os
from binascii import crc32

from trundle.compat import TYPE_CHECKING

if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable, Iterable
    from typing import IO, TypeVar

    from trundle.poses.ring import Ring

    Loaded = TypeVar("Loaded")

_NAME = b"trundle-poses "
_HEADING = _NAME + b"1\n"
_CRC_SIZE = 4
_PIECE = 512


def packed(values: "Iterable[int]") -> bytearray:
    """Integers of any size in 7 bits a byte, with the sign in the lowest bit (zigzag LEB128)."""
    data = bytearray()
    for value in values:
        value = 2 * value if value >= 0 else -2 * value - 1
        while value > 0x7F:
            data.append(value & 0x7F | 0x80)
            value >>= 7
        data.append(value)
    return data


def unpacked(data: "Iterable[int]") -> "list[int]":
    values = []
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            values.append(~(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    return values


class Writer:
    def __init__(self, file: "IO[bytes]") -> None:
        self._file = file
        self.crc = 0
        self._write(_HEADING)

    def data(self, data: "bytes | bytearray") -> None:
        self._write(len(data).to_bytes(4, "little") + data)

    def text(self, text: str) -> None:
        self.data(text.encode())

    def integers(self, values: "Iterable[int]") -> None:
        self.data(packed(values))

    def records(self, ring: "Ring") -> None:
        self.integers((ring.count, ring.refused))
        for index in range(ring.count):
            slot = ring.slot(index)
            self.integers(ring.words[slot : slot + ring.width])

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self.crc = crc32(data, self.crc)


class Reader:
    def __init__(self, file: "IO[bytes]", size: int) -> None:
        self._file = file
        self.left = size

    def data(self) -> bytes:
        size = int.from_bytes(self._file.read(4), "little")
        self.left -= 4 + size
        if self.left < 0:
            raise ValueError("it ends too soon")
        return self._file.read(size)

    def text(self) -> str:
        return self.data().decode()

    def integers(self) -> "list[int]":
        return unpacked(self.data())

    def fill(self, words: "array[int]", first: int, count: int) -> None:
        values = self.integers()
        for index in range(count):
            words[first + index] = values[index]

    def records(self, ring: "Ring") -> None:
        count, ring.refused = self.integers()
        if not 0 <= count <= ring.capacity:
            raise ValueError("it holds more poses than it has room for")
        ring.count = count
        for index in range(count):
            self.fill(ring.words, ring.slot(index), ring.width)


def replace(path: object, fill: "Callable[[IO[bytes]], None]") -> None:
    """Write a file by way of another beside it, so that a failure leaves the old one whole."""
    draft = str(path) + ".part"
    file = open(draft, "wb")  # noqa: SIM115
    try:
        with file:
            fill(file)
        getattr(os, "replace", os.rename)(draft, str(path))  # MicroPython's rename replaces
    except BaseException:
        os.remove(draft)
        raise


def write(path: object, kind: str, fill: "Callable[[Writer], None]") -> None:
    def seal(file: "IO[bytes]") -> None:
        writer = Writer(file)
        writer.text(kind)
        fill(writer)
        file.write(writer.crc.to_bytes(_CRC_SIZE, "little"))

    replace(path, seal)


def read(path: object, builders: "dict[str, Callable[[Reader], Loaded]]") -> "Loaded":
    """What the builder for the file's kind makes. Raises ValueError unless the file is whole."""
    with open(str(path), "rb") as file:
        try:
            reader = Reader(file, _checked_size(file))
            kind = reader.text()
            if kind not in builders:
                raise ValueError(f"it holds a saved {kind}, not a {' or '.join(sorted(builders))}")
            return builders[kind](reader)
        except ValueError as error:
            cause = str(error)
        except (ArithmeticError, IndexError, TypeError):
            cause = "it was not written by Trundle"
    raise ValueError(f"{path}: {cause}")


def _checked_size(file: "IO[bytes]") -> int:
    """How many bytes lie between the heading and the checksum. Leaves the file at the first."""
    left = size = file.seek(0, 2) - len(_HEADING) - _CRC_SIZE
    file.seek(0)
    heading = file.read(len(_HEADING))
    if not heading.startswith(_NAME):
        raise ValueError("it is not a saved pose history")
    crc = crc32(heading)
    while left > 0:
        crc = crc32(file.read(min(left, _PIECE)), crc)
        left -= _PIECE
    if file.read() != crc.to_bytes(_CRC_SIZE, "little"):
        raise ValueError("it is damaged or cut off")
    if heading != _HEADING:
        raise ValueError("it was saved by a newer Trundle; upgrade this one")
    file.seek(len(_HEADING))
    return size
