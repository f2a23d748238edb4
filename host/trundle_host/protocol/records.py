"""The records in the board's stream, decoded one at a time or many at once."""

import struct
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from trundle import codes, layouts
from trundle.link import wire
from trundle_host.log.model import TICK
from trundle_host.model.entries import Entry, events_in

_TICK = struct.Struct(wire.TICK_FORMAT)
_WORDS = wire.TICK_WORDS.split()
_COMMAND_WORDS_AT = wire.RECORD_HEAD_SIZE


def _columns() -> np.dtype[np.void]:
    kinds = wire.TICK_FORMAT[1:].replace("15i", "i" * 15)
    return np.dtype([(name, "<" + kind) for name, kind in zip(_WORDS, kinds, strict=True)])


_WIRE_TICK = _columns()
_STAMP = struct.Struct(f"<{struct.calcsize(wire.TICK_FORMAT.removesuffix('15i'))}xi")
_LEAST_WORDS = {
    wire.RECORD_HOLE: 1,
    wire.RECORD_REPLY: 1,
    wire.RECORD_STATUS: len(wire.STATUS_WORDS.split()),
}
_EVENT_WORDS = {code: len(layout.split()) for code, layout in layouts.EVENTS.items()}


def is_whole(record: bytes) -> bool:
    """Whether it holds all that its kind promises, which every function below relies on."""
    size = len(record)
    if size < wire.RECORD_HEAD_SIZE:
        return False
    kind = record[2]
    if kind not in (wire.RECORD_TICK, wire.RECORD_ANSWER):
        words = words_of(record[wire.RECORD_HEAD_SIZE :])
        return len(words) >= _LEAST_WORDS.get(kind, 0) and (
            kind != wire.RECORD_HOLE or words[0] > 0
        )
    if size < wire.TICK_SIZE:
        return False
    at = wire.TICK_SIZE + 4 * record[_COMMAND_WORDS_AT]
    while at + 2 <= size and record[at + 1] >= _EVENT_WORDS.get(record[at], 0):
        at += 2 + 4 * record[at + 1]
    return at == size


def words_of(data: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(data) // 4}i", data)


def tick_of(record: bytes) -> dict[str, int]:
    """The fixed part of a tick's record, by the names of `wire.TICK_WORDS`."""
    return dict(zip(_WORDS, _TICK.unpack_from(record), strict=True))


def stamp_of(record: bytes) -> int:
    stamp_us: int = _STAMP.unpack_from(record)[0]
    return stamp_us


def rows_of(records: Sequence[bytes]) -> NDArray[np.void]:
    packed = np.frombuffer(b"".join([record[: wire.TICK_SIZE] for record in records]), _WIRE_TICK)
    rows = np.empty(len(packed), TICK)
    for name in TICK.names or ():
        rows[name] = packed[name]
    return rows


def command_of(record: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{record[_COMMAND_WORDS_AT]}i", record, wire.TICK_SIZE)


def events_of(record: bytes, tick: int) -> Iterator[Entry]:
    return events_in(record[wire.TICK_SIZE + 4 * record[_COMMAND_WORDS_AT] :], tick)


def refusal_of(record: bytes) -> int:
    """Why the request that this record answers was refused, or ACCEPTED."""
    if record[2] == wire.RECORD_REPLY:
        return words_of(record[-4:])[0]
    refusals = (event for event in events_of(record, 0) if event.code == codes.EVENT_REFUSED)
    return next((event.words["why"] for event in refusals), codes.ACCEPTED)


def status_of(record: bytes) -> tuple[str, dict[str, int]]:
    """The board's name, and the words of `wire.STATUS_WORDS`."""
    names = wire.STATUS_WORDS.split()
    end = wire.RECORD_HEAD_SIZE + 4 * len(names)
    words = words_of(record[wire.RECORD_HEAD_SIZE : end])
    return record[end:].decode(errors="replace"), dict(zip(names, words, strict=True))
