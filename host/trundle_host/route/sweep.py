"""How near the footprint comes to a map's blocked cells, along a line, an arc or a spin."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trundle_host.model.floor import Floor
from trundle_host.model.footprint import Footprint
from trundle_host.model.reckoning import Places

FAR_M = 1.5  # no gap is measured beyond this
_SPACING_M = 0.01  # of the points that stand for a cell's outline


class Move(NamedTuple):
    """A line if it does not turn, a turn on the spot if it has no length, or else an arc."""

    start: complex
    course_rad: float  # the direction of travel at the start
    length_m: float = 0.0
    turn_rad: float = 0.0
    reverse: bool = False

    def at(self, share: NDArray[np.float64]) -> Places:
        half_rad = self.turn_rad * share / 2
        chord_m = self.length_m * share * np.sinc(half_rad / np.pi)
        return np.asarray(self.start + chord_m * np.exp(1j * (self.course_rad + half_rad)))


class Gap(NamedTuple):
    distance_m: float  # 0 where they touch
    wall: complex  # the nearest blocked place


def gap(floor: Floor, footprint: Footprint, move: Move, far_m: float) -> Gap:
    """The least distance between the floor that the robot sweeps in a move and any blocked cell."""
    track = move.at(np.linspace(0, 1, 17 if move.turn_rad else 2))
    if floor.is_blocked(track[:1])[0]:
        return Gap(0.0, move.start)
    centres = floor.walls(
        track, footprint.turning_m + far_m + move.length_m * bool(move.turn_rad) / 32
    )
    distances_m = _distances_m(centres, footprint, move)
    # A cell's outline is within one side of its centre, so only a few outlines matter.
    centres = centres[distances_m <= distances_m.min(initial=far_m) + floor.resolution_m]
    if not len(centres):
        return Gap(far_m, move.start)
    steps = min(math.ceil(floor.resolution_m / _SPACING_M), 50)
    side = np.arange(steps) / steps - 0.5 - 0.5j
    outline = np.outer(side, [1, 1j, -1, -1j]).ravel()
    outline *= cmath.rect(floor.resolution_m, floor.origin.heading_rad)
    points = np.add.outer(centres, outline).ravel()
    distances_m = _distances_m(points, footprint, move)
    nearest = int(distances_m.argmin())
    # A rectangle's corner can reach in between two of the points.
    unseen_m = floor.resolution_m / steps / 2 if footprint.is_rectangle else 0
    return Gap(min(max(float(distances_m[nearest]) - unseen_m, 0), far_m), complex(points[nearest]))


def _distances_m(points: Places, footprint: Footprint, move: Move) -> NDArray[np.float64]:
    front_m, back_m = footprint.front_m, footprint.back_m
    if move.reverse:
        front_m, back_m = back_m, front_m
    side_m = footprint.width_m / 2
    local = (points - move.start) * cmath.rect(1, -move.course_rad)
    if move.turn_rad:
        turn_rad = abs(move.turn_rad)
        centre = 1j * move.length_m / turn_rad
        spokes = (local if move.turn_rad > 0 else local.conj()) - centre
        # Seen from the robot, each point runs along a circle. It is nearest at either end of the
        # move, or where it passes abreast of the axle or of a corner.
        marks = [-1j]
        if footprint.is_rectangle:
            marks += [x + y * 1j - centre for x in (front_m, -back_m) for y in (side_m, -side_m)]
        from_middle = np.angle(np.outer(np.conj(marks), spokes) * cmath.rect(1, -turn_rad / 2))
        turned = np.clip(from_middle + turn_rad / 2, 0, turn_rad)
        turned = np.vstack([turned, np.outer([0, turn_rad], np.ones(len(spokes)))])
        local = spokes * np.exp(-1j * turned) + centre
    else:
        front_m += move.length_m
        local = local[np.newaxis]
    ahead_m = np.maximum(np.maximum(local.real - front_m, -back_m - local.real), 0)
    aside_m = np.maximum(np.abs(local.imag) - side_m, 0)
    return np.asarray(np.hypot(ahead_m, aside_m).min(axis=0) - footprint.radius_m)
