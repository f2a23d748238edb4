"""What a rule finds, and the gauge that most rules are made of."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from trundle_host.log.signals import Signals
from trundle_host.model.reckoning import Floats

Status = Literal["pass", "fail", "not checked"]


@dataclass(frozen=True)
class Result:
    """`t_s` and `tick` are the moment of `worst`, or of the first failure of a rule without one."""

    rule: str
    status: Status
    detail: str
    worst: float | None = None
    limit: float | None = None
    unit: str = ""
    t_s: float | None = None
    tick: int | None = None


def amount(value: float, unit: str) -> str:
    """As a person would read it."""
    if unit == "m":
        return f"{value * 1e3:.1f} mm"
    if unit == "s":
        return f"{value * 1e3:.2f} ms"
    return f"{value:.2f}°" if unit == "deg" else f"{value:.3f} {unit}"


class Gauge:
    """Keeps the value that came nearest to its limit, or went furthest past it."""

    def __init__(self, rule: str, unit: str, unchecked: str) -> None:
        self.rule = rule
        self._unit = unit
        self._unchecked = unchecked
        self._excess = -np.inf
        self._worst = (0.0, 0.0, 0.0, 0)
        self._over = 0
        self._first_s = 0.0

    def add(
        self, at: Signals, values: Floats, limit: Floats | float, slack: Floats | float = 0.0
    ) -> None:
        """A value a tick; NaN is not judged. `slack` forgives the core's rounding."""
        excess = np.nan_to_num(values - limit - slack, nan=-np.inf, neginf=-np.inf)
        row = int(excess.argmax())
        over = excess > 0
        if over.any() and not self._over:
            self._first_s = float(at.t_s[over.argmax()])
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
        status: Status = "fail" if self._over else "pass"
        return Result(self.rule, status, detail, worst, limit, self._unit, t_s, tick)
