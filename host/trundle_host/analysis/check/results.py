"""What a rule finds, and the gauge that most rules are made of."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from trundle_host.log import Chunk
from trundle_host.log.signals import Signals
from trundle_host.model.reckoning import Floats
from trundle_host.model.route import Point

RuleStatus = Literal["pass", "fail", "not checked"]


@dataclass(frozen=True)
class Result:
    """`t_s` and `tick` are the moment of `worst`, or of the first failure of a rule without one.

    `began_s` is when a failure's cause began, or from when the rule could not be checked.
    `began_m` is where: the true position, if the log has that. `broken_s` is when the rule was
    first broken, which may be much later.
    """

    rule: str
    status: RuleStatus
    detail: str
    worst: float | None = None
    limit: float | None = None
    unit: str = ""
    t_s: float | None = None
    tick: int | None = None
    began_s: float | None = None
    began_m: Point | None = None
    broken_s: float | None = None
    cause: str = ""  # the likely one, of a failure
    next_step: str = ""

    @property
    def applies(self) -> bool:
        """False for a rule that had nothing to judge, unlike one that could not see enough."""
        return self.status != "not checked" or self.began_s is not None


class Rule(Protocol):
    def add(self, chunk: Chunk, at: Signals) -> None: ...
    def results(self) -> list[Result]: ...


def worst_of(*groups: Iterable[Result]) -> list[Result]:
    """Keep one result for each rule: its first failure, or else the one nearest to failing."""
    by_rule: dict[str, Result] = {}
    for group in groups:
        for result in group:
            by_rule[result.rule] = max(by_rule.get(result.rule, result), result, key=_severity)
    return list(by_rule.values())


def _severity(result: Result) -> tuple[int, float]:
    if result.status != "pass" or result.worst is None:
        return ("not checked", "pass", "fail").index(result.status), 0.0
    if result.limit == 0:  # it is a gap that must be kept, so less is worse
        return 1, -result.worst
    return 1, result.worst / (result.limit or 1)


def amount(value: float, unit: str) -> str:
    """Format a value in the unit that a person would read, such as millimetres."""
    if unit == "m":
        return f"{value * 1e3:.1f} mm"
    if unit == "s":
        return f"{value * 1e3:.2f} ms"
    return f"{value:.2f}°" if unit == "deg" else f"{value:.3f} {unit}"


class Gauge:
    """Keeps the value that came nearest to its limit, or went furthest past it."""

    def __init__(self, rule: str, unit: str, unchecked: str, by_share: bool = False) -> None:
        """`by_share` ranks values by their share of the limit, for a limit that varies widely."""
        self.rule = rule
        self._by_share = by_share
        self._unit = unit
        self._unchecked = unchecked
        self._excess = -np.inf
        self._worst = (0.0, 0.0, 0.0, 0)
        self._over = 0
        self._first_s: float | None = None
        self._first_m: Point | None = None

    @property
    def failed(self) -> bool:
        return self._over > 0

    def add(
        self, at: Signals, values: Floats, limit: Floats | float, slack: Floats | float = 0.0
    ) -> None:
        """Judge a value for each tick, unless it is NaN. `slack` allows for rounding."""
        excess = np.nan_to_num(values - limit - slack, nan=-np.inf, neginf=-np.inf)
        if self._by_share:
            excess = excess / limit
        row = int(excess.argmax())
        over = excess > 0
        if over.any() and not self._over:
            first = int(over.argmax())
            self._first_s, self._first_m = float(at.t_s[first]), at.place(first)
        self._over += int(over.sum())
        if excess[row] > self._excess:
            self._excess = excess[row]
            limit = float(np.broadcast_to(limit, values.shape)[row])
            self._worst = (float(values[row]), limit, float(at.t_s[row]), at.first_tick + row)

    def result(self) -> Result:
        if self._excess == -np.inf:
            return Result(self.rule, "not checked", self._unchecked)
        worst, limit, t_s, tick = self._worst
        if self._over:
            ticks = f"{self._over} ticks from {self._first_s:.2f} s" if self._over > 1 else "1 tick"
            detail = f"{amount(worst, self._unit)} is over {amount(limit, self._unit)}, on {ticks}"
        else:
            detail = f"{amount(worst, self._unit)} of {amount(limit, self._unit)}"
        status: RuleStatus = "fail" if self._over else "pass"
        began = self._first_s, self._first_m
        return Result(self.rule, status, detail, worst, limit, self._unit, t_s, tick, *began)
