"""Reads a `nav_msgs/Path`, from the topic or from a goal, and the parts that fixes share."""

import math
from typing import Any

from trundle_host.bridges.ros2.parameters import Parameters
from trundle_host.client import Node, Robot, TrundleError
from trundle_host.common.text import quote

MOST_POSES = 30_000  # as many as one call to the service holds


def nodes_of(path: Any, robot: Robot, parameters: Parameters) -> list[Node]:
    if not 0 < len(path.poses) <= MOST_POSES:
        raise TrundleError(f"it has {len(path.poses)} poses, and needs 1 to {MOST_POSES}")
    for frame in {each.header.frame_id for each in (path, *path.poses)}:
        require_map(frame, parameters)
    if not robot.health.pose_known:
        raise TrundleError("the robot has no pose yet; give it --start, initialpose or a fix")
    *way, goal = (each.pose for each in path.poses)
    yaw_rad = yaw_of(goal.orientation) if parameters.goal_heading else None
    heading_deg = None if yaw_rad is None else math.degrees(yaw_rad)
    nodes = [Node(each.position.x, each.position.y) for each in way]
    return [*nodes, Node(goal.position.x, goal.position.y, heading_deg=heading_deg)]


def require_map(frame: str, parameters: Parameters) -> None:
    if frame.removeprefix("/") not in ("", wanted := parameters.map_frame):
        raise TrundleError(f"its frame is {quote(frame)}, and must be {quote(wanted)}")


def yaw_of(q: Any) -> float | None:
    """The quaternion need not have the length 1."""
    if not (q.x or q.y or q.z or q.w):
        return None
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
