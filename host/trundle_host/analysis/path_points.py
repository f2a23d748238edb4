"""The ground that a run covered, in bounded memory, to measure another run's distance from."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from trundle_host.model.reckoning import Floats
from trundle_host.model.route import Point

_STEP_M = 0.01  # between the points that are kept
_MOST_POINTS = 200_000
_FIRST_SQUARE_M = 0.00025
_BATCH = 20_000


class PathPoints:
    """The points of a path, in bounded memory.

    A shift drives the same aisles again and again. So when the points become too many, only one is
    kept in each small square of the floor, and the squares grow until the points fit.
    """

    def __init__(self) -> None:
        self.count = 0  # of all the points so far, kept or not
        self._square_m = _FIRST_SQUARE_M
        # Each point as a complex number, and the steps from it to its two neighbours.
        self._points = np.empty(0, np.complex128)
        self._steps = np.empty((0, 2), np.complex64)

    def __len__(self) -> int:
        return len(self._points)

    def add(self, positions: Floats) -> None:
        """Add consecutive positions, as rows of x and y."""
        points = positions[:, 0] + 1j * positions[:, 1]
        along_m = np.cumsum(np.abs(np.diff(points, prepend=points[:1])))
        if not self.count:  # until it moves, its path is the last place at which it stood
            self._points, self._steps = points[-1:], np.zeros((1, 2), np.complex64)
        if not along_m[-1]:
            return
        points = np.append(points[np.diff(along_m // _STEP_M, prepend=-1) > 0], points[-1])
        back, ahead = -np.diff(points, prepend=points[:1]), np.diff(points, append=points[-1:])
        self.count += len(points)
        self._points = np.append(self._points, points)
        self._steps = np.vstack([self._steps, np.column_stack([back, ahead]).astype(np.complex64)])
        if len(self._points) > _MOST_POINTS:
            self._thin()
            while len(self._points) > _MOST_POINTS * 3 // 4:
                self._square_m *= 2
                self._thin()

    def furthest_from(self, other: "PathPoints") -> tuple[float, Point]:
        """How far this path strays from the other at most, and where. Neither may be empty."""
        tree = KDTree(_as_rows(other._points))
        off_m = np.empty(len(self._points))
        for first in range(0, len(off_m), _BATCH):
            points = self._points[first : first + _BATCH]
            nearest = np.asarray(tree.query(_as_rows(points))[1])
            offsets, steps = (points - other._points[nearest])[:, None], other._steps[nearest]
            shares = (offsets * steps.conj()).real / np.maximum(np.abs(steps) ** 2, 1e-12)
            from_steps_m = np.abs(offsets - np.clip(shares, 0, 1) * steps)
            off_m[first : first + _BATCH] = from_steps_m.min(axis=1)
        worst = complex(self._points[off_m.argmax()])
        return float(off_m.max()), (worst.real, worst.imag)

    def _thin(self) -> None:
        squares = np.round((self._points - self._points[0]) / self._square_m)
        kept = np.sort(np.unique(squares, return_index=True)[1])
        self._points, self._steps = self._points[kept], self._steps[kept]


def _as_rows(points: NDArray[np.complex128]) -> Floats:
    return np.column_stack([points.real, points.imag])
