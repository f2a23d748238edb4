"""How a setting is declared: its range, its meaning, and its place among the core's words."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from trundle.fixed import ONE_Q

Values = Mapping[str, Any]  # by `section.key`

_URAD_PER_DEG = math.radians(1e6)
_SCALES = dict.fromkeys(("um", "urad", "us", "ppm"), 1e6) | {
    "nm": 1e9,
    "ms": 1e3,
    "q": ONE_Q,
    "1000": 1000,
}


@dataclass(frozen=True)
class Slot:
    """A setting's place among the core's words. The places are on the wire: never reuse one.

    The units in the two names give the scale, unless `to_word` and `from_word` do.
    """

    index: int
    name: str
    to_word: Callable[[Any], int] | None = None
    from_word: Callable[[int], Any] | None = None
    # These are given only where the setting's own range does not give them.
    bounds: tuple[int, int] | None = None

    def scale(self, key: str) -> float:
        if "_deg" in key:
            return _URAD_PER_DEG
        return next((_SCALES[part] for part in self.name.split("_") if part in _SCALES), 1)


@dataclass(frozen=True)
class Declaration:
    meaning: str
    least: float | None
    most: float | None
    slot: Slot | None  # None for a setting that the core does not use
    unset: str  # what a default of None means, in words
    # This works out a default of None from the other settings.
    follows: Callable[[Values], float] | None
    span: str  # the range in words, where `least` and `most` do not say it all


def setting(
    default: Any,
    least: float | None,
    most: float | None,
    meaning: str,
    slot: Slot | None = None,
    *,
    unset: str = "",
    follows: Callable[[Values], float] | None = None,
    span: str = "",
) -> Any:
    """A field of a section. The default of a new one must mean what earlier releases did."""
    field = Field(default=default, ge=least, le=most, description=meaning)
    field.metadata.append(Declaration(meaning, least, most, slot, unset, follows, span))
    return field


def choice(default: Any, meaning: str, slot: Slot | None = None, *, span: str = "") -> Any:
    """A setting whose type lists its values."""
    return setting(default, None, None, meaning, slot, span=span)
