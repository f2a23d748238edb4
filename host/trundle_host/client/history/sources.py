"""What the board holds, as sources of a `Frames` on the host. Each lookup asks the board."""

from collections.abc import Callable, Iterator

from trundle.poses import transform
from trundle.poses.frames import Source
from trundle.poses.pose import EXACT, STATUS_NAMES
from trundle_host.analysis.lookup import Lookup
from trundle_host.client.history.stores import Store
from trundle_host.model.route import Pose

Answer = tuple[int, tuple[float, ...] | None]


class OnBoard(Source):
    def __init__(self, store: Store) -> None:
        self._store = store
        self.gap_us = round(store.gap_s * 1e6)

    def at(self, time_us: int) -> Answer:
        found = self._store.at(time_us / 1e6)
        return STATUS_NAMES.index(found.status), _transform(found) or None

    def newest_us(self) -> int | None:
        return _time_us(self._store.latest())

    def oldest_us(self) -> int | None:
        return _time_us(self._store.oldest())

    def samples(self) -> Iterator[tuple[int, tuple[float, ...]]]:
        return ((_time_us(found) or 0, _transform(found)) for found in self._store)


class Correction(Source):
    """The pose of `odom` in `map`.

    The board keeps only the present one, so that serves for all times.
    """

    fixed = True

    def __init__(self, poses_now: Callable[[], tuple[Pose, Pose]]) -> None:
        self._poses_now = poses_now

    def at(self, time_us: int) -> Answer:
        in_odom, on_map = (transform.on_floor(*pose) for pose in self._poses_now())
        odom_from_robot = transform.seen_from(in_odom, transform.IDENTITY)
        return EXACT, tuple(transform.compose(on_map, odom_from_robot))


def _transform(found: Lookup) -> tuple[float, ...]:
    return (*(found.position_m or ()), *(found.quaternion_xyzw or ()))


def _time_us(found: Lookup) -> int | None:
    return None if found.t_s is None else round(found.t_s * 1e6)
