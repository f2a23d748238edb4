"""The vehicle as a master sees it: messages in, messages out. It knows nothing of MQTT."""

import math
from collections import Counter, deque
from collections.abc import Callable

from trundle_host.bridges.vda5050 import messages, reports
from trundle_host.bridges.vda5050.actions import ActionContext, Equipment
from trundle_host.bridges.vda5050.errors import BadOrder, Json, Malformed, Rejected, error
from trundle_host.bridges.vda5050.factsheet import STATE_S, VISUALIZATION_S, factsheet
from trundle_host.bridges.vda5050.holds import Holds, is_stopped
from trundle_host.bridges.vda5050.instant import (
    BUILT_IN,
    REPEATABLE,
    Controls,
    NoOrderToCancel,
)
from trundle_host.bridges.vda5050.messages import Action, InstantActions, Order
from trundle_host.bridges.vda5050.orders import Orders
from trundle_host.bridges.vda5050.profile import Profile
from trundle_host.bridges.vda5050.schedule import Schedule, Task
from trundle_host.client import LinkError, Robot, State, TrundleError
from trundle_host.common import feedback
from trundle_host.settings import Settings

_KEPT_ERRORS = 16
_ANSWER_S = 2.0  # the time that a master gets to answer newBaseRequest before the robot brakes


