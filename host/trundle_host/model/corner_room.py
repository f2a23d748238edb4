"""What a map leaves for a corner."""

from typing import NamedTuple


class CornerRoom(NamedTuple):
    """The arcs that a map has room for at one corner."""

    least_radius_m: float
    most_radius_m: float  # below the least where there is room for none
    spare_m: float  # the free floor beside any of them, beyond the margin
