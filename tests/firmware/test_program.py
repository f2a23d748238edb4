"""Programs on the board that drive with no host."""

import math
import re
import sys
import types
from pathlib import Path

import pytest

from support.links import HOME
from support.scripts import MICROPYTHONS, run_script
from trundle import codes
from trundle.program import Node, Robot, Stopped
from trundle_host.runtimes.cpython import MemoryBoard
from trundle_host.runtimes.native import compiled_loop
from trundle_host.settings import Settings, load_settings
from trundle_host.settings.sources import config_file
from trundle_host.sim import make_controller

MANUAL = Path(__file__).parents[2] / "docs" / "program.md"


class Board(MemoryBoard):
    """The simulated robot moves while the program sleeps."""

    def __init__(self, folder, pins_at=lambda t_s: 0):
        super().__init__()
        self.config_path = str(folder / "trundle.cfg")
        Path(self.config_path).write_bytes(config_file(Settings()))
        self.controller = make_controller(Settings(), HOME)
        self.pins_at = pins_at

    def sleep_us(self, span_us):
        self.clock_us += span_us
        self.motor.incoming += self.controller.exchange(self.motor.take(), span_us)
        self.pins = self.pins_at(self.clock_us / 1e6)


def placed(board):
    robot = Robot(board)
    robot.set_pose(0, 0, 0)
    return robot


def test_it_refuses_to_drive_before_it_has_a_pose(tmp_path):
    with Robot(Board(tmp_path)) as robot, pytest.raises(Stopped, match="no_pose"):
        robot.drive([(0, 0), (1, 0)])


def test_a_clear_aisle_ends_the_stop_at_a_hold_but_not_the_hold(tmp_path):
    board = Board(tmp_path, lambda t_s: codes.PROTECTIVE_PIN * (3 < t_s < 4))
    with placed(board) as robot:
        robot.follow([(0, 0), Node(0.2, 0, hold=True), (0.4, 0)], clear_s=0.5)
        robot.sleep(7)
        assert (robot.activity, robot.core.held) == ("paused", 0)
        assert robot.pose[0] == pytest.approx(0.2, abs=0.002)
        robot.release()
        robot.sleep(3)
        assert robot.activity == "arrived"


def test_the_program_in_the_manual_drives_its_route(tmp_path, monkeypatch):
    (program,) = [
        code
        for code in re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
        if "robot.drive(" in code
    ]
    board = Board(tmp_path)
    monkeypatch.setitem(sys.modules, "trundle_board", types.SimpleNamespace(Board=lambda: board))
    monkeypatch.setattr("gc.threshold", lambda size: None, raising=False)
    exec(program, {})
    x_m, y_m, heading_rad = board.controller.robot.pose
    assert math.hypot(x_m, y_m) < 0.005
    assert abs(heading_rad) < 0.01
    assert board.controller.moving_frames > 500


@pytest.mark.parametrize("kind", MICROPYTHONS)
def test_it_streams_on_micropython_and_allocates_nothing_while_it_moves(kind):
    settings = load_settings(None, ["loop.queue_nodes=8", "robot.motor_lag_s=0.01"])
    script = Path(__file__).with_name("scripts") / "hostless.py"
    (x_m, y_m, degrees), allocated, why = run_script(kind, script, config_file(settings).decode())
    assert (x_m, y_m, abs(degrees) / 100) == pytest.approx((2.1, 1, 1.8), abs=0.005)
    assert allocated == 0
    assert why == ["emergency_stop"]


def test_it_goes_on_once_the_aisle_has_been_clear_for_a_while(tmp_path):
    def duration_s(clear_s):
        board = Board(tmp_path, lambda t_s: codes.PROTECTIVE_PIN * (1 < t_s < 3))
        with placed(board) as robot:
            robot.drive([(0, 0), (2, 0)], clear_s)
        assert board.controller.robot.pose.x_m == pytest.approx(2, abs=0.003)
        return board.clock_us / 1e6

    assert duration_s(3) - duration_s(1) == pytest.approx(2, abs=0.05)


def test_by_default_it_waits_for_a_resume_even_after_a_route_that_did_not(tmp_path):
    board = Board(tmp_path, lambda t_s: codes.PROTECTIVE_PIN * (4 < t_s < 5))
    with placed(board) as robot:
        robot.drive([(0, 0), (0.2, 0)], clear_s=0.5)
        robot.follow([(0.2, 0), (4, 0)])
        while board.clock_us < 12e6:
            assert robot.step()
        assert board.controller.robot.pose.x_m < 3
        robot.resume()
        while robot.step():
            pass
    assert board.controller.robot.pose.x_m == pytest.approx(4, abs=0.005)


