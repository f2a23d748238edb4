"""The estimator beside WPILib's. Run it with `python -m benchmarks.estimator`."""

from importlib.util import find_spec
from pathlib import Path
from statistics import mean, median
from typing import Annotated

import typer

from benchmarks.estimator_runs import CASES, Case, Drive, by_trundle, by_wpilib, simulated_drive
from trundle_host.cli import terminal

_WPILIB_DEFAULT = 0.1
_WPILIB_SIGMAS = (0.001, 0.01, 0.03, _WPILIB_DEFAULT, 0.3)

Seeds = Annotated[
    int, typer.Option(min=1, help="How many drives, or draws of noise for each recording.")
]
Data = Annotated[
    Path | None,
    typer.Option(envvar="TRUNDLE_DATA", file_okay=False, help="The folder of public recordings."),
]


def _row(case: Case, drives: list[Drive], has_wpilib: bool) -> list[str]:
    inputs = [(drive, case.localiser.fixes(drive, seed)) for seed, drive in enumerate(drives)]
    runs = [(drive, by_trundle(drive, fixes)) for drive, fixes in inputs]
    row = [
        case.name,
        "worst" if case.worst else "RMS",
        f"{1e3 * median(case.figure_m(*run) for run in runs):.0f}",
        f"{mean(case.share_within_two_sigmas(*run) for run in runs):.0%}",
    ]
    if not has_wpilib:
        return [*row, "", ""]
    theirs_m = {
        sigma: median(
            case.figure_m(drive, by_wpilib(drive, fixes, sigma)) for drive, fixes in inputs
        )
        for sigma in _WPILIB_SIGMAS
    }
    return [*row, f"{1e3 * theirs_m[_WPILIB_DEFAULT]:.0f}", f"{1e3 * min(theirs_m.values()):.0f}"]


def main(seeds: Seeds = 8, data: Data = None) -> None:
    """Print the median position error in mm, for each kind of localiser."""
    has_wpilib = find_spec("wpimath") is not None
    simulated = [simulated_drive(seed) for seed in range(seeds)]
    rows = []
    with terminal.progress("Estimating", len(CASES)) as done:
        for count, case in enumerate(CASES.values(), 1):
            if not case.recordings:
                rows.append(_row(case, simulated, has_wpilib))
            elif data and (recorded := case.recordings(data)):
                rows.append(_row(case, recorded * seeds, has_wpilib))
            done(count)
    headings = ("fixes", "error, mm", "Trundle", "within 2σ", "WPILib", "WPILib, tuned")
    terminal.print_table(headings, rows, right=range(2, 6))
    if not has_wpilib:
        terminal.warn("WPILib is left out, as robotpy-wpimath is not installed")
    if not data:
        terminal.warn("the recordings are left out; name their folder with --data")


if __name__ == "__main__":
    typer.run(main)
