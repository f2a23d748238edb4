"""Watches for everything that must stop the robot, and latches it by name.

It only reads the pilot and the estimate.

Range budget: a window has at most 100 ticks, and timers stop at 100 s.
"""

from trundle import codes
from trundle.codes import COUNTS_VALID
from trundle.compat import TYPE_CHECKING, const
from trundle.generated import events
from trundle.motion.stall_watch import StallWatch
from trundle.motion.wheel_watch import WheelsWatch

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.estimate.record import Estimate
    from trundle.motion.pilot import Pilot
    from trundle.outbox import Outbox

ENCODER_FAULTS = (
    codes.FAULT_ENCODER_FROZEN | codes.FAULT_ENCODER_REVERSED | codes.FAULT_ENCODER_JUMP
)
LEFT = const(1)  # The detail of a wheel's fault says which wheel it is.
RIGHT = const(2)

_ANSWERED = codes.COUNTS_VALID | codes.MOTOR_HEARD
_WINDOW_US = const(100_000)
_WINDOW_TICKS = const(100)  # This keeps the sums within small ints, however short the ticks are.
_LONG_US = const(100_000_000)  # The timers stop counting here.


class Guard:
    def __init__(
        self,
        config: "Config",
        pilot: "Pilot",
        estimate: "Estimate",
        outbox: "Outbox",
        faults: int,
    ) -> None:
        self.faults = faults
        self.tripped = False  # A new fault has latched. The core resets this when it has seen it.
        self.open_loop = False  # Duties were given directly, so no speed is expected of a wheel.
        self._config = config
        self._largest_sigma_um = config.largest_sigma_um()
        self._pilot = pilot
        self._estimate = estimate
        self._outbox = outbox
        self._wheels = WheelsWatch(estimate, pilot.limiter, pilot.lag)
        self._stall = StallWatch(pilot.path, pilot.limiter)
        self._host_quiet_us = self._motor_quiet_us = 0
        self._accepted_error_um = 0  # The path error that there was when faults were cleared.
        self._window_us = self._ticks = 0
        self._counted = False  # The encoders have given counts in this window.

    def trip(self, fault: int, detail: int) -> None:
        if fault and not self.faults & fault:
            self.faults |= fault
            self.tripped = True
            events.fault(self._outbox, fault, detail)

    def restore(self, faults: int) -> None:
        """Latch faults that an earlier core has raised."""
        self.faults |= faults

    def clear(self) -> None:
        self.faults = self._window_us = self._ticks = 0
        self._accepted_error_um = min(
            abs(self._pilot.path_error_um), 2 * self._config.max_path_error_um
        )
        self._wheels.restart()
        self._stall.restart()

    def watch(self, flags: int, dt_us: int) -> None:
        """Judge the tick that has just gone by."""
        self._watch_links(flags, dt_us)
        self._wheels.add_commands()
        if flags & COUNTS_VALID:
            self._counted = True
            estimate = self._estimate
            if estimate.encoder_jumped:
                wheel = LEFT if abs(estimate.left_um) > abs(estimate.right_um) else RIGHT
                self.trip(codes.FAULT_ENCODER_JUMP, wheel)
            else:
                self._wheels.add_travel()
        self._ticks += 1
        self._window_us += dt_us
        if self._window_us >= _WINDOW_US or self._ticks >= _WINDOW_TICKS:
            self._review()
            self._window_us = self._ticks = 0
            self._counted = False
        if not self._pilot.at_rest:  # At rest, a slow tick or a path error endangers nobody.
            self._watch_driving(dt_us)

    def has_just_reviewed(self) -> bool:
        """Whether the last `watch` ended a window, which happens about ten times a second."""
        return not self._ticks

    def _watch_links(self, flags: int, dt_us: int) -> None:
        if flags & codes.EMERGENCY_PIN:
            self.trip(codes.FAULT_EMERGENCY_STOP, 0)
        if flags & codes.HOST_HEARD:
            self._host_quiet_us = 0
        elif self._host_quiet_us < _LONG_US:
            self._host_quiet_us += dt_us
        if flags & _ANSWERED == _ANSWERED:
            self._motor_quiet_us = 0
        elif self._motor_quiet_us < _LONG_US:
            self._motor_quiet_us += dt_us
        if self._pilot.at_rest:
            return  # At rest, a silent host or drive endangers nobody.
        if self._host_quiet_us >= self._config.host_timeout_us:
            self.trip(codes.FAULT_HOST_SILENT, self._host_quiet_us)
        if self._motor_quiet_us >= self._config.motor_timeout_us:
            self.trip(codes.FAULT_MOTOR_SILENT, self._motor_quiet_us)

    def _watch_driving(self, dt_us: int) -> None:
        pilot = self._pilot
        if pilot.missed_um >= 0:
            self.trip(codes.FAULT_GOAL_MISSED, pilot.missed_um)
        # A lost robot may still be jogged, as to a place where its localiser works.
        estimate = self._estimate
        if estimate.expects_fixes and pilot.on_route:
            unsure = estimate.sigma_um > self._largest_sigma_um
            if unsure or estimate.blind_um > self._config.max_blind_um:
                self.trip(codes.FAULT_POSITION_LOST, estimate.blind_um)
        slip_um = self._estimate.slip_um
        if slip_um:
            self.trip(codes.FAULT_SLIP, slip_um)
        if dt_us >= self._config.overrun_us:
            self.trip(codes.FAULT_OVERRUN, dt_us)
        error_um = abs(pilot.path_error_um)
        self._accepted_error_um = min(self._accepted_error_um, error_um)
        excess_um = error_um - self._accepted_error_um - 2 * self._estimate.jitter_um
        if excess_um > self._config.max_path_error_um:
            self.trip(codes.FAULT_PATH_ERROR, error_um)
        if excess_um > pilot.slack_um():
            self.trip(codes.FAULT_CLEARANCE, error_um)

    def _review(self) -> None:
        """Once a window, check what builds up slowly: the wheels, the fixes and the progress."""
        pilot = self._pilot
        estimate = self._estimate
        wheels = self._wheels
        if self.open_loop:
            wheels.restart()
        wheels.judge(self._window_us, self._ticks)
        # After an emergency stop the wheels may coast, so they are not compared with commands.
        if self._counted and not self.faults & codes.FAULT_EMERGENCY_STOP:
            self.trip(wheels.left_fault, LEFT)
            self.trip(wheels.right_fault, RIGHT)
        if estimate.outliers >= self._config.outlier_run:
            self.trip(codes.FAULT_FIX_OUTLIERS, estimate.outliers)
        stuck_ms = self._stall.stuck_ms(pilot.on_route, pilot.cap_um_s, self._window_us)
        if stuck_ms:
            self.trip(codes.FAULT_NO_PROGRESS, stuck_ms)
