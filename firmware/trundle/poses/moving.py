"""The store behind `PoseHistory` and each moving frame: recent poses, and key frames before them.

Range budget: a coordinate is two words, metres and micrometres, so it reaches 10^9 m.
"""

import math

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO
from trundle.poses import times, transform
from trundle.poses.pose import EMPTY, EXACT, GAP, INTERPOLATED, TOO_NEW, TOO_OLD
from trundle.poses.ring import Ring
from trundle.poses.sources import Source

if TYPE_CHECKING:
    from collections.abc import Iterator

    from trundle.poses.archive import Reader, Writer
    from trundle.poses.key_frames import KeyFrames
    from trundle.poses.sources import Answer
    from trundle.poses.transform import Transform

    # A time, a pose as words, and for a key frame whether a gap precedes it, else None.
    Row = tuple[int, list[int], bool | None]

WIDTH = const(12)
_MOST = const(1 << 24)


class Retention:
    """How much a moving frame keeps, in integers. `Frames.add` describes the fields."""

    def __init__(self, words: "list[int]") -> None:
        """-1 stands for no limit."""
        self.words = words
        self.capacity, keep_us, gap_us, self.trail_bytes, self.error_um, self.error_urad = words
        self.keep_us = None if keep_us < 0 else keep_us
        self.gap_us = None if gap_us < 0 else gap_us
        if not 1 <= self.capacity <= _MOST:
            raise ValueError(f"capacity must be from 1 to {_MOST} poses")
        if not (self.trail_bytes == 0 or 512 <= self.trail_bytes <= _MOST):
            raise ValueError(f"trail_bytes must be 0, or from 512 to {_MOST}")
        if not (10 <= self.error_um <= 10 * MICRO and 170 <= self.error_urad <= 530_000):
            raise ValueError("error_m must be from 0.00001 to 10, and error_deg from 0.01 to 30")

    @classmethod
    def of(
        cls,
        capacity: "int | None",
        keep_s: "float | None",
        gap_s: "float | None",
        trail_bytes: int,
        error_m: float,
        error_deg: float,
    ) -> "Retention":
        if capacity is None:
            capacity = 128 if _has_short_floats() else 1024
        if not (abs(capacity) < 1e18 and abs(trail_bytes) < 1e18):
            raise ValueError("capacity and trail_bytes must be finite numbers")
        spans_s = [span_s for span_s in (keep_s, gap_s) if span_s is not None]
        if not all(0 <= value < 1e9 for value in spans_s + [error_m, error_deg]):  # noqa: RUF005
            raise ValueError("keep_s, gap_s, error_m and error_deg must be zero or more")
        keep_us = -1 if keep_s is None else round(keep_s * MICRO)
        gap_us = -1 if gap_s is None else round(gap_s * MICRO)
        error_um, error_urad = round(error_m * MICRO), int(math.radians(error_deg) * MICRO)
        return cls([int(capacity), keep_us, gap_us, int(trail_bytes), error_um, error_urad])


