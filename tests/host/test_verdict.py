"""`check` never passes what it did not see, and a robot that does not get on fails it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from support.forgery import cut, good_run, write
from trundle import codes, layouts
from trundle_host.analysis.check import check_log
from trundle_host.client import connect
from trundle_host.driving.simulation import simulate
from trundle_host.log import Entry, LogWriter, open_log
from trundle_host.log.carry import Carry
from trundle_host.model.entries import FAULTS, drift_names
from trundle_host.model.faults import FAULT_ADVICE, WARNING_ADVICE
from trundle_host.model.route import Node, Pose
from trundle_host.settings import load_settings


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mcap"


def results(path, **options):
    return {result.rule: result for result in check_log(path, **options).results}


def having(status, found):
    return {rule for rule, result in found.items() if result.status == status}


def whole(path):
    (chunk,) = open_log(path).chunks(10**9)
    return chunk


def test_every_fault_and_warning_has_a_meaning_and_a_next_step():
    assert set(FAULTS.values()) <= set(FAULT_ADVICE)
    assert {*layouts.names("WARNING_").values(), *drift_names(-1)} == set(WARNING_ADVICE)


def test_nothing_passes_after_a_hole(path, cli):
    run = good_run()
    run.ticks["y_um"][400:450] = 900_000  # out of the aisle, on a path planned before the hole
    write(path, cut(run, 0, 201), cut(run, 241, len(run)))
    found = results(path)
    assert having("pass", found) == set()
    assert found["clearance"].began_s == pytest.approx(2)
    row = next(row for row in cli("check", path).out.splitlines() if row.startswith("clearance"))
    assert "not checked from 2.00 s" in " ".join(row.split())
    assert "40 ticks are lost" in row
    assert "clearance" in cli("inspect", path).out


def test_a_rule_that_is_seen_to_break_fails_in_spite_of_a_hole(path):
    run = good_run()
    run.ticks["v_um_s"][400] = 1_001_000
    found = results(write(path, cut(run, 0, 201), cut(run, 241, len(run))))
    assert having("fail", found) == {"speed", "record"}


def test_an_arrival_inside_a_hole_is_not_called_unfinished(path):
    run = good_run()
    arrived = run.events[-1].tick
    found = results(write(path, cut(run, 0, arrived - 50), cut(run, arrived + 2, len(run))))
    assert (having("fail", found), found["arrival"].status) == ({"record"}, "not checked")


def test_a_log_that_ends_in_mid_jog_fails(path, cli):
    with connect("cpython", log=path) as robot:
        for _ in range(5):
            robot.jog(0.3, 0)
            robot.sleep(0.2)
    assert check_log(path).passed
    result = cli("check", write(path, cut(whole(path), 0, 90)))
    assert result.code == 1
    assert "the log ends in motion, at 0.30 m/s" in result.out
    assert "none lost" not in result.out
    assert having("pass", results(path)) == set()


def test_a_log_that_ends_in_mid_route_passes_nothing(path):
    assert having("pass", results(write(path, cut(good_run(), 0, 1200)))) == set()


def test_no_fix_excuses_the_path_error_that_the_robot_faulted_at(path):
    with connect("cpython", log=path) as robot:
        robot.follow([(0, 0), (6, 0)])
        robot.sleep(2.5)
        x_m, y_m, heading_rad = robot.state.pose
        robot.fix(Pose(x_m, y_m + 0.25, heading_rad + 0.2), robot.now() - 0.02, weight=1)
        robot.sleep(3)
        assert robot.state.faults == ("path_error",)
    found = results(path)
    assert {"path_error", "faults", "arrival"} <= having("fail", found)
    assert found["path_error"].limit == 0.15
    assert "the fault path_error stopped the robot" in found["arrival"].detail
    assert results(path, tolerance_m=1)["path_error"].status == "fail"


@pytest.mark.parametrize(
    ("fault", "rule"),
    [
        ("path_error", "path_error"),
        ("clearance", "clearance"),
        ("overrun", "tick_interval"),
        ("no_progress", "progress"),
    ],
)
def test_a_rule_fails_where_the_board_says_that_it_was_broken(path, fault, rule):
    run = good_run()
    run.ticks["faults"][400:410] = getattr(codes, f"FAULT_{fault.upper()}")
    found = results(write(path, run))
    assert having("fail", found) == {rule, "faults"}
    assert found[rule].began_s == run.t_s[400]


def test_the_estimate_proves_nothing_after_an_encoder_fault(path):
    run = good_run()
    run.ticks["faults"][400:410] = codes.FAULT_ENCODER_FROZEN
    doubted = {"tick_time", "path_error", "progress"}
    assert having("not checked", results(write(path, run))) == doubted
    run.truth = None
    doubted |= {"true_path_error", "clearance", "arrival"}
    assert having("not checked", results(write(path, run))) == doubted


def test_a_failure_says_when_and_where_it_began_on_the_true_path(path):
    settings = load_settings(None, ["sim.diameter_left_m=0.103"])
    simulate([Node(0, 0), Node(4, 0)], settings, path, on="cpython")
    run, found = whole(path), results(path)["true_path_error"]
    first = np.argmax(np.abs(run.truth[:, 1]) > 0.025)
    assert found.began_s < found.broken_s == run.t_s[first] < found.t_s - 3
    began = run.t_s.searchsorted(found.began_s)
    assert found.began_m == pytest.approx(run.truth[began, :2], abs=1e-4)


def slowed(run, start, end, times):
    """The same ground in more time, at a speed that no command has limited."""
    run.t_s[start:] += (np.minimum(np.arange(len(run) - start), end - start) * (times - 1)) / 100
    return run


@pytest.mark.parametrize(("times", "status"), [(1.9, "pass"), (5, "fail")])
def test_a_crawl_fails_from_where_it_began(path, times, status):
    run = slowed(good_run(), 300, 600, times)
    found = results(write(path, run))["progress"]
    assert found.status == status
    if status == "fail":
        assert found.began_s == pytest.approx(3, abs=0.02)
        assert found.worst == pytest.approx(3 * (times - 2), abs=0.1)
        assert "the robot crawls from" in found.detail


def test_wiggling_earns_no_progress_even_if_the_route_is_then_cancelled(path):
    run = cut(good_run(), 0, 1000)
    for name in ("x_um", "y_um", "segment", "v_um_s"):
        run.ticks[name][300:] = run.ticks[name][300]
    run.ticks["x_um"][300:] += (1e5 * np.sin(np.arange(700) / 10)).astype(np.int32)
    run.commands.append(Entry.command(999, codes.CANCEL))
    assert results(write(path, run))["progress"].status == "fail"


def test_slowness_that_was_asked_for_is_no_crawl(path):
    settings = load_settings(None, ["limits.turn_rad_s=0.2", "loop.rate_hz=20"])
    with connect("cpython", settings, log=path) as robot:
        robot.limit_speed(0.05)
        robot.follow([Node(0, 0), Node(1, 0, stop=True), Node(0, 0)])
        robot.sleep(8)
        robot.pause()
        robot.sleep(10)
        robot.resume()
        robot.sleep(8)
        robot.limit_speed(None)
        robot.wait()
    found = results(path)["progress"]
    assert found.status == "pass"
    assert found.worst < 1


def test_a_dense_route_in_a_short_queue_is_no_crawl(path):
    nodes = [Node(step / 100, 0) for step in range(200)]
    outcome = simulate(nodes, load_settings(None, ["loop.queue_nodes=4"]), path, on="cpython")
    assert outcome.duration_s > 10  # against 4 s with a long queue
    assert results(path)["progress"].status == "pass"


def test_each_goal_of_a_mission_is_judged(path):
    with connect("cpython", log=path) as robot:
        robot.follow([Node(0, 0, "start"), Node(0.5, 0, "pick")])
        robot.wait()
        robot.extend([Node(1, 0, "dock")])
        robot.wait()
    assert check_log(path).passed
    run = whole(path)
    run.truth[next(e.tick for e in run.events if e.name == "arrived"), 0] += 0.04
    found = results(write(path, run))["arrival"]
    assert (found.status, found.detail[-9:]) == ("fail", "at 'pick'")


def test_a_goal_is_judged_by_the_tolerance_that_it_states(path):
    run = good_run()
    run.truth[run.events[-1].tick :, 0] += 0.015
    assert results(write(path, run))["arrival"].status == "pass"
    tight = load_settings(None, ["goal.tolerance_m=0.01"]).config()
    assert results(write(path, run, config=tight))["arrival"].status == "fail"
    assert results(path, tolerance_m=0.02)["arrival"].status == "pass"
    [c for c in run.commands if c.name == "node"][-1].words["tolerance_um"] = 20_000
    assert results(write(path, run, config=tight))["arrival"].limit == 0.02


def rotated(folder, run, *cuts):
    log, carry, paths = open_log(write(folder / "whole.mcap", run)), Carry(), []
    for part, (start, end) in enumerate(zip((0, *cuts), (*cuts, len(run)), strict=True)):
        meta = replace(log.meta, series="s", part=part, first_tick=start, carried=carry.entries())
        paths.append(folder / f"{part}.mcap")
        writer = LogWriter(paths[-1], log.config, meta)
        writer.write(cut(run, start, end))
        carry.add(cut(run, start, end))
        writer.close(continued=end < len(run))
    return paths


def test_each_file_of_a_rotated_run_is_judged_alone(tmp_path):
    first, middle, last = map(results, rotated(tmp_path, good_run(), 500, 1300))
    for found in (first, middle, last):
        assert having("fail", found) == set()
        assert {"path_error", "progress", "record"} <= having("pass", found)
    assert (middle["clearance"].status, middle["arrival"].status) == ("pass", "not checked")
    assert last["arrival"].status == "pass"

    run = good_run()
    run.ticks["y_um"][500] = 600_000
    run.ticks["faults"][450:] = codes.FAULT_HOST_SILENT
    middle = results(rotated(tmp_path, run, 500, 1300)[1])
    assert having("fail", middle) == {"path_error", "clearance", "faults"}
    assert "latched before the log began" in middle["faults"].detail


def test_a_folder_of_one_rotated_run_is_judged_whole(tmp_path, cli):
    rotated(tmp_path, good_run(), 500, 1300)
    (tmp_path / "whole.mcap").unlink()
    told = cli("inspect", tmp_path, "--json").json()
    assert (told["passed"], told["ticks"]) == (True, len(good_run()))
    assert "exact" in cli("inspect", tmp_path, "--at", 10).out


def test_the_last_file_of_a_rotated_run_is_driven_again_from_where_it_begins(tmp_path, cli):
    last = rotated(tmp_path, good_run(), len(good_run()) - 900)[1]
    assert cli("sim", last, "--on", "cpython", "-o", tmp_path / "again.mcap").code == 0
    found = cli("compare", last, tmp_path / "again.mcap", "--json").json()
    assert found["b"]["distance_m"] == pytest.approx(found["a"]["distance_m"], abs=0.05)
    assert found["apart_m"] < 0.01


def test_of_faults_latched_together_the_first_stopped_the_robot(path):
    run = cut(good_run(), 0, 500)
    run.ticks["faults"][400:] = codes.FAULT_SLIP
    run.ticks["faults"][450:] |= codes.FAULT_FIX_OUTLIERS
    assert "the fault slip stopped" in results(write(path, run))["arrival"].detail
    run.commands.append(Entry.command(420, codes.CLEAR))
    assert "the fault fix_outliers stopped" in results(write(path, run))["arrival"].detail


def test_what_is_carried_of_an_endless_route_is_bounded(tmp_path):
    nodes = [Node(step * 0.02, 0.1 * math.sin(step / 10)) for step in range(420)]
    simulate(nodes, load_settings(), tmp_path / "run.mcap", on="cpython")
    run = whole(tmp_path / "run.mcap")
    last = rotated(tmp_path, run, len(run) - 200)[1]
    assert len(open_log(last).meta.carried) < len(run.commands + run.events) / 2
    assert {"path_error", "progress", "arrival"} <= having("pass", results(last))
