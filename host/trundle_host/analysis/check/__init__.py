"""Judges a log in one streaming pass, with float maths of its own. See docs/commands.md."""

from trundle_host.analysis.check.results import Result
from trundle_host.analysis.check.review import Review, check_log

__all__ = ["Result", "Review", "check_log"]
