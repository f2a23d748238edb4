"""`trundle.corners.smooth`: against `trundle plan`, against geometry, and on MicroPython."""

import json
import math
import random
from itertools import pairwise

import numpy as np
import pytest

from support.scripts import MICROPYTHONS, run_script
from support.trees import SCRIPTS
from trundle.corners import smooth

CORNER = [(-4, 0), (0, 0), (0, 4)]


def seeded(seed):
    """Points, a radius and options. Some routes are dense, repeat points or lie far out."""
    draw = random.Random(seed)
    x_m, y_m = draw.choice([(0, 0), (450, -480), (500_000.25, 5_400_000.5)])
    course, scale_m = draw.uniform(-3, 3), draw.choice([0.05, 1, 5])
    points = [(x_m, y_m)]
    for index in range(draw.choice([1, 2, 6, 70])):
        step_m = scale_m * draw.uniform(0.1, 2) if index else 3
        step_m = draw.choice([step_m] * 8 + [0, 0.01]) if index else step_m
        x_m, y_m = x_m + step_m * math.cos(course), y_m + step_m * math.sin(course)
        points.append((round(x_m, 4), round(y_m, 4)))
        course += draw.choice([0, math.pi, *(draw.uniform(-2.5, 2.5) for _ in range(6))])
    options = {"fallback": draw.choice(["auto", "stop", "chord"])}
    if draw.random() < 0.4:
        options["clearance_m"] = draw.choice([0.3, 0.6, 2])
    if draw.random() < 0.5:
        share, aside_m = draw.uniform(0, 0.9), draw.choice([0, 0, 0.4])
        x_m, y_m = (a + share * (b - a) for a, b in zip(*points[:2], strict=True))
        options["start"] = (x_m + aside_m, y_m, math.radians(draw.randrange(-170, 170)))
    return points, draw.choice([0.1, 0.5, 2]), options


def planned(cli, folder, nodes, radius_m, options):
    (folder / "route.json").write_text(json.dumps({"nodes": nodes}))
    words = ["--set", f"corner.radius_m={radius_m}", "--join", "first"]
    for name, value in options.items():
        if name == "start":
            words += ["--start", f"{value[0]},{value[1]},{math.degrees(value[2])}"]
        else:
            words += ["--set", f"corner.{name}={value}"]
    return cli("plan", folder / "route.json", "--json", *words).json()


def assert_same(path, plan):
    assert json.loads(json.dumps([each.as_json() for each in path.corners])) == plan["corners"]
    assert [vars(each) for each in path.segments] == list(map(pytest.approx, plan["segments"]))
    assert path.ideal_length_m == pytest.approx(plan["length_m"], abs=1e-6)


@pytest.mark.parametrize("seeds", [40, pytest.param(600, marks=pytest.mark.soak)])
def test_it_gives_the_corners_and_segments_of_plan(cli, tmp_path, seeds):
    kinds, shortened = set(), 0
    for seed in range(seeds):
        points, radius_m, options = seeded(seed)
        nodes = [{"x": x_m, "y": y_m} for x_m, y_m in points]
        path = smooth(points, radius_m, **options)
        plan = planned(cli, tmp_path, nodes, radius_m, options)
        if "start" in options and len(plan["nodes"]) < len(nodes):
            shortened += 1  # The host has left out nodes beside the start, and `smooth` keeps all.
            continue
        assert_same(path, plan)
        kinds |= {corner.kind for corner in path.corners}
    assert kinds == {"straight", "arc", "chord", "stop"}
    print(f"{shortened} of {seeds} were shortened")
    assert shortened <= seeds // 100


def test_points_take_the_keys_of_a_route_file(cli, tmp_path):
    nodes = [
        {"x": 0, "y": 0},
        {"x": 4, "y": 0, "id": "door", "radius_m": 1},
        {"x": 4, "y": 4, "heading_deg": 0, "edge": {"speed_m_s": 0.3}},
        {"x": 1, "y": 4, "edge": {"reverse": True}},
    ]
    assert_same(smooth(nodes, 2), planned(cli, tmp_path, nodes, 2, {}))


def test_the_corner_of_the_manual():
    path = smooth(np.array(CORNER), 2)
    assert path.length_m == pytest.approx(4 + math.pi, abs=1e-5)
    (corner,) = path.corners
    assert (corner.kind, corner.reason, corner.why) == ("arc", "fits", "the arc fits")
    assert corner.centre == pytest.approx((-2, 2), abs=1e-5)
    point = path.at(path.length_m / 2)
    expected = (math.sqrt(2) - 2, 2 - math.sqrt(2), math.pi / 4, 0.5)
    found = (point.x_m, point.y_m, point.heading_rad, point.curvature)
    assert found == pytest.approx(expected, abs=1e-5)
    assert smooth(CORNER[::-1], 2).at(3).curvature == -0.5
    assert [each.s_m for each in path.sample(2)] == [0, 2, 4, 6, path.length_m]


