"""The track and the wheel diameters that make the firmware's odometry agree with known poses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import least_squares

from trundle.config import Config
from trundle_host.analysis.calibration.runs import MeasuredRun
from trundle_host.errors import TrundleError
from trundle_host.model.reckoning import (
    Floats,
    Poses,
    changed,
    compose,
    inverse,
    metres_per_count,
    reckon,
    wrapped,
)

_MOST_STEPS = 30_000  # more adds time, and no accuracy that a floor allows
_NUDGE = 2e-4  # Derivatives use this share of a size, which is well above the integers' rounding.
_FURTHEST = 3.0  # a fit may scale a size by this, either way
# A fit needs this much motion, RMS in metres or radians, that is not along one line or circle.
_LEAST_VARIETY = 0.05
_LARGEST_STANDARD_ERROR = 0.01
_HOP_STEPS = 12


class Sizes(NamedTuple):
    track_m: float
    diameter_left_m: float
    diameter_right_m: float

    @classmethod
    def of(cls, config: Config) -> Self:
        return cls(
            config.track_um / 1e6, config.diameter_left_nm / 1e9, config.diameter_right_nm / 1e9
        )

    def scaled(self, logarithms: Floats) -> "Sizes":
        return Sizes(*(np.array(self) * np.exp(logarithms)).tolist())

    def applied_to(self, config: Config) -> Config:
        return changed(
            config,
            track_um=round(self.track_m * 1e6),
            diameter_left_nm=round(self.diameter_left_m * 1e9),
            diameter_right_nm=round(self.diameter_right_m * 1e9),
        )


class Errors(NamedTuple):
    """The errors of odometry alone, against the known positions."""

    rms_m: float
    worst_end_m: float


@dataclass(frozen=True)
class Fit:
    sizes: Sizes
    before: Errors
    after: Errors
    runs: int


def usable(runs: Sequence[MeasuredRun], source: str) -> Sequence[MeasuredRun]:
    """Thin out very many runs evenly. Raises if the runs cannot show the sizes."""
    every = -(-sum(len(run.left) for run in runs) // _MOST_STEPS)
    runs = runs[:: max(every, 1)]
    _refuse_one_motion(runs, source)
    _refuse_miswired(runs, source)
    return runs


def fit_hops(runs: Sequence[MeasuredRun]) -> Sizes:
    """Rough sizes, from short motions. They start the full fit near its true minimum."""
    nominal = Sizes.of(runs[0].config)

    def misses(scales: Floats) -> Floats:
        sizes = nominal.scaled(scales)
        return np.concatenate([hop_misses(run, sizes, hop_stride(run)) for run in runs]).ravel()

    return nominal.scaled(solve(misses, np.zeros(3))[0])


def fit_wheels(runs: Sequence[MeasuredRun], source: str) -> Fit:
    """Fit the three sizes. `source` names the data in an error."""
    runs = usable(runs, source)
    nominal = Sizes.of(runs[0].config)
    scales, standard_error = solve(
        lambda x: _weighted([_misses(run, nominal.scaled(x)) for run in runs], runs),
        0.999999 * np.log(np.divide(fit_hops(runs), nominal)),  # just inside the bounds
    )
    if np.abs(scales).max() > 0.99 * np.log(_FURTHEST):
        raise TrundleError(
            f"{source}: no wheels near the configured sizes explain the poses; check "
            "robot.counts_per_rev"
        )
    if not standard_error < _LARGEST_STANDARD_ERROR:
        raise TrundleError(
            f"{source}: the poses are too few or too noisy to fit the sizes within 1%; "
            "record a longer run, with straights and with turns both ways"
        )
    best = nominal.scaled(scales)
    return Fit(best, errors(runs, None), errors(runs, best), len(runs))


def solve(misses: Callable[[Floats], Floats], guess: Floats) -> tuple[Floats, float]:
    """Minimise the squared misses.

    Returns the logarithms of the scales, and their largest standard error.
    """
    last: dict[bytes, Floats] = {}

    def remembered(scales: Floats) -> Floats:
        if scales.tobytes() not in last:
            last[scales.tobytes()] = misses(scales)
        return last[scales.tobytes()]

    def slopes(scales: Floats) -> Floats:
        nudged = [misses(scales + _NUDGE * axis) for axis in np.eye(len(scales))]
        return (np.array(nudged) - remembered(scales)).T / _NUDGE

    bound = np.log(_FURTHEST)
    result = least_squares(
        remembered, guess, slopes, bounds=(-bound, bound), ftol=1e-4, max_nfev=25
    )
    weakest = np.linalg.svd(np.asarray(result.jac), compute_uv=False)[-1]
    noise = np.sqrt(2 * result.cost / max(len(result.fun) - len(guess), 1))
    return result.x, float(noise / weakest) if weakest else np.inf


def errors(runs: Sequence[MeasuredRun], sizes: Sizes | None) -> Errors:
    """Odometry's errors with these sizes, or with None those that each run was configured with."""
    misses_m = [np.hypot(*_misses(run, sizes).T) for run in runs]
    return Errors(
        float(np.sqrt(np.mean(np.concatenate(misses_m) ** 2))),
        float(max(miss_m[-1] for miss_m in misses_m)),
    )


