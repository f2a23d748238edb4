"""A simulated shift in Nav2's depot: pick a tote, go round a blocked aisle, drop it, and charge.

    python shift.py FOLDER

FOLDER holds the depot's graph, map and masks from nav2_bringup. The log is shift.mcap.
"""

import math
import sys
from pathlib import Path

from trundle_host.client import NodePassed, Pose, Robot, connect
from trundle_host.files.readers.maps import read_map
from trundle_host.layouts import Layout, Station, read_layout
from trundle_host.settings import load_settings

START = Pose(13.8, 6.9, 0)
MARKER = Pose(0.3, 0, 0)  # as the camera sees it when the robot is on its charger
SIMULATED_CAMERA = [
    *("sim.marker_x_m=8.0", "sim.marker_y_m=0.8", "sim.marker_deg=180"),
    *("sim.marker_sigma_share=0.01", "sim.marker_sigma_deg=2"),
]  # A real robot's program calls `robot.sight` for each picture instead.


def blocked_after(node: str) -> list[str]:
    """Stands in for a scanner or a fleet manager, which reports a pallet in the main aisle."""
    return ["15:16", "16:15"] if node == "10" else []


def go_to(robot: Robot, layout: Layout, station: str, closed: list[str]) -> None:
    """Drive to a station, and take another way whenever an aisle turns out to be blocked."""
    robot.follow(layout.way(robot.state.pose, station, avoid=closed, check=robot.check))
    for event in robot.events():
        if isinstance(event, NodePassed) and set(blocked_after(event.node)) - set(closed):
            closed += blocked_after(event.node)
            print(f"An aisle is blocked after node {event.node}.")
            robot.reroute(layout.way(robot.state.pose, station, avoid=closed, check=robot.check))
    robot.wait()  # It raises if a fault has stopped the robot.
    print(f"At {station} after {robot.now():.0f} s.")


def work_a_shift(depot: Path) -> None:
    settings = load_settings(None, SIMULATED_CAMERA)
    keep_out, speed = depot / "depot_keepout.yaml", depot / "depot_speed.yaml"
    floor = read_map(depot / "depot.yaml", keep_out, speed=speed)
    layout = read_layout(depot / "depot_graph.geojson", settings)
    layout.stations["pick"] = Station(["8"], heading_deg=90, wait_s=2)
    layout.stations["drop"] = Station(["27"], heading_deg=0, wait_s=2)
    layout.stations["charger"] = Station(["4"], heading_deg=180)
    closed: list[str] = []

    with connect("cpython", settings, start=START, floor=floor, log="shift.mcap") as robot:
        go_to(robot, layout, "pick", closed)
        robot.set_footprint(radius_m=0.3)  # The tote sticks out, and must not slide.
        robot.limit_acceleration(0.3, 0.3, 0.3)
        go_to(robot, layout, "drop", closed)
        robot.set_footprint()
        robot.limit_acceleration()

        go_to(robot, layout, "charger", closed)
        robot.dock(MARKER)
        if docked := robot.wait():
            off_mm, off_deg = docked.error_m * 1000, abs(math.degrees(docked.error_rad))
            print(f"Charging, within {off_mm:.1f} mm and {off_deg:.1f}° of the dock.")
        robot.sleep(5)
        robot.undock(1.2)
        robot.wait()


if __name__ == "__main__":
    work_a_shift(Path(sys.argv[1]))
