"""The control core: a pure function of time, counts and commands that allocates nothing.

counts → estimator → guard → pilot (smoother, follower, limiter) → wheel speeds
"""

from trundle import codes
from trundle.codes import COUNTS_VALID, MODE_DRIVE, MODE_OBSERVE
from trundle.commands import Commands
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import clamp, wrap_diff
from trundle.generated import events
from trundle.motion.guard import ENCODER_FAULTS, Guard
from trundle.motion.pilot import Pilot
from trundle.motion.stops import Stops
from trundle.motion.wheels import Wheels
from trundle.outbox import Outbox
from trundle.poses.estimator import Estimator

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.config import Config

_MOST_PUT_OFF = const(2)
_LONGEST_TICK_US = const(1_000_000)


class Core:
    """A `tick` answers in the outbox and in the attributes that `layouts.OUTPUTS` names."""

    def __init__(
        self, config: "Config", mode: int, x_um: int, y_um: int, heading_urad: int, latches: int
    ) -> None:
        """`latches` are the faults and the stops that it takes over from the core before."""
        self.config = config
        self.mode = mode
        self.outbox = Outbox()
        self.estimator = Estimator(config, x_um, y_um, heading_urad, mode != MODE_OBSERVE)
        self.pilot = Pilot(config, self.estimator, self.outbox)
        self.guard = Guard(config, self.pilot, self.outbox, latches & codes.ALL_FAULTS)
        self.stops_held = Stops(latches)
        self.commands = Commands(self.pilot, self.guard, self.stops_held, mode)
        self.wheels = Wheels(config)
        self.last_us = -1
        self.put_off = 0  # ticks in a row that the smoother has had to wait
        self.measured_mm_s = self.measured_mrad_s = 0
        self.sigma_100um = self.sigma_100urad = self.warnings = 0
        self._answer()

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
        sighted = flags & COUNTS_VALID != 0
        if not sighted:
            estimator.wait(now_us)
        elif self.config.swap_encoders:
            estimator.update(now_us, right, left)
        else:
            estimator.update(now_us, left, right)
        # The estimator's jobs take the smoother's turn, but not for ever.
        busy = estimator.busy
        stops = self.stops_held
        stops.watch_pins(flags)
        if length:
            self._obey(command, length, flags)
            busy = busy or command[0] == codes.FIX
        put_off = self.put_off = self.put_off + 1 if busy and self.put_off < _MOST_PUT_OFF else 0

        pilot = self.pilot
        if self.mode == MODE_DRIVE:
            guard = self.guard
            guard.watch(flags, dt_us)
            faults = guard.faults
            pilot.limiter.brake_hard(stops.held & codes.HELD_PROTECTIVE != 0)
            if faults or stops.held:
                pilot.hold()
                if faults & codes.FAULT_EMERGENCY_STOP:
                    pilot.limiter.cut()
                if faults & ENCODER_FAULTS:
                    sighted = False
            pilot.drive(dt_us, not put_off, sighted)
        else:
            pilot.preview()
        self._answer()

    def latches(self) -> int:
        return self.faults | self.stops_held.latches()

    def _obey(self, command: "Sequence[int]", length: int, flags: int) -> None:
        why = self.commands.apply(command, length, flags)
        if why != codes.ACCEPTED:
            events.refused(self.outbox, command[0], why)

    def _answer(self) -> None:
        pilot = self.pilot
        limiter = pilot.limiter
        state = pilot.activity
        braking = codes.BRAKE_NORMAL
        self.held = self.stops_held.held
        self.stops = self.stops_held.count
        if self.held & codes.HELD_PROTECTIVE:
            state = codes.STATE_PROTECTIVE_STOP
            braking = codes.BRAKE_HARD
        faults = self.faults = self.guard.faults
        if faults:
            state = codes.STATE_FAULT
            if faults & codes.FAULT_EMERGENCY_STOP:
                braking = codes.BRAKE_CUT
        elif pilot.follower.turn_sense and state == codes.STATE_DRIVING:
            state = codes.STATE_TURNING
        self.state = state
        self.braking = braking
        self.at_rest = pilot.at_rest

        v_um_s = self.v_um_s = limiter.v_um_s
        self.w_urad_s = limiter.w_urad_s
        wheels = self.wheels
        wheels.turn(v_um_s - limiter.rim_um_s, v_um_s + limiter.rim_um_s)
        if self.config.swap_motors:
            self.left_counts_s, self.right_counts_s = wheels.right_counts_s, wheels.left_counts_s
        else:
            self.left_counts_s, self.right_counts_s = wheels.left_counts_s, wheels.right_counts_s

        pose = self.estimator
        self.x_um = pose.x_um
        self.y_um = pose.y_um
        self.heading_urad = pose.heading_urad
        odometry = pose.odometry
        self.odom_x_um = odometry.x_um
        self.odom_y_um = odometry.y_um
        self.odom_heading_urad = odometry.heading_urad
        self.segment = pilot.path.head.serial
        self.path_error_um = pilot.path_error_um
