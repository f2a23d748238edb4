"""A robot's wheel joints, gyro and localiser, from a ROS bag."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from trundle_host.common import feedback
from trundle_host.common.keys import key_name
from trundle_host.common.names import listed
from trundle_host.common.text import quote, suggest
from trundle_host.errors import TrundleError
from trundle_host.files.readers import bag_wheels
from trundle_host.files.readers.bag_gyro import read_gyro
from trundle_host.files.readers.bag_topics import Bag, TopicSamples, open_bag
from trundle_host.files.readers.counters import counts_of, radii_m
from trundle_host.files.readers.encoders import EncoderRun
from trundle_host.model.fixes import NO_HEADING_SIGMA_RAD
from trundle_host.model.reckoning import IMPOSSIBLE_M_S, Counts, Floats, heading_of
from trundle_host.settings.sections import RobotSection

Joints = dict[tuple[str, str], TopicSamples]  # by topic and name

_REMEDY = "name the two wheels, as in --joints LEFT,RIGHT"
_POSES = ("PoseWithCovarianceStamped", "PoseStamped", "Odometry")
_NOT_DRIVEN = re.compile(r"cast[eo]r|steer|swivel|suspension|drop")
_LARGEST = 1e9


def read_bag(
    path: Path, robot: RobotSection, joints: str | None = None, imu: str | None = None
) -> EncoderRun:
    """The run in a bag, with a row for each state of the left wheel.

    path    a ROS 1 bag, or a ROS 2 bag's folder or file
    robot   gives the wheels' sizes, and the counts that their encoders would give
    joints  "LEFT,RIGHT": the wheels' names. A "-" before one says that it counts backwards
    imu     the gyro's topic, or "none". By default it is the only one that there is
    """
    with open_bag(path) as bag:
        if bag.topics("JointState") or joints or not bag.topics("Odometry"):
            t_us, travel_m, names = _travel_of_joints(bag, robot, joints)
        else:
            (t_us, travel_m), names = _travel_of_odometry(bag, robot), []
        _refuse_jumps(path, t_us, travel_m)
        gyro_rad_s = read_gyro(bag, imu, t_us)
        gyro_rad_s = _cross_checked(bag, t_us, travel_m, gyro_rad_s, robot, names)
    start_us, counts = int(t_us[0]), counts_of(travel_m, robot).T.copy()
    notes = list(bag.notes)
    return EncoderRun(
        start_us / 1e6, t_us - start_us, counts[0], counts[1], None, notes, gyro_rad_s
    )


def read_bag_fixes(path: Path, topic: str) -> tuple[Floats, Floats, Floats, Floats]:
    """A localiser's times, poses, and σ of position and of heading, which are 0 if not stated.

    A heading with a σ of π or more is NaN.

    path   the bag
    topic  of PoseWithCovarianceStamped, PoseStamped or Odometry messages
    """
    with open_bag(path) as bag:
        found = bag.read([bag.topic("--fixes", topic, *_POSES)], _pose_rows)
    for note in bag.notes:
        feedback.warn(note)
    if len(found) != 1:
        frames = [frame for _, frame in found]
        raise TrundleError(f"{path}: {topic}: needs poses in one frame, and has {listed(frames)}")
    ((t_us, rows),) = found.values()
    poses = _planar_poses(rows)
    sigma_m, sigma_rad = np.sqrt(np.maximum(rows[:, 6:], 0)).T
    poses[sigma_rad >= NO_HEADING_SIGMA_RAD, 2] = np.nan
    return t_us / 1e6, poses, sigma_m, sigma_rad


def _travel_of_joints(
    bag: Bag, robot: RobotSection, joints: str | None
) -> tuple[Counts, Floats, list[str]]:
    """The left wheel's stamps, both wheels' travel at those stamps, and the joints' names."""
    if not (topics := bag.topics("JointState")):
        raise TrundleError(f"{bag.path}: has no JointState messages, so the wheels are unknown")
    found = bag.read(topics, _joint_rows)
    names = _wheel_names(bag, found) if joints is None else [*map(str.strip, joints.split(","))]
    if len(names) != 2 or len({name.strip(" -") for name in names}) != 2:
        raise TrundleError(f"--joints {quote(joints)}: {_REMEDY}")
    left, right = (_angles(bag, found, name) for name in names)
    t_us = left.t_us
    if right.t_us[0] > t_us[-1] or right.t_us[-1] < t_us[0]:
        raise TrundleError(f"{bag.path}: the two wheels were not recorded at the same time")
    angles_rad = np.column_stack([left.values, np.interp(t_us, right.t_us, right.values)])
    return t_us, (angles_rad - angles_rad[0]) * radii_m(robot), names


