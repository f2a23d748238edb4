"""Plans and verdicts in words, the same in the terminal and in the report."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from trundle_host.model.corners import Corner

if TYPE_CHECKING:
    from trundle_host.analysis.check import Result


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
