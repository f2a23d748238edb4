"""`trundle calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trundle_host.analysis.calibration.lag import fit_lag
from trundle_host.analysis.calibration.runs import Run, read_recording
from trundle_host.analysis.calibration.umbmark import fit_square
from trundle_host.analysis.calibration.wheels import Fit, fit_wheels
from trundle_host.cli import options, terminal
from trundle_host.errors import TrundleError
from trundle_host.log import open_log
from trundle_host.model.route import Point
from trundle_host.settings import load_settings

_END = "Where a {} square ended: metres ahead of its start, and to the left. Repeatable."
_SLIGHT_M = 0.02


def run(
    logs: Annotated[
        list[Path] | None, Argument(metavar="LOG...", help="Runs with truth or fixes.")
    ] = None,
    umbmark: Annotated[
        float | None, Option(metavar="SIDE_M", help="Fit tape-measured squares, not logs.")
    ] = None,
    cw: Annotated[list[str] | None, Option(metavar="X,Y", help=_END.format("clockwise"))] = None,
    ccw: Annotated[
        list[str] | None, Option(metavar="X,Y", help=_END.format("counter-clockwise"))
    ] = None,
    robot: options.Robot = None,
    overrides: options.Set = None,
    json: options.Json = False,
) -> None:
    """Fit the track and both wheel diameters, and print the lines for robot.toml.

    A log carries its own settings. For squares, `--robot` and `--set` give those that drove them.
    """
    settings = load_settings(robot, overrides)
    lag_s = None
    if logs and (umbmark is not None or cw or ccw):
        raise TrundleError("give either logs or --umbmark with --cw and --ccw, not both")
    if logs:
        fit, lag_s = _from_logs(logs)
    elif umbmark is not None:
        fit = fit_square(settings.config(), umbmark, _points("--cw", cw), _points("--ccw", ccw))
    else:
        raise TrundleError("name a log with truth or fixes, or give --umbmark SIDE_M")

    if fit.after.rms_m > max(0.8 * fit.before.rms_m, _SLIGHT_M):
        terminal.warn(
            "The sizes explain little of the error: look for slip, noise, or poses measured in "
            "another frame."
        )
    values = {name: round(size_m, 7) for name, size_m in fit.sizes._asdict().items()}
    if lag_s is not None:
        values["motor_lag_s"] = round(lag_s, 3)
    if json:
        errors = {"before": fit.before._asdict(), "after": fit.after._asdict()}
        terminal.print_json({"motor_lag_s": None, **values, **errors, "runs": fit.runs})
        return
    terminal.say("[robot]")
    for name, value in values.items():
        terminal.say(f"{name} = {value}")
    terminal.say()
    terminal.say(f"# Error of odometry alone, over {fit.runs} run{'s' * (fit.runs > 1)}:")
    for label, error in (("before:", fit.before), ("after: ", fit.after)):
        terminal.say(
            f"#   {label} {error.rms_m * 1e3:6.1f} mm RMS, "
            f"{error.worst_end_m * 1e3:6.1f} mm at the worst end"
        )
    if not logs:
        terminal.say("# A square cannot show the mean diameter, so that is as it was.")


def _from_logs(paths: list[Path]) -> tuple[Fit, float | None]:
    recordings = [read_recording(open_log(path)) for path in paths]
    runs: list[Run] = []
    for path, recording in zip(paths, recordings, strict=True):
        if recording.truth is None and not len(recording.fixes):
            raise TrundleError(
                f"{path}: has neither truth nor accepted fixes to compare odometry with; "
                "record it with --fixes, or measure squares by tape and use --umbmark"
            )
        if recording.config.counts_per_1000_revs != recordings[0].config.counts_per_1000_revs:
            raise TrundleError(f"{path}: robot.counts_per_rev is not that of {paths[0]}")
        runs += recording.runs()
    source = str(paths[0]) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    if not runs:
        raise TrundleError(f"{source}: the robot hardly moves between the known poses")
    with terminal.progress("Fitting"):
        return fit_wheels(runs, source), fit_lag(recordings)


def _points(option: str, texts: list[str] | None) -> list[Point]:
    form = "X,Y in metres, such as 0.032,-0.041"
    pairs = (options.parse_numbers(option, text, 2, form) for text in texts or ())
    return [(x_m, y_m) for x_m, y_m in pairs]
