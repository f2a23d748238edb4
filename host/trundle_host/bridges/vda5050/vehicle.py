"""The vehicle as a master sees it: messages in, messages out. It knows nothing of MQTT."""

from collections import Counter, deque
from collections.abc import Callable

from trundle_host.bridges.command import CommandHolder
from trundle_host.bridges.vda5050 import messages
from trundle_host.bridges.vda5050.actions import ActionContext, Equipment
from trundle_host.bridges.vda5050.errors import (
    REFUSALS,
    Error,
    Malformed,
    NoOrderToCancel,
    Rejected,
    Unavailable,
    Unsupported,
    error,
)
from trundle_host.bridges.vda5050.factsheet import factsheet
from trundle_host.bridges.vda5050.instant import REPEATABLE, Controls, built_in
from trundle_host.bridges.vda5050.messages import Action, InstantActions, Order
from trundle_host.bridges.vda5050.moves import has_task
from trundle_host.bridges.vda5050.orders import Orders
from trundle_host.bridges.vda5050.pauses import Pauses, is_stopped
from trundle_host.bridges.vda5050.profile import Profile
from trundle_host.bridges.vda5050.reporter import Reporter
from trundle_host.bridges.vda5050.schedule import CANCELLED, Schedule, Task
from trundle_host.client import LinkError, Refused, Robot, State, TrundleError
from trundle_host.common import feedback
from trundle_host.common.json_type import Json
from trundle_host.settings import Settings

_KEPT_ERRORS = 16
_INVALID_INSTANT = "INVALID_INSTANT_ACTION"


