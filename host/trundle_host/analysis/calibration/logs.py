"""Everything that can be fitted to some logs."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from trundle_host.analysis.calibration.gyro import GyroFit, fit_gyro, reckoned_by_gyro
from trundle_host.analysis.calibration.lag import fit_lag
from trundle_host.analysis.calibration.runs import Recording, read_recording
from trundle_host.analysis.calibration.slip import without_slip
from trundle_host.analysis.calibration.wheels import Fit, Sizes, fit_wheels, usable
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
    """Poses are used where any log has them, and otherwise the gyro."""
    recordings = [read_recording(open_log(path)) for path in paths]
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
        gyro = fit_gyro(recordings, wheels.sizes)
        return Calibration(wheels, fit_lag(recordings), gyro, by_gyro, slips_s)


def _with_gyro_as_truth(recording: Recording, path: Path) -> Recording:
    gyro = fit_gyro([recording], Sizes.of(recording.config))
    if gyro is None:
        raise TrundleError(f"{path}: has only a gyro to go by, and the robot hardly turns")
    if gyro.scale < 0:
        raise TrundleError(
            f"{path}: the gyro turns the opposite way to the wheels; check gyro.sign, and which "
            "wheel is which"
        )
    return reckoned_by_gyro(recording, gyro.bias_rad_s)
