"""Gives a planner's paths to the robot, one after the other."""

import threading
from collections.abc import Sequence

from trundle_host.client import Node, Robot, TrundleError


class PathFollower:
    """A path takes some ticks to reach the board. Of those that come meanwhile, the last counts."""

    def __init__(self, robot: Robot, simplify_m: float) -> None:
        self._robot = robot
        self._simplify_m = simplify_m or None
        self._changed = threading.Condition()
        self._waiting: Sequence[Node] | None = None
        self._given: Sequence[Node] = ()

    def offer(self, nodes: Sequence[Node]) -> None:
        """No nodes at all cancel the route."""
        with self._changed:
            self._waiting = nodes
            self._changed.notify()

    def step(self, timeout_s: float) -> None:
        """Wait for a path and give it to the robot. If that raises, the robot is braking."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting is not None, timeout_s)
            nodes, self._waiting = self._waiting, None
        if nodes is None:
            return
        try:
            self._give(nodes)
        except TrundleError:
            self._cancel()  # the planner no longer wants the old path driven
            raise

    def _give(self, nodes: Sequence[Node]) -> None:
        robot = self._robot
        state = robot.state
        if not nodes:
            self._cancel()
        elif nodes == self._given and state.distance_left_m is not None:
            pass  # or a path that is published for ever would be driven for ever
        elif state.faults or not self._reroute(nodes):
            robot.cancel()
            robot.wait_for_rest()
            if self._waiting is None:
                # After a fault it waits for `resume`, so that clearing sets nothing in motion.
                robot.follow(nodes, go=not state.faults, simplify_m=self._simplify_m)
                self._given = nodes

    def _reroute(self, nodes: Sequence[Node]) -> bool:
        """False if the robot cannot change to that path without a stop."""
        try:
            self._robot.reroute(nodes, simplify_m=self._simplify_m)
        except TrundleError:
            return False
        self._given = nodes
        return True

    def _cancel(self) -> None:
        self._given = ()
        if self._robot.state.distance_left_m is not None:
            self._robot.cancel()
