import json
import math
import subprocess
import sys

import pytest

from support.bare_motors import built
from support.scripts import require
from trundle_host.analysis.check.review import check_log
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.driving.simulation import simulate
from trundle_host.model.route import Edge, Node, Pose
from trundle_host.settings import load_settings


def near(value):
    return pytest.approx(value, abs=5e-4)


@pytest.fixture
def plan(cli, tmp_path):
    def plan(*options, leg_m=4, shift_m=0):
        points = {"A": (-4, 0), "B": (0, 0), "C": (0, leg_m)}
        nodes = [{"id": name, "x": x + shift_m, "y": y} for name, (x, y) in points.items()]
        (tmp_path / "route.json").write_text(json.dumps({"nodes": nodes}))
        return cli("plan", tmp_path / "route.json", "--set", "corner.radius_m=2", *options)

    return plan


@pytest.mark.parametrize("shift_m", [0, 654_321])
def test_the_reference_corner(plan, shift_m):
    planned = plan("--json", shift_m=shift_m).json()
    (corner,) = planned["corners"]
    assert (corner["node"], corner["kind"], corner["reason"]) == ("B", "arc", "fits")
    assert [corner[key] for key in ("tangent_m", "room_m", "chord_lead_m")] == near([2, 2, 2])
    assert corner["arc_start"] == near([shift_m - 2, 0])
    assert corner["arc_end"] == near([shift_m, 2])
    assert corner["centre"] == near([shift_m - 2, 2])
    assert corner["deviation_m"] == near(2 - math.sqrt(2))
    assert "chord_start" not in corner
    assert planned["length_m"] == near(4 + math.pi)
    assert planned["duration_s"] == pytest.approx(6 + math.pi, abs=0.1)
    assert planned["nodes"][1] == {"id": "B", "x": shift_m, "y": 0}


@pytest.mark.parametrize(
    ("options", "leg_m", "reason", "start", "end", "chord_m", "stop_m"),
    [
        (["--start", "-1,0,0"], 4, "late", [-1, 0], [0, 2], math.sqrt(5) + 2, 5),
        ([], 1, "short_leg", [-2, 0], [0, 0.9], 2.1 + math.hypot(2, 0.9), 5),
    ],
)
def test_both_fallbacks(plan, options, leg_m, reason, start, end, chord_m, stop_m):
    chord, stop = (
        plan("--json", "--set", f"corner.fallback={fallback}", *options, leg_m=leg_m).json()
        for fallback in ("chord", "stop")
    )
    for planned, kind, length_m in ((chord, "chord", chord_m), (stop, "stop", stop_m)):
        assert [(c["kind"], c["reason"]) for c in planned["corners"]] == [(kind, reason)]
        assert planned["length_m"] == near(length_m)
    assert chord["corners"][0]["chord_start"] == near(start)
    assert chord["corners"][0]["chord_end"] == near(end)


def test_every_inner_node_is_reported():
    nodes = [Node(0, 0, "a"), Node(1, 0, "b"), Node(1, 0, "c"), Node(1, 1, "d")]
    planned = plan_route(nodes, load_settings(None, ["corner.radius_m=0.3"]))
    assert [corner.node for corner in planned.corners] == ["b", "c"]
    assert sorted(corner.kind for corner in planned.corners) == ["arc", "straight"]
    assert planned.length_m == near(1.8712)


def test_duration_by_hand():
    settings = load_settings(None, ["limits.brake_m_s2=0.25"])
    line = [Node(0, 0), Node(10, 0)]
    assert plan_route(line, settings).duration_s == pytest.approx(2 + 7 + 4, abs=0.1)
    facing_left = plan_route(line, settings, Pose(0, 0, math.pi / 2))
    assert facing_left.duration_s == pytest.approx(13 + 0.5 + math.pi / 4, abs=0.1)


def test_duration_is_near_that_of_the_run():
    nodes = [
        Node(0, 0),
        Node(2, 0),
        Node(2, 2, stop=True),
        Node(3, 2, edge=Edge(0.4, reverse=True)),
    ]
    settings, start = load_settings(), Pose(0, 0, 2)
    driven_s = simulate(nodes, settings, None, on="cpython", start=start).duration_s
    assert 0 < driven_s - plan_route(nodes, settings, start).duration_s < 0.08 * driven_s


def test_micropython_plans_the_same(plan):
    require("unix")
    here, there = plan("--json").json(), plan("--json", "--on", "unix").json()
    assert "MicroPython" in there.pop("where") and "CPython" in here.pop("where")
    assert here == there


def test_a_refusal_names_the_file_and_the_edge(plan):
    line = plan("--set", "corner.clearance_m=0.1").refusal()
    assert "route.json: edge A → B: too narrow" in line


def test_plan_starts_without_the_slow_libraries(plan, tmp_path):
    plan()
    script = "import sys, trundle_host.cli as c; c.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "plan", tmp_path / "route.json"]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "trundle.planning.smoother" in loaded
    assert not loaded & {"numpy", "scipy", "mcap", "networkx"}


def test_a_start_that_is_repeated_may_fill_the_queue():
    nodes = [*[Node(0, 0)] * 5, Node(1, 0)]
    assert plan_route(nodes, load_settings(None, ["loop.queue_nodes=4"])).length_m == near(1)


def weak_motors(*overrides):
    """A tuned kit whose limits are far beyond its motors."""
    model = {"ks_left": 0.14, "kv_left": 2.22, "ka_left": 0.08, "kx": 0.016}
    model |= {"ks_right": 0.23, "kv_right": 2.45, "ka_right": 0.09}
    fast = ["limits.speed_m_s=1", "limits.turn_rad_s=6", "limits.turn_accel_rad_s2=20"]
    tuned = [f"pwm.{key}={value}" for key, value in model.items()]
    return load_settings(None, [*built("xrp"), *fast, *tuned, *overrides])


@pytest.mark.parametrize(("battery", "length_m", "status"), [(1, 3, "pass"), (0.45, 0.6, "fail")])
def test_check_expects_the_pace_of_the_motors_as_tuned(battery, length_m, status, tmp_path):
    settings = weak_motors(f"sim.battery_share={battery}", "limits.accel_m_s2=2")
    simulate([Node(0, 0), Node(length_m, 0)], settings, tmp_path / "run.mcap", on="cpython")
    results = check_log(tmp_path / "run.mcap").results
    assert [each.status for each in results if each.rule == "progress"] == [status]


def test_bare_motors_that_cannot_reach_the_limits_set_the_time():
    settings = weak_motors()
    route = [Node(0, 0), Node(0.5, 0, radius_m=0.2), Node(0.5, 0.4, heading_deg=-80)]
    plan = plan_route(route, settings)
    assert plan.limit == "the motors' top speed"
    driven = simulate(route, settings, None, on="cpython")
    assert driven.arrived and plan.arrival_s == pytest.approx(driven.duration_s, rel=0.04)
