"""A route that is sent again, joined or changed never takes the robot where it was not sent."""

import math
from dataclasses import replace

import pytest

from support.floors import RECTANGLE, room, write_map
from trundle_host.analysis.check import check_log
from trundle_host.client import (
    Arrived,
    Edge,
    Faulted,
    Node,
    NodePassed,
    Pose,
    TrundleError,
    connect,
)
from trundle_host.files.readers.maps import read_map
from trundle_host.settings import load_settings

AISLE = Edge(clearance_m=0.5)
STATION = [
    Node(0, 0, "a"),
    Node(2, 0, "b", edge=AISLE),
    Node(2, 3, "c", edge=AISLE),
    Node(5, 3, "station", hold=True, heading_deg=90, edge=AISLE),
    Node(7, 3, "goal", edge=AISLE),
]
MISSION = [Node(0, 0, "home"), Node(2, 0, "shelf", hold=True), Node(0, 0, "back")]


def robot_at(x_m=0, y_m=0, heading_deg=0, *overrides, **options):
    settings = load_settings(None, ["loop.rate_hz=50", *overrides])
    return connect("cpython", settings, start=Pose(x_m, y_m, math.radians(heading_deg)), **options)


def until(robot, condition, seconds=60):
    """Returns the metres driven and the degrees turned meanwhile."""
    end_s, before = robot.now() + seconds, robot.state
    driven_m = turned_rad = 0
    while not condition(before):
        assert robot.now() < end_s and not before.faults, before
        robot.sleep(0.02)
        state = robot.state
        driven_m += math.dist(state.odometry[:2], before.odometry[:2])
        turned_rad += abs(state.w_rad_s) * (state.time_s - before.time_s)
        before = state
    return driven_m, math.degrees(turned_rad)


def to_the_goal(robot):
    return until(robot, lambda state: state.activity == "arrived")


def to_the_hold(robot):
    return until(robot, lambda state: state.holding)


def passed(robot):
    return [event.node for event in robot.poll() if isinstance(event, NodePassed)]


@pytest.mark.parametrize("again", ["cancel and follow", "reroute", "follow", "the rest"])
def test_at_a_hold_only_what_is_left_is_driven(again):
    with robot_at() as robot:
        robot.follow(STATION)
        to_the_hold(robot)
        assert math.degrees(robot.state.pose.heading_rad) == pytest.approx(90, abs=3)
        if again == "cancel and follow":
            robot.cancel()
            robot.follow(STATION)
        else:
            give = robot.follow if again == "follow" else robot.reroute
            give(STATION[3:] if again == "the rest" else STATION)
        robot.sleep(1)
        assert robot.state.holding
        robot.resume()
        assert to_the_goal(robot)[0] == pytest.approx(2, abs=0.02)
        assert passed(robot) == [node.id for node in STATION]


def test_another_way_on_from_a_hold_still_waits_for_one_release():
    with robot_at() as robot:
        robot.follow(MISSION)
        to_the_hold(robot)
        for way in ([MISSION[1], (2, 1)], [(2, 0), (3, 0)]):
            robot.reroute(way)
            robot.protective_stop()
            robot.resume()
            robot.sleep(1)
            assert robot.state.pose == pytest.approx((2, 0, 0), abs=0.002)
        robot.release()
        assert to_the_goal(robot)[0] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("call", ["follow", "reroute"])
def test_the_same_route_ten_times_a_second_has_no_effect(call):
    nodes = [Node(0, 0), Node(1, 0, wait_s=0.5), Node(1, 1, hold=True), Node(1, 0.5, heading_deg=0)]

    def drive(again):
        with robot_at() as robot:
            robot.follow(nodes)
            holds = 0
            while (state := robot.state).activity != "arrived":
                assert state.time_s < 30
                if again:
                    getattr(robot, call)(nodes)
                if state.holding:
                    holds += 1
                    robot.release()
                robot.sleep(0.1)
            return robot.wait().time_s, holds, passed(robot)

    time_s, *rest = drive(False)
    assert drive(True) == (pytest.approx(time_s, abs=0.12), *rest)


DEAD_END = [
    Node(0, 0, "a"),
    Node(1.5, 0, "wait", wait_s=1),
    Node(1.5, 1, "face", heading_deg=180, hold=True),
    Node(1.5, 2, "dead end"),
    Node(1.5, 1.5, "goal"),
]


