"""Plans and verdicts in words, the same in the terminal and in the report."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from trundle_host.common.text import plural
from trundle_host.model.corners import Corner
from trundle_host.model.route import Point

if TYPE_CHECKING:
    from trundle_host.analysis.check import Result


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes >= 2 else f"{seconds:.1f} s"


def seconds(t_s: float | None) -> str:
    return "" if t_s is None else f"{t_s:.2f} s"


def local_time(unix_s: float | None) -> datetime | None:
    """A Unix time in this computer's time zone. It is None for a time beyond any calendar."""
    try:
        return None if unix_s is None else datetime.fromtimestamp(unix_s).astimezone()
    except (ValueError, OverflowError, OSError):
        return None


def date_and_time(unix_s: float | None) -> str:
    local = local_time(unix_s)
    return local.isoformat(" ", "seconds") if local else ""


def time_of_day(unix_s: float | None) -> str:
    local = local_time(None if unix_s is None else unix_s + 0.005)  # rounded, not cut
    return f"{local:%H:%M:%S.%f}"[:-4] if local else ""


def moment(t_s: float, unix_s: float | None) -> str:
    clock = time_of_day(unix_s)
    return seconds(t_s) + (f" ({clock})" if clock else "")


def place(point: Point) -> str:
    return f"{point[0]:z.2f}, {point[1]:z.2f} m"


def error(distance_m: float, turn_deg: float | None) -> str:
    return f"{distance_m * 1e3:.1f} mm" + ("" if turn_deg is None else f", {turn_deg:+z.1f}°")


def rule(name: str) -> str:
    return name.replace("_", " ")


def counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common()) or "none"


def corner_tally(corners: Sequence[Corner]) -> str:
    counts = Counter(corner.kind for corner in corners)
    kinds = [kind for kind in ("arc", "chord", "stop") if counts[kind]]
    return ", ".join(plural(counts[kind], kind) for kind in kinds) or "no corners"


def verdict(results: Sequence["Result"]) -> str:
    counts = Counter(result.status for result in results)
    if counts["fail"]:
        failed = ", ".join(result.rule for result in results if result.status == "fail")
        return f"Failed: {failed.replace('_', ' ')}"
    rest = f", {counts['not checked']} not checked" if counts["not checked"] else ""
    return f"Passed: {counts['pass']} rules kept{rest}"
