"""`trundle sim`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from trundle_host.cli import options, tables, terminal
from trundle_host.cli.again import drive_again
from trundle_host.client import Event, NodePassed
from trundle_host.common.text import suggest
from trundle_host.driving.simulation import check_route, simulate
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import guard_output
from trundle_host.files.readers.routes import read_route
from trundle_host.log import is_log
from trundle_host.runtimes import SIMULATED
from trundle_host.settings import load_settings


def run(
    route: Annotated[
        Path,
        Argument(
            metavar="ROUTE|LOG",
            help="A route as JSON or CSV, a Nav2 GeoJSON graph, or a log to drive again.",
        ),
    ],
    output: options.OptionalOutput = None,
    on: options.On = None,
    robot: options.Robot = None,
    overrides: options.Set = None,
    start: options.Start = None,
    from_id: options.From = None,
    to_id: options.To = None,
    force: options.Force = False,
    route_by: options.RouteBy = "length",
    via: options.Via = None,
    simplify_m: options.Simplify = None,
    map_file: options.Map = None,
    join: options.Join = "auto",
) -> int:
    """Let the firmware drive a simulated robot along a route, and record every tick.

    Given a log, it drives that log's routes again, with its settings and any that you `--set`.
    It runs on MicroPython for unix where that is installed, and otherwise on CPython.
    Exit status 1 means that a fault stopped the robot.
    """
    if on is not None and on.lower() not in SIMULATED:
        hint = suggest(on, SIMULATED) or "; a real robot takes `trundle drive`"
        raise TrundleError(f"--on {on}: `sim` runs on {', '.join(SIMULATED)}{hint}")
    if is_log(route):
        chosen = (route_by, join) != ("length", "auto")
        if chosen or start or from_id or to_id or via or simplify_m or map_file:
            raise TrundleError(f"{route}: a log has its own start and routes; only settings change")
        return drive_again(route, output, on, robot, overrides or (), force)
    if output is None:
        raise TrundleError("name the log to write with --output or -o")
    settings = load_settings(robot, overrides)
    read = read_route(route, from_id, to_id, settings, via=via or (), route_by=route_by)
    pose = options.parse_start(start)
    floor = options.load_map(map_file)
    guard_output(output, (route, robot, map_file), force)
    tables.print_approach(
        check_route(
            route, read.nodes, pose, settings, simplify_m=simplify_m, join=join, floor=floor
        )
    )
    with terminal.progress("Driving", len(read.nodes)) as done:

        def on_event(event: Event) -> None:
            if isinstance(event, NodePassed):
                done(event.index + 1)

        outcome = simulate(
            read.nodes,
            settings,
            output,
            on=on,
            start=pose,
            edges=read.edges,
            title=route.name,
            on_event=on_event,
            simplify_m=simplify_m,
            join=join,
            floor=floor,
        )
    terminal.say(f"{outcome} Log: {output}", None if outcome.arrived else "red")
    return 0 if outcome.arrived else 1
