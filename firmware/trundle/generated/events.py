"""A function for each event, which puts it into the outbox.

Written by `make generate` from layouts.py. Do not edit.
"""

# fmt: off
from struct import pack_into

from trundle.compat import TYPE_CHECKING

if TYPE_CHECKING:
    from trundle.outbox import Outbox


def refused(
    outbox: "Outbox", command: int, why: int,
) -> None:
    pack_into(
        "<2i", outbox.data, outbox.add(1, 2), command, why,
    )


def corner(
    outbox: "Outbox", node: int, kind: int, reason: int, no_chord: int, turn_urad: int,
    radius_um: int, tangent_um: int, room_um: int, lead_um: int, deviation_um: int, start_x_um: int,
    start_y_um: int, end_x_um: int, end_y_um: int, centre_x_um: int, centre_y_um: int,
) -> None:
    pack_into(
        "<16i", outbox.data, outbox.add(2, 16), node, kind, reason, no_chord, turn_urad, radius_um,
        tangent_um, room_um, lead_um, deviation_um, start_x_um, start_y_um, end_x_um, end_y_um,
        centre_x_um, centre_y_um,
    )


def segment(
    outbox: "Outbox", serial: int, kind: int, node: int, reverse: int, x_um: int, y_um: int,
    heading_urad: int, length_um: int, turn_urad: int, radius_um: int, speed_um_s: int,
    entry_um_s: int,
) -> None:
    pack_into(
        "<12i", outbox.data, outbox.add(3, 12), serial, kind, node, reverse, x_um, y_um,
        heading_urad, length_um, turn_urad, radius_um, speed_um_s, entry_um_s,
    )


def passed(
    outbox: "Outbox", first: int, last: int,
) -> None:
    pack_into(
        "<2i", outbox.data, outbox.add(4, 2), first, last,
    )


def arrived(
    outbox: "Outbox", node: int, error_um: int, error_urad: int,
) -> None:
    pack_into(
        "<3i", outbox.data, outbox.add(5, 3), node, error_um, error_urad,
    )


def fault(
    outbox: "Outbox", fault: int, detail: int,
) -> None:
    pack_into(
        "<2i", outbox.data, outbox.add(6, 2), fault, detail,
    )


def fix(
    outbox: "Outbox", status: int, stamp_us: int, residual_x_um: int, residual_y_um: int,
    residual_urad: int,
) -> None:
    pack_into(
        "<5i", outbox.data, outbox.add(7, 5), status, stamp_us, residual_x_um, residual_y_um,
        residual_urad,
    )


def drift(
    outbox: "Outbox", um_per_m: int, urad_per_turn: int, warning: int,
) -> None:
    pack_into(
        "<3i", outbox.data, outbox.add(8, 3), um_per_m, urad_per_turn, warning,
    )


def calibration(
    outbox: "Outbox", wheel_scale: int, wheel_scale_sigma: int, turn_per_metre: int,
    turn_per_metre_sigma: int, turn_scale: int, turn_scale_sigma: int, gyro_bias: int,
    gyro_bias_sigma: int, gyro_scale: int, gyro_scale_sigma: int, time_offset: int,
    time_offset_sigma: int,
) -> None:
    pack_into(
        "<12i", outbox.data, outbox.add(9, 12), wheel_scale, wheel_scale_sigma, turn_per_metre,
        turn_per_metre_sigma, turn_scale, turn_scale_sigma, gyro_bias, gyro_bias_sigma, gyro_scale,
        gyro_scale_sigma, time_offset, time_offset_sigma,
    )


def sighting(
    outbox: "Outbox", status: int, stamp_us: int, residual_x_um: int, residual_y_um: int,
    residual_urad: int,
) -> None:
    pack_into(
        "<5i", outbox.data, outbox.add(10, 5), status, stamp_us, residual_x_um, residual_y_um,
        residual_urad,
    )


def dock(
    outbox: "Outbox", stage: int, error_um: int, error_urad: int,
) -> None:
    pack_into(
        "<3i", outbox.data, outbox.add(11, 3), stage, error_um, error_urad,
    )
