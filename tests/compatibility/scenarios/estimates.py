"""Fixes, the gyro and the pose history."""

from compatibility.scenarios.robots import BRISK, GYRO, LOCALISER
from trundle_host.client import Pose

SQUARE = [(0, 0), (2, 0), (2, 2), (0, 2), (0, 0)]


def drifting(run):
    log = run.folder / "run.mcap"
    flaws = ("sim.diameter_left_m=0.103", "sim.track_m=0.31", "sim.fix_jump_m=0.5")
    with run.connect(*BRISK, *LOCALISER, *flaws, "sim.fix_correlation_s=2", log=log) as robot:
        robot.follow(SQUARE + SQUARE[1:])
        run.finish(robot)
        run.attempt(robot.history.fit_drift)
    run.cli("check", log, "--json")
    run.cli("inspect", log, "--json")


def fixed_by_hand(run):
    with run.connect(*BRISK, "safety.max_blind_m=1") as robot:
        robot.follow([(0, 0), (5, 0)])
        for options in ({}, {"weight": 0.5}, {"sigma_m": 0.01, "sigma_rad": 0.01}, {"weight": 1}):
            for age_s in (0.1, 0.3, 100, -1):
                x_m, y_m, heading_rad = robot.state.pose
                robot.fix(Pose(x_m - 0.05, y_m + 0.01, heading_rad), robot.now() - age_s, **options)
                run.watch(robot, 0.1)
        run.finish(robot)
        robot.clear()
        for _ in range(7):
            robot.fix(Pose(1, 2, 3), robot.now())
            run.watch(robot, 0.1)
        run.attempt(robot.set_pose, Pose(50, 0, 0))
        robot.set_pose(Pose(4.5, 0.02, 0))
        robot.clear()
        robot.resume()
        run.finish(robot)


def gyros(run):
    for flaws in [
        ("sim.track_m=0.33", "sim.gyro_scale_error=0.01", *LOCALISER),
        ("sim.gyro_reversed=true",),
        ("sim.gyro_silent_from_s=2.5",),
        ("sim.gyro_range_dps=30",),
        ("sim.gyro_scale_error=-1",),
        ("sim.slip=0.6", "sim.slip_from_m=0.5", "sim.slip_for_m=0.5", *LOCALISER),
        ("sim.wall_x_m=0.7", *LOCALISER),
    ]:
        with run.connect(*BRISK, *GYRO, *flaws) as robot:
            run.watch(robot, 1.2)
            robot.follow([(0, 0), (1, 0), Pose(1, 1, -1)])
            run.finish(robot)


def history(run):
    with run.connect(*BRISK, "history.recent_poses=64", "history.trail_bytes=512") as robot:
        poses = robot.history
        lift = poses.track("lift", capacity=4, gap_s=1.0)
        robot.follow(SQUARE)
        for step in range(8):
            robot.sleep(1)
            now_s = robot.now()
            lift.push(now_s, (0, 0, step / 10), euler_rad=(0, 0.1, step / 3))
            for store in (poses, lift):
                run.see(len(store), store.latest(), store.get(0))
                run.see(*(store.at(now_s - age_s) for age_s in (-1, 0, 0.31, 2.5, 60)))
                run.attempt(store.motion, now_s - 0.9, now_s - 0.1)
            run.attempt(poses.travel, now_s - 0.9, now_s - 0.1)
        run.finish(robot)
        run.see(*poses, *lift, *poses.between(now_s - 3, now_s))
        run.see(*poses.resample(now_s - 3, now_s, 0.5), poses.travel(now_s - 3, robot.now() - 0.1))
        run.see(poses.frames.lookup("base_link", "map").position_m, len(poses.tracks()))
        lift.purge(1)
        run.see(len(lift))


SCENARIOS = [drifting, fixed_by_hand, gyros, history]
