"""A rectangular footprint between walls, and places where turning on the spot is forbidden."""

import itertools
import math

import numpy as np
import pytest
import shapely

from support import judge
from support.floors import RECTANGLE
from support.rig import Rig
from trundle import codes
from trundle_host.model.route import Edge, Node

pytestmark = pytest.mark.compiled_tick

AISLE = "corner.clearance_m=0.5"
AXLE_AT_THE_BACK = ("robot.footprint_front_m=0.8", "robot.footprint_back_m=0.1", RECTANGLE[2])
BACK = Edge(reverse=True)


def room_left_m(rig, goals=()):
    """From the true outline to the walls. An aisle goes on beyond the ends, and earlier goals."""
    robot, places = rig.settings.robot, [complex(node.x, node.y) for node in rig.nodes]
    edges = list(itertools.pairwise(places))
    for end, inner in ((0, 1), (-1, -2), *((goal, goal - 1) for goal in goals)):
        onward = (places[end] - places[inner]) / abs(places[end] - places[inner])
        edges.append((places[end], places[end] + 0.4 * onward))
    middle = shapely.MultiLineString([[(z.real, z.imag) for z in edge] for edge in edges])
    free = middle.buffer(rig.settings.corner.clearance_m, quad_segs=32)
    ends, sides = (robot.footprint_front_m, -robot.footprint_back_m), (0.5j, -0.5j)
    body = [x + y * robot.footprint_width_m for x, y in itertools.product(ends, sides)]
    corners = judge.track(rig)[:, None] + np.outer(np.exp(1j * np.array(rig.rows)[:, 5]), body)
    outlines = shapely.polygons(np.stack([corners.real, corners.imag], -1)[:, [0, 1, 3, 2]])
    assert shapely.contains(free, outlines).all()
    return shapely.distance(free.boundary, outlines).min()


def blocked_at(rig):
    rig.until(lambda: rig.core.faults and rig.core.at_rest, 30)
    [fault] = rig.events["fault"]
    assert fault.fault == codes.FAULT_ROUTE_BLOCKED
    return fault.detail


@pytest.mark.ci
def test_it_drives_and_reverses_in_an_aisle_where_it_cannot_turn():
    rig = Rig.driving([(0, 0), (3, 0), Node(1, 0, edge=BACK)], AISLE, *RECTANGLE).finish()
    assert judge.turned_deg(rig) < 1
    assert judge.goal_error(rig)[0] < 0.003


@pytest.mark.parametrize(
    "rest", [[(2, 0), (1, 0)], [Node(2, 0, heading_deg=90)], [Node(2, 0, stop=True), (2, 2)]]
)
def test_it_stops_and_says_so_where_it_would_have_to_turn(rest):
    rig = Rig.driving([(0, 0), *rest], AISLE, *RECTANGLE)
    assert blocked_at(rig) == 1
    assert rig.robot.pose == pytest.approx((2, 0, 0), abs=0.003)


@pytest.mark.parametrize("start", [(0, 0, 3), (1, 0.05, 3), (1, 0, 1.5), (2.5, 0.15, 0)])
def test_it_does_not_turn_round_to_set_off(start):
    rig = Rig.driving([(0, 0), (3, 0)], AISLE, *RECTANGLE, start=start)
    assert blocked_at(rig) == 0
    assert judge.turned_deg(rig) == 0


@pytest.mark.parametrize("start", [(0.5, 0.04, 0.05), (0.5, 0.12, 0), (0, -0.14, 0)])
def test_it_comes_onto_its_edge_without_its_tail_swinging_into_the_wall(start):
    assert (
        room_left_m(Rig.driving([(0, 0), (4, 0)], AISLE, *RECTANGLE, start=start).finish()) > 0.01
    )


def test_a_blocked_route_can_be_mended():
    rig = Rig.driving([(0, 0), (1, 0), (0, 0)], AISLE, *RECTANGLE)
    blocked_at(rig)
    assert rig.send(codes.REPLACE, 1) == rig.send(codes.CLEAR) == codes.ACCEPTED
    del rig.nodes[2:]
    rig.extend([Node(0, 0, edge=BACK)])
    rig.wait(0.1).send(codes.RESUME)
    assert rig.finish().robot.pose == pytest.approx((0, 0, 0), abs=0.003)


