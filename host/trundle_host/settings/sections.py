"""The table of settings. Defaults are the reference robot; ranges are what the core can hold.

Validation, the core's words and docs/settings.md all come from here: after a change, run
`make generate`. A section's docstring introduces it in the manual.
"""

from pkgutil import iter_modules
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from trundle import drivers
from trundle.fixed import LARGEST
from trundle_host.common.keys import Flag, Model, Number, Numeric, Whole, Word
from trundle_host.common.text import quote, suggest
from trundle_host.model.route import Fallback
from trundle_host.settings.declare import Slot, choice, setting

Sign = Annotated[Literal[1, -1], Numeric]
Radius = Annotated[Number, Field(ge=0.001, le=100)]  # these two are for a route's own keys
Clearance = Annotated[Number, Field(ge=0, le=100)]

COUNTER_WRAP = 1 << 30
_NO_DRIVERS = ("base", "receiver", "rpm")  # what the drivers share
DRIVERS = [found.name for found in iter_modules(drivers.__path__) if found.name not in _NO_DRIVERS]


def default_motor_timeout_s(rate_hz: float) -> float:
    return max(0.1, 3 / rate_hz)


def _rate_hz(period_us: int) -> float:
    rate_hz = 1e6 / max(period_us, 1)
    return round(rate_hz) if round(1e6 / max(round(rate_hz), 1)) == period_us else rate_hz


def _modulus_word(modulus: int) -> int:
    return modulus if modulus < COUNTER_WRAP else 0


def _known_driver(name: str) -> str:
    if name not in DRIVERS:
        hint = suggest(name, DRIVERS) or f"; choose from {', '.join(DRIVERS)}"
        raise ValueError(f"there is no driver {quote(name)}{hint}")
    return name


# fmt: off
class RobotSection(Model):
    kit: Annotated[Literal["none", "xrp", "xrp_beta", "3pi_2040"], Word] = choice(
        "none", "That [kit's](bare-motors.md#kits) sizes, wiring and limits become the defaults")
    track_m: Number = setting(
        0.30, 0.03, 3, "Distance between the wheels' contact points", Slot(0, "track_um"))
    diameter_left_m: Number = setting(
        0.10, 0.005, 1, "The left wheel's rolling diameter",
        Slot(1, "diameter_left_nm"))
    diameter_right_m: Number = setting(
        0.10, 0.005, 1, "Likewise for the right wheel", Slot(2, "diameter_right_nm"))
    counts_per_rev: Number = setting(
        4096, 1, 1_000_000,
        "Counts in one turn of the wheel. One count must be 1 µm to 10 mm of travel",
        Slot(3, "counts_per_1000_revs"))
    counter_modulus: Whole = setting(
        0, 0, 2**64, "Where the counters wrap, such as 65536. 0 serves counters of 30 bits or more",
        Slot(4, "counter_modulus", _modulus_word, bounds=(0, LARGEST)),
        span="0, 16 to 2³⁰, or a larger power of two")
    encoder_sign_left: Sign = choice(
        1, "-1 if the count falls when the wheel rolls ahead", Slot(5, "encoder_sign_left"))
    encoder_sign_right: Sign = choice(
        1, "Likewise for the right wheel", Slot(6, "encoder_sign_right"))
    motor_sign_left: Sign = choice(
        1, "-1 if a positive speed rolls the wheel back", Slot(7, "motor_sign_left"))
    motor_sign_right: Sign = choice(1, "Likewise for the right wheel", Slot(8, "motor_sign_right"))
    swap_encoders: Flag = choice(
        False, "The left encoder is wired as the right. Signs refer to the real wheels",
        Slot(9, "swap_encoders"))
    swap_motors: Flag = choice(False, "Likewise for the motors", Slot(10, "swap_motors"))
    footprint_radius_m: Number = setting(
        0.20, 0, 10, "A circle about the middle of the axle that covers the robot",
        Slot(11, "footprint_um"))
    footprint_front_m: Number | None = setting(
        None, 0, 10, "A rectangle in place of the circle: from the axle to its front",
        Slot(52, "front_um"), unset="the circle")
    footprint_back_m: Number | None = setting(
        None, 0, 10, "From the axle to its back", Slot(53, "back_um"), unset="the circle")
    footprint_width_m: Number | None = setting(
        None, 0.01, 20, "Its whole width. Give all three, or none", Slot(54, "width_um"),
        unset="the circle")
    motor_lag_s: Number = setting(
        0.06, 0, 0.5, "How late the wheels answer a command",
        Slot(12, "motor_lag_us"))
    min_wheel_speed_m_s: Number = setting(
        0.0, 0, 0.5,
        "The drive's [dead band](corners.md#dead-bands): its slowest wheel speed",
        Slot(43, "min_wheel_um_s"))


