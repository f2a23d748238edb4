"""A restless user of the real client, who starts again whenever the host or the board does."""

import cmath
import math
from contextlib import ExitStack, suppress

from support.faults.ledger import AuditedSession
from support.faults.world import BUSY_S, HostKilled
from trundle.link import queries
from trundle_host.client import Faulted, LinkError, Refused, Robot, TrundleError
from trundle_host.model.route import Edge, Node


class Operator:
    def __init__(self, world, chance):
        self.world = world
        self.chance = chance
        self.robot = None
        self.route = []
        self.fixes_until_s = chance.choice([0, 0, 1, math.inf])

    def work(self):
        world = self.world
        while True:
            try:
                self.connect()
                while world.now() < BUSY_S or not world.mended:
                    with suppress(Refused, Faulted):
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
        self.robot = Robot(session, ExitStack(), 1.0)
        self.route = []
        if not self.robot.health.pose_known or self.chance.random() < 0.5:
            with suppress(Refused):
                self.robot.begin(start=self.world.robot.pose)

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
                robot.resume()
            with suppress(Faulted):
                robot.jog(0.1, 0)
                if robot.state.v_m_s > 0:
                    return
        raise AssertionError(f"the mended robot does not drive: {robot.state}")

    def wait(self, seconds):
        """With a localiser whose fixes come a tenth of a second late."""
        world, robot = self.world, self.robot
        end_s = world.now() + seconds
        while world.now() < min(end_s, self.fixes_until_s):
            seen = world.robot.pose, robot.now()
            robot.sleep(0.1)
            world.referee.troubles.add("fixes")
            robot.fix(*seen)
        robot.sleep(max(end_s - world.now(), 0))

    def act(self):
        robot, choice = self.robot, self.chance.choice
        state = robot.state
        if state.faults:
            action = choice([self.recover, self.recover, robot.resume, self.jog, self.look])
        elif state.activity in ("paused", "protective_stop"):
            action = choice([robot.resume] * 4 + [self.replace, self.follow, robot.cancel])
        elif state.activity in ("driving", "turning"):
            changes = [self.replace, self.replace, self.extend, self.limit, self.follow, self.jog]
            stops = [robot.pause, robot.cancel, robot.protective_stop, self.emergency_stop]
            action = choice([self.look] * 12 + changes * 2 + stops)
        else:
            action = choice([self.follow] * 5 + [self.jog, self.extend])
        action()

    def recover(self):
        self.robot.clear()
        if self.chance.random() < 0.5:
            self.robot.set_pose(self.world.robot.pose)
        self.robot.resume()

    def emergency_stop(self):
        self.world.referee.troubles.add("stop")
        self.robot.emergency_stop()

    def look(self):
        self.robot.query([queries.SUMMARY])

    def limit(self):
        self.robot.limit_speed(self.chance.choice([None, 0.2, 0.6]))

    def jog(self):
        v_m_s, w_rad_s = self.chance.uniform(-2, 2), self.chance.choice([0, 0.5, -3])
        for _ in range(self.chance.randint(1, 8)):
            self.robot.jog(v_m_s, w_rad_s)
            self.robot.sleep(0.1)

    def follow(self):
        x_m, y_m, heading_rad = self.robot.state.pose
        route = [Node(x_m, y_m), *self.onward(Node(x_m, y_m), heading_rad)]
        self.robot.follow(route)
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
                if "is not on the route" not in str(error):
                    raise

    def beyond(self, index):
        before, node = self.route[index - 1 : index + 1]
        course_rad = math.atan2(node.y - before.y, node.x - before.x)
        return self.onward(node, course_rad + self.chance.uniform(-1.6, 1.6))

    def onward(self, node, course_rad):
        chance = self.chance
        place, nodes = complex(node.x, node.y), []
        edge = Edge(reverse=chance.random() < 0.1)
        course_rad += math.pi * edge.reverse
        for _ in range(chance.randint(1, 6)):
            place += cmath.rect(chance.choice([0.05, 0.3, 0.6, 1.0, 2.0]), course_rad)
            course_rad += chance.choice([0.3, 1.6, 1.6, math.pi]) * chance.uniform(-1, 1)
            nodes.append(Node(place.real, place.imag, stop=chance.random() < 0.1, edge=edge))
        return nodes
