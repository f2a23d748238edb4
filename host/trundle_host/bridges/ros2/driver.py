"""Decides what the robot drives: a path, a velocity or nothing. It knows nothing of ROS."""

import math
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from trundle_host.bridges.command import UNDER_WAY, CommandHolder
from trundle_host.bridges.ros2.collision_monitor import CollisionMonitor
from trundle_host.bridges.ros2.speed_cap import SpeedCap
from trundle_host.client import Faulted, LinkError, Node, Refused, Robot, State, TrundleError

# The error codes of Nav2's FollowPath.
NO_ERROR = 0
UNKNOWN = 100
INVALID_PATH = 103
NO_PROGRESS = 105

_FARTHEST_M = 1e9  # A path that will be refused must still fit the feedback's float32.
_LINGER_S = 0.5  # The command is kept this long after a velocity, as the next one usually follows.


class PathResult(NamedTuple):
    arrived: bool
    error_code: int = NO_ERROR
    text: str = ""


@dataclass(eq=False)
class PathRequest:
    """One path: a goal of the action, or else a message on the topic."""

    nodes: Sequence[Node]
    is_goal: bool = False
    outcome: PathResult | None = None

    def end(self, outcome: PathResult) -> None:
        self.outcome = self.outcome or outcome


class Driver:
    """Any thread may say what is wanted. One thread calls `step`, and only that moves the robot.

    A path takes some ticks to reach the board. Of those that come meanwhile, the last counts.
    """

    def __init__(
        self, robot: Robot, simplify_m: float, monitor: CollisionMonitor | None = None
    ) -> None:
        self.request: PathRequest | None = None  # the latest, which is driven until it ends
        self.speed_cap = SpeedCap(robot)
        self.command = CommandHolder(robot)
        self.wake = threading.Event()  # It is set when `step` has something new to do.
        self._robot = robot
        self._simplify_m = simplify_m or None
        self._monitor = monitor
        self._lock = threading.RLock()
        # The board holds this request's route, which must be cancelled if the request ends early.
        self._on_board: PathRequest | None = None
        self._velocity: tuple[float, float] | None = None
        self._jogged_s = -math.inf
        self._refuses_topic = False

    @property
    def has_path(self) -> bool:
        return self.request is not None and self.request.outcome is None

    def offer(self, nodes: Sequence[Node], is_goal: bool = False) -> PathRequest:
        """Drive these nodes in place of the present path."""
        with self._lock:
            latest = self.request
            if latest and not is_goal:
                if self._refuses_topic:
                    raise TrundleError(
                        "a zero cmd_vel has stopped the last path; a cmd_vel that is not zero, "
                        "an empty path or ~/resume allows the next"
                    )
                # To the client, a closed loop that comes again at its goal is a new lap.
                if latest.outcome and latest.outcome.arrived and latest.nodes == nodes:
                    return latest
            self.stop("a new path has replaced it")
            self.request, self._velocity = PathRequest(nodes, is_goal), None
            return self.request

    def stop(self, why: str, error_code: int = NO_ERROR) -> None:
        """End the present path, if there is one."""
        with self._lock:
            if self.request:
                self.request.end(PathResult(False, error_code, why))
        self.wake.set()

    def forget_path(self) -> None:
        """As `stop`, but any path may follow, even the same one."""
        with self._lock:
            self.stop("an empty path has cancelled it", UNKNOWN)
            self.request = None
            self.allow_paths()

    def allow_paths(self) -> None:
        self._refuses_topic = False

    def take_velocity(self, v_m_s: float, w_rad_s: float) -> None:
        """Without a path it is driven. With one, zero is the only velocity that counts."""
        is_zero = not (v_m_s or w_rad_s)
        with self._lock:
            if not is_zero:
                self.allow_paths()
            if not self.has_path:
                # A late answer about a path that has ended must not set the robot off again.
                if is_zero or not (self._monitor and self._monitor.may_still_answer):
                    self._velocity = v_m_s, w_rad_s
            elif self._monitor:
                self._monitor.take_answer(v_m_s, w_rad_s)
            elif is_zero:
                # A planner goes on publishing, and its next path must not undo the stop.
                self._refuses_topic = True
                self.stop("a zero cmd_vel has stopped the robot", UNKNOWN)
            else:
                raise TrundleError(
                    "a path is being driven; a zero cmd_vel or an empty path ends it"
                )
        self.wake.set()

    def distance_left_m(self, request: PathRequest, state: State) -> float:
        """The distance along the route once the board has it, and until then in a straight line."""
        if request is self._on_board and state.distance_left_m is not None:
            return state.distance_left_m
        goal = request.nodes[-1]
        distance_m = math.dist(state.pose[:2], (goal.x, goal.y))
        return distance_m if distance_m < _FARTHEST_M else _FARTHEST_M

    def step(self) -> None:
        """Do what is wanted now.

        If it raises, the path has ended with that cause, and the robot brakes.
        """
        with self._lock:
            request = self.request if self.has_path else None
            velocity, self._velocity = self._velocity, None
        try:
            if request:
                self._drive(request)
            else:
                self._cancel()
                if self._monitor:
                    self._monitor.restart()
                if velocity:
                    self._jog(*velocity)
            self._release_when_idle()
        except TrundleError as error:
            if request:
                request.end(PathResult(False, _error_code(error), str(error)))
                with suppress(LinkError):  # The next step tries again.
                    self._cancel()
            raise

    def close(self) -> None:
        self.stop("the node is shutting down", UNKNOWN)
        with suppress(TrundleError):
            self._cancel()
            if self._is_jogging():
                self._robot.cancel()
            self.speed_cap.restore()

    def _drive(self, request: PathRequest) -> None:
        robot, monitor = self._robot, self._monitor
        state = robot.state
        if request.is_goal and state.faults:
            raise Faulted(state.faults)
        if monitor and monitor.is_out_of_patience(state):
            request.end(
                PathResult(False, NO_PROGRESS, "the collision monitor does not let it drive")
            )
        # A route that waits for `resume` must stay on the board, or it would no longer wait.
        waits = state.faults or (self._on_board and state.activity == "paused")
        if monitor and not (monitor.allows_driving or waits):
            self._cancel()  # The same path, sent again, goes on from where the robot has got to.
            return
        self.speed_cap.apply(monitor.speed_m_s if monitor else None)
        if request is not self._on_board:
            self._give(request, state)
        elif not state.faults:
            self._watch(request)

    def _give(self, request: PathRequest, state: State) -> None:
        robot = self._robot
        if self._on_board and not state.faults:
            with suppress(TrundleError):  # The robot cannot change to that path without a stop.
                robot.reroute(request.nodes, simplify_m=self._simplify_m)
                self._on_board = request
                return
        if self._on_board or state.activity == "jogging":
            robot.cancel()
            self._on_board = None
        elif state.at_rest or state.activity in UNDER_WAY:
            # If another program drives, the refusal names it. A robot that brakes is waited for.
            self._on_board = request  # The board may take it even if the link then fails.
            # After a fault it waits for `resume`, so that clearing sets nothing in motion.
            robot.follow(request.nodes, go=not state.faults, simplify_m=self._simplify_m)

    def _watch(self, request: PathRequest) -> None:
        try:
            arrival = self._robot.wait(0)
        except (TimeoutError, Faulted):
            return
        except TrundleError as error:  # The fault is not the path's.
            request.end(PathResult(False, UNKNOWN, str(error)))
            raise
        self._on_board = None
        if arrival is None:
            request.end(PathResult(False, UNKNOWN, "something else has dropped the robot's route"))
        else:
            request.end(PathResult(True))

    def _cancel(self) -> None:
        if self._on_board:
            with suppress(Refused):  # Another program has the command, and so the route too.
                self._robot.cancel()
            self._on_board = None

    def _jog(self, v_m_s: float, w_rad_s: float) -> None:
        if v_m_s or w_rad_s:
            self._jogged_s = self._robot.monotonic()
            self.speed_cap.apply(None)
            self._robot.jog(v_m_s, w_rad_s)
        elif self._is_jogging():  # An idle joystick sends zeros all day.
            self._robot.jog(0, 0)

    def _is_jogging(self) -> bool:
        return self._robot.state.activity == "jogging" and self._robot.in_command

    def _release_when_idle(self) -> None:
        state = self._robot.state
        is_needed = self.has_path or self._robot.monotonic() < self._jogged_s + _LINGER_S
        if state.at_rest and not is_needed:
            self.speed_cap.restore()
        self.command.step(state, is_needed)


def _error_code(error: TrundleError) -> int:
    if isinstance(error, Faulted):
        return NO_PROGRESS if "no_progress" in error.faults else UNKNOWN
    return UNKNOWN if isinstance(error, Refused | LinkError) else INVALID_PATH
