"""The records in the board's stream, decoded one at a time or many at once."""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle import codes, layouts
from trundle.link import wire
from trundle_host.log.model import TICK
from trundle_host.model.entries import Entry, events_in

TICK_FORMAT = "<" + "".join(kind for _, kind, _ in layouts.TICK)
TICK_WORDS = " ".join(name for name, _, _ in layouts.TICK)
TICK_KINDS = (wire.RECORD_TICK, wire.RECORD_ANSWER)  # the records that hold a tick

_TICK = struct.Struct(TICK_FORMAT)
_WORDS = TICK_WORDS.split()
_STATUS = layouts.STATUS.split()
_STATUS_SIZE = wire.RECORD_HEAD_SIZE + 4 * len(_STATUS)
_COMMAND_WORDS_AT = wire.RECORD_HEAD_SIZE
WIRE_TICK = np.dtype([(name, "<" + kind) for name, kind, _ in layouts.TICK])
_STAMP = struct.Struct(f"<{struct.calcsize(TICK_FORMAT[: 1 + _WORDS.index('now_us')])}xi")
_LEAST_WORDS = {wire.RECORD_HOLE: 1, wire.RECORD_REPLY: 1, wire.RECORD_STATUS: len(_STATUS)}
_EVENT_WORDS = layouts.REQUIRED_EVENT_WORDS


class RecordLayout(NamedTuple):
    """The sizes of a board's records. Its firmware may be older or newer than the host."""

    tick_size: int = wire.TICK_SIZE
    status_count: int = len(_STATUS)

    def convert(self, record: bytes) -> bytes:
        """Convert a record to the host's layout.

        Missing fields are 0, and unknown ones are dropped.
        """
        if record[2] in TICK_KINDS:
            theirs, ours = self.tick_size, wire.TICK_SIZE
        elif record[2] == wire.RECORD_STATUS:
            theirs, ours = wire.RECORD_HEAD_SIZE + 4 * self.status_count, _STATUS_SIZE
        else:
            return record
        if len(record) < theirs:
            return b""
        return record[: min(theirs, ours)].ljust(ours, b"\0") + record[theirs:]


OWN_LAYOUT = RecordLayout()


def is_whole(record: bytes) -> bool:
    """Whether a record is as long as its kind requires. Every function below relies on that."""
    size = len(record)
    if size < wire.RECORD_HEAD_SIZE:
        return False
    kind = record[2]
    if kind not in TICK_KINDS:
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
    """The fixed part of a tick's record, by the names of `layouts.TICK`."""
    tick = dict(zip(_WORDS, _TICK.unpack_from(record), strict=True))
    tick["faults"] |= tick.pop("more_faults") << codes.SHIFT_MORE_FAULTS
    return tick


def stamp_of(record: bytes) -> int:
    stamp_us: int = _STAMP.unpack_from(record)[0]
    return stamp_us


def rows_of(records: Sequence[bytes]) -> NDArray[np.void]:
    packed = np.frombuffer(b"".join([record[: wire.TICK_SIZE] for record in records]), WIRE_TICK)
    rows = np.empty(len(packed), TICK)
    for name in TICK.names or ():
        rows[name] = packed[name]
    rows["faults"] |= packed["more_faults"].astype(np.int32) << codes.SHIFT_MORE_FAULTS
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
    """The board's name, and the words of `layouts.STATUS`."""
    words = words_of(record[wire.RECORD_HEAD_SIZE : _STATUS_SIZE])
    return record[_STATUS_SIZE:].decode(errors="replace"), dict(zip(_STATUS, words, strict=True))
