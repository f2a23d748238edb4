"""Everything that can be fitted to some logs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from trundle_host.analysis.calibration.gyro import (
    GyroFit,
    against_poses,
    against_wheels,
    reckoned_by_gyro,
)
from trundle_host.analysis.calibration.lag import fit_lag
from trundle_host.analysis.calibration.runs import MeasuredRun, WheelLog, read_recording
from trundle_host.analysis.calibration.slip import without_slip
from trundle_host.analysis.calibration.wheels import Fit, Sizes, errors, fit_wheels, usable
from trundle_host.common import feedback
from trundle_host.errors import TrundleError
from trundle_host.log import open_log


class Calibration(NamedTuple):
    wheels: Fit
    lag_s: float | None = None
    gyro: GyroFit | None = None
    by_gyro: bool = False  # there were no poses, so the mean diameter is as it was
    slips_s: Sequence[tuple[float, float]] = ()  # the times that were left out


def calibrate(paths: Sequence[Path]) -> Calibration:
    """The lag needs no poses, so it is named even where the sizes cannot be fitted."""
    recordings = [read_recording(open_log(path)) for path in paths]
    lag_s = fit_lag(recordings)
    try:
        return _fit_sizes(paths, recordings)._replace(lag_s=lag_s)
    except TrundleError as error:
        if lag_s is None:
            raise
        only = f"Only the lag could be measured: robot.motor_lag_s = {lag_s:.3f}"
        raise TrundleError(f"{error}. {only}") from error


def _fit_sizes(paths: Sequence[Path], recordings: Sequence[WheelLog]) -> Calibration:
    """Poses are used where any log has them, and otherwise the gyro."""
    by_gyro = not any(recording.has_poses for recording in recordings)
    runs = []
    for path, recording in zip(paths, recordings, strict=True):
        if recording.config.counts_per_1000_revs != recordings[0].config.counts_per_1000_revs:
            raise TrundleError(f"{path}: robot.counts_per_rev is not that of {paths[0]}")
        if by_gyro and recording.has_gyro:
            runs += list(_with_gyro_as_truth(recording, path).runs())
        elif recording.has_poses:
            runs += list(recording.runs())
        else:
            raise TrundleError(
                f"{path}: has neither truth nor accepted fixes to compare odometry with; "
                "record it with --fixes, or measure squares by tape and use --umbmark"
            )
    source = str(paths[0]) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    if not runs:
        raise TrundleError(f"{source}: the robot hardly moves between the known poses")
    with feedback.progress("Fitting"):
        runs, slips_s = without_slip(usable(runs, source), source)
        wheels = fit_wheels(runs, source)
        if by_gyro:
            wheels = _with_mean_diameter_kept(wheels, runs)
        return Calibration(wheels, None, against_poses(recordings), by_gyro, slips_s)


def _with_mean_diameter_kept(fit: Fit, runs: Sequence[MeasuredRun]) -> Fit:
    """Scale the sizes back to the old mean diameter.

    A gyro cannot show that, and scaling all three sizes changes no heading.
    """
    scale = sum(Sizes.of(runs[0].config)[1:]) / sum(fit.sizes[1:])
    sizes = Sizes(*(size_m * scale for size_m in fit.sizes))
    return replace(fit, sizes=sizes, after=errors(runs, sizes))


def _with_gyro_as_truth(recording: WheelLog, path: Path) -> WheelLog:
    gyro = against_wheels(recording)
    if gyro is None:
        raise TrundleError(f"{path}: has only a gyro to go by, and the robot hardly turns")
    if gyro.scale < 0:
        raise TrundleError(
            f"{path}: the gyro turns the opposite way to the wheels; check gyro.sign, and which "
            "wheel is which"
        )
    return reckoned_by_gyro(recording, gyro.bias_rad_s)
