"""Drives the path in closed loop.

Speed is the highest from which the robot can still brake for everything ahead.

Range budget: the run ahead is under 951 m and twice the brake at most 100 m/s². Their product is
formed only by `sqrt_product`.
"""

from trundle.codes import SEGMENT_SPIN, UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import PI_URAD, mul_micro, muldiv, sqrt_product, wrap_angle
from trundle.motion.cursor import Cursor
from trundle.motion.steering import Steering
from trundle.planning.speeds import with_headroom

if TYPE_CHECKING:
    from trundle.estimate.record import Estimate
    from trundle.motion.lag import LagCompensator
    from trundle.motion.limiter import Limiter
    from trundle.planning.path import Path
    from trundle.planning.route import NodeQueue

_AIM_SHORT_UM = const(50)  # Aiming at the very end would make the robot creep to the last count.
_AIM_SHORT_URAD = const(300)
_REACHED_UM = const(500)
_REACHED_URAD = const(1500)
_TURN_FEEDBACK_US = const(500_000)
_TURN_FIRST_URAD = const(150_000)  # A robot at rest that points further off than this turns first.


class Follower:
    def __init__(
        self,
        route: "NodeQueue",
        path: "Path",
        limiter: "Limiter",
        lag: "LagCompensator",
        estimate: "Estimate",
    ) -> None:
        speeds = path.speeds
        config = speeds.config
        self.route = route
        self.path = path
        self.limiter = limiter
        self.lag = lag
        self.estimate = estimate
        self.cursor = Cursor(path)
        self.steering = Steering(speeds, self.cursor, lag, estimate)
        self.behind_urad_s = mul_micro(config.turn_accel_urad_s2, speeds.preview_us // 2)
        self.twice_turn_brake_urad_s2 = 2 * with_headroom(config.turn_accel_urad_s2)
        self.reached_um = max(_REACHED_UM, estimate.count_um // 4)
        self.reached_urad = max(_REACHED_URAD, estimate.count_urad // 2)
        self.turn_first_urad = _TURN_FIRST_URAD + estimate.count_urad
        self.turn_to_urad = self.turn_remaining_urad = 0
        self.clear()

    def clear(self) -> None:
        self.cursor.restart_preview()
        self.cursor.passed = -1
        self.cursor.across_um = self.cursor.straight_um = 0
        self.turn_sense = 0  # This is 1 or -1 during a turn on the spot, and otherwise 0.
        # The end of the head is reached. This latches, so that drift cannot restart the robot.
        self.reached = True
        self.settled = -1  # The index of the last node at which the robot has settled.

    def restart_preview(self) -> None:
        """The path was cut back. If that removed a corner, the head has become longer."""
        head = self.path.head
        self.cursor.restart_preview()
        if head.length_um - self.path.along_um > self.reached_um:
            self.reached = False

    def step(self, cap_um_s: int, dt_us: int, encoders_valid: bool) -> None:
        """One tick at no more than `cap_um_s`. Without valid encoders it runs in open loop."""
        limiter = self.limiter
        path = self.path
        cursor = self.cursor
        if self.turn_sense and self._turn(cap_um_s, dt_us, encoders_valid):
            return
        speed_um_s = limiter.speed_um_s
        step_um = mul_micro(speed_um_s, dt_us)
        if speed_um_s:
            path.along_um += step_um
            if path.along_um >= path.head.length_um:
                cursor.pass_segments()
            if encoders_valid:
                cursor.project(self.estimate, self.lag, False)
            else:
                cursor.assume_on_path()
        elif not (cap_um_s and encoders_valid and self._set_off()):
            limiter.step(0, 0, dt_us)
            return
        else:
            self.steering.restart()
        head = path.head
        steer_urad_s = self.steering.turn_rate(speed_um_s, dt_us, encoders_valid)

        beyond_um = head.exit_um if head.exit_um < path.planned_um else path.planned_um
        run_um = head.length_um - path.along_um + beyond_um
        if run_um <= self.reached_um and speed_um_s:
            run_um = 0  # A drive with a dead band would never creep over that last bit.
        if cap_um_s > head.speed_um_s:
            cap_um_s = head.speed_um_s
        if cap_um_s > speed_um_s and self.steering.behind_urad_s >= self.behind_urad_s:
            # The turn rate already trails what the steering wants. More speed would add to that.
            cap_um_s = max(speed_um_s, 1)
        if abs(steer_urad_s) > head.top_urad_s:
            # The turn rate is at the edge's limit, so the robot slows down to stay on its path.
            steer_urad_s = head.top_urad_s if steer_urad_s > 0 else -head.top_urad_s
            cap_um_s = 0
        estimate = self.estimate
        if (
            abs(cursor.across_um)
            > self.route.finest_um // 2 + estimate.count_um + estimate.jitter_um
        ):
            # At a stop, this path error would use up half of the tolerance. So slow down, as a
            # slower robot gets back onto the path in a shorter distance.
            cap_um_s = min(self.steering.closing_um_s(path.to_stop_um()), cap_um_s)
        run_um -= step_um // 2 + _AIM_SHORT_UM
        if limiter.jerk_limited:
            jerk = limiter.jerk
            jerk.run_um = run_um
            jerk.floor_um = (
                head.floor_um if jerk.may_level_off(head.exit_um, path.planned_um) else 0
            )
        else:
            cap_um_s = min(sqrt_product(2 * path.speeds.brake_um_s2, run_um), cap_um_s)
        limiter.step(-cap_um_s if head.reverse else cap_um_s, steer_urad_s, dt_us)

    def stands(self) -> bool:
        """Whether the robot has driven all of the head, and no motion is commanded."""
        limiter = self.limiter
        return self.reached and not (self.turn_sense or limiter.v_um_s or limiter.w_urad_s)

    def must_settle(self) -> bool:
        """Whether the head ends at a stop with a tolerance of its own, which is judged there."""
        index = self.path.head.node
        if index <= self.settled or index <= self.route.passed:
            return False
        node = self.route.find(index)
        return node.stop and node.tolerance_um != UNSET

    def drive_on(self, short_um: int) -> bool:
        """Drive the rest of the head, if the robot has come to rest more than this short of it."""
        head = self.path.head
        if head.kind != SEGMENT_SPIN:
            self.cursor.project(self.estimate, self.lag, True)
            self.reached = head.length_um - self.path.along_um <= max(short_um, self.reached_um)
        return not self.reached

    def goal_error_urad(self) -> int:
        """The robot's heading minus the heading that it should have at the end of the head."""
        head = self.path.head
        goal_urad = head.course_urad + head.turn_urad + PI_URAD * head.reverse
        return wrap_angle(self._heading_urad() - goal_urad)

    def _heading_urad(self) -> int:
        """The heading that the robot will have once the lagging wheels have caught up."""
        return self.estimate.heading_urad + self.lag.turn_urad - self.estimate.early_urad

    def _set_off(self) -> bool:
        """At rest, pass a finished segment and begin any turn that is due. True if it may drive."""
        path = self.path
        cursor = self.cursor
        if self.reached:
            if path.head is path.tail or path.head.waits or self.must_settle():
                return False
            cursor.next_segment()
            self.reached = False
            path.along_um = 0
        head = path.head
        if head.kind == SEGMENT_SPIN:
            self.reached = True
            off_urad = wrap_angle(self._heading_urad() - head.course_urad)
            self.turn_by(head.turn_urad - off_urad)
            return False
        cursor.project(self.estimate, self.lag, True)
        off_urad = wrap_angle(cursor.path_urad - cursor.course_urad)
        if head.length_um - path.along_um <= self.reached_um:
            self.reached = True
        elif abs(off_urad) > self.turn_first_urad:
            self.turn_by(off_urad)
        return not (self.reached or self.turn_sense)

    def turn_by(self, turn_urad: int) -> None:
        self.turn_sense = 1 if turn_urad > 0 else -1
        self.turn_remaining_urad = abs(turn_urad)
        self.turn_to_urad = self._heading_urad() + turn_urad

    def _turn(self, cap_um_s: int, dt_us: int, encoders_valid: bool) -> bool:
        """One tick of a turn on the spot. False once it is over."""
        limiter = self.limiter
        sense = self.turn_sense
        spin_urad_s = abs(limiter.w_urad_s)
        # The remaining angle is counted down from the commands. The measured heading corrects it
        # only slowly, because a heavy robot trails its commands and would overshoot.
        remaining_urad = self.turn_remaining_urad - mul_micro(sense * limiter.w_urad_s, dt_us)
        if encoders_valid:
            measured_urad = sense * (self.turn_to_urad - self._heading_urad())
            off_urad = wrap_angle(measured_urad - remaining_urad)
            remaining_urad += muldiv(off_urad, min(dt_us, _TURN_FEEDBACK_US), _TURN_FEEDBACK_US)
        self.turn_remaining_urad = remaining_urad
        done = remaining_urad <= self.reached_urad
        if done and not spin_urad_s:
            self.turn_sense = 0
            return False
        if done or not cap_um_s:
            spin_urad_s = 0
        else:
            remaining_urad -= mul_micro(spin_urad_s, dt_us) // 2 + _AIM_SHORT_URAD
            spin_urad_s = sqrt_product(self.twice_turn_brake_urad_s2, remaining_urad)
        spin_urad_s = min(spin_urad_s, self.path.head.top_urad_s)
        limiter.step(0, sense * min(spin_urad_s, limiter.capped_spin_urad_s), dt_us)
        return True
