"""Routes that change while the robot moves."""

import math

import numpy as np
import pytest

from support import judge
from support.rig import Rig, node_command
from trundle import codes
from trundle_host.model.route import Node

pytestmark = pytest.mark.compiled_tick

APEX = [(-3, 0), (0, 0)]


@pytest.mark.parametrize("repeats", [2, 3, 7])
def test_a_queue_that_repeated_nodes_fill_does_not_wait_for_a_further_node(repeats):
    route = [(0, 0), *[(0.3, 0)] * repeats, (0.6, -0.3), (1, -0.3)]
    rig = Rig.driving(route, "loop.queue_nodes=4")
    rig.until(lambda: rig.core.v_um_s, 0.3).finish()


def sweep_extension(turn_deg, every, *settings):
    turn = math.radians(turn_deg)
    clearance = "corner.clearance_m=0.9"
    kinds = set()
    for rig in Rig.driving(APEX, clearance, *settings).moments(-2.4, every):
        sent = len(rig.rows)
        rig.extend([(2.5 * math.cos(turn), 2.5 * math.sin(turn))])
        rig.finish()
        [(kind, _)] = rig.decisions
        kinds.add(kind)
        where = f"{kind} from x = {rig.rows[sent - 1][3]:.3f}"
        judge.assert_within_limits(rig)
        assert judge.path_error_m(rig) < 0.01, where
        assert judge.from_graph_m(rig).max() <= 0.9 - 0.2, where
        _, v, _, x, y, heading, _ = np.array(rig.rows[sent:]).T
        assert v.min() >= 0, where
        assert (np.diff(np.unwrap(heading)) > -0.004).all(), f"hooked: {where}"
        assert (np.diff(x)[abs(y[1:]) < 0.001] > -0.001).all(), f"drove back: {where}"
        if kind != "stop":
            moving = v[np.hypot(x - rig.nodes[-1].x, y - rig.nodes[-1].y) > 0.1]
            assert moving.min() > min(v[0], 0.045) - 0.02, where
    return kinds


@pytest.mark.parametrize(
    ("turn_deg", "settings", "kinds"),
    [
        (90, ["corner.fallback=auto"], {"arc", "stop"}),
        (90, ["corner.fallback=chord", "corner.radius_m=1.2"], {"arc", "chord", "stop"}),
        (35, ["corner.fallback=chord", "corner.radius_m=2"], {"arc", "chord", "stop"}),
        (120, ["corner.fallback=stop"], {"arc", "stop"}),
    ],
)
def test_an_extension_at_any_moment(turn_deg, settings, kinds):
    assert sweep_extension(turn_deg, 29, *settings) == kinds


@pytest.mark.soak
@pytest.mark.parametrize(
    ("turn_deg", "fallback", "robot"),
    [
        (90, "auto", "corner.radius_m=0.5"),
        (90, "chord", "corner.radius_m=0.5"),
        (90, "stop", "corner.radius_m=0.5"),
        (90, "auto", "corner.radius_m=2"),
        (90, "chord", "corner.radius_m=2"),
        (90, "chord", "limits.speed_m_s=0.4"),
        (10, "auto", "corner.radius_m=2"),
        (45, "auto", "corner.radius_m=0.5"),
        (45, "chord", "corner.radius_m=2"),
        (135, "auto", "corner.radius_m=0.5"),
        (135, "chord", "corner.radius_m=0.5"),
    ],
)
def test_an_extension_at_every_tick(turn_deg, fallback, robot):
    assert {"arc", "stop"} <= sweep_extension(turn_deg, 1, f"corner.fallback={fallback}", robot)


@pytest.mark.parametrize("every", [89, pytest.param(1, marks=pytest.mark.soak)])
@pytest.mark.parametrize(
    "settings",
    [
        ["limits.jerk_m_s3=0.5", "limits.speed_m_s=0.7"],
        ["limits.jerk_m_s3=3", "corner.fallback=chord", "corner.radius_m=1.2"],
    ],
)
def test_an_extension_under_a_jerk_limit(settings, every):
    assert {"arc", "stop"} <= sweep_extension(90, every, *settings)


def test_a_node_moves_along_its_edge_or_the_route_goes_on():
    refusals = set()
    for rig in Rig.driving([(-3, 0), Node(0, 0, wait_s=0.1), (0, 0.3)]).moments(-2.9, 97):
        refusal = rig.send(codes.REPLACE, 1, -800_000, 0)
        refusals.add(refusal)
        if refusal == codes.ACCEPTED:
            rig.nodes[1:] = [Node(-0.8, 0)]
            rig.extend([(0, -1)])
        rig.finish()
        judge.assert_within_limits(rig)
        assert judge.from_graph_m(rig).max() < 0.07
        assert judge.goal_error(rig)[0] < 0.003
    assert refusals == {codes.ACCEPTED, codes.REFUSED_TOO_LATE}


def test_a_node_moves_only_along_its_edge():
    rig = Rig.driving([(0, 0), (2, 0)]).wait(0.3)
    assert rig.send(codes.REPLACE, 1, 1_000_000, 500_000) == codes.REFUSED_TOO_LATE
    assert rig.send(codes.REPLACE, 1, -1_000_000, 0) == codes.REFUSED_TOO_LATE
    assert rig.send(codes.REPLACE, 1, 600_000_000, 0) == codes.REFUSED_OUT_OF_RANGE
    assert rig.send(codes.REPLACE, 1, 3_000_000, 0) == codes.ACCEPTED
    assert rig.finish().robot.pose == pytest.approx((3, 0, 0), abs=0.003)


