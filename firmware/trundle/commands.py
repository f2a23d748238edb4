"""Checks each command against the robot's state, and applies it whole or not at all."""

from array import array

from trundle import codes
from trundle.codes import ACCEPTED, REFUSED_OUT_OF_RANGE, STATE_ARRIVED
from trundle.compat import TYPE_CHECKING, const
from trundle.config import WORKSPACE_UM
from trundle.dock_commands import DockCommands
from trundle.estimate.measurement import NOISIEST_UM
from trundle.fixed import MICRO, ONE_Q, PI_URAD, TURN_URAD, wrap_angle
from trundle.generated.commands import LEAST_WORDS, MOST_WORDS
from trundle.planning.route import SLOWEST_UM_S, is_within
from trundle.planning.speeds import GENTLEST_UM_S2, gentlest_brake_um_s2

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.estimate.estimator import Estimator
    from trundle.motion.guard import Guard
    from trundle.motion.pilot import Pilot
    from trundle.motion.stops import Stops

_FASTEST_JOG = const(30_000_000)  # In µm/s and in µrad/s. The product of the two must fit.
_FURTHEST_MOVE_UM = const(10_000_000)  # SET_POSE may move a robot that holds a route this far.
_LARGEST_SIZE_UM = const(10_000_000)  # of a footprint, from the axle
_LONGEST_RESUME_MS = const(1_000_000_000)


