"""WPILib's trajectories, pose estimator and LTV controller, on Trundle's simulated robots."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from wpimath.controller import LTVUnicycleController
from wpimath.estimator import DifferentialDrivePoseEstimator
from wpimath.geometry import Pose2d, Rotation2d, Translation2d
from wpimath.kinematics import ChassisSpeeds, DifferentialDriveKinematics
from wpimath.trajectory import Trajectory, TrajectoryConfig, TrajectoryGenerator, TrapezoidProfile
from wpimath.trajectory.constraint import (
    CentripetalAccelerationConstraint,
    DifferentialDriveKinematicsConstraint,
    TrajectoryConstraint,
)

from benchmarks.rigid_runs import Setup
from benchmarks.scores import Figures, figures
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.analysis.trial import DrivenTrack
from trundle_host.model.reckoning import metres_per_count
from trundle_host.model.route import ORIGIN, Node, Point, Pose
from trundle_host.model.segments import Segment
from trundle_host.settings import Settings
from trundle_host.sim import SimulatedRobot
from trundle_host.sim.gyro import SimulatedGyro
from trundle_host.sim.localiser import SimulatedLocaliser

# The controller's default costs: errors in x, y and heading, and efforts in speed and turn rate.
_TOLERANCES = (0.0625, 0.125, 2.0)
_EFFORTS = (1.0, 2.0)
_FIX_SIGMA = 0.1  # the estimator's default, in metres and in radians
_SPIN_GAIN = 3.0  # rad/s for each radian
_SETTLE_S = 2.0  # the controller stays on after the trajectory ends


class _TurnRate(TrajectoryConstraint):
    """WPILib has no constraint of its own for this limit."""

    def __init__(self, turn_rad_s: float) -> None:
        super().__init__()
        self._turn_rad_s = turn_rad_s

    def maxVelocity(self, pose: Pose2d, curvature: float, velocity: float) -> float:
        return self._turn_rad_s / abs(curvature) if curvature else math.inf

    def minMaxAcceleration(
        self, pose: Pose2d, curvature: float, speed: float
    ) -> TrajectoryConstraint.MinMax:
        return TrajectoryConstraint.MinMax()


def through_nodes(nodes: Sequence[Node], settings: Settings) -> Trajectory:
    """The usual way: a clamped cubic spline with the inner nodes as its waypoints."""
    first, *inner, last = (Translation2d(node.x, node.y) for node in nodes)
    start = Pose2d(first, ([*inner, last][0] - first).angle())
    end = Pose2d(last, (last - [first, *inner][-1]).angle())
    return TrajectoryGenerator.generateTrajectory(start, inner, end, _config(settings))


def through_tangents(segments: Sequence[Segment], settings: Settings) -> Trajectory:
    """With help: quintic splines through the poses where Trundle's lines and arcs meet."""
    long_enough = [segment for segment in segments if segment.length_m > 0.01]
    last = long_enough[-1]
    back_rad = math.pi * last.reverse
    poses = [Pose2d(each.x_m, each.y_m, each.heading_rad + back_rad) for each in long_enough]
    poses.append(Pose2d(*last.point(1), last.heading_rad + last.turn_rad + back_rad))
    config = _config(settings)
    config.setReversed(last.reverse)
    return TrajectoryGenerator.generateTrajectory(poses, config)


def outline(trajectory: Trajectory) -> list[Point]:
    return [(state.pose.x, state.pose.y) for state in trajectory.states()]


class Tuning(NamedTuple):
    """By default, as WPILib comes."""

    stiffness: float = 1  # divides the controller's tolerances
    fix_sigma_scale: float = 1  # multiplies the estimator's σ for fixes
    slew: float = math.inf  # the commands may change at this many times the limits


TUNINGS = [Tuning(*each) for each in product((0.5, 1, 2), (1, 4, 16), (math.inf, 2))]