@pytest.mark.parametrize(("before_apex", "decision"), [(1.255, "fits"), (1.23, "late")])
def test_an_extension_gets_its_arc_while_the_robot_can_brake_for_it(before_apex, decision):
    rig = Rig.driving(APEX)
    rig.until(lambda: rig.robot.x_m >= -before_apex - 0.005)
    rig.extend([(0, 3)])
    assert rig.finish().decisions == [("arc", decision)]
    assert judge.path_error_m(rig) < 0.01


def test_a_replacement_is_met_or_refused_whole():
    refusals = set()
    for rig in Rig.driving([*APEX, (0, 2)]).moments(-2, 17):
        refusal = rig.send(codes.REPLACE, 1)
        refusals.add(refusal)
        if refusal == codes.ACCEPTED:
            del rig.nodes[2:]
            rig.extend([(0, -1), (1, -1)])
        rig.finish()
        judge.assert_within_limits(rig)
        assert judge.path_error_m(rig) < 0.01
        assert judge.goal_error(rig)[0] < 0.003
    assert refusals == {codes.ACCEPTED, codes.REFUSED_TOO_LATE}


@pytest.mark.parametrize("ticks", range(4, 40, 2))
def test_a_replacement_while_the_route_is_still_being_planned(ticks):
    rig = Rig.driving([(0, 0), (1, 0), Node(1, 1, heading_deg=0), (2, 1), (2, 2), (3, 2)])
    rig.wait(max(ticks, 8) / 100)
    after = 1 + ticks // 2 % 3
    assert rig.send(codes.REPLACE, after) == codes.ACCEPTED
    del rig.nodes[after + 1 :]
    rig.extend([(3, -1)])
    assert judge.goal_error(rig.finish())[0] < 0.003
    assert judge.path_error_m(rig) < 0.01


def test_a_replacement_is_not_confused_by_the_nodes_of_an_earlier_route():
    rig = Rig.driving([(0, 0), (0.1, 0), (0.2, 0)]).finish()
    rig.follow([(0.2, 0), (2, 0), (2, 2)])
    assert rig.wait(0.5).send(codes.REPLACE, 1) == codes.ACCEPTED
    assert rig.finish().robot.pose == pytest.approx((2, 0, 0), abs=0.003)


def test_a_long_route_streams_without_slowing():
    rig = Rig.driving([(step * 0.1, 0) for step in range(200)]).finish()
    assert min(row[1] for row in rig.rows if 1.1 < row[3] < 18.7) == 1
    assert rig.passed == 199


def test_nodes_that_span_less_than_the_braking_distance_slow_the_robot_safely():
    rig = Rig.driving([(step * 0.05, 0) for step in range(100)], "loop.queue_nodes=8").finish()
    judge.assert_within_limits(rig)
    assert 0.4 < max(row[1] for row in rig.rows) < math.sqrt(2 * 0.5 * 8 * 0.05)


def test_a_finely_sampled_curve_is_driven_without_a_stop():
    circle = [(2 * math.sin(step / 40), 2 - 2 * math.cos(step / 40)) for step in range(200)]
    rig = Rig.driving(circle).finish()
    assert {kind for kind, _ in rig.decisions} == {"arc"}
    assert judge.from_graph_m(rig).max() < 0.01


def test_a_promised_node_that_never_comes_leaves_the_robot_at_the_last_one_held():
    rig = Rig.driving([(0, 0), (2, 0), (2, 2), (4, 2)])
    rig.queue.pop()
    assert rig.finish().robot.pose[:2] == pytest.approx((2, 2), abs=0.003)


def test_a_goal_repeated_many_times_is_arrived_at():
    rig = Rig.driving([(0, 0), *[(1, 0)] * 70]).finish()
    assert rig.events["arrived"][-1].node == rig.passed == 70


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({1: 3}, codes.REFUSED_OUT_OF_ORDER),
        ({1: 1}, codes.REFUSED_OUT_OF_ORDER),
        ({2: 500_100_000, 3: 0}, codes.REFUSED_OUT_OF_RANGE),  # off the map
        ({2: 400_000_000, 3: 400_000_000}, codes.REFUSED_OUT_OF_RANGE),  # too long an edge
        ({5: -1}, codes.REFUSED_OUT_OF_RANGE),  # the radius
    ],
)
def test_a_bad_node_is_refused_and_the_route_goes_on(changes, why):
    rig = Rig.driving([(0, 0), (1, 0)]).wait(0.2)
    words = [changes.get(at, word) for at, word in enumerate(node_command(2, Node(1, 1), False))]
    assert rig.send(*words) == why
    assert rig.finish().passed == 1


def test_a_full_queue_refuses():
    rig = Rig.driving([(step, 0) for step in range(40)])
    rig.queue.remove((codes.RESUME,))
    rig.wait(1)
    assert rig.send(*rig.queue[0]) == codes.REFUSED_QUEUE_FULL
