"""An accepted order on its way: what the robot has been given, and which nodes it has traversed.

The robot holds the base only up to the next node where it has to stand. So it waits for an action
at the end of its route, just as it waits for a release. That needs no pause, and so no resume.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from trundle_host.bridges.vda5050.moves import Moves
from trundle_host.bridges.vda5050.schedule import Schedule, Task
from trundle_host.bridges.vda5050.waypoints import Geometry, Waypoint
from trundle_host.client import Node, Robot, State
from trundle_host.route.join import AT_NODE_M


class ActiveOrder:
    def __init__(
        self,
        robot: Robot,
        geometry: Geometry,
        schedule: Schedule,
        moves: Moves,
        waypoints: Sequence[Waypoint],
    ) -> None:
        self.last: Waypoint | None = None  # traversed
        self.ahead = deque(waypoints)
        self._robot = robot
        self._geometry = geometry
        self._schedule = schedule
        self._moves = moves
        self._backing = False  # The robot is on its way back from where an action has left it.
        self._sent = 0  # how many of `ahead` the robot holds
        # This counts the nodes of the robot's route so far, to number the next one.
        self._route_nodes = 0
        self._entered = False  # the next edge's actions have been triggered

    @property
    def base(self) -> list[Waypoint]:
        return [each for each in self.ahead if each.node.released]

    @property
    def horizon(self) -> list[Waypoint]:
        return [each for each in self.ahead if not each.node.released]

    @property
    def decision_point(self) -> Waypoint:
        end = next(reversed(self.base), self.last)
        assert end is not None
        return end

    @property
    def is_between_nodes(self) -> bool:
        return bool(self._sent) or self._backing

    def leave_route(self) -> None:
        """Note that an action has moved the robot, so the order must go on with a new route."""
        self._route_nodes = 0

    def is_lost(self, state: State) -> bool:
        """Whether something else has dropped the robot's route, or has given it another."""
        if not (self._route_nodes or self._backing):
            return False
        if state.activity in ("idle", "jogging", "cancelling"):
            return True
        return not self.is_between_nodes and bool(state.distance_left_m)

    def base_ends_within(self, reach_m: float, state: State) -> bool:
        for at, each in enumerate(self.ahead):
            if not each.node.released:
                break
            reach_m -= each.length_m - (0 if at or not self._sent else state.along_m or 0)
            if reach_m < 0:
                return False
        return bool(self.ahead)

    def stitch(self, tasks: Sequence[Task], waypoints: Sequence[Waypoint]) -> None:
        """Replace the horizon. `tasks` are further actions for the decision point."""
        end = self.decision_point
        end.node_tasks += tasks
        if end is self.last:
            self._schedule.trigger(tasks)
        self.ahead = deque([*self.base, *waypoints])

    def traverse(self, state: State) -> Waypoint | None:
        """Take the next node, if the robot has reached it, and trigger its actions."""
        if not self.ahead or not self._has_reached(self.ahead[0], state):
            return None
        if self.last is None:
            self._route_nodes = 0  # a turn at the first node was a route of its own
        self._sent = max(self._sent - 1, 0)
        self.last = self.ahead.popleft()
        self._schedule.cancel(self.last.edge_tasks, "its edge has ended", "FINISHED")
        self._trigger(self.last.node_tasks)
        self._entered = False
        if self._sent:
            self._enter_edge()
        return self.last

    def feed(self, state: State) -> None:
        """Give the robot as much more of the base as it may drive now."""
        if self.last is None:
            if not (self._sent or self._schedule.blocks_driving) and self._is_back(state):
                here = replace(self.ahead[0].target, x=state.pose.x_m, y=state.pose.y_m)
                self._send([here], 1)
            return
        if self._sent == len(self.ahead) or not self.ahead[self._sent].node.released:
            return
        if not self._sent:
            if not self._schedule.blocks_driving:
                self._enter_edge()
            if self._schedule.blocks_driving or not self._is_back(state):
                return
        end = self.ahead[self._sent - 1] if self._sent else self.last
        stretch = [end]
        for each in self.base[self._sent :]:
            if (self._sent or len(stretch) > 1) and _must_stand(stretch[-1], each):
                break
            stretch.append(each)
        if len(stretch) == 1:
            return
        if stretch[1].target.edge.curve and not self._route_nodes and _is_past(end, state):
            # It joins the curve where it stands. The rest follows at the next step.
            self._send(route_of(self._geometry, stretch[:2]), 1, "auto")
            return
        nodes = route_of(self._geometry, stretch)
        # A robot on its way gets its last node again, as only now is that corner's radius known.
        if self._route_nodes and not self._sent:
            del nodes[0]
        self._send(nodes, len(stretch) - 1)

    def _is_back(self, state: State) -> bool:
        """Whether the robot is ready to go on. If an action has moved it, it drives back first."""
        if self._route_nodes:
            return True
        if not state.at_rest or self._moves.mover:
            return False
        if not self._backing and self._moves.back_out(state):
            self._backing = True
        elif not self._backing or state.activity == "arrived":
            self._backing, self._moves.left_from = False, None
        return not self._backing

    def _send(self, nodes: list[Node], waypoints: int, join: str = "first") -> None:
        if self._route_nodes:
            self._robot.extend(nodes)
        else:
            self._robot.follow(nodes, join=join)
        self._route_nodes += len(nodes)
        for index in range(self._route_nodes - waypoints, self._route_nodes):
            self.ahead[self._sent].index = index
            self._sent += 1

    def _has_reached(self, waypoint: Waypoint, state: State) -> bool:
        if not self._sent:
            return self.last is None and waypoint.target.heading_deg is None
        passed = state.last_index >= waypoint.index
        return passed and (self._sent > 1 or state.activity == "arrived")

    def _enter_edge(self) -> None:
        if not self._entered:
            self._entered = True
            self._trigger(self.ahead[0].edge_tasks)

    def _trigger(self, tasks: Sequence[Task]) -> None:
        self._schedule.trigger(task for task in tasks if not task.ended)


def route_of(geometry: Geometry, waypoints: Sequence[Waypoint]) -> list[Node]:
    """The route through these waypoints. The first has no heading, as the robot has had that."""
    # Only the last has a tolerance: the robot would wait for its wheels to settle at any other.
    nodes = [
        replace(at.target, radius_m=geometry.radius_m(at, after), tolerance_m=None)
        for at, after in pairwise(waypoints)
    ]
    nodes.append(waypoints[-1].target)
    straight = replace(nodes[0].edge, curve=None)
    return [replace(nodes[0], heading_deg=None, edge=straight), *nodes[1:]]


def _is_past(waypoint: Waypoint, state: State) -> bool:
    return waypoint.distance_m(state.pose) > AT_NODE_M


def _must_stand(at: Waypoint, after: Waypoint) -> bool:
    tasks = at.node_tasks + after.edge_tasks
    return at.target.heading_deg is not None or any(task.action.blocks for task in tasks)
