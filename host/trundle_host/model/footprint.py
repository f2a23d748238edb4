"""The robot's outline, seen from above."""

import math
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Self

from trundle.codes import UNSET
from trundle.config import Config

LOAD_WORDS = ("footprint_um", "front_um", "back_um", "width_um")


@dataclass(frozen=True)
class Footprint:
    """A rectangle or a circle about the middle of the axle. The sizes of the other shape are 0."""

    front_m: float = 0.0
    back_m: float = 0.0
    width_m: float = 0.0
    radius_m: float = 0.0

    @classmethod
    def of(cls, config: Config) -> Self:
        if config.width_um == UNSET:
            return cls(radius_m=config.footprint_um / 1e6)
        return cls(config.front_um / 1e6, config.back_um / 1e6, config.width_um / 1e6)

    @classmethod
    def of_load(cls, words: Mapping[str, int]) -> Self | None:
        """From the words of SET_FOOTPRINT, or of a status. None if they give no footprint."""
        if words.get("width_um", 0) > 0:
            return cls(*(max(words[name], 0) / 1e6 for name in LOAD_WORDS[1:]))
        return (
            cls(radius_m=words["footprint_um"] / 1e6) if words.get("footprint_um", 0) > 0 else None
        )

    def words(self) -> list[int]:
        """The words of the SET_FOOTPRINT command."""
        if not self.is_rectangle:
            return [round(self.radius_m * 1e6), UNSET, UNSET, UNSET]
        return [UNSET, *(round(size * 1e6) for size in (self.front_m, self.back_m, self.width_m))]

    @property
    def is_rectangle(self) -> bool:
        return self.width_m > 0

    @property
    def half_width_m(self) -> float:
        """The room that it needs on each side of a straight line."""
        return self.width_m / 2 + self.radius_m

    @property
    def turning_m(self) -> float:
        """The radius of the circle that it needs to turn on the spot."""
        return math.hypot(max(self.front_m, self.back_m), self.half_width_m)

    @property
    def corners(self) -> list[complex]:
        """The corners as forward + i·left, counter-clockwise. For a circle, all are its centre."""
        front, back, side = self.front_m, -self.back_m, self.width_m / 2
        return [front - side * 1j, front + side * 1j, back + side * 1j, back - side * 1j]


def with_load(config: Config, load: Footprint | None) -> Config:
    """A copy of the settings, with the load's footprint in place of the robot's own."""
    if load is None:
        return config
    loaded = copy(config)
    radius_um, loaded.front_um, loaded.back_um, loaded.width_um = load.words()
    if not load.is_rectangle:
        loaded.footprint_um = radius_um
    return loaded
