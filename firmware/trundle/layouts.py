"""The tables of the wire: commands, events, the tick's fields and the status.

Add at the end of a row or a table, and run `make generate`. The words after a `|` came after the
first release: they may be left out, and are then UNSET. The tick never imports this module.
"""

from trundle import codes
from trundle.compat import TYPE_CHECKING, const
from trundle.config import FIELDS, RELEASED_FIELDS

if TYPE_CHECKING:
    from typing import Any

_FIELDS = FIELDS.split()
_CONFIG = " ".join(_FIELDS[:RELEASED_FIELDS]) + " | " + " ".join(_FIELDS[RELEASED_FIELDS:])

# The kinds of a node's key.
NUMBER = const(0)  # sent in millionths, and refused outside its range
LIMIT = const(1)  # likewise, but more than the most is as good as the most
SECONDS = const(2)  # sent in milliseconds
DEGREES = const(3)  # sent in microradians
CHOICE = const(4)  # sent as its position among the choices
FLAG = const(5)  # a bit of `flags`, which is set when the key differs from its default
ROOM = const(6)  # the three limits of a `CornerRoom`

# The keys of a node, beside its place and its id. Those of the edge that arrives at it begin with
# "edge.". A row has the key, its kind, its words or its flag, its range or choices or default,
# and its meaning. Route files, the client, programs on the board and logs all go by this table.
# fmt: off
NODE_KEYS: "tuple[tuple[str, int, Any, Any, str], ...]" = (
    ("radius_m", NUMBER, "radius_um", (0, 100), "of the arc that rounds its corner; 0 is a stop"),
    ("fallback", CHOICE, "fallback", ("auto", "stop", "chord"),
     "what happens where that arc does not fit"),
    ("stop", FLAG, codes.NODE_STOP, False, "come to rest here"),
    ("heading_deg", DEGREES, "heading_urad", (-3600, 3600), "stop here and face this way"),
    ("edge.speed_m_s", LIMIT, "speed_um_s", (0.001, 100), "the top speed on it"),
    ("edge.clearance_m", LIMIT, "clearance_um", (0, 100), "the free floor on each side of it"),
    ("edge.reverse", FLAG, codes.NODE_REVERSE, False, "drive it backwards"),
    ("tolerance_m", NUMBER, "tolerance_um", (0.0001, 10),
     "how near the robot must come, where it stops here"),
    ("wait_s", SECONDS, "wait_ms", (0, 86_400), "stop here and stand this long"),
    ("hold", FLAG, codes.NODE_HOLD, False, "stop here and stand until `release`"),
    ("turn_on_spot", FLAG, codes.NODE_NO_SPIN, True, "False forbids turning on the spot here"),
    ("edge.turn_on_spot", FLAG, codes.NODE_EDGE_NO_SPIN, True,
     "False forbids turning on the spot anywhere on it, its two ends included"),
    ("free_radius_m", LIMIT, "free_radius_um", (0, 100),
     "the free floor all round it, where that is more than its edges' clearance"),
    ("edge.entry", ROOM, "entry_least_um entry_most_um entry_spare_um", (0, 100),
     "the room for turning into it from the edge before; a map fills this in"),
    ("edge.off_graph", FLAG, codes.NODE_OFF_GRAPH, False,
     "it is a way onto the graph, which `safety.max_approach_m` does not limit"),
    ("edge.turn_rad_s", LIMIT, "turn_urad_s", (0.01, 100),
     "the top turn rate on it, and in the corners and the turns at its two ends"),
)
# fmt: on
_NODE = " ".join(row[2] for row in NODE_KEYS if isinstance(row[2], str))

# What the filter has learnt, in millionths, each with its standard deviation.
_CALIBRATION = " ".join(
    name + " " + name + "_sigma"
    for name in (
        "wheel_scale", "turn_per_metre", "turn_scale", "gyro_bias", "gyro_scale", "time_offset"
    )
)  # fmt: skip

# A command is its code and then these words.
_COMMANDS = {
    "begin": "mode x_um y_um heading_urad faults " + _CONFIG,
    "route": "| hold",
    "node": "index x_um y_um flags " + _NODE.replace("tolerance_um", "| tolerance_um"),
    "resume": "| stops",
    "pause": "",
    "cancel": "",
    "replace": "after | x_um y_um free_radius_um",
    "limit_speed": "speed_um_s",
    "jog": "v_um_s w_urad_s",
    "set_pose": "x_um y_um heading_urad",
    "fix": "stamp_us x_um y_um heading_urad weight_q | sigma_um sigma_urad source",
    "clear": "| stops",
    "protective_stop": "",
    "emergency_stop": "",
    "hold": "",
    "go": "| stops",
    "limit_acceleration": "accel_um_s2 brake_um_s2 lateral_um_s2",
    "release": "",
    "expect_fixes": "expected",
    "restore_estimate": "pose_known blind_um sigma_um sigma_urad",
    "restore_calibration": _CALIBRATION,
    "dock": "x_um y_um heading_urad | reverse",
    "sight": "stamp_us x_um y_um heading_urad | sigma_um sigma_urad",
    "undock": "distance_um | reverse",
    "set_footprint": "footprint_um front_um back_um width_um",
    "auto_resume": "after_ms",
    "restore_latches": "faults dock_side docked",
    "duty": "left right",
}

