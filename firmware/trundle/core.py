"""The control core: a pure function of time, counts and commands that allocates nothing.

counts → estimator → estimate → guard → pilot (smoother, follower, limiter) → wheel speeds
"""

from trundle import codes
from trundle.codes import COARSE_SIGMA_STEP, COUNTS_VALID, FINE_SIGMAS, MODE_DRIVE, MODE_OBSERVE
from trundle.commands import Commands
from trundle.compat import TYPE_CHECKING, const
from trundle.estimate.estimator import Estimator
from trundle.fixed import clamp, wrap_diff
from trundle.generated import events
from trundle.motion.guard import ENCODER_FAULTS, Guard
from trundle.motion.pilot import Pilot
from trundle.motion.stops import Stops
from trundle.motion.wheels import Wheel
from trundle.outbox import Outbox

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.config import Config
    from trundle.motion.wheel_loop import WheelLoop

_MOST_DEFERRED_TICKS = const(2)
_US_FOR_EACH_JOB = const(10_000)  # A slower loop does more of the filter's jobs in each tick.
_NOTABLE_LAG_US = const(50_000)  # A lag this far above the setting gives a warning.
_LONGEST_TICK_US = const(1_000_000)


def make_wheel_loop(config: "Config", pilot: Pilot, guard: Guard) -> "WheelLoop | None":
    """A board keeps code in RAM, so only a robot with bare motors imports it."""
    if not config.wheel_loop:
        return None
    from trundle.motion.wheel_loop import WheelLoop

    return WheelLoop(config, pilot, guard)