@pytest.mark.parametrize(("free_m", "turns"), [(0.56, False), (0.57, True)])
def test_it_turns_where_a_node_has_room_for_its_circle(free_m, turns):
    points = [(0, 0), Node(1, 0, free_radius_m=free_m), (0, 0)]
    rig = Rig.driving(points, AISLE, *RECTANGLE, mode=codes.MODE_PREVIEW).wait(0.5)
    assert bool(rig.events["arrived"]) == turns != bool(rig.core.faults)


@pytest.mark.parametrize(
    ("robot", "clearance_m", "edge"),
    [(RECTANGLE, 0.5, Edge()), (AXLE_AT_THE_BACK, 0.62, Edge()), (AXLE_AT_THE_BACK, 0.62, BACK)],
)
def test_an_arc_keeps_both_sides_off_the_walls(robot, clearance_m, edge):
    points = [(-2, 0), Node(0, 0, edge=edge), Node(0, 2, edge=edge)]
    rig = Rig.driving(points, f"corner.clearance_m={clearance_m}", "corner.radius_m=2", *robot)
    assert rig.finish().decisions == [("arc", "clearance")]
    assert 0.015 < room_left_m(rig) < 0.1


def test_an_arc_so_tight_that_the_nose_would_swing_out_is_not_laid():
    settings = "corner.clearance_m=0.62", "corner.radius_m=0.4", *AXLE_AT_THE_BACK
    rig = Rig.driving([(-1, 0), (0, 0), (0, 2)], "corner.fallback=stop", *settings)
    assert (blocked_at(rig), rig.decisions) == (1, [("stop", "clearance")])


@pytest.mark.parametrize("every", [71, pytest.param(1, marks=pytest.mark.soak)])
@pytest.mark.parametrize(
    ("turn_deg", "settings", "ends"),
    [
        (90, [AISLE, *RECTANGLE], {"arc", "blocked"}),
        (90, [AISLE, "limits.jerk_m_s3=1", *RECTANGLE], {"arc", "blocked"}),
        (60, ["corner.clearance_m=0.6", "corner.radius_m=1.2", *RECTANGLE], {"arc", "stop"}),
        pytest.param(
            50,
            [
                "corner.clearance_m=0.7",
                "corner.fallback=chord",
                "corner.radius_m=1.2",
                *AXLE_AT_THE_BACK,
            ],
            {"arc", "chord", "blocked"},
            marks=pytest.mark.soak,
        ),
    ],
)
def test_an_extension_at_any_moment_breaks_no_limit_or_clearance(turn_deg, settings, ends, every):
    turn, seen = math.radians(turn_deg), set()
    for rig in Rig.driving([(-3, 0), (0, 0)], *settings).moments(-2.4, every):
        rig.extend([(2 * math.cos(turn), 2 * math.sin(turn))])
        rig.wait(0.05).until(lambda rig=rig: rig.core.at_rest)
        assert rig.core.faults in (0, codes.FAULT_ROUTE_BLOCKED)
        seen.add("blocked" if rig.core.faults else rig.decisions[0][0])
        judge.assert_within_limits(rig)
        assert room_left_m(rig, goals=[1]) > 0.01
    assert seen >= (ends if every == 1 else ends - {"chord"})


@pytest.mark.parametrize(
    "points",
    [
        [(0, 0), Node(1, 0, turn_on_spot=False), (0, 0)],
        [(0, 0), Node(1, 0, edge=Edge(turn_on_spot=False)), (0, 0)],
        [(0, 0), (1, 0), Node(0, 0, edge=Edge(turn_on_spot=False))],
    ],
)
def test_a_node_or_an_edge_can_forbid_turning_on_the_spot(points):
    assert blocked_at(Rig.driving(points)) == 1


def test_the_board_does_not_cross_more_floor_than_it_may():
    limit = "safety.max_approach_m=0.5"
    assert blocked_at(Rig.driving([(0, 0), (2, 0)], limit, start=(1, 0.51, 0))) == 0
    assert Rig.driving([(0, 0), (2, 0)], limit, start=(1, 0.49, 0)).finish().passed == 1
