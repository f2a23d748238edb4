"""Occupancy maps: reading them, planning by them, and judging a run against them."""

import cmath
import json
import math
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trundle_host
from support import judge
from support.floors import RECTANGLE, grid_paths, room, write_map
from support.rig import Rig
from trundle_host.analysis.check import check_log
from trundle_host.analysis.check.footprint import gaps_m
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.client import Node, Pose, TrundleError, connect
from trundle_host.files.readers.maps import read_map
from trundle_host.files.readers.routes import read_route
from trundle_host.log import open_log
from trundle_host.model.floor import Floor
from trundle_host.model.footprint import Footprint
from trundle_host.route.select import select
from trundle_host.route.sweep import Move, gap
from trundle_host.settings import load_settings

EXAMPLES = Path(trundle_host.__file__).parent / "examples"
SHADES = np.array([[0, 100, 205], [254, 255, 30]], np.uint8)
CORNER = [Node(1, 1, "a"), Node(5, 1, "b"), Node(5, 5, "c")]
WIDE = "corner.radius_m=3"


def free(folder, pixels=SHADES, **keys):
    return (~read_map(write_map(folder, pixels, **keys)).blocked[::-1]).astype(int).tolist()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [[0, 0, 0], [1, 1, 0]]),
        ({"mode": "Scale", "image": "map.png"}, [[0, 0, 0], [1, 1, 0]]),
        ({"negate": "true"}, [[1, 0, 0], [0, 0, 1]]),
        ({"mode": "raw"}, [[1, 0, 0], [0, 0, 0]]),
        ({"resolution": "5e-2", "image": "map.bmp"}, [[0, 0, 0], [1, 1, 0]]),
    ],
)
def test_each_mode(tmp_path, keys, expected):
    assert free(tmp_path, **keys) == expected


def test_colour_transparency_and_sixteen_bits(tmp_path):
    colours = np.array([[[255, 255, 255, 255], [255, 255, 255, 0], [255, 255, 0, 255]]], np.uint8)
    assert free(tmp_path, colours, image="map.png") == [[1, 0, 0]]
    assert free(tmp_path, SHADES.astype(np.uint16) * 257, image="map.png") == free(tmp_path)


def test_what_is_doubtful_is_noted(tmp_path, caplog):
    assert free(tmp_path, free_thresh=0.25, negat=1)[0] == [0, 0, 1]
    assert "unknown cells free" in caplog.text
    assert 'ignored key "negat"' in caplog.text.replace("'", '"')


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"mode": "costmap"}, "mode: must be 'trinary', 'scale' or 'raw'"),
        ({"resolution": 0}, "resolution: must be at least"),
        ({"resolution": None}, "resolution: is missing"),
        ({"origin": [0, 0]}, "origin: must be [x, y, yaw]"),
        ({"origin": "[0, .nan, 0]"}, "origin"),
        ({"origin": "[0, 0, 0"}, "not YAML"),
        ({"free_thresh": 25}, "free_thresh: must be at most 1"),
        ({"free_thresh": 0}, "no cell is free"),
    ],
)
def test_a_bad_map_is_refused_with_the_cause(tmp_path, keys, cause):
    with pytest.raises(TrundleError) as refusal:
        free(tmp_path, **keys)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "there is no file"),
        (b"P5 10001 10000 255\n", "more than the limit of 100,000,000 cells"),
        (b"P5 100000 100000 255\n", "more than the limit of 100,000,000 cells"),
        (b"P5 100 100 255\nabc", "cut short"),
        (b"version https://git-lfs", "is not an image"),
    ],
)
def test_a_bad_image_is_refused_with_the_cause(cli, tmp_path, image, cause):
    file = write_map(tmp_path, SHADES)
    (tmp_path / "map.pgm").unlink()
    if image:
        (tmp_path / "map.pgm").write_bytes(image)
    assert cause in cli("plan", EXAMPLES / "route.json", "--map", file).refusal()


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_the_planners_gaps_agree_with_shapelys(seed):
    choose = random.Random(seed)
    blocked = np.random.default_rng(seed).random((100, 120)) < 0.0015
    floor = Floor(blocked, choose.choice([0.05, 0.08]), Pose(3, -2, choose.uniform(-3, 3)))
    sizes = [choose.uniform(0, 0.6), choose.uniform(0, 0.6), choose.uniform(0.1, 0.6)]
    footprint = choose.choice([Footprint(*sizes), Footprint(radius_m=0.2)])
    turn_rad, length_m = choose.uniform(-3, 3), choose.uniform(0, 1.5)
    shape = choose.choice([(length_m, 0), (0, turn_rad), (length_m, turn_rad)])
    start = complex(floor.from_grid(np.array(complex(*choose.sample(range(20, 80), 2)))))
    move = Move(start, choose.uniform(-3, 3), *shape, choose.random() < 0.5)
    shares = np.linspace(0, 1, 400)
    places = move.at(shares)
    headings = move.course_rad + move.turn_rad * shares + math.pi * move.reverse
    true_m = gaps_m(np.column_stack([places.real, places.imag, headings]), footprint, floor).min()
    assert true_m - 0.008 <= gap(floor, footprint, move, 1).distance_m <= true_m + 0.0005


