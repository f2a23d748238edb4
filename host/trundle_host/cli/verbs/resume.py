"""`trundle resume`."""

from trundle_host.cli import options, terminal
from trundle_host.cli.live import attach, require_no_faults
from trundle_host.client import Faulted, Robot
from trundle_host.client.remote.address import Address
from trundle_host.runtimes import SIMULATED


def run(on: options.On = None) -> int:
    """End a pause or a protective stop, or else a node's hold. The robot then drives on.

    If no other program is in command, this one stays until the route ends, and Ctrl-C brakes.
    Exit status 1 means that the robot then did not arrive.
    """
    with attach(options.RobotOptions(on=_served(on))) as (robot, _):
        require_no_faults(robot)
        state = robot.state
        if not state.held and (state.next_node is None or not state.at_rest):
            terminal.say(f"No stop holds on {robot.where}.")
            return 0
        robot.resume(state.stops)
        terminal.say(f"Resumed on {robot.where}.")
        return _see_through(robot) if robot.in_command and robot.route else 0


def _served(on: str | None) -> str | None:
    """The address of a program that has this port open and listens, or else the port itself."""
    if on is None or on.lower() in SIMULATED or Address.parse(on):
        return on
    address = Address.named(on)
    return str(address) if address.is_served() else on


def _see_through(robot: Robot) -> int:
    left_m = robot.state.distance_left_m or 0
    terminal.say(f"No other program is in command, so this one drives the last {left_m:.1f} m.")
    try:
        arrived = robot.wait()
    except Faulted as error:
        terminal.say(f"Stopped by a fault ({', '.join(error.faults)}).", "red")
        return 1
    terminal.say(f"Arrived at {arrived.node}." if arrived else "The route was cancelled.")
    return 0 if arrived else 1
