"""Trundle on the rigid-body robots, alone and beside WPILib.

Run it with `python -m benchmarks.rigid`. docs/benchmarks.md has the method.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from typer import Option

from benchmarks.rigid_runs import ROUTES, Result, Setup, emergency_stop_m, run_connected
from benchmarks.scores import Figures, figures_of
from trundle_host.cli import options, terminal
from trundle_host.errors import TrundleError
from trundle_host.sim.rigid import DESIGNS

CASES = ("empty", "loaded", "loaded+gyro", "dead_band", "localiser", "loaded+localiser", "wall")

_RIVALLED = ("empty", "loaded", "localiser", "loaded+localiser")
_TUNING_SEEDS = (1000, 1001)  # These differ from the seeds whose results are reported.

Row = tuple[str, ...]


def main(
    robot: Annotated[list[str] | None, Option(help=f"Of {', '.join(DESIGNS)}.")] = None,
    case: Annotated[list[str] | None, Option(help=f"Such as {', '.join(CASES)}.")] = None,
    route: Annotated[list[str] | None, Option(help=f"Of {', '.join(ROUTES)}.")] = None,
    seeds: Annotated[int, Option(min=1, help="Runs of each case that has noise.")] = 3,
    overrides: options.Set = None,
    wpilib: Annotated[bool, Option(help="Compare with WPILib.")] = True,
    log: Annotated[Path | None, Option(help="Where to keep the log of Trundle's last run.")] = None,
) -> None:
    """Drive each robot in each case. The first table has the worst of all routes and seeds."""
    robots, cases = robot or list(DESIGNS), case or CASES

    @cache
    def setups(robot: str, case: str) -> list[Setup]:
        count = seeds if "localiser" in case else 1
        routes = route or ["mixed"]
        return [Setup.of(robot, case, r, s, overrides or ()) for r in routes for s in range(count)]

    rows, ours = [], {}
    pairs = [(robot, case) for robot in robots for case in cases]
    with terminal.progress("Driving", len(pairs)) as done:
        for pair in pairs:
            results = [run_connected(setup, log=log) for setup in setups(*pair)]
            rows.append((*pair, *_own_cells(results)))
            ours[pair] = list(map(figures_of, results, setups(*pair)))
            done(len(rows))
    headings = ("end", "× plan", "path mm, estimated", "path mm, true", "goal mm, true")
    terminal.print_table(("robot", "case", *headings), rows, right=range(3, 7))
    for name in robots:
        stops_m = (emergency_stop_m(setups(name, case)[0]) for case in ("empty", "loaded"))
        empty, loaded = map(_mm, stops_m)
        terminal.say(f"{name}: an emergency stop takes {empty} mm empty, and {loaded} mm loaded.")
    terminal.say(f"Simulated by MuJoCo {version('mujoco')}.", style="dim")

    rivalled = {pair: runs for pair, runs in ours.items() if pair[1] in _RIVALLED}
    if wpilib and not find_spec("wpimath"):
        terminal.warn("WPILib is left out, as it is not installed: pip install robotpy-wpimath")
    elif wpilib and rivalled:
        with terminal.progress("Tuning and driving WPILib"):
            rows = list(_beside_wpilib(rivalled, setups, overrides or ()))
        headings = ("time s", "path mm", "goal mm", "estimate mm", "most of a limit")
        terminal.print_table(("robot", "case", "controller", *headings), rows, right=range(3, 8))
        terminal.say(f"WPILib is robotpy-wpimath {version('robotpy-wpimath')}.", style="dim")


def _own_cells(results: Sequence[Result]) -> Row:
    ends = [result.end for result in results]
    return (
        ", ".join(f"{ends.count(end)} {end}" for end in sorted(set(ends))),
        f"{max(result.time_share for result in results):.2f}",
        _mm(max(result.estimated_path_m for result in results)),
        _mm(max(result.true_path_m for result in results)),
        _mm(max(result.goal_m for result in results)),
    )


def _beside_wpilib(
    ours: dict[tuple[str, str], list[Figures]],
    setups: Callable[[str, str], list[Setup]],
    overrides: Sequence[str],
) -> Iterator[Row]:
    """The medians of the runs. WPILib is tuned once for each robot, loaded, with the localiser."""
    from benchmarks.wpilib import Tuning, best_tuning, follow_route

    @cache
    def tuned(robot: str) -> Tuning:
        case = "loaded+localiser"
        return best_tuning([Setup.of(robot, case, "mixed", s, overrides) for s in _TUNING_SEEDS])

    for (robot, case), runs in ours.items():
        yield robot, case, "Trundle", *_median_cells(runs)
        for name, tuning in ("WPILib", Tuning()), ("WPILib, tuned", tuned(robot)):
            theirs = [follow_route(setup, tuning) for setup in setups(robot, case)]
            yield robot, case, name, *_median_cells(theirs)


def _median_cells(runs: Sequence[Figures]) -> Row:
    time_s, path_m, goal_m, estimate_m, limit_share = np.median(runs, axis=0)
    return f"{time_s:.1f}", _mm(path_m), _mm(goal_m), _mm(estimate_m), f"{limit_share:.0%}"


def _mm(length_m: float) -> str:
    return f"{length_m * 1e3:.1f}"


if __name__ == "__main__":
    try:
        typer.run(main)
    except TrundleError as error:
        raise SystemExit(str(error)) from None
