"""Watches for everything that must stop the robot, and latches it by name.

Range budget: a window has at most 100 ticks of 3 m/s, and timers stop at 100 s or their limit.
"""

from trundle import codes
from trundle.codes import COUNTS_VALID
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, TURN_URAD, larger_size, mul_micro, muldiv
from trundle.generated import events
from trundle.motion.wheel_watch import WheelWatch

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.motion.pilot import Pilot
    from trundle.outbox import Outbox
    from trundle.poses.estimator import Estimator

ENCODER_FAULTS = (
    codes.FAULT_ENCODER_FROZEN | codes.FAULT_ENCODER_REVERSED | codes.FAULT_ENCODER_JUMP
)
LEFT = const(1)  # the detail of a wheel's fault
RIGHT = const(2)

_ANSWERED = codes.COUNTS_VALID | codes.MOTOR_HEARD
_HEALTHY = _ANSWERED | codes.HOST_HEARD
_LINKS_AND_PINS = _HEALTHY | codes.EMERGENCY_PIN
_WINDOW_US = const(100_000)
_WINDOW_TICKS = const(100)  # so that the sums stay small ints, however short the ticks
_SLIP_URAD = const(800_000)  # of the wheels' turn against the gyro's
_PATIENCE_US = const(10_000_000)
_SETBACK_UM = const(500_000)  # that a fix may put the robot back by
_LONG_US = const(100_000_000)  # timers stop here


