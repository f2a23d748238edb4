"""Actions for `trundle vda5050 --actions`, with the parameters that the standard gives them.

Here the lift and the charger are only waits. Put your own equipment in their place.
"""

import math

from trundle_host.bridges.vda5050 import ActionContext, action
from trundle_host.client import Edge, Node

LIFT_S = 2.0
CHARGER_S = 0.5
STATION_AHEAD_M = 0.3  # of its node


@action(scopes=["node"])
def pick(
    context: ActionContext,
    lhd: str = "",
    stationType: str = "",
    stationName: str = "",
    loadType: str = "",
    loadId: str = "",
    height: float = 0.0,
    depth: float = 0.0,
    side: str = "",
    **others: object,
) -> None:
    """Take up a load."""
    if context.equipment.loads:
        raise RuntimeError("the vehicle is loaded already")
    context.sleep(LIFT_S)
    context.equipment.loads = [{"loadId": loadId, "loadType": loadType}]


@action(scopes=["node"])
def drop(
    context: ActionContext,
    lhd: str = "",
    stationType: str = "",
    stationName: str = "",
    loadType: str = "",
    loadId: str = "",
    height: float = 0.0,
    depth: float = 0.0,
    side: str = "",
    **others: object,
) -> None:
    """Put the load down."""
    context.sleep(LIFT_S)
    context.equipment.loads = []


@action("finePositioning", scopes=["node"])
def fine_positioning(context: ActionContext, stationType: str = "", stationName: str = "") -> None:
    """Drive into the station that lies ahead."""
    x_m, y_m, heading_rad = context.robot.state.pose
    x_m += STATION_AHEAD_M * math.cos(heading_rad)
    y_m += STATION_AHEAD_M * math.sin(heading_rad)
    context.robot.follow([Node(x_m, y_m, edge=Edge(speed_m_s=0.2))])
    context.robot.wait()


@action("startCharging", scopes=["instant", "node"])
def start_charging(context: ActionContext) -> None:
    """Close the charger's contacts."""
    context.sleep(CHARGER_S)
    context.equipment.charging = True


@action("stopCharging", scopes=["instant", "node"])
def stop_charging(context: ActionContext) -> None:
    """Open the charger's contacts."""
    context.sleep(CHARGER_S)
    context.equipment.charging = False