class LimitsSection(Model):
    speed_m_s: Number = setting(
        1.0, 0.001, 3, "Top speed, forwards or backwards", Slot(13, "speed_um_s"))
    accel_m_s2: Number = setting(
        0.5, 0.01, 50, "Acceleration, in either direction", Slot(14, "accel_um_s2"))
    brake_m_s2: Number = setting(
        0.5, 0.01, 50, "Deceleration. Stopping from top speed may take at most 400 m",
        Slot(15, "brake_um_s2"))
    hard_brake_m_s2: Number | None = setting(
        None, 0.01, 50, "Deceleration in a protective stop; at least `brake_m_s2`",
        Slot(16, "hard_brake_um_s2"),
        unset="2 × `brake_m_s2`, at most 50",
        follows=lambda given: min(2 * given["limits.brake_m_s2"], 50))
    lateral_m_s2: Number = setting(
        0.5, 0.01, 50, "Sideways acceleration: speed × turn rate", Slot(17, "lateral_um_s2"))
    turn_rad_s: Number = setting(
        2.0, 0.01, 20, "Top turn rate", Slot(18, "turn_urad_s"))
    turn_accel_rad_s2: Number = setting(
        4.0, 0.05, 100, "How fast the turn rate may change", Slot(19, "turn_accel_urad_s2"))
    wheel_speed_m_s: Number = setting(
        1.3, 0.001, 6, "Top speed of a wheel. Raise it along with `speed_m_s`",
        Slot(20, "wheel_speed_um_s"))
    jerk_m_s3: Number | None = setting(
        None, 0.05, 1000,
        "How fast the acceleration may change; at least (`loop.rate_hz` / 1000)²",
        Slot(55, "jerk_um_s3"), unset="unlimited")


class CornerSection(Model):
    """A route may override these for each [corner](corners.md)."""

    radius_m: Number = setting(
        0.5, 0.001, 100, "The radius of a corner's arc", Slot(21, "radius_um"))
    min_radius_m: Number | None = setting(
        None, 0.001, 100, "The smallest arc that the fallback `auto` may use",
        Slot(22, "min_radius_um"),
        unset="half the track", follows=lambda given: given["robot.track_m"] / 2)
    margin_m: Number = setting(
        0.025, 0, 10, "Kept free inside a clearance, for tracking error", Slot(23, "margin_um"))
    clearance_m: Number | None = setting(
        None, 0, 100, "Free floor on each side of an edge that states none",
        Slot(24, "clearance_um"), unset="unknown")
    fallback: Annotated[Fallback, Word] = choice(
        "auto", "What happens where the arc does not fit", Slot(25, "fallback"))


class LoopSection(Model):
    rate_hz: Number = setting(
        100, 20, 1000, "Ticks a second",
        Slot(26, "period_us", lambda rate_hz: round(1e6 / rate_hz), _rate_hz))
    queue_nodes: Whole = setting(
        32, 4, 1024,
        "How many nodes the board holds at a time",
        Slot(27, "queue_nodes"))


