"""Judges a shift by the robot's true pose. It shares no geometry with the host or the board."""

import cmath
import math
from collections import deque
from itertools import pairwise

from support.shifts.warehouse import place

_ON_LINE_M = 0.08
_IN_CORNER_M = 0.2  # An arc of 0.5 m is 0.15 m from both edges of a right angle.
_MERGING_M = 0.3  # From this near, a robot merges into a new way without stopping.
_CORNER_REACH_M = 0.7
_PASSING_M = 0.35
AT_NODE_M = 0.04
_FACING_RAD = math.radians(4)
_STILL = 0.02  # in m/s and in rad/s
_LAG_S = 0.3  # from an acknowledged command to the wheels
_SETTLING_S = 0.6  # at a station, before its wait begins and after it ends
_LEAST_BRAKE_M_S2 = 1.0
_SHARE_OVER = 1.05
_CURVE_PIECES = 12
_DOCKED_M = 0.015
_DOCKED_RAD = math.radians(2)
_OFF_DOCK_AXIS_M = 0.2


class Work:
    """What one node asks for, and how much of that the robot has truly done."""

    def __init__(self, node):
        self.node = node
        self.stood_s = 0.0  # on the node, facing its heading
        self.idled_s = 0.0  # the part of that in which nothing kept the robot there
        self.most_idle_s = (node.wait_s or 0) + _SETTLING_S
        self.is_released = False

    def is_done(self, at_goal):
        node = self.node
        if node.hold and not (self.is_released or at_goal):
            return False
        return self.stood_s > 0 and self.stood_s >= (node.wait_s or 0) - 0.1


