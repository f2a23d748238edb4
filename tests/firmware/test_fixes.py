import math
import random
from pathlib import Path

import numpy as np
import pytest

from support import judge
from support.rig import Rig, micro
from support.scripts import MICROPYTHONS, run_script
from trundle import codes
from trundle.estimate import drift
from trundle.fixed import ONE_Q
from trundle_host.settings import load_settings

pytestmark = pytest.mark.compiled_tick

SQUARE = [(0, 0), (15, 0), (15, 10), (0, 10)]


def fix(rig, age_s, x_m, y_m, heading_rad=0.0, weight=1.0):
    """Send a fix that is `age_s` old at the tick that takes it. Returns its event."""
    stamp_us = (rig.clock_us + rig.robot.time_us - micro(age_s)) % 2**30
    words = micro(x_m), micro(y_m), micro(heading_rad), round(weight * ONE_Q)
    assert rig.send(codes.FIX, stamp_us, *words) == codes.ACCEPTED
    return rig.events["fix"][-1]


def pose(rig):
    return rig.core.x_um, rig.core.y_um, rig.core.heading_urad


def localise(rig, every, late, noise_m=0.0, seed=1):
    """Drive to the end, with the truth as a fix every so many ticks."""
    dice = random.Random(seed)
    while not rig.core.faults and (rig.queue or rig.core.state != codes.STATE_ARRIVED):
        assert len(rig.rows) < 30_000
        if len(rig.rows) >= late and len(rig.rows) % every == 0:
            x_m, y_m, heading_rad = rig.rows[-late][3:6]
            x_m, y_m = dice.gauss(x_m, noise_m), dice.gauss(y_m, noise_m)
            fix(rig, late / 100, x_m, y_m, math.remainder(heading_rad, math.tau))
        else:
            rig.tick()
    assert not rig.core.faults, rig.events["fault"]
    return rig


def test_a_late_fix_turns_the_drive_since_its_stamp_and_leaves_odometry():
    rig = Rig.driving([(0, 0), (20, 0)], "safety.max_path_error_m=1", now_us=2**30 - 3_500_000)
    then_um = rig.wait(3).core.odom_x_um
    rig.wait(0.99)
    event = fix(rig, 1, then_um / 1e6 + 0.05, 0.02, 0.1)
    since_um = rig.core.odom_x_um - then_um
    assert since_um > 900_000
    assert (event.status, event.residual_x_um, event.residual_y_um) == (0, 50_000, 20_000)
    expected = then_um + 50_000 + since_um * math.cos(0.1), 20_000 + since_um * math.sin(0.1), 1e5
    assert pose(rig) == pytest.approx(expected, abs=3)
    assert (rig.core.odom_y_um, rig.core.odom_heading_urad) == (0, 0)


def test_a_weight_goes_part_of_the_way():
    rig = Rig().wait(1)
    fix(rig, 0.1, 0.1, -0.2, 0.2, weight=0.25)
    assert pose(rig) == (25_000, -50_000, 50_000)


def test_a_fix_with_no_history_at_its_stamp_is_refused_with_the_reason():
    rig = Rig()
    rig.flags &= ~codes.COUNTS_VALID
    assert fix(rig, 0, 0.1, 0).status == codes.FIX_EMPTY
    rig.flags |= codes.COUNTS_VALID
    rig.wait(6)
    assert fix(rig, 5.5, 0.1, 0).status == codes.FIX_TOO_OLD
    assert fix(rig, -0.001, 0.1, 0).status == codes.FIX_TOO_NEW
    rig.tick(dt_us=1_000_000)
    assert fix(rig, 0.5, 0.1, 0).status == codes.FIX_GAP
    assert pose(rig) == (0, 0, 0)


def test_setting_the_pose_bypasses_the_gate_and_outdates_earlier_fixes():
    rig = Rig().wait(1)
    assert rig.send(codes.SET_POSE, 9_000_000, 0, 0) == codes.ACCEPTED
    assert fix(rig, 0.5, 9.1, 0).status == codes.FIX_TOO_OLD
    assert pose(rig) == (9_000_000, 0, 0)
    assert fix(rig, 0, 9.1, 0).status == codes.FIX_ACCEPTED


@pytest.mark.parametrize(
    ("x_m", "y_m", "heading_deg", "taken"),
    [(0.21, 0.21, 0, True), (0.22, -0.21, 0, False), (0, 0, 19.9, True), (0, 0, -20.1, False)],
)
def test_the_gate_is_a_circle_and_an_angle(x_m, y_m, heading_deg, taken):
    rig = Rig().wait(1)
    event = fix(rig, 0.1, x_m, y_m, math.radians(heading_deg))
    assert event.status == (codes.FIX_ACCEPTED if taken else codes.FIX_OUTLIER)
    assert (pose(rig) != (0, 0, 0)) == taken


