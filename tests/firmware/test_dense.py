"""Slight kinks, tiny legs, and arcs that would be slower than a stop."""

import math

import pytest

from support import judge
from support.rig import Rig
from trundle_host.model.route import Edge, Node

pytestmark = pytest.mark.compiled_tick


def bend(turn_rad, leg_m=2.5, **keys):
    return [
        (-leg_m, 0),
        Node(0, 0, **keys),
        (leg_m * math.cos(turn_rad), leg_m * math.sin(turn_rad)),
    ]


@pytest.mark.parametrize("course", [0.3, 2.4])
def test_a_line_that_was_rounded_to_the_millimetre_is_driven_as_a_line(course):
    steps = [0.05 * step for step in range(101)]
    line = [(round(s * math.cos(course), 3), round(s * math.sin(course), 3)) for s in steps]
    rig = Rig.driving(line).finish()
    judge.assert_within_limits(rig)
    assert rig.time_s < 1.02 * 7.4
    assert judge.from_graph_m(rig).max() < 0.002


@pytest.mark.parametrize(
    ("turn_deg", "slowest_m_s"), [(1, 0.999), (3, 0.999), (7, 0.55), (20, 0.48)]
)
def test_a_kink_costs_speed_only_as_it_grows(turn_deg, slowest_m_s):
    rig = Rig.driving(bend(math.radians(turn_deg))).finish()
    judge.assert_within_limits(rig)
    assert min(row[1] for row in rig.rows if abs(row[3]) < 0.5) > slowest_m_s
    assert judge.path_error_m(rig) < 0.005


def test_kinks_that_add_up_are_driven_as_their_curve():
    circle = [(math.sin(step / 20), 1 - math.cos(step / 20)) for step in range(100)]
    rig = Rig.driving(circle).finish()
    assert max(row[1] for row in rig.rows) == pytest.approx(math.sqrt(0.5), rel=0.03)
    assert judge.from_graph_m(rig).max() < 0.006


def assert_no_slower_than_a_stop(turn_deg, *settings):
    chosen, stopped = (
        Rig.driving(bend(math.radians(turn_deg), 3, stop=stop), *settings).finish()
        for stop in (False, True)
    )
    assert chosen.time_s <= 1.01 * stopped.time_s
    return chosen


def test_a_robot_that_turns_slowly_stops_where_that_is_quicker():
    rig = assert_no_slower_than_a_stop(90, "limits.turn_accel_rad_s2=0.5")
    assert rig.decisions == [("stop", "slower")]
    assert rig.time_s <= 14.1


def test_it_keeps_the_slow_arc_where_it_may_not_turn_on_the_spot():
    rig = Rig.driving(bend(math.pi / 2, 1, turn_on_spot=False), "limits.turn_accel_rad_s2=0.5")
    assert rig.wait(0.3).decisions == [("arc", "fits")]


@pytest.mark.soak
@pytest.mark.parametrize("turn_deg", [3, 10, 30, 60, 90, 135, 170])
@pytest.mark.parametrize("radius_m", [0.05, 0.15, 0.5, 2])
@pytest.mark.parametrize(
    "limit",
    [
        *(f"turn_accel_rad_s2={value}" for value in (0.2, 0.5, 1, 2)),
        *("lateral_m_s2=0.05", "accel_m_s2=3", "turn_rad_s=0.3", "jerk_m_s3=0.5"),
    ],
)
def test_no_arc_is_slower_than_a_stop(turn_deg, radius_m, limit):
    assert_no_slower_than_a_stop(turn_deg, f"corner.radius_m={radius_m}", f"limits.{limit}")


@pytest.mark.parametrize(
    "middle",
    [
        [(1.999, 0)],
        [(1.98, 0)],
        [(2, 0.001)],
        [(2.004, -0.01), (1.99, 0.003), (2.001, 0.012)],
    ],
)
def test_the_robot_drives_straight_past_a_tiny_leg(middle):
    rig = Rig.driving([(0, 0), (2, 0), *middle, (4, 0)]).finish()
    assert (judge.stops(rig), rig.passed) == (0, len(middle) + 2)
    assert judge.turned_deg(rig) < 2


@pytest.mark.parametrize("start", [(0.008, 0.006), (-0.008, 0.006), (0, -0.02)])
@pytest.mark.parametrize("before", [[], [(0, 0)]])
def test_a_robot_at_its_goal_only_turns_to_the_heading(start, before):
    rig = Rig.driving([*before, Node(0, 0, heading_deg=10)], start=(*start, 0)).finish()
    assert judge.turned_deg(rig) == pytest.approx(10, abs=5 if before else 0.5)


@pytest.mark.parametrize("lag_s", [0.025, 0.05, 0.075])
@pytest.mark.parametrize("goal", [(0.3981, 0.0076), (0.403, 0), (0.421, 0.02), (0.43, -0.015)])
def test_a_tiny_last_edge_needs_no_turn_and_leaves_the_goal_its_tolerance(goal, lag_s):
    rig = Rig.driving([(0, 0), (0.421, 0), goal], f"sim.wheel_lag_s={lag_s}").finish()
    plain = Rig.driving([(0, 0), goal], f"sim.wheel_lag_s={lag_s}").finish()
    assert judge.turned_deg(rig) < 5
    assert judge.goal_error(rig)[0] < judge.goal_error(plain)[0] + 0.001


def test_a_goal_that_creeps_by_tiny_steps_does_not_drag_its_edge_along():
    rig = Rig.driving([(0, 0), (1, 0), (1, 1), (2, 1), (2, 2)], "loop.queue_nodes=32")
    for step in range(1, 9):
        rig.extend([(2 + step / 100, 2)])
    rig.finish()
    assert max(x_m for *_, x_m, y_m, _, _ in rig.rows if y_m < 1.9) < 2.026
    assert judge.goal_error(rig)[0] < 0.013


def test_a_wide_tolerance_leaves_out_no_edge():
    rig = Rig.driving([(0, 0), (1, 0), (0.9, 0)], "goal.tolerance_m=0.15").finish()
    assert judge.goal_error(rig)[0] < 0.003


@pytest.mark.parametrize(
    "last", [Node(0.99, 0, stop=True), Node(0.99, 0, edge=Edge(reverse=True)), Node(1.01, 0)]
)
def test_a_tiny_leg_is_driven_if_it_is_asked_for_or_needs_no_turn(last):
    assert judge.goal_error(Rig.driving([(0, 0), (1, 0), last]).finish())[0] < 0.002
