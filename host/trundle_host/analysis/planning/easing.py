"""The time that a jerk limit costs.

A change of speed under a jerk limit is symmetric, so it takes as long and goes as far as one at
some lower, constant acceleration. That is what is worked out here.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from trundle_host.model.bisection import bisect_limit


class Ramps(NamedTuple):
    top: float  # m/s
    up: float  # m/s²
    down: float


def eased_ramps(
    lengths_m: Sequence[float], ramps: Sequence[Ramps], caps: Sequence[float], jerk: float
) -> list[Ramps]:
    """The equivalent constant ramps for each segment.

    `caps` has the top speed at the start of each segment, and at the end of the last.
    """
    if not ramps:
        return []

    def rate(change: float, limit: float) -> float:
        change = max(change, 1e-9)
        peak = min(limit, math.sqrt(change * jerk))
        return change / (change / peak + peak / jerk)

    def span_m(low: float, high: float, limit: float) -> float:
        return (high**2 - low**2) / (2 * rate(high - low, limit))

    def reach(low: float, top: float, limit: float, length_m: float) -> float:
        return _highest(lambda speed: span_m(low, speed, limit) <= length_m, min(low, top), top)

    # The acceleration goes on through a join that limits nothing.
    inner = range(1, len(ramps))
    breaks = [
        i for i in inner if caps[i] < 0.99 * max(ramps[i - 1].top, ramps[i].top) or not caps[i]
    ]
    runs = list(pairwise([0, *breaks, len(ramps)]))
    spans_m = [sum(lengths_m[first:end]) for first, end in runs]
    ends = [caps[first] for first, _ in runs] + [0.0]
    _, up, down = ramps[0]
    for index, length_m in enumerate(spans_m):
        ends[index + 1] = reach(ends[index], ends[index + 1], up, length_m)
    for index in reversed(range(len(runs))):
        ends[index] = reach(ends[index + 1], ends[index], down, spans_m[index])

    def eased(start: float, end: float, top: float, length_m: float) -> Ramps:
        def fits(peak: float) -> bool:
            return span_m(start, peak, up) + span_m(end, peak, down) <= length_m

        peak = _highest(fits, max(start, end), max(top, start, end))
        return Ramps(peak, rate(peak - start, up), rate(peak - end, down))

    result: list[Ramps] = []
    for (first, after), start, end, length_m in zip(runs, ends, ends[1:], spans_m, strict=False):
        top = max(each.top for each in ramps[first:after])
        result += [eased(start, end, top, length_m)] * (after - first)
    return result


def _highest(fits: Callable[[float], bool], low: float, high: float) -> float:
    return high if fits(high) else bisect_limit(fits, low, high, steps=30)
