"""`layouts.NODE_KEYS` without the meanings, and the words of a NODE command.

Written by `make generate` from layouts.py. Do not edit.
"""

# fmt: off
from trundle.compat import TYPE_CHECKING, const

if TYPE_CHECKING:
    from typing import Any

KEYS: "tuple[tuple[str, int, Any, Any], ...]" = (
    ("radius_m", 0, "radius_um", (0, 100)),
    ("fallback", 4, "fallback", ("auto", "stop", "chord")),
    ("stop", 5, 1, False),
    ("heading_deg", 3, "heading_urad", (-3600, 3600)),
    ("edge.speed_m_s", 1, "speed_um_s", (0.001, 100)),
    ("edge.clearance_m", 1, "clearance_um", (0, 100)),
    ("edge.reverse", 5, 2, False),
    ("tolerance_m", 0, "tolerance_um", (0.0001, 10)),
    ("wait_s", 2, "wait_ms", (0, 86400)),
    ("hold", 5, 8, False),
    ("turn_on_spot", 5, 16, True),
    ("edge.turn_on_spot", 5, 32, True),
    ("free_radius_m", 1, "free_radius_um", (0, 100)),
    ("edge.entry", 6, "entry_least_um entry_most_um entry_spare_um", (0, 100)),
    ("edge.off_graph", 5, 64, False),
    ("edge.turn_rad_s", 1, "turn_urad_s", (0.01, 100)),
)
WORDS = (
    "index x_um y_um flags radius_um fallback heading_urad speed_um_s clearance_um tolerance_um "
    "wait_ms free_radius_um entry_least_um entry_most_um entry_spare_um turn_urad_s"
)
REQUIRED_WORDS = const(9)
