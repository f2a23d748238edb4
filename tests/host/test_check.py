"""Each rule has a log that breaks it, and runs that are unusual but right break none."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest

from support.forgery import cut, good_run, laps, write
from trundle import codes
from trundle_host.analysis.check import Review, check_log
from trundle_host.analysis.check.geometry import to_segment
from trundle_host.client import connect
from trundle_host.driving.simulation import simulate
from trundle_host.log import open_log
from trundle_host.log.signals import Signals
from trundle_host.model.route import Edge, Node, Pose
from trundle_host.model.segments import Segment
from trundle_host.settings import load_settings

CRUISING = 400  # a tick at 1 m/s along y = 0, where the clearance is 0.7 m


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mcap"


def failures(path, **options):
    return {result.rule: result for result in check_log(path, **options).failures}


def put(field, value, tick=CRUISING):
    def change(run):
        run.ticks[field][tick] = value

    return change


def move_truth(run):
    run.truth[CRUISING, 1] = 0.026


def delay(run):
    run.t_s[CRUISING:] += 0.01


def slow_first_edge(run):
    next(c for c in run.commands if c.label == "aisle 1").words["speed_um_s"] = 999_000


BREAKS = {
    "speed": (put("v_um_s", 1_001_000), 1.001, set()),
    "acceleration": (put("v_um_s", 990_000, CRUISING - 1), 1.0, {"braking"}),
    "braking": (put("v_um_s", 994_000), 0.6, {"acceleration"}),
    "lateral": (put("w_urad_s", 510_000), 0.51, {"turn_acceleration"}),
    "turn_rate": (
        put("w_urad_s", -2_010_000),
        2.01,
        {"turn_acceleration", "lateral", "wheel_speed"},
    ),
    "wheel_speed": (put("left_counts_s", 17_100), 1.311, set()),
    "path_error": (put("y_um", -26_000), 0.026, set()),
    "true_path_error": (move_truth, 0.026, set()),
    "clearance": (put("y_um", 501_000), 0.501, {"path_error"}),
    "tick_interval": (delay, 0.02, set()),
    "tick_time": (put("tick_us", 10_001), 0.010001, set()),
    "faults": (put("faults", codes.FAULT_ENCODER_JUMP), None, set()),
}


def test_a_good_run_passes_and_reaches_its_limits(path, cli):
    result = cli("check", write(path, good_run()), "--json")
    checks = {check["rule"]: check for check in result.json()["checks"]}
    assert (result.code, result.json()["passed"]) == (0, True)
    assert [rule for rule in checks if checks[rule]["status"] != "pass"] == ["tick_time"]
    for rule in (
        "speed",
        "acceleration",
        "braking",
        "turn_rate",
        "turn_acceleration",
        "edge_speed",
    ):
        assert checks[rule]["worst"] == pytest.approx(checks[rule]["limit"], rel=0.01)
    others = {"turn_acceleration", "edge_speed", "progress", "arrival", "record"}
    assert set(checks) == set(BREAKS) | others, "every rule needs a log that breaks it"


@pytest.mark.parametrize("rule", BREAKS)
def test_one_bad_tick_breaks_its_rule(path, rule):
    change, worst, also = BREAKS[rule]
    change(run := good_run())
    found = failures(write(path, run))
    assert set(found) == {rule, *also}
    assert (found[rule].tick, found[rule].t_s) == (CRUISING, run.t_s[CRUISING])
    assert found[rule].worst == (worst and pytest.approx(worst, rel=1e-3))


def test_a_step_in_turn_rate(path):
    run = good_run()
    run.ticks["w_urad_s"][CRUISING - 1 : CRUISING + 2] = (0, 45_000, 20_000)
    found = failures(write(path, run))
    assert list(found) == ["turn_acceleration"]
    assert (found["turn_acceleration"].tick, found["turn_acceleration"].worst) == (
        CRUISING,
        pytest.approx(4.5),
    )


def test_too_fast_for_an_edge(path):
    slow_first_edge(run := good_run())
    assert list(failures(write(path, run))) == ["edge_speed"]


def test_a_failure_exits_1_and_names_its_moment(path, cli):
    move_truth(run := good_run())
    result = cli("check", write(path, run))
    assert result.code == 1
    assert f"{run.t_s[CRUISING]:.2f} s  26.0 mm is over 25.0 mm" in result.out
    assert cli("check", path, "--tolerance", 0.03).code == 0
    assert cli("check", write(path, run, real_drive=True)).code == 0


@pytest.mark.parametrize(("column", "error", "unit"), [(0, 0.03, "m"), (2, math.radians(3), "deg")])
def test_arriving_in_the_wrong_pose(path, column, error, unit):
    run = good_run()
    arrived = run.events[-1].tick
    run.truth[arrived:, column] += error
    found = failures(write(path, run))["arrival"]
    assert (found.tick, found.unit) == (arrived, unit)


def test_never_arriving(path):
    found = failures(write(path, cut(good_run(), 0, 1200)))
    assert list(found) == ["arrival"]
    assert found["arrival"].detail == "the log ends before the goal, after 'aisle 1'"


def test_a_hole_fails_the_record_and_nothing_else(path):
    run = good_run()
    found = failures(write(path, cut(run, 0, 50), cut(run, 1500, len(run))))
    assert list(found) == ["record"]
    assert (found["record"].detail, found["record"].t_s) == ("1450 ticks are lost", run.t_s[49])


def test_a_cut_off_log_fails_the_record(path):
    path.write_bytes(write(path, good_run()).read_bytes()[:-30])
    assert list(failures(path)) == ["record"]


def test_only_a_fault_excuses_a_cut(path):
    run = good_run()
    run.ticks["v_um_s"][CRUISING:] = 0
    run.ticks["braking"][CRUISING] = codes.BRAKE_CUT
    assert "braking" in failures(write(path, run))
    run.ticks["faults"][CRUISING:] = codes.FAULT_EMERGENCY_STOP
    assert "braking" not in failures(write(path, run))


def test_a_route_that_crosses_itself_is_judged_by_the_stretch_being_driven(path):
    run = good_run()
    run.ticks[["x_um", "y_um"]][CRUISING] = (7_000_000, 2_000_000)  # on a later edge
    assert list(failures(write(path, run))) == ["path_error"]


def test_no_clearance_is_not_checked(path, cli):
    simulate([Node(0, 0), Node(0.3, 0)], load_settings(), path, on="cpython")
    assert "clearance          not checked" in cli("check", path).out


def test_results_do_not_depend_on_where_chunks_end(path):
    log = open_log(write(path, *laps(2)))
    review = Review(log)
    for chunk in log.chunks(100):
        review.add(chunk, Signals.of(chunk, log.meta.origin_m))
    assert review.results == check_log(path).results
    assert review.passed and len(review.summary.trips) == 2


def test_distance_to_an_arc_agrees_with_its_points():
    chance = np.random.default_rng(1)
    for turn in (0.3, -2.0, 3.1):
        arc = Segment(1, "arc", 0, False, 1, 2, 2.5, 0.7 * abs(turn), turn, 0.7, 1, 1)
        points = chance.uniform(-1, 4, (200, 2))
        outline = np.array([arc.point(share) for share in np.linspace(0, 1, 2000)])
        nearest = np.linalg.norm(points[:, None] - outline, axis=2).min(axis=1)
        np.testing.assert_allclose(to_segment(points, arc), nearest, atol=1e-3)


def test_an_eventful_run_passes(path):
    aisle = Edge(clearance_m=0.9)
    with connect("cpython", log=path) as robot:
        robot.follow([Node(0, 0), Node(3, 0, edge=aisle)])
        robot.sleep(3.2)
        robot.extend([Node(3, 3, edge=aisle), Node(6, 3, edge=aisle), Node(6, 9)])  # late
        robot.sleep(2)
        robot.replace(2, [Node(0, 3, edge=aisle), Node(0, 0, edge=replace(aisle, reverse=True))])
        for stop in (robot.protective_stop, robot.pause):
            robot.sleep(1.5)
            stop()
            robot.wait_for_rest()
            robot.resume()
        robot.wait()
        robot.jog(0.2, 0.5)
        robot.sleep(1)
        robot.follow(
            [Node(0.6, 0.6), Node(0.6, 0.6), Node(2, 1, edge=Edge(0.4, 0.25))]
        )  # from off the route
        robot.wait()
        robot.follow([Node(2, 1), Node(9, 1)])
        robot.sleep(1)
        robot.cancel()
        robot.wait_for_rest()
    review = check_log(path)
    assert review.failures == []
    assert [trip.outcome for trip in review.summary.trips] == ["arrived", "arrived", "cancelled"]
    assert review.summary.trips[0].corners[1].reason == "late"


@pytest.mark.parametrize("with_fixes", [True, False])
def test_a_wrong_wheel_passes_only_with_fixes(path, with_fixes):
    chance = random.Random(1)
    settings = load_settings(None, ["sim.diameter_left_m=0.101"])
    with connect("cpython", settings, log=path) as robot:
        robot.follow([(0, 0), (6, 0), (6, 4)])
        while robot.state.activity != "arrived":
            seen_s, (x, y, heading) = robot.now(), robot.runtime.controller.robot.pose
            robot.sleep(0.2)
            if with_fixes:
                robot.fix(Pose(chance.gauss(x, 0.01), chance.gauss(y, 0.01), heading), seen_s)
    assert set(failures(path)) == (set() if with_fixes else {"true_path_error", "arrival"})