def planned(folder, *boxes, nodes=CORNER, overrides=(), start=None):
    floor = read_map(write_map(folder, room(7, 7, *boxes)))
    return plan_route(nodes, load_settings(None, [WIDE, *overrides]), start, floor=floor)


def test_a_corner_gets_the_largest_arc_that_the_building_allows(tmp_path):
    [corner] = planned(tmp_path).corners
    assert (corner.radius_m, corner.reason) == (3, "fits")
    [corner] = planned(tmp_path, (0, 1.6, 4.4, 7)).corners
    largest_m = (0.6 * math.sqrt(2) - 0.225) / (math.sqrt(2) - 1)
    assert (corner.radius_m, corner.reason) == (pytest.approx(largest_m, abs=0.005), "clearance")
    [corner] = planned(tmp_path, (0, 1.6, 4.4, 7), overrides=["corner.fallback=stop"]).corners
    assert (corner.kind, corner.reason) == ("stop", "clearance")


def test_a_narrow_door_on_an_edge_does_not_shrink_the_corner(tmp_path):
    assert planned(tmp_path, (1.2, 1.25, 1.3, 2)).corners[0].radius_m == 3


def test_an_arc_does_not_pass_on_the_far_side_of_a_post(tmp_path):
    assert planned(tmp_path, (4.6, 1.35, 4.65, 1.4)).corners[0].radius_m < 0.7


def test_a_stated_clearance_still_holds(tmp_path):
    nodes = [
        CORNER[0],
        replace(CORNER[1], edge=replace(CORNER[1].edge, clearance_m=0.425)),
        CORNER[2],
    ]
    assert planned(tmp_path, nodes=nodes).corners[0].deviation_m == pytest.approx(0.2, abs=0.001)


@pytest.mark.parametrize("narrow", [1, 2])
def test_a_stated_clearance_keeps_a_rectangle_from_turning_at_either_end(tmp_path, narrow):
    nodes = [CORNER[0], replace(CORNER[1], stop=True), CORNER[2]]
    nodes[narrow] = replace(nodes[narrow], edge=replace(nodes[narrow].edge, clearance_m=0.4))
    with pytest.raises(TrundleError, match="node b: too narrow"):
        planned(tmp_path, nodes=nodes, overrides=RECTANGLE)


@pytest.mark.parametrize(
    ("box", "keys", "cause"),
    [
        ((4.9, 3, 5.1, 3.1), {}, r"edge b → c: blocked at \(\d.\d+, 3.\d+\) on map.yaml$"),
        ((2, 1.2, 3, 2), {"overrides": ["robot.footprint_radius_m=0.19"]}, "within 10 mm"),
        ((0, 0, 7, 2), {}, "edge a → b: blocked"),
        ((0, 6, 1, 7), {"nodes": [*CORNER, Node(8, 5, "d")]}, "edge c → d: blocked"),
        ((0, 2, 3, 2.1), {"start": Pose(1, 3, 0)}, "the way to node a: blocked"),
        ((0, 1.45, 2, 2), {"start": Pose(1, 1, 3), "overrides": RECTANGLE}, "node a: too narrow"),
    ],
)
def test_what_is_blocked_is_named(tmp_path, box, keys, cause):
    with pytest.raises(TrundleError, match=cause):
        planned(tmp_path, box, **keys)


def test_a_rectangle_turns_where_the_map_has_room_though_its_aisle_is_narrow(tmp_path):
    there_and_back = [Node(1, 1), Node(5, 1), Node(1, 1)]
    plan = planned(tmp_path, (0, 1.4, 3, 7), nodes=there_and_back, overrides=RECTANGLE)
    assert [segment.kind for segment in plan.segments].count("spin") == 1


def test_a_rotated_map_gives_the_same_corner(tmp_path):
    pixels = room(7, 7, (0, 1.6, 4.4, 7))
    floor = read_map(write_map(tmp_path, pixels, origin=[100, -20, 2.2]))
    places = [complex(node.x, node.y) * cmath.rect(1, 2.2) + 100 - 20j for node in CORNER]
    nodes = [Node(place.real, place.imag) for place in places]
    [corner] = plan_route(nodes, load_settings(None, [WIDE]), floor=floor).corners
    assert corner.radius_m == pytest.approx(1.505, abs=0.005)


@pytest.mark.parametrize(("overrides", "status"), [([], "pass"), (["sim.track_m=0.26"], "fail")])
def test_check_judges_the_true_footprint_by_the_map_in_the_log(cli, tmp_path, overrides, status):
    file, log = write_map(tmp_path, room(3, 3, (0, 0.9, 1.6, 3))), tmp_path / "run.mcap"
    (tmp_path / "route.json").write_text(json.dumps([[0.5, 0.5], [2, 0.5], [2, 2.2]]))
    options = [part for word in (WIDE, *overrides) for part in ("--set", word)]
    cli("sim", tmp_path / "route.json", "--map", file, *options, "--on", "cpython", "-o", log)
    assert (Floor.from_meta(open_log(log).meta.floor).blocked == read_map(file).blocked).all()
    review = check_log(log)
    [rule] = [result for result in review.results if result.rule == "footprint"]
    assert (rule.status, review.passed) == (status, status == "pass")
    assert rule.worst == pytest.approx(0.025 if status == "pass" else 0, abs=0.005)


