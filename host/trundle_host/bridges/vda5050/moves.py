"""Lets an action drive the robot, as docking must, and leads the robot back out afterwards."""

import cmath
import copy
import math
import threading
from collections.abc import Callable
from dataclasses import replace

from trundle_host.bridges.vda5050.actions import Cancelled
from trundle_host.bridges.vda5050.schedule import Task
from trundle_host.client import Pose, Robot, State, TrundleError
from trundle_host.client.backend import Backend
from trundle_host.model.polyline import seen_from
from trundle_host.owner.table import Command, P, T
from trundle_host.route.join import AT_NODE_M, limit_approach

# An action needs permission for each of these commands.
_MOVING = frozenset(
    ("follow", "reroute", "extend", "replace", "jog", "jog_duties", "dock", "undock")
)
_DROPPING_THE_ROUTE = frozenset(("cancel", "set_pose", "begin"))
_IN_DOCK = ("docked", "inside")


def has_task(state: State) -> bool:
    """Whether the board holds a route, or is on its way into a dock or out of it."""
    return state.distance_left_m is not None and state.dock not in (*_IN_DOCK, "left")


class Moves:
    def __init__(self, robot: Robot, is_between_nodes: Callable[[], bool]) -> None:
        self.mover: Task | None = None  # the action that has the robot now
        # This is how the robot stood before an action moved it, until it is back there.
        self.left_from: State | None = None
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
        return not state.at_rest or (has_task(state) and bool(state.distance_left_m or state.dock))

    def step(self, state: State) -> None:
        """Cancel a move whose action has ended."""
        if self.mover and self.mover.ended:
            if not self.is_unfinished():
                self.mover = None
            elif state.activity != "cancelling":
                self._robot.cancel()

    def back_out(self, state: State) -> bool:
        """Drive back until the robot is level with where it stood. False if it is there already.

        It drives straight along its heading, since a dock leaves no room to turn.
        """
        if self.left_from is None:
            return False
        # Odometry never jumps, whatever fixes have come meanwhile.
        back = seen_from(self.left_from.odometry, state.odometry)
        ahead_m, away_m = -back.x_m, math.hypot(back.x_m, back.y_m)
        if abs(ahead_m) <= AT_NODE_M:
            return False
        assert self._robot.config is not None
        limit_approach(away_m, self._robot.config, "the place that the action drove from is")
        # A docked robot knows best which way leads out.
        self._robot.undock(abs(ahead_m), reverse=None if state.dock in _IN_DOCK else ahead_m > 0)
        return True

    def start_for(self, state: State, x_m: float, y_m: float) -> Pose:
        """An order may begin at the robot, or at the node that an action has driven it from."""
        before = self.left_from or _before_docking(state, x_m, y_m)
        poses = [state.pose, before.pose] if before else [state.pose]
        return min(poses, key=lambda each: math.dist(each[:2], (x_m, y_m)))

    def note_start(self, state: State, x_m: float, y_m: float) -> None:
        """An order that begins at that place has been accepted."""
        self.left_from = self.left_from or _before_docking(state, x_m, y_m)

    def is_stuck_in_dock(self, state: State, x_m: float, y_m: float) -> bool:
        """Whether an order that begins at that place would have to turn in a dock."""
        return state.dock in _IN_DOCK and not (self.left_from or _before_docking(state, x_m, y_m))

    def _permit(self, task: Task) -> None:
        """Raise unless this action may move the robot now. It runs in the action's thread."""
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
        if command.__name__ in _MOVING | _DROPPING_THE_ROUTE:
            self._permit()
        return self._backend.call(command, *args, **kwargs)


def _before_docking(state: State, x_m: float, y_m: float) -> State | None:
    """The state that a docked robot had when it was level with an order's first node.

    This is for a robot that docked before this program began.
    """
    ahead_m = -seen_from(Pose(x_m, y_m, 0), state.pose).x_m
    if state.dock not in _IN_DOCK or abs(ahead_m) <= AT_NODE_M:
        return None

    def behind(pose: Pose) -> Pose:
        place = complex(pose.x_m, pose.y_m) - cmath.rect(ahead_m, pose.heading_rad)
        return Pose(place.real, place.imag, pose.heading_rad)

    return replace(state, pose=behind(state.pose), odometry=behind(state.odometry))
