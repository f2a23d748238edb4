"""The benchmark's heats. Each is run on a fresh heap, and prints one line of JSON."""

import json

from trundle.bench.meter import clock_us, race
from trundle.compat import TYPE_CHECKING, const

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.bench.meter import Contestant

MARK = "trundle-bench:"
_LOOKUPS = const(200)


def trundle(values: "Sequence[int]", laps: int, wired: bool) -> None:
    from trundle.bench.rehearsal import Rehearsal

    _answer(race(lambda: Rehearsal(values, laps, wired)))


def baseline(laps: int) -> None:
    def make() -> "Contestant":
        from trundle.bench.baseline import Baseline

        return Baseline(laps)

    _answer(race(make))


def lookup(poses: int) -> None:
    """The mean time to find a pose between two samples of a full ring."""
    from trundle.poses.history import History
    from trundle.poses.pose import Pose

    history = History(poses)
    for index in range(poses):
        history.push(index * 10_000, index, 0, 0)
    pose = Pose()
    step_us = (poses - 1) // _LOOKUPS * 10_000
    start_us = clock_us()
    for index in range(_LOOKUPS):
        history.at(index * step_us + 5000, pose)
    _answer(((clock_us() - start_us) & 0x3FFF_FFFF) / _LOOKUPS)


def _answer(result: object) -> None:
    print("\n" + MARK + json.dumps(result))
