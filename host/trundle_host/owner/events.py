"""What the robot reports, in SI units on the map. Each `time_s` is on the clock of `Robot.now`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from trundle import codes, layouts, status_codes
from trundle.drivers import driver_class
from trundle_host.errors import TrundleError
from trundle_host.log import Status
from trundle_host.model.corners import Corner
from trundle_host.model.entries import (
    bit_names,
    fault_names,
    held_names,
    warning_names,
)
from trundle_host.model.fixes import sigma_m_of
from trundle_host.model.footprint import Footprint
from trundle_host.model.learnt import Learnt
from trundle_host.model.route import Node, Point, Pose
from trundle_host.model.route_state import Progress
from trundle_host.wire.session import RESET_CAUSES

_STATES = layouts.names("STATE_")
_STOP_INPUTS = {codes.EMERGENCY_PIN: "emergency", codes.PROTECTIVE_PIN: "protective"}
_TIMINGS = {
    status_codes.TIMING_POLLED: "polled",
    status_codes.TIMING_INTERRUPT: "interrupt",
    status_codes.TIMING_WRONG_REGISTERS: "wrong_registers",
}
WRONG_REGISTERS = (
    "the chip's registers failed their check, so the tick is polled, and not an interrupt"
)
_DRIVERS = {
    driver_class(name).CODE: name
    for name in ("trundle", "roboclaw", "zlac8015d", "hoverboard", "pwm")
}
_PINS = sum(_STOP_INPUTS)
_ABOUT_TO_MOVE = (
    codes.STATE_DRIVING,
    codes.STATE_TURNING,
    codes.STATE_JOGGING,
    codes.STATE_DOCKING,
    codes.STATE_UNDOCKING,
)
_DOCK_STAGES = layouts.names("DOCK_") | {codes.DOCK_NONE: None}
_LIMITS = ("speed_limit_um_s", "accel_um_s2", "brake_um_s2", "lateral_um_s2")
_NO_ROUTE = Progress()
_TROUBLES = {
    status_codes.TROUBLE_MISSING: "its configuration is missing",
    status_codes.TROUBLE_DAMAGED: "its configuration is damaged",
    status_codes.TROUBLE_VERSION: "its configuration is for another version of Trundle",
    status_codes.TROUBLE_UNUSABLE: "its configuration asks for more memory or hardware than it has",
}


@dataclass(frozen=True)
class State:
    """The robot's state in one tick."""

    time_s: float
    activity: str  # idle, driving, turning, arrived, paused, protective_stop, docking, fault…
    faults: tuple[str, ...]
    pose: Pose  # corrected by fixes
    odometry: Pose  # by the wheels alone: it drifts, but never jumps
    v_m_s: float  # as commanded
    w_rad_s: float
    path_error_m: float  # positive to the left
    counts: tuple[int, int]  # as the two counters read, before any swap or sign
    motor_heard: bool
    stop_inputs: tuple[str, ...]  # emergency, protective: the pins that ask for a stop
    gyro_urad: int | None = None  # the gyro's own angle, modulo 2^30, if it sent one in this tick
    held: tuple[str, ...] = ()  # pause, protective_stop: the stops that hold until `resume`
    stops: int = 0  # rises with every stop, whoever asked for it
    at_rest: bool = True  # no motion is commanded, and none is about to be
    measured_v_m_s: float = 0.0  # by the encoders
    measured_w_rad_s: float = 0.0  # by the gyro, or else the encoders
    sigma_m: float = 0.0  # the standard deviation of `pose`, where it is largest; at most 100
    sigma_rad: float = 0.0
    warnings: tuple[str, ...] = ()  # such as gyro_silent or wheel_slip; they stop nothing
    last_index: int = -1  # of the last node passed
    last_node: str | None = None  # its id, or else its index
    next_node: str | None = None
    distance_left_m: float | None = None  # along the route's edges; None without a route
    along_m: float | None = None  # how far the robot is along the edge from `last_node`
    holding: bool = False  # it stands at a node's hold, until `release`
    monotonic_s: float = 0.0  # `time_s` on the clock of `Robot.monotonic`
    learnt: Learnt | None = None  # the robot's sizes and more, once fixes or a gyro have taught any
    warning_field: bool = False  # the input for a scanner's warning field is open
    speed_cap_m_s: float | None = None  # from `limit_speed` or that field, whichever is lower
    dock: str | None = None  # entering, docked, leaving, inside or left, until it drives otherwise
    motor_outputs: tuple[int, int] = (0, 0)  # as sent: counts a second, or duties in 10,000ths

    @classmethod
    def of(
        cls,
        tick: Mapping[str, int],
        time_s: float,
        origin_m: Point,
        odometry_um: tuple[int, int],
        monotonic_s: float = 0.0,
        stops: int = 0,
        progress: Progress = _NO_ROUTE,
        learnt: Learnt | None = None,
        speed_cap_m_s: float | None = None,
    ) -> Self:
        def pose(x_um: int, y_um: int, heading_urad: int) -> Pose:
            return Pose(x_um / 1e6 + origin_m[0], y_um / 1e6 + origin_m[1], heading_urad / 1e6)

        if tick["dock"]:
            progress = progress._replace(distance_left_m=tick["to_next_um"] / 1e6)
        return cls(
            time_s,
            _STATES.get(tick["state"], "unknown"),
            fault_names(tick["faults"]),
            pose(tick["x_um"], tick["y_um"], tick["heading_urad"]),
            pose(*odometry_um, tick["odom_heading_urad"]),
            tick["v_um_s"] / 1e6,
            tick["w_urad_s"] / 1e6,
            tick["path_error_um"] / 1e6,
            (tick["left"], tick["right"]),
            bool(tick["flags"] & codes.MOTOR_HEARD),
            bit_names(tick["flags"] & _PINS, _STOP_INPUTS),
            tick["gyro_urad"] if tick["flags"] & codes.GYRO_HEARD else None,
            held_names(tick["held"]),
            stops,
            not (tick["v_um_s"] or tick["w_urad_s"] or tick["state"] in _ABOUT_TO_MOVE),
            tick["measured_mm_s"] / 1e3,
            tick["measured_mrad_s"] / 1e3,
            sigma_m_of(tick["sigma_100um"]),
            tick["sigma_100urad"] / 1e4,
            warning_names(tick["warnings"]),
            *progress,
            tick["at_node"] == codes.AT_NODE_HOLD,
            monotonic_s,
            learnt,
            bool(tick["flags"] & codes.SLOW_PIN),
            speed_cap_m_s,
            _DOCK_STAGES.get(tick["dock"]),
            (tick["left_counts_s"], tick["right_counts_s"]),
        )


