"""`trundle plan`."""

from trundle_host.analysis.planning.plan import plan_route
from trundle_host.cli import options, tables, terminal
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import guard_output
from trundle_host.files.readers.routes import read_route
from trundle_host.settings import load_settings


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
) -> None:
    """Show what the firmware's smoother decides at each corner, and why. Nothing moves."""
    if html:
        guard_output(html, [file, robot], force)
    settings, pose = load_settings(robot, overrides), options.parse_start(start)
    route = read_route(file, from_id, to_id, settings, route_by=route_by)
    try:
        with terminal.progress(f"Planning {len(route.nodes)} nodes"):
            plan = plan_route(route.nodes, settings, pose)
    except TrundleError as error:
        raise TrundleError(f"{file}: {error}") from None
    if on:  # the route is sound, so what fails now is not the file's fault
        plan = plan_route(route.nodes, settings, pose, on)

    if html:
        from trundle_host.ui.report.of_plan import write_plan_report  # NumPy is slow to import

        write_plan_report(plan, route.edges, settings.config(), file.name, html)
    if as_json:
        terminal.print_json(plan.as_json())
        return
    tables.print_plan(plan)
    terminal.say(f"Planned on {plan.where}", style="dim")
    if html:
        terminal.say(f"Report: {html}")
