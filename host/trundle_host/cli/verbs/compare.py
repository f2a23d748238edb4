"""`trundle compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from trundle_host.analysis.compare import ComparedRun, Comparison
from trundle_host.cli import options, tables, terminal
from trundle_host.files.outputs import guard_output
from trundle_host.ui.report import of_comparison
from trundle_host.ui.report.of_log import LogReport


def run(
    first: Annotated[Path, Argument(metavar="A", help="A log (.mcap), or a folder of logs.")],
    second: Annotated[Path, Argument(metavar="B", help="The run to set beside it.")],
    as_json: options.AsJson = False,
    html: options.Html = None,
    tolerance: options.Tolerance = None,
    salvage: options.Salvage = False,
    force: options.Force = False,
) -> None:
    """Show how two runs differ in settings, corners, time and error.

    Times count from when each robot set off. The report lays one run over the other.
    """
    guard_output(html, force)
    reports = LogReport(), LogReport()
    a, b = (
        ComparedRun(path, tolerance, salvage, report.watch if html else None)
        for path, report in zip((first, second), reports, strict=True)
    )
    comparison = Comparison(a, b)
    if html:
        of_comparison.write_comparison(comparison, reports, html)
    if as_json:
        terminal.print_json(comparison.as_json())
        return
    terminal.print_table(("", ""), of_comparison.facts(comparison))
    for table in of_comparison.tables(comparison):
        tables.print_titled(table)
    if html:
        terminal.say(f"Report: {html}")
