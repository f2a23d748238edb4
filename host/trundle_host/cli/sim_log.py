"""`trundle sim LOG`."""

from pathlib import Path

from trundle_host.cli import terminal
from trundle_host.cli.options import RobotOptions
from trundle_host.driving import redrive
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import guard_output
from trundle_host.log import open_log
from trundle_host.log.recorded_routes import recorded_routes


def drive_again(path: Path, output: Path | None, setup: RobotOptions, force: bool) -> int:
    """Drive a log's routes again. Returns the exit status, which is 1 after a fault."""

    def note(text: str) -> None:
        terminal.warn(f"{path}: {text}")

    log = open_log(path)
    output = output or path.with_name(f"{path.stem}-again.mcap")
    guard_output(output, force)
    settings = redrive.settings_for(log, setup.robot_file, setup.overrides or ())
    routes, summary = recorded_routes(log)
    if not routes:
        raise TrundleError(
            f"{path}: no route was driven in it; `trundle replay` runs any log again"
        )
    for text in redrive.notes_on(log, summary, settings):
        note(text)
    with terminal.progress("Driving", len(routes)) as done:
        outcome = redrive.redrive(log, routes, settings, output, setup.on, note, done)
    cancelled = f"Cancelled where the log's route was, after {outcome.duration_s:.2f} s."
    ending = outcome if outcome.arrived or outcome.faults else cancelled
    terminal.say(f"{ending} Log: {output}", "red" if outcome.faults else None)
    terminal.say(f"See what changed: trundle compare {path} {output}", "dim")
    return 1 if outcome.faults else 0
