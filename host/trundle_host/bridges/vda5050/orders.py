"""Takes or refuses orders and their updates, in the standard's sequence of checks."""

from collections.abc import Sequence

from trundle_host.bridges.command import UNDER_WAY
from trundle_host.bridges.vda5050.actions import Scope
from trundle_host.bridges.vda5050.active_order import ActiveOrder, route_of
from trundle_host.bridges.vda5050.errors import (
    BadOrder,
    BadUpdate,
    Malformed,
    Unavailable,
    Unsupported,
)
from trundle_host.bridges.vda5050.messages import MOST_NODES, Action, Order
from trundle_host.bridges.vda5050.moves import Moves
from trundle_host.bridges.vda5050.profile import Profile
from trundle_host.bridges.vda5050.schedule import Schedule, Task
from trundle_host.bridges.vda5050.waypoints import Geometry, Waypoint
from trundle_host.client import Refused, Robot, State, TrundleError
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
        self.active_order: ActiveOrder | None = None  # None once the order can have no update
        self.cancelling = False
        self.moves = Moves(
            robot, lambda: bool(self.active_order and self.active_order.is_between_nodes)
        )
        self._latest: Order | None = None
        self._major = profile.major
        self._robot = robot
        self._schedule = schedule
        self._geometry = Geometry(settings, profile)
        self._types = {each.name: each for each in profile.actions}

    @property
    def busy(self) -> bool:
        """Whether an order is being carried out, or waits for an update."""
        if self.cancelling or self.moves.mover or (self.active_order and self.active_order.ahead):
            return True
        return any(not task.instant for task in self._schedule.active)

    def is_driven_by_another(self, state: State) -> bool:
        """Whether another client of the service drives the robot, such as a ROS node."""
        return not self.busy and state.activity in (*UNDER_WAY, "jogging")

    def take(self, order: Order) -> bool:
        """Take an order or an update.

        It returns False for a repeat. If it raises, nothing has changed.
        """
        if order.order_id != self.order_id:
            self._start(order, self._robot.state)
        elif order.order_update_id == self.update_id:
            if self._major >= 3 and not _is_same(order, self._latest):
                raise BadUpdate("that update has had other contents", "SAME_ORDER_UPDATE_ID")
            return False
        else:
            self._update(order)
        self.order_id, self.update_id = order.order_id, order.order_update_id
        self._latest = order
        return True

    def forget_place(self) -> None:
        """The robot is no longer where the last order has left it, so that can have no update."""
        self.active_order = self.moves.left_from = None

    def cancel(self, why: str) -> None:
        """Begin to cancel.

        The nodes stay in the state until the robot stands and the actions have ended.
        """
        self.cancelling = True
        tasks = self._schedule.tasks.values()
        self._schedule.cancel([task for task in tasks if not task.ended], why)

    def task(self, action: Action, scope: Scope) -> Task:
        kind = self._types.get(action.action_type)
        if kind is None or scope not in kind.scopes:
            cause = f"the vehicle has no {scope} action {action.action_type}"
            references = {"actionId": action.action_id, "actionType": action.action_type}
            raise BadOrder(cause, "INVALID_ORDER_ACTION", **references)
        if action.retriable:
            cause = "retriable: an action that fails cannot be tried again"
            raise Unsupported(cause, actionId=action.action_id, field="retriable")
        arguments = kind.arguments(action)
        return Task(action, scope == "instant", lambda context: kind.function(context, **arguments))

    def _start(self, order: Order, state: State) -> None:
        if self.busy:
            raise BadOrder(f"the vehicle is still on order {self.order_id}", "OTHER_ORDER_ACTIVE")
        if state.faults:
            raise Unavailable(f"a fault is latched: {', '.join(state.faults)}")
        if not self._robot.health.pose_known:
            cure = "initPosition" if self._major == 2 else "initializePosition"
            raise Unavailable(f"the vehicle does not know where it is; send {cure}")
        place = order.nodes[0].node_position
        pose = self.moves.start_for(state, place.x, place.y) if place else state.pose
        first = self._geometry.first(order.nodes[0], pose)
        first.node_tasks = [self.task(each, "node") for each in first.node.actions]
        onward = self._waypoints(order, first)
        if onward and self.moves.is_stuck_in_dock(state, first.target.x, first.target.y):
            cause = "the vehicle is docked, so the order must begin at the node before the dock"
            raise BadOrder(cause, "START_NODE_OUT_OF_RANGE", nodeId=first.node.node_id)
        if onward:
            self._geometry.check_start(first, onward[0], pose)
        # In version 3, instant actions have a list of their own, which no order clears.
        tasks = self._schedule.tasks.values()
        ended = [task for task in tasks if task.ended and not (task.instant and self._major >= 3)]
        new = first.node_tasks + _tasks_of(onward)
        self._require_new_ids(ended, new)
        try:
            self._robot.cancel()  # This takes the command, and drops any route that was left.
        except Refused as cause:
            raise Unavailable(str(cause)) from None
        self._schedule.remove(ended)
        self._schedule.add(new)
        self.moves.note_start(state, first.target.x, first.target.y)
        waypoints = [first, *onward]
        self.active_order = ActiveOrder(
            self._robot, self._geometry, self._schedule, self.moves, waypoints
        )
        self._adopt_map(waypoints)

    def _update(self, order: Order) -> None:
        active_order = self.active_order
        if order.order_update_id < self.update_id:
            raise BadUpdate(
                f"the vehicle has update {self.update_id} already", "OUTDATED_ORDER_UPDATE"
            )
        if active_order is None or self.cancelling:
            raise BadUpdate(
                "the order was cancelled, or the robot has been moved since; send a new one",
                "ORDER_UPDATE_FOLLOWING_CANCEL",
            )
        end, first = active_order.decision_point, order.nodes[0]
        if (first.node_id, first.sequence_id) != (end.node.node_id, end.node.sequence_id):
            raise BadUpdate(
                f"an update starts at the base's last node: {end.node.node_id}, "
                f"sequenceId {end.node.sequence_id}",
                nodeId=first.node_id,
            )
        if len(active_order.base) + len(order.edges) > MOST_NODES:
            raise BadOrder(f"the vehicle holds at most {MOST_NODES} nodes", "INSUFFICIENT_MEMORY")
        repeated, more = self._sort_actions(first.actions, end.node_tasks)
        onward = self._waypoints(order, end)
        if onward and end.edge is None:
            pose = self.moves.start_for(self._robot.state, end.target.x, end.target.y)
            self._geometry.check_start(end, onward[0], pose)
        old, new = _tasks_of(active_order.horizon), more + _tasks_of(onward)
        self._require_new_ids(old, new)
        self._schedule.remove(old)
        self._schedule.add(new)
        self._schedule.tasks |= repeated
        active_order.stitch(more, onward)
        self._adopt_map(onward)

    def _sort_actions(
        self, actions: Sequence[Action], known: Sequence[Task]
    ) -> tuple[dict[str, Task], list[Task]]:
        """An update's first node has the known actions again, and some masters give them new ids.

        Returns the known tasks by those new ids, and the tasks that are really new.
        """
        listed = self._schedule.tasks
        named = {listed.get(action.action_id) for action in actions}
        spare = [task for task in known if task not in named and task.status != "FAILED"]
        repeated, more = {}, []
        for action in actions:
            if listed.get(action.action_id) in known:
                continue
            same = next((task for task in spare if task.does(action)), None)
            if same and action.action_id not in listed:
                spare.remove(same)
                repeated[action.action_id] = same
            else:
                more.append(self.task(action, "node"))
        return repeated, more

    def _adopt_map(self, waypoints: Sequence[Waypoint]) -> None:
        if not self.map_id and (map_id := _map_of(waypoints)):
            self.map_id = map_id
            feedback.warn(f"No map was named, so the robot is taken to be on {map_id}.")

    def _waypoints(self, order: Order, first: Waypoint) -> list[Waypoint]:
        """The waypoints after the first.

        The horizon is checked too, so that the master learns early.
        """
        if order.zone_set_id:
            raise Unsupported("zoneSetId: the vehicle has no zones", field="zoneSetId")
        waypoints = [first]
        for edge, node in zip(order.edges, order.nodes[1:], strict=True):
            waypoint = self._geometry.following(waypoints[-1], edge, node)
            waypoint.edge_tasks = [self.task(each, "edge") for each in edge.actions]
            waypoint.node_tasks = [self.task(each, "node") for each in node.actions]
            waypoints.append(waypoint)
        map_id = self.map_id or _map_of(waypoints)
        for each in waypoints:
            if each.position.map_id not in ("", map_id):
                cause = f"mapId: the vehicle is on {map_id}"
                raise BadOrder(cause, "UNKNOWN_MAP_ID", nodeId=each.node.node_id)
        try:
            self._robot.check(route_of(self._geometry, waypoints))
        except TrundleError as error:
            raise BadOrder(str(error)) from None
        return waypoints[1:]

    def _require_new_ids(self, old: Sequence[Task], new: Sequence[Task]) -> None:
        gone = set(old)
        kept = {name for name, task in self._schedule.tasks.items() if task not in gone}
        for task in new:
            if task.action.action_id in kept:
                raise Malformed(f"another action has the actionId {task.action.action_id}")


def _is_same(order: Order, other: Order | None) -> bool:
    return other is not None and (order.nodes, order.edges) == (other.nodes, other.edges)


def _map_of(waypoints: Sequence[Waypoint]) -> str:
    return next((each.position.map_id for each in waypoints if each.position.map_id), "")


def _tasks_of(waypoints: Sequence[Waypoint]) -> list[Task]:
    return [task for each in waypoints for task in each.edge_tasks + each.node_tasks]
