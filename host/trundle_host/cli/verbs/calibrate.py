"""`trundle calibrate`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trundle_host.analysis.calibration.logs import Calibration, calibrate
from trundle_host.analysis.calibration.umbmark import fit_square
from trundle_host.cli import options, terminal
from trundle_host.common.text import plural
from trundle_host.errors import TrundleError
from trundle_host.model.route import Point

_END = "Where a {} square ended: metres ahead of its start, and to the left. Repeatable."
_SLIGHT_M = 0.02
_SLIPS_NAMED = 3


@options.grouped
def run(
    setup: options.SettingsOptions,
    logs: Annotated[
        list[Path] | None, Argument(metavar="LOG...", help="Runs with truth, fixes or a gyro.")
    ] = None,
    umbmark: Annotated[
        float | None, Option(metavar="SIDE_M", help="Fit tape-measured squares, not logs.")
    ] = None,
    cw: Annotated[list[str] | None, Option(metavar="X,Y", help=_END.format("clockwise"))] = None,
    ccw: Annotated[
        list[str] | None, Option(metavar="X,Y", help=_END.format("counter-clockwise"))
    ] = None,
    json: options.AsJson = False,
) -> None:
    """Fit the track and both wheel diameters, and print the lines for robot.toml.

    A log carries its own settings. For squares, `--robot` and `--set` give those that drove them.
    """
    settings = setup.settings()
    if logs and (umbmark is not None or cw or ccw):
        raise TrundleError("give either logs or --umbmark with --cw and --ccw, not both")
    if logs:
        result = calibrate(logs)
    elif umbmark is not None:
        ends = _points("--cw", cw), _points("--ccw", ccw)
        result = Calibration(fit_square(settings.config(), umbmark, *ends))
    else:
        raise TrundleError("name a log with truth or fixes, or give --umbmark SIDE_M")

    _warn_of(result)
    fit, lag_s, gyro = result.wheels, result.lag_s, result.gyro
    values = {name: round(size_m, 7) for name, size_m in fit.sizes._asdict().items()}
    if lag_s is not None:
        values["motor_lag_s"] = round(lag_s, 3)
    if json:
        errors = {"before": fit.before._asdict(), "after": fit.after._asdict()}
        more = {"runs": fit.runs, "slips_s": result.slips_s, "gyro": gyro and gyro._asdict()}
        terminal.print_json({"motor_lag_s": None, **values, **errors, **more})
        return
    terminal.say("[robot]")
    for name, value in values.items():
        terminal.say(f"{name} = {value}")
    terminal.say()
    terminal.say(f"# Error of odometry alone, over {plural(fit.runs, 'run')}:")
    for label, error in (("before:", fit.before), ("after: ", fit.after)):
        terminal.say(
            f"#   {label} {error.rms_m * 1e3:6.1f} mm RMS, "
            f"{error.worst_end_m * 1e3:6.1f} mm at the worst end"
        )
    if not logs:
        terminal.say("# A square cannot show the mean diameter, so that is as it was.")
    elif result.by_gyro:
        terminal.say("# A gyro cannot show the mean diameter, so that is as it was.")
    elif gyro:
        terminal.say(
            f"# The gyro reads {abs(gyro.scale):.2%} of a turn, and "
            f"{math.degrees(gyro.bias_rad_s):.3f}°/s at rest."
        )


def _warn_of(result: Calibration) -> None:
    if slips_s := result.slips_s:
        times = ", ".join(f"{start:.1f} to {end:.1f} s" for start, end in slips_s[:_SLIPS_NAMED])
        if len(slips_s) > _SLIPS_NAMED:
            times += f" and {len(slips_s) - _SLIPS_NAMED} more"
        terminal.warn(f"Left out, as the wheels slip or the poses jump there: {times}.")
    if result.gyro and result.gyro.scale < 0:
        terminal.warn("The gyro turns the opposite way to the robot: change gyro.sign.")
    if result.wheels.after.rms_m > max(0.8 * result.wheels.before.rms_m, _SLIGHT_M):
        terminal.warn(
            "The sizes explain little of the error: look for slip, noise, or poses measured in "
            "another frame."
        )


def _points(option: str, texts: list[str] | None) -> list[Point]:
    form = "X,Y in metres, such as 0.032,-0.041"
    pairs = (options.parse_numbers(option, text, 2, form) for text in texts or ())
    return [(x_m, y_m) for x_m, y_m in pairs]
