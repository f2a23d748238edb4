"""A ring of stamped records in order of time, in storage that is made once.

Range budget: stamps are in 0..2^30 - 1 and laps are never negative, as viper on x64 reads a
negative word wrongly. The other words of a record are only read from bytecode.
"""

from array import array

from trundle.compat import TYPE_CHECKING, const, micropython, ptr32
from trundle.fixed import LARGEST, ONE_Q, muldiv
from trundle.poses.pose import (
    EMPTY,
    EXACT,
    GAP,
    INTERPOLATED,
    TOO_NEW,
    TOO_OLD,
    Pose,
    elapsed_us,
    nearest_lap,
)

if TYPE_CHECKING:
    from collections.abc import Iterator

LAP = const(1)  # every record begins with its stamp and its lap

# What follows in a pose on the floor, wherever one is stored.
X = const(2)
Y = const(3)
HEADING = const(4)
POSE_WIDTH = const(5)

# A stored fix is odometry's pose at the fix's stamp, followed by the pose that the fix gave.
FIX_X = const(5)
FIX_Y = const(6)
FIX_HEADING = const(7)


@micropython.viper
def _rank(
    records: object, size: int, width: int, newest: int, count: int, stamp_us: int, lap: int
) -> int:
    words = ptr32(records)
    last = count - 1
    low = 0
    while low < count:
        middle = (low + count) >> 1
        slot = newest - (last - middle) * width
        if slot < 0:
            slot += size
        if words[slot + LAP] < lap or (words[slot + LAP] == lap and words[slot] <= stamp_us):
            low = middle + 1
        else:
            count = middle
    return low


class Ring:
    """Records of `width` words. A slot is the place in `words` where one begins."""

    def __init__(self, capacity: int, width: int) -> None:
        if capacity < 1:
            raise ValueError("a ring needs room for a record")
        # It is made from a range, because a list of zeros would double the need for heap.
        self.words = array("i", range(capacity * width))
        self.words[LAP] = 0
        self.size = capacity * width
        self.capacity = capacity
        self.width = width
        self.count = 0
        self.newest = 0  # The slot of the newest record.
        self.refused = 0  # The number of records that were not taken.

    def claim(self, stamp_us: int, lap: int) -> int:
        """The slot to fill for this time: a new one, the newest again, or -1 for an older time."""
        words = self.words
        slot = self.newest
        count = self.count
        if count:
            order = lap - words[slot + LAP] or stamp_us - words[slot]
            if order <= 0:
                if not order:
                    return slot
                self.refuse()
                return -1
        if count < self.capacity:
            self.count = count + 1
        self.newest = slot = (slot + self.width) % self.size
        words[slot] = stamp_us
        words[slot + LAP] = lap
        return slot

    def refuse(self) -> bool:
        self.refused = min(self.refused, LARGEST - 1) + 1
        return False

    def slot(self, index: int) -> int:
        """Where a record lies. The oldest has index 0."""
        return (self.newest - (self.count - 1 - index) * self.width) % self.size

    def rank(self, stamp_us: int, lap: int) -> int:
        """How many records are no later than this time, by bisection."""
        return _rank(self.words, self.size, self.width, self.newest, self.count, stamp_us, lap)

    def spacing_us(self, index: int) -> int:
        """The time to a record from the one before it."""
        words = self.words
        slot = self.slot(index)
        earlier = (slot - self.width) % self.size
        return elapsed_us(words[earlier], words[earlier + LAP], words[slot], words[slot + LAP])

    def lap_of(self, stamp_us: int) -> int:
        """The lap that a bare stamp means. An empty ring takes it to be later than all it held."""
        words = self.words
        slot = self.newest
        if not self.count:
            return words[slot + LAP] + (stamp_us < words[slot])
        return nearest_lap(stamp_us, words[slot], words[slot + LAP])

    def purge(self, now_us: int, age_us: int) -> None:
        """Forget what is more than `age_us` old."""
        stamp_us = now_us - age_us - 1
        self.forget_through(stamp_us & LARGEST, self.lap_of(now_us) - (stamp_us < 0))

    def forget_through(self, stamp_us: int, lap: int) -> None:
        """Forget this time and all before it."""
        self.count -= self.rank(stamp_us, lap)


