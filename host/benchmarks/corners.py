"""Trundle beside WPILib and beside stopping at every corner, on the reference robot.

Run it with `python -m benchmarks.corners`. docs/benchmarks.md has the method.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from typing import Annotated

import typer

from benchmarks.scores import Score, score
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.analysis.trial import drive
from trundle_host.cli import terminal
from trundle_host.model.route import Node, Point
from trundle_host.runtimes import CPYTHON
from trundle_host.settings import Settings
from trundle_host.wire.words import default_start

ROUTES: dict[str, Sequence[Point]] = {
    "corner": [(0, 0), (4, 0), (4, 4)],
    "aisles": [(0, 0), (8, 0), (8, 1.5), (0, 1.5), (0, 3), (8, 3)],
    "sidestep": [(0, 0), (3, 0), (3, 0.6), (6, 0.6)],
    "bends": [(0, 0), (3, 0), (6, 1.5), (9, 1.5), (12, 0), (15, 0)],
}

_WIDE_RADIUS_M = 2.0
_MOST_TICKS = 100_000


def trundle(nodes: Sequence[Node], settings: Settings) -> Score:
    trial = drive(nodes, settings, default_start(nodes), _MOST_TICKS)
    if not trial.arrived:
        raise RuntimeError(f"Trundle did not arrive; faults: {trial.faults}")
    return score(trial.track, trial.off_path_m(trial.track.pose), nodes, settings)


def stopping(nodes: Sequence[Node], settings: Settings) -> Score:
    return trundle([replace(node, stop=True) for node in nodes], settings)


def rivals(
    nodes: Sequence[Node], settings: Settings, stiffness: float = 1.0
) -> Iterator[tuple[str, Score]]:
    from benchmarks import wpilib

    trajectories = {
        "WPILib, nodes": wpilib.through_nodes(nodes, settings),
        "WPILib, tangents": wpilib.through_tangents(plan_route(nodes, settings).segments, settings),
    }
    for name, trajectory in trajectories.items():
        track = wpilib.follow(trajectory, settings, stiffness)
        yield name, score(track, track.distance_m(wpilib.outline(trajectory)), nodes, settings)


def main(
    stiffness: Annotated[
        float, typer.Option(min=0.25, max=8, help="Divides the LTV controller's tolerances.")
    ] = 1.0,
) -> None:
    """Drive a few routes with each controller, and compare time, tracking and distance."""
    settings = Settings()
    has_wpilib = find_spec("wpimath") is not None
    rows = []
    with terminal.progress("Driving", len(ROUTES)) as done:
        for count, (route, points) in enumerate(ROUTES.items(), 1):
            nodes = [Node(x, y) for x, y in points]
            wide = [replace(node, radius_m=_WIDE_RADIUS_M) for node in nodes]
            scores = {
                "Trundle": trundle(nodes, settings),
                f"Trundle, R {_WIDE_RADIUS_M:g} m": trundle(wide, settings),
                "stopping": stopping(nodes, settings),
            }
            scores.update(rivals(nodes, settings, stiffness) if has_wpilib else ())
            rows += [(route, name, *_cells(result)) for name, result in scores.items()]
            done(count)

    headings = ("route", "controller", "time s", "tracking mm", "from graph m", "goal mm")
    terminal.print_table((*headings, "most used limit"), rows, right=range(2, 6))
    terminal.say(f"The reference robot, simulated; Trundle's core on {CPYTHON}.", style="dim")
    if has_wpilib:
        terminal.say(f"WPILib is robotpy-wpimath {version('robotpy-wpimath')}.", style="dim")
    else:
        terminal.warn("WPILib is left out, as it is not installed: pip install robotpy-wpimath")


def _cells(result: Score) -> tuple[str, ...]:
    return (
        f"{result.time_s:.2f}",
        f"{result.tracking_m * 1e3:.1f}",
        f"{result.off_graph_m:.3f}",
        f"{result.goal_m * 1e3:.1f}",
        f"{result.limit_share:.0%} of {result.limit}",
    )


if __name__ == "__main__":
    typer.run(main)
