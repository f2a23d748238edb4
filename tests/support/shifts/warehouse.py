"""A small warehouse, with three aisles each way round four shelves, and missions in it."""

import cmath
from dataclasses import replace
from itertools import count

import numpy as np

from trundle_host.client import Curve, Edge, Node, Pose
from trundle_host.layouts import Layout, LayoutEdge, Station
from trundle_host.model.floor import Floor

PITCH_M = 1.5
HOME = Pose(0.0, 0.0, 0.0)

_CROSSINGS = [complex(x, y) * PITCH_M for x in range(3) for y in range(3)]
_CELL_M = 0.1
_SWERVE_M = 0.13  # at the middle of a curved edge


def _floor():
    """The aisles are 1 m wide."""
    in_shelf = np.arange(40) % 15 >= 10
    return Floor(np.outer(in_shelf, in_shelf), _CELL_M, Pose(-0.5, -0.5, 0))


FLOOR = _floor()


def place(node):
    return complex(node.x, node.y)


def is_loop(nodes):
    return abs(place(nodes[0]) - place(nodes[-1])) < 0.1


def aisle_ahead(here, heading_rad):
    """The direction of the aisle that a robot on a crossing looks down, if there is one."""
    ways = [(each - here) / abs(each - here) for each in _next_to(here)]
    found = [way for way in ways if abs(cmath.phase(way / cmath.rect(1, heading_rad))) < 0.3]
    return complex(round(found[0].real), round(found[0].imag)) if found else None


def _layout(chance):
    """All the aisles, of which some swerve as round a pillar, and a station on each crossing."""
    names = {at: str(number) for number, at in enumerate(_CROSSINGS)}
    layout = Layout({name: Node(at.real, at.imag, name) for at, name in names.items()})
    for start, name in names.items():
        work = _station(layout.nodes[name], chance)
        layout.stations[f"station {name}"] = Station(
            [name], heading_deg=work.heading_deg, wait_s=work.wait_s, hold=work.hold
        )
        for end in _next_to(start):
            curve = _swerve(start, end, chance.choice([1, -1])) if chance.random() < 0.4 else None
            layout.edges.append(LayoutEdge(name, names[end], Edge(curve=curve)))
    return layout


def _swerve(start, end, side):
    """A Bézier curve of degree 4, which leaves and arrives along the aisle."""
    middle = complex(0.5, side * _SWERVE_M * 8 / 3 / PITCH_M)
    points = [start + (end - start) * share for share in (0, 0.25, middle, 0.75, 1)]
    return Curve([(point.real, point.imag) for point in points], degree=4)


class Missions:
    """Every node that it makes has an id of its own."""

    def __init__(self, chance, has_layout):
        self._chance = chance
        self._numbers = count()
        self._layout = _layout(chance) if has_layout else None

    def starting_at(self, here):
        start = min(_CROSSINGS, key=lambda crossing: abs(crossing - here))
        if self._layout:
            return self._between_stations(start)
        kind = self._chance.choice([self._wander, self._wander, self._there_and_back, self._lap])
        return [self.node(start), *kind(start)]

    def onward(self, before, node):
        """Another way on from `node`, for a robot that comes from `before`."""
        return self._wander(place(node), place(before), most=2)

    def node(self, at):
        return Node(at.real, at.imag, f"n{next(self._numbers)}")

    def _between_stations(self, start):
        """The layout's way to a station, perhaps by another, and round an aisle that is closed."""
        chance, first = self._chance, _CROSSINGS.index(start)
        others = [f"station {at}" for at in range(len(_CROSSINGS)) if at != first]
        *via, goal = chance.sample(others, chance.randint(1, 2))
        closed = chance.choice(self._layout.edges)
        way = self._layout.way(str(first), goal, via, avoid=[(closed.start, closed.end)])
        return [replace(node, id=self.node(place(node)).id) for node in way]

    def _wander(self, at, behind=None, most=3):
        places = []
        for _ in range(self._chance.randint(1, most)):
            ways = [each for each in _next_to(at) if behind is None or not _leads(at, each, behind)]
            behind, at = at, self._chance.choice(ways)
            places.append(at)
        return [self._stop(each, 0.35) for each in places]

    def _there_and_back(self, start):
        shelf = self._chance.choice(_next_to(start))
        return [self._stop(shelf, 1), self._stop(start, 0.2)]

    def _lap(self, start):
        first = self._chance.choice(_next_to(start))
        aside = self._chance.choice(
            [each - start for each in _next_to(start) if abs(abs(each - first) - 2.12) < 0.1]
        )
        corners = first, first + aside, start + aside, start
        return [self._stop(each, 0.15) for each in corners]

    def _stop(self, at, share_with_work):
        node = self.node(at)
        return _station(node, self._chance) if self._chance.random() < share_with_work else node


def _station(node, chance):
    heading = {"heading_deg": chance.choice([0, 90, 180, -90])}
    hold, wait = {"hold": True}, {"wait_s": chance.choice([0.3, 1.0])}
    return replace(node, **chance.choice([hold, hold | heading, wait, wait | heading, heading]))


def _next_to(at):
    return [each for each in _CROSSINGS if abs(abs(each - at) - PITCH_M) < 0.1]


def _leads(start, end, through):
    return abs(through - start) + abs(end - through) < abs(end - start) + 0.1
