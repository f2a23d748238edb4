"""`trundle sim`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from trundle_host.cli import options, tables, terminal
from trundle_host.cli.route_options import RouteOptions
from trundle_host.cli.sim_log import drive_again
from trundle_host.client import Event, NodePassed
from trundle_host.common.text import suggest
from trundle_host.driving.simulation import simulate
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import guard_output
from trundle_host.log import is_log
from trundle_host.runtimes import SIMULATED


@options.grouped
def run(
    file: Annotated[
        Path,
        Argument(
            metavar="ROUTE|LOG",
            help="A route, a layout as LIF or GeoJSON, or a log to drive again.",
        ),
    ],
    setup: options.RobotOptions,
    routing: RouteOptions,
    output: options.OptionalOutput = None,
    force: options.Force = False,
) -> int:
    """Let the firmware drive a simulated robot along a route, and record every tick.

    Given a log, it drives that log's routes again, with its settings and any that you `--set`.
    It runs on MicroPython for unix where that is installed, and otherwise on CPython.
    Exit status 1 means that a fault stopped the robot.
    """
    on = setup.on
    if on is not None and on.lower() not in SIMULATED:
        hint = suggest(on, SIMULATED) or "; a real robot takes `trundle drive`"
        raise TrundleError(f"--on {on}: `sim` runs on {', '.join(SIMULATED)}{hint}")
    if is_log(file):
        if setup.pose or routing != RouteOptions():
            raise TrundleError(f"{file}: a log has its own start and routes; only settings change")
        return drive_again(file, output, setup, force)
    if output is None:
        raise TrundleError("name the log to write with --output or -o")
    settings = setup.settings()
    route = routing.load(file, settings, setup.pose)
    guard_output(output, force)
    tables.print_approach(routing.check(file, route, settings, setup.pose))
    with terminal.progress("Driving", len(route.nodes)) as done:

        def on_event(event: Event) -> None:
            if isinstance(event, NodePassed):
                done(event.index + 1)

        outcome = simulate(
            route.nodes,
            settings,
            output,
            on=on,
            start=setup.pose,
            edges=route.edges,
            title=file.name,
            on_event=on_event,
            simplify_m=routing.simplify_m,
            join=routing.join,
            floor=route.floor,
        )
    terminal.say(f"{outcome} Log: {output}", None if outcome.arrived else "red")
    return 0 if outcome.arrived else 1
