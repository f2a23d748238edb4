"""A restless user of the real client, who starts again whenever the host or the board does."""

import cmath
import math
import re
from contextlib import contextmanager, suppress

from support.faults.ledger import AuditedSession
from support.faults.localiser import Localiser
from support.faults.world import BUSY_S, HostKilled
from trundle.link import query_codes
from trundle_host.client import Faulted, LinkError, Refused, Robot, TrundleError
from trundle_host.client.backend import LocalBackend
from trundle_host.model.curve import Curve
from trundle_host.model.route import Edge, Node, Pose
from trundle_host.owner.owner import Owner

_MARKER = Pose(0.3, 0, 0)  # as a docked robot sees it
_CURVED_SHARE = 0.1

# Nothing else may keep a mended robot from its goal. A stated weight overrules the filter.
_HINDRANCES = (
    {"wall"},
    {"misled gyro"},
    {"unfiltered noise"},
    {"weighted stale fixes"},
    {"tight goal", "noisy fixes"},
    {"tight goal", "reversed gyro"},  # It steers the robot aside until it is found out.
)


@contextmanager
def unless_it_has_no_room():
    """The client refuses a route that the robot cannot drive, or that begins too far away."""
    try:
        yield
    except TrundleError as error:
        if not re.search("too narrow|max_approach_m", str(error)):
            raise


