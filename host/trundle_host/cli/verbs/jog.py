"""`trundle jog`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from rich.live import Live
from typer import Option

from trundle import codes
from trundle_host.cli import options, terminal
from trundle_host.cli.keyboard import keyboard
from trundle_host.cli.live import attach, require_no_faults, state_line
from trundle_host.client import Faulted, Refused, Robot
from trundle_host.client.connect import begin
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import guard_output

Speed = Annotated[float, Option("--speed", metavar="M_S", help="Speed while a key is held.")]
Turn = Annotated[float, Option("--turn", metavar="RAD_S", help="Turn rate while a key is held.")]

_KEYS = "Hold the arrows or W A S D to drive. Space brakes, E is the emergency stop, Q quits."

# A terminal tells of no release. A held key repeats, after a longer pause at first.
_FIRST_HOLD_S = 0.6
_REPEAT_HOLD_S = 0.2
_SEND_EVERY_S = 0.05


@options.grouped
def run(
    setup: options.RobotOptions,
    speed: Speed = 0.2,
    turn: Turn = 0.8,
    output: options.OptionalOutput = None,
    force: options.Force = False,
) -> int:
    """Drive by keyboard, within the robot's limits. It brakes when no key is held.

    Hold the arrows or W A S D. Turning while the robot moves makes a curve. Space brakes, E is the
    emergency stop and Q quits. R ends a pause or a protective stop.
    """
    if not (0 < speed <= 3 and 0 < turn <= 20):
        raise TrundleError("--speed must be above 0 and at most 3, and --turn at most 20")
    guard_output(output, force)
    with attach(setup) as (robot, settings):
        require_no_faults(robot)
        begin(robot, settings, setup.pose, (), output, "jog")
        with keyboard() as new_keys:
            terminal.say(f"Jogging on {robot.where}. {_KEYS}")
            every_s = min(_SEND_EVERY_S, settings.safety.jog_timeout_s / 4)
            _jog(robot, new_keys, Stick(speed, turn), every_s)
        robot.cancel()
        robot.wait_for_rest()
        state = robot.state
    terminal.say(state_line(state), "red" if state.faults else None)
    return 1 if state.faults else 0


class Stick:
    """Turns key presses into a velocity, which ends soon after the last press."""

    def __init__(self, speed_m_s: float, turn_rad_s: float) -> None:
        self._speed_m_s = speed_m_s
        self._turn_rad_s = turn_rad_s
        self._key = ""
        self._until_s = 0.0
        self._velocity = (0.0, 0.0)

    def velocity(self, now_s: float) -> tuple[float, float] | None:
        return self._velocity if now_s < self._until_s else None

    def press(self, key: str, now_s: float) -> None:
        held = self.velocity(now_s)
        if key in "ws":
            self._velocity = (self._speed_m_s if key == "w" else -self._speed_m_s, 0.0)
        elif key in "ad":
            turn_rad_s = self._turn_rad_s if key == "a" else -self._turn_rad_s
            self._velocity = (held[0] if held else 0.0, turn_rad_s)
        elif key in "\r\n":
            return
        else:
            self._until_s = 0.0
            return
        self._until_s = now_s + (_REPEAT_HOLD_S if held and key == self._key else _FIRST_HOLD_S)
        self._key = key


def _jog(robot: Robot, new_keys: Callable[[], str | None], stick: Stick, every_s: float) -> None:
    typing, moving = True, False
    with Live(console=terminal.console, transient=True, auto_refresh=False) as live:
        while (typing or moving) and not robot.state.faults:
            if typing:
                keys = new_keys()
                typing = keys is not None
                for key in keys or "":
                    if key == "e":
                        robot.emergency_stop()
                    if key == "r":
                        with suppress(Refused, Faulted):
                            robot.resume()
                    if key in "eq\x03\x04":
                        return
                    stick.press(key, robot.monotonic())
            velocity = stick.velocity(robot.monotonic())
            try:
                if velocity:
                    robot.jog(*velocity)
                elif moving:
                    robot.cancel()
            except Faulted:
                return
            except Refused as refused:
                if refused.code != codes.REFUSED_STOP_HELD:
                    raise
            moving = velocity is not None
            state = robot.state
            live.update(state_line(state) + ("; R resumes" if state.held else ""), refresh=True)
            robot.sleep(every_s)
