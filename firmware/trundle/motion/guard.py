"""Watches for everything that must stop the robot, and latches it by name."""

from trundle import codes
from trundle.codes import COUNTS_VALID
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import larger_size, mul_micro
from trundle.generated import events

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
_EVIDENCE_UM = const(40_000)  # enough travel that lag, backlash and a dead band prove nothing
_LONG_US = const(100_000_000)  # timers stop here


class WheelWatch:
    """Sums what one wheel was told and what it did, until either is enough to judge by."""

    def __init__(self, count_um: int) -> None:
        self.evidence_um = max(_EVIDENCE_UM, 8 * count_um)
        self.told_um = self.moved_um = 0

    def judge(self) -> int:
        told_um = self.told_um
        moved_um = self.moved_um
        if larger_size(told_um, moved_um) < self.evidence_um:
            return 0
        self.told_um = self.moved_um = 0
        if abs(moved_um) > 4 * abs(told_um):
            return codes.FAULT_UNCOMMANDED_MOTION
        if 8 * abs(moved_um) < abs(told_um):
            return codes.FAULT_ENCODER_FROZEN
        return codes.FAULT_ENCODER_REVERSED if (told_um > 0) != (moved_um > 0) else 0


class Guard:
    def __init__(self, config: "Config", pilot: "Pilot", outbox: "Outbox", faults: int) -> None:
        self.config = config
        self.pilot = pilot
        self.pose: Estimator = pilot.pose
        self.outbox = outbox
        self.faults = faults
        self.host_quiet_us = self.motor_quiet_us = 0
        self.excused_um = 0  # the path error that a person has seen and cleared
        self.left = WheelWatch(self.pose.odometry.count_um)
        self.right = WheelWatch(self.pose.odometry.count_um)
        self._start_window()

    def trip(self, fault: int, detail: int) -> None:
        if fault and not self.faults & fault:
            self.faults |= fault
            self.pose.preserve = True
            events.fault(self.outbox, fault, detail)

    def clear(self) -> None:
        self.faults = 0
        self.pose.preserve = False
        self.pose.reset_fix_counters()
        self.excused_um = min(abs(self.pilot.path_error_um), 2 * self.config.max_path_error_um)
        self.left.told_um = self.left.moved_um = self.right.told_um = self.right.moved_um = 0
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
            odometry = self.pose.odometry
            if odometry.jumped:
                wheel = LEFT if abs(odometry.left_um) > abs(odometry.right_um) else RIGHT
                self.trip(codes.FAULT_ENCODER_JUMP, wheel)
            else:
                self.left.moved_um += odometry.left_um
                self.right.moved_um += odometry.right_um
        if self.window_us >= _WINDOW_US or self.ticks >= _WINDOW_TICKS:
            self._review(flags)

        if pilot.at_rest:
            return  # a slow tick or a path error endangers nobody
        if dt_us >= config.overrun_us:
            self.trip(codes.FAULT_OVERRUN, dt_us)
        error_um = larger_size(pilot.path_error_um, 0)
        if error_um < self.excused_um:
            self.excused_um = error_um
        unexcused_um = error_um - self.excused_um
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
        lead = self.pilot.lead
        self.window_us = self.ticks = self.speeds_um_s = self.rims_um_s = 0
        self.owed_um = lead.ahead_um
        self.owed_urad = lead.turn_urad

    def _review(self, flags: int) -> None:
        """What builds up slowly: the wheels against their commands, and the fixes."""
        pilot = self.pilot
        lead = pilot.lead
        dt_us = self.window_us // self.ticks
        ahead_um = mul_micro(self.speeds_um_s, dt_us) + self.owed_um - lead.ahead_um
        rim_um = mul_micro(self.rims_um_s, dt_us)
        rim_um += mul_micro(self.owed_urad - lead.turn_urad, pilot.limiter.half_track_um)
        self._start_window()
        self.left.told_um += ahead_um - rim_um
        self.right.told_um += ahead_um + rim_um
        if flags & COUNTS_VALID:
            left_fault = self.left.judge()
            right_fault = self.right.judge()
            # After an emergency stop the wheels coast as they please.
            if left_fault | right_fault and not self.faults & codes.FAULT_EMERGENCY_STOP:
                self.trip(left_fault, LEFT)
                self.trip(right_fault, RIGHT)
        pose = self.pose
        if pose.blind_um > self.config.max_blind_um and not pilot.at_rest:
            self.trip(codes.FAULT_POSITION_LOST, pose.blind_um)
        if pose.outliers >= self.config.outlier_run:
            self.trip(codes.FAULT_FIX_OUTLIERS, pose.outliers)