class SafetySection(Model):
    """Each time must be at least two ticks. [Safety](safety.md) gives the reactions."""

    host_timeout_s: Number = setting(
        0.5, 0.002, 60, "Silence of the host that is a fault", Slot(28, "host_timeout_us"))
    motor_timeout_s: Number | None = setting(
        None, 0.002, 60, "Silence of the motor controller that is a fault",
        Slot(29, "motor_timeout_us"),
        unset="0.1 s or 3 ticks, if longer",
        follows=lambda given: default_motor_timeout_s(given["loop.rate_hz"]))
    jog_timeout_s: Number = setting(
        0.3, 0.002, 60, "A jog that is not repeated within this ends", Slot(30, "jog_timeout_us"))
    overrun_s: Number | None = setting(
        None, 0.002, 60, "A tick this long is a fault", Slot(31, "overrun_us"),
        unset="0.1 s or 4 ticks, if longer",
        follows=lambda given: max(0.1, 4 / given["loop.rate_hz"]))
    max_path_error_m: Number = setting(
        0.15, 0.001, 10, "Distance from the path that is a fault", Slot(32, "max_path_error_um"))
    max_blind_m: Number = setting(
        5.0, 0.01, 500, "Once fixes are in use, how far the robot may drive without one",
        Slot(33, "max_blind_um"))
    max_sigma_m: Number | None = setting(
        None, 0.001, 100, "Once fixes are in use, how large the position's σ may grow",
        Slot(57, "max_sigma_um"), unset="a tenth of `max_blind_m`, and at least 0.5 m")
    max_approach_m: Number | None = setting(
        1.0, 0, 500, "How far the robot may drive off the graph, to get onto a route",
        Slot(56, "max_approach_um"), unset="any distance")
    warning_speed_m_s: Number = setting(
        0.3, 0.001, 3, "Top speed while the input for a scanner's warning field is open",
        Slot(61, "warning_speed_um_s"))
    auto_resume_s: Number | None = setting(
        None, 0.1, 600,
        "How long the protective input must be closed before its stop ends by itself",
        Slot(62, "auto_resume_ms"), unset="never")


class HistorySection(Model):
    recent_poses: Whole = setting(
        512, 2, 100_000, "How many ticks' poses the board keeps",
        Slot(34, "recent_poses"))
    trail_bytes: Whole = setting(
        16_384, 512, 1 << 20, "RAM for the trail: the key frames of the last minutes",
        Slot(35, "trail_bytes"))
    trail_error_m: Number = setting(
        0.01, 0.0001, 0.15, "How far the trail may lie from the poses that it replaces",
        Slot(36, "trail_error_um"))
    trail_error_deg: Number = setting(
        1.0, 0.01, 7, "Likewise for its heading", Slot(37, "trail_error_urad"))


class FixesSection(Model):
    """[Fixes and the gyro](estimation.md) explains the filter."""

    sigma_m: Number | None = setting(
        None, 0.0001, 10, "Standard deviation, on each axis, of a fix that states none",
        Slot(44, "fix_sigma_um"), unset="learnt")
    sigma_deg: Number | None = setting(
        None, 0.001, 180, "Likewise for its heading", Slot(45, "fix_sigma_urad"), unset="learnt")
    weight: Number | None = setting(
        None, 0, 1, "In place of the filter: the share of its residual that each fix corrects",
        Slot(46, "fix_weight_q"), unset="the filter")
    mount_x_m: Number = setting(
        0.0, -10, 10, "How far the localiser's sensor is ahead of the axle",
        Slot(58, "mount_x_um"))
    mount_y_m: Number = setting(
        0.0, -10, 10, "How far to the left it is", Slot(59, "mount_y_um"))
    mount_deg: Number = setting(
        0.0, -360, 360, "How far to the left the sensor is turned", Slot(60, "mount_urad"))
    gate_m: Number = setting(
        0.3, 0.001, 100, "A fix further than this from the estimate is an outlier",
        Slot(38, "gate_um"))
    gate_deg: Number = setting(20.0, 0.1, 180, "Likewise for its heading", Slot(39, "gate_urad"))
    outlier_run: Whole = setting(
        5, 1, 1000, "This many outliers in a row that agree are a fault", Slot(40, "outlier_run"))
    drift_m_per_m: Number = setting(
        0.02, 0.0001, 1, "More drift than this raises a warning", Slot(41, "drift_um_per_m"))
    drift_deg_per_turn: Number = setting(
        5.0, 0.01, 180, "Likewise for the heading", Slot(42, "drift_urad_per_turn"))


