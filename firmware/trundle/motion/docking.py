"""Drives into a dock and out of it, in the dock's own frame.

The robot looks at the marker, drives along the dock's axis, and lets its wheels settle. It then
creeps or turns away what error is left, and judges the result by sightings that it made at rest.
Whatever goes wrong, it brakes first and names the fault when it stands.

Range budget: the robot is within 60 m of the dock. The timers stop at 100 s.
"""

from trundle import codes
from trundle.codes import DOCK_DOCKED, DOCK_ENTERING, DOCK_LEAVING, DOCK_LEFT, DOCK_NONE, UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.config import GOAL_TOLERANCE_UM
from trundle.fixed import clamp, hypot, mul_micro
from trundle.motion.rest import REST_TIMEOUT_US
from trundle.planning.footprint import SLIGHT_URAD

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.estimate.record import Estimate
    from trundle.motion.dock_steering import DockSteering
    from trundle.motion.limiter import Limiter
    from trundle.motion.rest import RestWatch

# The phases.
_LOOKING = const(0)
_APPROACHING = const(1)
_SETTLING = const(2)
_CREEPING = const(3)
_TRIMMING = const(4)
_BACKING = const(5)  # It leaves the dock for good, or to try again.
_FAILING = const(6)

_ENOUGH_SIGHTINGS = const(8)  # It sets off after so many sightings,
_FEWEST_SIGHTINGS = const(3)  # or after so many from a slow sensor,
_LOOK_US = const(1_000_000)  # once this time has passed.
_BLIND_UM = const(150_000)  # It brakes this far from where it last saw the marker,
_BLIND_US = const(500_000)  # or after this long at a higher speed.
_HALTING_OUTLIERS = const(3)
_JUMP_US = const(1_000_000)  # Outliers that last this long mean that the marker has jumped.
_LONG_US = const(100_000_000)

_TOLERANCE_UM = const(10_000)
_TOLERANCE_URAD = const(34_907)
_NEAR_UM = const(60_000)  # Within this of the dock, the robot only creeps straight on.
_CLOSE_UM = const(1500)  # Errors below these two are not worth another move.
_CLOSE_URAD = const(2500)
_MOST_CORRECTIONS = const(3)  # in each approach
_SHORTEST_RETRY_UM = const(500_000)
_LONGEST_RETRY_UM = const(1_500_000)


