"""Who turns the wheels and says what happened."""

from trundle_host.client import Robot
from trundle_host.common import feedback
from trundle_host.doctor.wheels import Match
from trundle_host.sim import Wheel

_SEEN = {"lf": Match(0, 1), "lb": Match(0, -1), "rf": Match(1, 1), "rb": Match(1, -1), "n": None}


def ask(question: str) -> str:
    """Raises EOFError where nobody is there to answer."""
    return feedback.ask(question).strip().lower()


class User:
    def turn_wheel(self, side: str) -> None:
        ask(f"Turn the {side.upper()} wheel forward by one full turn. Then press Enter.")

    def saw(self) -> Match | None:
        question = "Which turned: left or right, forward or back; or none? [lf/lb/rf/rb/n]"
        while (answer := ask(question)) not in _SEEN:
            pass
        return _SEEN[answer]


class SimulatedHand(User):
    """Nobody can reach a simulated wheel."""

    def __init__(self, robot: Robot, left: Wheel, right: Wheel, counts_per_rev: float) -> None:
        self._robot = robot
        self._wheels = {"left": left, "right": right}
        self._counts_per_rev = counts_per_rev

    def turn_wheel(self, side: str) -> None:
        feedback.say(f"The simulator turns the {side} wheel.")
        wheel = self._wheels[side]
        wheel.forced_m_s = self._counts_per_rev * wheel.metres_per_count
        self._robot.sleep(1)
        wheel.forced_m_s = None
        wheel.speed_counts_s = 0