class GoalSection(Model):
    """A robot that comes to rest outside these tolerances raises the fault `goal_missed`."""

    tolerance_m: Number | None = setting(
        None, 0.001, 10, "Distance from the goal. A node's `tolerance_m` replaces it",
        Slot(47, "goal_um"), unset="25 mm and one count")
    tolerance_deg: Number | None = setting(
        None, 0.2, 180, "Angle from the heading that the goal asks for", Slot(48, "goal_urad"),
        unset="3° and one count")
    retries: Whole = setting(
        0, 0, 10, "How often it may back up and try again", Slot(49, "goal_retries"))


class DockSection(Model):
    """[Docking](docking.md) explains the manoeuvre."""

    speed_m_s: Number = setting(
        0.25, 0.01, 1, "Top speed into a dock and out of it", Slot(63, "dock_speed_um_s"))
    mount_x_m: Number = setting(
        0.0, -10, 10, "How far the docking sensor is ahead of the axle",
        Slot(64, "sensor_x_um"))
    mount_y_m: Number = setting(0.0, -10, 10, "How far to the left it is", Slot(65, "sensor_y_um"))
    mount_deg: Number = setting(
        0.0, -360, 360, "How far to the left it is turned; 180 if it looks backwards",
        Slot(66, "sensor_urad"))
    tolerance_m: Number | None = setting(
        None, 0.001, 0.1, "A robot that rests further than this from the dock has missed it",
        Slot(67, "dock_tolerance_um"), unset="10 mm and one count")
    tolerance_deg: Number | None = setting(
        None, 0.2, 20, "Likewise for its heading", Slot(68, "dock_tolerance_urad"),
        unset="2° and one count")
    timeout_s: Number = setting(
        3.0, 0.2, 60, "A time without a usable sighting that is a fault",
        Slot(69, "dock_timeout_us"))
    blind_m: Number = setting(
        0.0, 0, 1, "The last stretch, on which the sensor need not see the marker",
        Slot(70, "dock_blind_um"))


class GyroSection(Model):
    """On a board the driver changes only by `trundle flash`."""

    driver: Annotated[Literal["none", "bno085", "mpu6050", "lsm6dso"], Word] = choice(
        "none", "The chip that gives the heading", Slot(50, "gyro_driver"))
    sign: Sign = choice(1, "-1 if its angle falls when the robot turns left", Slot(51, "gyro_sign"))


class MotorSection(Model):
    """On a board these change only by `trundle flash`.
    [Motor controllers](drivers.md) has the details.
    """

    driver: Annotated[str, Word, AfterValidator(_known_driver)] = choice(
        "trundle", "The controller's protocol, or `pwm` for bare motors on an H-bridge",
        Slot(71, "wheel_loop", lambda name: int(name == "pwm"),
             lambda word: "pwm" if word else "trundle", bounds=(0, 1)),
        span=" or ".join(DRIVERS))
    baud: Whole = setting(
        115_200, 2400, 4_000_000, "The baud rate of the controller's UART")
    address: Whole = setting(
        0x80, 1, 0x87,
        "The controller's address. A ZLAC8015D's is below 128, and by default 1")
    counts_from: Annotated[Literal["pins", "controller"], Word] = choice(
        "pins",
        "Where the encoders are wired. `zlac8015d` and `hoverboard` default to `controller`")
    bridge: Annotated[Literal["direction_pwm", "two_pwm"], Word] = choice(
        "direction_pwm", "For `pwm`: the [two inputs](bare-motors.md#wiring) of each H-bridge")

    @model_validator(mode="before")
    @classmethod
    def _driver_defaults(cls, given: Any) -> Any:
        name = str(given.get("driver")).strip().lower() if isinstance(given, dict) else None
        if name not in DRIVERS:
            return given
        driver = drivers.driver_class(name)
        defaults = {"address": driver.ADDRESSES[0], "counts_from": driver.COUNTS_FROM}
        return given | {key: value for key, value in defaults.items() if given.get(key, "") == ""}


