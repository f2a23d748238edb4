"""The names of the core's inputs and outputs, in wire order. The tick never imports this."""

from trundle import codes
from trundle.config import FIELDS

# The arguments of `Core.tick`, and the attributes of `Core` that it sets.
INPUTS = "now_us left right flags"
OUTPUTS = (
    "state faults braking v_um_s w_urad_s left_counts_s right_counts_s x_um y_um heading_urad "
    "odom_x_um odom_y_um odom_heading_urad segment path_error_um"
)

# A command is its code and then these words.
COMMANDS = {
    codes.BEGIN: "mode x_um y_um heading_urad faults " + FIELDS,
    codes.ROUTE: "",
    codes.NODE: "index x_um y_um flags radius_um fallback heading_urad speed_um_s clearance_um",
    codes.RESUME: "",
    codes.PAUSE: "",
    codes.CANCEL: "",
    codes.REPLACE: "after",
    codes.LIMIT_SPEED: "speed_um_s",
    codes.JOG: "v_um_s w_urad_s",
    codes.SET_POSE: "x_um y_um heading_urad",
    codes.FIX: "stamp_us x_um y_um heading_urad weight_q",
    codes.CLEAR: "",
    codes.PROTECTIVE_STOP: "",
    codes.EMERGENCY_STOP: "",
}

EVENTS = {
    codes.EVENT_REFUSED: "command why",
    codes.EVENT_CORNER: (
        "node kind reason no_chord turn_urad radius_um tangent_um room_um lead_um deviation_um "
        "start_x_um start_y_um end_x_um end_y_um centre_x_um centre_y_um"
    ),
    codes.EVENT_SEGMENT: (
        "serial kind node reverse x_um y_um heading_urad length_um turn_urad radius_um "
        "speed_um_s entry_um_s"
    ),
    codes.EVENT_PASSED: "first last",
    codes.EVENT_ARRIVED: "node error_um error_urad",
    codes.EVENT_FAULT: "fault detail",
    codes.EVENT_FIX: "status stamp_us residual_x_um residual_y_um residual_urad",
    codes.EVENT_DRIFT: "um_per_m urad_per_turn warning",
}


def names(prefix: str) -> "dict[int, str]":
    """The codes of one family, such as "FAULT_", with their lower-case names."""
    return {
        getattr(codes, name): name[len(prefix) :].lower()
        for name in dir(codes)
        if name.startswith(prefix)
    }
