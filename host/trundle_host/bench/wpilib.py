"""WPILib's trajectory generator and LTV unicycle controller, on Trundle's simulated robot."""

import math
from collections.abc import Sequence

from wpimath.controller import LTVUnicycleController
from wpimath.geometry import Pose2d, Rotation2d, Translation2d
from wpimath.kinematics import DifferentialDriveKinematics, DifferentialDriveOdometry
from wpimath.trajectory import Trajectory, TrajectoryConfig, TrajectoryGenerator
from wpimath.trajectory.constraint import (
    CentripetalAccelerationConstraint,
    DifferentialDriveKinematicsConstraint,
    TrajectoryConstraint,
)

from trundle_host.analysis.trial import Track
from trundle_host.model.route import Node, Point, Pose
from trundle_host.model.segments import Segment
from trundle_host.settings import Settings
from trundle_host.sim import SimulatedRobot

# The controller's default costs: errors in x, y and heading, and efforts in speed and turn rate.
_TOLERANCES = (0.0625, 0.125, 2.0)
_EFFORTS = (1.0, 2.0)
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
    poses = [Pose2d(each.x_m, each.y_m, each.heading_rad) for each in long_enough]
    poses.append(Pose2d(*last.point(1), last.heading_rad + last.turn_rad))
    return TrajectoryGenerator.generateTrajectory(poses, _config(settings))


def outline(trajectory: Trajectory) -> list[Point]:
    return [(state.pose.x, state.pose.y) for state in trajectory.states()]


def follow(trajectory: Trajectory, settings: Settings, stiffness: float) -> Track:
    """`stiffness` divides the default tolerances. The commands reach the wheels unclamped."""
    body, period_us = settings.robot, settings.config().period_us
    x_m, y_m, heading_rad = (tolerance / stiffness for tolerance in _TOLERANCES)
    controller = LTVUnicycleController((x_m, y_m, heading_rad), _EFFORTS, period_us / 1e6)
    kinematics = DifferentialDriveKinematics(body.track_m)
    start = trajectory.initialPose()
    odometry = DifferentialDriveOdometry(Rotation2d(), 0, 0, start)
    robot = SimulatedRobot(settings, Pose(start.x, start.y, start.rotation().radians()))
    left_count_m, right_count_m = robot.left.metres_per_count, robot.right.metres_per_count

    rows = []
    while (t_s := robot.time_us / 1e6) < trajectory.totalTime() + _SETTLE_S:
        left_m, right_m = robot.counts[0] * left_count_m, robot.counts[1] * right_count_m
        pose = odometry.update(Rotation2d((right_m - left_m) / body.track_m), left_m, right_m)
        # Trundle is told the wheels' lag, so here the speeds are taken that much ahead too.
        ahead = trajectory.sample(t_s)
        goal = trajectory.sample(max(t_s - body.motor_lag_s, 0)).pose
        speeds = controller.calculate(pose, goal, ahead.velocity, ahead.velocity * ahead.curvature)
        rows.append((t_s, *robot.pose, speeds.vx, speeds.omega))
        wheels = kinematics.toWheelSpeeds(speeds)
        robot.command(wheels.left / left_count_m, wheels.right / right_count_m)
        robot.advance(period_us)
    return Track.of(rows)


def _config(settings: Settings) -> TrajectoryConfig:
    limits = settings.limits
    config = TrajectoryConfig(limits.speed_m_s, min(limits.accel_m_s2, limits.brake_m_s2))
    kinematics = DifferentialDriveKinematics(settings.robot.track_m)
    config.addConstraint(DifferentialDriveKinematicsConstraint(kinematics, limits.wheel_speed_m_s))
    config.addConstraint(CentripetalAccelerationConstraint(limits.lateral_m_s2))
    config.addConstraint(_TurnRate(limits.turn_rad_s))
    return config
