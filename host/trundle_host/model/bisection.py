"""Finds by bisection where a condition stops holding."""

from collections.abc import Callable


def bisect_limit(holds: Callable[[float], bool], good: float, bad: float, steps: int) -> float:
    """The value nearest to `bad` that was found to hold. Either of the two may be the larger."""
    for _ in range(steps):
        middle = (good + bad) / 2
        if holds(middle):
            good = middle
        else:
            bad = middle
    return good
