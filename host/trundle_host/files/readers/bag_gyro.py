"""The robot's turn rate, from a bag's Imu messages."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from trundle_host.common.names import listed
from trundle_host.common.text import quote
from trundle_host.errors import TrundleError
from trundle_host.files.readers.bag_topics import Bag
from trundle_host.files.readers.encoders import FASTEST_RAD_S
from trundle_host.model.reckoning import Counts, Floats

_GRAVITY_M_S2 = 7, 13  # a mean acceleration in this range is gravity
_LEVEL = np.cos(np.radians(10))
_LOST_AFTER = 5  # The gyro counts as silent after this many of its usual periods.
_BURST_US = 50_000  # USB hands over samples in bursts, and some drivers stamp them as they come


def read_gyro(bag: Bag, imu: str | None, t_us: Counts) -> Floats | None:
    """The mean turn rate from each time to the next. It is NaN where the gyro was silent."""
    topics = bag.topics("Imu")
    if imu == "none" or (imu is None and not topics):
        return None
    if imu is None and len(topics) > 1:
        raise TrundleError(
            f"{bag.path}: has several gyros, {listed(topics)}; add --imu TOPIC, or --imu none"
        )
    topic = topics[0] if imu is None else bag.topic("--imu", imu, "Imu")
    samples = bag.read([topic], _imu_rows).get((topic, ""))
    if samples is None or len(samples.t_us) < 2:
        bag.notes.add("left out, as it holds no turn rates", topic)
        return None
    if imu is None:
        bag.notes.add(f"the gyro was taken to be {quote(topic)}; --imu none leaves it out")
    rates_rad_s = samples.values[:, :3] @ _up(bag, topic, samples.values[:, 3:])
    if np.abs(rates_rad_s).max() > FASTEST_RAD_S:
        raise TrundleError(f"{bag.path}: {topic}: turns too fast; its rates must be in rad/s")
    means_rad_s = _means(samples.t_us, rates_rad_s, t_us)
    if np.isnan(means_rad_s).all():
        raise TrundleError(
            f"{bag.path}: {topic}: its stamps miss the wheels'; both need one clock, or --imu none"
        )
    return means_rad_s


def _imu_rows(message: Any) -> Iterator[tuple[str, list[float]]]:
    vectors = message.angular_velocity, message.linear_acceleration
    row = [getattr(vector, axis) for vector in vectors for axis in "xyz"]
    # A variance of -1 says that this IMU has no gyro.
    if message.angular_velocity_covariance[0] != -1 and all(abs(rate) < 1e9 for rate in row[:3]):
        yield "", row[:3] + [value if abs(value) < 1e9 else 0 for value in row[3:]]


def _up(bag: Bag, topic: str, accelerations_m_s2: Floats) -> Floats:
    """The direction of up in the IMU's own axes.

    An IMU in a camera, or one mounted upside down, does not have the robot's turn about its z.
    """
    up: Floats = np.median(accelerations_m_s2, axis=0)
    size = float(np.linalg.norm(up))
    if not _GRAVITY_M_S2[0] < size < _GRAVITY_M_S2[1] or up[2] > _LEVEL * size:
        return np.array([0.0, 0.0, 1.0])
    axis = ", ".join(f"{part:.2f}" for part in np.round(up / size, 2) + 0.0)
    bag.notes.add(f"by gravity, its axis ({axis}) was taken to point up", topic)
    return up / size


def _means(sampled_us: Counts, rates_rad_s: Floats, t_us: Counts) -> Floats:
    steps_us = np.diff(sampled_us)
    turns = np.cumsum(np.append(0, steps_us * (rates_rad_s[1:] + rates_rad_s[:-1]) / 2))
    means: Floats = np.append(0, np.diff(np.interp(t_us, sampled_us, turns)) / np.diff(t_us))
    after = np.searchsorted(sampled_us, t_us).clip(1, len(steps_us))
    outside = (t_us < sampled_us[0]) | (t_us > sampled_us[-1])
    longest_us = max(_LOST_AFTER * float(np.median(steps_us)), _BURST_US)
    means[outside | (steps_us[after - 1] > longest_us)] = np.nan
    return means