def _travel_of_odometry(bag: Bag, robot: RobotSection) -> tuple[Counts, Floats]:
    """The wheels' travel, from odometry.

    Of several topics the shortest name is taken, since a filter's output has a longer one.
    """
    topic = min(bag.topics("Odometry"), key=lambda name: ("wheel" not in name, len(name)))
    found = bag.read([topic], _pose_rows)
    if len(found) != 1:
        raise TrundleError(f"{bag.path}: {topic}: needs poses in one frame")
    bag.notes.add(f"has no JointState, so the wheels' travel was worked out from {quote(topic)}")
    ((t_us, rows),) = found.values()
    return t_us, bag_wheels.travel_of_poses(_planar_poses(rows), robot.track_m)


def _planar_poses(rows: Floats) -> Floats:
    """Rows of x, y and heading, from the rows that `_pose_rows` gives."""
    quaternions = rows[:, 2:6] / np.linalg.norm(rows[:, 2:6], axis=1, keepdims=True)
    return np.column_stack([rows[:, :2], heading_of(quaternions)])


def _cross_checked(
    bag: Bag,
    t_us: Counts,
    travel_m: Floats,
    gyro: Floats | None,
    robot: RobotSection,
    names: list[str],
) -> Floats | None:
    """The gyro's rates in rad/s. Raises if it shows that a wheel counts backwards."""
    if gyro is None:
        if names and bag_wheels.mostly_opposed(travel_m):
            bag.notes.add(
                "the wheels mostly turn against each other; if one counts backwards, write - "
                "before its name in --joints LEFT,RIGHT"
            )
        return None
    in_degrees, backwards = bag_wheels.compare_with_gyro(t_us, travel_m, gyro, robot.track_m)
    if names and backwards is not None:
        mended, name = list(names), names[backwards]
        mended[backwards] = name[1:] if name.startswith("-") else f"-{name}"
        raise TrundleError(
            f"{bag.path}: by the gyro, the joint {quote(name)} has the wrong sign and counts "
            f"backwards; add --joints={','.join(mended)}, or --imu none if the gyro is wrong"
        )
    if in_degrees:
        bag.notes.add("the gyro turns 57 times as far as the wheels, so it was taken to be in °/s")
    return np.radians(gyro) if in_degrees else gyro


def _joint_rows(message: Any) -> Iterator[tuple[str, tuple[float, float]]]:
    """Each joint's position and velocity. A message may leave either list empty."""
    positions, velocities = (
        dict(zip(message.name, values.tolist(), strict=False))
        for values in (message.position, message.velocity)
    )
    for name in dict.fromkeys(message.name):
        yield name, (positions.get(name, math.nan), velocities.get(name, math.nan))


def _pose_rows(message: Any) -> Iterator[tuple[str, list[float]]]:
    pose = getattr(message.pose, "pose", message.pose)
    covariance = getattr(message.pose, "covariance", np.zeros(36)).tolist()
    rotation = [getattr(pose.orientation, axis) for axis in "xyzw"]
    row = [
        pose.position.x,
        pose.position.y,
        *rotation,
        max(covariance[0], covariance[7]),
        covariance[35],
    ]
    if not all(abs(value) < _LARGEST for value in row[:6]) or math.hypot(*rotation) < 1e-6:
        raise ValueError("a fix is not a pose")
    yield message.header.frame_id.lstrip("/"), row