_EVENTS = {
    "refused": "command why",
    "corner": (
        "node kind reason no_chord turn_urad radius_um tangent_um room_um lead_um deviation_um "
        "start_x_um start_y_um end_x_um end_y_um centre_x_um centre_y_um"
    ),
    "segment": (
        "serial kind node reverse x_um y_um heading_urad length_um turn_urad radius_um "
        "speed_um_s entry_um_s"
    ),
    "passed": "first last",
    "arrived": "node error_um error_urad",
    "fault": "fault detail",
    "fix": "status stamp_us residual_x_um residual_y_um residual_urad",
    "drift": "um_per_m urad_per_turn warning",
    "calibration": _CALIBRATION,
    "sighting": "status stamp_us residual_x_um residual_y_um residual_urad",
    "dock": "stage error_um error_urad",
}

# Where a field of the tick comes from.
HEAD = "head"  # the record's own
INPUT = "input"  # an argument of `Core.tick`
OUTPUT = "output"  # an attribute of `Core`
MORE = "more"  # the high bits of an output, which a host joins to it
LOOP = "loop"  # measured by the loop, and never compared in a replay

# Each field's name, `struct` code and source. A log or a board that lacks one reads as 0.
TICK = (
    ("size", "H", HEAD),
    ("kind", "B", HEAD),
    ("sequence", "B", HEAD),
    ("command_words", "B", HEAD),
    ("flags", "B", INPUT),
    ("state", "B", OUTPUT),
    ("braking", "B", OUTPUT),
    ("faults", "H", OUTPUT),
    ("tick_us", "H", LOOP),
    ("now_us", "i", INPUT),
    ("left", "i", INPUT),
    ("right", "i", INPUT),
    ("v_um_s", "i", OUTPUT),
    ("w_urad_s", "i", OUTPUT),
    ("left_counts_s", "i", OUTPUT),
    ("right_counts_s", "i", OUTPUT),
    ("x_um", "i", OUTPUT),
    ("y_um", "i", OUTPUT),
    ("heading_urad", "i", OUTPUT),
    ("odom_x_um", "i", OUTPUT),
    ("odom_y_um", "i", OUTPUT),
    ("odom_heading_urad", "i", OUTPUT),
    ("segment", "i", OUTPUT),
    ("path_error_um", "i", OUTPUT),
    ("gyro_urad", "i", INPUT),
    ("measured_mm_s", "h", OUTPUT),
    ("measured_mrad_s", "h", OUTPUT),
    ("sigma_100um", "H", OUTPUT),
    ("sigma_100urad", "H", OUTPUT),
    ("stops", "H", OUTPUT),
    ("held", "B", OUTPUT),
    ("warnings", "B", OUTPUT),
    ("to_next_um", "i", OUTPUT),
    ("at_node", "B", OUTPUT),
    ("more_faults", "B", MORE),
    ("dock", "B", OUTPUT),
)

STATUS = (
    "session core_revision frame_bytes reset_cause trouble ulab program pose_known "
    "origin_x_m origin_y_m motor_status motor_warnings battery_mv top_counts_s "
    "bad_frames resends lost_ticks overruns worst_tick_us boot_id cores motor_driver motor_setup "
    "run_open expects_fixes speed_limit_um_s accel_um_s2 brake_um_s2 lateral_um_s2 "
    "footprint_um front_um back_um width_um timing"
)


def names(prefix: str) -> "dict[int, str]":
    """The codes of one family, such as "FAULT_", with their lower-case names."""
    return {
        getattr(codes, name): name[len(prefix) :].lower()
        for name in dir(codes)
        if name.startswith(prefix)
    }


def _by_code(table: "dict[str, str]", prefix: str) -> "tuple[dict[int, str], dict[int, int]]":
    """All the words of each row, and how many of them are required."""
    rows = {getattr(codes, prefix + name.upper()): row for name, row in table.items()}
    words = {code: " ".join(row.replace("|", "").split()) for code, row in rows.items()}
    return words, {code: len(row.split("|")[0].split()) for code, row in rows.items()}


COMMAND_NAMES = {getattr(codes, name.upper()): name for name in _COMMANDS}
COMMANDS, REQUIRED_COMMAND_WORDS = _by_code(_COMMANDS, "")
EVENTS, REQUIRED_EVENT_WORDS = _by_code(_EVENTS, "EVENT_")
INPUTS = " ".join(name for name, _, source in TICK if source == INPUT)
OUTPUTS = " ".join(name for name, _, source in TICK if source == OUTPUT)
