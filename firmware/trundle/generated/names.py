"""The names of the states and the refusals by their codes, and of the faults by their bits.

Written by `make generate` from codes.py. Do not edit.
"""

# fmt: off
STATES = (
    "idle", "driving", "turning", "arrived", "paused", "protective_stop", "jogging", "fault",
    "cancelling", "docking", "undocking",
)
FAULTS = (
    "host_silent emergency_stop motor_silent encoder_frozen encoder_reversed encoder_jump "
    "uncommanded_motion path_error clearance position_lost fix_outliers overrun goal_missed slip "
    "no_progress route_blocked marker_not_seen marker_lost marker_jumped"
)
REFUSALS = (
    "- malformed out_of_range moving faulted no_route queue_full out_of_order too_narrow too_late "
    "stop_held wrong_mode route_held overtaken no_pose no_dock untuned docked"
)
