"""`trundle plan`."""

from functools import partial

from trundle_host.analysis.planning.hint import simplifying_hint
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.cli import options, tables, terminal
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import guard_output
from trundle_host.files.readers.routes import read_route
from trundle_host.settings import load_settings
from trundle_host.ui.report.wording import duration


def run(
    file: options.RouteFile,
    from_id: options.From = None,
    to_id: options.To = None,
    start: options.Start = None,
    robot: options.Robot = None,
    overrides: options.Set = None,
    on: options.On = None,
    as_json: options.Json = False,
    html: options.Html = None,
    force: options.Force = False,
    route_by: options.RouteBy = "length",
    via: options.Via = None,
    simplify_m: options.Simplify = None,
    map_file: options.Map = None,
    join: options.Join = "auto",
) -> None:
    """Show what the firmware's smoother decides at each corner, and why. Nothing moves."""
    if html:
        guard_output(html, [file, robot, map_file], force)
    settings, pose = load_settings(robot, overrides), options.parse_start(start)
    route = read_route(file, from_id, to_id, settings, via=via or (), route_by=route_by)
    floor = options.load_map(map_file)
    planned = partial(plan_route, route.nodes, settings, pose, join=join, floor=floor)
    try:
        with terminal.progress(f"Planning {len(route.nodes)} nodes"):
            plan = planned(simplify_m=simplify_m)
            hint = None if simplify_m else simplifying_hint(plan, planned)
    except TrundleError as error:
        raise TrundleError(f"{file}: {error}") from None
    if on:  # the route is valid, so what fails now is not the file's fault
        plan = planned(on, simplify_m=simplify_m)

    if html:
        from trundle_host.ui.report.of_plan import write_plan_report  # NumPy is slow to import

        drawn = None if floor is None else floor.as_meta()
        write_plan_report(plan, route.edges, settings.config(), file.name, html, drawn)
    if as_json:
        terminal.print_json(plan.as_json() | ({"hint": hint} if hint else {}))
        return
    tables.print_plan(plan)
    if plan.limit:
        arrival = f"It arrives after {duration(plan.arrival_s)}"
        terminal.say(f"{arrival}. The limit that binds for longest is {plan.limit}.")
    if hint:
        terminal.say(hint, "yellow")
    terminal.say(f"Planned on {plan.where}", style="dim")
    if html:
        terminal.say(f"Report: {html}")
