"""`trundle tune`."""

import math
from typing import Annotated

from typer import Option

from trundle_host.analysis.planning.motors import cruising_m_s
from trundle_host.cli import options, terminal
from trundle_host.client import connect
from trundle_host.client.tuning.run import FLOOR_M, TOP_M_S
from trundle_host.common import feedback
from trundle_host.errors import TrundleError


@options.grouped
def run(
    on: options.BoardPort,
    setup: options.SettingsOptions,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask before the robot moves.")] = False,
) -> None:
    """Measure bare motors on an H-bridge, and print the lines for robot.toml.

    The robot drives ahead, back and round for about 15 s, on a level floor and with its usual load.
    Run `trundle doctor` first. A board keeps its flashed settings, unless `--robot` or `--set`
    gives others.
    """
    settings = setup.settings()
    with connect(on, settings, take_over=False) as robot:
        robot.health.require_configured(robot.where)
        robot.require_bare_motors()
        terminal.say(
            "The robot will DRIVE ahead and back and turn on the spot for about 15 s, usually at "
            f"up to {TOP_M_S:g} m/s. It needs {FLOOR_M:g} m of free, level floor on every side."
        )
        if not (yes or _agrees(robot.runtime.real_robot)):
            raise TrundleError("the robot was not tuned, as nobody agreed; --yes does not ask")
        if setup.changes_settings and robot.runtime.real_robot:
            robot.begin(settings.config_on(robot.default_config))
        tuned = robot.tune()
    motors = [(tuned[f"pwm.ks_{side}"], tuned[f"pwm.kv_{side}"]) for side in ("left", "right")]
    top_m_s = math.floor(100 * min(cruising_m_s(*motor) for motor in motors)) / 100
    terminal.say(f"It can hold a top speed of {top_m_s:g} m/s, and slows by itself where it must.")
    terminal.say("Put these in robot.toml, and run `trundle flash` again:")
    terminal.say("[pwm]", style="bold")
    for name, value in tuned.items():
        terminal.say(f"{name.removeprefix('pwm.')} = {value:g}", style="bold")


def _agrees(real_robot: bool) -> bool:
    try:
        return feedback.ask("Is the floor clear? [y/N]").strip().lower() in ("y", "yes")
    except EOFError:
        terminal.say()
        return not real_robot  # A simulated robot endangers nobody.
