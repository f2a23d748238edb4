"""Checks each command against the robot's state, and applies it whole or not at all."""

from trundle import codes
from trundle.codes import ACCEPTED, REFUSED_OUT_OF_RANGE, STATE_ARRIVED, STATE_CANCELLING
from trundle.compat import TYPE_CHECKING, const
from trundle.config import WORKSPACE_UM
from trundle.fixed import ONE_Q, TURN_URAD, wrap_angle
from trundle.planning.route import SLOWEST_UM_S

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.motion.guard import Guard
    from trundle.motion.pilot import Pilot

# By code, how many words a command has with the code itself. BEGIN is the loop's to apply.
LENGTHS = bytes((0, 0, 1, 10, 1, 1, 1, 2, 2, 3, 4, 6, 1, 1, 1))
_FASTEST_JOG = const(30_000_000)  # µm/s and µrad/s: their product must fit
_FURTHEST_MOVE_UM = const(10_000_000)  # by SET_POSE, of a robot that keeps its route


class Commands:
    def __init__(self, pilot: "Pilot", guard: "Guard", mode: int) -> None:
        self.pilot = pilot
        self.guard = guard
        self.mode = mode
        self.protective = False  # a protective stop is in force

    def apply(self, words: "Sequence[int]", length: int, flags: int) -> int:
        """Returns ACCEPTED, or why not."""
        code = words[0]
        pilot = self.pilot
        if not 0 <= code < len(LENGTHS) or length != LENGTHS[code]:
            return codes.REFUSED_MALFORMED
        if code == codes.FIX:
            if words[1] < 0 or not 0 <= words[5] <= ONE_Q or not _is_pose(words, 2):
                return REFUSED_OUT_OF_RANGE
            pilot.pose.fix(words[1], words[2], words[3], words[4], words[5], pilot.outbox)
        elif code == codes.SET_POSE:
            return self._set_pose(words)
        elif code == codes.CLEAR:
            if flags & codes.EMERGENCY_PIN:
                return codes.REFUSED_STOP_HELD
            if self.guard.faults:
                if not pilot.at_rest:
                    return codes.REFUSED_MOVING
                self.guard.clear()
        elif code == codes.EMERGENCY_STOP:
            self.guard.trip(codes.FAULT_EMERGENCY_STOP, 1)
        elif code == codes.PROTECTIVE_STOP:
            self.protect(True)
        elif code == codes.PAUSE:
            pilot.hold()
        elif code == codes.CANCEL:
            pilot.hold()
            if pilot.on_route:
                pilot.activity = STATE_CANCELLING
        elif code == codes.LIMIT_SPEED:
            top_um_s = pilot.speeds.top_um_s
            if words[1] != codes.UNSET and words[1] < SLOWEST_UM_S:
                return REFUSED_OUT_OF_RANGE
            pilot.cap_um_s = top_um_s if words[1] == codes.UNSET else min(words[1], top_um_s)
        elif self.mode == codes.MODE_OBSERVE:
            return codes.REFUSED_WRONG_MODE
        elif code == codes.RESUME:
            return self._resume(flags)
        elif code == codes.JOG:
            return self._jog(words[1], words[2])
        elif code == codes.ROUTE:
            if not pilot.at_rest:
                return codes.REFUSED_MOVING
            pilot.start_route()
        elif not pilot.on_route or pilot.activity == STATE_CANCELLING:
            return codes.REFUSED_NO_ROUTE
        else:
            return pilot.add_node(words) if code == codes.NODE else pilot.replace(words[1])
        return ACCEPTED

    def protect(self, protective: bool) -> None:
        if protective != self.protective:
            self.protective = protective
            self.pilot.limiter.brake_hard(protective)

    def _resume(self, flags: int) -> int:
        pilot = self.pilot
        if self.guard.faults:
            return codes.REFUSED_FAULTED
        if flags & codes.PROTECTIVE_PIN:
            return codes.REFUSED_STOP_HELD
        if pilot.activity == codes.STATE_PAUSED:
            pilot.activity = codes.STATE_DRIVING
        elif not self.protective and (not pilot.on_route or pilot.activity == STATE_CANCELLING):
            return codes.REFUSED_NO_ROUTE
        self.protect(False)
        return ACCEPTED

    def _jog(self, v_um_s: int, w_urad_s: int) -> int:
        pilot = self.pilot
        if self.mode != codes.MODE_DRIVE:
            return codes.REFUSED_WRONG_MODE
        if min(v_um_s, w_urad_s) < -_FASTEST_JOG or max(v_um_s, w_urad_s) > _FASTEST_JOG:
            return REFUSED_OUT_OF_RANGE
        if self.guard.faults:
            return codes.REFUSED_FAULTED
        if self.protective:
            return codes.REFUSED_STOP_HELD
        if pilot.on_route and pilot.activity != STATE_ARRIVED:
            return codes.REFUSED_ROUTE_HELD
        pilot.jog(v_um_s, w_urad_s)
        return ACCEPTED

    def _set_pose(self, words: "Sequence[int]") -> int:
        pilot = self.pilot
        pose = pilot.pose
        if not _is_pose(words, 1):
            return REFUSED_OUT_OF_RANGE
        if not pilot.at_rest:
            return codes.REFUSED_MOVING
        if pilot.activity == STATE_ARRIVED:
            pilot.drop_route()
        moved_um = max(abs(words[1] - pose.x_um), abs(words[2] - pose.y_um))
        if pilot.on_route and moved_um > _FURTHEST_MOVE_UM:
            return codes.REFUSED_ROUTE_HELD
        pose.set_pose(words[1], words[2], wrap_angle(words[3]))
        return ACCEPTED


def _is_pose(words: "Sequence[int]", at: int) -> bool:
    reach_um = WORKSPACE_UM + _FURTHEST_MOVE_UM
    return (
        -reach_um <= words[at] <= reach_um
        and -reach_um <= words[at + 1] <= reach_um
        and -TURN_URAD <= words[at + 2] <= TURN_URAD
    )