def _reckoned(run: MeasuredRun, sizes: Sizes | None) -> Poses:
    config = sizes.applied_to(run.config) if sizes else run.config
    return reckon(config, run.left, run.right)[run.known]


def hop_stride(run: MeasuredRun) -> int:
    """How many known poses make a short motion."""
    return max(1, min(_HOP_STEPS * len(run.known) // len(run.left), len(run.known) - 1))


def _hops(run: MeasuredRun, sizes: Sizes | None, stride: int) -> tuple[Poses, Poses]:
    """Short motions between known poses: as odometry has them, and as they were."""
    reckoned, known = _reckoned(run, sizes)[::stride], run.poses[::stride]
    ours, theirs = (compose(inverse(poses[:-1]), poses[1:]) for poses in (reckoned, known))
    theirs[:, 2] = ours[:, 2] + wrapped(theirs[:, 2] - ours[:, 2])
    return ours, theirs


def hop_misses(run: MeasuredRun, sizes: Sizes, stride: int) -> Floats:
    """Odometry's error in each short motion: ahead, to the left, and the turn times the track."""
    ours, theirs = _hops(run, sizes, stride)
    return np.asarray((ours - theirs) * [1, 1, run.config.track_um / 1e6])


def _misses(run: MeasuredRun, sizes: Sizes | None) -> Floats:
    """How odometry misses each known position, over the whole run."""
    reckoned = _reckoned(run, sizes)
    if not run.noisy:
        misses: Floats = compose(run.poses[0], reckoned)[:, :2] - run.poses[:, :2]
        return misses
    # No single fix is a reliable start, so align the whole reckoned track with all of them.
    ours, theirs = (poses[:, 0] + 1j * poses[:, 1] for poses in (reckoned, run.poses))
    ours, theirs = ours - ours.mean(), theirs - theirs.mean()
    apart = ours * np.exp(1j * np.angle(np.vdot(ours, theirs))) - theirs
    return np.column_stack((apart.real, apart.imag))


def _weighted(misses: Sequence[Floats], runs: Sequence[MeasuredRun]) -> Floats:
    """Join the misses. A true end pose weighs as much as its whole run, since robots dock there."""
    ends = [
        np.sqrt(len(miss)) * miss[-1:]
        for miss, run in zip(misses, runs, strict=True)
        if not run.noisy
    ]
    return np.concatenate([*misses, *ends]).ravel()


def _refuse_miswired(runs: Sequence[MeasuredRun], source: str) -> None:
    agreement = sum(np.prod(_hops(run, None, hop_stride(run)), axis=0).sum(axis=0) for run in runs)
    if min(np.take(agreement, [0, 2])) <= 0:
        raise TrundleError(
            f"{source}: odometry drives or turns the opposite way to the poses; "
            "check the encoder signs, and which wheel is which"
        )


def _refuse_one_motion(runs: Sequence[MeasuredRun], source: str) -> None:
    """Sizes can be told apart only where turning is not in step with driving."""
    motions = []
    for run in runs:
        left_m, right_m = (np.column_stack((run.left, run.right)) * metres_per_count(run.config)).T
        motion = np.column_stack(
            ((left_m + right_m) / 2, (right_m - left_m) / (run.config.track_um / 1e6))
        )
        motions.append(motion - motion.mean(axis=0))
    stacked = np.concatenate(motions)
    _, spreads, axes = np.linalg.svd(stacked / np.sqrt(len(stacked)), full_matrices=False)
    if spreads[-1] >= _LEAST_VARIETY:
        return
    driving, turning = np.abs(axes[0])
    if spreads[0] < _LEAST_VARIETY:
        cause = "hardly moves"
    elif turning < 0.1 * driving:
        cause = "only drives straight, which says nothing of the track"
    elif driving < 0.05 * turning:
        cause = "only turns on the spot, which cannot tell the track from the diameters"
    else:
        cause = "keeps to one circle, which cannot tell the track from unequal wheels"
    raise TrundleError(f"{source}: the robot {cause}; record straights, and turns both ways")
