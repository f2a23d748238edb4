"""Where one object has been, in seconds and metres. It uses the same store as `Frames`.

It works in floats and allocates, so it is not for the tick, which never imports it.
"""

from trundle.compat import TYPE_CHECKING
from trundle.fixed import MICRO
from trundle.poses import times, transform
from trundle.poses.lookup import Lookup, Velocity
from trundle.poses.moving import Moving, Retention
from trundle.poses.pose import EXACT, GAP, INTERPOLATED, STATUS_NAMES, TOO_NEW

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from trundle.poses.archive import Reader, Writer
    from trundle.poses.moving import Row
    from trundle.poses.times import Time


class PoseHistory:
    """The poses of one object over time. A call that raises has changed nothing.

    `len`, iteration and `[index]` give the recent poses, from the oldest, each as a `Lookup`.
    """

    def __init__(
        self,
        capacity: "int | None" = None,
        *,
        keep_s: "float | None" = None,
        gap_s: "float | None" = None,
        trail_bytes: int = 0,
        error_m: float = 0.005,
        error_deg: float = 1.0,
    ) -> None:
        """Its memory is taken now, unless it has only an age.

        capacity     how many recent poses it keeps. The default is 1,024, and 128 on a board
        keep_s       for how long it keeps them. Without a capacity, it grows to hold that long
        gap_s        poses further apart than this have no pose between them
        trail_bytes  room for key frames, which stand in for the poses that are no longer kept
        error_m      how far the key frames may be from any pose that was pushed
        error_deg    likewise for the orientation
        """
        self.store = Moving(Retention.of(capacity, keep_s, gap_s, trail_bytes, error_m, error_deg))
        self._grows = capacity is None and keep_s is not None

    def __len__(self) -> int:
        return len(self.store)

    def __getitem__(self, index: "int | slice") -> "Lookup | list[Lookup]":
        count = len(self)
        if isinstance(index, slice):
            return [_sample(self.store.row(each), EXACT) for each in range(count)[index]]
        if not -count <= index < count:
            raise IndexError(f"there is no pose {index}: the history holds {count}")
        return _sample(self.store.row(index % count), EXACT)

    def __iter__(self) -> "Iterator[Lookup]":
        # Each step goes by time, so that poses may be pushed meanwhile.
        store, index = self.store, 0
        while index < len(store):
            row = store.row(index)
            yield _sample(row, EXACT)
            index = store.rank(row[0])

    def push(
        self,
        t_s: "Time",
        position_m: "Sequence[float]",
        quaternion_xyzw: "Sequence[float] | None" = None,
        *,
        heading_rad: "float | None" = None,
        euler_rad: "Sequence[float] | None" = None,
        matrix: "Sequence[Sequence[float]] | None" = None,
    ) -> bool:
        """Add a pose. Poses may come in any order, and an equal time replaces its pose.

        Returns False for a pose that is too old to keep. Raises ValueError for what is not a time
        or a pose.

        t_s              seconds as a number or as text, or (seconds, nanoseconds)
        position_m       x and y, or x, y and z
        quaternion_xyzw  of any length. With no orientation at all, the object is not turned
        heading_rad      in its place: the turn about z, counter-clockwise from x
        euler_rad        in its place: roll, pitch and yaw about fixed axes, as in ROS
        matrix           in its place: three rows
        """
        time_us = times.microseconds(t_s)
        words = transform.checked(position_m, quaternion_xyzw, euler_rad, matrix, heading_rad)
        if self._grows:
            self.store.grow_for(time_us)
        return self.store.push(time_us, words)

    def at(self, t_s: "Time", *, extrapolate_s: float = 0.0) -> Lookup:
        """The pose at the time `t_s`. The result is false if there is none, and says why.

        extrapolate_s  predict up to this long after the newest pose, at the velocity between the
                       last two. Such a result has the status `extrapolated`
        """
        if not 0 <= extrapolate_s < 1e9:
            raise ValueError(f"extrapolate_s must be zero or more seconds, not {extrapolate_s}")
        store, time_us = self.store, times.microseconds(t_s)
        status, pose = store.at(time_us)
        if pose is not None:
            return Lookup(STATUS_NAMES[status], time_us, pose)
        why = "the history " + store.lack(status, time_us)
        if status == TOO_NEW and extrapolate_s:
            newest_us, words, _ = store.row(len(store) - 1)
            rates = self._rates(newest_us - 1)
            if rates is None:
                why += ", and a prediction needs two poses with no gap between them"
            elif time_us - newest_us <= round(extrapolate_s * MICRO):
                ahead_s = (time_us - newest_us) / MICRO
                pose = transform.advanced(transform.from_words(words), rates, ahead_s)
                return Lookup("extrapolated", time_us, pose)
        return Lookup(STATUS_NAMES[status], time_us, None, "", why)

    def velocity(self, t_s: "Time") -> Velocity:
        """The mean velocity between the poses on either side of `t_s`.

        At the time of a pose it is the velocity that led there, or failing that the one after.
        """
        time_us = times.microseconds(t_s)
        status = self.store.span(time_us)[0]
        if status > INTERPOLATED:
            why = "the history " + self.store.lack(status, time_us)
            return Velocity(STATUS_NAMES[status], None, why)
        rates = self._rates(time_us - 1) or self._rates(time_us)
        if rates is None:
            why = "a velocity needs two poses with no gap between them"
            return Velocity(STATUS_NAMES[GAP], None, why)
        return Velocity(STATUS_NAMES[INTERPOLATED], rates)

    def between(self, from_s: "Time", to_s: "Time") -> "list[Lookup]":
        """The key frames and recent poses from `from_s` to `to_s`, both included."""
        store, from_us, to_us = self.store, times.microseconds(from_s), times.microseconds(to_s)
        found = [_sample(row, INTERPOLATED) for row in store.key_rows(from_us, to_us)]
        recent = range(store.rank(from_us - 1), store.rank(to_us))
        found += [_sample(store.row(index), EXACT) for index in recent]
        return [each for each in found if from_us <= (each.time_us or 0) <= to_us]

    def save(self, path: object) -> None:
        """Write the whole history to `path`, which is replaced only once the new file is whole."""
        from trundle.poses import archive

        def fill(writer: "Writer") -> None:
            writer.integers((int(self._grows),))
            self.store.write(writer)

        archive.write(path, "PoseHistory", fill)

    @classmethod
    def load(cls, path: object) -> "PoseHistory":
        """What `save` wrote at `path`, on any runtime. Raises ValueError for a damaged file."""
        from trundle.poses import archive

        def build(reader: "Reader") -> "PoseHistory":
            history = cls(1)
            history._grows = bool(reader.integers()[0])
            history.store = Moving.read(reader)
            return history

        return archive.read(path, {"PoseHistory": build})

    def _rates(self, time_us: int) -> "Sequence[float] | None":
        """The velocities in the step that holds the microsecond after `time_us`."""
        before, after = self.store.neighbours(time_us)
        if before is None or after is None or self.store.is_gap(before, after):
            return None
        start, end = transform.from_words(before[1]), transform.from_words(after[1])
        return transform.rates(start, end, (after[0] - before[0]) / MICRO)


def _sample(row: "Row", status: int) -> Lookup:
    return Lookup(STATUS_NAMES[status], row[0], transform.from_words(row[1]))
