"""The gyro beside the wheels: its scale and bias, and the track that it gives on its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from trundle_host.analysis.calibration.runs import Recording
from trundle_host.analysis.calibration.wheels import Sizes
from trundle_host.model.reckoning import Floats, metres_per_count

_HOP_S = 0.5
_SLIP_RAD = 0.01  # in a hop. Larger misses count for less and less
_FEWEST_HOPS = 8
_LEAST_TURN_RAD = 1.0


class GyroFit(NamedTuple):
    scale: float  # its reading for each radian that the robot turns left, after `gyro.sign`
    bias_rad_s: float


def fit_gyro(recordings: Sequence[Recording], sizes: Sizes) -> GyroFit | None:
    """Against wheels of these sizes. None without a gyro that was heard while the robot turned."""
    hops = np.concatenate([_hops(recording, sizes) for recording in recordings])
    motions, read_rad = hops[:, :3], hops[:, 3]
    if len(hops) < _FEWEST_HOPS or np.abs(motions[:, 0]).sum() < _LEAST_TURN_RAD:
        return None

    def misses(terms: Floats) -> Floats:
        return np.asarray(motions @ terms - read_rad)

    # Unequal wheels seem to turn as they drive. Without a term for that, it would count as bias.
    guess = np.linalg.lstsq(motions, read_rad, rcond=None)[0].astype(float)
    scale, _, bias_rad_s = least_squares(misses, guess, loss="cauchy", f_scale=_SLIP_RAD).x
    return GyroFit(float(scale), float(bias_rad_s))


def reckoned_by_gyro(recording: Recording, bias_rad_s: float) -> Recording:
    """With, as its truth, the track that the gyro's heading and the wheels' distance give."""
    heard = np.isfinite(recording.gyro_rad)
    t_s = recording.t_s
    heading_rad = np.interp(t_s, t_s[heard], recording.gyro_rad[heard]) - bias_rad_s * (
        t_s - t_s[0]
    )
    steps_m = np.diff(recording.counts @ metres_per_count(recording.config)) / 2
    places = np.cumsum(np.append(0, steps_m * np.exp(0.5j * (heading_rad[1:] + heading_rad[:-1]))))
    truth = np.column_stack((places.real, places.imag, heading_rad))
    truth[~heard] = np.nan
    gaps = np.flatnonzero(heard)[1:][np.diff(t_s[heard]) > _HOP_S]
    return replace(recording, truth=truth, breaks=np.union1d(recording.breaks, gaps))


def _hops(recording: Recording, sizes: Sizes) -> Floats:
    """Rows of the wheels' turn and distance, the time, and the gyro's turn."""
    left_m, right_m = (recording.counts * metres_per_count(sizes.applied_to(recording.config))).T
    turned_rad = (right_m - left_m) / sizes.track_m
    table = np.column_stack((turned_rad, (left_m + right_m) / 2, recording.t_s, recording.gyro_rad))
    hops = [np.empty((0, 4))]
    for rows in recording.stretches():
        heard = table[rows][np.isfinite(table[rows, 3])]
        hops.append(np.diff(heard[np.diff(heard[:, 2] // _HOP_S, prepend=-1) > 0], axis=0))
    joined = np.concatenate(hops)
    return joined[joined[:, 2] < 2 * _HOP_S]
