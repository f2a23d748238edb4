"""The core and the simulated robot, joined directly, for tests that choose every tick.

Unlike the host's `DirectCore`, it checks no command beforehand, so that the core's refusals show.
"""

import pickle
from collections import deque
from types import SimpleNamespace

from trundle import codes, layouts
from trundle.core import Core
from trundle_host.model.entries import EVENT_NAMES, events_in
from trundle_host.model.route import Node, Pose
from trundle_host.settings import load_settings
from trundle_host.sim.robot import SimulatedRobot
from trundle_host.wire.words import HEALTHY, default_start, node_words, pose_words

KINDS = layouts.names("CORNER_")
REASONS = layouts.names("REASON_")


def micro(value):
    return round(value * 1e6)


def nodes_of(points):
    return [point if isinstance(point, Node) else Node(*point) for point in points]


def node_command(index, node, more):
    return tuple(node_words(node, index, (0, 0), more))


class Rig:
    """`settings` are as for --set. A tick sends one queued command, while the core has room."""

    def __init__(self, *settings, start=(0.0, 0.0, 0.0), mode=codes.MODE_DRIVE, now_us=0):
        self.settings = load_settings(None, settings)
        self.config = self.settings.config()
        self.robot = SimulatedRobot(self.settings, Pose(*start))
        self.begin = (mode, *pose_words(Pose(*start), (0, 0)), 0)
        self.core = Core(self.config, *self.begin)
        self.flags = HEALTHY
        self.clock_us = now_us
        self.nodes = []
        self.queue = deque()
        self.inputs = []  # the arguments of every tick
        self.rows = []  # t, v, w, true x, y and heading, segment
        self.events = {name: [] for name in EVENT_NAMES.values()}
        self.segments = {}
        self.passed = -1

    @classmethod
    def driving(cls, points, *settings, start=None, **options):
        nodes = nodes_of(points)
        return cls(*settings, start=start or default_start(nodes), **options).follow(nodes)

    def follow(self, points):
        self.nodes = []
        self.passed = -1
        self.queue.extend([(codes.ROUTE,), (codes.RESUME,)])
        self.extend(points)
        return self

    def extend(self, points):
        nodes = nodes_of(points)
        for node in nodes:
            self.queue.append(node_command(len(self.nodes), node, node is not nodes[-1]))
            self.nodes.append(node)

    def send(self, *command):
        """Tick with this command. Returns ACCEPTED, or why not."""
        refused = self.events["refused"]
        before = len(refused)
        self.tick(command)
        return refused.pop().why if len(refused) > before else codes.ACCEPTED

    def tick(self, command=(), dt_us=None):
        queue = self.queue
        if not command and queue:
            waits = (
                queue[0][0] == codes.NODE and queue[0][1] - self.passed > self.config.queue_nodes
            )
            command = () if waits else queue.popleft()
        core, robot = self.core, self.robot
        left, right = robot.counts
        now_us = (self.clock_us + robot.time_us) % 2**30
        inputs = (now_us, left % 2**30, right % 2**30, self.flags, command, len(command))
        self.inputs.append(inputs)
        core.tick(*inputs)
        self.rows.append(
            (robot.time_us / 1e6, core.v_um_s / 1e6, core.w_urad_s / 1e6, *robot.pose, core.segment)
        )
        if core.outbox.size:
            self._read_events(core.outbox)
        robot.command(core.left_counts_s, core.right_counts_s)
        robot.advance(dt_us or self.config.period_us)

    def wait(self, seconds):
        for _ in range(round(seconds * 1e6 / self.config.period_us)):
            self.tick()
        return self

    def until(self, done, seconds=3600):
        for _ in range(round(seconds * 1e6 / self.config.period_us)):
            if done():
                return self
            self.tick()
        raise AssertionError(f"still waiting after {seconds} s, in state {self.core.state}")

    def finish(self):
        """Run to the goal, with no fault or refusal on the way."""
        core = self.core
        refused = self.events["refused"]
        self.until(
            lambda: core.faults or refused or (core.state == codes.STATE_ARRIVED and not self.queue)
        )
        assert not core.faults, self.events["fault"]
        assert not refused
        return self

    def moments(self, first_x, every):
        """A copy for every few ticks, from where the robot passes `first_x` until it arrives."""
        self.until(lambda: self.robot.x_m >= first_x)
        while not self.events["arrived"]:
            yield pickle.loads(pickle.dumps(self))  # It is far quicker than `deepcopy`.
            self.wait(every / 100)
        yield self

    @property
    def time_s(self):
        return self.rows[-1][0]

    @property
    def decisions(self):
        return [(KINDS[each.kind], REASONS[each.reason]) for each in self.events["corner"]]

    @property
    def length_m(self):
        return sum(segment.length_um for segment in self.segments.values()) / 1e6

    def _read_events(self, outbox):
        for entry in events_in(outbox.data[: outbox.size], len(self.rows) - 1):
            event = SimpleNamespace(tick=entry.tick, **entry.words)
            self.events[entry.name].append(event)
            if entry.code == codes.EVENT_PASSED:
                self.passed = event.last
            elif entry.code == codes.EVENT_SEGMENT:
                while self.segments and next(reversed(self.segments)) >= event.serial:
                    self.segments.popitem()
                self.segments[event.serial] = event


def reverse_encoder(wheel):
    """Make a simulated wheel count the other way from now on, with no jump."""
    wheel.encoder_sign *= -1
    wheel.sensed_counts *= -1
