"""The defaults that `robot.kit` gives. The `sim` values are estimates; the rest are the makers'."""

from typing import Any

_XRP: dict[str, dict[str, Any]] = {
    "robot": {
        "track_m": 0.155,
        "diameter_left_m": 0.06,
        "diameter_right_m": 0.06,
        "counts_per_rev": 585,
        "footprint_radius_m": 0.15,
        "motor_sign_left": -1,
        "encoder_sign_right": -1,
    },
    "limits": {"speed_m_s": 0.25, "wheel_speed_m_s": 0.45},
    "corner": {"radius_m": 0.2},
    "gyro": {"driver": "lsm6dso"},
    "motor": {"driver": "pwm", "bridge": "two_pwm"},
    "sim": {
        "mass_kg": 0.45,
        "motor_v": 6,
        "battery_ohm": 0.6,
        "free_rpm": 140,
        "stall_nm": 0.12,
        "friction_nm": 0.018,
        "rotor_kg_m2": 0.00012,
        "backlash_deg": 3,
    },
}

_3PI: dict[str, dict[str, Any]] = {  # the Standard Edition, with 30:1 gears
    "robot": {
        "track_m": 0.085,
        "diameter_left_m": 0.032,
        "diameter_right_m": 0.032,
        "counts_per_rev": 358.3,
        "footprint_radius_m": 0.05,
        "encoder_sign_left": -1,
        "encoder_sign_right": -1,
    },
    "limits": {"speed_m_s": 0.4, "wheel_speed_m_s": 0.8},
    "corner": {"radius_m": 0.15},
    "gyro": {"driver": "lsm6dso"},
    "motor": {"driver": "pwm", "bridge": "direction_pwm"},
    "sim": {
        "mass_kg": 0.16,
        "motor_v": 6,
        "battery_ohm": 0.8,
        "free_rpm": 720,
        "stall_nm": 0.032,
        "friction_nm": 0.003,
        "rotor_kg_m2": 0.00001,
        "backlash_deg": 2,
    },
}

KITS = {
    "xrp": _XRP,
    "xrp_beta": _XRP | {"motor": {"driver": "pwm", "bridge": "direction_pwm"}},
    "3pi_2040": _3PI,
}


def with_kit_defaults(tables: Any) -> Any:
    """Fill in the kit's value for each key that the user has left out or left empty."""
    robot = tables.get("robot") if isinstance(tables, dict) else None
    name = str(robot.get("kit")).strip().lower() if isinstance(robot, dict) else ""
    for section, defaults in KITS.get(name, {}).items():
        if isinstance(given := tables.get(section, {}), dict):
            missing = {key: value for key, value in defaults.items() if given.get(key, "") == ""}
            tables = tables | {section: given | missing}
    return tables
