"""A service's folder as one shift: take-overs, resets, restarts and wrong clocks."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from support.forgery import cut, good_run, write
from support.links import HOME, small_board
from trundle_host.analysis.check import check_log
from trundle_host.analysis.path_points import PathPoints
from trundle_host.client import LinkError, Node, Pose, connect
from trundle_host.log import gaps, open_log, series
from trundle_host.log.shift import open_shift
from trundle_host.service.archive import Archive
from trundle_host.service.folder import Folder, Rotation
from trundle_host.settings import load_settings

SLOW_LOOP = "loop.rate_hz=25"
ROUTE = [Node(0, 0, "dock"), Node(2, 0, "aisle"), Node(2, 1.5, "shelf")]
YEAR_S = 365 * 86_400


@contextmanager
def recording(board, folder, killed=False, **rotation):
    """What a service does, in lock step. If it is `killed`, only what was on the disk stays."""
    robot = connect(board, take_over=False)
    robot.archive = Archive(robot.backend.owner, Folder(folder, Rotation(**rotation)))
    yield robot
    on_disk = {file: file.read_bytes() for file in folder.iterdir()}
    robot.backend.owner.link.close()
    robot.archive.close()
    if killed:
        for file in set(folder.iterdir()) - set(on_disk):
            file.unlink()
        for file, data in on_disk.items():
            file.write_bytes(data)


def leave_alone(board, seconds):
    for _ in range(round(seconds * 1e6 / board.period_us)):
        board.exchange(b"")


def finish(board, folder):
    with recording(board, folder) as robot:
        robot.archive.start_mid_run()
        robot.sleep(0.5)
        robot.clear()
        robot.resume()
        robot.wait()
        robot.sleep(0.1)


def interrupted(folder, after_s, route=ROUTE, before=None):
    board = small_board(SLOW_LOOP)
    with recording(board, folder, killed=True) as robot:
        robot.begin(start=HOME)
        robot.sleep(0.5)
        if before:
            robot.follow(before)
            robot.wait()
        robot.follow(route)
        robot.sleep(after_s)
    leave_alone(board, 3)
    return board


def statuses(folder):
    return {result.rule: result for result in check_log(folder).results}


def failed(folder):
    return {result.rule for result in check_log(folder).failures}


def test_a_route_that_outlives_the_service_is_one_route_with_its_ids(tmp_path, cli):
    logs = tmp_path / "logs"
    finish(interrupted(logs, 1.5), logs)
    told = cli("inspect", logs, "--json", "--html", tmp_path / "shift.html").json()
    ((route,), (hole,)) = told["routes"], told["holes"]
    assert [node["id"] for node in route["nodes"]] == ["dock", "aisle", "shelf"]
    assert (route["outcome"], told["runs"]) == ("arrived", 1)
    assert hole["cause"] == "nothing was recorded while the service was not running"
    assert 3 < hole["to_s"] - hole["from_s"] < 4
    assert hole["cause"] in (tmp_path / "shift.html").read_text("utf-8")
    assert hole["cause"] in cli("check", logs).out
    found = statuses(logs)
    assert (found["arrival"].status, found["arrival"].detail[-10:]) == ("pass", "at 'shelf'")
    assert (failed(logs), found["faults"].detail) == ({"faults", "record"}, "host_silent")
    assert f"to {hole['to_s']:.2f} s" in found["path_error"].detail  # the rest is judged
    assert "'shelf'" in statuses(max(logs.iterdir()))["arrival"].detail
    replayed = cli("replay", logs, "--on", "cpython", "--json").json()
    assert (replayed["differences"], replayed["hole_ticks"] > 75) == ([], True)


def test_ticks_and_times_after_a_restart_are_the_boards_own(tmp_path):
    finish(interrupted(tmp_path, 1.5), tmp_path)
    chunks = list(open_shift(tmp_path).chunks())
    since_us = chunks[-1].ticks["now_us"][0] - chunks[0].ticks["now_us"][0]
    assert (chunks[-1].first_tick, chunks[-1].t_s[0]) == (since_us / 40_000, since_us / 1e6)


@pytest.mark.parametrize("after_s", [0, 0.1, 0.2, 0.3, 0.7, 1.1, 1.5, 1.9])
def test_whenever_the_service_dies_the_goal_is_judged_and_nothing_false_is_found(tmp_path, after_s):
    """Early on, the route itself is among what the service has not yet written."""
    route = [Node(0.2, 0, "a"), Node(0.6, 0, "b"), Node(0.6, 0.3, "c")]
    board = interrupted(tmp_path, after_s, route, before=[(0, 0), (0.2, 0)])
    finish(board, tmp_path)
    review = check_log(tmp_path)
    assert [trip.outcome for trip in review.summary.trips] == ["arrived", "arrived"]
    assert [(v.node.x, v.node.y) for v in review.summary.visits()] == [(0.2, 0), (0.6, 0.3)]
    assert failed(tmp_path) <= {"faults", "record"}


def test_a_folder_that_does_not_know_the_core_gets_the_route_from_the_board(tmp_path, cli):
    finish(interrupted(tmp_path / "lost", 1.5), tmp_path / "new")
    assert statuses(tmp_path / "new")["arrival"].status == "pass"
    assert "began in mid-run" in cli("replay", tmp_path / "new").refusal()


def test_an_empty_last_file_costs_neither_the_series_nor_the_folder(tmp_path, cli):
    board = interrupted(tmp_path, 1.5)
    (tmp_path / "trundle-20990101T000000.000Z-00000000-0001.mcap").touch()
    finish(board, tmp_path)
    result = cli("inspect", tmp_path, "--json")
    assert (result.json()["runs"], len(result.json()["routes"])) == (1, 1)
    assert result.err.endswith("0001.mcap: not a Trundle log: it is empty; skipped\n")


def take_over_and_drive(robot, goal, *settings, start=None, origin_m=None):
    robot.begin(load_settings(None, [SLOW_LOOP, *settings]).config(), start, origin_m)
    robot.follow([robot.state.pose[:2], goal])
    robot.wait()


def test_each_run_of_a_shift_is_judged_by_its_own_settings_and_origin(tmp_path, cli):
    logs, board = tmp_path / "logs", small_board(SLOW_LOOP)
    board.truth = lambda now_us: None
    with recording(board, logs) as robot:
        take_over_and_drive(robot, Node(0.5, 0, "slow"), "limits.speed_m_s=0.2", start=HOME)
        robot.follow([(0.5, 0), (9, 0)], go=False)
        far = Pose(5e5, 4e6, 0)
        take_over_and_drive(robot, Node(5e5 + 2, 4e6, "fast"), start=far, origin_m=far[:2])
    told = cli("inspect", logs, "--json").json()
    assert (told["passed"], told["runs"], told["holes"]) == (True, 2, [])
    assert [route["outcome"] for route in told["routes"]] == ["arrived", "cancelled", "arrived"]
    assert told["distance_m"] == pytest.approx(2.5, abs=0.02)

    assert cli("export", logs, tmp_path / "all.csv").code == 0
    rows = np.loadtxt(tmp_path / "all.csv", delimiter=",", skiprows=1)
    assert (len(rows), set(np.diff(rows[:, 0]).round(6))) == (told["ticks"], {0.04})
    assert rows[-1, 1:3] == pytest.approx([5e5 + 2, 4e6], abs=0.02)
    assert cli("export", logs, tmp_path / "view.mcap").code == 0
    (pose,) = cli("inspect", logs, "--json", "--at", rows[-1, 0]).json()["poses"]
    assert pose["position_m"][:2] == pytest.approx(rows[-1, 1:3])
    compared = cli("compare", logs, max(logs.iterdir()), "--json").json()
    assert (compared["apart_m"], compared["settings"], len(compared["stops"])) == (0, [], 2)


def test_a_breach_in_an_early_run_fails_the_shift(tmp_path):
    slow = load_settings(None, ["limits.speed_m_s=0.5"]).config()
    write(tmp_path / "a.mcap", good_run())
    write(tmp_path / "c.mcap", good_run())
    assert failed(tmp_path) == set()
    write(tmp_path / "b.mcap", good_run(), config=slow)
    assert failed(tmp_path) == {"speed"}
    assert len(good_run()) < statuses(tmp_path)["speed"].tick < 2 * len(good_run())


def test_a_log_that_breaks_off_is_not_hidden_by_the_next(tmp_path):
    write(tmp_path / "a.mcap", cut(good_run(), 0, 500))
    write(tmp_path / "b.mcap", good_run())
    assert failed(tmp_path) == {"arrival", "record"}
    assert "breaks off before the goal" in statuses(tmp_path)["arrival"].detail


def test_a_reset_breaks_the_route_off_and_is_a_hole_of_its_own_name(tmp_path):
    board = small_board(SLOW_LOOP)
    with recording(board, tmp_path) as robot:
        robot.begin(start=HOME)
        robot.follow(ROUTE)
        robot.sleep(1)
        board.reset()
        with pytest.raises(LinkError, match="restarted"):
            robot.sleep(1)
        robot.sleep(2)
        take_over_and_drive(robot, (1, 0), start=board.controller.robot.pose)
    review = check_log(tmp_path)
    assert [trip.outcome for trip in review.summary.trips] == ["unfinished", "arrived"]
    assert {result.rule: result.detail for result in review.failures} == {
        "arrival": "the run breaks off before the goal, after 'dock'",
        "record": "nothing was recorded while the board was reset",
    }


def test_a_long_path_is_thinned_and_still_shows_where_another_strays(monkeypatch):
    monkeypatch.setattr("trundle_host.analysis.path_points._MOST_POINTS", 2000)
    turn_rad = np.linspace(0, 2 * np.pi, 700)
    circle = np.column_stack([np.cos(turn_rad), np.sin(turn_rad)])
    usual, strayed = PathPoints(), PathPoints()
    for lap, radius_m in enumerate(np.random.default_rng(0).uniform(0.99, 1.01, 60)):
        usual.add(circle * radius_m + 4e6)
        strayed.add(circle * (1.2 if lap == 3 else radius_m) + 4e6)
    assert (usual.count > 30_000, len(usual) <= 2000) == (True, True)
    assert strayed.furthest_from(usual)[0] == pytest.approx(0.19, abs=0.02)


def test_a_series_that_is_missing_is_a_hole(tmp_path):
    with recording(small_board(SLOW_LOOP), tmp_path) as robot:
        for _ in range(3):
            robot.begin(start=HOME)
            robot.sleep(1)
    assert failed(tmp_path) == set()
    sorted(tmp_path.iterdir())[1].unlink()
    assert statuses(tmp_path)["record"].detail == "files are missing from the folder"


def test_a_clock_a_year_behind_changes_neither_what_is_deleted_nor_the_order(tmp_path, monkeypatch):
    board, made = small_board(SLOW_LOOP), []
    new_file = Folder.new_file
    monkeypatch.setattr(Folder, "new_file", lambda *a: made.append(new_file(*a)) or made[-1])
    for x_m, unix_s in enumerate([1.8e9, 1.8e9 - YEAR_S, 1.8e9 - 2 * YEAR_S]):
        monkeypatch.setattr("time.time", lambda unix_s=unix_s: unix_s)
        with recording(board, tmp_path, file_s=1, folder_bytes=160_000) as robot:
            robot.begin(start=Pose(x_m, 0, 0))
            robot.sleep(5)
        kept = set(tmp_path.iterdir())
        assert kept == set(made[-len(kept) :])
    assert 5 < len(kept) < len(made)
    places_m = [chunk.ticks["x_um"][0] / 1e6 for chunk in open_shift(tmp_path).chunks()]
    assert places_m == sorted(places_m) != sorted(places_m, reverse=True)


def test_each_file_tells_the_time_by_its_own_clock(tmp_path, cli):
    late, early = 1.8e9, 1.8e9 - YEAR_S
    for number, unix_s in enumerate((late, early), 1):
        meta = {"series": str(number), "series_number": number, "gap": gaps.SERVICE}
        write(tmp_path / f"{unix_s}.mcap", good_run(), started_unix_s=unix_s, **meta)
    first, second = (r["stops"][-1] for r in cli("inspect", tmp_path, "--json").json()["routes"])
    assert first["unix_s"] - late == pytest.approx(first["t_s"], abs=1e-5)
    assert second["unix_s"] - early == pytest.approx(first["t_s"], abs=1e-5)
    asked = [word for t_s in (5, late + 5, early + 5, late + 999) for word in ("--at", t_s)]
    *poses, beyond = cli("inspect", tmp_path, "--json", *asked).json()["poses"]
    assert [pose["position_m"] for pose in poses] == [poses[0]["position_m"]] * 3 != [None] * 3
    assert beyond["status"] == "too_new"


@pytest.mark.parametrize(
    ("wall_s", "expected_s"),
    [(None, 5), (5.2, 5), (5 + 3 * 1073.7, 5 + 3 * 2**30 / 1e6), (-YEAR_S, 5), (500, 5)],
)
def test_the_wall_clock_only_counts_the_wraps_of_the_boards(wall_s, expected_s):
    assert gaps.elapsed_s(2**30 - 2_000_000, 3_000_000, wall_s) == pytest.approx(expected_s)


def test_each_file_of_a_folder_is_opened_once_and_looked_at_a_few_times(tmp_path, monkeypatch):
    log = open_log(write(tmp_path / "0.mcap", cut(good_run(), 0, 5)))
    for number in range(1, 200):
        shutil.copy(log.path, tmp_path / f"{number}.mcap")
    looks = []

    class Counted(type(log)):
        def __getattribute__(self, name):
            looks.append(name)
            return super().__getattribute__(name)

    def opened(path, salvage):
        counted = Counted(path, salvage)
        counted.meta = replace(log.meta, series=path.stem)
        return counted

    monkeypatch.setattr(series, "open_log", opened)
    assert len(series.open_runs([tmp_path])) == 200
    assert (looks.count("_read_meta"), looks.count("meta") < 200 * 20) == (200, True)
