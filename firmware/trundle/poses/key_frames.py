"""Delta-coded key frames in six degrees of freedom, within a stated error of every pose.

This only compresses poses and gives them back. `Moving` does the lookups.

Position and the quaternion's four parts are seven axes, and each is a straight line between key
frames. A line grows for as long as the swinging-door test finds, on every axis, a whole number of
quanta that it can end on. That is all in integers, so every runtime keeps the same key frames.

A record of the ring heads a block of bytes. In it each key frame is eight packed integers: twice
the time since the one before, plus 1 after a gap, and the seven steps. The first steps from zero.

Range budget: none, as the integers may be of any size. So this allocates, and is not for a tick.
"""

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import muldiv, sin_q
from trundle.poses import archive, times, transform
from trundle.poses.ring import Ring

if TYPE_CHECKING:
    from collections.abc import Iterator

    from trundle.poses.archive import Reader, Writer
    from trundle.poses.transform import Transform

    Row = tuple[int, list[int], bool]

BLOCK_BYTES = const(256)
_USED = const(2)  # after the stamp and the lap
_WIDTH = const(3)
_ROOM = const(BLOCK_BYTES - 4 * _WIDTH)
_AXES = const(7)

# A key frame in memory is a list: the seven axes in quanta, and then these.
_TIME = const(7)
_AFTER_GAP = const(8)


