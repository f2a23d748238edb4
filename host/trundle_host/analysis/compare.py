"""How two runs differ: in settings, corners, time and error.

Times count from the tick at which each robot set off, as a log may begin with any wait. Corners and
stops are paired by their place, so the routes need not be the same.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from trundle import codes
from trundle_host.analysis.check import Review, check_log
from trundle_host.analysis.path_points import PathPoints
from trundle_host.log import Chunk
from trundle_host.log.signals import Signals
from trundle_host.model.corners import Corner
from trundle_host.model.route import Node, Point
from trundle_host.settings.conversion import CORE_ROWS

Item = TypeVar("Item")
Watch = Callable[[Review, Chunk, Signals], None]


class CornerTaken(NamedTuple):
    corner: Corner
    t_s: float | None  # of its entry; None if it was not reached
    place_m: Point

    def differs_from(self, other: "CornerTaken") -> bool:
        a, b = self.corner, other.corner
        sizes = (a.radius_m - b.radius_m) * (a.kind == "arc"), a.deviation_m - b.deviation_m
        return (
            (a.kind, a.reason) != (b.kind, b.reason)
            or (self.t_s is None) != (other.t_s is None)
            or max(map(abs, sizes)) >= 0.001
        )


class StopMade(NamedTuple):
    node: str
    t_s: float
    error_m: float  # the true one, if the log has that
    error_deg: float | None
    place_m: Point


class ComparedRun:
    """One of the two logs or shifts, read once. `watch` sees each chunk too."""

    def __init__(
        self, path: Path, tolerance_m: float | None, salvage: bool, watch: Watch | None
    ) -> None:
        self._moving_s: list[float] = []  # the first and the last such tick so far
        self._errors_m = np.full(2, np.nan)  # from the path: of the estimate, and of the truth
        self.path = PathPoints()

        def add(review: Review, chunk: Chunk, at: Signals) -> None:
            self._add(at)
            self._errors_m = np.fmax(self._errors_m, np.fmax.reduce(review.tracking.errors_m, 1))
            if watch:
                watch(review, chunk, at)
            review.summary.fixes.forget()

        self.review = check_log(path, tolerance_m, salvage=salvage, watch=add)
        summary = self.review.summary
        self.zero_s, self._end_s = self._moving_s or (summary.start_s, summary.end_s)

    def figures(self) -> dict[str, Any]:
        summary = self.review.summary
        estimated_m, true_m = (None if np.isnan(m) else round(float(m), 6) for m in self._errors_m)
        return {
            "log": str(self.review.log.path),
            "duration_s": round(self._end_s - self.zero_s, 6),
            "distance_m": round(self.review.distance_m, 4),
            "path_error_m": estimated_m,
            "true_path_error_m": true_m,
            "stop_error_m": max((stop.error_m for _, stop in self.stops()), default=None),
            "outcomes": Counter(trip.outcome for trip in summary.trips),
            "faults": list(dict.fromkeys(fault.text for fault in summary.faults)),
            "failed": [result.rule for result in self.review.failures],
        }

    def settings(self) -> dict[str, Any]:
        log = self.review.main_run.log
        settings: dict[str, Any] = {"core revision": log.meta.core_revision}
        for row in CORE_ROWS:
            word = getattr(log.config, row.slot.name)
            settings[row.name] = None if word == codes.UNSET else row.from_word(word)
        return settings | {f"sim.{key}": value for key, value in log.meta.sim.items()}

    def corners(self) -> Iterator[tuple[Node, CornerTaken]]:
        for trip in self.review.summary.trips:
            entered_s = {index: self._since(t_s) for index, t_s in trip.entered_s().items()}
            for corner in trip.inner_corners():
                if corner.kind != "straight":
                    node = trip.route.nodes[corner.index]
                    yield node, CornerTaken(corner, entered_s.get(corner.index), (node.x, node.y))

    def stops(self) -> Iterator[tuple[Node, StopMade]]:
        for visit in self.review.summary.visits():
            node, errors = visit.node, visit.errors(visit.truth or visit.pose)
            yield node, StopMade(node.id, self._since(visit.t_s), *errors, (node.x, node.y))

    def _since(self, t_s: float) -> float:
        return round(t_s - self.zero_s, 6)

    def _add(self, at: Signals) -> None:
        moving_s = at.t_s[(at.v_m_s != 0) | (at.w_rad_s != 0)].tolist()
        if moving_s:
            self._moving_s = [(self._moving_s or moving_s)[0], moving_s[-1]]
        self.path.add(np.where(np.isnan(at.truth), at.pose, at.truth)[:, :2])


class Comparison:
    def __init__(self, a: ComparedRun, b: ComparedRun) -> None:
        self.runs = a, b
        self.lettered = ("A", a), ("B", b)
        first, second = a.settings(), b.settings()
        # Only what both logs record: a real drive has no `sim` settings.
        self.settings = [(k, v, second[k]) for k, v in first.items() if second.get(k, v) != v]
        pairs = _paired(a.corners(), b.corners())
        self.corner_count = len(pairs)
        self.corners = [(x, y) for x, y in pairs if not x or not y or x.differs_from(y)]
        self.stops = _paired(a.stops(), b.stops())

    @cached_property
    def apart(self) -> tuple[float, Point] | None:
        """How far the shorter path strays from the longer, and where. A run may end early."""
        shorter, longer = sorted((run.path for run in self.runs), key=lambda path: path.count)
        if not (shorter and longer):
            return None
        off_m, (x_m, y_m) = shorter.furthest_from(longer)
        return round(off_m, 4), (round(x_m, 4), round(y_m, 4))

    def as_json(self) -> dict[str, Any]:
        def corner(taken: CornerTaken | None) -> dict[str, Any] | None:
            return None if taken is None else taken.corner.as_json() | {"entered_s": taken.t_s}

        return {
            "a": self.runs[0].figures(),
            "b": self.runs[1].figures(),
            "settings": [{"name": name, "a": a, "b": b} for name, a, b in self.settings],
            "corners": [{"a": corner(a), "b": corner(b)} for a, b in self.corners],
            "stops": [{"a": a and a._asdict(), "b": b and b._asdict()} for a, b in self.stops],
            "apart_m": self.apart and self.apart[0],
            "apart_at_m": self.apart and self.apart[1],
        }


def _paired(
    first: Iterable[tuple[Node, Item]], second: Iterable[tuple[Node, Item]]
) -> list[tuple[Item | None, Item | None]]:
    """Pair the items of two runs by their place, and by how often the robot has been there."""

    def keyed(items: Iterable[tuple[Node, Item]]) -> dict[tuple[Point, int], Item]:
        seen: Counter[Point] = Counter()
        found = {}
        for node, item in items:
            place = round(node.x, 3), round(node.y, 3)
            seen[place] += 1
            found[place, seen[place]] = item
        return found

    a, b = keyed(first), keyed(second)
    return [(a.get(key), b.get(key)) for key in a | b]
