"""`trundle check`."""

from trundle_host import options, terminal
from trundle_host.check import check_log
from trundle_host.report import wording


def run(
    log: options.LogFile, as_json: options.Json = False, tolerance: options.Tolerance = None
) -> int:
    """Judge a log: limits on every tick, path error, clearance, arrival, timing and faults.

    Exits with 1 if a rule is broken.
    """
    review = check_log(log, tolerance)
    if as_json:
        terminal.print_json(review.as_json())
    else:
        wording.print_results(review.results)
        wording.print_verdict(review.results)
    return 0 if review.passed else 1