class Docker:
    def __init__(
        self,
        config: "Config",
        estimate: "Estimate",
        limiter: "Limiter",
        steering: "DockSteering",
        rest: "RestWatch",
    ) -> None:
        self.stage = DOCK_NONE
        self.under_way = False  # The stage is DOCK_ENTERING or DOCK_LEAVING.
        self.is_inside = False  # It has docked, and has not nearly finished leaving since.
        self.side = 0  # 1 if the dock is ahead of the robot, -1 if it is behind, and 0 if unknown.
        self.fault = self.fault_detail = 0  # The fault that the last step has raised, if any.
        self.distance_um = self.error_urad = 0  # How far the robot is from the end of its way.
        self._config = config
        self._estimate = estimate
        self._dock = estimate.dock
        self._limiter = limiter
        self._steering = steering
        self._rest = rest
        self._tolerance_um = config.dock_tolerance_um
        if config.dock_tolerance_um == UNSET:
            self._tolerance_um = _TOLERANCE_UM + estimate.count_um
        self._tolerance_urad = config.dock_tolerance_urad
        if config.dock_tolerance_urad == UNSET:
            self._tolerance_urad = _TOLERANCE_URAD + estimate.count_urad
        self._end_um = 0  # Where on the axis the present move ends.
        self._sense = 0  # Which way that move goes, or turns.
        self._budget_um = 0  # How much further it may drive, before that is `no_progress`.
        self._failure = self._failure_detail = 0
        self._restart(_LOOKING)

    def enter(self, side: int) -> None:
        self.stage = DOCK_ENTERING
        self.under_way = True
        self.side = side
        self._end_um = self.distance_um = 0
        self._restart(_LOOKING)

    def leave(self, side: int, distance_um: int) -> None:
        self.stage = DOCK_LEAVING
        self.under_way = True
        self.side = side
        self._end_um = -side * distance_um
        self.distance_um = distance_um
        self._restart(_BACKING)

    def restore(self, side: int, stage: int) -> None:
        """`stage` is DOCK_NONE unless the robot is inside a dock."""
        self.side = side
        self.is_inside = stage != DOCK_NONE
        self.stage = stage
        self.drop()

    def drop(self) -> None:
        """Give up what is under way. A robot that is docked stays so."""
        self.under_way = False
        if self.stage != DOCK_DOCKED:
            self.stage = codes.DOCK_INSIDE if self.is_inside else DOCK_NONE

    def forget(self) -> None:
        """The robot drives away by other means."""
        self.restore(0, DOCK_NONE)

    def is_looking(self) -> bool:
        return self._phase == _LOOKING

    def step(self, cap_um_s: int, dt_us: int, encoders_valid: bool) -> bool:
        """One tick, at no more than `cap_um_s`, which is 0 during a stop. True once it is done."""
        dock = self._dock
        limiter = self._limiter
        self.fault = 0
        if dock.sightings:
            self.distance_um = hypot(dock.x_um - self._goal_um(), dock.y_um)
            self.error_urad = dock.heading_urad
        if self.stage == DOCK_LEAVING and self.distance_um <= _NEAR_UM:
            self.is_inside = False
        if not cap_um_s:
            self._rest.restart()
        elif self.stage == DOCK_ENTERING:
            self._watch_marker(dt_us)
        if dock.outliers >= _HALTING_OUTLIERS or self._estimate.needs_rest:
            cap_um_s = 0

        phase = self._phase
        if phase == _FAILING or not (cap_um_s or encoders_valid):
            limiter.step_together(0, 0, dt_us)
            if phase == _FAILING and not (limiter.v_um_s or limiter.w_urad_s):
                self._raise_failure()
        elif phase == _LOOKING:
            if cap_um_s and self._has_looked():
                self._approach()
        elif phase == _SETTLING:
            return cap_um_s != 0 and self._settle(dt_us, encoders_valid)
        elif phase == _TRIMMING:
            if not self._steering.trim(self._sense, cap_um_s, dt_us):
                self._begin(_SETTLING, 0)
        else:
            self._drive(cap_um_s, dt_us)
        return False

    def _restart(self, phase: int) -> None:
        self._corrections = self._retries = 0
        self._looked_us = self._unseen_us = self._jumped_us = self._sightings = 0
        self._begin(phase, -self.side)

    def _begin(self, phase: int, sense: int) -> None:
        self._phase = phase
        self._sense = sense
        self._reached = False  # It stays set, so that a new sighting cannot restart the move.
        self._budget_um = 2 * (abs(self._dock.x_um - self._end_um) + abs(self._dock.y_um))
        self._budget_um += _BLIND_UM
        self._rest.restart()

    def _goal_um(self) -> int:
        return self._end_um if self.stage == DOCK_LEAVING else 0

    def _needs_marker(self) -> bool:
        """Sightings are needed only on the way in, and not on its last `dock.blind_m`."""
        if self.stage != DOCK_ENTERING:
            return False
        blind_um = self._config.dock_blind_um
        return not blind_um or self._phase == _LOOKING or abs(self._dock.x_um) > blind_um

    def _watch_marker(self, dt_us: int) -> None:
        dock = self._dock
        looking = self._phase == _LOOKING
        if looking:
            self._looked_us = min(self._looked_us + dt_us, _LONG_US)
        self._unseen_us = min(self._unseen_us + dt_us, _LONG_US)
        if dock.sightings != self._sightings or not self._needs_marker():
            # While the robot looks, sightings that disagree restart the count. So only a new
            # highest count is progress, and resets the timeout.
            if dock.sightings > self._sightings or not looking:
                self._unseen_us = 0
            self._sightings = max(dock.sightings, self._sightings) if looking else dock.sightings
        self._jumped_us = min(self._jumped_us + dt_us, _LONG_US) if dock.outliers else 0
        timed_out = self._unseen_us >= self._config.dock_timeout_us
        if dock.outliers >= _HALTING_OUTLIERS and (self._jumped_us >= _JUMP_US or timed_out):
            self._fail(codes.FAULT_MARKER_JUMPED, dock.outliers)
        elif timed_out and not dock.sightings:
            self._fail(codes.FAULT_MARKER_NOT_SEEN, self._unseen_us)
        elif timed_out and dock.age_us < self._unseen_us:
            self._fail(codes.FAULT_MARKER_JUMPED, dock.outliers)
        elif timed_out:
            self._fail(codes.FAULT_MARKER_LOST, self._unseen_us)

    def _has_looked(self) -> bool:
        sightings = self._dock.sightings
        return sightings >= _ENOUGH_SIGHTINGS or (
            sightings >= _FEWEST_SIGHTINGS and self._looked_us >= _LOOK_US
        )

    def _approach(self) -> None:
        self._end_um = self._corrections = 0
        is_near = self._steering.run_um(self.side, 0) <= _NEAR_UM
        self._begin(_SETTLING if is_near else _APPROACHING, self.side)

    def _drive(self, cap_um_s: int, dt_us: int) -> None:
        dock = self._dock
        limiter = self._limiter
        steering = self._steering
        sense = self._sense
        run_um = steering.run_um(sense, self._end_um)
        aim_urad = dock.heading_urad if self._phase == _CREEPING else 0
        if self._phase == _APPROACHING:
            aim_urad = steering.aim_urad(sense, run_um)
            # A robot that can no longer reach the axis stops short, and does not hit the dock.
            spare_um = max(run_um - limiter.speeds.braking_um(limiter.speed_um_s), 0)
            if abs(dock.y_um) > 2 * self._tolerance_um + spare_um:
                self._reached = True
        if self._reached or steering.has_reached(run_um):
            self._reached = True
            limiter.step_together(0, 0, dt_us)
            if not (limiter.v_um_s or limiter.w_urad_s):
                self._end_move()
            return
        blind_um = max(_BLIND_UM, mul_micro(limiter.speed_um_s, _BLIND_US))
        if self._needs_marker() and dock.blind_um > blind_um:
            cap_um_s = 0
        steering.drive(sense, run_um, cap_um_s, aim_urad, dt_us)
        self._budget_um -= mul_micro(limiter.speed_um_s, dt_us)
        if self._budget_um < 0:
            self._fail(codes.FAULT_NO_PROGRESS, 0)

    def _end_move(self) -> None:
        if self._phase == _BACKING and self.stage == DOCK_ENTERING:
            self._approach()
        else:
            self._begin(_SETTLING, 0)

    def _settle(self, dt_us: int, encoders_valid: bool) -> bool:
        """One tick at rest. True if the robot is where it should be."""
        rest = self._rest
        if not (rest.step(dt_us) and encoders_valid):
            if rest.waited_us >= REST_TIMEOUT_US:
                self._fail(codes.FAULT_GOAL_MISSED, self.distance_um)
            return False
        dock = self._dock
        if self.stage == DOCK_LEAVING:
            allowed_um = GOAL_TOLERANCE_UM + self._estimate.count_um + abs(self._end_um) // 20
            if self.distance_um <= allowed_um:
                return self._finish(DOCK_LEFT)
            self._fail(codes.FAULT_GOAL_MISSED, self.distance_um)
        elif self._needs_marker() and (dock.outliers or dock.age_us > rest.rest_us):
            return False  # Only a sighting that was made at rest shows where the robot rests.
        elif self._correct():
            return False
        elif self.distance_um <= self._tolerance_um and (
            abs(self.error_urad) <= self._tolerance_urad
        ):
            return self._finish(DOCK_DOCKED)
        elif self._retries < self._config.goal_retries:
            self._retries += 1
            back_um = clamp(6 * abs(dock.y_um), _SHORTEST_RETRY_UM, _LONGEST_RETRY_UM)
            self._end_um = -self.side * back_um
            self._begin(_BACKING, -self.side)
        else:
            self._fail(codes.FAULT_GOAL_MISSED, self.distance_um)
        return False

    def _correct(self) -> bool:
        """Begin a small move that brings the robot nearer. False if none would help."""
        dock = self._dock
        estimate = self._estimate
        if (
            self._corrections >= _MOST_CORRECTIONS
            or abs(dock.y_um) > self._tolerance_um
            or abs(dock.x_um) > _NEAR_UM
            or abs(dock.heading_urad) > SLIGHT_URAD
        ):
            return False
        if abs(dock.x_um) > max(min(_CLOSE_UM, self._tolerance_um // 2), estimate.count_um):
            self._begin(_CREEPING, -1 if dock.x_um > 0 else 1)
        elif abs(dock.heading_urad) > max(_CLOSE_URAD, estimate.count_urad):
            self._begin(_TRIMMING, -1 if dock.heading_urad > 0 else 1)
        else:
            return False
        self._corrections += 1
        return True

    def _finish(self, stage: int) -> bool:
        self.stage = stage
        self.is_inside = stage == DOCK_DOCKED
        self.under_way = False
        return True

    def _fail(self, fault: int, detail: int) -> None:
        if self._phase != _FAILING:
            self._phase = _FAILING
            self._failure = fault
            self._failure_detail = detail

    def _raise_failure(self) -> None:
        """After a `clear` and a `resume`, the manoeuvre starts again from where the robot is."""
        self.fault = self._failure
        self.fault_detail = self._failure_detail
        self._restart(_LOOKING if self.stage == DOCK_ENTERING else _BACKING)