def test_only_outliers_that_agree_raise_a_fault():
    rig = Rig.driving([(0, 0), (9, 0)]).wait(0.2)
    for x_m in [1, -1] * 5 + [2, 2, 2, 2, 0] * 2 + [2, 2, 2, 2]:
        fix(rig, 0.1, x_m, 0)
    assert not rig.wait(0.1).core.faults
    fix(rig, 0.1, 2, 0)
    assert rig.wait(0.1).core.faults == codes.FAULT_FIX_OUTLIERS
    assert rig.core.x_um < 100_000


def test_a_fault_keeps_the_history_and_fixes_still_work():
    rig = Rig.driving([(0, 0), (20, 0)]).wait(6)
    rig.send(codes.EMERGENCY_STOP)
    history = rig.wait(60).core.estimator.history
    assert history.words[history.slot(0)] < 1_000_000
    x_m = rig.robot.pose.x_m + 0.1
    assert fix(rig, 0.3, x_m, 0).status == codes.FIX_ACCEPTED
    assert rig.core.x_um == pytest.approx(micro(x_m), abs=500)


@pytest.mark.parametrize("wheel", ["left", "right"])
def test_noisy_late_fixes_hold_a_robot_with_a_large_wheel_to_100_m_of_route(wheel):
    rig = Rig.driving([*SQUARE, *SQUARE, (0, 0), (4, 0)], f"sim.diameter_{wheel}_m=0.101")
    localise(rig, every=20, late=20, noise_m=0.005)
    print(rig.length_m, judge.path_error_m(rig), judge.peaks(rig), rig.events["drift"][-1])
    assert rig.length_m >= 100
    assert judge.path_error_m(rig) <= 0.030
    judge.assert_within_limits(rig)
    assert rig.events["drift"][-1].warning & drift.PER_METRE


def test_noise_is_not_drift():
    rig = localise(Rig.driving(SQUARE), every=10, late=10, noise_m=0.005)
    assert len(rig.events["drift"]) > 15
    assert not any(event.warning for event in rig.events["drift"])


def test_drift_is_measured_per_metre_and_per_turn():
    larger = [f"sim.diameter_{side}_m=0.1012" for side in ("left", "right")]
    last = localise(Rig.driving([(0, 0), (12, 0)], *larger), 20, 20).events["drift"][-1]
    assert (last.um_per_m, last.warning) == (pytest.approx(12_000, rel=0.05), 0)

    zigzag = [(x, x % 2) for x in range(8)]
    rig = localise(Rig.driving(zigzag, "sim.track_m=0.306", "corner.radius_m=0.2"), 20, 20)
    last = rig.events["drift"][-1]
    assert last.urad_per_turn == pytest.approx(math.tau * 1e6 * (0.3 / 0.306 - 1), rel=0.05)
    assert last.warning & drift.PER_TURN


def extreme_cases(seeds, ticks):
    robots = [
        ["gyro.driver=bno085"],
        ["robot.counter_modulus=9000", "history.recent_poses=2", "history.trail_bytes=512"],
        [
            "robot.track_m=0.03",
            "robot.counts_per_rev=32",
            "history.trail_error_m=0.0001",
            "gyro.driver=bno085",
        ],
        ["robot.track_m=3", "robot.counts_per_rev=314000", "limits.wheel_speed_m_s=6"],
        [
            "fixes.gate_m=100",
            "fixes.gate_deg=180",
            "fixes.mount_x_m=10",
            "fixes.mount_y_m=-10",
            "fixes.mount_deg=-360",
            "safety.max_sigma_m=100",
            "gyro.driver=mpu6050",
            "history.trail_error_m=0.15",
            "safety.overrun_s=60",
        ],
    ]
    configs = [load_settings(None, robot).config().values() for robot in robots]
    return [[configs[seed % 5], seed, seed % 2 == 0, ticks] for seed in seeds]


def agreed_results(kind, cases):
    script = Path(__file__).parent / "scripts" / "estimator_extremes.py"
    results = run_script(kind, script, cases)
    assert results == run_script("cpython", script, cases)
    return results


def test_nothing_leaves_31_bits_in_a_short_run_of_whatever_comes():
    agreed_results("wasm", extreme_cases(range(5), 600))


@pytest.mark.parametrize(
    ("kind", "seeds", "ticks"),
    [
        ("unix", range(5), 2200),
        *(pytest.param(kind, range(30), 6000, marks=pytest.mark.soak) for kind in MICROPYTHONS),
    ],
)
def test_nothing_allocates_and_every_runtime_agrees_whatever_comes(kind, seeds, ticks):
    _, fates, statuses = zip(*agreed_results(kind, extreme_cases(seeds, ticks)), strict=True)
    assert np.sum(fates, axis=0)[: codes.FIX_EMPTY].all()
    assert np.sum(statuses, axis=0)[:8].all()
