"""The instant actions that every vehicle has. They run at once, whatever else is running.

Each returns a test of whether it has finished, or None if it has. To fail, it raises.
"""

from collections.abc import Callable
from dataclasses import dataclass

from trundle_host.bridges.vda5050.actions import ActionType, action
from trundle_host.bridges.vda5050.errors import NoOrderToCancel
from trundle_host.bridges.vda5050.messages import Angle, Id
from trundle_host.bridges.vda5050.orders import Orders
from trundle_host.bridges.vda5050.pauses import Pauses, is_stopped
from trundle_host.bridges.vda5050.schedule import Schedule
from trundle_host.client import Pose, Robot, State, TrundleError

Done = Callable[[State], bool] | None


@dataclass
class Controls:
    """What these actions work on."""

    robot: Robot
    orders: Orders
    pauses: Pauses
    schedule: Schedule
    send_factsheet: Callable[[], None]
    send_state: Callable[[], None]
    clear_refusals: Callable[[], None]


@action("startPause", scopes=["instant"])
def start_pause(controls: Controls) -> Done:
    """Brake along the path, and keep the order."""
    controls.pauses.pause()
    return lambda state: is_stopped(state) or not state.held


@action("stopPause", scopes=["instant"])
def stop_pause(controls: Controls) -> Done:
    """Go on after a pause. It does not end a protective stop."""
    controls.pauses.end_pause()
    return None


@action("cancelOrder", scopes=["instant"])
def cancel_order(controls: Controls, orderId: str = "") -> Done:
    """Brake along the path, end the actions and drop the order."""
    orders = controls.orders
    # openTCS sends nothing else while a refusal shows, so this is its only way to go on.
    controls.clear_refusals()
    if not orders.busy or orders.cancelling:
        raise NoOrderToCancel("the vehicle has no order to cancel")
    if orderId not in ("", orders.order_id):
        raise NoOrderToCancel(f"the vehicle is on order {orders.order_id}")
    orders.cancel("the order was cancelled")
    return lambda state: not orders.cancelling


@action("initPosition", scopes=["instant"])
def init_position(
    controls: Controls,
    x: float,
    y: float,
    theta: Angle,
    mapId: Id,
    lastNodeId: Id = "",
    lastNodeSequenceId: int = 0,
) -> Done:
    """Set the pose and the map of a vehicle that has no order."""
    orders = controls.orders
    if orders.busy:
        raise TrundleError("the vehicle has an order; cancel that first")
    controls.robot.set_pose(Pose(x, y, theta))
    orders.forget_place()
    orders.map_id, orders.last_node = mapId or orders.map_id, (lastNodeId, lastNodeSequenceId)
    return None


@action("stateRequest", scopes=["instant"])
def state_request(controls: Controls) -> Done:
    """Send the state."""
    controls.send_state()
    return None


@action("factsheetRequest", scopes=["instant"])
def factsheet_request(controls: Controls) -> Done:
    """Send the factsheet."""
    controls.send_factsheet()
    return None


@action("releaseStop", scopes=["instant"])
def release_stop(controls: Controls, stops: int | None = None) -> Done:
    """End a protective stop whose input is clear again. A pause stays."""
    controls.pauses.end_protective_stop(stops)
    return None


@action("clearFaults", scopes=["instant"])
def clear_faults(controls: Controls, stops: int | None = None) -> Done:
    """Clear the faults of a vehicle that stands. An order stays paused until stopPause."""
    state = controls.robot.state
    if state.faults:
        if not state.at_rest:
            raise TrundleError("the vehicle is still braking")
        controls.robot.clear(stops=state.stops if stops is None else stops)
    return None


@action("clearInstantActions", scopes=["instant"])
def clear_instant_actions(controls: Controls) -> Done:
    """Take the instant actions that have ended out of the state."""
    schedule = controls.schedule
    schedule.remove(task for task in schedule.tasks.values() if task.instant and task.ended)
    return None


def built_in(major: int) -> dict[str, ActionType]:
    """The instant actions of one major version of the standard, by name."""
    kinds = [start_pause, stop_pause, cancel_order, state_request, factsheet_request]
    if major == 2:
        kinds.append(init_position)
    else:
        renamed = ActionType(init_position.function, "initializePosition", ["instant"])
        kinds += [renamed, clear_instant_actions]
    return {each.name: each for each in (*kinds, release_stop, clear_faults)}


# A master that uses an actionId again is obeyed where that is harmless.
REPEATABLE = ("startPause", "stateRequest", "factsheetRequest")
