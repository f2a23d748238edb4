"""The same job written the usual way: floats, a deque of poses and pure pursuit.

It has no guard, telemetry or port, and its path is made before the clock starts. Its CRC is viper.
"""

import math
import struct
from collections import deque

from trundle.bench import course
from trundle.crc import crc16

TRACK = 0.3
METRES_PER_COUNT = math.pi * 0.1 / 4096
SPEED = 1.0
ACCEL = LATERAL = 0.5
RADIUS = 0.5
SPACING = 0.05
DT = course.PERIOD_US / 1e6


class StampedPose:
    def __init__(self, t: float, x: float, y: float, heading: float) -> None:
        self.t = t
        self.x = x
        self.y = y
        self.heading = heading


def smooth(nodes: "list[tuple[float, float]]") -> "list[tuple[float, float]]":
    """Points along the route, with each corner rounded by a quadratic Bézier curve."""
    points = [nodes[0]]
    for index in range(1, len(nodes)):
        (x0, y0), (x, y) = points[-1], nodes[index]
        x1, y1 = nodes[min(index + 1, len(nodes) - 1)]
        before = math.sqrt((x - x0) ** 2 + (y - y0) ** 2)
        after = math.sqrt((x1 - x) ** 2 + (y1 - y) ** 2)
        cut = min(RADIUS, before, after / 2)
        for step in range(1, int((before - cut) / SPACING) + 1):
            share = step * SPACING / before
            points.append((x0 + (x - x0) * share, y0 + (y - y0) * share))
        steps = int(2 * cut / SPACING)
        for step in range(1, steps + 1):
            back = (1 - step / steps) ** 2 * cut / before
            on = (step / steps) ** 2 * cut / after
            points.append(
                (x + (x0 - x) * back + (x1 - x) * on, y + (y0 - y) * back + (y1 - y) * on)
            )
    points.append(nodes[-1])
    return points


class Baseline:
    def __init__(self, laps: int) -> None:
        nodes = [course.node(index) for index in range(laps * len(course.LAP) + 1)]
        self.path = smooth([(x_mm / 1000, y_mm / 1000) for x_mm, y_mm, _ in nodes])
        self.target = 0
        self.robot = course.RobotModel()
        self.counts = (0, 0)
        self.pose = StampedPose(0.0, 0.0, 0.0, 0.0)
        self.history = deque(
            [StampedPose(-t * DT, t * 1e-9, 0.0, 0.0) for t in range(512, 0, -1)], 512
        )
        self.offset = (0.0, 0.0)
        self.v = self.w = 0.0
        self.speeds = (0, 0)
        self.frame = b""
        self.arrived = self.locks_heap = False
        self.stages = (
            ("odometry", self.integrate),
            ("fix", self.correct),
            ("pursuit", self.pursue),
            ("frame", self.encode),
        )

    def busy_us(self, stage: int, elapsed_us: int) -> int:
        return elapsed_us

    def finish_tick(self) -> bool:
        pose = self.pose
        x, y = pose.x + self.offset[0], pose.y + self.offset[1]
        if self.robot.is_filmed():
            self.robot.film(round(x * 1e6), round(y * 1e6), round(pose.heading * 1e6))
        self.robot.roll(*self.speeds)
        return not self.arrived

    def integrate(self) -> None:
        left, right = (_signed(self.robot.counts[i] - self.counts[i]) for i in (0, 1))
        self.counts = self.robot.counts[0], self.robot.counts[1]
        distance = (left + right) * METRES_PER_COUNT / 2
        turn = (right - left) * METRES_PER_COUNT / TRACK
        pose = self.pose
        middle = pose.heading + turn / 2
        x, y = pose.x + distance * math.cos(middle), pose.y + distance * math.sin(middle)
        self.pose = StampedPose(self.robot.ticks * DT, x, y, pose.heading + turn)
        self.history.append(self.pose)

    def correct(self) -> None:
        if not self.robot.has_fix():
            return
        t, x, y = (self.robot.seen[i] / 1e6 for i in range(3))
        at = len(self.history) - 2
        while at and self.history[at].t > t:
            at -= 1
        early, late = self.history[at], self.history[at + 1]
        share = (t - early.t) / (late.t - early.t)
        off_x = x - early.x - (late.x - early.x) * share
        off_y = y - early.y - (late.y - early.y) * share
        self.offset = (self.offset[0] + off_x) / 2, (self.offset[1] + off_y) / 2

    def pursue(self) -> None:
        pose = self.pose
        x, y = pose.x + self.offset[0], pose.y + self.offset[1]
        lookahead = 0.1 + 0.3 * self.v
        while True:
            dx, dy = self.path[self.target][0] - x, self.path[self.target][1] - y
            distance = math.sqrt(dx * dx + dy * dy)
            if distance >= lookahead or self.target == len(self.path) - 1:
                break
            self.target += 1
        sine, cosine = math.sin(pose.heading), math.cos(pose.heading)
        curvature = 2 * (dy * cosine - dx * sine) / (distance * distance + 1e-6)
        left = distance + (len(self.path) - 1 - self.target) * SPACING
        v = min(SPEED, math.sqrt(ACCEL * left), math.sqrt(LATERAL / (abs(curvature) + 1e-6)))
        self.v = max(min(v, self.v + ACCEL * DT), self.v - ACCEL * DT)
        self.w = self.v * curvature
        self.arrived = left < lookahead and dx * cosine + dy * sine < 0.005

    def encode(self) -> None:
        rim = self.w * TRACK / 2
        self.speeds = int((self.v - rim) / METRES_PER_COUNT), int((self.v + rim) / METRES_PER_COUNT)
        body = struct.pack(">BBHii", 0xA5, 1, 100, *self.speeds)
        self.frame = body + struct.pack(">H", crc16(body, 0, len(body), 0))


def _signed(step: int) -> int:
    return (step + 0x8000) % 0x10000 - 0x8000
