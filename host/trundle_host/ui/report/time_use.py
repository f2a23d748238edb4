"""Where the time went, as a line, as a table and as data."""

from dataclasses import asdict
from typing import Any

from trundle_host.log.summary import RunSummary
from trundle_host.log.time_use import Delay
from trundle_host.ui.report import wording
from trundle_host.ui.report.table import Cell, ReportTable

_LEAST_S = 0.05


def as_line(summary: RunSummary) -> str:
    used = [(use, t_s) for use, t_s in summary.time_use.seconds.items() if t_s >= _LEAST_S]
    return ", ".join(f"{wording.duration(t_s)} {wording.rule(use)}" for use, t_s in used)


def as_json(summary: RunSummary) -> dict[str, Any]:
    return {
        "time_s": {use: round(t_s, 6) for use, t_s in summary.time_use.seconds.items()},
        "delays": [asdict(delay) for delay in summary.time_use.delays],
    }


def as_table(summary: RunSummary) -> ReportTable:
    headings = ("What", "From", "Clock", "For", "Asked by", "Ended by")
    table = ReportTable("delays", "Where the time went", headings, (1, 2, 3), place="right")
    for delay in summary.time_use.delays:
        to_s = summary.end_s if delay.to_s is None else delay.to_s
        table.add(
            delay.from_s,
            _named(delay),
            wording.seconds(delay.from_s),
            wording.time_of_day(summary.unix_s(delay.from_s)),
            Cell(wording.duration(to_s - delay.from_s), t_s=to_s),
            " and ".join(delay.asked_by) or "the robot itself",
            "the log's end" if delay.to_s is None else delay.ended_by or "",
        )
    return table


def _named(delay: Delay) -> str:
    return f"{wording.rule(delay.kind)} {delay.detail}".strip()
