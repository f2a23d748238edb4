"""Sends the state when it has changed or is due, and the visualization."""

import math
from collections.abc import Callable, Sequence

from trundle_host.bridges.vda5050 import reports, version3
from trundle_host.bridges.vda5050.actions import Equipment
from trundle_host.bridges.vda5050.errors import Error
from trundle_host.bridges.vda5050.factsheet import STATE_S, VISUALIZATION_S
from trundle_host.bridges.vda5050.orders import Orders
from trundle_host.bridges.vda5050.pauses import Pauses, is_stopped
from trundle_host.bridges.vda5050.profile import Profile
from trundle_host.bridges.vda5050.schedule import Schedule
from trundle_host.client import Robot, State
from trundle_host.common.json_type import Json
from trundle_host.settings import Settings

_ANSWER_S = 2.0  # the time that a master gets to answer newBaseRequest before the robot brakes


class Reporter:
    def __init__(
        self,
        robot: Robot,
        settings: Settings,
        profile: Profile,
        publish: Callable[[str, Json], None],
        orders: Orders,
        schedule: Schedule,
        pauses: Pauses,
        equipment: Equipment,
    ) -> None:
        self._robot = robot
        self._brake_m_s2 = settings.limits.brake_m_s2
        self._profile = profile
        self._publish = publish
        self._orders = orders
        self._schedule = schedule
        self._pauses = pauses
        self._equipment = equipment
        self._is_version_3 = profile.major == 3
        self._driving = False
        self._last: object = None  # what the last state said, apart from the motion
        self._due_s = {"state": -math.inf, "visualization": -math.inf}

    def repeat_state(self) -> None:
        """The next step sends the state even if nothing has changed."""
        self._last = None

    def send_factsheet(self, message: Json) -> None:
        self._publish("factsheet", version3.factsheet(message) if self._is_version_3 else message)

    def step(self, state: State, errors: Sequence[Error]) -> None:
        now_s = self._robot.monotonic()
        if now_s >= self._due_s["state"]:
            self.repeat_state()
        self.send_state(state, errors)
        if now_s >= self._due_s["visualization"]:
            self._due_s["visualization"] = now_s + VISUALIZATION_S
            motion = self._motion(state)
            self._publish(
                "visualization", version3.renamed(motion) if self._is_version_3 else motion
            )

    def send_state(self, state: State, errors: Sequence[Error]) -> None:
        """Send the state, unless only the motion and the battery have changed."""
        orders, health, tasks = self._orders, self._robot.health, self._schedule.tasks
        protective = self._pauses.is_protective(state)
        battery = reports.battery(health, self._equipment, self._profile)
        errors = [
            *errors,
            *reports.robot_errors(state, health, protective, battery["batteryCharge"]),
        ]
        speed_m_s = abs(state.v_m_s)
        reach_m = speed_m_s**2 / (2 * self._brake_m_s2) + speed_m_s * _ANSWER_S
        # It stays true over the instant of rest between a turn and a line.
        self._driving = not is_stopped(state) and bool(self._driving or speed_m_s or state.w_rad_s)
        active_order = None if orders.cancelling else orders.active_order
        message: Json = {
            "driving": self._driving,
            "paused": self._pauses.is_paused(state),
            "newBaseRequest": bool(active_order and active_order.base_ends_within(reach_m, state)),
            "operatingMode": "MANUAL" if orders.is_driven_by_another(state) else "AUTOMATIC",
            "safetyState": reports.safety(state, protective),
        }
        if self._equipment.loads is not None:
            message["loads"] = list(self._equipment.loads)
        statuses = [(name, task.status) for name, task in tasks.items()]
        ahead = orders.active_order and len(orders.active_order.ahead)
        progress = orders.order_id, orders.update_id, orders.last_node, ahead
        news = message, errors, statuses, progress, state.stops, self._equipment.charging
        if news == self._last:
            return
        self._last = news
        self._due_s["state"] = self._robot.monotonic() + STATE_S
        whole = reports.progress(orders) | self._motion(state) | message
        whole["actionStates"] = [task.state(name) for name, task in tasks.items()]
        whole["batteryState"] = battery
        if self._is_version_3:
            instant_ids = {name for name, task in tasks.items() if task.instant}
            self._publish("state", version3.state(whole, errors, instant_ids))
        else:
            self._publish("state", whole | {"errors": [each.as_json() for each in errors]})

    def _motion(self, state: State) -> Json:
        return reports.motion(state, self._orders.map_id or "", self._robot.health.pose_known)