class PoseRing(Ring):
    """The queries that every store of poses answers.

    Each returns a status, and fills in the pose that it is given only for EXACT and INTERPOLATED.
    """

    def __init__(self, capacity: int, width: int, gap_us: int) -> None:
        super().__init__(capacity, width)
        self.gap_us = min(gap_us, LARGEST - 1)  # Samples further apart have no pose between them.
        self._start = Pose()

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> "Iterator[Pose]":
        """Each sample, from the oldest, as a pose of its own. It allocates."""
        return self._samples(0, -1, LARGEST, LARGEST, None)

    def latest(self, pose: Pose) -> int:
        return self.get(-1, pose)

    def get(self, index: int, pose: Pose) -> int:
        """A sample by index: 0 is the oldest, -1 the newest."""
        count = self.count
        if not count:
            return EMPTY
        if not -count <= index < count:
            return TOO_OLD if index < 0 else TOO_NEW
        slot = self.slot(index % count)
        pose.stamp_us = self.words[slot]
        pose.lap = self.words[slot + LAP]
        self._read(slot, pose)
        return EXACT

    def at(self, stamp_us: int, pose: Pose, lap: "int | None" = None) -> int:
        """The pose at a time."""
        return self.among_samples(stamp_us, self.lap_of(stamp_us) if lap is None else lap, pose)

    def among_samples(self, stamp_us: int, lap: int, pose: Pose) -> int:
        rank = self.rank(stamp_us, lap)
        if not rank:
            return TOO_OLD if self.count else EMPTY
        words = self.words
        slot = self.slot(rank - 1)
        from_us = words[slot]
        from_lap = words[slot + LAP]
        past_us = elapsed_us(from_us, from_lap, stamp_us, lap)
        if past_us:
            if rank == self.count:
                return TOO_NEW
            later = (slot + self.width) % self.size
            span_us = elapsed_us(from_us, from_lap, words[later], words[later + LAP])
            if span_us > self.gap_us:
                return GAP
            self._blend(slot, later, muldiv(ONE_Q, past_us, span_us), pose)
        else:
            self._read(slot, pose)
        pose.stamp_us = stamp_us
        pose.lap = lap
        return INTERPOLATED if past_us else EXACT

    def motion(
        self,
        from_us: int,
        to_us: int,
        pose: Pose,
        from_lap: "int | None" = None,
        to_lap: "int | None" = None,
    ) -> int:
        """The pose at `to_us` as seen from the pose at `from_us`."""
        first = self.at(from_us, self._start, from_lap)
        if first > INTERPOLATED:
            return first
        second = self.at(to_us, pose, to_lap)
        if second <= INTERPOLATED and not self._relate(self._start, pose):
            return GAP
        return max(first, second)

    def between(self, from_us: int, to_us: int, pose: "Pose | None" = None) -> "Iterator[Pose]":
        """Each sample from one time to another, as a pose of its own.

        If `pose` is given, that one object is filled in and yielded again and again. Only starting
        then allocates, but a list of the results holds the same pose many times.
        """
        lap = self.lap_of(from_us) - (from_us == 0)
        return self._samples((from_us - 1) & LARGEST, lap, to_us, self.lap_of(to_us), pose)

    def _samples(
        self, stamp_us: int, lap: int, to_us: int, to_lap: int, shared: "Pose | None"
    ) -> "Iterator[Pose]":
        # Each sample is found by its time, so that others may be pushed meanwhile.
        pose = shared or Pose()
        while self.get(self.rank(stamp_us, lap), pose) == EXACT:
            stamp_us = pose.stamp_us
            lap = pose.lap
            if elapsed_us(stamp_us, lap, to_us, to_lap) < 0:
                return
            yield pose
            pose = shared or Pose()

    def _read(self, slot: int, pose: Pose) -> None:
        raise NotImplementedError

    def _blend(self, slot: int, later: int, fraction_q: int, pose: Pose) -> None:
        raise NotImplementedError

    def _relate(self, origin: Pose, pose: Pose) -> bool:
        """Put `pose` in the frame of `origin`. False if they are too far apart for that."""
        raise NotImplementedError
