"""The UMBmark test (Borenstein and Feng): a square each way, and a tape measure at its end."""

from collections.abc import Sequence

import numpy as np

from trundle.config import Config
from trundle_host.analysis.calibration.runs import MeasuredRun
from trundle_host.analysis.calibration.wheels import Fit, Sizes, errors, solve
from trundle_host.errors import TrundleError
from trundle_host.model.reckoning import Floats, changed, metres_per_count, reckon
from trundle_host.model.route import Point

_STEPS_A_LEG = 16
_COUNT_UM = 2  # of the counts that stand for a perfect square


def fit_square(
    config: Config, side_m: float, clockwise: Sequence[Point], anticlockwise: Sequence[Point]
) -> Fit:
    """Fit the sizes to where each square really ended: ahead of its start, and to the left.

    A closed square ends in the same place at any scale, so the mean diameter stays as it is.
    """
    if not 0.2 <= side_m <= 50:
        raise TrundleError("--umbmark: the square's side must be 0.2 to 50 m")
    if not clockwise or not anticlockwise:
        raise TrundleError("--umbmark: needs runs both ways: give --cw X,Y and --ccw X,Y")
    if np.abs([*clockwise, *anticlockwise]).max() > side_m:
        raise TrundleError("--cw, --ccw: an end error is longer than the side; give it in metres")
    nominal = Sizes.of(config)
    config = changed(
        config, counts_per_1000_revs=round(np.pi * config.diameter_left_nm / _COUNT_UM)
    )
    runs = [_square(config, side_m, -1, end) for end in clockwise]
    runs += [_square(config, side_m, 1, end) for end in anticlockwise]

    def sizes(scales: Floats) -> Sizes:
        more_m = nominal.diameter_left_m * float(np.tanh(scales[1] / 2))
        return Sizes(
            nominal.track_m * float(np.exp(scales[0])),
            nominal.diameter_left_m - more_m,
            nominal.diameter_right_m + more_m,
        )

    def misses(scales: Floats) -> Floats:
        trial = sizes(scales).applied_to(config)
        ends = [reckon(trial, run.left, run.right)[-1] - run.poses[-1] for run in runs]
        return np.array(ends)[:, :2].ravel()

    best = sizes(solve(misses, np.zeros(2))[0])
    before, after = errors(runs, None), errors(runs, best)
    # Only the ends are measured: leave the starts, which cannot miss, out of the mean.
    return Fit(
        best,
        before._replace(rms_m=before.rms_m * 2**0.5),
        after._replace(rms_m=after.rms_m * 2**0.5),
        len(runs),
    )


def _square(config: Config, side_m: float, way: int, end: Point) -> MeasuredRun:
    """The counts of a robot that believes that it drove the square."""
    corner_m = way * np.pi / 4 * config.track_um / 1e6
    legs_m = np.array([(side_m, side_m), (-corner_m, corner_m)] * 4)
    steps_m = np.repeat(legs_m / _STEPS_A_LEG, _STEPS_A_LEG, axis=0)
    travel_m = np.cumsum(np.concatenate(([(0, 0)], steps_m)), axis=0)
    left, right = np.rint(travel_m / metres_per_count(config)).astype(np.int64).T
    poses = np.array([(0, 0, 0), (*end, 0)], float)
    return MeasuredRun(config, left, right, np.array([0, len(left) - 1]), poses, noisy=False)
