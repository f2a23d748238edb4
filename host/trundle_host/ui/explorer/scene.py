"""One corner, as the explorer's controls state it. The apex is at the origin."""

import math
from typing import Annotated, Any, get_args
from urllib.parse import parse_qsl

from pydantic import Field, ValidationError

from trundle_host.common.keys import Model, Number, Word, first_problem
from trundle_host.common.text import quote
from trundle_host.errors import TrundleError
from trundle_host.model.footprint import Footprint
from trundle_host.model.route import Fallback, Node, Pose
from trundle_host.settings import Settings

FALLBACKS: tuple[Fallback, ...] = get_args(Fallback)

# Least, most and step.
_SLIDERS = {
    "turn_deg": (0, 180, 1),
    "radius_m": (0.1, 4, 0.05),
    "leg_m": (0.1, 8, 0.05),
    "start_m": (0.1, 8, 0.05),
}
_INCOMING_M = 4.0
_CASES: dict[str, dict[str, float]] = {"A": {}, "B": {"leg_m": 1.2}, "C": {"start_m": 1.0}}
_SPARE_M = 0.75  # beside the robot, in which each case's arc and chord fit


def _slider(name: str, default: float) -> Any:
    least, most, _ = _SLIDERS[name]
    return Field(default=default, ge=least, le=most)


class Scene(Model):
    """The defaults are the reference corner."""

    turn_deg: Number = _slider("turn_deg", 90)
    radius_m: Number = _slider("radius_m", 2)
    leg_m: Number = _slider("leg_m", 4)  # l_out
    start_m: Number = _slider("start_m", _INCOMING_M)  # l_in: the robot starts this far short
    # This is the speed at the start. A moving robot learns of the corner only there.
    speed_m_s: Annotated[Number, Field(ge=0)] = 0
    fallback: Annotated[Fallback, Word] = "auto"
    clearance_m: Annotated[Number, Field(ge=0, le=100)] | None = None

    @classmethod
    def from_query(cls, query: str) -> "Scene":
        values: dict[str, str] = {}
        for key, value in parse_qsl(query, keep_blank_values=True):
            if key in values:
                raise TrundleError(f"{quote(key)}: given twice")
            values[key] = value
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            keys, cause = first_problem(error)
            raise TrundleError(f"{quote(keys[0])}: {cause}") from None

    @property
    def nodes(self) -> list[Node]:
        turn_rad = math.radians(self.turn_deg)
        return [
            Node(-max(self.start_m, _INCOMING_M), 0, "entry"),
            Node(0, 0, "apex"),
            Node(self.leg_m * math.cos(turn_rad), self.leg_m * math.sin(turn_rad), "goal"),
        ]

    @property
    def start(self) -> Pose:
        return Pose(-self.start_m, 0, 0)

    def settings(self, base: Settings, fallback: Fallback) -> Settings:
        chosen = {"radius_m": self.radius_m, "clearance_m": self.clearance_m, "fallback": fallback}
        return base.model_copy(update={"corner": base.corner.model_copy(update=chosen)})


def needed_m(settings: Settings) -> float:
    """The part of a clearance that the robot's centre must keep out of."""
    return Footprint.of(settings.config()).half_width_m + settings.corner.margin_m


def top_speed_m_s(settings: Settings) -> float:
    return min(settings.limits.speed_m_s, settings.limits.wheel_speed_m_s)


def controls(settings: Settings) -> dict[str, Any]:
    """The sliders' ranges and the four cases, for this robot."""
    narrowest_m = math.floor(needed_m(settings) * 20 + 1) / 20
    roomy = Scene(clearance_m=round(narrowest_m + _SPARE_M, 2)).model_dump(exclude={"fallback"})
    step_m_s = 0.05 if top_speed_m_s(settings) >= 0.5 else 0.001
    top_m_s = round(math.floor(top_speed_m_s(settings) / step_m_s + 1e-9) * step_m_s, 3)
    cases = {**_CASES, "D": _too_fast(top_m_s, settings)}
    return {
        "sliders": {
            **_SLIDERS,
            "speed_m_s": (0, top_m_s, step_m_s),
            "clearance_m": (narrowest_m, narrowest_m + 2, 0.05),
        },
        "cases": {letter: roomy | changes for letter, changes in cases.items()},
        "fallback": settings.corner.fallback,
    }


def _too_fast(speed_m_s: float, settings: Settings) -> dict[str, float]:
    """Case D: an arc for half the speed, and a start that is too near to brake for it."""
    limits = settings.limits
    radius_m = min(max(round(speed_m_s**2 / 4 / limits.lateral_m_s2 * 20) / 20, 0.2), 4)
    braking_m = 0.75 * speed_m_s**2 / (2 * limits.brake_m_s2)
    start_m = min(radius_m + max(round(0.8 * braking_m * 20) / 20, 0.05), 8)
    return {"speed_m_s": speed_m_s, "radius_m": radius_m, "start_m": round(start_m, 2)}
