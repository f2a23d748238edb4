"""The poses of a moving frame in its parent: a ring of recent ones, and key frames behind it.

Range budget: a coordinate is two words, metres and micrometres, so it reaches 10^9 m.
"""

import math

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO
from trundle.poses.frames import times, transform
from trundle.poses.frames.sources import Source
from trundle.poses.pose import EMPTY, EXACT, GAP, INTERPOLATED, TOO_NEW, TOO_OLD
from trundle.poses.ring import Ring

if TYPE_CHECKING:
    from collections.abc import Iterator

    from trundle.poses.frames.key_frames import KeyFrames
    from trundle.poses.frames.sources import Answer
    from trundle.poses.frames.transform import Transform

_WIDTH = const(12)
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
        capacity: int,
        keep_s: "float | None",
        gap_s: "float | None",
        trail_bytes: int,
        error_m: float,
        error_deg: float,
    ) -> "Retention":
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
        self.ring = Ring(retention.capacity, _WIDTH)
        self.trail: KeyFrames | None = None
        if retention.trail_bytes:
            from trundle.poses.frames import key_frames  # most programs need not load it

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
        for word in range(_WIDTH):
            ring.words[slot + word] = record[word]
        keep_us = self.retention.keep_us
        while keep_us is not None and self._time_us(0) < time_us - keep_us:
            self._retire_oldest()
        return True

    def at(self, time_us: int) -> "Answer":
        ring, trail = self.ring, self.trail
        stamp_us, lap = times.to_ring(time_us)
        rank = ring.rank(stamp_us, lap)
        if rank:
            from_us, start = self._time_us(rank - 1), self._pose(rank - 1)
            if from_us == time_us:
                return EXACT, start
            if rank == ring.count:
                return TOO_NEW, None
        elif trail is None or not trail.count:
            return TOO_OLD if ring.count else EMPTY, None
        elif time_us <= trail.end_us:
            return trail.at(time_us)
        else:
            from_us, start = trail.end_us, trail.pose(trail.end)
        span_us = self._time_us(rank) - from_us
        if self._is_gap(span_us):
            return GAP, None
        return INTERPOLATED, transform.blend(start, self._pose(rank), (time_us - from_us) / span_us)

    def newest_us(self) -> "int | None":
        return self._time_us(self.ring.count - 1) if self.ring.count else None

    def samples(self) -> "Iterator[tuple[int, Transform]]":
        if self.trail is not None:
            yield from self.trail.samples()
        for index in range(self.ring.count):
            yield self._time_us(index), self._pose(index)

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
            time_us = self._time_us(0)
            after_gap = trail.count > 0 and self._is_gap(time_us - trail.end_us)
            trail.add(time_us, self._words(0), after_gap)
        self.ring.count -= 1

    def _make_room(self, index: int) -> None:
        ring, words = self.ring, self.ring.words
        ring.count += 1
        ring.newest = (ring.newest + _WIDTH) % ring.size
        for later in range(ring.count - 1, index, -1):
            to, source = ring.slot(later), ring.slot(later - 1)
            words[to : to + _WIDTH] = words[source : source + _WIDTH]

    def _time_us(self, index: int) -> int:
        slot = self.ring.slot(index)
        return times.from_ring(self.ring.words[slot], self.ring.words[slot + 1])

    def _words(self, index: int) -> "list[int]":
        slot = self.ring.slot(index)
        x_m, x_um, y_m, y_um, z_m, z_um, qx, qy, qz, qw = self.ring.words[slot + 2 : slot + _WIDTH]
        return [x_m * MICRO + x_um, y_m * MICRO + y_um, z_m * MICRO + z_um, qx, qy, qz, qw]

    def _pose(self, index: int) -> "Transform":
        return transform.from_words(self._words(index))
