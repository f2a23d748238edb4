"""`trundle monitor`."""

import json
import math
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

from rich.live import Live
from typer import Option

from trundle_host.cli import options, terminal
from trundle_host.cli.live import attach, state_line
from trundle_host.client import Health, Robot, State
from trundle_host.common.escaping import safe
from trundle_host.ui.situation import situation_of

Seconds = Annotated[
    float | None, Option("--seconds", metavar="S", min=0, help="Stop after this long; 0 for once.")
]

_SCREEN_EVERY_S = 0.1
_PIPE_EVERY_S = 0.5


def run(on: options.On = None, seconds: Seconds = None, as_json: options.AsJson = False) -> int:
    """Show what the robot is doing, where it is going and why, until Ctrl-C. It only watches.

    Exit status 1 means that the board has no usable configuration.
    """
    with attach(options.RobotOptions(on=on)) as (robot, _):
        if robot.health.trouble:
            _print(robot, None, as_json)
            return 1
        end_s = robot.monotonic() + (math.inf if seconds is None else seconds)
        on_screen = terminal.console.is_terminal and not as_json
        with (
            suppress(KeyboardInterrupt),
            Live(console=terminal.console, auto_refresh=False) as live,
        ):
            while True:
                if on_screen:
                    live.update("\n".join(_lines(robot, robot.state)), refresh=True)
                else:
                    live.stop()
                    _print(robot, robot.state, as_json)
                if robot.monotonic() >= end_s:
                    break
                robot.sleep(_SCREEN_EVERY_S if on_screen else _PIPE_EVERY_S)
    return 0


def _print(robot: Robot, state: State | None, as_json: bool) -> None:
    if as_json:
        record = {
            "state": state and asdict(state),
            "health": asdict(robot.health),
            "situation": state and asdict(situation_of(robot, robot.outlook())),
        }
        print(json.dumps(record), flush=True)
    else:
        print("\n".join(_lines(robot, state)), flush=True)


def _lines(robot: Robot, state: State | None) -> list[str]:
    health = robot.health
    board = (
        f"{health.board} on {robot.where}: core revision {health.core_revision}, "
        f"{'with' if health.has_ulab else 'no'} ulab, last reset by {health.reset_cause}"
    )
    if state is None:
        lines = [board, f"It stands still, as {health.trouble}. Run `trundle flash`."]
    else:
        now = situation_of(robot, robot.outlook())
        advice = [f"{each.name}: {each.meaning}. Next: {each.next_step}." for each in now.troubles]
        unknown = "" if health.pose_known else "  (pose never set)"
        lines = [now.doing, *now.why, *advice, state_line(state) + unknown, _motors(health)]
        lines += [*_counters(health), board]
    return [safe(line) for line in lines]


def _motors(health: Health) -> str:
    battery = "unknown" if health.battery_v is None else f"{health.battery_v:.1f} V"
    bits = {"errors": health.motor_errors, "warnings": health.motor_warnings}
    reported = [f"{kind} {word:#06x}" if word else f"no {kind}" for kind, word in bits.items()]
    return f"motors: battery {battery}, {', '.join(reported)}"


def _counters(health: Health) -> tuple[str, str]:
    return (
        f"loop: worst tick {health.worst_tick_s * 1e6:,.0f} µs, {health.overruns} overruns",
        f"link: {health.bad_frames} bad frames, {health.resends} resends, "
        f"{health.lost_ticks} lost ticks",
    )
