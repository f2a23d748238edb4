"""Holds what `trundle check` says of a shift's logs against what the referee has seen."""

from support.shifts.referee import AT_NODE_M
from trundle_host.analysis.check import check_log


def audit(logs, shift):
    """The referee has passed the shift, so only its incidents may fail a rule, and they must."""
    results = {result.rule: result for result in check_log(logs, AT_NODE_M).results}
    failed = {rule for rule, result in results.items() if result.status == "fail"}
    has_holes = shift.tally["services killed"] or shift.tally["boards reset"]
    must_fail, may_fail = set(), set()
    if has_holes:
        must_fail.add("record")
        may_fail.add("arrival")  # A route that a hole breaks off has not been seen to arrive.
    if shift.faults:
        (may_fail if has_holes else must_fail).add("faults")
        may_fail |= {"arrival", "docking"}
    if shift.tally["wrong poses"]:
        may_fail |= {"clearance", "path_error"}
    wrong = {rule: results[rule].detail for rule in failed - must_fail - may_fail}
    assert not wrong, f"check fails what the referee has passed: {wrong}"
    assert must_fail <= failed, f"check passes {must_fail - failed}"
    if "arrival" in failed:
        assert results["arrival"].worst is None, f"check says {results['arrival'].detail}"
    else:
        assert results["arrival"].status == "pass", f"check says {results['arrival'].detail}"