@pytest.mark.parametrize(
    "cancel_s",
    [pytest.param(0.3 + step * 0.83, marks=[pytest.mark.soak] * (step % 2)) for step in range(22)],
)
def test_cancelled_at_any_moment_and_sent_again_it_does_everything_once(cancel_s):
    with robot_at() as robot:
        robot.follow(DEAD_END)
        end_s, waited_s, holds, driven_m = robot.now() + cancel_s, 0, 0, 0
        while end_s or robot.state.activity != "arrived":
            assert robot.now() < 40
            before = robot.state
            if before.holding:
                holds += 1
                robot.release()
            elif end_s and robot.now() > end_s:
                robot.cancel()
                robot.wait_for_rest()
                robot.follow(DEAD_END)
                end_s = None
            robot.sleep(0.02)
            state = robot.state
            driven_m += math.dist(state.pose[:2], before.pose[:2])
            if state.last_node == "wait" and not (state.v_m_s or state.w_rad_s):
                waited_s += 0.02
        assert passed(robot) == [node.id for node in DEAD_END]
        assert (holds, driven_m) == (1, pytest.approx(4, abs=0.03))
        assert 0.95 < waited_s < 1.3


def test_after_arriving_it_arrives_again_without_moving_but_a_loop_is_a_new_lap():
    with robot_at() as robot:
        way = [Node(0, 0), Node(1, 0, wait_s=0.2), Node(1, 2, "goal", wait_s=5)]
        robot.follow(way)
        robot.wait()
        robot.follow(way)
        assert until(robot, lambda state: state.activity == "arrived", 1) == (0, 0)
        assert [event.node for event in robot.poll() if isinstance(event, Arrived)] == ["goal"]
        loop = [(1, 2), (2, 2), (2, 3), (1, 2)]
        for _ in range(2):
            robot.follow(loop)
            assert to_the_goal(robot)[0] > 2.5


@pytest.mark.parametrize("start", [(0.2, 0, 180), (-0.2, 0, 0)])
def test_a_mission_that_begins_just_short_of_home_is_driven(start):
    with robot_at(*start) as robot:
        robot.follow(MISSION)
        to_the_hold(robot)
        assert robot.state.pose[:2] == pytest.approx((2, 0), abs=0.01)


def test_a_robot_that_is_taken_back_to_the_start_begins_its_route_again():
    way = [Node(0, 0), Node(0.5, 0, hold=True), Node(0.5, 2)]
    with robot_at() as robot:
        robot.follow(way)
        to_the_hold(robot)
        robot.cancel()
        robot.set_pose(Pose(0, 0, 0))
        robot.follow(way)
        assert to_the_hold(robot)[0] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    "work", [{"hold": True}, {"wait_s": 1}, {"heading_deg": 0}, {"tolerance_m": 1}]
)
def test_a_new_route_is_never_joined_beyond_work(work):
    way = [Node(0, 0), Node(2, 0, "shelf", **work), Node(2, 3)]
    with robot_at(2, 2, 90) as robot, pytest.raises(TrundleError, match="beyond node 'shelf'"):
        robot.follow(way)
    with robot_at(0.8, 0, 0) as robot:
        robot.follow([replace(way[1], x=0), Node(2, 0)])
        until(robot, lambda state: state.last_node == "shelf")
        assert robot.state.pose.x_m < 0.1


def test_the_way_to_a_route_is_limited_unless_it_is_asked_for_or_a_map_shows_it_free(tmp_path):
    with robot_at(1, 1) as robot:
        with pytest.raises(TrundleError, match=r"begins 50.000 m from .* raise that setting"):
            robot.follow([(51, 1), (52, 1)])
        robot.follow([(4, 1)])
        assert robot.wait().node == "0"
    floor = read_map(write_map(tmp_path, room(6, 4, (3, 2, 3.2, 4))))
    with robot_at(1, 1, floor=floor, log=tmp_path / "run.mcap") as robot:
        with pytest.raises(TrundleError, match="the way to node 0"):
            robot.follow([(5, 3.5), (5.5, 3.5)])
        robot.follow([(4, 1), (5, 1)])
        assert robot.wait().node == "1"
    assert check_log(tmp_path / "run.mcap").failures == []


@pytest.mark.parametrize("x_m", [0.9, 0.95, 0.995, None])
@pytest.mark.parametrize("goal", [(0.998, 0), (1, 0.002), (1.004, -0.008), (0.99, 0)])
def test_a_goal_that_is_refined_by_millimetres_needs_no_turn(goal, x_m):
    with robot_at() as robot:
        robot.follow([(0, 0), Node(1, 0, heading_deg=0)])
        until(robot, lambda state: state.pose.x_m > x_m if x_m else state.activity == "arrived")
        robot.reroute([(0, 0), Node(*goal, "refined", heading_deg=0)])
        robot.sleep(0.02)
        assert to_the_goal(robot)[1] < 5
        assert robot.wait().node == "refined"
        assert math.dist(robot.state.pose[:2], goal) < 0.025


def test_the_work_of_a_goal_that_a_late_reroute_replaces_is_not_done():
    with robot_at() as robot:
        robot.follow([(0, 0), Node(1, 0, hold=True, heading_deg=180)])
        until(robot, lambda state: state.pose.x_m > 0.9)
        robot.reroute([(0, 0), (2, 0)])
        assert to_the_goal(robot)[1] < 5


