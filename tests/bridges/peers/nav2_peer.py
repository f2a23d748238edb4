"""Uses `follow_path` as Nav2's navigator does, and answers as its collision monitor does.

Its arguments are those of the node, and it prints what it saw as JSON.
"""

import math
import sys

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import TwistStamped
from nav2_msgs.action import FollowPath
from nav2_msgs.msg import SpeedLimit
from rclpy.action import ActionClient
from ros_peer import PATIENCE_S, beside_node, grid_path, place

ENDS = {getattr(GoalStatus, f"STATUS_{end}"): end for end in ("SUCCEEDED", "CANCELED", "ABORTED")}


class Navigator:
    def __init__(self, peer):
        self.peer = peer
        self.feedback = []
        self.obstacle = False
        self.client = ActionClient(peer.node, FollowPath, "follow_path")
        assert self.client.wait_for_server(PATIENCE_S)
        self.limit = peer.publisher(SpeedLimit, "speed_limit")
        self.cmd_vel = peer.publisher(TwistStamped, "cmd_vel")
        peer.node.create_subscription(TwistStamped, "cmd_vel_nav", self.monitor, 1)

    def monitor(self, message):
        self.cmd_vel.publish(TwistStamped() if self.obstacle else message)

    def send(self, goal, frame="hall"):
        path = grid_path(place(self.peer.poses[-1]), goal, frame)
        sent = self.client.send_goal_async(
            FollowPath.Goal(path=path), lambda message: self.feedback.append(message.feedback)
        )
        self.peer.until(sent.done)
        return sent.result(), sent.result().get_result_async()

    def end_of(self, result):
        self.peer.until(result.done)
        answer = result.result()
        return [ENDS[answer.status], answer.result.error_code, answer.result.error_msg]


with beside_node(sys.argv[1:]) as (peer, seen, node):
    nav = Navigator(peer)

    nav.limit.publish(SpeedLimit(percentage=True, speed_limit=30.0))
    _, first = nav.send((20, 0))
    peer.until(lambda: peer.speed > 0.28)
    peer.wait(0.5)
    seen["limited_m_s"] = max(each.twist.twist.linear.x for each in peer.odom)
    nav.limit.publish(SpeedLimit(speed_limit=0.0))
    peer.until(lambda: peer.speed > 0.5)
    seen["feedback"] = [nav.feedback[-1].distance_to_goal, nav.feedback[-1].speed]

    since, goal = len(peer.odom), (round(place(peer.poses[-1])[0]) + 3.0, 0.0)
    _, second = nav.send(goal)
    seen["replaced"] = nav.end_of(first)
    peer.wait(0.6)
    seen["slowest_m_s"] = min(each.twist.twist.linear.x for each in peer.odom[since:])

    nav.obstacle = True
    peer.until(lambda: peer.speed == 0)
    seen["left_at_obstacle_m"] = goal[0] - place(peer.odom[-1])[0]
    nav.obstacle = False
    seen["arrived"] = nav.end_of(second)
    seen["goal_error_m"] = math.dist(place(peer.odom[-1])[:2], goal)

    handle, result = nav.send((20, 0))
    peer.until(lambda: peer.speed > 0.2)
    handle.cancel_goal_async()
    seen["cancelled"] = nav.end_of(result)
    peer.until(lambda: peer.speed == 0)

    seen["bad_path"] = nav.end_of(nav.send((20, 0), "elsewhere")[1])

    _, result = nav.send((20, 0))
    peer.until(lambda: peer.speed > 0.2)
    assert peer.call("emergency_stop")
    seen["fault"] = nav.end_of(result)
    peer.until(lambda: peer.call("clear"))
    peer.wait(0.5)
    seen["after_clear_m_s"] = peer.speed

    _, result = nav.send((20, 0))
    peer.until(lambda: peer.speed > 0.1)
    node.terminate()
    seen["terminated"] = True
    seen["shut_down"] = nav.end_of(result)
