"""The robot's settings, as the integers that the core uses."""

from trundle.compat import TYPE_CHECKING, const

if TYPE_CHECKING:
    from collections.abc import Sequence

WORKSPACE_UM = const(500_000_000)  # either way from the origin
LONGEST_EDGE_UM = const(500_001_000)
LARGEST_RADIUS_UM = const(100_000_000)

# The order on the wire and in logs. New fields go at the end.
FIELDS = (
    "track_um diameter_left_nm diameter_right_nm counts_per_1000_revs counter_modulus "
    "encoder_sign_left encoder_sign_right motor_sign_left motor_sign_right "
    "swap_encoders swap_motors footprint_um motor_lag_us "
    "speed_um_s accel_um_s2 brake_um_s2 hard_brake_um_s2 lateral_um_s2 "
    "turn_urad_s turn_accel_urad_s2 wheel_speed_um_s "
    "radius_um min_radius_um margin_um clearance_um fallback "
    "period_us queue_nodes "
    "host_timeout_us motor_timeout_us jog_timeout_us overrun_us max_path_error_um max_blind_um "
    "recent_poses trail_bytes trail_error_um trail_error_urad "
    "gate_um gate_urad outlier_run drift_um_per_m drift_urad_per_turn"
)


class Config:
    """Checked and converted on the host; docs/settings.md gives each field's meaning and range."""

    track_um: int
    diameter_left_nm: int
    diameter_right_nm: int
    counts_per_1000_revs: int
    counter_modulus: int  # 0 for 2^30, which also serves every larger power of two
    encoder_sign_left: int
    encoder_sign_right: int
    motor_sign_left: int
    motor_sign_right: int
    swap_encoders: int  # swaps come before signs on the way in, and after them on the way out
    swap_motors: int
    footprint_um: int
    motor_lag_us: int

    speed_um_s: int
    accel_um_s2: int
    brake_um_s2: int
    hard_brake_um_s2: int
    lateral_um_s2: int
    turn_urad_s: int
    turn_accel_urad_s2: int
    wheel_speed_um_s: int

    radius_um: int
    min_radius_um: int
    margin_um: int
    clearance_um: int  # UNSET where none is known
    fallback: int

    period_us: int
    queue_nodes: int

    host_timeout_us: int
    motor_timeout_us: int
    jog_timeout_us: int
    overrun_us: int  # a tick this long is a fault
    max_path_error_um: int
    max_blind_um: int

    recent_poses: int
    trail_bytes: int
    trail_error_um: int
    trail_error_urad: int

    gate_um: int
    gate_urad: int
    outlier_run: int
    drift_um_per_m: int
    drift_urad_per_turn: int

    def __init__(self, values: "Sequence[int]") -> None:
        names = FIELDS.split()
        if len(values) != len(names):
            raise ValueError("configuration has the wrong number of fields")
        for index, name in enumerate(names):
            setattr(self, name, values[index])

    def values(self) -> "list[int]":
        return [getattr(self, name) for name in FIELDS.split()]
