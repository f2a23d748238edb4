"""The estimator on real robots' recordings, against motion capture."""

import numpy as np
import pytest

from support import optiodom
from support.links import whole
from trundle_host.settings import load_settings

NAMES = list(optiodom.WPILIB_RMS_M)


def errors_m(log):
    run = whole(log)
    places = np.column_stack((run.ticks["x_um"], run.ticks["y_um"])) / 1e6
    return np.hypot(*(places - run.truth[:, :2]).T)


@pytest.fixture
def rms_m(cli, public_data, tmp_path):
    """Of an OptiOdom run, given the rows of its truth that `choose` picks as fixes."""

    def replay(name, choose, *options, run=0):
        path, log = optiodom.runs_of(public_data, name)[run], tmp_path / "run.mcap"
        fixes = optiodom.write_tum(tmp_path / "f.tum", *choose(optiodom.rows_of(path)[:, :4]).T)
        optiodom.replay(cli, public_data, path, log, "--fixes", fixes, "--fix-delay", 0.3, *options)
        return np.sqrt(np.mean(errors_m(log) ** 2))

    return replay


@pytest.mark.parametrize("trial", [0, 2, 8])
def test_with_its_gyro_a_kobuki_ends_within_50_mm(cli, public_data, tmp_path, trial):
    folder, log = public_data / "kobuki", tmp_path / "run.mcap"
    replay = ("replay", folder / f"trial_{trial}.csv", "--robot", folder / "robot.toml", "-o", log)
    assert cli(*replay, "--on=native").code == 0
    with_gyro_m = errors_m(log)[-1]
    assert (
        cli(*replay, "--on=native", "--columns=t,left,right,-,true_x,true_y,true_heading").code == 0
    )
    print(trial, with_gyro_m, errors_m(log)[-1])
    assert with_gyro_m <= 0.05 < errors_m(log)[-1]


def wpilib_rms_m(rows, robot):
    """Its pose estimator with its default weights, given every tenth row's truth six rows late."""
    pytest.importorskip("wpimath", reason="robotpy-wpimath is not installed")
    from wpimath.estimator import DifferentialDrivePoseEstimator
    from wpimath.geometry import Pose2d, Rotation2d
    from wpimath.kinematics import DifferentialDriveKinematics

    wheels_m = np.cumsum(rows[:, 4:], axis=0) * np.pi * robot.diameter_left_m / robot.counts_per_rev
    estimator = DifferentialDrivePoseEstimator(
        DifferentialDriveKinematics(robot.track_m), Rotation2d(), 0, 0, Pose2d(*rows[0, 1:4])
    )
    places = []
    for row, (right_m, left_m) in enumerate(wheels_m):
        heading = Rotation2d((right_m - left_m) / robot.track_m)
        estimator.updateWithTime(rows[row, 0], heading, left_m, right_m)
        if row % 10 == 6:
            estimator.addVisionMeasurement(Pose2d(*rows[row - 6, 1:4]), rows[row - 6, 0])
        places.append((estimator.getEstimatedPosition().x, estimator.getEstimatedPosition().y))
    return np.sqrt(np.mean(np.sum((places - rows[:, 1:3]) ** 2, axis=1)))


@pytest.mark.parametrize("name", NAMES)
def test_fixes_of_unstated_noise_do_as_well_as_wpilibs_defaults(rms_m, public_data, name):
    robot = load_settings(public_data / "optiodom" / "robot.toml").robot
    wpilib_m = wpilib_rms_m(optiodom.rows_of(optiodom.runs_of(public_data, name)[0]), robot)
    print(name, error_m := rms_m(name, lambda rows: rows[::10]), wpilib_m)
    assert error_m <= wpilib_m < 0.01


def test_a_floor_tag_every_2_m_is_trusted(rms_m):
    """What three tags teach of the wheels is partly noise, so a single run may lose a little."""

    def tags(rows):
        travel_m = np.cumsum(np.hypot(*np.diff(rows[:, 1:3], axis=0, prepend=rows[:1, 1:3]).T))
        return rows[np.diff(travel_m // 2, prepend=0) > 0]

    filtered_m = np.array([rms_m(name, tags) for name in NAMES])
    believed_m = np.array([rms_m(name, tags, "--set", "fixes.weight=1") for name in NAMES])
    print(filtered_m, believed_m)
    assert filtered_m.sum() <= 0.9 * believed_m.sum()
    assert all(filtered_m <= believed_m + 0.001)


def test_exact_fixes_on_a_clock_that_is_a_quarter_second_off_are_not_taken_for_noisy(rms_m):
    assert rms_m("free/030120210006", lambda rows: rows[::10], run=2) <= 0.01


@pytest.mark.parametrize("name", NAMES)
def test_noise_in_the_fixes_is_filtered_out(rms_m, name):
    def noisy(rows):
        noise = np.random.default_rng(0).normal(size=rows[::2].shape)
        return rows[::2] + noise * [0, 0.02, 0.02, 0.0175]

    print(name, error_m := rms_m(name, noisy))
    assert error_m <= 0.5 * np.hypot(0.02, 0.02)
