"""Limits, tracking, arrival and time, on random routes and on real warehouse graphs."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import judge
from support.rig import Rig
from trundle_host.errors import TrundleError
from trundle_host.files.readers.routes import read_route
from trundle_host.model.route import Edge, Node
from trundle_host.settings import Settings

pytestmark = pytest.mark.compiled_tick

turns = st.one_of(
    st.floats(-math.pi, math.pi), st.floats(-0.01, 0.01), st.sampled_from([math.pi, math.pi / 2])
)
corners = st.sampled_from([0.0, 499.9, -499.9])


@st.composite
def routes(draw, longest_m):
    x, y, course = draw(corners), draw(corners), draw(turns)
    nodes = [Node(x, y)]
    for _ in range(draw(st.integers(1, 6))):
        length = 10 ** draw(st.floats(-3, math.log10(longest_m)))
        course += draw(turns)
        dx, dy = length * math.cos(course), length * math.sin(course)
        x, y = x + (dx if abs(x + dx) <= 500 else -dx), y + (dy if abs(y + dy) <= 500 else -dy)
        node = Node(
            round(x, 6),
            round(y, 6),
            radius_m=draw(st.sampled_from([None, None, 0.15, 1.0, 3.0])),
            fallback=draw(st.sampled_from([None, None, "stop", "chord"])),
            edge=Edge(clearance_m=draw(st.sampled_from([None, None, 0.26, 0.6]))),
        )
        nodes.append(node)
    return nodes


class Worst(dict):
    """Holds each figure to its bound, and keeps the worst for `pytest -s` to show."""

    def at_most(self, name, value, bound):
        assert value <= bound, name
        self[name] = max(self.get(name, -math.inf), round(float(value), 2))


WORST = Worst()


@pytest.fixture(autouse=True)
def show_worst():
    WORST.clear()
    yield
    print(WORST)


def assert_driven_well(nodes, *settings):
    rig = Rig.driving(nodes, *settings).finish()
    judge.assert_within_limits(rig)
    assert judge.clearance_left_m(rig) >= 0
    assert min(row[1] for row in rig.rows) == 0, "it backed up"
    passed = [index for each in rig.events["passed"] for index in range(each.first, each.last + 1)]
    assert passed == list(range(len(nodes)))
    if all(kind != "chord" for kind, _ in rig.decisions):
        WORST.at_most("share of the time", rig.rows[-1][0] / judge.allowed_time_s(rig), 1)
    WORST.at_most("path, mm", judge.path_error_m(rig) * 1000, 10)
    metres, degrees = judge.goal_error(rig.wait(0.3))
    WORST.at_most("goal, mm", metres * 1000, 3)
    WORST.at_most("goal, degrees", degrees, 0.5)


def assert_lag_is_borne(nodes, lag_s, *settings):
    rig = Rig.driving(nodes, f"sim.wheel_lag_s={lag_s}", *settings).finish()
    judge.assert_within_limits(rig)
    WORST.at_most("path with the lag off, mm", judge.path_error_m(rig) * 1000, 25)
    WORST.at_most("goal with the lag off, mm", judge.goal_error(rig)[0] * 1000, 25)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(routes(5), st.sampled_from([0.025, 0.075]))
def test_random_routes(nodes, lag_s):
    assert_driven_well(nodes)
    assert_lag_is_borne(nodes, lag_s)


@pytest.mark.soak
def test_the_longest_edge_at_the_rim_of_the_workspace():
    assert_driven_well([Node(146.4, -500), Node(499.9, -146.5), Node(498, -146)])


@pytest.mark.soak
@settings(max_examples=600, deadline=None, derandomize=True)
@given(st.one_of(routes(2), routes(20), routes(500)), st.sampled_from([0.025, 0.075]))
def test_many_random_routes(nodes, lag_s):
    assert_driven_well(nodes)
    assert_lag_is_borne(nodes, lag_s)


def graph_routes(path, nodes, count):
    """Seeded shortest routes between a graph's first `nodes` ids."""
    choose = random.Random(path.name)
    while count:
        ends = choose.sample(range(nodes), 2)
        try:
            route = read_route(path, str(ends[0]), str(ends[1]), Settings()).nodes
        except TrundleError:
            continue  # an id that the graph lacks, or no way between them
        count -= 1
        yield route


@pytest.mark.parametrize("count", [1, pytest.param(200, marks=pytest.mark.soak)])
@pytest.mark.parametrize("radius_m", [0.5, 1.0])
@pytest.mark.parametrize(("graph", "nodes"), [("warehouse", 100), ("depot", 40)])
def test_warehouse_graphs(public_data, graph, nodes, radius_m, count):
    routes = graph_routes(public_data / "nav2" / f"{graph}_graph.geojson", nodes, count)
    for index, route in enumerate(routes):
        assert_driven_well(route, f"corner.radius_m={radius_m}")
        assert_lag_is_borne(route, (0.025, 0.075)[index % 2], f"corner.radius_m={radius_m}")
