"""Between settings in SI units, named `section.key`, and the core's integers."""

import math
from collections.abc import Mapping
from typing import Any

from trundle import codes, layouts
from trundle.config import FIELDS, Config

COUNTER_WRAP = 1 << 30

_MICRO = 1e6
_URAD_PER_DEG = math.radians(1e6)
_FALLBACKS = layouts.names("FALLBACK_")

# Each field that is a setting times a factor.
_SCALED: dict[str, tuple[str, float]] = {
    "track_um": ("robot.track_m", _MICRO),
    "diameter_left_nm": ("robot.diameter_left_m", 1e9),
    "diameter_right_nm": ("robot.diameter_right_m", 1e9),
    "counts_per_1000_revs": ("robot.counts_per_rev", 1000),
    "counter_modulus": ("robot.counter_modulus", 1),
    "encoder_sign_left": ("robot.encoder_sign_left", 1),
    "encoder_sign_right": ("robot.encoder_sign_right", 1),
    "motor_sign_left": ("robot.motor_sign_left", 1),
    "motor_sign_right": ("robot.motor_sign_right", 1),
    "swap_encoders": ("robot.swap_encoders", 1),
    "swap_motors": ("robot.swap_motors", 1),
    "footprint_um": ("robot.footprint_radius_m", _MICRO),
    "motor_lag_us": ("robot.motor_lag_s", _MICRO),
    "speed_um_s": ("limits.speed_m_s", _MICRO),
    "accel_um_s2": ("limits.accel_m_s2", _MICRO),
    "brake_um_s2": ("limits.brake_m_s2", _MICRO),
    "hard_brake_um_s2": ("limits.hard_brake_m_s2", _MICRO),
    "lateral_um_s2": ("limits.lateral_m_s2", _MICRO),
    "turn_urad_s": ("limits.turn_rad_s", _MICRO),
    "turn_accel_urad_s2": ("limits.turn_accel_rad_s2", _MICRO),
    "wheel_speed_um_s": ("limits.wheel_speed_m_s", _MICRO),
    "radius_um": ("corner.radius_m", _MICRO),
    "min_radius_um": ("corner.min_radius_m", _MICRO),
    "margin_um": ("corner.margin_m", _MICRO),
    "clearance_um": ("corner.clearance_m", _MICRO),
    "queue_nodes": ("loop.queue_nodes", 1),
    "host_timeout_us": ("safety.host_timeout_s", _MICRO),
    "motor_timeout_us": ("safety.motor_timeout_s", _MICRO),
    "jog_timeout_us": ("safety.jog_timeout_s", _MICRO),
    "overrun_us": ("safety.overrun_s", _MICRO),
    "max_path_error_um": ("safety.max_path_error_m", _MICRO),
    "max_blind_um": ("safety.max_blind_m", _MICRO),
    "recent_poses": ("history.recent_poses", 1),
    "trail_bytes": ("history.trail_bytes", 1),
    "trail_error_um": ("history.trail_error_m", _MICRO),
    "trail_error_urad": ("history.trail_error_deg", _URAD_PER_DEG),
    "gate_um": ("fixes.gate_m", _MICRO),
    "gate_urad": ("fixes.gate_deg", _URAD_PER_DEG),
    "outlier_run": ("fixes.outlier_run", 1),
    "drift_um_per_m": ("fixes.drift_m_per_m", _MICRO),
    "drift_urad_per_turn": ("fixes.drift_deg_per_turn", _URAD_PER_DEG),
}


def _derived(values: Mapping[str, Any]) -> dict[str, float]:
    """The defaults that follow from other settings."""
    period_s = 1 / values["loop.rate_hz"]
    return {
        "limits.hard_brake_m_s2": min(2 * values["limits.brake_m_s2"], 50),
        "corner.min_radius_m": values["robot.track_m"] / 2,
        "safety.motor_timeout_s": max(0.1, 3 * period_s),
        "safety.overrun_s": max(0.1, 4 * period_s),
    }


def to_config(values: Mapping[str, Any]) -> Config:
    given: dict[str, Any] = _derived(values) | {
        name: value for name, value in values.items() if value is not None
    }
    words = {
        field: round(given[name] * scale) if name in given else codes.UNSET
        for field, (name, scale) in _SCALED.items()
    }
    if words["counter_modulus"] >= COUNTER_WRAP:
        words["counter_modulus"] = 0
    words["period_us"] = round(_MICRO / given["loop.rate_hz"])
    words["fallback"] = getattr(codes, f"FALLBACK_{given['corner.fallback'].upper()}")
    return Config([words[field] for field in FIELDS.split()])


def from_config(config: Config) -> dict[str, Any]:
    """Leaves out a derived default, so that it goes on following the setting that it came from."""
    values: dict[str, Any] = {
        name: _shortest(word, scale)
        for field, (name, scale) in _SCALED.items()
        if (word := getattr(config, field)) != codes.UNSET
    }
    rate_hz = _MICRO / max(config.period_us, 1)
    whole = round(_MICRO / max(round(rate_hz), 1)) == config.period_us
    values["loop.rate_hz"] = round(rate_hz) if whole else rate_hz
    values["corner.fallback"] = _FALLBACKS.get(config.fallback, config.fallback)
    for name, default in _derived(values).items():
        if round(default * _MICRO) == round(values[name] * _MICRO):
            del values[name]
    return values


def _shortest(word: int, scale: float) -> float:
    """The value with the fewest digits that gives this word: 20°, and not 20.000009°."""
    if scale == 1:
        return word
    candidates = (round(word / scale, digits) for digits in range(12))
    return next(value for value in candidates if round(value * scale) == word)
