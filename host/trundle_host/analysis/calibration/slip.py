"""Finds where the wheels slipped, so that the sizes are fitted to the rest."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.stats import median_abs_deviation

from trundle_host.analysis.calibration.runs import FEWEST_POSES, MeasuredRun
from trundle_host.analysis.calibration.wheels import Sizes, fit_hops, hop_misses, hop_stride
from trundle_host.errors import TrundleError
from trundle_host.model.reckoning import Floats, metres_per_count, spans_of

_SIGMAS = 6
_LEAST_M = 0.025  # less slip than this in one place hardly changes the sizes
_LEAST_COUNTS = 4
# An error from slip lasts, so a median over this many poses removes only noise and glitches.
_SMOOTHED_POSES = 15
_PASSES = 3  # Slip distorts the fit that it is found with, so the search is repeated.
_LEAST_KEPT = 0.5


def without_slip(
    runs: Sequence[MeasuredRun], source: str
) -> tuple[list[MeasuredRun], list[tuple[float, float]]]:
    """The parts of the runs in which the wheels gripped, and the times that were left out."""
    parts, count = list(runs), 0
    for _ in range(_PASSES):
        slipping = _slipping(runs, fit_hops(parts))
        parts = [
            run.part(rows)
            for run, flags in zip(runs, slipping, strict=True)
            for rows in spans_of(~flags)
            if rows.stop - rows.start >= FEWEST_POSES
        ]
        if sum(len(part.known) for part in parts) < _LEAST_KEPT * sum(map(len, slipping)):
            raise TrundleError(
                f"{source}: the wheels slip in most of the run; record it again on a floor with "
                "more grip, or more slowly"
            )
        count, before = sum(int(flags.sum()) for flags in slipping), count
        if count == before:
            break
    return parts, [
        (float(run.t_s[rows][0]), float(run.t_s[rows][-1]))
        for run, flags in zip(runs, slipping, strict=True)
        for rows in spans_of(flags)
    ]


def _slipping(runs: Sequence[MeasuredRun], sizes: Sizes) -> list[NDArray[np.bool_]]:
    """For each known pose, whether odometry gains far more error near it than is usual."""
    gains_m = [_gains_m(run, sizes) for run in runs]
    every_m = np.concatenate(gains_m)
    least_m = max(_LEAST_M, _LEAST_COUNTS * np.abs(metres_per_count(runs[0].config)).max())
    limit_m = np.maximum(_SIGMAS * median_abs_deviation(every_m, scale="normal"), least_m)
    usual_m = np.median(every_m, axis=0)
    flags = []
    for run, gain_m in zip(runs, gains_m, strict=True):
        unusual = (np.abs(gain_m - usual_m) > limit_m).any(axis=1)
        # Each gain is over this many poses, and the slip may be at any of them.
        flags.append(np.convolve(unusual, np.ones(len(run.known) - len(gain_m) + 1)) > 0)
    return flags


def _gains_m(run: MeasuredRun, sizes: Sizes) -> Floats:
    """The error in distance and in turning that odometry gains in a short motion from each pose."""
    errors_m = np.cumsum(np.vstack(([0, 0], hop_misses(run, sizes, stride=1)[:, [0, 2]])), axis=0)
    wheels_m = np.column_stack((run.left, run.right))[run.known] * metres_per_count(run.config)
    left_m_s, right_m_s = np.gradient(wheels_m, run.t_s, axis=0).T
    speeds_m_s = np.column_stack(((left_m_s + right_m_s) / 2, right_m_s - left_m_s))
    span = min(hop_stride(run) + _SMOOTHED_POSES - 1, len(errors_m) - 1)

    def change(values: Floats) -> Floats:
        smooth = ndimage.median_filter(values, (_SMOOTHED_POSES, 1))
        return np.asarray(smooth[span:] - smooth[:-span], float)

    # Poses from a clock that is off seem to slip whenever the speed changes.
    faster_m_s = change(speeds_m_s).reshape(-1, 1)
    (offset_s,) = np.linalg.lstsq(faster_m_s, change(errors_m).ravel(), rcond=None)[0]
    return change(errors_m - offset_s * speeds_m_s)
