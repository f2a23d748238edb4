"""Where the pose of a frame in its parent comes from. Times are whole microseconds."""

from trundle.compat import TYPE_CHECKING
from trundle.poses import times, transform
from trundle.poses.pose import EMPTY, EXACT, GAP, INTERPOLATED, TOO_OLD, Pose

if TYPE_CHECKING:
    from collections.abc import Iterator

    from trundle.poses.ring import PoseRing
    from trundle.poses.transform import Transform

    Answer = tuple[int, Transform | None]


class Source:
    """Derive from this to hang a store of your own in the tree."""

    fixed = False  # it has one pose, which holds at every time
    gap_us: "int | None" = None  # samples further apart have no pose between them

    def at(self, time_us: int) -> "Answer":
        """A status of `trundle.poses.pose`, and the pose if there is one."""
        raise NotImplementedError

    def newest_us(self) -> "int | None":
        """The time of the newest sample, if there is one."""
        return None

    def oldest_us(self) -> "int | None":
        """Likewise the oldest."""
        for time_us, _ in self.samples():
            return time_us
        return None

    def samples(self) -> "Iterator[tuple[int, Transform]]":
        """Each time and pose, from the oldest."""
        return iter(())

    def lack(self, status: int, time_us: "int | None") -> str:
        """Why a lookup failed with this status, as the rest of a sentence."""
        if status == EMPTY or time_us is None:
            return "has no poses"
        if status == GAP:
            cause = f"it has a gap of over {times.text(self.gap_us or 0)} s there"
        elif status == TOO_OLD:
            cause = f"its oldest is {times.text((self.oldest_us() or 0) - time_us)} s later"
        else:
            cause = f"its newest is {times.text(time_us - (self.newest_us() or 0))} s earlier"
        return f"has no pose at {times.text(time_us)} s: {cause}"


class Fixed(Source):
    fixed = True

    def __init__(self, words: "list[int]") -> None:
        self.words = words
        self._answer = EXACT, transform.from_words(words)

    def at(self, time_us: int) -> "Answer":
        return self._answer


class Stored(Source):
    """A `History` or a `Track` that something else feeds, read in place."""

    def __init__(self, store: "PoseRing", zero_us: int) -> None:
        self._store = store
        self._zero_us = zero_us
        self._pose = Pose()
        self.gap_us = store.gap_us

    def at(self, time_us: int) -> "Answer":
        lap, stamp_us = divmod(time_us - self._zero_us, times.LAP_US)
        status = self._store.at(stamp_us, self._pose, lap)
        return status, None if status > INTERPOLATED else self._read(self._pose)[1]

    def newest_us(self) -> "int | None":
        return self._read(self._pose)[0] if self._store.latest(self._pose) == EXACT else None

    def samples(self) -> "Iterator[tuple[int, Transform]]":
        return (self._read(pose) for pose in self._store)

    def _read(self, pose: Pose) -> "tuple[int, Transform]":
        words = pose.x_um, pose.y_um, pose.z_um, pose.qx_q, pose.qy_q, pose.qz_q, pose.qw_q
        return self._zero_us + pose.lap * times.LAP_US + pose.stamp_us, transform.from_words(words)
