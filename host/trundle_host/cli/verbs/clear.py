"""`trundle clear`."""

from trundle_host.cli import options, terminal
from trundle_host.cli.live import attach

_WATCH_S = 0.3


def run(on: options.On = None) -> int:
    """Clear latched faults. The robot stays where it is.

    Exit status 1 means that a fault came straight back.
    """
    with attach(options.RobotOptions(on=on)) as (robot, _):
        faults = robot.state.faults
        if not faults:
            terminal.say(f"No fault is latched on {robot.where}.")
            return 0
        robot.clear()
        robot.sleep(_WATCH_S)
        if again := robot.state.faults:
            terminal.say(f"Latched again on {robot.where}: {', '.join(again)}.", "red")
            return 1
    terminal.say(f"Cleared on {robot.where}: {', '.join(faults)}.")
    return 0