class PwmSection(Model):
    """The model of [bare motors](bare-motors.md), in shares of full duty. `trundle tune` measures
    all of these, and the gains of the wheel loop follow from them.
    """

    ks_left: Number = setting(0.0, 0, 0.6, "The duty that friction takes", Slot(72, "ks_left_ppm"))
    kv_left: Number | None = setting(
        None, 0.02, 50, "The duty for each m/s", Slot(73, "kv_left_ppm"),
        unset="untuned")
    ka_left: Number = setting(
        0.0, 0, 10, "The duty for each m/s²", Slot(74, "ka_left_ppm"))
    ks_right: Number = setting(
        0.0, 0, 0.6, "Likewise for the right wheel", Slot(75, "ks_right_ppm"))
    kv_right: Number | None = setting(
        None, 0.02, 50, "Likewise", Slot(76, "kv_right_ppm"), unset="untuned")
    ka_right: Number = setting(0.0, 0, 10, "Likewise", Slot(77, "ka_right_ppm"))
    kx: Number = setting(
        0.0, -10, 10, "The duty for each m/s² of the other wheel", Slot(78, "kx_ppm"))


class SimSection(Model):
    """These give [the simulated robot](simulator.md) its flaws. The firmware never sees them."""

    wheel_lag_s: Number = setting(0.05, 0, 2, "Time constant of the wheels' first-order lag")
    wheel_integral_s: Number | None = setting(
        None, 0.01, 100, "Makes the drive second-order: a PI speed loop with this integral time",
        unset="first-order")
    command_delay_s: Number = setting(0.01, 0, 2, "The delay before a command reaches the wheels")
    track_m: Number | None = setting(None, 0.03, 3, "The true track", unset="as in `robot`")
    diameter_left_m: Number | None = setting(
        None, 0.005, 1, "The true diameter", unset="as in `robot`")
    diameter_right_m: Number | None = setting(
        None, 0.005, 1, "Likewise for the right wheel", unset="as in `robot`")
    dead_band_m_s: Number = setting(0, 0, 1, "The drive takes slower wheel speeds for zero")
    speed_step_m_s: Number = setting(0, 0, 1, "The drive rounds wheel speeds to multiples of this")
    slip: Number = setting(0, 0, 1, "The share of the wheels' travel that does not move the robot")
    slip_from_m: Number = setting(0, 0, 1e6, "The wheels' travel before the slip starts")
    slip_for_m: Number | None = setting(
        None, 0.001, 1e6, "The wheels' travel while the slip lasts", unset="for ever")
    wall_x_m: Number | None = setting(
        None, -1e9, 1e9, "A wall across the map at this x. The wheels spin against it",
        unset="no wall")
    mass_kg: Number = setting(
        5.0, 0.01, 2000, "The loaded mass. This and the next nine apply only to `pwm`")
    motor_v: Number = setting(12.0, 1, 60, "The motors' rated voltage")
    battery_share: Number = setting(1.0, 0, 1.5, "The battery's voltage, as a share of that")
    battery_ohm: Number = setting(0.15, 0, 10, "The battery's resistance")
    free_rpm: Number = setting(178, 1, 10_000, "A wheel's speed with no load")
    stall_nm: Number = setting(1.6, 0.001, 10_000, "The stall torque at a wheel")
    friction_nm: Number = setting(
        0.11, 0, 1000, "Friction at a wheel. Stiction is 1.6 times as much")
    rotor_kg_m2: Number = setting(
        0.0025, 1e-7, 100, "A rotor's inertia, as seen at the wheel")
    backlash_deg: Number = setting(1.5, 0, 30, "The play between a motor and its wheel")
    motor_mismatch: Number = setting(
        0.05, -0.2, 0.2, "The left motor is stronger by this share, and the right one weaker")
    gyro_noise_dps_rthz: Number = setting(
        0, 0, 10, "The gyro's noise, in °/s/√Hz. Set `gyro.driver` to get a gyro")
    gyro_bias_dps: Number = setting(0, -100, 100, "What it reads at rest, in °/s")
    gyro_scale_error: Number = setting(0, -1, 1, "0.005 reads 0.5% too much")
    gyro_range_dps: Number = setting(2000, 0.1, 10_000, "Where it saturates")
    gyro_reversed: Flag = choice(False, "Its sign is the opposite of `gyro.sign`")
    gyro_silent_from_s: Number | None = setting(
        None, 0, 1e6, "When it stops answering", unset="never")
    fix_rate_hz: Number | None = setting(
        None, 0.01, 50, "How often a localiser sends a fix", unset="no localiser")
    fix_delay_s: Number = setting(0, 0, 60, "How late each fix arrives")
    fix_sigma_m: Number = setting(0, 0, 10, "The standard deviation of a fix's x, and of its y")
    fix_sigma_deg: Number = setting(0, 0, 90, "Likewise for its heading")
    fix_correlation_s: Number = setting(
        0, 0, 1000, "Half of the variance wanders with this time constant")
    fix_jump_m: Number = setting(
        0, 0, 100, "About every 10 s, the fixes are this far off for 0.3 s")
    fix_jump_deg: Number = setting(0, 0, 180, "Likewise for their heading")
    marker_x_m: Number | None = setting(
        None, -1e9, 1e9, "Where a dock's marker is on the map", unset="no marker")
    marker_y_m: Number = setting(0, -1e9, 1e9, "Likewise")
    marker_deg: Number = setting(0, -360, 360, "The marker's heading on the map")
    marker_view_deg: Number = setting(
        35, 1, 180, "The sensor sees a marker up to this far to either side")
    marker_range_m: Number = setting(4, 0.01, 10, "The sensor's range")
    marker_rate_hz: Number = setting(15, 0.1, 50, "Sightings a second")
    marker_delay_s: Number = setting(0.08, 0, 60, "How late each sighting arrives")
    marker_sigma_share: Number = setting(
        0, 0, 0.5, "The standard deviation of a sighting's x and y, as a share of the range")
    marker_sigma_deg: Number = setting(0, 0, 90, "Likewise for its heading")
    marker_correlation_s: Number = setting(
        0, 0, 1000, "Half of the variance wanders with this time constant")
    seed: Whole = setting(0, 0, 2**32, "Chooses the noise of the gyro, the fixes and the marker")


class Sections(Model):
    robot: RobotSection = Field(default_factory=RobotSection)
    limits: LimitsSection = Field(default_factory=LimitsSection)
    corner: CornerSection = Field(default_factory=CornerSection)
    loop: LoopSection = Field(default_factory=LoopSection)
    safety: SafetySection = Field(default_factory=SafetySection)
    history: HistorySection = Field(default_factory=HistorySection)
    fixes: FixesSection = Field(default_factory=FixesSection)
    goal: GoalSection = Field(default_factory=GoalSection)
    dock: DockSection = Field(default_factory=DockSection)
    gyro: GyroSection = Field(default_factory=GyroSection)
    motor: MotorSection = Field(default_factory=MotorSection)
    pwm: PwmSection = Field(default_factory=PwmSection)
    sim: SimSection = Field(default_factory=SimSection)
# fmt: on