class Vehicle:
    """Call `receive` for each message and `step` every 20 ms or so, all from one thread.

    robot      a client, with the `settings` that the robot runs with
    profile    who the vehicle is
    publish    takes the last level of a topic, and the message without its header
    """

    def __init__(
        self,
        robot: Robot,
        settings: Settings,
        profile: Profile,
        publish: Callable[[str, Json], None],
    ) -> None:
        self._built_in = built_in(profile.major)
        names = Counter([*self._built_in, *(each.name for each in profile.actions)])
        if twice := [name for name, uses in names.items() if uses > 1]:
            raise TrundleError(f"the vehicle has an action {twice[0]} already")
        self.equipment = Equipment()
        self._robot = robot
        self._profile = profile
        self._schedule = Schedule(self._new_context, self._on_end)
        self._orders = Orders(robot, settings, profile, self._schedule)
        self._moves = self._orders.moves
        self._pauses = Pauses(robot)
        self._command = CommandHolder(robot)
        self._reporter = Reporter(
            robot,
            settings,
            profile,
            publish,
            self._orders,
            self._schedule,
            self._pauses,
            self.equipment,
        )
        self._factsheet = factsheet(settings, profile, [*self._built_in.values(), *profile.actions])
        self._state = robot.state
        self._controls = Controls(
            robot,
            self._orders,
            self._pauses,
            self._schedule,
            self.announce,
            self._reporter.repeat_state,
            lambda: self._forget_errors(lambda entry: entry.kind in REFUSALS),
        )
        self._finishing: dict[Task, Callable[[State], bool]] = {}
        self._errors: deque[Error] = deque(maxlen=_KEPT_ERRORS)  # until an order is accepted
        self._link_error: Error | None = None

    def announce(self) -> None:
        """Send the factsheet, and the state at the next step: a master may have just connected."""
        self._reporter.send_factsheet(self._factsheet)
        self._reporter.repeat_state()

    def receive(self, topic: str, payload: bytes) -> None:
        """Take the bytes of a message from the master, and send the state if that has changed it.

        Some masters repeat a message at each state, so to answer every message would be a flood.
        """
        data: Json = {}
        header = self._profile.manufacturer, self._profile.serial, self._profile.major
        try:
            data = messages.decode(payload)
            if topic == "order":
                self._take(messages.parse(Order, data, *header))
            elif topic == "instantActions":
                for action in messages.parse(InstantActions, data, *header).actions:
                    self._run(action)
            else:
                raise Unsupported(f"{topic}: the vehicle has no zones", field=topic)
        except Rejected as why:
            keys = [key for key in ("headerId", "orderId", "orderUpdateId") if key in data]
            self._note(why.as_error(topic=topic, **{key: data[key] for key in keys}))
        self._command.note_use()
        self.step()

    def step(self) -> None:
        """Follow the robot's progress, give it what it may drive next, and report."""
        try:
            self._advance()
            self._link_error = None
        except LinkError as cause:
            self._link_error = error("robotUnreachable", str(cause), "FATAL")
            self._pauses.forget()
            self._schedule.step(standing=False, paused=True)
        self._reporter.step(self._state, self._own_errors())

    def close(self) -> None:
        """Tell the running actions to end."""
        self._schedule.cancel(self._schedule.active, "the vehicle is shutting down")

    def _take(self, order: Order) -> None:
        if self._link_error:
            raise Unavailable("the robot cannot be reached")
        try:
            if self._orders.take(order):
                self._errors.clear()
        except LinkError as cause:  # since the last step
            raise Unavailable(f"the robot cannot be reached: {cause}") from None

    def _run(self, action: Action) -> None:
        if earlier := self._schedule.tasks.get(action.action_id):
            if not earlier.instant or earlier.action.action_type != action.action_type:
                cause = f"another action has the actionId {action.action_id}"
                self._note(Malformed(cause).as_error(topic="instantActions"))
                return
            is_paused = action.action_type == "startPause" and self._pauses.is_paused(self._state)
            if is_paused or action.action_type not in REPEATABLE:
                return
        task = Task(action, instant=True)
        try:
            if kind := self._built_in.get(action.action_type):
                done = kind.function(self._controls, **kind.arguments(action))
                task.status = "RUNNING" if done else "FINISHED"
                if callable(done):
                    self._finishing[task] = done
            else:
                task = self._orders.task(action, "instant")
                self._schedule.trigger([task])
            if self._profile.major >= 3:
                self._forget_errors(lambda entry: entry.kind_in_3 == _INVALID_INSTANT)
        except (Rejected, TrundleError) as why:
            task.end("FAILED", str(why))
            entry = _failure(task)
            if isinstance(why, NoOrderToCancel):
                entry = entry._replace(kind=why.kind, kind_in_3=why.kind_in_3)
            elif isinstance(why, Rejected):
                entry = entry._replace(kind_in_3=_INVALID_INSTANT)
            self._note(entry)
        self._schedule.add([task])

    def _advance(self) -> None:
        orders, schedule = self._orders, self._schedule
        state = self._state = self._robot.state
        if not self._robot.connected:
            raise LinkError(f"{self._robot.where}: the link is down")
        if state.faults and orders.busy and not self._pauses.is_paused(state):
            self._pauses.pause()  # so that clearing the fault sets nothing in motion
        if self._moves.mover and orders.active_order:
            orders.active_order.leave_route()
        if orders.is_driven_by_another(state):
            orders.forget_place()
        while orders.active_order and (waypoint := orders.active_order.traverse(state)):
            orders.last_node = waypoint.node.node_id, waypoint.node.sequence_id
            if orders.active_order.ahead:
                # At once, as a master looks for each node in a state of its own.
                self._reporter.send_state(state, self._own_errors())
        halted = state.faults or self._pauses.is_paused(state) or self._pauses.is_protective(state)
        schedule.step(standing=is_stopped(state), paused=bool(halted))
        self._moves.step(state)
        if orders.cancelling:
            self._cancel(state)
        try:
            self._pauses.step(state, schedule.blocks_driving and not self._moves.mover)
        except LinkError:
            raise
        except TrundleError as cause:  # why the client had stopped the robot; it is raised once
            self._note(error("robotError", str(cause)))
        self._drive(state)
        for task, done in list(self._finishing.items()):
            if done(state):
                task.end("FINISHED")
                del self._finishing[task]
        self._state = self._robot.state
        self._command.step(self._state, orders.busy or bool(schedule.active))

    def _drive(self, state: State) -> None:
        orders = self._orders
        if orders.active_order is None or orders.cancelling or self._moves.mover:
            return
        try:
            if orders.active_order.is_lost(state):
                raise TrundleError("something else has dropped the robot's route")
            if not (state.held or state.faults):
                orders.active_order.feed(state)
        except LinkError:
            raise
        except TrundleError as cause:
            if orders.busy:
                self._abort(str(cause))
            else:
                orders.forget_place()

    def _abort(self, why: str) -> None:
        self._note(error("orderAborted", why, orderId=self._orders.order_id))
        self._orders.cancel("the order was aborted")

    def _cancel(self, state: State) -> None:
        has_stopped = is_stopped(state)
        if has_task(state) and state.activity != "cancelling":
            try:
                self._robot.cancel()
                return
            except Refused:  # The command was lost with the link, and the route is another's.
                has_stopped = True
        if has_stopped and not self._schedule.active:
            self._orders.cancelling = False
            self._orders.active_order = None

    def _new_context(self, task: Task) -> ActionContext:
        return ActionContext(self._moves.robot_for(task), self.equipment, task.cancelled)

    def _on_end(self, task: Task) -> None:
        has_moved = task is self._moves.mover
        if has_moved and self._orders.active_order:
            self._orders.active_order.leave_route()
        if has_moved and task.status == "FINISHED":
            if task.cancelled.is_set():  # A cancel ends `wait` too, without an exception.
                task.end("FAILED", CANCELLED)
            elif self._moves.is_unfinished():
                task.end("FAILED", "it ended before its move did; call context.robot.wait()")
        if task.status == "FAILED" and task.result != CANCELLED:
            self._note(_failure(task))
            if has_moved and not (task.instant or self._orders.cancelling):
                # The actions that follow rely on the robot being where this one should have put it.
                self._abort(f"{task.action.action_type} has failed while it moved the robot")

    def _own_errors(self) -> list[Error]:
        return [*self._errors, *filter(None, [self._link_error])]

    def _forget_errors(self, matches: Callable[[Error], bool]) -> None:
        self._errors = deque((each for each in self._errors if not matches(each)), _KEPT_ERRORS)

    def _note(self, entry: Error) -> None:
        if all(each.identity != entry.identity for each in self._errors):
            self._errors.append(entry)
            feedback.warn(f"{entry.kind}: {entry.description}")


def _failure(task: Task) -> Error:
    kind = "instantActionError" if task.instant else "orderActionError"
    topic = "instantActions" if task.instant else "order"
    description = f"{task.action.action_type}: {task.result}"
    return error(kind, description, topic=topic, actionId=task.action.action_id)
