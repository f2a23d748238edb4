"""How the board is doing: the status record, and the LED."""

from array import array

from trundle import codes, setup
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import wrap_add
from trundle.link import wire
from trundle.link.inbox import NO_SESSION
from trundle.link.packing import STATUS_COUNT, TICK_SIZE, Status
from trundle.link.telemetry import UNASKED

if TYPE_CHECKING:
    from trundle.link.inbox import Inbox
    from trundle.link.telemetry import Telemetry
    from trundle.loop_state import LoopState

BEAT_US = const(125_000)

# The LED over the eight beats of a second.
_STANDING = const(0b0000_0001)
_MOVING = const(0b1111_1111)
_FAULTED = const(0b0101_0101)
_UNCONFIGURED = const(0b0000_0101)


class Health:
    def __init__(self, state: "LoopState", inbox: "Inbox", telemetry: "Telemetry") -> None:
        self._state = state
        self._inbox = inbox
        self._telemetry = telemetry
        self._name = bytes(state.board.name.encode())
        self._layout = array("i", (TICK_SIZE, STATUS_COUNT))
        self._status = Status()
        self._beat = 0
        self._lit = -1
        self._boot_id = NO_SESSION
        self._ulab = int(setup.has_ulab())
        self.trouble = 0
        self.flashed = array("i")  # the configuration in the board's file
        self.origin_x_m = 0  # The origin of the board's frame on the host's map. It is only stored.
        self.origin_y_m = 0
        self.run_open = False  # The host program that gave the settings has not closed its run.
        self.overruns = 0
        self.worst_tick_us = 0
        self.jitter_us = 0  # The most that an interval has differed from the period.
        self._battery_mv = int(state.board.battery_mv())

    def note_start(self, trouble: int) -> None:
        """The loop has read the board's file, and built a core from it unless there is trouble."""
        self.trouble = trouble
        self.flashed = self._state.running

    def note_tick(self, tick_us: int) -> None:
        if tick_us > self.worst_tick_us:
            self.worst_tick_us = tick_us

    def note_run(self, x_m: int, y_m: int, run_open: bool) -> None:
        self.run_open = run_open
        self.origin_x_m = x_m
        self.origin_y_m = y_m

    def note_interval(self, interval_us: int) -> None:
        """The time from the start of one tick to the start of the next."""
        period_us = self._state.period_us
        self.jitter_us = max(self.jitter_us, abs(interval_us - period_us))
        if interval_us > period_us * 3 // 2:
            self.overruns = wrap_add(self.overruns, 1)

    def beat(self) -> bool:
        """Set the LED and read the battery. Returns whether it is time for a `report`."""
        core = self._state.core
        if self.trouble or core is None:
            pattern = _UNCONFIGURED
        elif core.faults:
            pattern = _FAULTED
        else:
            pattern = _STANDING if core.at_rest else _MOVING
        self._beat = (self._beat + 1) & 7
        lit = pattern >> self._beat & 1
        if lit != self._lit:
            self._lit = lit
            self._state.board.show(lit)
        self._battery_mv = int(self._state.board.battery_mv())
        return not self._beat and self._state.replayer is None

    def greet(self) -> None:
        telemetry = self._telemetry
        running = self._state.running
        telemetry.words(wire.RECORD_LAYOUT, UNASKED, self._layout, len(self._layout))
        telemetry.words(wire.RECORD_CONFIG, UNASKED, self.flashed, len(self.flashed))
        telemetry.words(wire.RECORD_RUNNING, UNASKED, running, len(running))
        if self._boot_id == NO_SESSION:
            # A board cannot draw a random number, so it takes the first host's random session.
            self._boot_id = self._inbox.session
        self.report()

    def report(self) -> None:
        state = self._state
        status = self._status
        status.session = self._inbox.session
        status.core_revision = codes.CORE_REVISION
        status.frame_bytes = state.board.frame_bytes
        status.reset_cause = state.board.reset_cause
        status.trouble = self.trouble
        status.ulab = self._ulab
        status.program = state.program is not None
        status.timing = state.timing
        status.run_open = self.run_open
        if state.core is not None:
            pilot = state.core.pilot
            status.pose_known = pilot.estimate.pose_known
            status.expects_fixes = pilot.estimate.expects_fixes
            status.speed_limit_um_s = pilot.speed_limit_um_s
            status.accel_um_s2 = pilot.accel_um_s2
            status.brake_um_s2 = pilot.brake_um_s2
            status.lateral_um_s2 = pilot.lateral_um_s2
            footprint = pilot.route.footprint
            status.footprint_um = footprint.radius_um
            status.front_um = footprint.front_um
            status.back_um = footprint.back_um
            status.width_um = footprint.width_um
        status.origin_x_m = self.origin_x_m
        status.origin_y_m = self.origin_y_m
        if state.driver is not None:
            status.motor_status = state.driver.status
            status.motor_warnings = state.driver.warnings
            status.battery_mv = self._battery_mv or state.driver.battery_mv
            status.top_counts_s = state.driver.top_counts_s
        if state.flashed_driver is not None:
            status.motor_driver = state.flashed_driver.CODE
            status.motor_setup = state.flashed_driver.setup_errors
        status.bad_frames = self._inbox.bad_frames
        status.resends = self._inbox.resends
        status.lost_ticks = self._telemetry.lost_ticks
        status.overruns = self.overruns
        status.worst_tick_us = self.worst_tick_us
        status.boot_id = self._boot_id
        status.cores = state.cores
        self._telemetry.status(status, self._name)