class Referee:
    """It is told what the robot has been given, and sees each tick."""

    def __init__(self, body, tick_s):
        self.top_m_s = self.cap_m_s = self.accel_m_s2 = math.inf
        self.is_free = False  # The dispatcher is only waiting for the robot to get on.
        self.nodes = []
        self.passed = 0
        self._body = body
        self._tick_s = tick_s
        self._work = {}
        self._old_floor = []
        self._merged_at = 0  # Once it has passed this node, the robot must be on its new way.
        self._reported = []
        self._stopped = False
        self._allowed_m_s = deque([0.0], maxlen=round(_LAG_S / tick_s))
        self._speed_m_s = 0.0
        self._must_rest_in_s = 0.0
        self._breach = None
        self._dock = None  # its place, and the direction in which the robot enters it

    @property
    def here(self):
        return complex(self._body.x_m, self._body.y_m)

    # What the robot is given.

    def on_mission(self, nodes):
        self.nodes, self.passed = list(nodes), 0
        self._work, self._old_floor, self._reported = {}, [], []
        self.on_new_way(nodes)

    def on_new_way(self, nodes):
        """They are the whole mission from now on. The robot may keep to the old way to brake."""
        ahead = self.nodes[self.passed : self.passed + 3]
        if nodes != self.nodes:
            earlier = self._old_floor if self.passed < self._merged_at else []
            self._old_floor = [*earlier, *pairwise(ahead)]
            self._merged_at = self.passed + 3
        self.allow_for_planning()
        self.nodes = list(nodes)
        for node in nodes:
            if node.has_work:
                self._work.setdefault(node.id, Work(node)).node = node

    def on_stop(self):
        if not self._stopped:
            self._must_rest_in_s = self._speed_m_s / _LEAST_BRAKE_M_S2 + 0.4 + _LAG_S
        self._stopped = True

    def on_resume(self):
        self._stopped = False

    def on_hold(self):
        """The dispatcher finds the robot holding, and does the station's work."""
        work = self._work_here()
        assert work and work.node.hold, "it holds where no hold is due"
        assert not work.is_released, f"it holds twice at {work.node.id}"
        work.is_released = True

    def allow_for_planning(self):
        """A robot that gets a route at a station stands while that is planned, turning or not."""
        for work in self._work.values():
            if abs(self.here - place(work.node)) < AT_NODE_M:
                work.most_idle_s += _SETTLING_S

    def on_passed(self, name):
        ids = [node.id for node in self.nodes]
        assert name not in self._reported or name not in ids, f"{name} is reported twice"
        if name in ids:
            later = set(ids[ids.index(name) :]) & set(self._reported)
            assert not later, f"{name} is reported after {later}"
        self._reported.append(name)

    def on_arrival(self, heard_everything):
        self.raise_breach()
        goal = self.nodes[-1]
        assert abs(self.here - place(goal)) < AT_NODE_M, "it has arrived away from its goal"
        assert self.passed == len(self.nodes) - 1, (
            f"it has arrived, but has skipped {self.nodes[self.passed + 1].id}"
        )
        if heard_everything:
            # A way that is changed may lose a plain node to the point where it branches off.
            due = {node.id for node in self.nodes if node.has_work or not self._old_floor}
            missing = due - set(self._reported)
            assert not missing, f"{missing} were never reported"

    def on_docking(self, place, ahead):
        self.nodes, self._dock = [], (place, ahead)

    def on_docked(self):
        self.raise_breach()
        assert abs(self._from_dock()) < _DOCKED_M, "it has docked away from its dock"
        off_rad = math.remainder(self._body.heading_rad - cmath.phase(self._dock[1]), math.tau)
        assert abs(off_rad) < _DOCKED_RAD, "it has docked askew"

    def on_undocked(self, distance_m):
        self.raise_breach()
        assert abs(self._from_dock() + distance_m) < AT_NODE_M, "it has not backed straight out"

    # What it does.

    def judge(self):
        """A breach is kept for `raise_breach`, as the link would take it for its own failure."""
        try:
            self._judge_speed()
            if self.nodes:
                self._judge_work()
                self._judge_floor()
            elif self._dock:
                assert self._from_dock().real < _DOCKED_M, "it drives into its dock"
                assert abs(self._from_dock().imag) < _OFF_DOCK_AXIS_M, "it leaves the dock's aisle"
        except AssertionError as breach:
            self._breach = self._breach or breach

    def raise_breach(self):
        if self._breach:
            raise Breach(str(self._breach))

    def _judge_speed(self):
        was_m_s, self._speed_m_s = self._speed_m_s, abs(self._body.v_m_s)
        limit_m_s = min(self.top_m_s, self.cap_m_s)
        braked_m_s = min(self._allowed_m_s[-1], was_m_s) - _LEAST_BRAKE_M_S2 * self._tick_s
        self._allowed_m_s.append(max(limit_m_s, braked_m_s))
        assert self._speed_m_s <= max(self._allowed_m_s) * _SHARE_OVER, (
            f"it drives at {self._speed_m_s:.2f} m/s, and its limit is {limit_m_s}"
        )
        gain_m_s2 = (self._speed_m_s - was_m_s) / self._tick_s
        assert gain_m_s2 <= self.accel_m_s2 * _SHARE_OVER, (
            f"it gains {gain_m_s2:.2f} m/s², and its limit is {self.accel_m_s2}"
        )
        self._must_rest_in_s -= self._tick_s
        if self._stopped and self._must_rest_in_s < 0:
            assert self._is_still(), "it moves while it must stand"

    def _judge_work(self):
        if work := self._work_here():
            work.stood_s += self._tick_s
            work.idled_s += self._tick_s * (self.is_free and self._is_still())
            # At the goal it may settle, correct its heading, and settle again.
            most_s = work.most_idle_s + _SETTLING_S * (work.node is self.nodes[-1])
            assert work.idled_s <= most_s or not work.node.wait_s, (
                f"it waits too long at {work.node.id}"
            )
        if self.passed + 1 < len(self.nodes):
            node = self.nodes[self.passed + 1]
            if node.has_work:
                self.passed += self._work[node.id].is_done(node is self.nodes[-1])
            else:
                self.passed += abs(self.here - place(node)) < _PASSING_M

    def _judge_floor(self):
        """The floor is the present edge, so it ends at a node whose work is not done."""
        here = self.here
        edges = list(pairwise(self.nodes[max(self.passed - 1, 0) : self.passed + 2]))
        if self.passed and abs(here - place(self.nodes[self.passed])) > _CORNER_REACH_M:
            edges = edges[-1:]
        is_merging = self._old_floor and self.passed < self._merged_at
        edges += self._old_floor if is_merging else []
        in_corner = any(abs(here - place(end)) < _CORNER_REACH_M for edge in edges for end in edge)
        off_m = min(_distance_m(here, *piece) for edge in edges for piece in _pieces(*edge))
        most_m = _MERGING_M if is_merging else _IN_CORNER_M if in_corner else _ON_LINE_M
        assert off_m <= most_m, (
            f"it is {off_m:.2f} m off its floor, after {self.nodes[self.passed].id}"
        )

    def _from_dock(self):
        return (self.here - self._dock[0]) / self._dock[1]

    def _work_here(self):
        """That of the node on which the robot stands still, facing as it should."""
        for node in self.nodes[self.passed : self.passed + 2]:
            if node.has_work and abs(self.here - place(node)) < AT_NODE_M and self._faces(node):
                return self._work[node.id]
        return None

    def _faces(self, node):
        if node.heading_deg is None:
            return abs(self._body.v_m_s) < 5 * _STILL and abs(self._body.w_rad_s) < 5 * _STILL
        off_rad = math.remainder(self._body.heading_rad - math.radians(node.heading_deg), math.tau)
        return abs(off_rad) < _FACING_RAD

    def _is_still(self):
        return self._speed_m_s < _STILL and abs(self._body.w_rad_s) < _STILL


class Breach(BaseException):
    """It is no `Exception`, so that it passes through a client's link."""


def _pieces(start, end):
    """The straight pieces of an edge. The warehouse's curves are single Bézier curves."""
    if not end.edge.curve:
        return [(place(start), place(end))]
    places = []
    for step in range(_CURVE_PIECES + 1):
        points = [complex(*point) for point in end.edge.curve.points]
        while len(points) > 1:
            points = [a + (b - a) * step / _CURVE_PIECES for a, b in pairwise(points)]
        places += points
    return pairwise(places)


def _distance_m(point, start, end):
    share = ((point - start) / (end - start)).real if end != start else 0
    return abs(point - start - min(max(share, 0), 1) * (end - start))
