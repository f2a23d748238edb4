"""What every store of poses on the board answers, and the tracks that the host feeds."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from trundle.fixed import LARGEST
from trundle.link import query_codes
from trundle.poses import si
from trundle.poses.pose import INTERPOLATED
from trundle.poses.pose import Pose as BoardPose
from trundle_host.analysis.lookup import Lookup
from trundle_host.client.history.queries import QueryClient

POSE_WORDS = ("stamp_us", "lap", "x_um", "y_um", "z_um", "qx_q", "qy_q", "qz_q", "qw_q")
LONG_AGO_S = -1e10


class Description(NamedTuple):
    """The board's answer to the query DESCRIBE."""

    poses: int
    capacity: int
    refused: int
    gap_us: int
    record_words: int
    tracks: int  # This counts all the tracks on the board.
    relative: int = 0  # It is 1 for a track whose poses are not on the map.


class Store:
    """The queries that odometry and tracks share. They work while the robot drives."""

    def __init__(self, client: QueryClient, number: int) -> None:
        self._client = client
        self._number = number

    def __iter__(self) -> Iterator[Lookup]:
        return iter(self.between(to_s=self.latest().t_s))

    def __len__(self) -> int:
        return self._describe().poses

    @property
    def refused(self) -> int:
        """How many poses it did not take."""
        return self._describe().refused

    @property
    def gap_s(self) -> float:
        """Samples further apart have no pose between them."""
        return self._describe().gap_us / 1e6

    def oldest(self) -> Lookup:
        """The first pose that a lookup can find."""
        return self.get(0)

    def latest(self) -> Lookup:
        return self.get(-1)

    def get(self, index: int) -> Lookup:
        """A sample by index: 0 is the oldest, -1 the newest."""
        index = max(-LARGEST, min(index, LARGEST))
        return self._lookup(*self._client.ask(query_codes.GET, self._number, index))

    def at(self, t_s: float) -> Lookup:
        return self._lookup(
            *self._client.ask(query_codes.AT, self._number, *self._client.moment(t_s))
        )

    def motion(self, from_s: float, to_s: float) -> Lookup:
        """The pose at `to_s` as seen from the pose at `from_s`."""
        moments = (*self._client.moment(from_s), *self._client.moment(to_s))
        return self._lookup(
            *self._client.ask(query_codes.MOTION, self._number, *moments), relative=True
        )

    def between(self, from_s: float = LONG_AGO_S, to_s: float | None = None) -> list[Lookup]:
        """The samples from one time to another: by default, all up to now."""
        width = self._describe().record_words
        records = self._pages((query_codes.PAGE, self._number), width, from_s, to_s)
        return [self._lookup(0, self._unpacked(record)) for record in records]

    def _describe(self) -> Description:
        _, words = self._client.ask(query_codes.DESCRIBE, self._number)
        return Description(*words[: len(Description._fields)])

    def _pages(
        self, request: tuple[int, ...], width: int, from_s: float, to_s: float | None
    ) -> Iterator[Sequence[int]]:
        client = self._client
        after: Sequence[int] = client.moment(from_s - 1e-6)
        last = client.moment(client.now_s if to_s is None else to_s)[::-1]
        while page := client.ask(*request, *after)[1]:
            for start in range(0, len(page), width):
                after = page[start : start + 2]
                if (after[1], after[0]) > last:
                    return
                yield page[start : start + width]

    def _unpacked(self, record: Sequence[int]) -> Sequence[int]:
        return record

    def _lookup(self, status: int, words: Sequence[int], relative: bool = False) -> Lookup:
        pose = BoardPose()
        vars(pose).update(zip(POSE_WORDS, words, strict=False))
        t_s = self._client.seconds(pose.stamp_us, pose.lap) if status <= INTERPOLATED else None
        return Lookup.of(status, pose, t_s, (0, 0, 0) if relative else self._origin_m())

    def _origin_m(self) -> tuple[float, float, float]:
        x_m, y_m = self._client.link.origin_m
        return (x_m, y_m, 0.0) if (x_m or y_m) and self._is_on_map else (0.0, 0.0, 0.0)

    @cached_property
    def _is_on_map(self) -> bool:
        """Its positions are in `map` or `odom`, and so count from the board's origin."""
        return not self._describe().relative


class BoardTrack(Store):
    """A named object with six degrees of freedom."""

    def push(
        self,
        t_s: float,
        position_m: Sequence[float],
        quaternion_xyzw: Sequence[float] | None = None,
        *,
        euler_rad: Sequence[float] | None = None,
        matrix: Sequence[Sequence[float]] | None = None,
    ) -> bool:
        """Add a pose; False if it is older than the newest. Raises ValueError if it is no pose.

        t_s              on the clock of `robot.now()`
        position_m       x, y and z in the track's parent
        quaternion_xyzw  of any length
        euler_rad        in its place: roll, pitch and yaw about fixed axes, as in ROS
        matrix           in its place: three rows
        """
        position_m = si.finite(position_m, 3, "a position")
        local_m = [a - b for a, b in zip(position_m, self._origin_m(), strict=True)]
        words = si.pose_words(local_m, quaternion_xyzw, euler_rad, matrix)
        moment = self._client.moment(t_s)
        return (
            self._client.ask(query_codes.PUSH, self._number, *moment, *words)[0] == query_codes.OK
        )

    def purge(self, age_s: float) -> None:
        """Forget what is older than this."""
        self._client.ask(query_codes.SUMMARY)
        moment = self._client.moment(self._client.now_s - age_s - 1e-6)
        self._client.ask(query_codes.FORGET, self._number, *moment)