class Guard:
    def __init__(self, config: "Config", pilot: "Pilot", outbox: "Outbox", faults: int) -> None:
        self.config = config
        self.pilot = pilot
        self.estimator: Estimator = pilot.estimator
        self.outbox = outbox
        self.faults = faults
        self.host_quiet_us = self.motor_quiet_us = 0
        self.counted = False  # in this window
        self.excused_um = 0  # the path error that a person has seen and cleared
        self.left = WheelWatch(self.estimator.odometry.count_um)
        self.right = WheelWatch(self.estimator.odometry.count_um)
        spin_urad_s = pilot.speeds.spin_urad_s
        turn_ms = muldiv(TURN_URAD, MICRO, spin_urad_s) // 1000
        turn_ms += muldiv(spin_urad_s, MICRO, config.turn_accel_urad_s2) // 500
        self.patience_ms = _PATIENCE_US // 1000 + 2 * turn_ms
        self.serial = self.furthest_um = self.stuck_ms = 0
        self._start_window()

    def trip(self, fault: int, detail: int) -> None:
        if fault and not self.faults & fault:
            self.faults |= fault
            self.estimator.preserve = True
            events.fault(self.outbox, fault, detail)

    def clear(self) -> None:
        self.faults = 0
        self.estimator.preserve = False
        self.estimator.reset_fix_counters()
        self.excused_um = min(abs(self.pilot.path_error_um), 2 * self.config.max_path_error_um)
        self.estimator.odometry.gyro.slip_urad = self.stuck_ms = 0
        self.left.restart()
        self.right.restart()
        self.left.moved_um = self.right.moved_um = 0
        self._start_window()

    def watch(self, flags: int, dt_us: int) -> None:
        """Judge the tick that has just gone by."""
        pilot = self.pilot
        config = self.config
        if flags & _LINKS_AND_PINS != _HEALTHY:
            self._watch_links(flags, dt_us)
        else:
            self.host_quiet_us = self.motor_quiet_us = 0

        limiter = pilot.limiter
        self.speeds_um_s += limiter.v_um_s
        self.rims_um_s += limiter.rim_um_s
        self.ticks += 1
        self.window_us += dt_us
        if flags & COUNTS_VALID:
            self.counted = True
            odometry = self.estimator.odometry
            if odometry.jumped:
                wheel = LEFT if abs(odometry.left_um) > abs(odometry.right_um) else RIGHT
                self.trip(codes.FAULT_ENCODER_JUMP, wheel)
            else:
                self.left.moved_um += odometry.left_um
                self.right.moved_um += odometry.right_um
        if self.window_us >= _WINDOW_US or self.ticks >= _WINDOW_TICKS:
            self._review()

        if pilot.at_rest:
            return  # a slow tick or a path error endangers nobody
        if pilot.missed:
            self.trip(codes.FAULT_GOAL_MISSED, pilot.arrival.error_um)
        if self.estimator.filter.slip.slip_um:
            self.trip(codes.FAULT_SLIP, self.estimator.filter.slip.slip_um)
        if dt_us >= config.overrun_us:
            self.trip(codes.FAULT_OVERRUN, dt_us)
        error_um = larger_size(pilot.path_error_um, 0)
        if error_um < self.excused_um:
            self.excused_um = error_um
        unexcused_um = error_um - self.excused_um - 2 * self.estimator.filter.jitter_um
        if unexcused_um > config.max_path_error_um:
            self.trip(codes.FAULT_PATH_ERROR, error_um)
        if unexcused_um > pilot.path.head.slack_um:
            self.trip(codes.FAULT_CLEARANCE, error_um)

    def _watch_links(self, flags: int, dt_us: int) -> None:
        if flags & codes.EMERGENCY_PIN:
            self.trip(codes.FAULT_EMERGENCY_STOP, 0)
        if flags & codes.HOST_HEARD:
            self.host_quiet_us = 0
        elif self.host_quiet_us < _LONG_US:
            self.host_quiet_us += dt_us
        if flags & _ANSWERED == _ANSWERED:
            self.motor_quiet_us = 0
        elif self.motor_quiet_us < _LONG_US:
            self.motor_quiet_us += dt_us
        if self.pilot.at_rest:
            return  # silence endangers nobody then
        if self.host_quiet_us >= self.config.host_timeout_us:
            self.trip(codes.FAULT_HOST_SILENT, self.host_quiet_us)
        if self.motor_quiet_us >= self.config.motor_timeout_us:
            self.trip(codes.FAULT_MOTOR_SILENT, self.motor_quiet_us)

    def _start_window(self) -> None:
        lag = self.pilot.lag
        self.window_us = self.ticks = self.speeds_um_s = self.rims_um_s = 0
        self.owed_um = lag.ahead_um
        self.owed_urad = lag.turn_urad

    def _review(self) -> None:
        """What builds up slowly: the wheels against their commands, and the fixes."""
        pilot = self.pilot
        lag = pilot.lag
        dt_us = self.window_us // self.ticks
        ahead_um = mul_micro(self.speeds_um_s, dt_us) + self.owed_um - lag.ahead_um
        rim_um = mul_micro(self.rims_um_s, dt_us)
        rim_um += mul_micro(self.owed_urad - lag.turn_urad, pilot.limiter.half_track_um)
        window_us = self.window_us
        self._start_window()
        left_fault = self.left.judge(ahead_um - rim_um, window_us)
        right_fault = self.right.judge(ahead_um + rim_um, window_us)
        # After an emergency stop the wheels coast as they please.
        if self.counted and not self.faults & codes.FAULT_EMERGENCY_STOP:
            self.trip(left_fault, LEFT)
            self.trip(right_fault, RIGHT)
        self.counted = False
        estimator = self.estimator
        if estimator.blind_um > self.config.max_blind_um and not pilot.at_rest:
            self.trip(codes.FAULT_POSITION_LOST, estimator.blind_um)
        if estimator.outliers >= self.config.outlier_run:
            self.trip(codes.FAULT_FIX_OUTLIERS, estimator.outliers)
        slip = estimator.filter.slip
        slip_urad = estimator.odometry.gyro.slip_urad
        if pilot.at_rest:
            slip.restart()
        elif abs(slip_urad) > _SLIP_URAD:
            self.trip(codes.FAULT_SLIP, mul_micro(abs(slip_urad), self.config.track_um))
        self._watch_progress(window_us)

    def _watch_progress(self, window_us: int) -> None:
        """Whatever the cause, a robot must not move for ever and get no further along its path."""
        pilot = self.pilot
        path = pilot.path
        if (
            not pilot.on_route
            or path.head.serial != self.serial
            or path.along_um > self.furthest_um
        ):
            self.serial = path.head.serial
            self.furthest_um = path.along_um + 1000
            self.stuck_ms = 0
        elif pilot.limiter.v_um_s or pilot.limiter.w_urad_s:
            self.stuck_ms += window_us // 1000
            speed_um_s = min(pilot.cap_um_s, path.head.speed_um_s or pilot.cap_um_s)
            if self.stuck_ms > self.patience_ms + _SETBACK_UM * 1000 // speed_um_s:
                self.trip(codes.FAULT_NO_PROGRESS, self.stuck_ms)
