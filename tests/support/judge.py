"""Float verdicts on a rig's run, which share no arithmetic with the firmware."""

import itertools
import math

import numpy as np

from support.limits import Limits
from trundle import codes


def peaks(rig):
    """The greatest share of each limit that the commands used."""
    return Limits(rig.settings).peaks(*np.array(rig.rows)[:, :3].T)


def assert_within_limits(rig):
    assert {name: share for name, share in peaks(rig).items() if share > 1 + 1e-6} == {}


def _to_line(points, start, end):
    along = end - start
    share = ((points - start) * np.conj(along)).real / max(abs(along) ** 2, 1e-18)
    return np.abs(points - start - np.clip(share, 0, 1) * along)


def end_of(segment):
    start = complex(segment.x_um, segment.y_um) / 1e6
    course = np.exp(1e-6j * segment.heading_urad)
    if segment.kind != codes.SEGMENT_ARC:
        return start + course * segment.length_um / 1e6
    spoke = -1j * course * math.copysign(segment.radius_um / 1e6, segment.turn_urad)
    return start - spoke + spoke * np.exp(1e-6j * segment.turn_urad)


def _to_segment(points, segment):
    start = complex(segment.x_um, segment.y_um) / 1e6
    if segment.kind != codes.SEGMENT_ARC:
        return _to_line(points, start, end_of(segment))
    radius, turn = segment.radius_um / 1e6, segment.turn_urad / 1e6
    centre = start + 1j * np.exp(1e-6j * segment.heading_urad) * math.copysign(radius, turn)
    from_middle = np.angle((points - centre) / ((start - centre) * np.exp(0.5j * turn)))
    ends = np.minimum(np.abs(points - start), np.abs(points - end_of(segment)))
    return np.where(
        np.abs(from_middle) <= abs(turn) / 2, abs(np.abs(points - centre) - radius), ends
    )


def track(rig):
    rows = np.array(rig.rows)
    return rows[:, 3] + 1j * rows[:, 4]


def path_error_m(rig):
    """The true position's worst distance from the segments followed in the last 0.4 s."""
    points = track(rig)
    serials = np.maximum.accumulate(np.array(rig.rows)[:, 6])  # it is 0 between routes
    trailing = serials[np.maximum(np.arange(len(serials)) - 400_000 // rig.config.period_us, 0)]
    errors = np.where(serials == 0, 0.0, np.inf)
    for serial, segment in rig.segments.items():
        near = slice(
            np.searchsorted(serials, serial - 2), np.searchsorted(trailing, serial + 1, "right")
        )
        errors[near] = np.minimum(errors[near], _to_segment(points[near], segment))
    return errors.max()


def from_graph_m(rig):
    """The true position's distance from the route's edges, tick by tick."""
    points = track(rig)
    corners = [complex(node.x, node.y) for node in rig.nodes]
    return np.min([_to_line(points, *edge) for edge in itertools.pairwise(corners)], axis=0)


def turned_deg(rig):
    """In all, whichever way."""
    return math.degrees(np.abs(np.diff(np.unwrap(np.array(rig.rows)[:, 5]))).sum())


def stops(rig):
    """How often the robot came to rest before its goal."""
    moving = np.array(rig.rows)[:, 1] != 0
    return int((moving[1:] & ~moving[:-1]).sum()) - 1


def goal_error(rig):
    """In metres and degrees."""
    goal, last = rig.nodes[-1], rig.segments[max(rig.segments)]
    heading = (last.heading_urad + last.turn_urad) / 1e6 + math.pi * last.reverse
    x, y, true_heading = rig.robot.pose
    off = math.remainder(true_heading - heading, math.tau)
    return math.hypot(x - goal.x, y - goal.y), abs(math.degrees(off))


def allowed_time_s(rig):
    """1.08 × (ideal + Σ|Δω| / 2α) + 0.5 s, for the ideal of a forward-backward pass."""
    limits = rig.settings.limits
    ideal, pieces, stop = 0.0, [], True  # a piece is a length, a top speed, a curvature, a stop
    steps = 0.0
    for segment in rig.segments.values():
        stop = stop or not segment.entry_um_s
        if segment.kind == codes.SEGMENT_SPIN:
            ideal += abs(segment.turn_urad) / 1e6 / limits.turn_rad_s
            steps += 2 * limits.turn_rad_s * (abs(segment.turn_urad) > 0)
        elif segment.length_um > 200:
            top, bend = segment.speed_um_s / 1e6, 0.0
            if segment.kind == codes.SEGMENT_ARC:
                radius = segment.radius_um / 1e6
                top = min(limits.speed_m_s, (limits.lateral_m_s2 * radius) ** 0.5)
                top = min(top, limits.turn_rad_s * radius)
                bend = math.copysign(1 / radius, segment.turn_urad)
            pieces.append((segment.length_um / 1e6, top, bend, stop))
            stop = False
    speeds = [0.0] + [0 if b[3] else min(a[1], b[1]) for a, b in itertools.pairwise(pieces)] + [0.0]
    accel, brake = limits.accel_m_s2, limits.brake_m_s2
    for i, piece in enumerate(pieces):
        speeds[i + 1] = min(speeds[i + 1], math.sqrt(speeds[i] ** 2 + 2 * accel * piece[0]))
    for i, piece in reversed(list(enumerate(pieces))):
        speeds[i] = min(speeds[i], math.sqrt(speeds[i + 1] ** 2 + 2 * brake * piece[0]))
    for i, (length, top, bend, _) in enumerate(pieces):
        first, last = speeds[i], speeds[i + 1]
        squared = (2 * accel * brake * length + brake * first**2 + accel * last**2) / (
            accel + brake
        )
        peak = min(top, math.sqrt(squared))
        cruise = length - (peak**2 - first**2) / (2 * accel) - (peak**2 - last**2) / (2 * brake)
        ideal += (peak - first) / accel + (peak - last) / brake + cruise / peak
        steps += first * abs(bend - (pieces[i - 1][2] if i else 0))
    return 1.08 * (ideal + steps / (2 * limits.turn_accel_rad_s2)) + 0.5


def clearance_left_m(rig):
    """The least free floor beside the footprint, on the edge that leaves the most."""
    points = track(rig)
    free = np.full(len(points), -np.inf)
    for before, node in itertools.pairwise(rig.nodes):
        clearance = node.edge.clearance_m or rig.settings.corner.clearance_m or np.inf
        off = _to_line(points, complex(before.x, before.y), complex(node.x, node.y))
        free = np.maximum(free, clearance - rig.settings.robot.footprint_radius_m - off)
    return free.min()
