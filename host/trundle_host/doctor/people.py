"""Who turns the wheels and says what happened."""

import math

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

    def turn_robot(self) -> None:
        ask("Turn the WHOLE ROBOT to its left by about a quarter turn. Then press Enter.")

    def saw(self) -> Match | None:
        question = "Which turned: left or right, forward or back; or none? [lf/lb/rf/rb/n]"
        while (answer := ask(question)) not in _SEEN:
            pass
        return _SEEN[answer]


class SimulatedHand(User):
    """Turns the wheels of a simulated robot, which no person can reach."""

    def __init__(self, robot: Robot, left: Wheel, right: Wheel, counts_per_rev: float) -> None:
        self._robot = robot
        self._wheels = {"left": left, "right": right}
        self._counts_per_rev = counts_per_rev

    def turn_wheel(self, side: str) -> None:
        feedback.say(f"The simulator turns the {side} wheel.")
        self._push({side: self._counts_per_rev * self._wheels[side].metres_per_count})

    def turn_robot(self) -> None:
        feedback.say("The simulator turns the robot to its left.")
        assert self._robot.config is not None
        rim_m = math.pi / 2 * self._robot.config.track_um / 2e6
        self._push({"left": -rim_m, "right": rim_m})

    def _push(self, travels_m: dict[str, float]) -> None:
        """Roll those wheels so far, in a second."""
        for side, travel_m in travels_m.items():
            self._wheels[side].forced_m_s = travel_m
        self._robot.sleep(1)
        for side in travels_m:
            self._wheels[side].forced_m_s = None
            self._wheels[side].speed_counts_s = 0