class Drivetrain:
    """WPILib's pose estimator and LTV controller, with the sensors that Trundle would get."""

    def __init__(self, robot: SimulatedRobot, settings: Settings, tuning: Tuning) -> None:
        self._robot, self._settings = robot, settings
        self._period_us = settings.config().period_us
        x_m, y_m, heading_rad = (tolerance / tuning.stiffness for tolerance in _TOLERANCES)
        dt_s = self._period_us / 1e6
        self._controller = LTVUnicycleController((x_m, y_m, heading_rad), _EFFORTS, dt_s)
        self._kinematics = DifferentialDriveKinematics(settings.robot.track_m)
        self._estimator = DifferentialDrivePoseEstimator(
            self._kinematics, Rotation2d(), 0, 0, Pose2d(*robot.pose)
        )
        self._estimator.setVisionMeasurementStdDevs((tuning.fix_sigma_scale * _FIX_SIGMA,) * 3)
        self._gyro, self._localiser = SimulatedGyro(settings), SimulatedLocaliser(settings)
        self._left_count_m, self._right_count_m = metres_per_count(settings.config())
        accels = [settings.limits.accel_m_s2, settings.limits.turn_accel_rad_s2]
        self._steps, self._command = np.multiply(accels, tuning.slew * dt_s), np.zeros(2)
        self.rows: list[tuple[float, ...]] = []  # for a `DrivenTrack`
        self.estimates: list[Point] = []

    def follow(self, trajectory: Trajectory, settle_s: float = 0) -> None:
        for t_s, pose in self._ticks(trajectory.totalTime() + settle_s):
            # Trundle is told the wheels' lag, so here the speeds are taken that much ahead too.
            ahead = trajectory.sample(t_s)
            goal = trajectory.sample(max(t_s - self._settings.robot.motor_lag_s, 0)).pose
            turn_rad_s = ahead.velocity * ahead.curvature
            self._drive(self._controller.calculate(pose, goal, ahead.velocity, turn_rad_s))

    def spin(self, segment: Segment, settle_s: float = 0) -> None:
        """The LTV controller cannot turn on the spot. This is the usual profiled P controller."""
        limits = self._settings.limits
        profile = TrapezoidProfile(
            TrapezoidProfile.Constraints(limits.turn_rad_s, limits.turn_accel_rad_s2)
        )
        start = TrapezoidProfile.State(segment.heading_rad)
        end = TrapezoidProfile.State(segment.heading_rad + segment.turn_rad)
        profile.calculate(0, start, end)
        for t_s, pose in self._ticks(profile.totalTime() + settle_s):
            goal = profile.calculate(t_s, start, end)
            error_rad = (Rotation2d(goal.position) - pose.rotation()).radians()
            self._drive(ChassisSpeeds(0, 0, goal.velocity + _SPIN_GAIN * error_rad))

    def _ticks(self, duration_s: float) -> Iterator[tuple[float, Pose2d]]:
        """The time since the first, and the estimate."""
        robot, settings, estimator = self._robot, self._settings, self._estimator
        for t_us in range(0, math.ceil(duration_s * 1e6), self._period_us):
            left, right = robot.counts
            left_m, right_m = left * self._left_count_m, right * self._right_count_m
            angle_rad = (right_m - left_m) / settings.robot.track_m
            if settings.gyro.driver != "none":
                angle_rad = self._gyro.angle_rad
            estimator.updateWithTime(robot.time_us / 1e6, Rotation2d(angle_rad), left_m, right_m)
            if fix := self._localiser.observe(robot.time_us, robot.pose):
                estimator.addVisionMeasurement(Pose2d(*fix.pose), fix.time_us / 1e6)
            pose = estimator.getEstimatedPosition()
            self.estimates.append((pose.x, pose.y))
            yield t_us / 1e6, pose

    def _drive(self, speeds: ChassisSpeeds) -> None:
        was, steps = self._command, self._steps
        self._command = np.clip([speeds.vx, speeds.omega], was - steps, was + steps)
        speeds = ChassisSpeeds(self._command[0], 0, self._command[1])
        robot, wheels = self._robot, self._kinematics.toWheelSpeeds(speeds)
        self.rows.append((robot.time_us / 1e6, *robot.pose, speeds.vx, speeds.omega))
        robot.command(wheels.left / self._left_count_m, wheels.right / self._right_count_m)
        robot.advance(self._period_us)
        self._gyro.advance(robot.yaw_rate_rad_s, self._period_us)


def follow(trajectory: Trajectory, settings: Settings, stiffness: float) -> DrivenTrack:
    """On the robot of the settings. `stiffness` is as in `Tuning`."""
    start = trajectory.initialPose()
    robot = SimulatedRobot(settings, Pose(start.x, start.y, start.rotation().radians()))
    drivetrain = Drivetrain(robot, settings, Tuning(stiffness))
    drivetrain.follow(trajectory, _SETTLE_S)
    return DrivenTrack.of(drivetrain.rows)


def follow_route(setup: Setup, tuning: Tuning) -> Figures:
    """A trajectory from each of Trundle's stops to the next, and its turns on the spot between."""
    settings, legs = setup.settings, list[list[Segment]]()
    for segment in plan_route(setup.nodes, settings, ORIGIN).segments:
        if segment.length_m > 0.01 or abs(segment.turn_rad) > 0.01:
            if segment.kind == "spin" or not (legs and segment.entry_m_s):
                legs.append([])
            legs[-1].append(segment)
    drivetrain = Drivetrain(setup.make_robot(), settings, tuning)
    line: list[Point] = []
    for leg in legs:
        settle_s = _SETTLE_S * (leg is legs[-1])
        if leg[0].kind == "spin":
            drivetrain.spin(leg[0], settle_s)
        else:
            trajectory = through_tangents(leg, settings)
            drivetrain.follow(trajectory, settle_s)
            line += outline(trajectory)
    track = DrivenTrack.of(drivetrain.rows)
    time_s = float(track.t_s[-1]) - _SETTLE_S
    estimates = np.array(drivetrain.estimates)
    return figures(time_s, track, estimates, track.distance_m(line), setup)


def best_tuning(setups: Sequence[Setup]) -> Tuning:
    """The one of `TUNINGS` that keeps nearest the path and the goal on these."""

    def error_m(tuning: Tuning) -> float:
        runs = (follow_route(setup, tuning) for setup in setups)
        return sum(run.path_m + run.goal_m for run in runs)

    return min(TUNINGS, key=error_m)


def _config(settings: Settings) -> TrajectoryConfig:
    limits = settings.limits
    config = TrajectoryConfig(limits.speed_m_s, min(limits.accel_m_s2, limits.brake_m_s2))
    kinematics = DifferentialDriveKinematics(settings.robot.track_m)
    config.addConstraint(DifferentialDriveKinematicsConstraint(kinematics, limits.wheel_speed_m_s))
    config.addConstraint(CentripetalAccelerationConstraint(limits.lateral_m_s2))
    config.addConstraint(_TurnRate(limits.turn_rad_s))
    return config
