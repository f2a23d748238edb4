"""Plans and verdicts in words, the same in the terminal and in the report."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from trundle_host import terminal
from trundle_host.corners import Corner

if TYPE_CHECKING:
    from trundle_host.check import Result
    from trundle_host.planning.plan import Plan

_KIND_STYLES = {"straight": "dim", "arc": "green", "chord": "yellow", "stop": "magenta"}
_STATUS_STYLES = {"pass": "green", "fail": "bold red", "not checked": "dim"}


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes >= 2 else f"{seconds:.1f} s"


def corner_tally(corners: Sequence[Corner]) -> str:
    counts = Counter(corner.kind for corner in corners)
    kinds = [kind for kind in ("arc", "chord", "stop") if counts[kind]]
    return ", ".join(f"{counts[k]} {k}{'s' * (counts[k] > 1)}" for k in kinds) or "no corners"


def verdict(results: Sequence["Result"]) -> str:
    counts = Counter(result.status for result in results)
    if counts["fail"]:
        failed = ", ".join(result.rule for result in results if result.status == "fail")
        return f"Failed: {failed.replace('_', ' ')}"
    rest = f", {counts['not checked']} not checked" if counts["not checked"] else ""
    return f"Passed: {counts['pass']} rules kept{rest}"


def print_plan(plan: "Plan") -> None:
    first, last = plan.nodes[0], plan.nodes[-1]
    terminal.say(
        f"{first.id} → {last.id}: {plan.length_m:.3f} m, "
        f"{duration(plan.duration_s)} at the limits, {corner_tally(plan.corners)}",
        style="bold",
    )
    print_corners(plan.corners)


def print_corners(corners: Sequence[Corner]) -> None:
    def row(corner: Corner) -> list[object]:
        turns = corner.kind != "straight"
        lengths = (corner.radius_m, corner.tangent_m, corner.room_m, corner.deviation_m)
        return [
            corner.node,
            Text(corner.kind, style=_KIND_STYLES.get(corner.kind, "")),
            f"{corner.turn_deg:+.0f}°" if turns else "",
            *(f"{m:.3f}" if turns and corner.reason != "reversal" else "" for m in lengths),
            corner.reason if corner.reason == "fits" else f"{corner.reason}: {corner.why}",
        ]

    if corners:
        headings = ("node", "kind", "turn", "radius", "tangent", "room", "deviation", "reason")
        terminal.print_table(headings, map(row, corners), right=range(2, 7))


def print_results(results: Sequence["Result"]) -> None:
    rows = [
        (
            result.rule.replace("_", " "),
            Text(result.status, style=_STATUS_STYLES[result.status]),
            "" if result.t_s is None else f"{result.t_s:.2f} s",
            result.detail,
        )
        for result in results
    ]
    terminal.print_table(("rule", "result", "at", "worst"), rows, right=[2])
    terminal.say()


def print_verdict(results: Sequence["Result"]) -> None:
    failed = any(result.status == "fail" for result in results)
    terminal.say(verdict(results), style="bold red" if failed else "bold green")