@pytest.mark.parametrize(
    ("options", "kind", "reason"),
    [
        ({"start": (-1, 0)}, "arc", "late"),
        ({"start": (-1, 0), "fallback": "chord"}, "chord", "late"),
        ({"start": (-1, 0), "fallback": "stop"}, "stop", "late"),
        ({"start": (-1, 0), "min_radius_m": 1.5}, "stop", "late"),
        ({"start": (-30, 20)}, "arc", "fits"),
        ({"clearance_m": 0.6}, "arc", "clearance"),
        ({"clearance_m": 0.6, "footprint_radius_m": 0, "margin_m": 0}, "arc", "fits"),
        ({"radius_m": 0}, "stop", "asked"),
    ],
)
def test_each_option_reaches_the_planner(options, kind, reason):
    (corner,) = smooth(CORNER, **{"radius_m": 2} | options).corners
    assert (corner.kind, corner.reason) == (kind, reason)


def test_samples_run_without_a_leap_from_the_start_to_the_goal():
    for seed in range(30):
        points, radius_m, options = seeded(seed)
        samples = smooth(points, radius_m, **options).sample(0.1)
        places = [(each.x_m, each.y_m) for each in samples]
        assert math.dist(places[0], options.get("start", points[0])[:2]) < 0.026
        assert math.dist(places[-1], points[-1]) < 0.026
        assert max(math.dist(a, b) for a, b in pairwise(places)) < 0.101


def test_thousands_of_points_from_a_generator():
    path = smooth(((index % 2 * 5, index / 10) for index in range(2000)), 0)
    assert len(path.corners) == 1998
    assert path.length_m == pytest.approx(1999 * math.hypot(5, 0.1), abs=0.01)


def test_a_start_on_the_goal_gives_a_path_of_no_length():
    (point,) = smooth([(0, 0), (1, 0)], 1, start=(1, 0)).sample(1)
    assert (point.s_m, point.x_m) == (0, 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"points": []}, "at least two points"),
        ({"points": [(1, 1)]}, "at least two points"),
        ({"points": [(1, 1), (1, 1)]}, "at least two points"),
        ({"points": [(0, 0), (math.nan, 1)]}, "point 1 must be x and y"),
        ({"points": [(0, 0), (1, 1, 1)]}, "point 1 must be x and y"),
        ({"points": [0, 1]}, "point 0 must be x and y"),
        ({"points": [(0, 0), (600, 0)]}, "longer than 500 m"),
        ({"points": [(0, 0), (400, 0), (800, 0), (1200, 0)]}, "span 1200.0 m"),
        ({"points": [(0, 0), {"x": 1, "y": 0, "radius": 1}]}, "the key 'radius'"),
        ({"points": [(0, 0), {"x": 1, "y": 0, "radius_m": -1}]}, "point 1: radius_m must be"),
        ({"points": [(0, 0), {"x": 1, "y": 0, "turn_on_spot": False}, (0, 0)]}, "forbidden"),
        ({"radius_m": -1}, "radius_m must be"),
        ({"radius_m": math.nan}, "radius_m must be"),
        ({"radius_m": None}, "radius_m must be"),
        ({"fallback": "cut"}, "auto, stop or chord"),
        ({"clearance_m": 0.1}, "too narrow"),
        ({"start": (0, math.inf)}, "start must be"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        smooth(**{"points": CORNER, "radius_m": 2} | change)


@pytest.mark.parametrize("value", [math.nan, -1, math.inf])
def test_a_distance_off_the_path_is_refused(value):
    path = smooth(CORNER, 2)
    for call in (path.at, path.sample):
        with pytest.raises(ValueError, match="must be"):
            call(value)


@pytest.mark.parametrize("kind", MICROPYTHONS)
def test_micropython_gives_the_same(kind):
    cases, script = [seeded(seed) for seed in range(12)], SCRIPTS / "smooth_user.py"

    def flat(value):
        if isinstance(value, dict):
            value = [value[key] for key in sorted(value)]
        return [x for each in value for x in flat(each)] if isinstance(value, list) else [value]

    theirs, ours = (flat(run_script(each, script, cases)) for each in (kind, "cpython"))
    assert theirs == pytest.approx(ours, abs=2e-6)
