"""Fits the gyro's scale and bias, and uses the gyro as the truth where a log has no other."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from trundle_host.analysis.calibration.runs import WheelLog
from trundle_host.model.reckoning import Floats, metres_per_count, wrapped

_HOP_S = 0.5
_SLIP_RAD = 0.01  # In one step, errors beyond this count for less and less.
_FEWEST_HOPS = 8
_LEAST_TURN_RAD = 1.0


class GyroFit(NamedTuple):
    scale: float  # its reading for each radian that the robot turns left, after `gyro.sign`
    bias_rad_s: float


def against_poses(recordings: Sequence[WheelLog]) -> GyroFit | None:
    """Fit the gyro to the known poses. It is None unless a gyro saw the robot turn."""
    tables = []
    for recording in filter(lambda each: each.has_gyro and each.has_poses, recordings):
        t_s, _, _, heading_rad = recording.known_poses().T
        tables.append(np.column_stack((t_s, heading_rad, recording.gyro_at(t_s))))
    dt_s, turned_rad, read_rad = np.concatenate([np.empty((0, 3)), *map(_hops, tables)]).T
    # The poses are noisier than the gyro, so they are the dependent variable.
    terms = _robust_fit(np.column_stack((read_rad, dt_s)), wrapped(turned_rad))
    return None if terms is None else GyroFit(float(1 / terms[0]), float(-terms[1] / terms[0]))


def against_wheels(recording: WheelLog) -> GyroFit | None:
    """Fit the gyro to odometry. Its scale then includes the error of the configured sizes."""
    left_m, right_m = (recording.counts * metres_per_count(recording.config)).T
    turned_rad = (right_m - left_m) / recording.config.track_um * 1e6
    # Unequal wheels seem to turn as they drive. Without a term for that, it would count as bias.
    table = np.column_stack((recording.t_s, turned_rad, left_m + right_m, recording.gyro_rad))
    hops = np.concatenate([_hops(table[rows]) for rows in recording.stretches()])
    terms = _robust_fit(hops[:, [1, 0, 2]], hops[:, 3])
    return None if terms is None else GyroFit(float(terms[0]), float(terms[1]))


def reckoned_by_gyro(recording: WheelLog, bias_rad_s: float) -> WheelLog:
    """The same log, with a true path made from the gyro's heading and the wheels' distance."""
    heard = np.isfinite(recording.gyro_rad)
    t_s = recording.t_s
    heading_rad = recording.gyro_at(t_s) - bias_rad_s * (t_s - t_s[0])
    steps_m = np.diff(recording.counts @ metres_per_count(recording.config)) / 2
    places = np.cumsum(np.append(0, steps_m * np.exp(0.5j * (heading_rad[1:] + heading_rad[:-1]))))
    truth = np.column_stack((places.real, places.imag, heading_rad))
    truth[~heard] = np.nan
    gaps = np.flatnonzero(heard)[1:][np.diff(t_s[heard]) > _HOP_S]
    return replace(recording, truth=truth, breaks=np.union1d(recording.breaks, gaps))


def _hops(table: Floats) -> Floats:
    """The change of each column over half-second steps.

    Column 0 is the time, and rows with NaN are skipped.
    """
    whole = table[np.isfinite(table).all(axis=1)]
    hops = np.diff(whole[np.diff(whole[:, 0] // _HOP_S, prepend=-1) > 0], axis=0)
    return hops[hops[:, 0] < 3 * _HOP_S]


def _robust_fit(causes: Floats, turned_rad: Floats) -> Floats | None:
    """Fit a factor for each column. Column 0 is a turn; with too little of it, return None."""
    if len(causes) < _FEWEST_HOPS or np.abs(causes[:, 0]).sum() < _LEAST_TURN_RAD:
        return None

    def misses(terms: Floats) -> Floats:
        return np.asarray(causes @ terms - turned_rad)

    guess = np.linalg.lstsq(causes, turned_rad, rcond=None)[0].astype(float)
    return np.asarray(least_squares(misses, guess, loss="cauchy", f_scale=_SLIP_RAD).x)
