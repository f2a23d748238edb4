"""Lets an action drive the robot, as docking must, and leads the robot back out afterwards."""

import cmath
import copy
import math
import threading
from collections.abc import Callable

from trundle_host.bridges.vda5050.actions import Cancelled
from trundle_host.bridges.vda5050.schedule import Task
from trundle_host.client import Edge, Node, Pose, Robot, State, TrundleError
from trundle_host.client.backend import Backend
from trundle_host.owner.table import Command, P, T
from trundle_host.route.join import AT_NODE_M, limit_approach

# The commands that set the robot off, or that drop the route of the order.
_MOVING = frozenset(
    ("follow", "reroute", "extend", "replace", "cancel", "jog", "dock", "undock", "set_pose")
)
_BACKING_M_S = 0.2


class Moves:
    def __init__(self, robot: Robot, is_between_nodes: Callable[[], bool]) -> None:
        self.mover: Task | None = None  # the action that has the robot now
        self.left_from: State | None = None  # until the robot is back: how it stood before
        self._robot = robot
        self._is_between_nodes = is_between_nodes
        self._lock = threading.Lock()

    def robot_for(self, task: Task) -> Robot:
        """The same robot, as this action may use it."""
        robot = copy.copy(self._robot)
        robot.backend = _Guarded(robot.backend, lambda: self._permit(task))
        return robot

    def is_unfinished(self) -> bool:
        state = self._robot.state
        return not state.at_rest or bool(state.distance_left_m)

    def step(self, state: State) -> None:
        """No move outlasts its action."""
        if self.mover and self.mover.ended:
            if not self.is_unfinished():
                self.mover = None
            elif state.activity != "cancelling":
                self._robot.cancel()

    def way_back(self, state: State) -> Node | None:
        """Straight along the robot's heading, since a dock leaves no room to turn.

        It ends level with where the robot stood. None if it is there already.
        """
        if self.left_from is None:
            return None
        # Odometry never jumps, whatever fixes have come meanwhile.
        away = _place(state.odometry) - _place(self.left_from.odometry)
        ahead_m = (away * cmath.rect(1, -state.odometry.heading_rad)).real
        if abs(ahead_m) <= AT_NODE_M:
            return None
        assert self._robot.config is not None
        limit_approach(abs(away), self._robot.config, "the place that the action drove from is")
        end = _place(state.pose) - cmath.rect(ahead_m, state.pose.heading_rad)
        return Node(end.real, end.imag, "back", edge=Edge(_BACKING_M_S, reverse=ahead_m > 0))

    def start_for(self, pose: Pose, x_m: float, y_m: float) -> Pose:
        """An order may begin at the robot, or at the node that an action has driven it from."""
        poses = [pose, self.left_from.pose] if self.left_from else [pose]
        return min(poses, key=lambda each: math.dist(each[:2], (x_m, y_m)))

    def _permit(self, task: Task) -> None:
        """It runs in the action's thread."""
        with self._lock:
            if task.ended or task.cancelled.is_set():
                raise Cancelled
            if self.mover is task:
                return
            if not task.action.blocks:
                raise TrundleError("only an action that is SOFT or HARD may move the robot")
            if self._is_between_nodes():
                raise TrundleError("an action may not move the robot between two nodes of an order")
            if self.mover:
                raise TrundleError(
                    f"the action {self.mover.action.action_type} is moving the robot"
                )
            self.left_from = self.left_from or self._robot.state
            self.mover = task


class _Guarded:
    """A backend that asks for permission before each command that moves the robot."""

    def __init__(self, backend: Backend, permit: Callable[[], None]) -> None:
        self.link = backend.link
        self.stop_count = backend.stop_count
        self.subscribe_records = backend.subscribe_records
        self._backend = backend
        self._permit = permit

    def call(self, command: Command[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        if command.__name__ in _MOVING:
            self._permit()
        return self._backend.call(command, *args, **kwargs)


def _place(pose: Pose) -> complex:
    return complex(pose.x_m, pose.y_m)