@dataclass(frozen=True)
class Health:
    """The board's status, renewed every second."""

    board: str
    core_revision: int
    reset_cause: str  # power, pin, watchdog, soft, sleep or unknown
    trouble: str | None  # why it stands still and takes no command
    has_ulab: bool
    pose_known: bool  # it has been told where it is, since it was reset
    program_running: bool
    battery_v: float | None
    motor_errors: int  # the controller's own bits
    motor_warnings: int
    top_counts_s: int | None  # the most that its speed loop is set up for
    bad_frames: int
    resends: int
    lost_ticks: int
    overruns: int
    worst_tick_s: float
    motor_driver: str | None = None  # the flashed one, unless it is your own
    motor_setup: int = 0  # what the driver has found wrong: the SETUP bits of `drivers.base`
    expects_fixes: bool = False  # it stops with position_lost if they fail
    speed_limit_m_s: float | None = None  # as `limit_speed` has set it
    accel_m_s2: float | None = None  # these three as `limit_acceleration` has lowered them
    brake_m_s2: float | None = None
    lateral_m_s2: float | None = None
    footprint: Footprint | None = None  # with the four sizes that `set_footprint` has given it
    timing: str = "polled"  # what starts a tick: interrupt, polled, or wrong_registers (polled too)

    @classmethod
    def of(cls, status: Status) -> Self:
        words = status.words
        speed_limit_m_s, accel_m_s2, brake_m_s2, lateral_m_s2 = (
            words[name] / 1e6 if words.get(name, 0) > 0 else None for name in _LIMITS
        )
        return cls(
            status.board,
            words["core_revision"],
            RESET_CAUSES.get(words["reset_cause"], "unknown"),
            _TROUBLES.get(words["trouble"]),
            bool(words["ulab"]),
            bool(words["pose_known"]),
            bool(words["program"]),
            words["battery_mv"] / 1e3 or None,
            words["motor_status"],
            words["motor_warnings"],
            None if words["top_counts_s"] < 0 else words["top_counts_s"],
            words["bad_frames"],
            words["resends"],
            words["lost_ticks"],
            words["overruns"],
            words["worst_tick_us"] / 1e6,
            _DRIVERS.get(words.get("motor_driver", 0)),
            words.get("motor_setup", 0),
            bool(words.get("expects_fixes")),
            speed_limit_m_s,
            accel_m_s2,
            brake_m_s2,
            lateral_m_s2,
            Footprint.of_load(words),
            _TIMINGS.get(words.get("timing", status_codes.TIMING_POLLED), "unknown"),
        )

    def require_configured(self, where: str) -> None:
        """Raises if the board has no usable configuration. `where` names it in the message."""
        if self.trouble:
            raise TrundleError(
                f"{where}: the robot stands still, as {self.trouble}; run `trundle flash`"
            )


