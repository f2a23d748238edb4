"""The fixed parts of the tick's and the status's records.

Written by `make generate` from layouts.py. Do not edit.
"""

# fmt: off
from struct import pack_into

from trundle.codes import FIRST_FAULTS, SHIFT_MORE_FAULTS
from trundle.compat import TYPE_CHECKING, const

if TYPE_CHECKING:
    from trundle.core import Core
    from trundle.loop_state import LoopState

TICK_SIZE = const(95)
STATUS_COUNT = const(34)


def pack_tick(
    ring: bytearray, at: int, size: int, kind: int, sequence: int, command_words: int,
    state: "LoopState", core: "Core",
) -> None:
    pack_into(
        "<HBBBBBBHHiiiiiiiiiiiiiiiihhHHHBBiBBB", ring, at, size, kind, sequence, command_words,
        state.flags, core.state, core.braking, core.faults & FIRST_FAULTS, state.tick_us,
        state.now_us, state.left, state.right, core.v_um_s, core.w_urad_s, core.left_counts_s,
        core.right_counts_s, core.x_um, core.y_um, core.heading_urad, core.odom_x_um,
        core.odom_y_um, core.odom_heading_urad, core.segment, core.path_error_um, state.gyro_urad,
        core.measured_mm_s, core.measured_mrad_s, core.sigma_100um, core.sigma_100urad, core.stops,
        core.held, core.warnings, core.to_next_um, core.at_node, core.faults >> SHIFT_MORE_FAULTS,
        core.dock,
    )


class Status:
    def __init__(self) -> None:
        self.session = 0
        self.core_revision = 0
        self.frame_bytes = 0
        self.reset_cause = 0
        self.trouble = 0
        self.ulab = 0
        self.program = 0
        self.pose_known = 0
        self.origin_x_m = 0
        self.origin_y_m = 0
        self.motor_status = 0
        self.motor_warnings = 0
        self.battery_mv = 0
        self.top_counts_s = 0
        self.bad_frames = 0
        self.resends = 0
        self.lost_ticks = 0
        self.overruns = 0
        self.worst_tick_us = 0
        self.boot_id = 0
        self.cores = 0
        self.motor_driver = 0
        self.motor_setup = 0
        self.run_open = 0
        self.expects_fixes = 0
        self.speed_limit_um_s = 0
        self.accel_um_s2 = 0
        self.brake_um_s2 = 0
        self.lateral_um_s2 = 0
        self.footprint_um = 0
        self.front_um = 0
        self.back_um = 0
        self.width_um = 0
        self.timing = 0


def pack_status(ring: bytearray, at: int, status: Status) -> None:
    pack_into(
        "<34i", ring, at, status.session, status.core_revision, status.frame_bytes,
        status.reset_cause, status.trouble, status.ulab, status.program, status.pose_known,
        status.origin_x_m, status.origin_y_m, status.motor_status, status.motor_warnings,
        status.battery_mv, status.top_counts_s, status.bad_frames, status.resends,
        status.lost_ticks, status.overruns, status.worst_tick_us, status.boot_id, status.cores,
        status.motor_driver, status.motor_setup, status.run_open, status.expects_fixes,
        status.speed_limit_um_s, status.accel_um_s2, status.brake_um_s2, status.lateral_um_s2,
        status.footprint_um, status.front_um, status.back_um, status.width_um, status.timing,
    )
