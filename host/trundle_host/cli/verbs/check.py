"""`trundle check`."""

from trundle_host.analysis.check import check_log
from trundle_host.cli import options, tables, terminal
from trundle_host.ui.report import incident


def run(
    log: options.LogFile, as_json: options.AsJson = False, tolerance: options.Tolerance = None
) -> int:
    """Judge a log: limits on every tick, path error, clearance, arrival, timing and faults.

    Exits with 1 if a rule is broken.
    """
    review = check_log(log, tolerance)
    if as_json:
        terminal.print_json(review.as_json())
    else:
        tables.print_results(review.results)
        for line in incident.beginnings(review):
            terminal.say(line)
        tables.print_verdict(review.results)
    return 0 if review.passed else 1
