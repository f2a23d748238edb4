"""The explorer's answers, its server and its verb."""

import json
import math
import signal
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from itertools import groupby, product

import pytest

from support.explorer import serving
from trundle_host.driving.simulation import simulate
from trundle_host.log import open_log
from trundle_host.settings import Settings, load_settings
from trundle_host.ui.explorer import runs as runs_module
from trundle_host.ui.explorer.diagram import diagram
from trundle_host.ui.explorer.runs import runs
from trundle_host.ui.explorer.scene import Scene, controls


@pytest.fixture(scope="module")
def port():
    with serving() as server:
        assert server.server_address[0] == "127.0.0.1"
        yield server.server_address[1]


def get(port, path):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def drawn(**values):
    return diagram(Scene(**values), Settings())


def test_the_reference_corner(port):
    answer = json.loads(get(port, "/diagram")[1])
    fillet = answer["fillet"]
    points = [*fillet["arc_start"], *fillet["arc_end"], *fillet["centre"], *answer["rejoin"]]
    assert points == pytest.approx([-2, 0, 0, 2, -2, 2, 0, 2], abs=1e-4)
    lengths = fillet["tangent_m"], fillet["room_m"], answer["plans"]["auto"]["length_m"]
    assert lengths == pytest.approx((2, 2, 4 + math.pi), abs=1e-4)
    assert (answer["case"], answer["hook"]) == ("A", None)


@pytest.mark.parametrize(
    ("values", "case", "kind", "words"),
    [
        ({"fallback": "stop"}, "A", "arc", "the fallback is not in effect"),
        ({"leg_m": 2, "start_m": 2}, "A", "arc", "the arc is laid"),
        ({"leg_m": 1.2}, "B", "arc", "largest arc that fits, of radius 1.20 m"),
        ({"leg_m": 1.2, "fallback": "chord"}, "B", "chord", "cuts across to 1.08 m"),
        ({"leg_m": 0.1}, "B", "stop", "no known clearance allows a chord"),
        ({"leg_m": 0.1, "clearance_m": 1}, "B", "chord", "“auto” cuts across"),
        ({"start_m": 1, "fallback": "stop"}, "C", "stop", "1.00 m past the entry tangent"),
        ({"start_m": 1, "fallback": "chord", "turn_deg": 135}, "C", "stop", "kink"),
        ({"start_m": 1, "fallback": "chord", "clearance_m": 0.85}, "C", "stop", "would leave"),
        ({"clearance_m": 0.5}, None, "arc", "stray 0.586 m from the graph"),
        ({"turn_deg": 0}, None, "straight", "no turn"),
        ({"turn_deg": 180}, None, "stop", "turns back"),
    ],
)
def test_the_sentence_names_the_case_and_what_is_done(values, case, kind, words):
    answer = drawn(**values)
    assert (answer["case"], answer["plans"][answer["fallback"]]["corner"]["kind"]) == (case, kind)
    assert words in answer["sentence"].replace("\u00a0", " ")


def test_the_hook_goes_back_to_the_entry_tangent_and_only_from_inside():
    hook = drawn(start_m=1)["hook"]
    assert [*hook[0], *hook[1], *hook[-1]] == pytest.approx([-1, 0, -2, 0, 0, 2], abs=1e-4)
    assert drawn(leg_m=1.2)["hook"] is None


def test_the_ends_of_every_slider_draw_the_fillet_that_was_asked():
    for turn, radius, leg, start in product((1, 179), (0.1, 4), (0.1, 8), (0.1, 8)):
        fillet = drawn(turn_deg=turn, radius_m=radius, leg_m=leg, start_m=start)["fillet"]
        tangent = radius * math.tan(math.radians(turn / 2))
        assert fillet["centre"] == pytest.approx((-tangent, radius), rel=1e-3, abs=1e-4)


def test_each_case_is_that_case_for_a_larger_robot_too():
    settings = load_settings(None, ["robot.footprint_radius_m=0.9", "corner.clearance_m=0.95"])
    for letter, values in controls(settings)["cases"].items():
        assert diagram(Scene(**values), settings)["case"] == letter
    assert diagram(Scene(), settings)["case"] == "A"  # "unknown" overrides the robot's clearance


def test_a_rectangle_needs_its_own_half_width():
    sizes = ("front_m=0.3", "back_m=0.3", "width_m=2")
    settings = load_settings(None, [f"robot.footprint_{size}" for size in sizes])
    answer = diagram(Scene(**controls(settings)["cases"]["A"]), settings)
    assert answer["case"] == "A"
    room_m = answer["clearance_m"] - 1 - settings.corner.margin_m
    assert answer["allowance_m"] == pytest.approx(room_m)


