"""Dense paths, joining a route, changing it at speed, and missions: as a user meets them."""

import json
import math
import random
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import judge
from support.floors import RECTANGLE
from support.graphs import graph
from support.rig import Rig
from trundle_host.analysis.check import check_log
from trundle_host.analysis.check.geometry import to_segment
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.analysis.replay.verify import verify
from trundle_host.client import Edge, Node, NodePassed, Pose, Refused, TrundleError, connect
from trundle_host.log import open_log
from trundle_host.route.select import select
from trundle_host.settings import Settings, load_settings

pytestmark = pytest.mark.compiled_tick

CONFIG = Settings().config()
HOME = Pose(0, 0, 0)
ZIGZAG = [(0, 0), (4, 0), (4, 3), (8, 3), (8, 6)]


@pytest.fixture
def route(tmp_path):
    def write(*nodes):
        (tmp_path / "route.json").write_text(json.dumps({"nodes": nodes}))
        return tmp_path / "route.json"

    return write


def setting(*words):
    return [part for word in words for part in ("--set", word)]


def dense(*points, step_m=0.05):
    places = [points[0]]
    for a, b in pairwise(points):
        steps = math.ceil(math.dist(a, b) / step_m - 1e-9)
        places += np.linspace(a, b, steps + 1)[1:].round(3).tolist()
    return [tuple(place) for place in places]


def staircase():
    places = [(0.0, 0.0)]
    for step in range(1, 51):
        places += [(step / 20, places[-1][1]), (step / 20, round(step * 0.4) / 20)]
    return list(dict.fromkeys(places))


def taught(*points, seed=0):
    """Recorded with 4 mm of noise by someone who stood still now and then."""
    noise, places = random.Random(seed), []
    for index, place in enumerate(dense(*points, step_m=0.03)):
        places += [place] * (15 if index % 25 == 0 else 1)
    return [(x + noise.gauss(0, 0.004), y + noise.gauss(0, 0.004)) for x, y in places]


def simplified(points, simplify_m=0.05):
    nodes = [point if isinstance(point, Node) else Node(*point) for point in points]
    return [node for _, node in select(nodes, None, CONFIG, simplify_m=simplify_m)]


@pytest.mark.parametrize("points", [staircase(), taught((0, 0), (2.5, 1))])
def test_plan_suggests_simplifying_and_that_makes_a_line(cli, route, points):
    file = route(*points)
    assert "--simplify 0.05" in cli("plan", file).out
    planned = cli("plan", file, "--simplify", 0.05, "--json").json()
    assert len(planned["nodes"]) == 2
    assert "hint" not in planned
    assert Rig.driving(simplified(points)).finish().time_s < 1.3 * 4.7


def test_a_route_that_does_not_need_it_gets_no_hint(cli, route):
    assert "simplify" not in cli("plan", route(*dense((0, 0), (3, 1)))).out


def test_a_taught_path_keeps_its_corners_and_the_teachers_own_stop():
    rig = Rig.driving(simplified(taught((0, 0), (2, 0), (2, 2), (2, 1)))).finish()
    assert [kind for kind, _ in rig.decisions] == ["arc", "stop"]


def test_a_shuttle_along_one_line_is_not_flattened():
    nodes = simplified(dense((0, 0), (3, 0), (1, 0), (5, 0)))
    assert [node.x for node in nodes] == [0, 3, 1, 5]


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from([0.02, 0.05, 0.2]))
def test_the_planned_path_passes_near_every_point_that_is_left_out(seed, simplify_m):
    choose = random.Random(seed)
    corners = [(choose.uniform(0, 3), choose.uniform(0, 3)) for _ in range(5)]
    nodes = [Node(*place) for place in taught(*corners, seed=seed)]
    plan = plan_route(nodes, Settings(), simplify_m=simplify_m)
    kept = {(node.x, node.y) for node in plan.nodes}
    points = np.array([(node.x, node.y) for node in nodes if (node.x, node.y) not in kept])
    off_m = np.min([to_segment(points, segment) for segment in plan.segments], axis=0)
    assert off_m.max() <= simplify_m + 0.002


def test_simplifying_keeps_what_nodes_and_edges_ask_for():
    nodes = [Node(x, 0, edge=Edge(0.3 if 2 < x <= 3 else None)) for x, _ in dense((0, 0), (5, 0))]
    nodes[20], nodes[80] = Node(1, 0, heading_deg=90), Node(4, 0, wait_s=1)
    kept = simplified(nodes)
    assert [(node.x, node.edge.speed_m_s) for node in kept] == [
        *((0, None), (1, None), (2, None), (3, 0.3), (4, None), (5, None))
    ]


