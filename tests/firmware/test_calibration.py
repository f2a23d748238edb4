"""The filter's accuracy, its honesty, what it learns, and its integer arithmetic."""

from dataclasses import replace
from statistics import mean, median
from unittest.mock import patch

import numpy as np
import pytest

from benchmarks import estimator
from benchmarks.estimator_runs import CASES, Localiser, by_trundle, simulated_drive
from support.float_filter import FloatFilter
from support.trapping import CompiledCore
from trundle import codes
from trundle.fixed import LARGEST
from trundle_host.settings import load_settings

TARGETS_MM = {"tags": 35, "jumps": 18, "stamps": 18, "frozen": 18, "sparse": 28, "position": 65}


@patch("benchmarks.estimator_runs.Core", CompiledCore)
def figures(case, drives):
    runs = [(d, by_trundle(d, case.localiser.fixes(d, seed))) for seed, d in enumerate(drives)]
    figure_mm = 1e3 * median(case.figure_m(*run) for run in runs)
    return figure_mm, mean(case.share_within_two_sigmas(*run) for run in runs)


@pytest.mark.parametrize("name", TARGETS_MM)
@pytest.mark.parametrize("seeds", [1, pytest.param(8, marks=pytest.mark.soak)])
def test_wrong_wheels_and_imperfect_fixes(name, seeds):
    drives = [simulated_drive(seed) for seed in range(seeds)]
    figure_mm, within_two_sigmas = figures(CASES[name], drives)
    assert figure_mm <= TARGETS_MM[name]
    assert within_two_sigmas >= 0.9


@pytest.mark.parametrize(("before_s", "after_s"), [(0.2, 0), (0, 0.15)])
def test_the_time_offset_is_learnt_again_when_the_localisers_clock_is_set(before_s, after_s):
    drive = simulated_drive(0, 30)
    set_at_s = drive.t_s[-1] / 3
    before, after = (
        Localiser(0.005, 0.3, late_s=0.3, stamps_off_s=off_s).fixes(drive, 0)
        for off_s in (before_s, after_s)
    )
    fixes = [
        old if old.arrives_s < set_at_s else new for old, new in zip(before, after, strict=True)
    ]
    errors_m = np.hypot(*(by_trundle(drive, fixes)[:, :2] - drive.truth[:, :2]).T)
    assert errors_m[drive.t_s > set_at_s + 20].max() < 0.02


def test_a_jump_among_the_first_fixes_teaches_the_calibration_nothing():
    case, drive = CASES["sparse"], simulated_drive(4)
    assert case.figure_m(drive, by_trundle(drive, case.localiser.fixes(drive, 4))) < 0.035


@pytest.mark.parametrize(
    ("name", "target_mm"), [pytest.param("optiodom", 60, marks=pytest.mark.soak), ("kobuki", 90)]
)
def test_real_robots_drive_blind_on_what_they_have_learnt(public_data, name, target_mm):
    """Each recording gets eight draws of the fixes' noise."""
    case = CASES[name]
    figure_mm, within_two_sigmas = figures(case, case.recordings(public_data) * 8)
    assert figure_mm <= target_mm
    assert within_two_sigmas >= 0.85


def add_gyro(core, drive):
    """With noise, 0.3°/s of bias and 0.3% of scale error."""
    noise_rad = np.random.default_rng(0).normal(0, 1e-5, len(drive.t_s)).cumsum()
    angles_rad = 1.003 * drive.truth[:, 2] + 0.005 * drive.t_s + noise_rad
    angles_urad, tick = iter(np.rint(angles_rad * 1e6).astype(int).tolist()), core.tick

    def with_gyro(now_us, left, right, flags, *command):
        tick(now_us, left, right, flags | codes.GYRO_HEARD, *command, next(angles_urad) & LARGEST)

    core.tick = with_gyro


@pytest.mark.parametrize("gyro", ["none", "mpu6050"])
@pytest.mark.parametrize("length_m", [15, pytest.param(800, marks=pytest.mark.soak)])
def test_the_integer_filter_stays_within_a_millimetre_of_one_in_floats(gyro, length_m):
    drive = replace(
        simulated_drive(3, length_m), settings=load_settings(None, [f"gyro.driver={gyro}"])
    )
    shadows = []

    def shadow(core):
        kalman = core.estimator.fusion.filter
        shadows.append(FloatFilter(kalman, core.config, core.estimate.count_urad))
        if gyro != "none":
            add_gyro(core, drive)

    fixes = Localiser(jumps=True, stamps_off_s=0.03).fixes(drive, 0)
    by_trundle(drive, [fix for fix in fixes if fix.stamp_s % 30 < 24], shadow)
    (floats,) = shadows
    print(floats.steps, floats.worst_m, floats.worst_sigma_share)
    assert floats.steps > 15 * length_m
    assert floats.has_gyro == (gyro != "none")
    assert floats.worst_m < 0.001
    assert floats.worst_sigma_share < 0.02


def test_the_benchmark_sets_wpilib_beside_it(capsys, monkeypatch):
    pytest.importorskip("wpimath", reason="robotpy-wpimath is not installed")
    monkeypatch.setattr(estimator, "CASES", {"stamps": CASES["stamps"]})
    monkeypatch.setattr(estimator, "simulated_drive", lambda seed: simulated_drive(seed, 15))
    monkeypatch.setenv("COLUMNS", "200")
    estimator.main(seeds=1)
    ours, _, default, tuned = capsys.readouterr().out.splitlines()[-1].split()[-4:]
    assert int(ours) < int(tuned) <= int(default) < 200