class Core:
    """A `tick` leaves its events in `outbox`, and sets the attributes in `layouts.OUTPUTS`."""

    def __init__(
        self, config: "Config", mode: int, x_um: int, y_um: int, heading_urad: int, latches: int
    ) -> None:
        """`latches` holds the faults and the stops that are taken over from the previous core."""
        self.config = config
        self.mode = mode
        self.outbox = Outbox()
        self.estimator = Estimator(config, x_um, y_um, heading_urad, mode != MODE_OBSERVE)
        self.estimate = self.estimator.estimate
        self.pilot = Pilot(config, self.estimate, self.outbox)
        faults = latches & codes.FIRST_FAULTS
        self.guard = Guard(config, self.pilot, self.estimate, self.outbox, faults)
        self.stop_latches = Stops(latches, config.auto_resume_ms)
        self.commands = Commands(self.estimator, self.pilot, self.guard, self.stop_latches, mode)
        self.left = Wheel(config, config.diameter_left_nm, config.motor_sign_left)
        self.right = Wheel(config, config.diameter_right_nm, config.motor_sign_right)
        self.wheel_loop = make_wheel_loop(config, self.pilot, self.guard)
        self.last_us = -1
        self.deferred_ticks = 0  # The number of ticks in a row that the smoother has waited.
        self._filter_jobs = max(config.period_us // _US_FOR_EACH_JOB, 1)
        self._filter_deferred_ticks = 0
        self._set_outputs(0)

    def tick(
        self,
        now_us: int,
        left: int,
        right: int,
        flags: int,
        command: "Sequence[int]",
        length: int,
        gyro_urad: int = 0,
    ) -> None:
        """`command` holds a code and its words, `length` of them in all; 0 for no command."""
        self.outbox.size = 0
        last_us = self.last_us
        self.last_us = now_us
        if last_us < 0:
            dt_us = self.config.period_us
        else:
            dt_us = clamp(wrap_diff(now_us, last_us), 0, _LONGEST_TICK_US)

        estimator = self.estimator
        pilot = self.pilot
        guard = self.guard
        if self.config.gyro_driver:
            limiter = pilot.limiter
            stands = not (limiter.v_um_s or limiter.w_urad_s or guard.open_loop)
            estimator.read_gyro(flags, gyro_urad, dt_us, stands)
        encoders_valid = flags & COUNTS_VALID != 0
        if not encoders_valid:
            estimator.wait(now_us)
        elif self.config.swap_encoders:
            estimator.update(now_us, right, left)
        else:
            estimator.update(now_us, left, right)
        # A tick has time for one long job. The estimator's comes first, but the smoother must not
        # starve, so it waits only a few ticks.
        busy = estimator.busy
        stops = self.stop_latches
        stops.watch_pins(flags)
        if (flags & codes.SLOW_PIN != 0) != pilot.warned:
            pilot.warn(not pilot.warned)
        if length:
            self._apply_command(command, length, flags)
            busy = busy or command[0] == codes.FIX or command[0] == codes.SIGHT
        may_plan = not busy or self.deferred_ticks >= _MOST_DEFERRED_TICKS
        self.deferred_ticks = 0 if may_plan else self.deferred_ticks + 1

        planning_jobs = pilot.planner.jobs
        if self.mode == MODE_DRIVE:
            if stops.ends_by_itself and not guard.faults:
                stops.count_clear_time(dt_us)
            yielded = pilot.yields
            pilot.yields = stops.ends_by_itself
            if (length or (yielded and not stops.held)) and pilot.at_rest:
                pilot.note_rest()
            guard.watch(flags, dt_us)
            if self.wheel_loop is not None:
                self.wheel_loop.watch(encoders_valid, dt_us)
            if pilot.at_rest and guard.has_just_reviewed():
                estimator.forget_slip()  # Fixes that move a robot at rest say nothing of slip.
            faults = guard.faults
            pilot.limiter.brake_hard(stops.held & codes.HELD_PROTECTIVE != 0)
            if pilot.yields and not faults:
                pilot.give_way()
            elif faults or stops.held:
                pilot.pause()
                if faults:
                    pilot.lag_meter.abandon()
                if faults & codes.FAULT_EMERGENCY_STOP:
                    pilot.limiter.cut()
                if faults & ENCODER_FAULTS:
                    encoders_valid = False
                    self.left.forget_stalls()
                    self.right.forget_stalls()
            pilot.drive(dt_us, may_plan, encoders_valid)
        else:
            pilot.preview()
        if pilot.blocked:
            guard.trip(codes.FAULT_ROUTE_BLOCKED, pilot.planner.smoother.node.first)
        if estimator.marker.active:
            self._after_docking_step()
        if guard.tripped:
            guard.tripped = False
            estimator.note_fault()
        self._run_filter(busy or pilot.planner.jobs != planning_jobs)
        self._set_outputs(dt_us)

    def _after_docking_step(self) -> None:
        docker = self.pilot.docker
        marker = self.estimator.marker
        if docker.fault:
            self.guard.trip(docker.fault, docker.fault_detail)
            docker.fault = 0
            if docker.stage == codes.DOCK_ENTERING:
                marker.restart()  # Whoever clears the fault may have moved the robot or the marker.
        marker.active = docker.under_way

    def _run_filter(self, busy: bool) -> None:
        """The filter gives way to the tick's other long job, unless it is falling behind."""
        jobs = self._filter_jobs
        behind = self._filter_deferred_ticks > _MOST_DEFERRED_TICKS
        if busy and not behind and self.estimator.fusion.fixes.count < 2:
            jobs -= 1
        self._filter_deferred_ticks = 0 if jobs else self._filter_deferred_ticks + 1
        while jobs and self.estimator.work(self.outbox):
            jobs -= 1

    def latches(self) -> int:
        """The faults and the stops, packed for the constructor of the next core."""
        return self.faults & codes.FIRST_FAULTS | self.stop_latches.latches()

    def _apply_command(self, command: "Sequence[int]", length: int, flags: int) -> None:
        why = self.commands.apply(command, length, flags)
        if why != codes.ACCEPTED:
            events.refused(self.outbox, command[0], why)

    def _set_outputs(self, dt_us: int) -> None:
        pilot = self.pilot
        limiter = pilot.limiter
        docker = pilot.docker
        state = pilot.activity
        braking = codes.BRAKE_NORMAL
        self.held = self.stop_latches.held
        self.stops = self.stop_latches.count
        if self.held & codes.HELD_PROTECTIVE:
            state = codes.STATE_PROTECTIVE_STOP
            braking = codes.BRAKE_HARD
        faults = self.faults = self.guard.faults
        if faults:
            state = codes.STATE_FAULT
            if faults & codes.FAULT_EMERGENCY_STOP:
                braking = codes.BRAKE_CUT
        elif pilot.at_node == codes.AT_NODE_HOLD and state == codes.STATE_DRIVING:
            state = codes.STATE_PAUSED
        elif pilot.follower.turn_sense and state == codes.STATE_DRIVING:
            state = codes.STATE_TURNING
        elif docker.under_way and state == codes.STATE_DRIVING:
            is_leaving = docker.stage == codes.DOCK_LEAVING
            state = codes.STATE_UNDOCKING if is_leaving else codes.STATE_DOCKING
        self.state = state
        self.braking = braking
        self.at_rest = pilot.at_rest

        v_um_s = self.v_um_s = limiter.v_um_s
        self.w_urad_s = limiter.w_urad_s
        estimate = self.estimate
        wheel_loop = self.wheel_loop
        if wheel_loop is None:
            self.left.turn(v_um_s - limiter.rim_um_s, estimate.left_um, dt_us)
            self.right.turn(v_um_s + limiter.rim_um_s, estimate.right_um, dt_us)
            left, right = self.left.counts_s, self.right.counts_s
        else:  # With bare motors, the outputs for the wheels' speeds carry duties instead.
            if self.mode == MODE_DRIVE:
                wheel_loop.turn(bool(self.faults or self.held & codes.HELD_PROTECTIVE), dt_us)
            left = wheel_loop.left_duty * self.config.motor_sign_left
            right = wheel_loop.right_duty * self.config.motor_sign_right
        if self.config.swap_motors:
            self.left_counts_s, self.right_counts_s = right, left
        else:
            self.left_counts_s, self.right_counts_s = left, right

        self.measured_mm_s = (estimate.v_um_s + 500) // 1000
        self.measured_mrad_s = (estimate.w_urad_s + 500) // 1000
        self.warnings = estimate.warnings
        if pilot.lag.lag_us > self.config.motor_lag_us + _NOTABLE_LAG_US:
            self.warnings |= codes.WARNING_MOTOR_LAG
        self.x_um = estimate.x_um
        self.y_um = estimate.y_um
        self.heading_urad = estimate.heading_urad
        sigma_100um = (estimate.sigma_um + 50) // 100
        if sigma_100um > FINE_SIGMAS:
            sigma_100um = FINE_SIGMAS - (FINE_SIGMAS - sigma_100um) // COARSE_SIGMA_STEP
        self.sigma_100um = sigma_100um
        self.sigma_100urad = (estimate.sigma_urad + 50) // 100
        odometry = self.estimator.odometry
        self.odom_x_um = odometry.x_um
        self.odom_y_um = odometry.y_um
        self.odom_heading_urad = odometry.heading_urad
        self.segment = pilot.path.head.serial
        self.path_error_um = pilot.path_error_um
        self.to_next_um = pilot.progress.to_next_um
        self.dock = docker.stage
        if docker.stage:
            self.to_next_um = docker.distance_um
        self.at_node = pilot.at_node