def test_simplifying_takes_its_distance_out_of_a_stated_clearance():
    edge = Edge(clearance_m=0.5)
    [_, end] = simplified([(0, 0), Node(1, 0.04, edge=edge), Node(2, 0, edge=edge)])
    assert end.edge.clearance_m == pytest.approx(0.46)


@pytest.mark.parametrize("distance", ["0", "-1", "nan", "11"])
def test_a_bad_distance_is_refused(cli, route, distance):
    assert (
        "above 0 and at most 10 m" in cli("plan", route(*ZIGZAG), "--simplify", distance).refusal()
    )


def test_every_node_of_a_simplified_route_is_reported_as_the_robot_passes_it():
    points = staircase()
    with connect("cpython", start=Pose(0, 0, 0.38)) as robot:
        robot.follow(points, simplify_m=0.05)
        robot.wait()
        passed = [event for event in robot.poll() if isinstance(event, NodePassed)]
    assert [event.index for event in passed] == list(range(len(points)))
    assert passed[len(points) // 2].time_s - passed[0].time_s == pytest.approx(2.3, abs=0.3)


@pytest.mark.parametrize(
    ("start", "options", "first", "approach_m"),
    [
        ("6.57,3,0", [], "2", 0),
        ("6.57,3.1,20", [], "2", 0.1),
        ("3.8,0.1,37", [], "0", 0.1),  # in the middle of an arc
        ("3.98,0.36,75", [], "1", 0.02),
        ("4.5,0.5,0", ["--join", "first"], "0", 0.707),
        ("6.57,3,180", [], "2", 0),
        ("6.57,3.5,0", setting("safety.max_approach_m=5"), "0", 4.342),
        ("8,6,90", [], "4", 0),
    ],
)
def test_where_a_robot_joins_its_route(cli, route, start, options, first, approach_m):
    planned = cli("plan", route(*ZIGZAG), "--start", start, "--json", *options).json()
    assert planned["nodes"][0]["id"] == first
    assert planned["approach_m"] == pytest.approx(approach_m, abs=0.001)


def test_a_robot_near_the_start_of_a_loop_drives_all_of_it():
    loop = [Node(x, y) for x, y in [(0, 0), (2, 0), (2, 2), (0, 2), (0, 0)]]
    assert len(select(loop, Pose(0, 0.06, -math.pi / 2), CONFIG)) == 5


def test_a_dense_path_is_joined_at_a_shallow_angle():
    nodes, start = [Node(*place) for place in dense((0, 0), (2, 0))], Pose(0.52, 0.03, 0)
    rig = Rig.driving([node for _, node in select(nodes, start, CONFIG)], start=start).finish()
    assert (judge.stops(rig), judge.turned_deg(rig) < 20) == (0, True)


def test_a_route_that_is_cancelled_and_sent_again_goes_on_from_there(tmp_path):
    with connect("cpython", start=Pose(5, 3, 0), log=tmp_path / "run.mcap") as robot:
        robot.follow(ZIGZAG)
        robot.sleep(1.25)
        robot.cancel()
        robot.wait_for_rest()
        x_m = robot.state.pose.x_m
        robot.follow(ZIGZAG)
        assert robot.wait().node == "4"
    review = check_log(tmp_path / "run.mcap")
    driven_m = sum(segment.length_m for segment in review.summary.trips[1].segments)
    assert review.passed
    assert driven_m == pytest.approx(8 - x_m + 3 - 0.215, abs=0.01)


def test_plan_sim_and_check_say_how_far_the_robot_leaves_the_graph(cli, route, tmp_path):
    options, log = (route((0, 0), (1, 0)), "--start", "0.5,0.4,0"), tmp_path / "run.mcap"
    assert "0.40 m off the graph" in cli("plan", *options).out
    assert "0.40 m off the graph" in cli("sim", *options, "--on", "cpython", "-o", log).out
    [approach] = [
        c for c in cli("check", log, "--json").json()["checks"] if c["rule"] == "approach"
    ]
    assert approach["worst"] == pytest.approx(0.4)
    line = cli("sim", *options, "-o", log, *setting("safety.max_approach_m=0.3")).refusal()
    assert "0.400 m from the robot, and safety.max_approach_m is 0.3" in line


def drive_rerouting(paths, log=None, simplify_m=None, *overrides):
    """`paths(pose, second)` gives the next path. Returns the time and the slowest speed between."""
    with connect("cpython", load_settings(None, overrides), start=HOME, log=log) as robot:
        began_s, speeds = robot.monotonic(), []
        robot.follow(paths(HOME, 0), simplify_m=simplify_m)
        for tenth in range(1, 600):
            try:
                robot.wait(0.1)
                return robot.monotonic() - began_s, min(speeds[20:-25], default=0), robot.state.pose
            except TimeoutError:
                speeds.append(robot.state.v_m_s)
            if tenth % 10 == 0 and (path := paths(robot.state.pose, tenth // 10)):
                robot.reroute(path, simplify_m=simplify_m)
    raise AssertionError("it never arrived")


def from_the_robot(points, pose):
    """As a planner gives it: from the cell that the robot is in."""
    nearest = min(range(len(points)), key=lambda index: math.dist(points[index], pose[:2]))
    return points[nearest:]


FAR_ENDS = {
    "swings": lambda second: [(0, 0), (5, 0), (5, 4), (8, 4 + max(6 - second, 0) * 0.4)],
    "grows": lambda second: [(0, 0), (min(4 + second, 9), 0), *([(9, 2)] * (second > 5))],
}
QUICK_FAR_ENDS = [
    ("swings", "simplified", []),
    ("grows", "sparse", []),
    ("swings", "sparse", ["limits.jerk_m_s3=2"]),  # it cuts a segment just as that is entered
]


@pytest.mark.parametrize(
    ("shape", "form", "overrides"),
    [
        pytest.param(*case, marks=() if case in QUICK_FAR_ENDS else pytest.mark.soak)
        for case in product(
            FAR_ENDS, ("sparse", "dense", "simplified"), ([], ["limits.jerk_m_s3=2"])
        )
    ],
)
def test_a_new_path_once_a_second_costs_no_time(shape, form, overrides, tmp_path):
    def paths(pose, second):
        points = FAR_ENDS[shape](second)
        return points if form == "sparse" else from_the_robot(dense(*points), pose)

    options = 0.05 if form == "simplified" else None, *overrides
    once_s, _, goal = drive_rerouting(lambda p, s: None if s else paths(p, 99), None, *options)
    again_s, _, end = drive_rerouting(paths, tmp_path / "run.mcap", *options)
    print(f"{shape}, {form}: {again_s:.2f} s for {once_s:.2f} s, {again_s / once_s - 1:+.1%}")
    assert again_s < 1.05 * once_s
    assert end == pytest.approx(goal, abs=0.01)
    assert check_log(tmp_path / "run.mcap").failures == []


@pytest.mark.parametrize(
    ("path", "stops"),
    [
        ([(1.9, 0.2), (9, 0.2)], False),  # the next lane
        ([(1.9, 0), (5, 0), (8, 2)], False),
        ([(1.9, 0), (2.3, 0), (2.3, 3)], True),  # nearer than it can brake
        ([(2, 0), (0, 0)], True),
        ([(6, 1)], None),
    ],
)
def test_a_new_path_that_differs_near_the_robot(path, stops, tmp_path):
    log = tmp_path / "run.mcap"
    paths = {0: [(0, 0), Node(10, 0, heading_deg=90)], 3: path}
    _, slowest_m_s, end = drive_rerouting(lambda pose, second: paths.get(second), log)
    assert end[:2] == pytest.approx(path[-1], abs=0.003)
    assert stops is None or (slowest_m_s < 0.1) == stops
    assert check_log(log).failures == []
    assert verify(open_log(log), "cpython").identical


def test_a_reroute_names_its_nodes_and_one_that_is_refused_changes_nothing():
    nodes = [Node(0, 0, "a"), Node(6, 0, "b")]
    with connect("cpython", load_settings(None, ["safety.max_approach_m=1"]), start=HOME) as robot:
        robot.reroute(nodes)
        robot.sleep(1)
        with pytest.raises(TrundleError, match="max_approach_m"):
            robot.reroute([(0, 5), (5, 5)])
        assert robot.route == nodes[1:]
        robot.reroute([Node(0, 0, "a"), Node(3, 0, "c", wait_s=0.1), Node(3, 1, "d")])
        assert robot.wait().node == "d"
        passed = [event.node for event in robot.poll() if isinstance(event, NodePassed)]
    assert passed == ["a", "branch", "c", "d"]


@pytest.mark.parametrize("goal", [(3, 0.5), pytest.param((5, 3.3), marks=pytest.mark.soak)])
def test_a_staircase_that_is_planned_again_from_each_cell_costs_no_time(goal):
    def paths(pose, second):
        cells = [(round(x * 20) / 20, round(y * 20) / 20) for x, y in dense(pose[:2], goal)]
        return cells if math.dist(pose[:2], goal) > 1 else None

    once_s = drive_rerouting(lambda p, second: None if second else paths(p, 0), None, 0.05)[0]
    assert drive_rerouting(paths, None, 0.05)[0] < 1.05 * once_s


def test_a_whole_route_sent_again_during_a_turn_on_the_spot_goes_on_from_there():
    nodes = [Node(-2, -2), Node(-2, 0), Node(0.1, 0, stop=True), Node(-0.4, 0.05)]
    with connect("cpython", start=HOME) as robot:
        robot.follow(nodes)
        while robot.state.pose.heading_rad < 1.5:
            robot.sleep(0.02)
        robot.reroute(nodes)
        assert robot.wait(5).node == "3"


def test_ending_a_route_at_the_last_node_sent_does_not_stop_early():
    small = load_settings(None, ["loop.queue_nodes=4"])
    with connect("cpython", small, start=HOME) as robot:
        robot.follow([(0, 0), (1, 0), (2, 0.5), (3, 0), (4, 0), (5, 0), (6, 0)], go=False)
        robot.replace(3, [])
        began_s = robot.monotonic()
        robot.resume()
        assert robot.wait().node == "3"
        whole = plan_route([Node(0, 0), Node(1, 0), Node(2, 0.5), Node(3, 0)], small)
        assert robot.monotonic() - began_s == pytest.approx(whole.arrival_s, abs=0.25)


def test_a_mission_through_a_graph_waits_and_holds(cli, tmp_path):
    points = {"dock": [0, 0], "pick": [0.5, 0], "drop": [0.5, 0.5], "end": [0, 0.5]}
    ways = [("dock", "pick"), ("pick", "drop"), ("drop", "end"), ("dock", "end")]
    keys = {"pick": {"wait_s": 8}, "drop": {"hold": True}}
    file, log = tmp_path / "graph.geojson", tmp_path / "run.mcap"
    file.write_text(graph(points, [(*ends, {}) for ends in ways], keys))
    options = file, "--from", "dock", "--via", "pick", "--to", "end"
    planned = cli("plan", *options, "--json").json()
    assert [node["id"] for node in planned["nodes"]] == list(points)
    ran = cli("sim", *options, "--on", "cpython", "-o", log)
    assert "Holding at drop" in ran.out
    assert float(ran.out.split("after ")[1].split()[0]) == pytest.approx(
        planned["arrival_s"], abs=0.3
    )
    assert cli("check", log).code == 0


def test_a_radius_of_nothing_in_a_file_is_a_stop(cli, route):
    planned = cli("plan", route((0, 0), {"x": 1, "y": 0, "radius_m": 0}, (1, 1)), "--json").json()
    assert [(each["kind"], each["reason"]) for each in planned["corners"]] == [("stop", "asked")]


@pytest.mark.parametrize(
    ("points", "overrides", "limit"),
    [
        ([(0, 0), (40, 0)], ["limits.speed_m_s=3"], "limits.wheel_speed_m_s"),
        (ZIGZAG, ["limits.lateral_m_s2=0.2", "corner.radius_m=1.5"], "limits.lateral_m_s2"),
        (ZIGZAG, ["limits.jerk_m_s3=0.2"], "limits.jerk_m_s3"),
        (
            [(0, 0), (1, 0), (1, 1), (2, 1)],
            ["limits.turn_accel_rad_s2=0.1"],
            "limits.turn_accel_rad_s2",
        ),
        (dense((0, 0), (3, 0)), ["loop.queue_nodes=10"], "loop.queue_nodes"),
        ([(0, 0), Node(2, 0, edge=Edge(0.2))], [], "an edge's speed_m_s"),
        (
            [(0, 0), Node(1, 0, radius_m=0.9, edge=Edge(0.2)), Node(1, 1, edge=Edge(0.2))],
            [],
            "an edge's speed_m_s",
        ),
    ],
)
def test_plan_knows_the_time_and_the_limit_that_binds(points, overrides, limit):
    rig = Rig.driving(points, *overrides).finish()
    plan = plan_route(rig.nodes, rig.settings)
    assert (plan.duration_s, plan.arrival_s) == pytest.approx([rig.time_s] * 2, rel=0.05)
    assert plan.limit == limit


def test_a_rectangle_is_refused_by_name_where_it_cannot_turn(cli, route, tmp_path):
    options = setting("corner.clearance_m=0.5", *RECTANGLE)
    there = {"id": "shelf", "x": 1, "y": 0}
    line = cli("plan", route((0, 0), there, (0, 0)), *options).refusal()
    assert "node shelf: too narrow" in line
    assert "need 0.566 m all round for that, and 0.500 m are free" in line
    file = route((0, 0), there, {"x": 0, "y": 0, "edge": {"reverse": True}})
    assert "node 0: too narrow" in cli("plan", file, "--start", "0,0,180", *options).refusal()
    log = tmp_path / "run.mcap"
    assert cli("sim", file, *options, "--on", "cpython", "-o", log).code == 0
    [rule] = [result for result in check_log(log).results if result.rule == "clearance"]
    assert (rule.status, rule.worst, rule.limit) == ("pass", pytest.approx(0.3, abs=0.002), 0.5)


def test_check_sees_a_rectangles_corner_leave_the_aisle(cli, route, tmp_path):
    """The wheels differ, so the true robot is askew: its centre is inside, and its nose is not."""
    options = setting("corner.clearance_m=0.36", "sim.diameter_left_m=0.1011", *RECTANGLE)
    log = tmp_path / "run.mcap"
    cli("sim", route((0, 0), (1.6, 0)), *options, "--on", "cpython", "-o", log)
    assert [result.rule for result in check_log(log, 0.06).failures] == ["clearance"]


def test_the_client_refuses_an_extension_where_nothing_fits():
    with connect("cpython", start=HOME) as robot:
        robot.follow([(0, 0), Node(0.2, 0, "door", turn_on_spot=False)])
        with pytest.raises(TrundleError, match=r"node door: .* which the node forbids"):
            robot.extend([(0, 0)])
        assert robot.wait().node == "door"


def test_a_loaded_trip_is_judged_by_its_own_limits(tmp_path):
    gentle = load_settings(None, ["limits.jerk_m_s3=0.5"])
    with connect("cpython", gentle, start=HOME, log=tmp_path / "run.mcap") as robot:
        with pytest.raises(TrundleError, match=r"brake_m_s2 must be from 0.01 to .* 0.5; not 0.6"):
            robot.limit_acceleration(brake_m_s2=0.6)
        robot.limit_acceleration(0.1, 0.05, 0.02)
        robot.follow([(0, 0), (1, 0), (1, 1)])
        with pytest.raises(Refused, match="moving"):
            robot.limit_acceleration()
        robot.wait()
    review = check_log(tmp_path / "run.mcap")
    limits = {result.rule: result.limit for result in review.results if result.status == "pass"}
    assert review.failures == []
    rules = "acceleration", "braking", "lateral", "jerk"
    assert [limits[rule] for rule in rules] == pytest.approx([0.1, 0.05, 0.02, 0.5])


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.soak) for n in range(1, 40))]
)
def test_any_new_path_at_any_moment_is_driven_to_its_end(seed, tmp_path):
    choose, log = random.Random(seed), tmp_path / "run.mcap"
    overrides = choose.choice(
        [[], ["limits.jerk_m_s3=1"], ["loop.queue_nodes=8"], ["corner.radius_m=2"]]
    )
    overrides.append("safety.max_approach_m=5")  # A path may turn off sooner than the robot can.

    def onward(points):
        while len(points) < 4:
            x, y = points[-1]
            points.append(
                (round(x + choose.uniform(-1, 2.5), 3), round(y + choose.uniform(-2, 2), 3))
            )
        return points

    with connect("cpython", load_settings(None, overrides), start=HOME, log=log) as robot:
        points = onward([(0, 0)])
        robot.follow(points)
        for _ in range(6):
            robot.sleep(choose.choice([0.02, 0.3, 1, 2]))
            here = robot.state.pose[:2]
            points = onward([here, *points[choose.randint(1, 3) :][: choose.randint(0, 3)]])
            nodes = [Node(*point, stop=choose.random() < 0.2) for point in points]
            if choose.random() < 0.5:
                robot.reroute(nodes)
            else:
                robot.reroute(dense(*points), simplify_m=choose.choice([None, 0.03, 0.03]))
        assert robot.wait(200).error_m < 0.025
        assert robot.state.pose[:2] == pytest.approx(points[-1], abs=0.025)
        assert robot.route == []
    assert check_log(log).failures == []


def test_sim_says_when_an_arrival_is_false(cli, route, tmp_path):
    options = route((0, 0), (1, 0)), "--on", "cpython", "-o", tmp_path / "run.mcap"
    assert "truly" not in cli("sim", *options).err
    assert "truly 0.70 m from the goal" in cli("sim", *options, *setting("sim.wall_x_m=0.5")).err
