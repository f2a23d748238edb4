"""The parts of the state message, from the robot's state and health."""

import math

from pydantic.alias_generators import to_camel

from trundle_host.bridges.vda5050.actions import Equipment
from trundle_host.bridges.vda5050.errors import Error, error
from trundle_host.bridges.vda5050.orders import Orders
from trundle_host.bridges.vda5050.profile import Profile
from trundle_host.client import Health, State
from trundle_host.common.json_type import Json
from trundle_host.model.faults import advice_for

_UNMEASURED_PERCENT = 80.0  # the standard's figure for a battery that is merely "good"
_LOW_PERCENT = 20.0


def motion(state: State, map_id: str, pose_known: bool) -> Json:
    """All of a visualization message."""
    position = {
        "x": round(state.pose.x_m, 6),
        "y": round(state.pose.y_m, 6),
        "theta": min(max(round(state.pose.heading_rad, 6), -math.pi), math.pi),
        "mapId": map_id,
        "positionInitialized": pose_known,
        "deviationRange": round(2 * state.sigma_m, 4),
    }
    velocity = {"vx": state.measured_v_m_s, "vy": 0.0, "omega": state.measured_w_rad_s}
    return {"agvPosition": position, "velocity": velocity}


def progress(orders: Orders) -> Json:
    ahead = orders.active_order.ahead if orders.active_order else ()
    edges = [each.edge for each in ahead if each.edge]
    return {
        "orderId": orders.order_id,
        "orderUpdateId": orders.update_id,
        "lastNodeId": orders.last_node[0],
        "lastNodeSequenceId": orders.last_node[1],
        "nodeStates": [
            {"nodeId": node.node_id, "sequenceId": node.sequence_id, "released": node.released}
            for node in (each.node for each in ahead)
        ],
        "edgeStates": [
            {"edgeId": edge.edge_id, "sequenceId": edge.sequence_id, "released": edge.released}
            for edge in edges
        ],
    }


def battery(health: Health, equipment: Equipment, profile: Profile) -> Json:
    volts, percent = health.battery_v, equipment.battery_percent
    if percent is None and volts is not None and profile.battery_v:
        empty_v, full_v = profile.battery_v
        percent = 100 * (volts - empty_v) / (full_v - empty_v)
    if percent is None:
        percent = _UNMEASURED_PERCENT
    report = {"batteryCharge": round(min(max(percent, 0), 100), 1), "charging": equipment.charging}
    return report if volts is None else report | {"batteryVoltage": volts}


def safety(state: State, protective: bool) -> Json:
    emergency = "emergency_stop" in state.faults or "emergency" in state.stop_inputs
    return {"eStop": "MANUAL" if emergency else "NONE", "fieldViolation": protective}


def robot_errors(state: State, health: Health, protective: bool, charge: float) -> list[Error]:
    """The errors that come from the robot itself. Each lasts as long as its cause."""
    count = {"stops": state.stops}  # lets a master say which stop it means to end
    errors = [
        error(to_camel(name), advice_for(name).text, "FATAL", **count) for name in state.faults
    ]
    errors += [error(to_camel(name), advice_for(name).text) for name in state.warnings]
    if protective:
        errors.append(error("protectiveStop", "a protective stop holds", "WARNING", **count))
    if health.motor_errors:
        bits = f"{health.motor_errors:#x}"
        errors.append(error("motorController", f"the motor controller reports the errors {bits}"))
    if charge < _LOW_PERCENT:
        errors.append(error("batteryLow", f"the battery is under {_LOW_PERCENT:g}%"))
    return errors