class KeyFrames(Ring):
    def __init__(self, size_bytes: int, error_um: int, error_urad: int) -> None:
        super().__init__(max(size_bytes // BLOCK_BYTES, 2), _WIDTH)
        self.error_um = error_um
        self.error_urad = error_urad
        self._data = bytearray(self.capacity * _ROOM)
        # Three axes together miss by √3 < 1.74 times as much as one. Four miss by twice as much,
        # and a quaternion that misses by sin(a / 2) is turned by at most the angle a.
        self._slack = [muldiv(error_um, 100, 174)] * 3 + [sin_q(error_urad // 2) // 2] * 4
        self._quanta = [max(slack // 3, 1) for slack in self._slack]
        self._key: list[int] = []  # The newest key frame that is stored.
        self.end: list[int] = []  # Where the line from that key frame ends for now.
        # For each axis, the rise and the run of the upper door, and then of the lower one.
        self._doors: list[int] = []

    @property
    def used_bytes(self) -> int:
        return self.count * BLOCK_BYTES

    @property
    def end_us(self) -> int:
        return self.end[_TIME]

    def add(self, time_us: int, words: "list[int]", after_gap: bool) -> None:
        """Take the next pose, which must be later than the last."""
        end = self.end
        if end and sum(words[axis] * end[axis] for axis in range(3, _AXES)) < 0:
            words = words[:3] + [-part for part in words[3:]]  # the same orientation, but nearer
        if end and not after_gap and self._extend(time_us, words):
            return
        if self._doors:
            self._store(end)
        if end and not after_gap:
            self._extend(time_us, words)  # With no doors yet, this always succeeds.
        else:
            key = [_nearest(words[axis], self._quanta[axis]) for axis in range(_AXES)]
            key += [time_us, int(after_gap)]
            self._store(key)

    def rows(self, from_us: "int | None" = None) -> "Iterator[Row]":
        """Every key frame, or those from the last one at or before `from_us`."""
        first_block, before = 0, None
        if from_us is not None:
            stamp_us, lap = times.to_ring(from_us)
            first_block = max(self.rank(stamp_us, lap) - 1, 0)
        for key in self._keys(first_block):
            if before is not None and (from_us is None or key[_TIME] > from_us):
                yield self._row(before)
            before = key
        if before is not None:
            yield self._row(before)

    def samples(self) -> "Iterator[tuple[int, Transform]]":
        return ((time_us, transform.from_words(words)) for time_us, words, _ in self.rows())

    def write(self, writer: "Writer") -> None:
        writer.integers([self._first_us(index) for index in range(self.count)])
        for index in range(self.count):
            writer.data(self._block(index))
        for state in (self._key, self.end, self._doors):
            writer.integers(state)

    def read(self, reader: "Reader") -> None:
        for time_us in reader.integers():
            self._open_block(time_us)
            if not self._append(reader.data()):
                raise ValueError("a block of key frames is too long")
        self._key, self.end, self._doors = reader.integers(), reader.integers(), reader.integers()
        size = _AFTER_GAP + 1 if self.count else 0
        if not len(self._key) == len(self.end) == size or len(self._doors) not in (0, 4 * _AXES):
            raise ValueError("its last key frame is not whole")

    def _row(self, key: "list[int]") -> "Row":
        words = [key[axis] * self._quanta[axis] for axis in range(_AXES)]
        return key[_TIME], words, bool(key[_AFTER_GAP])

    def _extend(self, time_us: int, words: "list[int]") -> bool:
        """Let the line end at this pose's time, if it can."""
        key, old = self._key, self._doors
        span_us = time_us - key[_TIME]
        end, doors = [], []
        for axis in range(_AXES):
            quantum, slack = self._quanta[axis], self._slack[axis]
            rise = words[axis] - key[axis] * quantum
            high, high_us, low, low_us = rise + slack, span_us, rise - slack, span_us
            if old:
                at = 4 * axis
                if old[at] * span_us < high * old[at + 1]:
                    high, high_us = old[at], old[at + 1]
                if old[at + 2] * span_us > low * old[at + 3]:
                    low, low_us = old[at + 2], old[at + 3]
            most = high * span_us // (high_us * quantum)
            least = -(-low * span_us // (low_us * quantum))
            if least > most:
                return False
            end.append(key[axis] + max(least, min(_nearest(rise, quantum), most)))
            doors += [high, high_us, low, low_us]
        end += [time_us, 0]
        self.end, self._doors = end, doors
        return True

    def _store(self, key: "list[int]") -> None:
        if not (self._key and self._append(_steps(self._key, key))):
            self._open_block(key[_TIME])
            self._append(_steps([0] * _AXES + [key[_TIME]], key))
        self._key = self.end = key
        self._doors = []

    def _open_block(self, time_us: int) -> None:
        stamp_us, lap = times.to_ring(time_us)
        self.words[self.claim(stamp_us, lap) + _USED] = 0

    def _append(self, data: "bytes | bytearray") -> bool:
        used = self.words[self.newest + _USED]
        if used + len(data) > _ROOM:
            return False
        start = self.newest // _WIDTH * _ROOM + used
        self._data[start : start + len(data)] = data
        self.words[self.newest + _USED] = used + len(data)
        return True

    def _first_us(self, index: int) -> int:
        slot = self.slot(index)
        return times.from_ring(self.words[slot], self.words[slot + 1])

    def _block(self, index: int) -> bytearray:
        slot = self.slot(index)
        start = slot // _WIDTH * _ROOM
        return self._data[start : start + self.words[slot + _USED]]

    def _keys(self, first_block: int) -> "Iterator[list[int]]":
        """Every key frame from a block on, and then the line's end."""
        for index in range(first_block, self.count):
            values = archive.unpacked(self._block(index))
            key = [0] * _AXES + [self._first_us(index)]
            for at in range(0, len(values), _AXES + 1):
                time_us = key[_TIME] + (values[at] >> 1)
                key = [key[axis] + values[at + 1 + axis] for axis in range(_AXES)]
                key += [time_us, values[at] & 1]
                yield key
        if self._doors:
            yield self.end


def _nearest(value: int, quantum: int) -> int:
    return (value + quantum // 2) // quantum


def _steps(before: "list[int]", key: "list[int]") -> bytearray:
    time = 2 * (key[_TIME] - before[_TIME]) + key[_AFTER_GAP]
    return archive.packed([time] + [key[axis] - before[axis] for axis in range(_AXES)])
