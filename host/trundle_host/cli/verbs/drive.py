"""`trundle drive`."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from rich.live import Live
from typer import Option

from trundle_host.cli import options, tables, terminal
from trundle_host.cli.live import attach, require_no_faults, state_line
from trundle_host.cli.localiser import STANDARD, Fixes, OdometryOut, fix_sources, taking_fixes
from trundle_host.cli.resume_prompt import ResumePrompt
from trundle_host.cli.route_options import RouteArgument, RouteOptions
from trundle_host.client import CornerDecided, Drift, Event, Fault, FixJudged, NodePassed, Robot
from trundle_host.client.connect import begin
from trundle_host.common.escaping import safe
from trundle_host.driving.simulation import drive_route
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import guard_output

Odometry = Annotated[
    str | None,
    Option("--odometry-out", metavar="FILE|-", help="Write each tick's odometry as a TUM line."),
]

_LAST_LINES_S = 1.0  # how long a slow reader of odometry may hold up the exit


@options.grouped
def run(
    file: RouteArgument,
    output: options.Output,
    setup: options.RobotOptions,
    routing: RouteOptions,
    fixes: Fixes = None,
    odometry_out: Odometry = None,
    force: options.Force = False,
) -> int:
    """Drive a route and record it. Ctrl-C brakes along the path; a second one stops at once.

    The robot's pose comes from `--start`, else from the first fix, else from the board if it has
    been told one since its reset. Settings are those it was flashed with, unless `--robot` is
    given. Exit status 1 means that a fault stopped the robot.
    """
    pose = setup.pose
    sources = fix_sources(fixes)
    _guard_files(output, odometry_out, force)
    console = terminal.errors if odometry_out == STANDARD else terminal.console

    def say(text: object, style: str | None = None) -> None:
        console.print(safe(text), style=style)

    with ExitStack() as stack:
        stack.push(_note_interrupt)
        after_closing = stack.enter_context(ExitStack())
        robot, settings = stack.enter_context(attach(setup))
        known = pose or (robot.state.pose if robot.health.pose_known and not sources else None)
        route = routing.load(file, settings, known)
        simplify_m, join = routing.simplify_m, routing.join
        approach_m = routing.check(file, route, settings, known)
        require_no_faults(robot)
        if pose is None and not sources and not robot.health.pose_known:
            raise TrundleError(
                f"{robot.where}: the board has not been told where it is since its reset "
                f"(cause: {robot.health.reset_cause}); give --start X,Y,HEADING_DEG or --fixes"
            )
        begin(robot, settings, pose, route.nodes, output, file.name, route.edges, route.floor)
        if odometry_out is not None:
            writer = OdometryOut(robot, odometry_out)
            writer.start()
            after_closing.callback(writer.join, _LAST_LINES_S)
        if sources:
            stack.enter_context(taking_fixes(robot, sources, pose is not None, say))
            if pose is None:
                approach_m = routing.check(file, route, settings, robot.state.pose)

        tables.print_approach(approach_m, say)
        say(f"Driving {len(route.nodes)} nodes on {robot.where}.")
        progress = _Progress(robot, len(route.nodes))
        prompt = stack.enter_context(ResumePrompt(robot, say, use_keys=STANDARD not in sources))
        with Live(
            console=console, transient=True, auto_refresh=False, redirect_stdout=False
        ) as live:

            def on_event(event: Event) -> None:
                if remark := progress.note(event):
                    say(remark)

            def on_wait() -> None:
                prompt.look()
                live.update(progress.line(), refresh=True)

            outcome = drive_route(
                robot, route.nodes, on_event, on_wait, simplify_m=simplify_m, join=join
            )
    if sources:
        counts = ", ".join(f"{count} {status}" for status, count in progress.fixes.most_common())
        say(f"Fixes: {counts or 'none came'}.")
    if lost := robot.health.lost_ticks:
        say(f"The link fell behind: {lost:,} ticks are missing from the log.", "yellow")
    say(f"{outcome} Log: {output}", None if outcome.arrived else "red")
    return 0 if outcome.arrived else 1


class _Progress:
    def __init__(self, robot: Robot, nodes: int) -> None:
        self._robot = robot
        self._nodes = nodes
        self._passed = 0
        self._drifts: tuple[str, ...] = ()
        self.fixes: Counter[str] = Counter()

    def line(self) -> str:
        return f"{self._passed}/{self._nodes} nodes  {state_line(self._robot.state)}"

    def note(self, event: Event) -> str | None:
        """Returns a line, for an event that deserves one."""
        match event:
            case NodePassed():
                self._passed = event.index + 1
            case FixJudged():
                self.fixes[event.status] += 1
            case CornerDecided(corner=corner) if corner.kind != "straight":
                return f"Corner at {corner.node}: {corner.kind} ({corner.why})."
            case Fault():
                return f"Fault: {event.name}."
            case Drift():
                new = [name for name in event.warnings if name not in self._drifts]
                self._drifts = event.warnings
                if new:
                    return f"Warning: {', '.join(new)}. `trundle calibrate` may fix it."
        return None


def _guard_files(output: Path, odometry: str | None, force: bool) -> None:
    guard_output(output, force)
    if odometry is not None and odometry != STANDARD:
        guard_output(Path(odometry), force)


def _note_interrupt(kind: type[BaseException] | None, error: object, traceback: object) -> None:
    if kind is KeyboardInterrupt:
        terminal.warn("Interrupted: the robot was told to stop.")
