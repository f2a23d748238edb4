"""Takes or refuses orders and their updates, in the standard's sequence of checks."""

from collections.abc import Sequence

from trundle_host.bridges.vda5050.actions import Scope
from trundle_host.bridges.vda5050.errors import BadOrder, BadUpdate, Malformed
from trundle_host.bridges.vda5050.journey import Journey, route_of
from trundle_host.bridges.vda5050.messages import MOST_NODES, Action, Order
from trundle_host.bridges.vda5050.profile import Profile
from trundle_host.bridges.vda5050.schedule import Schedule, Task
from trundle_host.bridges.vda5050.waypoints import Geometry, Waypoint
from trundle_host.client import Robot, State, TrundleError
from trundle_host.common import feedback
from trundle_host.settings import Settings


class Orders:
    def __init__(
        self, robot: Robot, settings: Settings, profile: Profile, schedule: Schedule
    ) -> None:
        self.order_id = ""
        self.update_id = 0
        self.last_node = "", 0  # its nodeId and sequenceId
        self.map_id = profile.map_id
        self.journey: Journey | None = None  # None once the order can have no update
        self.cancelling = False
        self._robot = robot
        self._schedule = schedule
        self._geometry = Geometry(settings, profile)
        self._types = {each.name: each for each in profile.actions}

    @property
    def busy(self) -> bool:
        """Whether an order is being carried out, or waits for an update."""
        if self.cancelling or (self.journey and self.journey.ahead):
            return True
        return any(not task.instant for task in self._schedule.active)

    def take(self, order: Order) -> bool:
        """False for a repeat, which is ignored. If it raises, nothing has changed."""
        if order.order_id != self.order_id:
            self._start(order, self._robot.state)
        elif order.order_update_id == self.update_id:
            return False
        else:
            self._update(order)
        self.order_id, self.update_id = order.order_id, order.order_update_id
        return True

    def cancel(self, why: str) -> None:
        """The nodes stay in the state until the robot stands and the actions have ended."""
        self.cancelling = True
        tasks = self._schedule.tasks.values()
        self._schedule.cancel([task for task in tasks if not task.ended], why)

    def task(self, action: Action, scope: Scope) -> Task:
        kind = self._types.get(action.action_type)
        if kind is None or scope not in kind.scopes:
            cause = f"the vehicle has no {scope} action {action.action_type}"
            raise BadOrder(cause, actionId=action.action_id, actionType=action.action_type)
        arguments = kind.arguments(action)
        return Task(action, scope == "instant", lambda context: kind.function(context, **arguments))

    def _start(self, order: Order, state: State) -> None:
        if self.busy:
            raise BadOrder(f"the vehicle is still on order {self.order_id}")
        if state.faults:
            raise BadOrder(f"a fault is latched: {', '.join(state.faults)}")
        if not self._robot.health.pose_known:
            raise BadOrder("the vehicle does not know where it is; send initPosition")
        first = self._geometry.first(order.nodes[0], state.pose)
        first.node_tasks = [self.task(each, "node") for each in first.node.actions]
        onward = self._waypoints(order, first, self.map_id or first.position.map_id)
        if onward:
            self._geometry.check_start(first, onward[0], state.pose)
        ended = [task for task in self._schedule.tasks.values() if task.ended]
        self._replace_tasks(ended, first.node_tasks + _tasks_of(onward))
        self.journey = Journey(self._robot, self._geometry, self._schedule, [first, *onward])
        if not self.map_id:
            self.map_id = first.position.map_id
            feedback.warn(f"No map was named, so the robot is taken to be on {self.map_id}.")

    def _update(self, order: Order) -> None:
        journey = self.journey
        if order.order_update_id < self.update_id:
            raise BadUpdate(f"the vehicle has update {self.update_id} already")
        if journey is None or self.cancelling:
            raise BadUpdate("the order was cancelled, or the pose was set since; send a new one")
        end, first = journey.decision_point, order.nodes[0]
        if (first.node_id, first.sequence_id) != (end.node.node_id, end.node.sequence_id):
            raise BadUpdate(
                f"an update starts at the base's last node: {end.node.node_id}, "
                f"sequenceId {end.node.sequence_id}",
                nodeId=first.node_id,
            )
        if len(journey.base) + len(order.edges) > MOST_NODES:
            raise BadOrder(f"the vehicle holds at most {MOST_NODES} nodes")
        known = {task.action.action_id for task in end.node_tasks}
        more = [self.task(each, "node") for each in first.actions if each.action_id not in known]
        onward = self._waypoints(order, end, end.position.map_id)
        if onward and end.edge is None:
            self._geometry.check_start(end, onward[0], self._robot.state.pose)
        self._replace_tasks(_tasks_of(journey.horizon), more + _tasks_of(onward))
        journey.stitch(more, onward)

    def _waypoints(self, order: Order, first: Waypoint, map_id: str) -> list[Waypoint]:
        """Those after the first. The horizon is checked too, so that the master learns early."""
        if order.zone_set_id:
            raise BadOrder("zoneSetId: the vehicle has no zones", field="zoneSetId")
        waypoints = [first]
        for edge, node in zip(order.edges, order.nodes[1:], strict=True):
            waypoint = self._geometry.following(waypoints[-1], edge, node)
            waypoint.edge_tasks = [self.task(each, "edge") for each in edge.actions]
            waypoint.node_tasks = [self.task(each, "node") for each in node.actions]
            waypoints.append(waypoint)
        for each in waypoints:
            if each.position.map_id != map_id:
                raise BadOrder(f"mapId: the vehicle is on {map_id}", nodeId=each.node.node_id)
        try:
            self._robot.check(route_of(self._geometry, waypoints))
        except TrundleError as error:
            raise BadOrder(str(error)) from None
        return waypoints[1:]

    def _replace_tasks(self, old: Sequence[Task], new: Sequence[Task]) -> None:
        kept = self._schedule.tasks.keys() - {task.action.action_id for task in old}
        for task in new:
            if task.action.action_id in kept:
                raise Malformed(f"another action has the actionId {task.action.action_id}")
        self._schedule.remove(old)
        self._schedule.add(new)


def _tasks_of(waypoints: Sequence[Waypoint]) -> list[Task]:
    return [task for each in waypoints for task in each.edge_tasks + each.node_tasks]
