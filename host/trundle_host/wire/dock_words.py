"""Markers and sightings, as the words of the core's commands."""

import math

from trundle import codes
from trundle.dock_commands import REACH_UM, SHORTEST_UNDOCK_UM
from trundle_host.errors import TrundleError
from trundle_host.model.route import Pose

REACH_M = REACH_UM / 1e6


def as_pose(given: Pose, what: str) -> Pose:
    try:
        return Pose(*map(float, given))
    except (TypeError, ValueError):
        raise TrundleError(f"{what} must be a Pose of x, y and a heading, not {given!r}") from None


def dock_words(marker: Pose, reverse: bool | None) -> list[int]:
    return [*_seen_words(marker, "the marker"), _direction_word(reverse)]


def undock_words(distance_m: float, reverse: bool | None) -> list[int]:
    if not SHORTEST_UNDOCK_UM <= distance_m * 1e6 <= REACH_UM:
        raise TrundleError(
            f"the way out of a dock must be from {SHORTEST_UNDOCK_UM / 1e6:g} to {REACH_M:g} m "
            f"long, not {distance_m:g}; `reverse` gives its direction"
        )
    return [round(distance_m * 1e6), _direction_word(reverse)]


def sighting_words(seen: Pose, sigma_m: float | None, sigma_rad: float | None) -> list[int]:
    """The words of a SIGHT after its stamp."""
    words = _seen_words(seen, "the sighting")
    for name, sigma, most in (("sigma_m", sigma_m, REACH_M), ("sigma_rad", sigma_rad, math.pi)):
        if sigma is not None and not 0 <= sigma <= most:
            raise TrundleError(f"a sighting's {name} must be from 0 to {most:.3g}, not {sigma:g}")
        words.append(codes.UNSET if sigma is None else round(sigma * 1e6))
    return words


def _seen_words(seen: Pose, what: str) -> list[int]:
    x_m, y_m, heading_rad = seen
    if not all(map(math.isfinite, seen)):
        raise TrundleError(f"{what} is not a number")
    if max(abs(x_m), abs(y_m)) > REACH_M:
        raise TrundleError(
            f"{what} ({x_m:g}, {y_m:g}) is over {REACH_M:g} m from the sensor; give it in metres, "
            "as the sensor sees it, and not on the map"
        )
    return [round(part * 1e6) for part in (x_m, y_m, math.remainder(heading_rad, math.tau))]


def _direction_word(reverse: bool | None) -> int:
    return codes.UNSET if reverse is None else int(bool(reverse))
