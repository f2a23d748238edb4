"""Which frame hangs from which, and the lookups along the way between two of them."""

from trundle.compat import TYPE_CHECKING
from trundle.poses import times, transform
from trundle.poses.lookup import Lookup
from trundle.poses.pose import EXACT, STATUS_NAMES

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from trundle.poses.frames.many import Lookups
    from trundle.poses.sources import Source
    from trundle.poses.times import Time
    from trundle.poses.transform import Transform


class Tree:
    """The half of `Frames` that reads."""

    def __init__(self) -> None:
        self.parents: dict[str, str] = {}
        self.sources: dict[str, Source] = {}

    def __iter__(self) -> "Iterator[str]":
        """The name of every frame, roots too, in alphabetical order."""
        return iter(sorted(self._names()))

    def __len__(self) -> int:
        return len(self._names())

    def __contains__(self, frame: object) -> bool:
        return frame in self.parents or frame in self.parents.values()

    def lookup(self, frame: str, in_frame: str, t_s: "Time | None" = None) -> Lookup:
        """The pose of `frame` in `in_frame`.

        t_s  seconds as a number or as text, or (seconds, nanoseconds). By default, the latest time
             for which every frame on the way has a pose
        """
        time_us = None if t_s is None else times.microseconds(t_s)
        way = self._way(frame, in_frame)
        if way is None:
            return self._no_way(frame, in_frame, time_us)
        if time_us is None:
            newest = [self.sources[name].newest_us() for name in way[0] + way[1]]
            known = [each for each in newest if each is not None]
            time_us = min(known) if known else None
        return self._along(way, time_us)

    def lookup_many(self, frame: str, in_frame: str, times_s: "Iterable[Time]") -> "Lookups":
        """The pose of `frame` in `in_frame` at each of `times_s`, which may be in any order.

        It gives the arrays `position_m`, `quaternion_xyzw` and `found`. Where `lookup` has no pose,
        `found` is false and the row is NaN. It needs NumPy on a computer, and ulab on a board.
        """
        from trundle.poses.frames import many

        way = self._way(frame, in_frame)
        sources = None if way is None else [[self.sources[name] for name in side] for side in way]
        return many.look_up(sources, times_s)

    def lookup_across(
        self, frame: str, t_s: "Time", in_frame: str, in_t_s: "Time", fixed_frame: str
    ) -> Lookup:
        """The pose of `frame` at `t_s`, in `in_frame` as that was at `in_t_s`.

        fixed_frame  one that did not move between the two times, such as `odom`
        """
        if fixed_frame not in self:
            return self._no_way(fixed_frame, frame, times.microseconds(t_s))
        found = self.lookup(frame, fixed_frame, t_s)
        origin = self.lookup(in_frame, fixed_frame, in_t_s)
        if found.pose is None or origin.pose is None:
            return origin if found else found
        status = origin.status if found.status == "exact" else found.status
        return Lookup(status, found.time_us, transform.seen_from(origin.pose, found.pose))

    def motion(self, frame: str, from_s: "Time", to_s: "Time", fixed_frame: str) -> Lookup:
        """The pose of `frame` at `to_s`, as seen from its own pose at `from_s`.

        fixed_frame  the one in which the motion is measured, such as `odom`
        """
        return self.lookup_across(frame, to_s, frame, from_s, fixed_frame)

    def poses(self, frame: str, in_frame: "str | None" = None) -> "Iterator[Lookup]":
        """The pose of `frame` at each time that a frame on the way has a sample, from the oldest.

        Times at which another has no pose are left out. Raises ValueError if there is no way.

        in_frame  by default, its parent
        """
        in_frame = self.parents.get(frame, frame) if in_frame is None else in_frame
        way = self._way(frame, in_frame)
        if way is None or frame not in self:
            raise ValueError(self._no_way(frame, in_frame, None).why)
        stamps = {
            time_us for name in way[0] + way[1] for time_us, _ in self.sources[name].samples()
        }
        return filter(None, (self._along(way, time_us) for time_us in sorted(stamps)))

    def check_parent(self, frame: str, parent: str) -> None:
        """Raises ValueError unless `frame` may hang from `parent`."""
        for name in (frame, parent):
            if not isinstance(name, str) or not name:
                raise ValueError(f"a frame's name must be text, and not empty: {name!r}")
        known = self.parents.get(frame)
        if known is None:
            above = self._line(parent)
            if frame in above:
                loop = " in ".join(above[: above.index(frame) + 1])
                raise ValueError(f"that would make a loop: {frame} in {loop}")
        elif known != parent:
            raise ValueError(f"{frame!r} hangs from {known!r}, so it cannot also from {parent!r}")

    def _names(self) -> "set[str]":
        return set(self.parents) | set(self.parents.values())

    def _line(self, frame: str) -> "list[str]":
        """The frame, and each above it up to its root."""
        line = [frame]
        while frame in self.parents:
            frame = self.parents[frame]
            line.append(frame)
        return line

    def _way(self, frame: str, in_frame: str) -> "tuple[list[str], list[str]] | None":
        """From each of the two up to, but without, the nearest frame that is above both."""
        up, down = self._line(frame), self._line(in_frame)
        if up[-1] != down[-1]:
            return None
        while up and down and up[-1] == down[-1]:
            up.pop()
            down.pop()
        return up, down

    def _along(self, way: "tuple[list[str], list[str]]", time_us: "int | None") -> Lookup:
        worst = EXACT
        ends = []
        for names in way:
            total: Transform | None = None
            for name in names:
                status, pose = self.sources[name].at(time_us or 0)
                if pose is None:
                    lack = self.sources[name].lack(status, time_us)
                    why = f"{name!r} in {self.parents[name]!r} {lack}"
                    return Lookup(STATUS_NAMES[status], time_us, None, name, why)
                worst = max(worst, status)
                total = pose if total is None else transform.compose(pose, total)
            ends.append(total)
        found = ends[0] or transform.IDENTITY
        if ends[1]:
            found = transform.seen_from(ends[1], found)
        return Lookup(STATUS_NAMES[worst], time_us, found)

    def _no_way(self, frame: str, in_frame: str, time_us: "int | None") -> Lookup:
        for name in (frame, in_frame):
            if name not in self:
                why = f"there is no frame {name!r}; there are: {', '.join(self) or 'none'}"
                return Lookup("unknown_frame", time_us, None, name, why)
        root, other = self._line(frame)[-1], self._line(in_frame)[-1]
        why = f"nothing joins {root!r}, above {frame!r}, to {other!r}, above {in_frame!r}"
        return Lookup("not_connected", time_us, None, root, why)
