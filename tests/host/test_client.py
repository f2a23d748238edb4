"""The Python client, on the simulated robot."""

import math
import re
import threading
from pathlib import Path

import pytest

from support.links import CORNER, HOME, small_board, whole
from trundle import codes
from trundle_host.analysis.check import check_log
from trundle_host.analysis.replay.verify import verify
from trundle_host.client import (
    Arrived,
    CornerDecided,
    Edge,
    Fault,
    Faulted,
    FixJudged,
    LinkError,
    Node,
    NodePassed,
    Pose,
    Refused,
    TrundleError,
    connect,
)
from trundle_host.log import open_log

MANUAL = Path(__file__).parents[2] / "docs" / "client.md"


@pytest.fixture
def robot(tmp_path):
    """Whatever a test does with it must also replay."""
    with connect(small_board("loop.queue_nodes=8"), start=HOME, log=tmp_path / "run.mcap") as robot:
        yield robot
    assert verify(open_log(tmp_path / "run.mcap"), "cpython").identical


def truth(robot):
    return robot.runtime.controller.robot.pose


def until_x(robot, x_m):
    return next(state for state in robot.states() if state.pose.x_m >= x_m)


def test_the_first_example_in_the_manual(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = re.search(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    exec(code, {})
    assert "Arrived" in capsys.readouterr().out
    assert open_log("run.mcap").complete


def test_events_tell_the_route_in_order(robot):
    robot.follow([Node(0, 0, "A"), Node(1, 0, "B"), Node(1, 1, "C")])
    events = list(robot.events())
    assert [e.node for e in events if isinstance(e, NodePassed)] == ["A", "B", "C"]
    (corner,) = [e.corner for e in events if isinstance(e, CornerDecided)]
    assert (corner.node, corner.kind, corner.centre) == ("B", "arc", (0.5, 0.5))
    assert isinstance(events[-1], Arrived)
    assert robot.wait() is events[-1]
    assert math.dist(truth(robot)[:2], (1, 1)) < 0.003


def test_a_long_route_streams_through_the_queue_at_full_speed(robot):
    robot.follow([(step / 4, 0) for step in range(33)])
    until_x(robot, 2)
    assert min(s.v_m_s for s, _ in zip(robot.states(), range(400), strict=False)) > 0.99
    assert robot.wait().node == "32"


def test_an_extension_gets_its_arc_and_another_sets_an_arrived_robot_off(robot):
    robot.follow([(0, 0), (3, 0)])
    until_x(robot, 1)
    robot.extend([(3, 1)])
    assert [e.corner.kind for e in robot.events() if isinstance(e, CornerDecided)] == ["arc"]
    robot.extend([(3, 2)])
    assert robot.wait().node == "3"
    assert math.dist(truth(robot)[:2], (3, 2)) < 0.003


@pytest.mark.parametrize("after", [6, "n6", 14])
def test_a_replacement_takes_effect_whether_or_not_the_board_has_the_node_yet(robot, after):
    robot.follow([Node(step / 2, 0, f"n{step}") for step in range(20)])
    until_x(robot, 0.5)
    x_m = 7 if after == 14 else 3
    robot.replace(after, [Node(x_m, 1, "dock")])
    assert robot.wait().node == "dock"
    assert math.dist(truth(robot)[:2], (x_m, 1)) < 0.003


def test_a_route_cut_short_at_the_last_node_sent_is_judged_as_arrived(tmp_path):
    with connect(small_board("loop.queue_nodes=4"), log=tmp_path / "run.mcap") as robot:
        robot.follow([(step / 4, 0) for step in range(9)], go=False)
        robot.replace(3, [])
        robot.resume()
        assert robot.wait().node == "3"
    assert check_log(tmp_path / "run.mcap").failures == []


def test_a_late_replacement_is_refused_and_the_old_route_goes_on(robot):
    robot.follow([(step / 2, 0) for step in range(14)])
    until_x(robot, 1.8)
    with pytest.raises(Refused, match="no longer brake"):
        robot.replace(4, [(2, 2)])
    assert robot.wait().node == "13"


@pytest.mark.parametrize(("stop", "braking_m"), [("pause", 1.0), ("protective_stop", 0.5)])
def test_a_stop_brakes_along_the_path_and_resumes(robot, stop, braking_m):
    robot.follow([(0, 0), (4, 0)])
    until_x(robot, 1.5)
    getattr(robot, stop)()
    with pytest.raises(TimeoutError):
        robot.wait(3)
    assert truth(robot).x_m == pytest.approx(1.5 + braking_m, abs=0.12)
    robot.resume()
    assert robot.wait().error_m < 0.003


def test_cancel_ends_the_route_and_a_new_one_starts_from_there(robot):
    robot.follow([(step / 4, 0) for step in range(40)])
    until_x(robot, 0.5)
    with pytest.raises(Refused, match="moving"):
        robot.follow(CORNER)
    robot.cancel()
    assert robot.wait() is None
    with pytest.raises(Refused, match="no route"):
        robot.extend([(5, 0)])
    robot.follow([(2, 0)])
    assert robot.wait().node == "0"


def test_the_speed_can_be_capped_and_freed(robot):
    robot.limit_speed(0.3)
    robot.follow([(0, 0), (5, 0)])
    assert until_x(robot, 0.5).v_m_s == pytest.approx(0.3, abs=0.001)
    robot.limit_speed(None)
    assert until_x(robot, 2).v_m_s == pytest.approx(1, abs=0.001)


def test_a_jog_lapses_unless_it_is_repeated(robot):
    for _ in range(10):
        robot.jog(0.2, 0.5)
        robot.sleep(0.1)
    assert (robot.state.v_m_s, robot.state.w_rad_s) == (0.2, 0.5)
    robot.sleep(0.7)
    assert (robot.state.v_m_s, robot.state.activity) == (0, "idle")


def test_a_cleared_fault_goes_on_with_the_route(robot):
    robot.follow([(step / 4, 0) for step in range(12)])
    until_x(robot, 0.5)
    robot.emergency_stop()
    assert isinstance(list(robot.events())[-1], Fault)
    for refused in (robot.wait, robot.resume, lambda: robot.follow(CORNER)):
        with pytest.raises(Faulted, match="emergency_stop"):
            refused()
    robot.sleep(0.5)
    robot.clear()
    robot.resume()
    assert robot.wait().node == "11"


def test_a_late_fix_from_another_thread_is_laid_at_its_own_time(robot):
    robot.follow([(0, 0), (4, 0)])
    seen = until_x(robot, 1.5)
    robot.sleep(0.3)
    pose = Pose(seen.pose.x_m + 0.02, seen.pose.y_m, seen.pose.heading_rad)
    thread = threading.Thread(target=robot.fix, args=(pose, seen.time_s))
    thread.start()
    thread.join()
    (fix,) = [event for event in robot.events() if isinstance(event, FixJudged)]
    assert (fix.status, fix.stamp_s) == ("accepted", pytest.approx(seen.time_s))
    assert fix.residual == pytest.approx((0.02, 0, 0), abs=1e-4)
    assert robot.state.pose.x_m - robot.state.odometry.x_m == pytest.approx(0.02, abs=1e-4)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda r: r.follow([]), "at least one node"),
        (lambda r: r.follow([(0, 0), (math.nan, 0)]), "node 1 is not a number"),
        (lambda r: r.follow([(0, 0), (600, 0)]), "node 1 .* over 500 m"),
        (lambda r: r.follow([(-400, 0), (400, 0)]), "edge 0 → 1: longer than 500 m"),
        (
            lambda r: r.follow([*CORNER * 9, Node(5, 5, "B", edge=Edge(None, 0.1))]),
            "→ B: too narrow",
        ),
        (lambda r: r.follow([Node(1, 0, edge=Edge(0))]), "speed_m_s must be at least"),
        (lambda r: r.jog(math.inf, 0), "out of range"),
        (lambda r: r.fix(HOME, 1.8e9), "from now"),
        (lambda r: r.fix(HOME, r.now(), 2), "weight"),
    ],
)
def test_a_mistake_is_named_before_anything_moves(robot, mistake, message):
    with pytest.raises(TrundleError, match=message):
        mistake(robot)
    robot.sleep(0.1)
    assert robot.runtime.controller.moving_frames == 0


