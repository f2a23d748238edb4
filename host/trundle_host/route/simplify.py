"""Turns a grid path or a recording into a few edges and corners."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from trundle.config import Config
from trundle_host.model.polyline import Selection, direction, place, turn_rad
from trundle_host.model.reckoning import Places
from trundle_host.model.route import Node

# A run with more points is split near its middle, or a zigzag would take n² steps.
_LONG_RUN = 4096
_RADIUS_STEP = 0.9
_SMALLEST_RADIUS_M = 0.001


def simplify(nodes: Sequence[Node], tolerance_m: float, config: Config) -> Selection:
    """The nodes to keep, each with its index. The path passes near every one that is left out.

    nodes        a node stays if it asks for anything, or if the limits of the edges change there
    tolerance_m  how near; the arcs are made small enough for it too
    config       the robot's settings, for the radius of its corners
    """
    places = np.array([place(node) for node in nodes])
    inner = range(1, len(nodes) - 1)
    fixed = [i for i in inner if not nodes[i].is_plain or nodes[i].edge != nodes[i + 1].edge]
    fixed = sorted({*fixed, *(i for i in inner if nodes[i].edge.curve)})
    kept = [0]
    for first, last in pairwise(dict.fromkeys([0, *fixed, len(nodes) - 1])):
        run = places[first : last + 1]
        vertices = _prune(run, _split(run, tolerance_m), tolerance_m)
        kept += [first + index for index in vertices[1:]]
    chosen = [nodes[0], *(_narrowed(nodes[j], places[i : j + 1]) for i, j in pairwise(kept))]
    radii_m = _radii_m(chosen, kept, places, tolerance_m, config.radius_um / 1e6)
    return [
        (index, node if radius_m is None else replace(node, radius_m=radius_m))
        for index, node, radius_m in zip(kept, chosen, radii_m, strict=True)
    ]


def _errors_m(run: Places) -> NDArray[np.float64]:
    """How far each point is from the line between the ends. Going backwards counts too."""
    length_m = abs(run[-1] - run[0])
    local = (run - run[0]) * (direction(run[0], run[-1]) or 1).conjugate()
    off_m = np.abs(local - np.clip(local.real, 0, length_m))
    falls_back_m = local.real - np.minimum.accumulate(local.real[::-1])[::-1]
    return np.asarray(np.maximum(off_m, falls_back_m / 2))


def _split(run: Places, tolerance_m: float) -> list[int]:
    """Douglas and Peucker's method: split at the worst point until none is too far off."""
    vertices, ends = [0], [len(run) - 1]
    while ends:
        first, last = vertices[-1], ends[-1]
        errors_m = _errors_m(run[first : last + 1])[1:-1]
        if errors_m.max(initial=0) <= tolerance_m:
            vertices.append(ends.pop())
        else:
            skip = len(errors_m) // 4 if len(errors_m) > _LONG_RUN else 0
            ends.append(first + 1 + _worst(errors_m[skip : len(errors_m) - skip]) + skip)
    return vertices


def _worst(errors_m: NDArray[np.float64]) -> int:
    """The index of the largest error.

    Among many equals it is the middle one, so that a regular pattern is halved.
    """
    worst = np.flatnonzero(errors_m >= errors_m.max() - 1e-9)
    return int(worst[len(worst) // 2] if len(worst) > _LONG_RUN // 64 else worst[0])


def _prune(run: Places, vertices: list[int], tolerance_m: float) -> list[int]:
    """Splitting leaves needless corners: drop one, or put one in place of two near ones."""

    def error_m(*indices: int) -> float:
        return max(float(_errors_m(run[i : j + 1]).max()) for i, j in pairwise(indices))

    kept = vertices[:2]
    for vertex in vertices[2:]:
        if error_m(kept[-2], vertex) <= tolerance_m:
            kept.pop()
        elif len(kept) > 2 and abs(run[kept[-1]] - run[kept[-2]]) < 8 * tolerance_m:
            between = np.unique(np.linspace(kept[-2], kept[-1], 16).astype(int)).tolist()
            least_m, best = min((error_m(kept[-3], each, vertex), each) for each in between)
            if least_m <= tolerance_m:
                kept[-2:] = [best]
        kept.append(vertex)
    return kept


def _narrowed(node: Node, run: Places) -> Node:
    """The clearance was stated for the old edges, so lower it by how far the new one strays."""
    if node.edge.clearance_m is None or len(run) < 3:
        return node
    clearance_m = max(round(node.edge.clearance_m - float(_errors_m(run).max()), 6), 0)
    return replace(node, edge=replace(node.edge, clearance_m=clearance_m))


def _radii_m(
    chosen: list[Node], kept: list[int], places: Places, tolerance_m: float, asked_m: float
) -> list[float | None]:
    """Smaller radii, where the usual one does not fit its legs or would leave a point behind."""
    turns = [turn_rad(chosen, index) for index in range(len(chosen))]
    tans = [math.tan(abs(turn) / 2) for turn in turns]
    radii_m: list[float | None] = [None] * len(chosen)
    for at in range(1, len(chosen) - 1):
        before, apex, after = kept[at - 1 : at + 2]
        if not turns[at] or chosen[at].radius_m is not None or after - before == 2:
            continue
        radius_m = min(
            asked_m,
            abs(places[apex] - places[before]) / (tans[at - 1] + tans[at]),
            abs(places[after] - places[apex]) / (tans[at] + tans[at + 1]),
        )
        left_out = np.concatenate([places[before + 1 : apex], places[apex + 1 : after]])
        local = (left_out - places[apex]) / direction(places[before], places[apex])
        local = local if turns[at] > 0 else local.conj()
        while _off_arc_m(local, radius_m, abs(turns[at])) > tolerance_m:
            radius_m *= _RADIUS_STEP
        if radius_m < asked_m:
            radii_m[at] = max(math.floor(radius_m * 1e4) / 1e4, _SMALLEST_RADIUS_M)
    return radii_m


def _off_arc_m(points: Places, radius_m: float, turn: float) -> float:
    """How far the furthest point is from an arc that turns left at the origin, coming along x."""
    if radius_m < _SMALLEST_RADIUS_M:
        return 0.0
    spokes = (points - complex(-radius_m * math.tan(turn / 2), radius_m)) * 1j
    beside = spokes[(np.angle(spokes) > 0) & (np.angle(spokes) < turn)]
    return float(np.abs(np.abs(beside) - radius_m).max(initial=0))
