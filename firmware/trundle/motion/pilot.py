"""What the robot is doing: following a route, holding on it, jogging, or nothing.

Range budget: a node and the place that it moves to are within 500 m of each other.
"""

from trundle import codes
from trundle.codes import (
    ACCEPTED,
    STATE_ARRIVED,
    STATE_CANCELLING,
    STATE_DRIVING,
    STATE_IDLE,
    STATE_JOGGING,
    STATE_PAUSED,
)
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import dot
from trundle.generated import events
from trundle.motion.arrival import ARRIVED, MISSED, NOT_YET, Arrival
from trundle.motion.follower import Follower
from trundle.motion.jogger import Jogger
from trundle.motion.lag import LagCompensator, LagMeter
from trundle.motion.limiter import Limiter
from trundle.planning.path import Path
from trundle.planning.route import SLACK_UM, TINY_UM, Route, reaches
from trundle.planning.smoother import Smoother
from trundle.planning.speeds import Speeds

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.config import Config
    from trundle.estimate.record import Estimate
    from trundle.outbox import Outbox
    from trundle.planning.route import Node

_NAP_TICKS = const(4)  # a smoother with nothing to do is left alone, unless a node comes


class Pilot:
    def __init__(self, config: "Config", estimate: "Estimate", outbox: "Outbox") -> None:
        self.config = config
        self.estimate = estimate
        self.outbox = outbox
        self.speeds = Speeds(config)
        self.route = Route(config)
        self.path = Path(2 * config.queue_nodes, self.speeds, outbox)
        self.smoother = Smoother(self.route, self.path)
        self.limiter = Limiter(config, self.speeds)
        self.lag = LagCompensator(config.motor_lag_us, config.period_us)
        self.follower = Follower(self.route, self.path, self.limiter, self.lag, estimate)
        self.lag_meter = LagMeter(config, self.lag, estimate)
        self.arrival = Arrival(config, self.follower, self.smoother)
        self.jogger = Jogger(self.limiter, config.jog_timeout_us)
        self.missed_um = -1  # by how much it has missed a goal in this tick, if it has
        self.blocked = False  # in this tick: it stands where the route can go no further
        self.activity = STATE_IDLE
        self.on_route = False  # a route is held, whether driven, paused or arrived at
        self.at_rest = True  # no motion commanded, and none about to be
        self.cap_um_s = self.speeds.top_um_s
        self.path_error_um = 0
        self.starved_us = 0  # standing at the end of the path, for want of a promised node
        self.waited_us = 0  # at a node, less the whole milliseconds
        self.nap_ticks = 0

    def start_route(self) -> None:
        estimate = self.estimate
        self.route.clear(estimate.x_um, estimate.y_um, estimate.heading_urad)
        self.drop_route()
        self.on_route = True
        self.activity = STATE_PAUSED

    def drop_route(self) -> None:
        self.path.clear()
        self.smoother.clear()
        self.follower.clear()
        self.arrival.restart()
        self.path_error_um = 0
        self.on_route = False
        self.activity = STATE_IDLE

    def add_node(self, words: "Sequence[int]") -> int:
        refusal = self.route.add(words)
        if refusal == ACCEPTED:
            self.starved_us = self.nap_ticks = 0
            if self.smoother.line is not None and self.smoother.node is self.route.tail:
                self.path.tail.node = self.route.tail.last  # the goal, repeated
            if self.activity == STATE_ARRIVED:
                self.activity = STATE_DRIVING
            if self.path.head is self.path.tail:
                self.arrival.restart()
        return refusal

    def replace(self, after: int, x_um: int, y_um: int) -> int:
        """Unless the place is UNSET, that node also moves along its leg to there, and is plain."""
        route = self.route
        moves = x_um != codes.UNSET
        if moves or after != route.tail.last:
            if not 0 <= after <= route.tail.last:
                return codes.REFUSED_OUT_OF_RANGE
            if after <= route.passed:
                return codes.REFUSED_TOO_LATE
            node = route.find(after)
            if moves and not (reaches(node, x_um, y_um) and reaches(node.previous, x_um, y_um)):
                return codes.REFUSED_OUT_OF_RANGE
            if (moves or node is not route.tail) and not self._end_at(node, x_um, y_um):
                return codes.REFUSED_TOO_LATE
            route.tail = node
            route.off_x_um = route.off_y_um = 0
            node.last = after
            if self.smoother.line is not None and self.smoother.node is node:
                self.path.tail.node = after
        route.more = route.promised = False
        self.nap_ticks = 0
        return ACCEPTED

    def _end_at(self, node: "Node", x_um: int, y_um: int) -> bool:
        speed_um_s = self.limiter.speed_um_s
        if speed_um_s and 0 < node.serial < self.follower.cursor.seen.serial:
            return False  # it is steering into the corner
        short_um = 0
        if x_um != codes.UNSET:
            if not (node.first and self.smoother.has_joined()):
                return False
            if not node.serial:
                node.measure_leg(node.previous)
            dx_um = node.x_um - x_um
            dy_um = node.y_um - y_um
            short_um = dot(dx_um, dy_um, node.x_q, node.y_q)
            aside_um = abs(dot(dx_um, dy_um, -node.y_q, node.x_q))
            if aside_um > TINY_UM or min(node.length_um, node.length_um - short_um) <= SLACK_UM:
                return False
        if not self.smoother.can_end_at(node, short_um, speed_um_s):
            return False
        if x_um != codes.UNSET:
            self.route.make_plain(node)
        self.smoother.end_at(node, short_um)
        self.follower.look_again()
        return True

    def limit_acceleration(self, accel_um_s2: int, brake_um_s2: int, lateral_um_s2: int) -> None:
        self.speeds.limit(accel_um_s2, brake_um_s2, lateral_um_s2)
        self.limiter.take_limits()
        self.path.retime()

    def has_route(self) -> bool:
        return self.on_route and self.activity != STATE_CANCELLING

    def slack_um(self) -> int:
        """How far from its path the clearance lets the robot be here."""
        return self.path.head.slack_um

    def limit_speed(self, speed_um_s: int) -> None:
        top_um_s = self.speeds.top_um_s
        self.cap_um_s = top_um_s if speed_um_s == codes.UNSET else min(speed_um_s, top_um_s)

    def go(self) -> None:
        if self.activity == STATE_PAUSED:
            self.activity = STATE_DRIVING

    def cancel(self) -> None:
        self.hold()
        if self.on_route:
            self.activity = STATE_CANCELLING

    def hold(self) -> None:
        """Brake, along the path if there is one, and stay until told to go on."""
        self.jogger.brake()
        if self.activity == STATE_DRIVING:
            self.activity = STATE_PAUSED
            self.arrival.moving()

    def jog(self, v_um_s: int, w_urad_s: int) -> None:
        if self.on_route:
            self.drop_route()
        self.jogger.aim(v_um_s, w_urad_s, self.cap_um_s)
        self.activity = STATE_JOGGING

    def drive(self, dt_us: int, may_plan: bool, sighted: bool) -> None:
        limiter = self.limiter
        activity = self.activity
        self.missed_um = -1
        self.blocked = False
        if activity == STATE_JOGGING:
            if not self.jogger.step(self.cap_um_s, dt_us):
                self.activity = STATE_IDLE
        elif self.on_route and activity != STATE_ARRIVED:
            follower = self.follower
            if self.nap_ticks:
                self.nap_ticks -= 1
            elif may_plan or self.smoother.line is not None:  # an extension may be late: no delay
                self.nap_ticks = 0 if self.smoother.work(limiter.speed_um_s) else _NAP_TICKS
            follower.step(self.cap_um_s if activity == STATE_DRIVING else 0, dt_us, sighted)
            self.path_error_um = follower.cursor.across_um
            if not limiter.v_um_s:
                self._stand(dt_us, sighted)
            if follower.cursor.passed > self.route.passed:
                self._report_passed()
        self.lag.update(limiter.v_um_s, limiter.w_urad_s)
        outer_um_s = limiter.speed_um_s + abs(limiter.rim_um_s)
        if self.lag_meter.left_us or not outer_um_s:
            self.lag_meter.measure(outer_um_s, dt_us)
        self.at_rest = not (limiter.v_um_s or limiter.w_urad_s) and (
            self.activity != STATE_DRIVING and self.activity != STATE_JOGGING
        )

    def preview(self) -> None:
        """Plan, and skip along the path instead of driving it."""
        self.blocked = False
        if not self.on_route or self.smoother.work(0):
            return
        path = self.path
        cursor = self.follower.cursor
        if self.activity == STATE_CANCELLING:
            self.drop_route()
        elif self.activity == STATE_DRIVING:
            if path.head is not path.tail:
                cursor.hop()
                path.along_um = path.head.length_um
                self._report_passed()
            elif self.smoother.finished():
                self._arrive(0, 0)
            self.blocked = self.smoother.blocked

    def _stand(self, dt_us: int, sighted: bool) -> None:
        """The robot is not rolling."""
        follower = self.follower
        path = self.path
        if self.activity == STATE_CANCELLING:
            if not self.limiter.w_urad_s:
                self.drop_route()
        elif self.activity == STATE_DRIVING:
            at_end = path.head is path.tail
            waits = path.head.waits
            if follower.stands() and waits:
                if follower.must_settle():
                    self._settle(False, dt_us, sighted)
                    return
                waits = self._wait(at_end, dt_us)
            if at_end and self.smoother.blocked:
                self.blocked = follower.stands() and not waits
            elif at_end and not self.smoother.finished():
                # A promised node that does not come must not strand the robot short of the last.
                self.starved_us += dt_us if self.route.tail.last >= 0 else 0
                if self.starved_us > self.config.host_timeout_us:
                    self.starved_us = 0
                    self.route.more = False
            elif follower.stands() and not waits and (at_end or follower.must_settle()):
                self._settle(at_end, dt_us, sighted)

    def _wait(self, at_end: bool, dt_us: int) -> bool:
        """At a node that asks for it. False once the time is up. A goal holds when it is left."""
        head = self.path.head
        node = self.route.find(head.node)
        if not at_end:
            self.follower.cursor.passed = head.node
        if node.wait_ms > 0:
            self.waited_us += dt_us
            node.wait_ms -= self.waited_us // 1000
            self.waited_us %= 1000
            return True
        if not at_end:
            head.waits = False
            if node.flags & codes.NODE_HOLD:
                self.hold()
        return False

    def _settle(self, at_goal: bool, dt_us: int, sighted: bool) -> None:
        arrival = self.arrival
        index = self.path.head.node
        node = self.route.tail if at_goal else self.route.find(index)
        verdict = arrival.judge(node, dt_us, sighted)
        if verdict == MISSED:
            self.missed_um = arrival.error_um
        if verdict == ARRIVED:
            self.follower.settled = index
            if at_goal:
                self._arrive(arrival.error_um, arrival.error_urad)
        if verdict != NOT_YET:
            arrival.restart()

    def _arrive(self, error_um: int, error_urad: int) -> None:
        self.activity = STATE_ARRIVED
        goal = self.follower.cursor.passed = self.route.tail.last
        self._report_passed()
        events.arrived(self.outbox, goal, error_um, error_urad)

    def _report_passed(self) -> None:
        first = self.route.passed + 1
        last = self.follower.cursor.passed
        if last >= first:
            self.route.passed = last
            events.passed(self.outbox, first, last)
