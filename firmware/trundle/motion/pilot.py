"""What the robot is doing: following a route, holding on it, docking, jogging, or nothing."""

from trundle import codes
from trundle.codes import (
    ACCEPTED,
    AT_NODE_HOLD,
    AT_NODE_NOTHING,
    AT_NODE_WAIT,
    STATE_ARRIVED,
    STATE_CANCELLING,
    STATE_DRIVING,
    STATE_IDLE,
    STATE_JOGGING,
    STATE_PAUSED,
)
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST
from trundle.generated import events
from trundle.motion.dock_steering import DockSteering
from trundle.motion.docking import Docker
from trundle.motion.follower import Follower
from trundle.motion.jogger import Jogger
from trundle.motion.lag import LagCompensator, LagMeter
from trundle.motion.limiter import Limiter
from trundle.motion.progress import Progress
from trundle.motion.settler import MISSED, SETTLED, SETTLING, Settler
from trundle.planning.planner import Planner

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.config import Config
    from trundle.estimate.record import Estimate
    from trundle.outbox import Outbox

_TURNED_URAD = const(4000)  # Wheels that trail their turn by no more than this have finished it.


class Pilot:
    def __init__(self, config: "Config", estimate: "Estimate", outbox: "Outbox") -> None:
        self.config = config
        self.estimate = estimate
        self.outbox = outbox
        self.planner = planner = Planner(config, outbox)
        # The pilot only reads these three. The planner changes them.
        self.speeds = planner.speeds
        self.route = planner.route
        self.path = planner.path
        self.limiter = Limiter(config, self.speeds)
        self.lag = LagCompensator(config.motor_lag_us, config.period_us)
        self.follower = Follower(self.route, self.path, self.limiter, self.lag, estimate)
        self.progress = Progress(planner, estimate, self.lag)
        self.lag_meter = LagMeter(config, self.lag, estimate)
        self.settler = Settler(config, planner, self.follower, estimate)
        self.jogger = Jogger(self.limiter, config.jog_timeout_us)
        response_us = 700 * self.follower.steering.feedback_ms
        steering = DockSteering(config, estimate, self.limiter, self.lag, response_us)
        self.docker = Docker(config, estimate, self.limiter, steering, self.settler.rest)
        self.missed_um = -1  # The distance by which a node was missed in this tick, or -1.
        self.blocked = False  # In this tick the robot stands where the route can go no further.
        self.activity = STATE_IDLE
        self.on_route = False  # A route is held. It may be driven, paused or finished.
        self.at_rest = True  # No motion is commanded, and none is about to be.
        self.at_node = AT_NODE_NOTHING
        self.yields = False  # The present stop will end by itself, so the task is not paused.
        self.warned = False  # A scanner's warning field is broken.
        self.cap_um_s = self.speeds.top_um_s
        # The limits as a command has lowered them, for the next core to keep. Each may be UNSET.
        self.speed_limit_um_s = codes.UNSET
        self.accel_um_s2 = self.brake_um_s2 = self.lateral_um_s2 = codes.UNSET
        self.path_error_um = 0

    def start_route(self, hold: bool) -> None:
        """With `hold`, the robot stands as at a node's hold until `release`."""
        estimate = self.estimate
        self.drop_route()
        self.docker.forget()
        self.planner.start_route(estimate.x_um, estimate.y_um, estimate.heading_urad)
        self.on_route = True
        self.at_node = AT_NODE_HOLD if hold else AT_NODE_NOTHING
        self.activity = STATE_PAUSED

    def dock(self, side: int) -> None:
        self.drop_route()
        self.docker.enter(side)
        self.activity = STATE_PAUSED

    def undock(self, side: int, distance_um: int) -> None:
        self.drop_route()
        self.docker.leave(side, distance_um)
        self.activity = STATE_PAUSED

    def drop_route(self) -> None:
        """Drop the route, or else the way into a dock or out of it."""
        self.docker.drop()
        self.planner.clear_path()
        self.follower.clear()
        self.settler.restart()
        self.path_error_um = self.progress.to_next_um = 0
        self.at_node = AT_NODE_NOTHING
        self.on_route = False
        self.activity = STATE_IDLE

    def add_node(self, words: "Sequence[int]") -> int:
        refusal = self.planner.add_node(words)
        if refusal == ACCEPTED:
            if self.activity == STATE_ARRIVED:
                self.activity = STATE_DRIVING
            if self.path.head is self.path.tail:
                self.settler.restart()
        return refusal

    def replace(self, after: int, x_um: int, y_um: int, free_um: int) -> int:
        """`free_um` is the radius of free floor round the place that the node moves to."""
        previewed = self.follower.cursor.previewed.serial
        refusal = self.planner.replace(after, x_um, y_um, self.limiter.speed_um_s, previewed)
        if self.planner.cut_back:
            self.follower.restart_preview()
            self.planner.widen_goal(free_um)
        return refusal

    def limit_acceleration(self, accel_um_s2: int, brake_um_s2: int, lateral_um_s2: int) -> None:
        config = self.config
        self.accel_um_s2 = accel_um_s2 if accel_um_s2 < config.accel_um_s2 else codes.UNSET
        self.brake_um_s2 = brake_um_s2 if brake_um_s2 < config.brake_um_s2 else codes.UNSET
        self.lateral_um_s2 = lateral_um_s2 if lateral_um_s2 < config.lateral_um_s2 else codes.UNSET
        self.planner.limit_acceleration(accel_um_s2, brake_um_s2, lateral_um_s2)
        self.limiter.take_limits()

    def has_route(self) -> bool:
        return self.on_route and self.activity != STATE_CANCELLING

    def has_task(self) -> bool:
        """Whether it holds a route or a way into or out of a dock, which `go` would set off."""
        return (self.on_route or self.docker.under_way) and self.activity != STATE_CANCELLING

    def slack_um(self) -> int:
        """How far from its path the clearance lets the robot be here."""
        return self.path.head.slack_um

    def limit_speed(self, speed_um_s: int) -> None:
        self.speed_limit_um_s = speed_um_s
        self._take_caps()

    def warn(self, warned: bool) -> None:
        self.warned = warned
        self._take_caps()

    def set_footprint(self, words: "Sequence[int]") -> None:
        self.planner.set_footprint(words)
        self._take_caps()

    def go(self) -> None:
        if self.activity == STATE_PAUSED:
            self.activity = STATE_DRIVING

    def release(self) -> None:
        if self.at_node == AT_NODE_HOLD:
            self.at_node = AT_NODE_NOTHING

    def cancel(self) -> None:
        self.pause()
        if self.on_route or self.docker.under_way:
            self.activity = STATE_CANCELLING

    def pause(self) -> None:
        """Brake, along the path if there is one, and stay at rest until `go`."""
        self.jogger.brake()
        if self.activity == STATE_DRIVING:
            self.activity = STATE_PAUSED
            self.settler.rest.restart()

    def give_way(self) -> None:
        """Brake and stand while `yields` is set. Whatever the robot was doing then goes on."""
        self.jogger.brake()
        self.settler.rest.restart()

    def jog(self, v_um_s: int, w_urad_s: int) -> None:
        if self.on_route:
            self.drop_route()
        self.docker.forget()
        self.jogger.aim(v_um_s, w_urad_s, self.cap_um_s)
        self.activity = STATE_JOGGING

    def drive(self, dt_us: int, may_plan: bool, encoders_valid: bool) -> None:
        """One tick of MODE_DRIVE. It leaves the speed and the turn rate in the limiter."""
        limiter = self.limiter
        self.missed_um = -1
        self.blocked = False
        if self.activity == STATE_JOGGING:
            if not self.jogger.step(self.cap_um_s, dt_us):
                self.activity = STATE_IDLE
        elif self.on_route:
            self._follow(dt_us, may_plan, encoders_valid)
        elif self.docker.under_way:
            self._dock(dt_us, encoders_valid)
        self.lag.update(limiter.v_um_s, limiter.w_urad_s)
        outer_um_s = limiter.speed_um_s + abs(limiter.rim_um_s)
        if self.lag_meter.remaining_us or not outer_um_s:
            self.lag_meter.measure(outer_um_s, dt_us)
        self.note_rest()

    def note_rest(self) -> None:
        """Call it after a command too, so that the guard looks before the robot sets off."""
        limiter = self.limiter
        self.at_rest = not (
            limiter.v_um_s or limiter.w_urad_s or self._drives() or self.activity == STATE_JOGGING
        )

    def preview(self) -> None:
        """One tick of MODE_PREVIEW: plan, and skip along the path instead of driving it."""
        smoother = self.planner.smoother
        self.blocked = False
        if not self.on_route or smoother.work(0):
            return
        path = self.path
        cursor = self.follower.cursor
        if self.activity == STATE_CANCELLING:
            self.drop_route()
        elif self.activity == STATE_DRIVING:
            if path.head is not path.tail:
                cursor.next_segment()
                path.along_um = path.head.length_um
                self.planner.pass_nodes(cursor.passed)
            elif smoother.finished():
                self._arrive(0, 0)
            self.blocked = smoother.blocked

    def _drives(self) -> bool:
        return self.activity == STATE_DRIVING and self.at_node != AT_NODE_HOLD and not self.yields

    def _take_caps(self) -> None:
        cap_um_s = LARGEST if self.speed_limit_um_s == codes.UNSET else self.speed_limit_um_s
        if self.warned:
            cap_um_s = min(cap_um_s, self.config.warning_speed_um_s)
        self.cap_um_s = min(cap_um_s, self.speeds.top_um_s)
        self.limiter.cap_spin(cap_um_s, self.route.footprint.turning_um)

    def _dock(self, dt_us: int, encoders_valid: bool) -> None:
        docker = self.docker
        if docker.step(self.cap_um_s if self._drives() else 0, dt_us, encoders_valid):
            self.activity = STATE_ARRIVED
            events.dock(self.outbox, docker.stage, docker.distance_um, docker.error_urad)
        elif docker.fault:
            self.pause()
        if self.activity == STATE_CANCELLING and not (self.limiter.v_um_s or self.limiter.w_urad_s):
            self.drop_route()

    def _follow(self, dt_us: int, may_plan: bool, encoders_valid: bool) -> None:
        limiter = self.limiter
        follower = self.follower
        cursor = follower.cursor
        drives = self._drives()
        if self.activity != STATE_ARRIVED:
            self.planner.step(limiter.speed_um_s, may_plan)
            follower.step(
                self.cap_um_s if drives and not self.estimate.needs_rest else 0,
                dt_us,
                encoders_valid,
            )
        if drives or limiter.v_um_s or limiter.w_urad_s:
            self.path_error_um = cursor.across_um
        elif encoders_valid:
            self.path_error_um = cursor.standing_error_um(
                self.estimate, self.lag, not follower.reached
            )
        if not limiter.v_um_s:
            self._stand(dt_us, encoders_valid)
        if self.on_route:
            self.progress.update(cursor.passed)

    def _stand(self, dt_us: int, encoders_valid: bool) -> None:
        """One tick on a route at zero speed: finish a cancel, wait, or settle at a node."""
        follower = self.follower
        smoother = self.planner.smoother
        path = self.path
        if self.activity == STATE_CANCELLING:
            if not self.limiter.w_urad_s:
                self.drop_route()
        elif self._drives():
            at_end = path.head is path.tail
            waits = path.head.waits
            if follower.stands() and waits:
                if follower.must_settle():
                    self._settle(False, dt_us, encoders_valid)
                    return
                waits = self._wait(at_end, dt_us)
            if at_end and smoother.blocked:
                self.blocked = follower.stands() and not waits
                if self.blocked:
                    self.pause()
            elif at_end and not smoother.finished():
                self.planner.wait_for_node(dt_us)
            elif follower.stands() and not waits and (at_end or follower.must_settle()):
                self._settle(at_end, dt_us, encoders_valid)

    def _wait(self, at_end: bool, dt_us: int) -> bool:
        """One tick at a node with a wait or a hold. Returns False once the wait is over.

        A hold at the goal takes effect only later, when the route is extended beyond it.
        """
        head = self.path.head
        node = self.route.find(head.node)
        if not at_end:
            # The steering may have been turning the robot until the moment that it stopped.
            swerves = head.kind != codes.SEGMENT_SPIN and abs(self.lag.turn_urad) > _TURNED_URAD
            if swerves or not self.progress.caught_up(node):
                return True
            self.follower.cursor.passed = head.node
            self.planner.pass_nodes(head.node)
        self.at_node = AT_NODE_WAIT if node.wait_ms > 0 else AT_NODE_NOTHING
        if node.wait_ms > 0:
            self.planner.count_down_wait(node, dt_us)
            return True
        if not at_end:
            self.planner.end_wait()
            if node.flags & codes.NODE_HOLD:
                self.at_node = AT_NODE_HOLD
        return False

    def _settle(self, at_goal: bool, dt_us: int, encoders_valid: bool) -> None:
        settler = self.settler
        index = self.path.head.node
        node = self.route.tail if at_goal else self.route.find(index)
        result = settler.step(node, dt_us, encoders_valid)
        if result == MISSED:
            self.missed_um = settler.error_um
        if result == SETTLED:
            self.follower.settled = index
            if at_goal:
                self._arrive(settler.error_um, settler.error_urad)
        if result != SETTLING:
            settler.restart()

    def _arrive(self, error_um: int, error_urad: int) -> None:
        self.activity = STATE_ARRIVED
        goal = self.follower.cursor.passed = self.route.tail.last
        self.planner.pass_nodes(goal)
        events.arrived(self.outbox, goal, error_um, error_urad)
