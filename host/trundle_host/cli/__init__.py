"""The `trundle` command. Each verb is the function `run` in verbs/<verb>.py."""

import io
import os
import sys
from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from trundle_host.cli import terminal
from trundle_host.cli.signals import as_interrupts
from trundle_host.common import feedback
from trundle_host.common.escaping import safe
from trundle_host.common.file_uses import one_command
from trundle_host.errors import TrundleError

VERBS = {
    "Without hardware": {
        "demo": "Drive, replay, check and report on an example route.",
        "plan": "Show what the smoother decides at each corner.",
        "layout": "List a layout's problems, draw it on its map, or convert it.",
        "sim": "Let the firmware drive a simulated robot, along a route or as in a log.",
        "virtual": "Start a simulated robot behind a serial port.",
        "explore": "Look at the corner trade-off in a browser.",
        "bench": "Time the tick beside a plain float controller.",
    },
    "With a robot": {
        "flash": "Put the firmware and the robot's settings on a board.",
        "doctor": "Find swapped or reversed wiring at first power-up.",
        "tune": "Measure bare motors on an H-bridge.",
        "drive": "Drive a route and record it.",
        "jog": "Drive by keyboard.",
        "console": "Watch and command a robot, and draw its layout, in a browser.",
        "monitor": "Show what the robot is doing and where it is going, live.",
        "clear": "Clear latched faults.",
        "resume": "End a pause or a protective stop.",
        "serve": "Own a board, record it all day, and let other programs use it.",
        "dump": "Fetch the pose history from the board.",
    },
    "With a fleet or ROS": {
        "vda5050": "Take orders from a fleet manager over MQTT.",
        "fleet": "Start a broker and simulated VDA 5050 vehicles.",
        "ros2": "Be a ROS 2 node.",
    },
    "With a log": {
        "inspect": "Say what happened, or where the robot was at a time.",
        "check": "Judge limits, path error, clearance, arrival, timing and faults.",
        "compare": "Show how two runs differ in settings, corners, time and error.",
        "replay": "Run a log's inputs, an encoder CSV or a ROS bag through the firmware again.",
        "export": "Write a log as CSV, TUM, MCAP for Foxglove, or a ROS 2 bag.",
        "calibrate": "Fit the track and wheel diameters.",
    },
}

BAD_INPUT = 2
INTERRUPTED = 130
BROKEN_PIPE = 141
_BY_SIGNAL = 128  # a shell adds the signal's number to this


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        from trundle.codes import CORE_REVISION

        terminal.say(f"trundle {version('trundle')}, core revision {CORE_REVISION}")
        raise typer.Exit


def _trundle(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Motion control for differential-drive robots. Start with `trundle demo`.

    Exit status: 0 fine, 1 a check failed or a replay differs, 2 bad input.
    """


def _listed_only() -> None:
    """Stands for a verb that is not being run, so that its imports cost nothing."""


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _bare_flags(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                terminal.warn(f"{option.opts[0]} is given {count} times, and only the last counts")
        return super().parse_args(ctx, args)


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _bare_flags(super().get_params(ctx))


def _bare_flags(parameters: list[Any]) -> list[Any]:
    """Typer's help would show `<bool>` after a flag, which takes no value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


def _app(chosen: str | None) -> typer.Typer:
    app = typer.Typer(
        cls=_Group,
        callback=_trundle,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for panel, verbs in VERBS.items():
        for verb, summary in verbs.items():
            run = import_module(f"trundle_host.cli.verbs.{verb}").run if verb == chosen else None
            register = app.command(verb, cls=_Command, short_help=summary, rich_help_panel=panel)
            register(run or _listed_only)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command line and return its exit status."""
    with as_interrupts("SIGTERM", "SIGHUP", "SIGBREAK") as received, one_command():
        status = _run(arguments)
    return _BY_SIGNAL + received[0] if received and status == INTERRUPTED else status


def _run(arguments: Sequence[str] | None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ° and µ
    chosen = next((word for word in words if not word.startswith("-")), None)
    if chosen == "ros2" and "--ros-args" in words:
        words.insert(words.index("--ros-args"), "--")  # what follows is for ROS to parse
    try:
        with feedback.listening(terminal.Terminal()):
            status = _app(chosen)(words, prog_name="trundle", standalone_mode=False)
        sys.stdout.flush()
    except TrundleError as error:
        return _refuse(str(error))
    except typer.TyperException as error:
        return _refuse(error.format_message())
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes again on exit, and would complain of the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _refuse(f"{place}{error.strerror or error}")
    return status if isinstance(status, int) else 0


def _refuse(message: str) -> int:
    terminal.errors.print(safe(f"trundle: {message}"), style="red")
    return BAD_INPUT
