"""The transform from `map` to `odom` of REP 105, which is the only one that jumps at a fix."""

import math

from trundle_host.model.route import Pose


def odometry_frame(on_map: Pose, odometry: Pose) -> Pose:
    """Where the odometry's frame lies on the map, given the robot's pose in each of the two."""
    turn_rad = on_map.heading_rad - odometry.heading_rad
    cos, sin = math.cos(turn_rad), math.sin(turn_rad)
    return Pose(
        on_map.x_m - (cos * odometry.x_m - sin * odometry.y_m),
        on_map.y_m - (sin * odometry.x_m + cos * odometry.y_m),
        turn_rad,
    )
