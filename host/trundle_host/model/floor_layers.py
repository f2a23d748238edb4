"""Lays several maps of one floor over each other, whatever their cells and origins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from trundle_host.model.floor import Floor

_ROWS_AT_ONCE = 256
# A cell is sampled just inside each of its corners, and at its centre.
_PROBES = (0.001 + 0.001j, 0.999 + 0.001j, 0.001 + 0.999j, 0.999 + 0.999j, 0.5 + 0.5j)


def overlaid(floors: Sequence[Floor]) -> Floor:
    """Combine the maps on the finest of their grids.

    A cell is blocked if any of them blocks a part of it.
    """
    base = min(floors, key=lambda floor: floor.resolution_m)
    layers = [resampled(each.blocked.view(np.uint8), each, base, outside=1) for each in floors]
    name = " + ".join(floor.name for floor in floors)
    return replace(base, blocked=np.any(layers, axis=0), name=name)


def resampled(
    values: NDArray[np.uint8], source: Floor, target: Floor, outside: int
) -> NDArray[np.uint8]:
    """For each cell of `target`, the largest value among the cells of `source` under it."""
    shape = target.blocked.shape
    if (values.shape, source.resolution_m, source.origin) == (
        shape,
        target.resolution_m,
        target.origin,
    ):
        return values
    result, padded = np.zeros(shape, np.uint8), np.pad(values, 1, constant_values=outside)
    for first in range(0, shape[0], _ROWS_AT_ONCE):
        part = result[first : first + _ROWS_AT_ONCE]
        cells = np.add.outer(1j * np.arange(first, first + len(part)), np.arange(shape[1]))
        for probe in _PROBES:
            under = source.to_grid(target.from_grid(cells + probe))
            rows = np.clip(under.imag + 1, 0, values.shape[0] + 1).astype(int)
            columns = np.clip(under.real + 1, 0, values.shape[1] + 1).astype(int)
            np.maximum(part, padded[rows, columns], out=part)
    return result
