"""Jogs, stops and the faults of a drive."""

from compatibility.recording import HOME
from compatibility.scenarios.robots import BRISK
from trundle import codes
from trundle_host.client import Node, Pose


def jogged(run):
    with run.connect(*BRISK, "limits.jerk_m_s3=8") as robot:
        for v_m_s, w_rad_s in [(0.5, 0), (3, 3), (-0.4, -1), (0, 2)]:
            for _ in range(4):
                robot.jog(v_m_s, w_rad_s)
                run.watch(robot, 0.2)
        run.watch(robot, 1)
        for stop in (robot.cancel, robot.pause, robot.protective_stop, robot.emergency_stop):
            robot.jog(1, 0.5)
            run.watch(robot, 0.25)
            run.attempt(robot.set_pose, HOME)
            stop()
            run.attempt(robot.jog, 0.1, 0)
            run.watch(robot, 0.8)
            robot.clear()
            run.attempt(robot.resume)


def stopped(run):
    log = run.folder / "run.mcap"
    with run.connect(*BRISK, log=log) as robot:
        robot.follow([(0, 0), (2, 0), Node(2, 1.5, stop=True), (4, 1.5)])
        for stop in (robot.pause, robot.protective_stop, robot.emergency_stop) * 2:
            run.watch(robot, 1)
            run.attempt(robot.jog, 0.1, 0)
            earlier = robot.state.stops
            stop()
            run.watch(robot, 0.4)
            run.attempt(robot.clear, earlier)
            run.attempt(robot.resume, earlier)
            robot.clear()
            robot.resume()
        for pin in (codes.PROTECTIVE_PIN, codes.EMERGENCY_PIN):
            robot.runtime.pins = pin
            run.watch(robot, 0.5)
            run.attempt(robot.clear)
            run.attempt(robot.resume)
            robot.runtime.pins = 0
            run.watch(robot, 0.2)
            robot.clear()
            robot.resume()
        run.finish(robot)
    run.cli("check", log, "--json")
    run.cli("inspect", log, "--json")


def poor_drives(run):
    for flaws in [
        ("sim.dead_band_m_s=0.04",),
        ("sim.dead_band_m_s=0.03", "robot.min_wheel_speed_m_s=0.03"),
        ("sim.wheel_lag_s=0.25", "goal.tolerance_m=0.002", "goal.retries=2"),
        ("sim.wheel_integral_s=0.1", "robot.motor_lag_s=0.01", "robot.counts_per_rev=90"),
    ]:
        with run.connect(*BRISK, *flaws) as robot:
            robot.follow([(0, 0), (0.6, 0), Pose(0.6, 0.5, 0)])
            run.finish(robot)


def docked(run):
    log = run.folder / "run.mcap"
    marker = "sim.marker_x_m=1.2", "sim.marker_y_m=0.1", "sim.marker_sigma_share=0.01"
    with run.connect(*BRISK, *marker, "safety.auto_resume_s=0.3", log=log) as robot:
        robot.set_footprint(width_m=0.6)
        robot.limit_speed(0.24)
        robot.dock(Pose(0.3, 0, 0))
        for pins in (0, codes.PROTECTIVE_PIN, codes.SLOW_PIN):
            robot.runtime.pins = pins
            run.watch(robot, 1)
        run.finish(robot)
        robot.undock(0.2)
        run.finish(robot)
        robot.runtime.marker_sensor.marker = None
        robot.dock(Pose(0.3, 0, 0))
        run.watch(robot, 3.5)
    run.cli("check", log, "--json")
    run.cli("inspect", log, "--json")


SCENARIOS = [jogged, stopped, poor_drives, docked]