def test_leaving_the_block_brakes_within_the_limits_and_closes_the_log(tmp_path):
    board = small_board()
    with pytest.raises(KeyError), connect(board, start=HOME, log=tmp_path / "run.mcap") as robot:
        robot.follow([(0, 0), (20, 0)])
        robot.sleep(2.5)
        raise KeyError
    run = whole(tmp_path / "run.mcap")
    assert (run.ticks["state"][-1], run.ticks["faults"].max()) == (codes.STATE_IDLE, 0)
    assert abs(board.controller.robot.v_m_s) < 0.001
    assert open_log(tmp_path / "run.mcap").complete
    with pytest.raises(LinkError, match="closed"):
        robot.pause()


def test_a_far_map_is_shifted_and_the_board_remembers_by_how_much(tmp_path):
    start = Pose(512_345.5, 5_400_000.25, 0)
    board = small_board(start=start)
    with connect(board, start=start, log=tmp_path / "run.mcap") as robot:
        robot.follow([(512_346.5, 5_400_000.25)])
        robot.wait()
    assert open_log(tmp_path / "run.mcap").meta.origin_m == (512_346, 5_400_000)
    assert whole(tmp_path / "run.mcap").truth[-1] == pytest.approx((0.5, 0.25, 0), abs=0.003)
    for around in ((), [(512_346, 5_400_000), (513_000, 5_400_000)]):
        with connect(board, around=around) as robot:
            assert robot.state.pose == pytest.approx((512_346.5, 5_400_000.25, 0), abs=0.003)
    assert robot.origin_m == (512_673, 5_400_000)