@dataclass(frozen=True)
class Outlook:
    """Where the robot is going, and who commands it."""

    passed: Node | None = None  # the last node passed; it and `ahead` are as the board gets them
    ahead: tuple[Node, ...] = ()  # the next 100 at most, with the points that curves and maps add
    destination: str | None = None  # the id of the route's last node, or else its index
    commander: str | None = None  # the program that is in command
    stopped_by: str | None = None  # the program that asked for the latest stop, while that holds


@dataclass(frozen=True)
class NodePassed:
    """The robot is level with a node, or at the middle of its corner.

    At a node with a heading, a wait or a hold, it stands there and faces the right way.
    """

    time_s: float
    node: str  # its id, or else its index
    index: int


@dataclass(frozen=True)
class CornerDecided:
    """A corner has been planned. A later event for the same node supersedes this one."""

    time_s: float
    corner: Corner


@dataclass(frozen=True)
class Arrived:
    """The wheels are at rest, within the tolerance of the last node or of the dock."""

    time_s: float
    node: str  # its id, or else its index; or "dock" or "undock"
    error_m: float  # by the robot's own reckoning
    error_rad: float  # the robot's heading less the goal's; NaN if a dock's report was missed


@dataclass(frozen=True)
class Fault:
    """A fault has latched."""

    time_s: float
    name: str


@dataclass(frozen=True)
class FixJudged:
    """What became of a fix. Its residual is the fix less the robot's pose at that stamp."""

    time_s: float
    stamp_s: float
    status: str  # accepted, outlier, too_old, too_new, gap or empty
    residual: Pose


@dataclass(frozen=True)
class SightingJudged:
    """What became of a sighting of a dock's marker, and how far it was from the expected one."""

    time_s: float
    stamp_s: float
    status: str  # accepted, outlier, repeated, too_old, too_new, gap or empty
    off_m: float
    off_rad: float


@dataclass(frozen=True)
class Drift:
    """How fast odometry goes wrong, as the fixes show it."""

    time_s: float
    m_per_m: float
    rad_per_turn: float
    warnings: tuple[str, ...]  # drift_per_metre, drift_per_turn


Event = NodePassed | CornerDecided | Arrived | Fault | FixJudged | SightingJudged | Drift


class Faulted(TrundleError):
    """The robot is stopped by the faults named in `faults`."""

    def __init__(self, faults: tuple[str, ...]) -> None:
        self.faults = faults
        super().__init__(f"the robot is stopped by a fault: {', '.join(faults)}")
