"""`trundle plan`."""

from functools import partial

from trundle_host.analysis.planning.hint import simplifying_hint
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.cli import options, tables, terminal
from trundle_host.cli.route_options import RouteArgument, RouteOptions
from trundle_host.errors import located
from trundle_host.files.outputs import guard_output
from trundle_host.ui.report.wording import duration


@options.grouped
def run(
    file: RouteArgument,
    setup: options.RobotOptions,
    routing: RouteOptions,
    as_json: options.AsJson = False,
    html: options.Html = None,
    force: options.Force = False,
) -> None:
    """Show what the firmware's smoother decides at each corner, and why. Nothing moves."""
    guard_output(html, force)
    settings, simplify_m = setup.settings(), routing.simplify_m
    route = routing.load(file, settings, setup.pose)
    planned = partial(
        plan_route, route.nodes, settings, setup.pose, join=routing.join, floor=route.floor
    )
    with located(file), terminal.progress(f"Planning {len(route.nodes)} nodes"):
        plan = planned(simplify_m=simplify_m)
        hint = None if simplify_m else simplifying_hint(plan, planned)
    if setup.on:  # the route is valid, so what fails now is not the file's fault
        plan = planned(setup.on, simplify_m=simplify_m)

    if html:
        from trundle_host.ui.report.of_plan import write_plan_report  # NumPy is slow to import

        drawn = None if route.floor is None else route.floor.as_meta()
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