class Vehicle:
    """Call `receive` for each message and `step` every 20 ms or so, all from one thread.

    robot      a client that has taken over, with the `settings` that it did so with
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
        names = Counter([*BUILT_IN, *(each.name for each in profile.actions)])
        if twice := [name for name, uses in names.items() if uses > 1]:
            raise TrundleError(f"the vehicle has an action {twice[0]} already")
        self.equipment = Equipment()
        self._robot = robot
        self._profile = profile
        self._publish = publish
        self._brake_m_s2 = settings.limits.brake_m_s2
        self._factsheet = factsheet(settings, profile, [*BUILT_IN.values(), *profile.actions])
        self._schedule = Schedule(lambda: ActionContext(robot, self.equipment), self._on_failure)
        self._orders = Orders(robot, settings, profile, self._schedule)
        self._holds = Holds(robot)
        self._state = robot.state
        self._controls = Controls(robot, self._orders, self._holds, self.announce)
        self._finishing: dict[Task, Callable[[State], bool]] = {}
        self._errors: deque[Json] = deque(maxlen=_KEPT_ERRORS)  # until an order is accepted
        self._link_error: Json | None = None
        self._driving = False
        self._told: object = None  # what the last state said, apart from the motion
        self._due_s = {"state": -math.inf, "visualization": -math.inf}

    def announce(self) -> None:
        """Send the factsheet, and the state at the next step: a master may have just connected."""
        self._publish("factsheet", self._factsheet)
        self._told = None

    def receive(self, topic: str, payload: bytes) -> None:
        """Take the bytes of a message on `order` or `instantActions`, and answer with a state."""
        data: Json = {}
        names = self._profile.manufacturer, self._profile.serial
        try:
            data = messages.decode(payload)
            if topic == "order":
                self._take(messages.parse(Order, data, *names))
            else:
                for action in messages.parse(InstantActions, data, *names).actions:
                    self._run(action)
        except Rejected as why:
            keys = [key for key in ("headerId", "orderId", "orderUpdateId") if key in data]
            references = {"topic": topic} | {key: data[key] for key in keys} | why.references
            self._note(error(why.kind, str(why), "WARNING", **references))
        self._told = None
        self.step()

    def step(self) -> None:
        """Follow the robot's progress, give it what it may drive next, and report."""
        try:
            self._advance()
            self._link_error = None
        except LinkError as cause:
            self._link_error = error("robotUnreachable", str(cause), "FATAL")
            self._holds.forget()
            self._schedule.step(standing=False, paused=True)
        self._report()

    def close(self) -> None:
        """Tell the running actions to end."""
        self._schedule.cancel(self._schedule.active, "the vehicle is shutting down")

    def _take(self, order: Order) -> None:
        if self._link_error:
            raise BadOrder("the robot cannot be reached")
        try:
            if self._orders.take(order):
                self._errors.clear()
        except LinkError as cause:  # since the last step
            raise BadOrder(f"the robot cannot be reached: {cause}") from None

    def _run(self, action: Action) -> None:
        if earlier := self._schedule.tasks.get(action.action_id):
            if not earlier.instant or earlier.action.action_type != action.action_type:
                cause = f"another action has the actionId {action.action_id}"
                self._note(error(Malformed.kind, cause, topic="instantActions"))
                return
            if action.action_type not in REPEATABLE:
                return
        task = Task(action, instant=True)
        try:
            if kind := BUILT_IN.get(action.action_type):
                done = kind.function(self._controls, **kind.arguments(action))
                task.status = "RUNNING" if done else "FINISHED"
                if callable(done):
                    self._finishing[task] = done
            else:
                task = self._orders.task(action, "instant")
                self._schedule.trigger([task])
        except (Rejected, TrundleError) as why:
            task.end("FAILED", str(why))
            self._on_failure(task, why.kind if isinstance(why, NoOrderToCancel) else None)
        self._schedule.add([task])

    def _advance(self) -> None:
        orders, schedule = self._orders, self._schedule
        state = self._state = self._robot.state
        if not self._robot.connected:
            raise LinkError(f"{self._robot.where}: the link is down")
        if state.faults and orders.busy and not self._holds.is_paused(state):
            self._holds.pause()  # so that clearing the fault sets nothing in motion
        while orders.journey and (waypoint := orders.journey.traverse(state)):
            orders.last_node = waypoint.node.node_id, waypoint.node.sequence_id
            if orders.journey.ahead:
                self._send_state()  # at once, as a master looks for each node in a state of its own
        halted = state.faults or self._holds.is_paused(state) or self._holds.is_protective(state)
        schedule.step(standing=is_stopped(state), paused=bool(halted))
        if orders.cancelling:
            self._cancel(state)
        try:
            self._holds.step(state, schedule.blocks_driving)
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

    def _drive(self, state: State) -> None:
        orders = self._orders
        if orders.journey is None or orders.cancelling:
            return
        try:
            if orders.journey.is_lost(state):
                raise TrundleError("something else has dropped the robot's route")
            if not (state.held or state.faults):
                orders.journey.feed(state)
        except LinkError:
            raise
        except TrundleError as cause:
            if orders.busy:
                self._note(error("orderAborted", str(cause), orderId=orders.order_id))
            orders.cancel("the order was aborted")

    def _cancel(self, state: State) -> None:
        if state.distance_left_m is not None and state.activity != "cancelling":
            self._robot.cancel()
        elif is_stopped(state) and not self._schedule.active:
            self._orders.cancelling = False
            self._orders.journey = None

    def _on_failure(self, task: Task, kind: str | None = None) -> None:
        action = task.action
        topic = "instantActions" if task.instant else "order"
        usual = "instantActionError" if task.instant else "orderActionError"
        references = {"topic": topic, "actionId": action.action_id}
        self._note(error(kind or usual, f"{action.action_type}: {task.result}", **references))

    def _note(self, entry: Json) -> None:
        if entry not in self._errors:
            self._errors.append(entry)
            feedback.warn(f"{entry['errorType']}: {entry['errorDescription']}")

    def _report(self) -> None:
        now_s = self._robot.monotonic()
        if now_s >= self._due_s["state"]:
            self._told = None
        self._send_state()
        if now_s >= self._due_s["visualization"]:
            self._due_s["visualization"] = now_s + VISUALIZATION_S
            self._publish("visualization", self._motion())

    def _motion(self) -> Json:
        return reports.motion(self._state, self._orders.map_id or "", self._robot.health.pose_known)

    def _send_state(self) -> None:
        """Unless nothing but the motion and the battery has changed."""
        state, orders, health = self._state, self._orders, self._robot.health
        protective = self._holds.is_protective(state)
        battery = reports.battery(health, self.equipment, self._profile)
        errors = reports.robot_errors(state, health, protective, battery["batteryCharge"])
        speed_m_s = abs(state.v_m_s)
        reach_m = speed_m_s**2 / (2 * self._brake_m_s2) + speed_m_s * _ANSWER_S
        # It stays true over the instant of rest between a turn and a line.
        self._driving = not is_stopped(state) and bool(self._driving or speed_m_s or state.w_rad_s)
        journey = None if orders.cancelling else orders.journey
        message: Json = {
            "driving": self._driving,
            "paused": self._holds.is_paused(state),
            "newBaseRequest": bool(journey and journey.base_ends_within(reach_m, state)),
            "operatingMode": "AUTOMATIC",
            "errors": [*self._errors, *errors, *filter(None, [self._link_error])],
            "safetyState": reports.safety(state, protective),
        }
        if self.equipment.loads is not None:
            message["loads"] = list(self.equipment.loads)
        statuses = [task.status for task in self._schedule.tasks.values()]
        told = message, statuses, orders.last_node, journey and len(journey.ahead), state.stops
        if told == self._told:
            return
        self._told = told
        self._due_s["state"] = self._robot.monotonic() + STATE_S
        actions = [task.state() for task in self._schedule.tasks.values()]
        whole = reports.progress(orders) | self._motion() | message
        self._publish("state", whole | {"actionStates": actions, "batteryState": battery})