class Operator:
    def __init__(self, world, chance):
        self.world = world
        self.chance = chance
        self.robot = None
        self.route = []
        self.fixes_until_s = chance.choice([0, 0, 1, math.inf])
        self.localiser = Localiser(world, chance)
        self.takes_last_trip = chance.random() < 0.25

    def work(self):
        world = self.world
        while True:
            try:
                self.connect()
                while world.now() < BUSY_S or not world.mended:
                    with suppress(Refused, Faulted), unless_it_has_no_room():
                        self.find_itself()
                        self.act()
                    self.wait(self.chance.uniform(0.05, 0.6))
                return self.finish()
            except HostKilled:
                self.stay_dead(world.now() + self.chance.choice([0.05, 0.4, 1.0]))
            except LinkError as error:
                if "board_reset" not in world.referee.troubles:
                    raise
                assert "restarted (cause: watchdog)" in str(error), error

    def stay_dead(self, until_s):
        while self.world.now() < until_s:
            with suppress(HostKilled):
                self.world.exchange(b"")

    def connect(self):
        session = AuditedSession(self.world)
        session.greet()
        self.robot = Robot(LocalBackend(Owner(session)))
        self.route = []
        if not self.robot.health.pose_known or self.chance.random() < 0.5:
            with suppress(Refused):
                self.robot.begin(start=self.world.robot.pose)

    def find_itself(self):
        if not self.robot.health.pose_known:
            self.robot.set_pose(self.world.robot.pose)

    def finish(self):
        """Whatever has happened, the robot stops, and can then be cleared and driven."""
        robot = self.robot
        robot.cancel()
        robot.wait_for_rest()
        for _ in range(3):  # a wheel that was pushed or coasts may raise one more fault
            while (stop := self.world.referee.stop) and not stop.over:
                robot.sleep(0.05)
            robot.clear()
            with suppress(Refused, Faulted):
                self.resume()
            with suppress(Faulted):
                robot.jog(0.1, 0)
                robot.sleep(0.05)  # a jerk limit starts it slowly
                if robot.state.v_m_s > 0:
                    return self.last_trip() if self.takes_last_trip else None
        raise AssertionError(f"the mended robot does not drive: {robot.state}")

    def last_trip(self):
        """A route ends, in its time. Only the robot's own traits may end it in a fault."""
        robot, world = self.robot, self.world
        with suppress(Faulted):
            robot.wait_for_rest()
        robot.sleep(0.5)
        robot.clear()
        robot.limit_speed(None)
        robot.set_pose(world.robot.pose)
        robot.sleep(0.2)
        x_m, y_m, heading_rad = robot.state.pose
        nodes = [Node(x_m, y_m), *self.onward(Node(x_m, y_m), heading_rad, most=2, longest_m=0.6)]
        world.referee.begin_afresh()
        self.fixes_until_s = math.inf
        # Each leg may need a half turn and a stop, and a missed goal a second try.
        # `no_progress` takes up to 20 s more: 10 s, two full turns and half a metre.
        end_s = world.now() + 8 * len(nodes) + 20
        with unless_it_has_no_room():
            robot.follow(nodes)
            while robot.state.activity != "arrived" and not robot.state.faults:
                assert world.now() < end_s, f"neither arrived nor faulted: {robot.state}"
                self.wait(0.1)
            world.tally["last trips that were driven"] += 1
            if not any(each <= world.referee.troubles for each in _HINDRANCES):
                world.tally["last trips that had to arrive"] += 1
                assert not robot.state.faults, (
                    f"an undisturbed trip ends in {robot.state.faults}, with fixes of "
                    f"σ {self.localiser.sigma_m} m, {self.localiser.options}"
                )
        if robot.state.activity == "arrived" and not robot.state.faults:
            world.tally["last trips that arrived"] += 1
            off_m = math.dist(world.robot.pose[:2], (nodes[-1].x, nodes[-1].y))
            # Such a fix takes back what newer ones showed of a slip that is too short for a fault.
            unseen_m = 0.12 * ({"wall", "weighted stale fixes"} <= world.referee.troubles)
            most_m = 0.04 + 4 * self.localiser.sigma_m + unseen_m
            assert off_m < most_m, f"arrived {off_m:.3f} m off"

    def wait(self, seconds):
        world, robot = self.world, self.robot
        end_s = world.now() + seconds
        while world.now() < min(end_s, self.fixes_until_s):
            self.localiser.serve(robot, 0.1)
        robot.sleep(max(end_s - world.now(), 0))

    def stop(self):
        """Once it is acknowledged, only `resume` may end it, whoever connects or asks for what."""
        self.chance.choice([self.robot.pause, self.robot.protective_stop])()
        self.world.referee.stop_asked = True

    def resume(self):
        self.world.referee.stop_asked = False
        self.robot.resume()

    def act(self):
        robot, choice = self.robot, self.chance.choice
        state = robot.state
        changes = [self.replace, self.reroute, self.extend, self.limit, self.follow, self.jog]
        if state.faults:
            action = choice([self.recover, self.recover, self.resume, self.jog, self.look])
        elif state.activity in ("paused", "protective_stop"):
            action = choice([self.resume] * 6 + [*changes, robot.cancel])
        elif state.activity in ("driving", "turning"):
            stops = [self.stop, self.stop, robot.cancel, self.emergency_stop]
            action = choice([self.look] * 12 + changes * 2 + stops)
        elif state.activity in ("docking", "undocking"):
            stops = [self.stop, robot.cancel, self.emergency_stop]
            action = choice([self.look] * 12 + [self.dock, self.limit, self.follow, *stops])
        else:
            docks = [self.dock, self.dock, self.undock]
            action = choice([self.follow] * 10 + [self.jog, self.extend, self.stop] * 2 + docks)
        action()

    def recover(self):
        self.robot.clear()
        if self.chance.random() < 0.5:
            self.robot.set_pose(self.world.robot.pose)
        self.resume()

    def emergency_stop(self):
        self.world.referee.on_trouble("stop")
        self.robot.emergency_stop()
        self.world.referee.on_mended("stop")  # One that is not answered may be made again later.

    def look(self):
        self.robot.query([query_codes.SUMMARY])

    def limit(self):
        self.robot.limit_speed(self.chance.choice([None, 0.2, 0.6]))

    def jog(self):
        v_m_s, w_rad_s = self.chance.uniform(-2, 2), self.chance.choice([0, 0.5, -3])
        for _ in range(self.chance.randint(1, 8)):
            self.robot.jog(v_m_s, w_rad_s)
            self.robot.sleep(0.1)

    def dock(self):
        """A robot at rest finds a new dock a little way ahead of it."""
        chance, world = self.chance, self.world
        if self.robot.state.at_rest:
            x_m, y_m, heading_rad = world.robot.pose
            # The nearer the dock is, the less room there is to steer onto its axis.
            way = _MARKER.x_m + chance.uniform(0, 0.6) * complex(1, chance.gauss(0, 0.02))
            place = complex(x_m, y_m) + way * cmath.rect(1, heading_rad)
            world.marker_sensor.marker = Pose(place.real, place.imag, heading_rad)
        self.robot.dock(_MARKER)
        self.route = []

    def undock(self):
        self.robot.undock(self.chance.choice([0.05, 0.5]), reverse=self.chance.random() < 0.8)
        self.route = []

    def follow(self):
        x_m, y_m, heading_rad = self.robot.state.pose
        route = [Node(x_m, y_m), *self.onward(Node(x_m, y_m), heading_rad)]
        self.robot.follow(route)
        self.route = route

    def reroute(self):
        x_m, y_m, heading_rad = self.robot.state.pose
        route = [Node(x_m, y_m), *self.onward(Node(x_m, y_m), heading_rad)]
        self.robot.reroute(route)
        self.route = route

    def extend(self):
        if self.route and (nodes := self.beyond(len(self.route) - 1)):
            self.robot.extend(nodes)
            self.route += nodes

    def replace(self):
        if len(self.route) > 1:
            after = self.chance.randrange(1, len(self.route))
            nodes = self.beyond(after)
            try:
                self.robot.replace(after, nodes)
                self.route[after + 1 :] = nodes
            except TrundleError as error:
                # A fault that cuts `follow` short leaves the user unsure which route is held.
                unsure = "not on the route|a number means an index|left out|the curve begins"
                if not re.search(unsure, str(error)):
                    raise

    def beyond(self, index):
        before, node = self.route[index - 1 : index + 1]
        course_rad = math.atan2(node.y - before.y, node.x - before.x)
        return self.onward(node, course_rad + self.chance.uniform(-1.6, 1.6))

    def onward(self, node, course_rad, most=6, longest_m=2.0):
        chance = self.chance
        place, nodes = complex(node.x, node.y), []
        reverse = chance.random() < 0.1
        course_rad += math.pi * reverse
        for _ in range(chance.randint(1, most)):
            leg = cmath.rect(min(chance.choice([0.05, 0.3, 0.6, 1, 2]), longest_m), course_rad)
            curve = self.curve(place, leg) if chance.random() < _CURVED_SHARE else None
            place += leg
            course_rad += chance.choice([0.3, 1.6, 1.6, math.pi]) * chance.uniform(-1, 1)
            edge = Edge(reverse=reverse, curve=curve)
            nodes.append(Node(place.real, place.imag, stop=chance.random() < 0.1, edge=edge))
        return nodes

    def curve(self, start, leg):
        """A cubic Bézier curve, which may be a bow or an S."""
        self.world.tally["curves"] += 1
        inner = [complex(share, self.chance.uniform(-0.3, 0.3)) for share in (1 / 3, 2 / 3)]
        points = [start + leg * share for share in (0, *inner, 1)]
        return Curve([(point.real, point.imag) for point in points], degree=3)
