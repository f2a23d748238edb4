"""Drives the path in closed loop.

Speed is the highest from which the robot can still brake for everything ahead. Steering aims at the
path's direction one preview T ahead, bent towards the path by the sideways error e:

    ω = (course(s + v·T) - e / reach - heading) / T

On an arc that is v / R exactly, whatever T is. Near a tangent point T is about half the time that
the turn rate needs for its step, so the limiter shapes the step into a ramp centred on the point.
"""

from trundle.codes import SEGMENT_SPIN
from trundle.compat import TYPE_CHECKING, const, micropython
from trundle.fixed import (
    MICRO,
    PI_URAD,
    clamp,
    larger_size,
    mul_micro,
    muldiv,
    sqrt_product,
    wrap_angle,
)
from trundle.motion.cursor import Cursor
from trundle.planning.speeds import with_headroom

if TYPE_CHECKING:
    from trundle.motion.lag import LagCompensator
    from trundle.motion.limiter import Limiter
    from trundle.planning.path import Path
    from trundle.poses.estimator import Estimator

_AIM_SHORT_UM = const(50)  # aim just short, or the last count would be crept up on
_AIM_SHORT_URAD = const(300)
_REACHED_UM = const(500)
_REACHED_URAD = const(1500)
_GOAL_URAD = const(4000)  # a heading further off than this at the goal gets one last turn
_TURN_FIRST_URAD = const(150_000)  # a robot at rest that points further off its path turns first
_STEEPEST_MRAD = const(300)  # back towards the path
_SHORTEST_REACH_MM = const(80)
_LONGEST_PREVIEW_MS = const(2000)


