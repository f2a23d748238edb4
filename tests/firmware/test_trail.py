import math
import random

import numpy as np
import pytest

from support import optiodom
from support.rig import Rig
from trundle.poses.history import History
from trundle.poses.pose import EXACT, GAP, INTERPOLATED, TOO_NEW, TOO_OLD, Pose
from trundle.poses.trail import Trail
from trundle_host.files.readers.routes import read_route
from trundle_host.model.reckoning import reckon, wrapped
from trundle_host.settings import load_settings

WRAP = 2**30


def filled(samples, **trail):
    history = History(2, trail=Trail(**trail))
    for t_us, *pose in samples:
        history.push(t_us % WRAP, *pose, t_us // WRAP)
    return history


def worst_errors(history, samples):
    """In µm and µrad, at equal times."""
    pose, worst_um, worst_urad = Pose(), 0, 0
    for t_us, x_um, y_um, heading_urad in samples:
        assert history.at(t_us % WRAP, pose, t_us // WRAP) in (EXACT, INTERPOLATED)
        off_um = [math.remainder(off, WRAP) for off in (pose.x_um - x_um, pose.y_um - y_um)]
        worst_um = max(worst_um, math.hypot(*off_um))
        worst_urad = max(worst_urad, abs(math.remainder(pose.heading_urad - heading_urad, 6283185)))
    return worst_um, worst_urad


def frames(trail):
    pose, found = Pose(), []
    pose.lap = -1
    while (status := trail.after(pose.stamp_us, pose.lap, pose)) != TOO_NEW:
        found.append((pose.lap * WRAP + pose.stamp_us, status))
    return found


@pytest.mark.parametrize("name", optiodom.WPILIB_RMS_M)
def test_keeps_one_pose_in_twenty_of_a_real_robot(public_data, name):
    rows = optiodom.rows_of(optiodom.runs_of(public_data, name)[0])
    config = load_settings(public_data / "optiodom" / "robot.toml").config()
    right, left = rows[:, 4:].cumsum(axis=0).astype(int).T
    poses = reckon(config, left, right)
    poses[:, 2] = wrapped(poses[:, 2])
    samples = np.rint(np.column_stack((rows[:, 0], poses)) * 1e6).astype(int).tolist()
    history = filled(samples)
    worst_um, worst_urad = worst_errors(history, samples)
    print(name, len(samples) / len(frames(history.trail)), worst_um, math.degrees(worst_urad / 1e6))
    assert 20 * len(frames(history.trail)) <= len(samples)
    assert 5000 < worst_um <= 10_000
    assert worst_urad <= math.radians(1) * 1e6


@pytest.mark.soak
def test_holds_ten_minutes_of_warehouse_driving_in_16_kb(public_data):
    graph = public_data / "nav2" / "warehouse_graph.geojson"
    nodes = read_route(graph, "0", "91", load_settings()).nodes
    rig = Rig.driving([*nodes, *nodes[-2::-1], *nodes[1:], *nodes[-2::-1], *nodes[1:]])
    odometry, samples = rig.core.estimator.odometry, []
    for tick in range(60_000):
        rig.tick()
        samples.append((tick * 10_000, odometry.x_um, odometry.y_um, odometry.heading_urad))
    assert rig.core.v_um_s and not rig.core.faults
    history = rig.core.estimator.history
    trail = history.trail
    print(len(frames(trail)), "frames,", trail.count, "of", trail.capacity, "blocks")
    assert 4 * len(trail.words) + 2 * len(trail._steps) <= 16_384
    worst_um, worst_urad = worst_errors(history, samples[::7])
    assert worst_um <= 10_000
    assert worst_urad <= math.radians(1) * 1e6


@pytest.mark.parametrize(
    ("error_um", "error_urad"), [(1000, 1745), (10**4, 17453), (10**6, 785398)]
)
def test_the_error_holds_for_any_motion(error_um, error_urad):
    dice = random.Random(error_um)
    t_us, x_um, y_um, heading, samples = WRAP - 5_000_000, 536e6, 0, 0, []
    for _ in range(60):
        speed, turning = dice.choice([0, 1e-4, 3, -3, 200]), dice.choice([0, 0, 0.01, 20, -2])
        for _ in range(dice.choice([1, 5, 200])):
            step_us = dice.choice([1, 1000, 10_000, 240_000])
            t_us, heading = t_us + step_us, heading + turning * step_us / 1e6
            x_um += speed * step_us * math.cos(heading)
            y_um += speed * step_us * math.sin(heading)
            place = [(round(part) + WRAP // 2) % WRAP - WRAP // 2 for part in (x_um, y_um)]
            samples.append((t_us, *place, round(math.remainder(heading, math.tau) * 1e6)))
    history = filled(samples, size_bytes=400_000, error_um=error_um, error_urad=error_urad)
    worst_um, worst_urad = worst_errors(history, samples)
    assert worst_um <= error_um
    assert worst_urad <= error_urad


def test_a_day_of_standing_keeps_the_drive_before_it():
    drive = [(tick * 10_000, tick * tick, 0, 0) for tick in range(1000)]
    flicker = [(10**7 + tick * 4 * 10**6, 998_001 + tick % 3 * 77, 0, 0) for tick in range(21_600)]
    history = History(2, 5_000_000, Trail(1024))
    for t_us, *pose in drive + flicker:
        history.push(t_us % WRAP, *pose)
    assert worst_errors(history, drive + flicker[::100])[0] <= 10_000


def test_a_gap_stays_a_gap_and_the_oldest_frames_go_first():
    samples = [(tick * 10_000 + 10**6 * (tick >= 50), tick * 1000, 0, 0) for tick in range(100)]
    history, pose = filled(samples), Pose()
    statuses = [history.at(t_us, pose) for t_us in (490_000, 490_001, 1_499_999, 1_500_000)]
    assert statuses == [INTERPOLATED, GAP, GAP, INTERPOLATED]
    assert frames(history.trail) == [
        (0, GAP),
        (490_000, EXACT),
        (1_500_000, GAP),
        (1_980_000, EXACT),
    ]

    zigzag = [(tick * 10_000, tick % 2 * 50_000, 0, 0) for tick in range(500)]
    history = filled(zigzag, size_bytes=1024)
    assert history.at(0, pose) == TOO_OLD
    assert worst_errors(history, zigzag[-64:])[0] <= 10_000
