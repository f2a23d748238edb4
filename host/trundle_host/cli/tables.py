"""Plans and verdicts as tables in the terminal."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from trundle.planning.route import TINY_LEG_UM
from trundle_host.cli import terminal
from trundle_host.model.corners import Corner
from trundle_host.ui.report import wording
from trundle_host.ui.report.table import ReportTable

if TYPE_CHECKING:
    from trundle_host.analysis.check import Result
    from trundle_host.analysis.planning.plan import Plan

_KIND_STYLES = {"straight": "dim", "arc": "green", "chord": "yellow", "stop": "magenta"}
_STATUS_STYLES = {"pass": "green", "fail": "bold red", "not checked": "dim"}


def print_plan(plan: "Plan") -> None:
    first, last = plan.nodes[0], plan.nodes[-1]
    terminal.say(
        f"{first.id} → {last.id}: {plan.length_m:.3f} m, "
        f"{wording.duration(plan.duration_s)} at the limits, {wording.corner_tally(plan.corners)}",
        style="bold",
    )
    print_approach(plan.approach_m)
    print_corners(plan.corners)


def print_approach(approach_m: float, say: Callable[[str, str], None] = terminal.say) -> None:
    if approach_m > TINY_LEG_UM / 1e6:
        say(f"The robot drives {approach_m:.2f} m off the graph, to join the route.", "yellow")


def print_corners(corners: Sequence[Corner], entered: Sequence[str] = ()) -> None:
    """`entered` has the time at which the robot came to each corner, if it was driven."""

    def row(corner: Corner) -> list[object]:
        turns = corner.kind != "straight"
        lengths = (corner.radius_m, corner.tangent_m, corner.room_m, corner.deviation_m)
        return [
            corner.node,
            Text(corner.kind, style=_KIND_STYLES.get(corner.kind, "")),
            f"{corner.turn_deg:+z.0f}°" if turns else "",
            *(f"{m:.3f}" if turns and corner.reason != "reversal" else "" for m in lengths),
            corner.reason if corner.reason == "fits" else f"{corner.reason}: {corner.why}",
        ]

    if corners:
        headings = ["node", "kind", "turn", "radius", "tangent", "room", "deviation", "reason"]
        rows = [row(corner) for corner in corners]
        for cells, when in zip(rows, entered, strict=False):
            cells.insert(2, when)
        if entered:
            headings.insert(2, "entered")
        terminal.print_table(headings, rows, right=range(2, len(headings) - 1))


def print_titled(table: ReportTable, most: int | None = None) -> None:
    """Print an empty line, the title and at most `most` rows."""
    table = table.trimmed()
    if not table.rows:
        return
    styles = _KIND_STYLES | _STATUS_STYLES
    rows = [
        [Text(cell.text, styles.get(cell.badge, "")) for cell in row.cells] for row in table.rows
    ]
    terminal.say()
    terminal.say(table.title, style="bold")
    terminal.print_table([_lower(heading) for heading in table.headings], rows[:most], table.right)
    if len(rows[:most]) < len(rows):
        terminal.say(f"… {len(rows)} in all; --json and --html list them")


def _lower(heading: str) -> str:
    """Headings in the terminal are in lower case, except the runs' names A and B."""
    return heading.lower() if heading[1:2].islower() else heading


def print_results(results: Sequence["Result"]) -> None:
    rows = [
        (
            wording.rule(result.rule),
            Text(result.status, style=_STATUS_STYLES[result.status]),
            wording.seconds(None if result.status == "not checked" else result.t_s),
            result.detail,
        )
        for result in results
    ]
    terminal.print_table(("rule", "result", "at", "worst"), rows, right=[2])
    terminal.say()


def print_verdict(results: Sequence["Result"]) -> None:
    failed = any(result.status == "fail" for result in results)
    terminal.say(wording.verdict(results), style="bold red" if failed else "bold green")