@micropython.viper
def _steer_urad_s(off_urad: int, across_um: int, preview_um: int, preview_ms: int) -> int:
    """ω = (off - across / reach) / T"""
    reach_mm = preview_um // 360  # 2.8 previews, for a damping of 0.83
    if reach_mm < _SHORTEST_REACH_MM:
        reach_mm = _SHORTEST_REACH_MM
    steepest_um = _STEEPEST_MRAD * reach_mm
    if across_um > steepest_um:
        across_um = steepest_um
    elif across_um < 0 - steepest_um:
        across_um = 0 - steepest_um
    # Each factor of 1000 is split about its division, to keep the product small.
    return (off_urad - across_um * 125 // reach_mm * 8) * 100 // preview_ms * 10


class Follower:
    def __init__(
        self, path: "Path", limiter: "Limiter", lead: "LagCompensator", pose: "Estimator"
    ) -> None:
        speeds = path.speeds
        config = speeds.config
        self.path = path
        self.limiter = limiter
        self.lead = lead
        self.pose = pose
        self.cursor = Cursor(path)
        self.preview_ms = speeds.preview_us // 1000
        self.swing_per_ms = config.turn_accel_urad_s2 // 450  # 45% of a ramp comes before its point
        self.behind_urad_s = mul_micro(config.turn_accel_urad_s2, speeds.preview_us // 2)
        self.twice_brake_um_s2 = 2 * speeds.brake_um_s2
        self.twice_turn_brake_urad_s2 = 2 * with_headroom(config.turn_accel_urad_s2)
        self.goal_urad = max(_GOAL_URAD, muldiv(pose.odometry.count_um, MICRO, config.track_um))
        self.settle_us = 3 * config.motor_lag_us
        self.turn_to_urad = self.turn_half_urad = 0
        self.clear()

    def clear(self) -> None:
        self.cursor.look_again()
        self.cursor.passed = -1
        self.cursor.across_um = 0
        self.turn_sense = 0  # of a turn on the spot, while one goes on
        self.reached = True  # the end of the head; latched, so that drift cannot restart it
        self.trimmed = False
        self.settled_us = 0

    def look_again(self) -> None:
        """The path ahead has been cut back, which may have lengthened the head."""
        head = self.path.head
        self.cursor.look_again()
        if head.length_um - self.path.along_um > _REACHED_UM:
            self.reached = False

    def step(self, cap_um_s: int, dt_us: int, sighted: bool) -> None:
        """One tick at no more than `cap_um_s`. Not `sighted`: the pose is stale or not trusted."""
        limiter = self.limiter
        path = self.path
        cursor = self.cursor
        if self.turn_sense and self._turn(cap_um_s, dt_us, sighted):
            return
        speed_um_s = limiter.speed_um_s
        w_urad_s = limiter.w_urad_s
        step_um = mul_micro(speed_um_s, dt_us)
        if speed_um_s:
            path.along_um += step_um
            if path.along_um >= path.head.length_um:
                cursor.roll_on()
            if sighted:
                cursor.project(self.pose, self.lead, False)
            else:
                cursor.reckon(mul_micro(w_urad_s, dt_us))
        elif not (cap_um_s and sighted and self._set_off()):
            if sighted and not (cap_um_s or self.reached):  # held, it may coast or be pushed
                cursor.roll_on()
                cursor.project(self.pose, self.lead, False)
            limiter.step(0, 0, dt_us)
            return
        head = path.head

        swing_urad_s = larger_size(w_urad_s, head.then_urad_s - w_urad_s)
        preview_ms = clamp(swing_urad_s // self.swing_per_ms, self.preview_ms, _LONGEST_PREVIEW_MS)
        preview_um = mul_micro(speed_um_s, preview_ms * 1000)
        off_urad = wrap_angle(cursor.course_ahead_urad(preview_um) - cursor.course_urad)
        steer_urad_s = _steer_urad_s(off_urad, cursor.across_um, preview_um, preview_ms)

        beyond_um = head.exit_um if head.exit_um < path.open_um else path.open_um
        run_um = head.length_um - path.along_um + beyond_um - step_um // 2 - _AIM_SHORT_UM
        if cap_um_s > head.speed_um_s:
            cap_um_s = head.speed_um_s
        behind_urad_s = self.behind_urad_s
        if cap_um_s > speed_um_s and not -behind_urad_s < steer_urad_s - w_urad_s < behind_urad_s:
            cap_um_s = speed_um_s  # more speed would only leave the steering further behind
        v_um_s = clamp(sqrt_product(self.twice_brake_um_s2, run_um), 0, cap_um_s)
        limiter.step(-v_um_s if head.reverse else v_um_s, steer_urad_s, dt_us)

    def has_settled(self, dt_us: int) -> bool:
        """Call each tick once the path is complete. True when the robot stands at its end."""
        path = self.path
        if not self.reached or path.head is not path.tail or self.limiter.w_urad_s:
            return False
        error_urad = self.goal_error_urad()
        if abs(error_urad) > self.goal_urad and not (self.trimmed or self.turn_sense):
            self.trimmed = True
            self._turn_by(-error_urad)
        self.settled_us = 0 if self.turn_sense else self.settled_us + dt_us
        return self.settled_us > self.settle_us

    def goal_error_urad(self) -> int:
        head = self.path.head
        goal_urad = head.course_urad + head.turn_urad + PI_URAD * head.reverse
        return wrap_angle(self.pose.heading_urad + self.lead.turn_urad - goal_urad)

    def _set_off(self) -> bool:
        """From rest: pass what is done, and start a turn if one is due. True to drive on."""
        path = self.path
        cursor = self.cursor
        if self.reached:
            if path.head is path.tail:
                return False
            cursor.hop()
            self.reached = self.trimmed = False
            self.settled_us = path.along_um = 0
        head = path.head
        if head.kind == SEGMENT_SPIN:
            self.reached = True
            off_urad = wrap_angle(self.pose.heading_urad + self.lead.turn_urad - head.course_urad)
            self._turn_by(head.turn_urad - off_urad)
            return False
        cursor.project(self.pose, self.lead, True)
        if head.length_um - path.along_um <= _REACHED_UM:
            self.reached = True
        elif abs(cursor.heading_error_urad) > _TURN_FIRST_URAD:
            self._turn_by(-cursor.heading_error_urad)
        return not (self.reached or self.turn_sense)

    def _turn_by(self, turn_urad: int) -> None:
        self.turn_sense = 1 if turn_urad > 0 else -1
        self.turn_half_urad = turn_urad // 2
        self.turn_to_urad = self.pose.heading_urad + self.lead.turn_urad + turn_urad

    def _turn(self, cap_um_s: int, dt_us: int, sighted: bool) -> bool:
        """One tick of a turn on the spot. False once it is over."""
        limiter = self.limiter
        sense = self.turn_sense
        spin_urad_s = abs(limiter.w_urad_s)
        # Wrapped about the turn's middle, so that half a turn does not flip to the other side.
        half_urad = self.turn_half_urad
        off_urad = self.turn_to_urad - self.pose.heading_urad - self.lead.turn_urad
        left_urad = sense * (wrap_angle(off_urad - half_urad) + half_urad)
        if left_urad <= _REACHED_URAD and not spin_urad_s:
            self.turn_sense = 0
            return False
        if not cap_um_s:
            spin_urad_s = 0
        elif sighted:
            left_urad -= mul_micro(spin_urad_s, dt_us) // 2 + _AIM_SHORT_URAD
            spin_urad_s = sqrt_product(self.twice_turn_brake_urad_s2, left_urad)
        limiter.step(0, sense * min(spin_urad_s, limiter.spin_urad_s), dt_us)
        return True