def test_a_corner_that_fits_from_rest_is_late_at_speed():
    corner = {"radius_m": 1, "start_m": 1.25}
    assert drawn(**corner)["case"] == drawn(**corner, speed_m_s=0.5)["case"] == "A"
    fast = drawn(**corner, speed_m_s=1)
    assert (fast["case"], fast["hook"]) == ("D", None)
    assert fast["plans"]["stop"]["corner"]["reason"] == "late"
    assert fast["plans"]["stop"]["length_m"] == pytest.approx(5.25)
    run = runs(Scene(**corner, speed_m_s=1), Settings())["runs"]["stop"]
    assert (run["v_m_s"][0], run["poses"][0][0]) == pytest.approx((1, -1.25), abs=0.02)
    assert run["arrived"]
    braking = drawn(start_m=0.5, speed_m_s=1)["sentence"]
    assert "it has slowed to 0.6" in braking


@pytest.mark.parametrize("top_m_s", [0.3, 2])  # the second is more than its wheels allow
def test_the_case_at_speed_is_that_case_for_other_robots_too(top_m_s):
    settings = load_settings(None, [f"limits.speed_m_s={top_m_s}"])
    assert diagram(Scene(**controls(settings)["cases"]["D"]), settings)["case"] == "D"


def test_the_runs_pass_through_their_phases_and_show_the_trade():
    by_name = runs(Scene(start_m=1), Settings())["runs"]
    phases = {
        name: ", ".join(key for key, _ in groupby(run["phases"])) for name, run in by_name.items()
    }
    assert phases["auto"].endswith("on the arc, leaving, arrived")
    assert phases["chord"].endswith("blending in, on the chord, blending out, leaving, arrived")
    assert phases["stop"].endswith("approaching, turning on the spot, leaving, arrived")
    assert by_name["chord"]["duration_s"] < by_name["stop"]["duration_s"]
    assert by_name["stop"]["furthest_m"] < 0.003 < 0.5 < by_name["chord"]["furthest_m"]


def test_a_run_is_the_one_that_sim_records(tmp_path):
    scene = Scene(leg_m=1.2)
    shown = runs(scene, Settings())["runs"]["chord"]
    settings = scene.settings(Settings(), "chord")
    simulate(scene.nodes, settings, tmp_path / "run.mcap", on="cpython", start=scene.start)
    logged = [
        v for chunk in open_log(tmp_path / "run.mcap").chunks() for v in chunk.ticks["v_um_s"]
    ]
    moving = [v / 1e6 for v in logged if v > 1000]
    assert [v for v in shown["v_m_s"] if v > 0.001] == pytest.approx(moving, abs=0.001)


def test_a_run_that_faults_or_drags_on_says_so(monkeypatch):
    late = runs(Scene(), load_settings(None, ["sim.command_delay_s=1"]))["runs"]["auto"]
    assert (late["arrived"], late["phases"][-1]) == (False, "stopped by a fault")
    assert late["faults"]
    monkeypatch.setattr(runs_module, "_MOST_TICKS", 100)
    slow = runs(Scene(), Settings())["runs"]["auto"]
    assert (slow["arrived"], slow["faults"]) == (False, ())


@pytest.mark.parametrize("path", ["/diagram", "/runs"])
@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("radius_m=wide", "'radius_m': 'wide' is not a number"),
        ("radius_m=nan", "is not a number"),
        ("radius_m=0", "must be at least 0.1"),
        ("turn_deg=181", "must be at most 180"),
        ("radius=1", "did you mean 'radius_m'"),
        ("leg_m=1&leg_m=2", "given twice"),
        ("fallback=swerve", "'auto', 'stop' or 'chord'"),
        ("clearance_m=0.1", "too narrow"),
        ("%ff%0a=1", "unknown key"),
    ],
)
def test_a_bad_query_gets_one_line(port, path, query, words):
    status, text = get(port, f"{path}?{query}")
    assert (status, len(text.splitlines())) == (400, 1)
    assert words in text


def test_there_are_no_other_pages(port):
    assert get(port, "/explorer.js")[0] == 404


def test_a_busy_or_impossible_port_gets_one_line(cli, port):
    assert f"port {port}: already in use" in cli("explore", "--port", port).refusal()
    assert "--port" in cli("explore", "--port", 70_000).refusal()


def test_the_verb_serves_the_given_robot_until_ctrl_c():
    words = ["explore", "--port", "0", "--no-browser", "--set", "corner.min_radius_m=1.5"]
    with subprocess.Popen(
        [sys.executable, "-m", "trundle_host", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts its background jobs deaf to Ctrl-C, and their children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            port = int(process.stdout.readline().split("http://127.0.0.1:")[1].split("/")[0])
            answer = json.loads(get(port, "/diagram?leg_m=1.2")[1])
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60) == ("", "")
        finally:
            process.kill()
    assert process.returncode == 0
    assert answer["plans"]["auto"]["corner"]["kind"] == "stop"