@pytest.mark.parametrize("heading_rad", [0.05, 0.6, 1.5])
def test_a_rectangle_that_turns_at_a_crossing_can_be_sent_down_another_aisle(tmp_path, heading_rad):
    blocks = [(x, y, x + 2.4, y + 2.4) for x in (0, 3.6) for y in (0, 3.6)]
    floor = read_map(write_map(tmp_path, room(6, 6, *blocks)))
    with robot_at(1, 3, 0, *RECTANGLE, floor=floor) as robot:
        robot.follow([(1, 3), Node(3, 3, stop=True), (3, 5)])
        until(robot, lambda state: state.pose.heading_rad > heading_rad)
        robot.reroute([(3, 3), Node(5, 3, "east")])
        assert robot.wait(20).node == "east"


def test_a_route_that_ends_blocked_can_be_cleared_at_once():
    narrow = Edge(clearance_m=0.5)
    with robot_at(0, 0, 0, *RECTANGLE) as robot:
        robot.follow([(0, 0), Node(1, 0, edge=narrow)])
        robot.wait()
        robot.extend([Node(1, 2, edge=narrow)])
        with pytest.raises(Faulted, match="route_blocked"):
            robot.wait()
        robot.clear()
        assert robot.state.faults == ()


def test_a_crossing_to_another_aisle_is_refused_or_else_named_by_check(tmp_path):
    here, there = ([Node(0, y_m), Node(8, y_m, edge=AISLE)] for y_m in (0, 3))
    with robot_at() as robot:
        robot.follow(here)
        robot.sleep(2)
        with pytest.raises(TrundleError, match="max_approach_m"):
            robot.reroute(there)
    with robot_at(0, 0, 0, "safety.max_approach_m=4", log=tmp_path / "run.mcap") as robot:
        robot.follow(here)
        robot.sleep(2)
        robot.reroute(there)
        robot.wait()
    (approach,) = [
        each for each in check_log(tmp_path / "run.mcap").results if each.rule == "approach"
    ]
    assert "3.000 m off the graph, on a crossing" in approach.detail


@pytest.mark.parametrize(
    ("where", "pose"),
    [
        ("on the way", Pose(-4, 0, 0)),
        ("on the way", Pose(5, 0, 0)),
        ("before it sets off", Pose(-4, 0, 0)),
        ("at the hold", Pose(4, 0, 0)),
        ("at the hold", Pose(-1, 0, 0)),
    ],
)
def test_a_pose_that_is_moved_off_either_end_of_the_path_stops_the_robot(where, pose):
    with robot_at() as robot:
        robot.follow([(0, 0), Node(2, 0, hold=True), (6, 0)], go=where != "before it sets off")
        if where == "on the way":
            robot.sleep(1)
            robot.pause()
        until(robot, lambda state: state.at_rest)
        robot.set_pose(pose)
        for _ in range(2):
            robot.resume()
            with pytest.raises(Faulted, match="path_error"):
                robot.wait(5)
            robot.clear()
        assert robot.state.pose == pytest.approx(pose, abs=0.002)


@pytest.mark.parametrize("lag_s", [0.05, 0.3])
def test_a_node_is_passed_when_the_robot_is_level_with_it_or_at_the_middle_of_its_corner(lag_s):
    lags = f"robot.motor_lag_s={lag_s}", f"sim.wheel_lag_s={lag_s}", "loop.rate_hz=100"
    way = [
        (0, 0),
        (2, 0),
        (4, 0),
        Node(4, 2, stop=True),
        (4, 3),
        Node(4, 2.5, edge=Edge(reverse=True)),
    ]
    beyond_m = {
        "1": lambda x_m, y_m: x_m - 2,
        "2": lambda x_m, y_m: (x_m - 4 + y_m) / math.sqrt(2),
        "3": lambda x_m, y_m: y_m - 2,
    }
    with robot_at(0, 0, 0, *lags) as robot:
        robot.follow(way)
        for name, measure in beyond_m.items():
            for state in robot.states():
                if state.last_node == name:
                    assert abs(measure(*state.pose[:2])) < 0.01 + state.v_m_s / 100, name
                    break


@pytest.mark.parametrize("simplify_m", [None, 0.05])
def test_the_state_has_the_edge_and_the_distance_along_it(simplify_m):
    with robot_at() as robot:
        robot.follow([Node(x_m, 0, f"n{x_m}") for x_m in range(4)], simplify_m=simplify_m)
        for x_m in (0.4, 1.3, 2.8):
            until(robot, lambda state, x_m=x_m: state.pose.x_m > x_m)
            state, whole = robot.state, int(x_m)
            assert (state.last_node, state.next_node) == (f"n{whole}", f"n{whole + 1}")
            assert state.along_m == pytest.approx(state.pose.x_m - whole, abs=0.001)
            assert state.distance_left_m == pytest.approx(3 - state.pose.x_m, abs=0.001)