def test_the_clients_map_serves_extensions_and_new_paths(tmp_path):
    floor, log = read_map(write_map(tmp_path, room(7, 7, (0, 1.6, 4.4, 7)))), tmp_path / "run.mcap"
    wide = load_settings(None, [WIDE])
    with connect("cpython", wide, start=Pose(1, 1, 0), floor=floor, log=log) as robot:
        robot.follow(CORNER[:2])
        with pytest.raises(TrundleError, match="blocked"):
            robot.extend([(3, 3)])
        robot.extend(CORNER[2:])
        robot.sleep(0.5)
        robot.reroute([*CORNER[:2], Node(5, 3)])
        robot.wait()
    review = check_log(log)
    assert review.failures == []
    assert review.summary.trips[0].corners[1].radius_m == pytest.approx(1.505, abs=0.005)


def test_a_damaged_map_in_a_log_is_refused(tmp_path):
    meta = read_map(write_map(tmp_path, SHADES)).as_meta()
    for damage in ({"png": "AAAA"}, {"origin": [1]}, {"resolution_m": "nan"}, {"format": 2}):
        with pytest.raises(TrundleError, match="the map in the log"):
            Floor.from_meta(meta | damage)


def test_the_example_route_fits_the_example_map(cli):
    plain, mapped = (
        cli("plan", EXAMPLES / "route.json", "--json", *options).json()["corners"]
        for options in ([], ["--map", EXAMPLES / "map.yaml"])
    )
    assert [each["kind"] for each in plain] == [each["kind"] for each in mapped]


def driven(nodes, floor, *overrides, simplify_m=None):

    config = load_settings(None, overrides).config()
    chosen = select(nodes, None, config, simplify_m=simplify_m, floor=floor)
    rig = Rig.driving([node for _, node in chosen], *overrides).finish()
    judge.assert_within_limits(rig)
    return rig


def least_gap_m(rig, floor):
    return gaps_m(np.array(rig.rows)[::2, 3:6], Footprint.of(rig.config), floor).min()


@pytest.mark.parametrize("count", [1, pytest.param(100, marks=pytest.mark.soak)])
def test_grid_paths_on_the_depot_map(public_data, count):
    floor = read_map(public_data / "nav2" / "depot.yaml")
    times_s, gaps = [], []
    for nodes in grid_paths(floor, 0.2 + 0.1, count):
        rig = driven(nodes, None, simplify_m=0.05)
        assert judge.stops(rig) == 0
        times_s.append(rig.time_s)
        gaps.append(least_gap_m(rig, floor))
    print(f"{sum(times_s):.0f} s in all; the least gap is {min(gaps) * 1e3:.1f} mm")
    assert min(gaps) > 0


def graph_routes(public_data, name, count):
    path, choose = public_data / "nav2" / f"{name}_graph.geojson", random.Random(name)
    features = json.loads(path.read_text())["features"]
    ids = [each["properties"]["id"] for each in features if each["geometry"]["type"] == "Point"]
    while count:
        try:
            nodes = read_route(path, *map(str, choose.sample(ids, 2))).nodes
        except TrundleError:
            continue  # no way leads there
        count -= 1
        yield nodes


@pytest.mark.parametrize("count", [1, pytest.param(200, marks=pytest.mark.soak)])
@pytest.mark.parametrize("name", ["depot", "warehouse"])
def test_wide_arcs_on_real_maps_save_time_and_touch_nothing(public_data, name, count):
    floor = read_map(public_data / "nav2" / f"{name}.yaml")
    wide_s = usual_s = 0
    gaps = []
    for nodes in graph_routes(public_data, name, count):
        rig = driven(nodes, floor, WIDE)
        gaps.append(least_gap_m(rig, floor))
        wide_s, usual_s = wide_s + rig.time_s, usual_s + driven(nodes, floor).time_s
    print(f"{wide_s:.0f} s for {usual_s:.0f} s; the least gap is {min(gaps) * 1e3:.1f} mm")
    assert min(gaps) > 0
    assert wide_s <= (0.9 if count > 1 else 1) * usual_s


@pytest.mark.soak
@pytest.mark.parametrize("name", ["depot", "warehouse"])
def test_a_rectangle_on_real_maps_is_refused_or_touches_nothing(public_data, name):
    floor = read_map(public_data / "nav2" / f"{name}.yaml")
    refusals, gaps = Counter(), []
    for nodes in graph_routes(public_data, name, 200):
        try:
            gaps.append(least_gap_m(driven(nodes, floor, WIDE, *RECTANGLE), floor))
        except TrundleError as refusal:
            refusals[str(refusal).partition(":")[0]] += 1
    print(f"{len(gaps)} driven, the least gap {min(gaps) * 1e3:.1f} mm; refused: {refusals}")
    assert min(gaps) > 0
    assert all(place.startswith(("edge ", "node ")) for place in refusals)
