"""The benchmark's cases. Each is run on a fresh heap, and prints one line of JSON."""

import json
import sys

from trundle.bench.meter import clock_us, measure, weigh
from trundle.compat import TYPE_CHECKING, const

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from trundle.bench.meter import Subject
    from trundle.loop import Loop

MARK = "trundle-bench:"
_LOOKUPS = const(200)


def trundle(settings: "Sequence[int]", laps: int, file: "bytes | None", interpreted: bool) -> None:
    """With a `file` of settings, it runs on a board that has no ports and no pins."""
    if interpreted:
        modules: Any = sys.modules
        modules["trundle.compiled"] = sys  # This makes the import fail, so the loop is interpreted.

    def start() -> "Loop":
        if file is None:
            board = __import__("trundle_board").Board()
        else:
            from trundle.bench.unwired import UnwiredBoard

            board = UnwiredBoard(file)
        from trundle.loop import Loop

        _start_with_rings_of(settings)
        return Loop(board)

    loop, ram_bytes = weigh(start)
    if loop.failure:
        raise loop.failure
    from trundle.bench.loop_benchmark import LoopBenchmark

    with loop:
        subject = LoopBenchmark(loop, settings, laps)
        result = measure(subject, ram_bytes)
        result.update(subject.finish())
    result["compiled"] = hasattr(loop, "_address")  # Only a compiled loop has this attribute.
    _answer(result)


def _start_with_rings_of(settings: "Sequence[int]") -> None:
    """Start with these ring sizes and not the flashed ones, so that RAM figures are comparable."""
    from trundle import stored

    load = stored.load

    def load_once(path: str) -> stored.Stored:
        stored.load = load
        file = load(path)
        names = sys.modules["trundle.config"].FIELDS.split()
        for name in ("recent_poses", "trail_bytes", "queue_nodes"):
            file.words[names.index(name)] = settings[names.index(name)]
        return file

    stored.load = load_once


def baseline(laps: int) -> None:
    def start() -> "Subject":
        from trundle.bench.baseline import Baseline

        return Baseline(laps)

    _answer(measure(*weigh(start)))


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
