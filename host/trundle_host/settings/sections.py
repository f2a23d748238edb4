"""The sections of robot.toml. Defaults are the reference robot; ranges are what the core can hold.

A default of None follows from other settings; conversion.py says how.
"""

from pkgutil import iter_modules
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from trundle import drivers
from trundle_host.common.keys import Flag, Model, Number, Numeric, Whole, Word
from trundle_host.common.text import quote, suggest
from trundle_host.model.route import Fallback

Sign = Annotated[Literal[1, -1], Numeric]
Diameter = Annotated[Number, Field(ge=0.005, le=1)]
Track = Annotated[Number, Field(ge=0.03, le=3)]
Acceleration = Annotated[Number, Field(ge=0.01, le=50)]
Speed = Annotated[Number, Field(ge=0.001, le=3)]
Radius = Annotated[Number, Field(ge=0.001, le=100)]
Clearance = Annotated[Number, Field(ge=0, le=100)]
Timeout = Annotated[Number, Field(ge=0.002, le=60)]


class Robot(Model):
    track_m: Track = 0.30
    diameter_left_m: Diameter = 0.10
    diameter_right_m: Diameter = 0.10
    counts_per_rev: Number = Field(default=4096, ge=1, le=1_000_000)
    counter_modulus: Whole = Field(default=0, ge=0, le=2**64)
    encoder_sign_left: Sign = 1
    encoder_sign_right: Sign = 1
    motor_sign_left: Sign = 1
    motor_sign_right: Sign = 1
    swap_encoders: Flag = False
    swap_motors: Flag = False
    footprint_radius_m: Number = Field(default=0.20, ge=0, le=10)
    motor_lag_s: Number = Field(default=0.06, ge=0, le=0.5)


class Limits(Model):
    speed_m_s: Speed = 1.0
    accel_m_s2: Acceleration = 0.5
    brake_m_s2: Acceleration = 0.5
    hard_brake_m_s2: Acceleration | None = None
    lateral_m_s2: Acceleration = 0.5
    turn_rad_s: Number = Field(default=2.0, ge=0.01, le=20)
    turn_accel_rad_s2: Number = Field(default=4.0, ge=0.05, le=100)
    wheel_speed_m_s: Number = Field(default=1.3, ge=0.001, le=6)


class Corner(Model):
    radius_m: Radius = 0.5
    min_radius_m: Radius | None = None
    margin_m: Number = Field(default=0.025, ge=0, le=10)
    clearance_m: Clearance | None = None
    fallback: Annotated[Fallback, Word] = "auto"


class Loop(Model):
    rate_hz: Number = Field(default=100, ge=20, le=1000)
    queue_nodes: Whole = Field(default=32, ge=4, le=1024)


class Safety(Model):
    host_timeout_s: Timeout = 0.5
    motor_timeout_s: Timeout | None = None
    jog_timeout_s: Timeout = 0.3
    overrun_s: Timeout | None = None
    max_path_error_m: Number = Field(default=0.15, ge=0.001, le=10)
    max_blind_m: Number = Field(default=5.0, ge=0.01, le=500)


class History(Model):
    recent_poses: Whole = Field(default=512, ge=2, le=100_000)
    trail_bytes: Whole = Field(default=16_384, ge=512, le=1 << 20)
    trail_error_m: Number = Field(default=0.01, ge=0.0001, le=0.15)
    trail_error_deg: Number = Field(default=1.0, ge=0.01, le=7)


class Fixes(Model):
    weight: Number = Field(default=1.0, ge=0, le=1)
    gate_m: Number = Field(default=0.3, ge=0.001, le=100)
    gate_deg: Number = Field(default=20.0, ge=0.1, le=180)
    outlier_run: Whole = Field(default=5, ge=1, le=1000)
    drift_m_per_m: Number = Field(default=0.02, ge=0.0001, le=1)
    drift_deg_per_turn: Number = Field(default=5.0, ge=0.01, le=180)


def _known_driver(name: str) -> str:
    known = [module.name for module in iter_modules(drivers.__path__) if module.name != "base"]
    if name not in known:
        hint = suggest(name, known) or f"; choose from {', '.join(known)}"
        raise ValueError(f"there is no driver {quote(name)}{hint}")
    return name


class Motor(Model):
    driver: Annotated[str, Word, AfterValidator(_known_driver)] = "trundle"
    baud: Whole = Field(default=115_200, ge=2400, le=4_000_000)
    address: Whole = Field(default=0x80, ge=0x80, le=0x87)
    counts_from: Annotated[Literal["pins", "controller"], Word] = "pins"


class Sim(Model):
    wheel_lag_s: Number = Field(default=0.05, ge=0, le=2)
    command_delay_s: Number = Field(default=0.01, ge=0, le=2)
    track_m: Track | None = None
    diameter_left_m: Diameter | None = None
    diameter_right_m: Diameter | None = None
