"""Named frames in a tree, and the pose of any of them in any other, in seconds and metres.

It works in floats and allocates, so it is not for the tick, which never imports it.
"""

from trundle.compat import TYPE_CHECKING
from trundle.poses import times, transform
from trundle.poses.frames.tree import Tree
from trundle.poses.lookup import Lookup
from trundle.poses.moving import Moving, Retention
from trundle.poses.ring import PoseRing
from trundle.poses.sources import Fixed, Source, Stored

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.poses.pose_history import PoseHistory
    from trundle.poses.times import Time

__all__ = ["Frames", "Lookup", "Source"]


class Frames(Tree):
    """A tree of named frames. A call that raises has changed nothing."""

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
        """`capacity`, `keep_s`, `gap_s`, `trail_bytes`, `error_m` and `error_deg` are as for `add`,
        and apply to each frame that `push` makes.
        """
        super().__init__()
        self.retention = Retention.of(capacity, keep_s, gap_s, trail_bytes, error_m, error_deg)

    def add(
        self,
        frame: str,
        parent: str,
        capacity: int,
        *,
        keep_s: "float | None" = None,
        gap_s: "float | None" = None,
        trail_bytes: int = 0,
        error_m: float = 0.005,
        error_deg: float = 1.0,
    ) -> None:
        """Make the moving `frame` in `parent`, with sizes of its own. All its memory is taken now.

        capacity     how many recent poses it keeps, at 48 bytes each
        keep_s       and for how long at most, counted from the newest
        gap_s        poses further apart than this have no pose between them
        trail_bytes  room for key frames, which stand in for the poses that are no longer kept
        error_m      how far the key frames may be from any pose that was pushed
        error_deg    likewise for the orientation
        """
        retention = Retention.of(capacity, keep_s, gap_s, trail_bytes, error_m, error_deg)
        self.hang(frame, parent, Moving(retention))

    def push(
        self,
        frame: str,
        parent: str,
        t_s: "Time",
        position_m: "Sequence[float]",
        quaternion_xyzw: "Sequence[float] | None" = None,
        *,
        heading_rad: "float | None" = None,
        euler_rad: "Sequence[float] | None" = None,
        matrix: "Sequence[Sequence[float]] | None" = None,
    ) -> bool:
        """Say where `frame` was in `parent`. Poses may come in any order; an equal time replaces.

        Returns False for a pose that is too old to keep. Raises ValueError for a loop, a second
        parent, and what is not a time or a pose.

        t_s              seconds as a number or as text, or (seconds, nanoseconds)
        position_m       x and y, or x, y and z
        quaternion_xyzw  of any length. With no orientation at all, the frame is not turned
        heading_rad      in its place: the turn about z, counter-clockwise from x
        euler_rad        in its place: roll, pitch and yaw about fixed axes, as in ROS
        matrix           in its place: three rows
        """
        self.check_parent(frame, parent)
        time_us = times.microseconds(t_s)
        words = transform.checked(position_m, quaternion_xyzw, euler_rad, matrix, heading_rad)
        if frame not in self.sources:
            self.hang(frame, parent, Moving(self.retention))
        return self.moving(frame).push(time_us, words)

    def set_fixed(
        self,
        frame: str,
        parent: str,
        position_m: "Sequence[float]",
        quaternion_xyzw: "Sequence[float] | None" = None,
        *,
        heading_rad: "float | None" = None,
        euler_rad: "Sequence[float] | None" = None,
        matrix: "Sequence[Sequence[float]] | None" = None,
    ) -> None:
        """Give `frame` one pose in `parent` for all times.

        `position_m`, `quaternion_xyzw`, `heading_rad`, `euler_rad` and `matrix` are as for `push`.
        """
        source = Fixed(
            transform.checked(position_m, quaternion_xyzw, euler_rad, matrix, heading_rad)
        )
        if isinstance(self.sources.get(frame), Fixed):
            self.check_parent(frame, parent)
            self.sources[frame] = source
        else:
            self.hang(frame, parent, source)

    def hang(
        self, frame: str, parent: str, source: "Source | PoseHistory | PoseRing", zero_s: "Time" = 0
    ) -> None:
        """Make `frame` in `parent` from poses that are kept elsewhere, and read there each time.

        source  a `PoseHistory`, a `History`, a `Track`, or a `Source` of your own
        zero_s  for a `History` or a `Track`: the time of stamp 0 in lap 0
        """
        self.check_parent(frame, parent)
        if frame in self.sources:
            raise ValueError(f"{frame!r} is there already; remove it first")
        if isinstance(source, PoseRing):
            source = Stored(source, times.microseconds(zero_s))
        elif not isinstance(source, Source):
            source = source.store
        self.sources[frame] = source
        self.parents[frame] = parent

    def remove(self, frame: str) -> None:
        """Forget the parent and the poses of `frame`. What hangs from it stays, with it as root."""
        if frame not in self.sources:
            raise ValueError(f"{frame!r} hangs from nothing")
        del self.sources[frame], self.parents[frame]

    def moving(self, frame: str) -> Moving:
        """What `push` keeps of `frame`: it has a `len`, a `ring` and a `trail`."""
        source = self.sources.get(frame)
        if not isinstance(source, Moving):
            raise ValueError(f"{frame!r} takes no pushes: it is fixed, kept elsewhere or unknown")
        return source

    def save(self, path: object) -> None:
        """Write every frame to the file at `path`. Of one that is kept elsewhere, its samples."""
        from trundle.poses.frames import saving

        saving.save(path, self, self.retention)

    @classmethod
    def load(cls, path: object) -> "Frames":
        """What `save` wrote at `path`, on any runtime. Raises ValueError for a damaged file."""
        from trundle.poses.frames import saving

        frames = cls()
        frames.retention = saving.load(path, frames)
        return frames

    def save_tum(self, path: object, frame: str, in_frame: "str | None" = None) -> int:
        """Write the poses of `frame` in `in_frame` to the TUM file `path`. Returns how many."""
        from trundle.poses.frames import tum

        return tum.write(path, self.poses(frame, in_frame))

    def load_tum(self, path: object, frame: str, parent: str) -> int:
        """Push each pose of the TUM file at `path`, as `frame` in `parent`.

        A new frame gets room for them all. Returns how many were taken. Raises ValueError, with
        its line, for a bad one.
        """
        from trundle.poses.frames import tum

        self.check_parent(frame, parent)
        count, rows = tum.read(path)
        if frame not in self.sources:
            words = list(self.retention.words)
            words[0], words[1] = max(count, words[0]), -1
            self.hang(frame, parent, Moving(Retention(words)))
        moving = self.moving(frame)
        return sum(moving.push(time_us, pose) for time_us, pose in rows)