def test_a_route_without_clear_s_that_begins_during_a_stop_waits_for_a_resume(tmp_path):
    board = Board(tmp_path, lambda t_s: codes.PROTECTIVE_PIN * (1 < t_s < 4))
    with placed(board) as robot:
        robot.follow([(0, 0), (4, 0)], clear_s=2)
        robot.sleep(3)
        stopped_m = board.controller.robot.pose.x_m
        robot.follow([(stopped_m, 0), (4, 0)])
        robot.sleep(6)
    assert board.controller.robot.pose.x_m == pytest.approx(stopped_m, abs=0.001)


def test_a_fault_is_raised_at_rest_and_can_be_cleared(tmp_path):
    board = Board(tmp_path, lambda t_s: codes.EMERGENCY_PIN * (1 < t_s < 2))
    with placed(board) as robot:
        with pytest.raises(Stopped, match="emergency_stop"):
            robot.drive([(0, 0), (2, 0)])
        with pytest.raises(Stopped, match="stop_held"):
            robot.clear()
        robot.sleep(1.5)
        robot.clear()
        board.sleep_us(5_000_000)  # the program does something else
        robot.drive([(2, 0)])
    assert board.controller.robot.pose.x_m == pytest.approx(2, abs=0.003)


def test_a_refused_node_stops_the_robot(tmp_path):
    board = Board(tmp_path)
    with placed(board) as robot, pytest.raises(Stopped, match="too_narrow"):
        robot.drive([(0, 0), (2, 0), Node(2, 2, clearance_m=0.1)])
    assert robot.core.at_rest


def test_each_step_is_one_tick_so_that_a_program_can_work_a_lift_on_the_way(tmp_path):
    board = Board(tmp_path)
    raised_at_m = None
    with placed(board) as robot:
        robot.follow([(step / 20, 0) for step in range(41)])
        before_us, steps = board.clock_us, 1
        while robot.step():
            steps += 1
            if robot.passed >= 20 and raised_at_m is None:
                raised_at_m = board.controller.robot.pose.x_m
        assert (robot.activity, robot.passed) == ("arrived", 40)
    assert raised_at_m == pytest.approx(1, abs=0.06)
    assert board.clock_us - before_us == pytest.approx(steps * 10_000, abs=10_000)


def test_it_jogs_until_the_jog_lapses_and_takes_fixes_meanwhile(tmp_path):
    board = Board(tmp_path)
    truth = board.controller.robot
    with placed(board) as robot:
        for _ in range(200):
            robot.jog(0.2, 30)
            robot.fix(truth.pose.x_m + 0.03, truth.pose.y_m, math.degrees(truth.pose[2]), weight=1)
            assert robot.step()
        assert (robot.core.v_um_s, robot.core.w_urad_s) == pytest.approx((2e5, 523_599), rel=0.01)
        while robot.step():
            pass
        assert robot.pose[0] - truth.pose.x_m == pytest.approx(0.03, abs=0.005)
        with pytest.raises(ValueError, match="sigma_m"):
            robot.fix(0, 0, 0, sigma_m=math.nan)


@pytest.mark.parametrize("stop", [codes.HOLD, codes.PROTECTIVE_STOP])
def test_neither_a_new_route_nor_a_clear_aisle_ends_a_stop_that_was_asked_for(tmp_path, stop):
    board = Board(tmp_path, lambda t_s: codes.PROTECTIVE_PIN * (0.5 < t_s < 1))
    with placed(board) as robot:
        robot._run([stop])
        robot.follow([(0.3, 0)], clear_s=0.1)
        robot.sleep(2)
        assert board.controller.moving_frames == 0
        robot.resume()
        while robot.step():
            pass
    assert board.controller.robot.pose.x_m == pytest.approx(0.3, abs=0.01)


def test_it_also_drives_the_compiled_tick(tmp_path, monkeypatch):
    driver = Settings().motor.driver
    monkeypatch.setattr("trundle.program.Loop", lambda board: compiled_loop(board, driver))
    board = Board(tmp_path, lambda t_s: codes.PROTECTIVE_PIN * (0.5 < t_s < 0.7))
    with placed(board) as robot:
        robot.drive([(0, 0), (0.5, 0)], clear_s=0.1)
        assert robot.passed == 1
    assert board.controller.robot.pose.x_m == pytest.approx(0.5, abs=0.01)
