"""What Nav2 expects of its controller server: the action `follow_path`, and `speed_limit`."""

import math
from typing import Any, NamedTuple

from nav2_msgs.action import FollowPath
from nav2_msgs.msg import SpeedLimit
from rclpy.action import ActionServer, CancelResponse
from rclpy.node import Node as RosNode
from rclpy.task import Future

from trundle_host.bridges.ros2.driver import INVALID_PATH, Driver, PathRequest, PathResult
from trundle_host.bridges.ros2.input_warnings import InputWarnings
from trundle_host.bridges.ros2.parameters import Parameters
from trundle_host.bridges.ros2.paths import nodes_of
from trundle_host.client import Robot, TrundleError
from trundle_host.settings import Settings

_FEEDBACK_S = 0.05


class _Goal(NamedTuple):
    handle: Any
    request: PathRequest
    ended: Any  # a Future of rclpy


class ControllerServer:
    """All of it runs in the executor's thread."""

    def __init__(
        self,
        node: RosNode,
        robot: Robot,
        settings: Settings,
        parameters: Parameters,
        driver: Driver,
        warnings: InputWarnings,
    ) -> None:
        self._node = node
        self._robot = robot
        self._top_m_s = settings.limits.speed_m_s
        self._parameters = parameters
        self._driver = driver
        self._warnings = warnings
        self.goals: dict[bytes, _Goal] = {}  # those whose result has not been given, by their id
        self._server = ActionServer(
            node,
            FollowPath,
            "follow_path",
            self._execute,
            handle_accepted_callback=self._on_goal,
            cancel_callback=self._on_cancel,
        )
        node.create_subscription(SpeedLimit, "speed_limit", self._on_speed_limit, 10)
        node.create_timer(_FEEDBACK_S, self._report)

    def _on_goal(self, handle: Any) -> None:
        """Even a bad goal is accepted, since only a result can say what is wrong with it."""
        try:
            nodes = nodes_of(handle.request.path, self._robot, self._parameters)
            request = self._driver.offer(nodes, is_goal=True)
        except TrundleError as error:
            self._driver.stop("a new path has replaced it")
            request = PathRequest(
                (), True, PathResult(False, INVALID_PATH, f"the path is refused: {error}")
            )
        self.goals[_id_of(handle)] = _Goal(handle, request, Future(executor=self._node.executor))
        handle.execute()

    def _on_cancel(self, handle: Any) -> Any:
        goal = self.goals.get(_id_of(handle))
        if goal and goal.request is self._driver.request:
            self._driver.stop("it was cancelled")
        return CancelResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        outcome: PathResult = await self.goals[_id_of(handle)].ended
        del self.goals[_id_of(handle)]
        if outcome.arrived:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        if outcome.error_code:
            self._warnings.add("follow_path", outcome.text)
        result = FollowPath.Result(error_code=outcome.error_code)
        if hasattr(result, "error_msg"):  # The first releases of Jazzy lack it.
            result.error_msg = outcome.text
        return result

    def _report(self) -> None:
        for handle, request, ended in list(self.goals.values()):
            if request.outcome is None:
                with self._warnings.about("follow_path"):
                    handle.publish_feedback(self._feedback(request))
            elif not ended.done():
                ended.set_result(request.outcome)

    def _feedback(self, request: PathRequest) -> Any:
        state, feedback = self._robot.state, FollowPath.Feedback()
        # Later releases of Nav2 nest these two fields.
        fields = getattr(feedback, "tracking_feedback", feedback)
        fields.speed = abs(state.measured_v_m_s)
        fields.distance_to_goal = self._driver.distance_left_m(request, state)
        return feedback

    def _on_speed_limit(self, message: Any) -> None:
        limit = message.speed_limit
        if not 0 <= limit < math.inf:
            self._warnings.add("speed_limit", f"{limit:g} is no speed, so the last limit stays")
            return
        limit_m_s = self._top_m_s * limit / 100 if message.percentage else limit
        self._driver.speed_cap.asked_m_s = limit_m_s or None  # In Nav2, zero lifts the limit.
        self._driver.wake.set()


def _id_of(handle: Any) -> bytes:
    return bytes(handle.goal_id.uuid)
