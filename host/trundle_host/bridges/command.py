"""A bridge is in command only while it has something to drive, so that two can share a robot."""

from trundle_host.client import Robot, State, TrundleError

# The activities in which the robot carries out what a program has asked for, other than a jog.
UNDER_WAY = ("driving", "turning", "docking", "undocking")


class CommandHolder:
    """Any call that needs the command takes it. This gives it up again once the robot is idle."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._may_be_held = True

    def note_use(self) -> None:
        """Call it after anything that may have taken the command, from any thread."""
        self._may_be_held = True

    def step(self, state: State, is_needed: bool) -> None:
        if is_needed or not state.at_rest:
            self._may_be_held = True
        elif self._may_be_held:
            self._may_be_held = False
            try:
                self._robot.give_up_command()
            except TrundleError:  # The robot has just set off, or the link is down.
                self._may_be_held = True