class Commands:
    def __init__(
        self, estimator: "Estimator", pilot: "Pilot", guard: "Guard", stops: "Stops", mode: int
    ) -> None:
        self.estimator = estimator
        self.pilot = pilot
        self.guard = guard
        self.stops = stops
        self.mode = mode
        self._dock = DockCommands(estimator, pilot)
        self._words = array("i", [0] * max(MOST_WORDS))

    def apply(self, given: "Sequence[int]", length: int, flags: int) -> int:
        """Returns ACCEPTED, or the reason for refusing. Words that were left out count as UNSET."""
        code = given[0]
        if not (0 <= code < len(MOST_WORDS) and LEAST_WORDS[code] <= length <= MOST_WORDS[code]):
            return codes.REFUSED_MALFORMED
        words = self._words
        for index in range(MOST_WORDS[code]):
            words[index] = given[index] if index < length else codes.UNSET

        pilot = self.pilot
        if code == codes.FIX:
            return self._fix(words)
        if code == codes.SIGHT:
            return self._dock.sight(words)
        if code == codes.SET_POSE:
            return self._set_pose(words)
        if code == codes.CLEAR:
            return self._clear(words[1], flags)
        if code == codes.LIMIT_SPEED:
            return self._limit_speed(words[1])
        if code == codes.LIMIT_ACCELERATION:
            return self._limit_acceleration(words)
        if code == codes.RESTORE_ESTIMATE:
            return self._restore_estimate(words)
        if code == codes.RESTORE_CALIBRATION:
            return self._restore_calibration(words)
        if code == codes.RESTORE_LATCHES:
            return self._restore_latches(words)
        if code == codes.SET_FOOTPRINT:
            return self._set_footprint(words)
        if code == codes.AUTO_RESUME:
            return self._auto_resume(words[1])
        if code == codes.EXPECT_FIXES:
            self.estimator.expect_fixes(words[1] != 0)
        elif code == codes.EMERGENCY_STOP:
            self.stops.add(0)
            self.guard.trip(codes.FAULT_EMERGENCY_STOP, 1)
        elif code == codes.PROTECTIVE_STOP:
            self.stops.add(codes.HELD_PROTECTIVE)
        elif code == codes.HOLD:
            self.stops.add(codes.HELD_PAUSE)
        elif code == codes.PAUSE:
            pilot.pause()
        elif code == codes.CANCEL:
            pilot.cancel()
        elif self.mode == codes.MODE_OBSERVE:
            return codes.REFUSED_WRONG_MODE
        else:
            return self._drive(code, words, flags)
        return ACCEPTED

    def _drive(self, code: int, words: "Sequence[int]", flags: int) -> int:
        """The commands that can set the robot moving."""
        pilot = self.pilot
        if code == codes.RESUME:
            return self._resume(words[1], flags, True)
        if code == codes.GO:
            return self._go(words[1], flags)
        if code == codes.RELEASE:
            pilot.release()
            return ACCEPTED
        if code == codes.DUTY:
            return self._duty(words[1], words[2])
        untuned = pilot.config.wheel_loop and pilot.config.kv_left_ppm == codes.UNSET
        if untuned and self.mode == codes.MODE_DRIVE:
            return codes.REFUSED_UNTUNED
        if code == codes.JOG:
            return self._jog(words[1], words[2])
        if code == codes.DOCK or code == codes.UNDOCK:
            if self.mode != codes.MODE_DRIVE:
                return codes.REFUSED_WRONG_MODE
            return self._dock.dock(words) if code == codes.DOCK else self._dock.undock(words)
        if code == codes.ROUTE:
            if not pilot.at_rest:
                return codes.REFUSED_MOVING
            if not pilot.estimate.pose_known:
                return codes.REFUSED_NO_POSE
            if pilot.docker.is_inside:
                return codes.REFUSED_DOCKED  # A route may begin with a turn on the spot.
            pilot.start_route(words[1] == 1)
            return ACCEPTED
        if code == codes.NODE:
            return pilot.add_node(words) if pilot.has_route() else codes.REFUSED_NO_ROUTE
        if code == codes.REPLACE:
            if not pilot.has_route():
                return codes.REFUSED_NO_ROUTE
            if not is_within(words[4], 0, WORKSPACE_UM):
                return REFUSED_OUT_OF_RANGE
            return pilot.replace(words[1], words[2], words[3], words[4])
        return codes.REFUSED_MALFORMED

    def _fix(self, words: "Sequence[int]") -> int:
        if not (
            words[1] >= 0
            and _is_place(words, 2)
            and is_within(words[4], -TURN_URAD, TURN_URAD)
            and is_within(words[5], 0, ONE_Q)
            and is_within(words[6], 0, NOISIEST_UM)
            and is_within(words[7], 0, PI_URAD)
            and (words[8] >= 0 or words[8] == codes.UNSET)
        ):
            return REFUSED_OUT_OF_RANGE
        outbox = self.pilot.outbox
        self.estimator.fix(
            words[1],
            words[2],
            words[3],
            words[4],
            words[5],
            outbox,
            words[6],
            words[7],
            max(words[8], 0),
        )
        return ACCEPTED

    def _restore_estimate(self, words: "Sequence[int]") -> int:
        if min(min(words[2], words[3]), words[4]) < 0:
            return REFUSED_OUT_OF_RANGE
        if self.pilot.on_route:
            return codes.REFUSED_ROUTE_HELD
        self.estimator.restore(words[1] != 0, words[2], words[3], words[4])
        return ACCEPTED

    def _restore_calibration(self, words: "Sequence[int]") -> int:
        for at in range(1, MOST_WORDS[codes.RESTORE_CALIBRATION], 2):
            if not (abs(words[at]) <= 4 * MICRO and is_within(words[at + 1], 0, MICRO)):
                return REFUSED_OUT_OF_RANGE
        if self.pilot.on_route:
            return codes.REFUSED_ROUTE_HELD
        self.estimator.restore_calibration(words)
        return ACCEPTED

    def _restore_latches(self, words: "Sequence[int]") -> int:
        if not (0 <= words[1] <= codes.ALL_FAULTS and -1 <= words[2] <= 1):
            return REFUSED_OUT_OF_RANGE
        if self.pilot.activity != codes.STATE_IDLE:
            return codes.REFUSED_ROUTE_HELD
        self.guard.restore(words[1])
        self.pilot.docker.restore(words[2], words[3])
        return ACCEPTED

    def _set_footprint(self, words: "Sequence[int]") -> int:
        pilot = self.pilot
        if not (
            is_within(words[1], 0, 2 * _LARGEST_SIZE_UM)
            and is_within(words[2], 0, _LARGEST_SIZE_UM)
            and is_within(words[3], 0, _LARGEST_SIZE_UM)
            and is_within(words[4], 1, 2 * _LARGEST_SIZE_UM)
        ):
            return REFUSED_OUT_OF_RANGE
        if not pilot.at_rest:
            return codes.REFUSED_MOVING
        if pilot.on_route and pilot.route.tail.last >= 0:
            # The room at each node that it holds was worked out for the old footprint.
            if pilot.activity != STATE_ARRIVED:
                return codes.REFUSED_ROUTE_HELD
            pilot.drop_route()
        pilot.set_footprint(words)
        return ACCEPTED

    def _auto_resume(self, after_ms: int) -> int:
        if not is_within(after_ms, 0, _LONGEST_RESUME_MS):
            return REFUSED_OUT_OF_RANGE
        self.stops.resume_after(after_ms)
        return ACCEPTED

    def _clear(self, stops_seen: int, flags: int) -> int:
        if flags & codes.EMERGENCY_PIN:
            return codes.REFUSED_STOP_HELD
        if self.guard.faults:
            if self.stops.overtook(stops_seen):
                return codes.REFUSED_OVERTAKEN
            if not self.pilot.at_rest:
                return codes.REFUSED_MOVING
            self.guard.clear()
            self.estimator.note_clear()
        return ACCEPTED

    def _limit_speed(self, speed_um_s: int) -> int:
        if speed_um_s != codes.UNSET and speed_um_s < SLOWEST_UM_S:
            return REFUSED_OUT_OF_RANGE
        self.pilot.limit_speed(speed_um_s)
        return ACCEPTED

    def _limit_acceleration(self, words: "Sequence[int]") -> int:
        pilot = self.pilot
        config = pilot.config
        accel_um_s2 = config.accel_um_s2 if words[1] == codes.UNSET else words[1]
        brake_um_s2 = config.brake_um_s2 if words[2] == codes.UNSET else words[2]
        lateral_um_s2 = config.lateral_um_s2 if words[3] == codes.UNSET else words[3]
        if not (
            GENTLEST_UM_S2 <= accel_um_s2 <= config.accel_um_s2
            and gentlest_brake_um_s2(config) <= brake_um_s2 <= config.brake_um_s2
            and GENTLEST_UM_S2 <= lateral_um_s2 <= config.lateral_um_s2
        ):
            return REFUSED_OUT_OF_RANGE
        if not pilot.at_rest:
            # A moving robot may already need the old limits in order to stop in time.
            return codes.REFUSED_MOVING
        pilot.limit_acceleration(accel_um_s2, brake_um_s2, lateral_um_s2)
        return ACCEPTED

    def _go(self, stops_seen: int, flags: int) -> int:
        """During a stop that ends by itself, the robot sets off once that stop is over."""
        if self.stops.ends_by_itself and self.pilot.has_task() and not self.guard.faults:
            self.pilot.go()
            return ACCEPTED
        if self.stops.held:
            return codes.REFUSED_STOP_HELD
        return self._resume(stops_seen, flags, False)

    def _resume(self, stops_seen: int, flags: int, may_release: bool) -> int:
        """End the stops and any pause. A node's hold ends only if there was neither of those."""
        pilot = self.pilot
        stops = self.stops
        if self.guard.faults:
            return codes.REFUSED_FAULTED
        if flags & codes.PROTECTIVE_PIN:
            return codes.REFUSED_STOP_HELD
        if stops.overtook(stops_seen):
            return codes.REFUSED_OVERTAKEN
        if not (stops.held or pilot.has_task()):
            return codes.REFUSED_NO_ROUTE
        if may_release and not stops.held and pilot.activity != codes.STATE_PAUSED:
            pilot.release()
        stops.end()
        pilot.go()
        return ACCEPTED

    def _jog(self, v_um_s: int, w_urad_s: int) -> int:
        pilot = self.pilot
        if self.mode != codes.MODE_DRIVE:
            return codes.REFUSED_WRONG_MODE
        if min(v_um_s, w_urad_s) < -_FASTEST_JOG or max(v_um_s, w_urad_s) > _FASTEST_JOG:
            return REFUSED_OUT_OF_RANGE
        if self.guard.faults:
            return codes.REFUSED_FAULTED
        if self.stops.held:
            return codes.REFUSED_STOP_HELD
        if pilot.docker.under_way or (pilot.on_route and pilot.activity != STATE_ARRIVED):
            return codes.REFUSED_ROUTE_HELD
        pilot.jog(v_um_s, w_urad_s)
        return ACCEPTED

    def _duty(self, left: int, right: int) -> int:
        """It is a jog at zero speed, so whatever ends a jog ends these duties too."""
        pilot = self.pilot
        if not pilot.config.wheel_loop:
            return codes.REFUSED_WRONG_MODE
        if min(left, right) < -codes.FULL_DUTY or max(left, right) > codes.FULL_DUTY:
            return REFUSED_OUT_OF_RANGE
        if pilot.limiter.v_um_s or pilot.limiter.w_urad_s:
            return codes.REFUSED_MOVING
        why = self._jog(0, 0)
        if why == ACCEPTED:
            pilot.jogger.give_duties(left, right)
        return why

    def _set_pose(self, words: "Sequence[int]") -> int:
        pilot = self.pilot
        estimate = self.estimator.estimate
        if not (_is_place(words, 1) and -TURN_URAD <= words[3] <= TURN_URAD):
            return REFUSED_OUT_OF_RANGE
        if not pilot.at_rest:
            return codes.REFUSED_MOVING
        if pilot.activity == STATE_ARRIVED:
            pilot.drop_route()
        moved_um = max(abs(words[1] - estimate.x_um), abs(words[2] - estimate.y_um))
        if pilot.on_route and moved_um > _FURTHEST_MOVE_UM:
            return codes.REFUSED_ROUTE_HELD
        self.estimator.set_pose(words[1], words[2], wrap_angle(words[3]))
        return ACCEPTED


def _is_place(words: "Sequence[int]", at: int) -> bool:
    """Whether the two words from index `at` are an x and a y within range."""
    reach_um = WORKSPACE_UM + _FURTHEST_MOVE_UM
    return -reach_um <= words[at] <= reach_um and -reach_um <= words[at + 1] <= reach_um
