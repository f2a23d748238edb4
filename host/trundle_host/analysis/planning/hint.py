"""Whether a route would gain by being simplified."""

import math
from collections.abc import Callable
from itertools import pairwise

from trundle_host.analysis.planning.plan import Plan
from trundle_host.errors import TrundleError

_DENSE_M = 0.25
_FEWEST_EDGES = 6
_SIMPLIFY_M = 0.05
_WORTHWHILE = 0.9


def simplifying_hint(plan: Plan, planned: Callable[..., Plan]) -> str | None:
    """Advise --simplify if that saves time. `planned(simplify_m=…)` plans the route again."""
    short = sum(math.hypot(b.x - a.x, b.y - a.y) < _DENSE_M for a, b in pairwise(plan.nodes))
    if short < _FEWEST_EDGES:
        return None
    try:
        simpler = planned(simplify_m=_SIMPLIFY_M)
    except TrundleError:
        return None  # that path would not fit
    if simpler.duration_s > _WORTHWHILE * plan.duration_s:
        return None
    return (
        f"This is a dense path. With --simplify {_SIMPLIFY_M:g} it has {len(simpler.nodes)} nodes "
        f"and takes {simpler.duration_s:.1f} s."
    )