def _wheel_names(bag: Bag, found: Joints) -> list[str]:
    names = sorted({name for _, name in found})
    wheels = [name for name in names if "wheel" in name.casefold()] or names
    chosen = []
    for side in ("left", "right"):
        word = re.compile(rf"{side}|(^|[\W_]){side[0]}($|[\W_])")
        near = [w for w in wheels if word.search(key_name(w)) and not _NOT_DRIVEN.search(w.lower())]
        if len(near) != 1:
            raise TrundleError(f"{bag.path}: its joints are {listed(names)}; {_REMEDY}")
        chosen += near
    bag.notes.add(f"the wheels were taken to be the joints {listed(chosen)}")
    return chosen


def _angles(bag: Bag, found: Joints, given: str) -> TopicSamples:
    """One wheel's angle, positive ahead."""
    name, sign = (given[1:], -1) if given.startswith("-") else (given, 1)
    topics = [topic for topic, joint in found if joint == name]
    if not topics:
        names = sorted({joint for _, joint in found})
        hint = suggest(name, names) or f"; it has {listed(names)}"
        raise TrundleError(f"{bag.path}: --joints: there is no joint {quote(name)}{hint}")
    # A joint_state_publisher repeats what a driver sends, or sends zeros.
    topic = max(topics, key=lambda each: len(np.unique(found[each, name].values[:, 0])))
    if len(topics) > 1:
        bag.notes.add(f"is on several topics; the one read is {quote(topic)}", quote(name))
    t_us, values = found[topic, name]
    known = np.abs(values) < _LARGEST
    stuck = len(np.unique(values[known[:, 0], 0])) < 2 and values[known[:, 1], 1].any()
    rows = known[:, 1] if stuck else known[:, 0]
    if not rows.any():
        raise TrundleError(f"{bag.path}: the joint {quote(name)} has no position and no velocity")
    if not rows.all():
        bag.notes.add(f"left out {(~rows).sum():,} states that hold no number", quote(name))
    t_us, values = t_us[rows], values[rows]
    if not stuck and (zeros := bag_wheels.foreign_zeros(values[:, 0])).any():
        bag.notes.add(f"left out {zeros.sum():,} zeros, as from a second publisher", quote(name))
        t_us, values = t_us[~zeros], values[~zeros]
    angles_rad, rates_rad_s = values.T
    if stuck:
        bag.notes.add("gives no position, so its velocity was added up", quote(name))
        angles_rad = np.cumsum(rates_rad_s * np.diff(t_us, prepend=t_us[0]) / 1e6)
    else:
        angles_rad, turns = bag_wheels.unwrapped(angles_rad)
        if turns:
            where = "at each turn" if turns == 1 else "between -2π and 2π"
            bag.notes.add(f"was taken to wrap {where}", quote(name))
    return TopicSamples(t_us, sign * angles_rad)


def _refuse_jumps(path: Path, t_us: Counts, travel_m: Floats) -> None:
    gaps_s = np.diff(t_us) / 1e6
    if not len(gaps_s):
        raise TrundleError(f"{path}: holds only one state of the wheels")
    steps_m = np.abs(np.diff(travel_m, axis=0)).max(axis=1)
    if (jumps := steps_m > IMPOSSIBLE_M_S * np.maximum(gaps_s, np.median(gaps_s))).any():
        row = int(jumps.argmax())
        raise TrundleError(
            f"{path}: t = {t_us[row + 1] / 1e6:.3f} s: a wheel jumps by {steps_m[row]:.2f} m; "
            "its position must be in radians, its driver must not restart, and the clock must "
            "not step back"
        )
