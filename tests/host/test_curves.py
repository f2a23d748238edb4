"""Curved edges, from the fit to the log. The referee evaluates a NURBS by de Boor's algorithm."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
import shapely

from support.floors import room, write_map
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.cli import main
from trundle_host.client import CornerDecided, Curve, Edge, Node, NodePassed, Pose, connect
from trundle_host.driving.simulation import simulate
from trundle_host.errors import TrundleError
from trundle_host.files.readers.maps import read_map
from trundle_host.model.route_state import RouteState
from trundle_host.owner.route_file import RouteFile
from trundle_host.route.curves import with_bends
from trundle_host.settings import Settings, load_settings


def exact(curve):
    degree, knots = curve.degree, np.array(curve.all_knots)
    weights = np.array(curve.weights or [1] * len(curve.points))[:, None]
    rows = np.hstack([np.array(curve.points) * weights, weights])
    at = np.union1d(np.linspace(0, 1, 3000), knots)
    span = np.minimum(np.searchsorted(knots, at, "right") - 1, len(rows) - 1)
    points = [rows[span - degree + j] for j in range(degree + 1)]
    for level in range(1, degree + 1):
        for j in range(degree, level - 1, -1):
            low, high = knots[span - degree + j], knots[span + j + 1 - level]
            share = ((at - low) / (high - low))[:, None]
            points[j] = (1 - share) * points[j - 1] + share * points[j]
    return shapely.LineString(points[-1][:, :2] / points[-1][:, 2:])


def seeded(seed):
    """A NURBS of degree 2 to 5, or every fourth time a line drawn along one, to the millimetre."""
    random = np.random.default_rng(seed)
    degree = int(random.integers(2, 6))
    count = degree + int(random.integers(0, 4))
    steps = random.uniform(0.5, 2, count) * np.exp(1j * random.uniform(-1.3, 1.3, count).cumsum())
    points = [(at.real, at.imag) for at in np.append(0, steps.cumsum())]
    curve = Curve(points, degree, weights=random.uniform(0.6, 1.8, count + 1))
    if seed % 4 == 3:
        drawn = exact(curve).interpolate(
            np.linspace(0, 1, random.integers(5, 300)), normalized=True
        )
        curve = Curve(shapely.get_coordinates(drawn).round(3))
    return curve


def along(curve, **edge):
    ends = curve.points[0], curve.points[-1]
    return [Node(*ends[0], "A"), Node(*ends[1], "B", edge=Edge(curve=curve, **edge))]


def quarter(radius_m):
    points = [(0, 0), (radius_m, 0), (radius_m, radius_m)]
    return Curve(points, 2, weights=(1, math.sqrt(0.5), 1))


def off_m(points, curve):
    return shapely.distance(shapely.points(points), exact(curve)).max()


def planned_off_m(curve):
    plan = plan_route(along(curve), Settings())
    spins_rad = [abs(each.turn_rad) for each in plan.segments if each.kind == "spin"]
    # Only at a sharp kink of a drawn line may the board find a turn on the spot quicker.
    assert all(curve.degree == 1 and turn_rad > 1 for turn_rad in spins_rad)
    shares = np.linspace(0, 1, 7)
    return off_m([each.point(share) for each in plan.segments for share in shares], curve)


@pytest.mark.parametrize("seed", range(12))
def test_the_path_keeps_within_5_mm_and_never_stops(seed):
    assert planned_off_m(seeded(seed)) < 0.005


def driven_off_m(curve, log):
    """Also has `check` judge the limits."""
    nodes, poses = along(curve), []
    start = plan_route(nodes, Settings()).segments[0].heading_rad
    with connect("cpython", start=Pose(nodes[0].x, nodes[0].y, start), log=log) as robot:
        robot.follow(nodes)
        while robot.state.activity != "arrived":
            robot.sleep(0.05)
            assert not robot.state.faults
            poses.append(robot.state.pose[:2])
    assert main(["check", str(log)]) == 0
    return off_m(poses, curve)


@pytest.mark.soak
def test_200_curves(tmp_path, capsys):
    planned = [planned_off_m(seeded(seed)) for seed in range(200)]
    driven = [driven_off_m(seeded(seed), tmp_path / f"{seed}.mcap") for seed in range(200)]
    spread = np.percentile(driven, [50, 95, 100])
    capsys.readouterr()
    with capsys.disabled():
        print(f"\nRESULT planned {max(planned):.4f} m, driven {spread} m")
    assert max(planned) < 0.005


@pytest.mark.parametrize("radius_m", [0.25, 0.5, 2])
def test_a_quarter_circle_is_as_quick_as_the_same_fillet(radius_m):
    start, goal = Node(-1, 0), Node(radius_m, radius_m + 1)
    routes = (
        [start, *along(quarter(radius_m)), goal],
        [start, Node(radius_m, 0, "", radius_m), goal],
    )
    curved, fillet = (simulate(each, Settings(), None, on="cpython").duration_s for each in routes)
    print(f"\nRESULT {radius_m} m: {curved / fillet:.3f}")
    assert curved <= 1.05 * fillet


ROUTE = [Node(-1, 0, "S"), *along(quarter(2)), Node(2, 3, "C")]


def passed(robot):
    robot.wait()
    events = robot.poll()
    assert {each.corner.node for each in events if isinstance(each, CornerDecided)} <= {*"SABCD"}
    return [(each.node, each.index) for each in events if isinstance(each, NodePassed)]


def drive_to_mid_curve(robot):
    robot.follow(ROUTE)
    while robot.state.pose.y_m < 0.1:
        robot.sleep(0.05)


def assert_progress_is_along_the_arc(state):
    assert (state.last_node, state.last_index, state.next_node) == ("A", 1, "B")
    arc_m = 2 * math.atan2(state.pose.x_m, 2 - state.pose.y_m)
    assert state.along_m == pytest.approx(arc_m, abs=0.015)


@pytest.mark.parametrize("how", ["follow", "reroute", "cancel"])
def test_a_route_that_is_sent_again_in_mid_curve_goes_on(how):
    with connect("cpython", start=Pose(-1, 0, 0)) as robot:
        drive_to_mid_curve(robot)
        assert_progress_is_along_the_arc(robot.state)
        if how == "cancel":
            robot.cancel()
            robot.sleep(2)
        (robot.reroute if how == "reroute" else robot.follow)(ROUTE)
        robot.sleep(0.5)
        assert_progress_is_along_the_arc(robot.state)
        assert passed(robot) == [("S", 0), ("A", 1), ("B", 2), ("C", 3)]


def test_a_robot_joins_in_mid_curve():
    with connect("cpython", start=Pose(2 * math.sin(0.7), 2 - 2 * math.cos(0.7), 0.7)) as robot:
        robot.follow(ROUTE)
        for _ in range(10):
            robot.sleep(0.15)
            assert_progress_is_along_the_arc(robot.state)
            assert off_m([robot.state.pose[:2]], quarter(2)) < 0.005
        assert passed(robot) == [("S", 0), ("A", 1), ("B", 2), ("C", 3)]


@pytest.mark.parametrize("speed_m_s", [None, 0.4])
def test_a_new_path_in_mid_curve_reports_each_node_once(speed_m_s):
    new = [*along(quarter(2), speed_m_s=speed_m_s), Node(2, 4, "D")]
    with connect("cpython", start=Pose(-1, 0, 0)) as robot:
        drive_to_mid_curve(robot)
        robot.reroute(new)
        assert passed(robot) == [("S", 0), ("A", 1), ("B", 2), ("D", 3)]


def test_an_extension_may_begin_with_a_curve():
    nodes = [replace(node, id="") for node in ROUTE]
    with connect("cpython", start=Pose(-1, 0, 0)) as robot:
        robot.follow(nodes[:2])
        robot.extend(nodes[2:])
        while robot.state.pose.y_m < 0.6:
            robot.sleep(0.05)
        assert off_m([robot.state.pose[:2]], quarter(2)) < 0.005
        assert robot.wait().node == "3"
        assert [each.index for each in robot.poll() if isinstance(each, NodePassed)] == [0, 1, 2, 3]


def test_added_points_are_in_no_plan_summary_or_export(tmp_path, capsys):
    route, log = tmp_path / "route.json", str(tmp_path / "run.mcap")
    edge = {"curve": quarter(1).as_trajectory(), "reverse": True}
    route.write_text(json.dumps([{"x": 0, "y": 0}, {"x": 1, "y": 1, "edge": edge}]))
    assert main(["plan", str(route), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["length_m"] == pytest.approx(math.pi / 2, abs=0.001)
    assert main(["plan", str(route)]) == 0
    assert main(["sim", str(route), "-o", log, "--on", "cpython"]) == 0
    assert main(["check", log]) == main(["inspect", log]) == main(["inspect", log, "--json"]) == 0
    said = capsys.readouterr().out
    assert "2 nodes" in said
    assert "on the way" not in said


def test_the_map_judges_the_curve_and_not_its_chord(tmp_path):
    def planned(box):
        floor = read_map(write_map(tmp_path, room(5, 5, box), origin=[-1, -1, 0]))
        return plan_route(along(quarter(2)), Settings(), floor=floor)

    assert planned((1.9, 1.9, 2.1, 2.1)).length_m == pytest.approx(math.pi, abs=0.002)
    with pytest.raises(TrundleError, match=r"on the way to B\): blocked at"):
        planned((2.4, 1.5, 2.5, 1.6))


def test_a_saved_route_keeps_its_curve(tmp_path):
    route, file = RouteState((0, 0)), RouteFile(tmp_path / "route.json")
    route.extend(ROUTE, with_bends(list(enumerate(ROUTE))))
    file.write(file.encode(route, 1))
    assert (file.read(1).legs, file.read(1).ahead()) == (route.legs, ROUTE)


def test_a_rectangle_drives_a_curve_too():
    sizes = ["robot.footprint_front_m=0.4", "robot.footprint_back_m=0.4"]
    settings = load_settings(None, [*sizes, "robot.footprint_width_m=0.5"])
    plan = plan_route(along(quarter(1), clearance_m=0.5), settings)
    assert plan.length_m == pytest.approx(math.pi / 2, abs=0.001)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"knots": (0, 0, 1, 1)}, "has 4 knots, and needs 6"),
        ({"knots": (0, 0, 1, 0, 1, 1)}, "knots that decrease"),
        ({"knots": (0, 0, 0, math.nan, 1, 1)}, "knots that decrease, or are not numbers"),
        ({"knots": (1,) * 6}, "knots that leave it no length"),
        ({"weights": (1, 0, 1)}, "must have weights from"),
        ({"degree": 3}, "needs at least 4"),
        ({"points": ((0, 0.2), (2, 0), (2, 2))}, "begins 0.200 m from its node"),
        ({"points": ((0, 0), (1e7, 0), (2, 2))}, "too long"),
    ],
)
def test_a_bad_curve_is_refused_by_name(change, cause):
    nodes = [Node(0, 0), Node(2, 2, "B", edge=Edge(curve=replace(quarter(2), **change)))]
    with pytest.raises(TrundleError, match=f"the edge to node B: the curve .*{cause}"):
        plan_route(nodes, Settings())
