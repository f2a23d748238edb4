"""The room that a map leaves for a corner."""

from typing import NamedTuple


class CornerRoom(NamedTuple):
    """The arcs that a map has room for at one corner."""

    least_radius_m: float
    most_radius_m: float  # It is less than the least radius if no arc fits.
    spare_m: float  # Beside any of these arcs, this much floor is free beyond the margin.