class Moving(Source):
    """`ring` holds 48 bytes a pose. `trail`, if there is one, takes each pose that leaves it."""

    def __init__(self, retention: Retention) -> None:
        self.retention = retention
        self.gap_us = retention.gap_us
        self.ring = Ring(retention.capacity, WIDTH)
        self.trail: KeyFrames | None = None
        if retention.trail_bytes:
            from trundle.poses import key_frames  # most programs need not load it

            self.trail = key_frames.KeyFrames(
                retention.trail_bytes, retention.error_um, retention.error_urad
            )

    def __len__(self) -> int:
        return self.ring.count

    def push(self, time_us: int, pose: "list[int]") -> bool:
        """A late pose goes in its place. False if that is before all that can be kept."""
        ring = self.ring
        stamp_us, lap = times.to_ring(time_us)
        index = ring.rank(stamp_us, lap)
        if index and self._time_us(index - 1) == time_us:
            index -= 1
        elif not index and ring.count and self._is_too_late(time_us):
            return ring.refuse()
        else:
            if ring.count == ring.capacity:
                self._retire_oldest()
                index -= 1
            self._make_room(index)
        record = [stamp_us, lap]
        for axis in range(3):
            record.extend(divmod(pose[axis], MICRO))
        record += pose[3:]
        slot = ring.slot(index)
        for word in range(WIDTH):
            ring.words[slot + word] = record[word]
        keep_us = self.retention.keep_us
        while keep_us is not None and self._time_us(0) < time_us - keep_us:
            self._retire_oldest()
        return True

    def grow_for(self, time_us: int) -> None:
        """Double the ring if a pose at this time would otherwise push out one that is not old."""
        ring, keep_us = self.ring, self.retention.keep_us
        if ring.count < ring.capacity or keep_us is None or self._time_us(0) < time_us - keep_us:
            return
        retention = Retention([2 * ring.capacity] + self.retention.words[1:])  # noqa: RUF005
        larger, first = Ring(retention.capacity, WIDTH), ring.slot(0)
        larger.words[: ring.size] = ring.words[first:] + ring.words[:first]
        larger.count, larger.newest, larger.refused = ring.count, ring.size - WIDTH, ring.refused
        self.retention, self.ring = retention, larger

    def at(self, time_us: int) -> "Answer":
        status, before, after = self.span(time_us)
        if before is None or after is None or status > INTERPOLATED:
            return status, None
        if before is after:
            return status, transform.from_words(before[1])
        share = (time_us - before[0]) / (after[0] - before[0])
        if after[2] is not None:
            return status, transform.mix(before[1], after[1], share)
        start, end = transform.from_words(before[1]), transform.from_words(after[1])
        return status, transform.blend(start, end, share)

    def span(self, time_us: int) -> "tuple[int, Row | None, Row | None]":
        """A lookup's status, and the two rows that it lies between. They may be the same one."""
        before, after = self.neighbours(time_us)
        if before is None:
            status = EMPTY if after is None else TOO_OLD
        elif before[0] == time_us:
            # A key frame is rounded, so it is never exact.
            status, after = EXACT if before[2] is None else INTERPOLATED, before
        elif after is None:
            status = TOO_NEW
        else:
            status = GAP if self.is_gap(before, after) else INTERPOLATED
        return status, before, after

    def neighbours(self, time_us: int) -> "tuple[Row | None, Row | None]":
        """The last row at or before a time, and the first one after it."""
        rank = self.rank(time_us)
        before = self.row(rank - 1) if rank else None
        if not rank:
            for key in self.key_rows(time_us, time_us):
                if key[0] > time_us:
                    return before, key
                before = key
        return before, self.row(rank) if rank < self.ring.count else None

    def is_gap(self, before: "Row", after: "Row") -> bool:
        return self._is_gap(after[0] - before[0]) if after[2] is None else after[2]

    def rank(self, time_us: int) -> int:
        """How many recent poses are no later than this time."""
        stamp_us, lap = times.to_ring(time_us)
        return self.ring.rank(stamp_us, lap)

    def row(self, index: int) -> "Row":
        """A recent pose. The oldest has index 0."""
        slot = self.ring.slot(index)
        record = self.ring.words[slot : slot + WIDTH]
        stamp_us, lap, x_m, x_um, y_m, y_um, z_m, z_um, qx, qy, qz, qw = record
        words = [x_m * MICRO + x_um, y_m * MICRO + y_um, z_m * MICRO + z_um, qx, qy, qz, qw]
        return times.from_ring(stamp_us, lap), words, None

    def key_rows(self, from_us: int, to_us: int) -> "Iterator[Row]":
        """The key frames in a range of time, and the nearest one on either side of it."""
        if self.trail is not None and not self.rank(from_us):
            for key in self.trail.rows(from_us):
                yield key
                if key[0] > to_us:
                    return

    def newest_us(self) -> "int | None":
        return self._time_us(self.ring.count - 1) if self.ring.count else None

    def samples(self) -> "Iterator[tuple[int, Transform]]":
        if self.trail is not None:
            yield from self.trail.samples()
        for index in range(self.ring.count):
            time_us, words, _ = self.row(index)
            yield time_us, transform.from_words(words)

    def write(self, writer: "Writer") -> None:
        writer.integers(self.retention.words)
        writer.records(self.ring)
        if self.trail is not None:
            self.trail.write(writer)

    @classmethod
    def read(cls, reader: "Reader") -> "Moving":
        moving = cls(Retention(reader.integers()))
        reader.records(moving.ring)
        if moving.trail is not None:
            moving.trail.read(reader)
        for _ in moving.samples():  # whatever does not decode is refused now, and not in a lookup
            pass
        return moving

    def _is_gap(self, span_us: int) -> bool:
        return self.gap_us is not None and span_us > self.gap_us

    def _is_too_late(self, time_us: int) -> bool:
        ring, trail, keep_us = self.ring, self.trail, self.retention.keep_us
        return (
            ring.count == ring.capacity
            or (keep_us is not None and time_us < self._time_us(ring.count - 1) - keep_us)
            or (trail is not None and trail.count > 0 and time_us <= trail.end_us)
        )

    def _retire_oldest(self) -> None:
        trail = self.trail
        if trail is not None:
            time_us, words, _ = self.row(0)
            after_gap = trail.count > 0 and self._is_gap(time_us - trail.end_us)
            trail.add(time_us, words, after_gap)
        self.ring.count -= 1

    def _make_room(self, index: int) -> None:
        ring, words = self.ring, self.ring.words
        ring.count += 1
        ring.newest = (ring.newest + WIDTH) % ring.size
        for later in range(ring.count - 1, index, -1):
            to, source = ring.slot(later), ring.slot(later - 1)
            words[to : to + WIDTH] = words[source : source + WIDTH]

    def _time_us(self, index: int) -> int:
        slot = self.ring.slot(index)
        return times.from_ring(self.ring.words[slot], self.ring.words[slot + 1])


def _has_short_floats() -> bool:
    """As on a board, where memory is short too."""
    return float("16777217") == float("16777216")
