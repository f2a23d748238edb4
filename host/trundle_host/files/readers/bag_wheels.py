"""Undoes what ROS drivers do to a wheel's angle, and checks the wheels against the gyro."""

import numpy as np
from numpy.typing import NDArray

from trundle_host.model.reckoning import Counts, Floats

_CLEAR_RAD = 0.05  # An angle this far from zero is more than an encoder's jitter.
_ENOUGH_RAD = 0.3  # of turning, to compare the wheels with the gyro
_MUCH_BETTER = 0.25


def foreign_zeros(angles_rad: Floats) -> NDArray[np.bool_]:
    """Mark the zeros from a second publisher, which does not know the joint's true angle."""
    zeros = angles_rad == 0
    others = np.flatnonzero(~zeros)
    before, after = angles_rad[others[:-1]], angles_rad[others[1:]]
    nearest = np.minimum(np.abs(before), np.abs(after))
    # The wheel would have had to go to zero and back between two states that are close.
    strays = (np.diff(others) > 1) & (nearest > np.maximum(np.abs(after - before), _CLEAR_RAD))
    if not strays.any():
        return np.zeros(len(zeros), bool)
    if abs(before[0]) <= max(2 * abs(after[0] - before[0]), _CLEAR_RAD):
        zeros[: others[0]] = False  # The wheel's own count began at zero.
    return np.asarray(zeros)


def unwrapped(angles_rad: Floats) -> tuple[Floats, int]:
    """Unwrap the angles in the smoothest way. Also returns their period in turns, or 0 for none."""
    is_bounded = (
        np.ptp(angles_rad) < 2 * np.pi + 0.01 or np.abs(angles_rad).max() < 2 * np.pi + 0.01
    )
    if not is_bounded or not (np.abs(np.diff(angles_rad)) > np.pi).any():
        return angles_rad, 0
    once, twice = (np.unwrap(angles_rad, period=turns * 2 * np.pi) for turns in (1, 2))
    roughness = [np.abs(np.diff(each, 2)).sum() for each in (once, twice)]
    if np.ptp(angles_rad) > 2 * np.pi + 0.01 and roughness[1] <= roughness[0] + 1e-6:
        return twice, 2
    return once, 1


def travel_of_poses(poses: Floats, track_m: float) -> Floats:
    """Both wheels' travel that gives these rows of x, y and heading."""
    headings_rad = np.unwrap(poses[:, 2])
    turns_rad = np.diff(headings_rad)
    chords = np.diff(poses[:, 0] + 1j * poses[:, 1]) * np.exp(
        -1j * (headings_rad[:-1] + turns_rad / 2)
    )
    ahead_m = chords.real / np.sinc(turns_rad / 2 / np.pi)
    steps_m = ahead_m[:, np.newaxis] + np.outer(turns_rad, [-track_m / 2, track_m / 2])
    return np.vstack([[0, 0], steps_m.cumsum(axis=0)])


def compare_with_gyro(
    t_us: Counts, travel_m: Floats, gyro_rad_s: Floats, track_m: float
) -> tuple[bool, int | None]:
    """Whether the gyro is in degrees, and which wheel counts backwards, if one does."""
    heard = ~np.isnan(gyro_rad_s[1:])
    half_seconds = (t_us[1:][heard] - t_us[0]) // 500_000
    _, windows = np.unique(half_seconds, return_inverse=True)
    steps = [(gyro_rad_s[1:] * np.diff(t_us) / 1e6), *(np.diff(travel_m, axis=0).T / track_m)]
    gyro, left, right = (np.bincount(windows, each[heard]).astype(float) for each in steps)

    def misfit(scale: float, turns: Floats) -> float:
        return float(np.abs(scale * gyro - turns).sum())

    readings = {None: right - left, 0: right + left, 1: -right - left}
    fits = {(False, wheel): misfit(1, turns) for wheel, turns in readings.items()}
    for wheel, turns in readings.items():
        # Any gyro would fit wheels that hardly turn, once it is divided by 57.
        if misfit(np.pi / 180, turns) < _MUCH_BETTER * np.abs(turns).sum():
            fits[True, wheel] = misfit(np.pi / 180, turns)
    in_degrees, backwards = best = min(fits, key=fits.__getitem__)
    if fits[False, None] < _ENOUGH_RAD or fits[best] > _MUCH_BETTER * fits[False, None]:
        return False, None
    if (
        backwards is not None
        and fits.get((in_degrees, 1 - backwards), np.inf) < 2 * fits[best] + 0.01
    ):
        backwards = int(right.sum() < left.sum())  # It drove straight, and more likely forwards.
    return in_degrees, backwards


def mostly_opposed(travel_m: Floats) -> bool:
    """Whether the wheels say that the robot did little but turn on the spot."""
    left, right = np.diff(travel_m, axis=0).T
    return bool(np.abs(right - left).sum() > max(3 * np.abs(right + left).sum(), 1))
