"""Actions for `trundle vda5050 --actions`, with the parameters that the standard gives them.

Here the lift and the charger are only waits, and the camera is imagined. Put your own equipment in
their place.
"""

import cmath
from contextlib import suppress

from trundle_host.bridges.vda5050 import ActionContext, action
from trundle_host.client import Pose, Robot

LIFT_S = 2.0
CHARGER_S = 0.5
CAMERA_S = 0.07  # between two sightings
MARKER_AT_NODE_M = 0.8  # how far ahead a station's marker is, from the station's node
MARKER_WHEN_DOCKED = Pose(0.3, 0, 0)


class Camera:
    """It takes a marker to stand straight ahead at the start, and follows that by odometry."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        x_m, y_m, self._heading_rad = robot.state.odometry
        self._marker = complex(x_m, y_m) + cmath.rect(MARKER_AT_NODE_M, self._heading_rad)

    def look(self) -> tuple[Pose, float]:
        """The marker as the robot sees it, and the time of that picture."""
        state = self._robot.state
        x_m, y_m, heading_rad = state.odometry
        seen = (self._marker - complex(x_m, y_m)) * cmath.rect(1, -heading_rad)
        return Pose(seen.real, seen.imag, self._heading_rad - heading_rad), state.time_s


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
    """Dock at the station's marker."""
    robot, camera = context.robot, Camera(context.robot)
    robot.dock(MARKER_WHEN_DOCKED)
    while True:
        robot.sight(*camera.look())
        with suppress(TimeoutError):
            robot.wait(CAMERA_S)
            return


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
