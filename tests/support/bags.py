"""Bags as a robot's drivers would record them, written by `rosbags`."""

from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

START_S = 1_700_000_000
KINDS = ("ros1", "sqlite3", "mcap")


@cache
def _store(ros1):
    return get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)


class Recording:
    """Add messages with their times since START_S, and then `save`."""

    def __init__(self, kind="sqlite3"):
        self.kind, self.store, self.messages = kind, _store(kind == "ros1"), []

    def joints(self, t_s, names, position=(), velocity=(), topic="/joint_states", stamped=True):
        lists = [np.array(values, float) for values in (position, velocity, ())]
        self._add(topic, t_s, "sensor_msgs/JointState", [list(names), *lists], stamped)

    def imu(self, t_s, rates, gravity=(0, 0, 9.8), topic="/imu", variance=0):
        fields = [self._new("geometry_msgs/Quaternion", 0, 0, 0, 1), np.zeros(9)]
        for vector in (rates, gravity):
            fields += [self._new("geometry_msgs/Vector3", *vector), np.full(9, float(variance))]
        self._add(topic, t_s, "sensor_msgs/Imu", fields)

    def fix(self, t_s, x_m, y_m, heading_rad, sigma, topic="/amcl_pose"):
        turn = 0, 0, np.sin(heading_rad / 2), np.cos(heading_rad / 2)
        point = self._new("geometry_msgs/Point", x_m, y_m, 0)
        pose = self._new("geometry_msgs/Pose", point, self._new("geometry_msgs/Quaternion", *turn))
        known = self._new("geometry_msgs/PoseWithCovariance", pose, np.eye(6).ravel() * sigma**2)
        self._add(topic, t_s, "geometry_msgs/PoseWithCovarianceStamped", [known])

    def odometry(self, t_s, x_m, y_m, heading_rad):
        self.fix(t_s, x_m, y_m, heading_rad, 0)
        pose, still = self.messages.pop()[2].pose, self._new("geometry_msgs/Vector3", 0, 0, 0)
        twist = self._new("geometry_msgs/Twist", still, still)
        twist = self._new("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
        self._add("/odom", t_s, "nav_msgs/Odometry", ["base_link", pose, twist])

    def save(self, folder):
        if self.kind == "ros1":
            path = folder / "run.bag"
            writer, serialize = rosbag1.Writer(path), self.store.serialize_ros1
        else:
            path, plugin = folder / "bag", rosbag2.StoragePlugin[self.kind.upper()]
            writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
            serialize = self.store.serialize_cdr
        connections = {}
        with writer:
            for index, (topic, time_ns, message) in enumerate(self.messages):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                late_ns = index % 5 * 10**6  # the recorder gets each a little later
                writer.write(connections[topic], time_ns + late_ns, serialize(message, kind))
        return path

    def _new(self, kind, *fields):
        return self.store.types[kind.replace("/", "/msg/")](*fields)

    def _add(self, topic, t_s, kind, fields, stamped=True):
        time_ns = START_S * 10**9 + round(t_s * 1e9)
        stamp = self._new("builtin_interfaces/Time", *divmod(time_ns * stamped, 10**9))
        header = self._new("std_msgs/Header", *[0] * (self.kind == "ros1"), stamp, "map")
        self.messages.append((topic, time_ns, self._new(kind, header, *fields)))
