"""The robot's outline, seen from above."""

import math
from dataclasses import dataclass
from typing import Self

from trundle.codes import UNSET
from trundle.config import Config


@dataclass(frozen=True)
class Footprint:
    """A rectangle about the middle of the axle, or else a circle. The other's sizes are zero."""

    front_m: float = 0.0
    back_m: float = 0.0
    width_m: float = 0.0
    radius_m: float = 0.0

    @classmethod
    def of(cls, config: Config) -> Self:
        if config.width_um == UNSET:
            return cls(radius_m=config.footprint_um / 1e6)
        return cls(config.front_um / 1e6, config.back_um / 1e6, config.width_um / 1e6)

    @property
    def is_rectangle(self) -> bool:
        return self.width_m > 0

    @property
    def half_width_m(self) -> float:
        """What it needs on each side of a line."""
        return self.width_m / 2 + self.radius_m

    @property
    def turning_m(self) -> float:
        """The radius of the circle that it needs to turn on the spot."""
        return math.hypot(max(self.front_m, self.back_m), self.half_width_m)

    @property
    def corners(self) -> list[complex]:
        """Forward + i·left, counter-clockwise. For a circle, all four are its centre."""
        front, back, side = self.front_m, -self.back_m, self.width_m / 2
        return [front - side * 1j, front + side * 1j, back + side * 1j, back - side * 1j]
