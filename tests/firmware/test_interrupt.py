"""The tick as an interrupt, on a model of the chip whose FIFOs fill and whose bytes take time."""

import math

import numpy as np
import pytest

from support.interrupts import InterruptedBoard, drive_while_interrupted, tuned
from support.links import HOME, whole
from trundle.codes import GYRO_HEARD, MOTOR_HEARD
from trundle.program import Node as ProgramNode
from trundle.program import Program, Stopped
from trundle_host.analysis.replay.verify import verify
from trundle_host.client import Node, connect
from trundle_host.log import open_log
from trundle_host.settings import load_settings

BRISK = ["limits.accel_m_s2=1", "limits.brake_m_s2=1", "limits.lateral_m_s2=1"]
CORNER = [Node(0, 0), Node(0.25, 0, radius_m=0.2), Node(0.25, 0.25)]
ROBOCLAW = ["motor.driver=roboclaw", "motor.baud=38400", "motor.counts_from=controller"]
ZLAC = ["motor.driver=zlac8015d", "robot.counts_per_rev=16384", "robot.motor_lag_s=0.08"]
HOVERBOARD = ["motor.driver=hoverboard", "robot.counts_per_rev=90", "robot.motor_lag_s=0.12"]
SLOW = ["loop.rate_hz=25", "safety.overrun_s=0.2", "safety.motor_timeout_s=0.2"]


@pytest.fixture
def make(monkeypatch, tmp_path):
    def make(*overrides, board="pico"):
        return InterruptedBoard(monkeypatch, tmp_path, load_settings(None, overrides), board)

    return make


def drive_the_corner(board, log, corner=CORNER):
    """Returns the log, which is whole and replays."""
    board.start().block(300_000)  # A gyro needs this long to start.
    board.chip.motor_uart.lost = board.chip.gyro_uart.lost = 0  # Those came before the first tick.
    with connect(board, start=HOME, log=log) as robot:
        robot.follow(corner)
        robot.wait()
        health = robot.health
    assert (health.timing, health.overruns, health.lost_ticks) == ("interrupt", 0, 0)
    assert math.dist(board.controller.robot.pose[:2], (corner[-1].x, corner[-1].y)) < 0.025
    return whole(log)


@pytest.mark.parametrize(
    "overrides",
    [
        ["gyro.driver=bno085"],
        [*ROBOCLAW, "gyro.driver=mpu6050"],
        [*ZLAC, "gyro.driver=lsm6dso"],
        [*HOVERBOARD, "gyro.driver=bno085"],
        [*HOVERBOARD, "gyro.driver=bno085", *SLOW],  # Either would overflow a FIFO in one period.
    ],
    ids=["trundle", "roboclaw", "zlac8015d", "hoverboard", "hoverboard at 25 Hz"],
)
def test_each_drive_and_gyro_in_closed_loop(make, monkeypatch, tmp_path, overrides):
    board = make(*BRISK, *overrides)
    ticks = drive_the_corner(board, tmp_path / "run.mcap").ticks[10:]
    assert (ticks["flags"] & GYRO_HEARD != 0).mean() > 0.98
    assert (ticks["flags"] & MOTOR_HEARD != 0).mean() > 0.98
    assert board.chip.motor_uart.lost == board.chip.gyro_uart.lost == 0
    assert board.chip.timer_priority == 0
    monkeypatch.undo()
    assert verify(open_log(tmp_path / "run.mcap"), "cpython").identical


@pytest.mark.parametrize(
    "kit", ["xrp", pytest.param("xrp_beta", marks=pytest.mark.soak), "3pi_2040"]
)
def test_each_kit_drives_its_own_pins(make, tmp_path, kit):
    board = make(*tuned(kit), board=kit)
    corner = [Node(0, 0), Node(0.12, 0, radius_m=0.1), Node(0.12, 0.12)]
    drive_the_corner(board, tmp_path / "run.mcap", corner)
    assert not board.chip.watchdog_has_fired


def test_a_corner_at_1_khz(make, tmp_path):
    board = make(*BRISK, "loop.rate_hz=1000", "motor.baud=921600")
    corner = [Node(0, 0), Node(0.05, 0, radius_m=0.05), Node(0.05, 0.05)]
    ticks = drive_the_corner(board, tmp_path / "run.mcap", corner).ticks
    assert np.ptp(np.diff(ticks["now_us"][2:])) <= 4


@pytest.mark.parametrize("seed", range(2))
def test_a_tick_may_come_at_any_line_of_the_background(seed):
    assert len(drive_while_interrupted(seed).ticks) > 100


def test_a_long_job_at_rest_is_no_overrun_for_the_command_that_follows_it(make, monkeypatch):
    board = make().start()
    robot = connect(board, start=HOME)
    monkeypatch.setattr(board.loop, "before_long_job", lambda: board.block(200_000))
    robot.history.track("lift", capacity=8)
    robot.jog(0.2, 0)
    robot.sleep(0.1)
    assert robot.state.faults == () and min(board.controller.speeds) > 0


def test_a_stop_pin_acts_within_a_tick_while_the_background_is_stuck(make):
    board = make().start()
    robot = connect(board, start=HOME)
    robot.follow([(0, 0), (5, 0)])
    robot.sleep(0.5)
    board.chip.high_inputs.add(board.chip.wiring.emergency_stop)
    board.block(10_000 + 1500)  # a period, and the frame's time on the wire
    assert board.controller.speeds == (0, 0)


def test_a_stuck_background_brakes_the_robot_and_then_resets_the_board(make):
    board = make().start()
    robot = connect(board, start=HOME)
    robot.follow([(0, 0), (5, 0)])
    robot.sleep(0.5)
    board.block(2_000_000)
    assert board.controller.speeds == (0, 0) and not board.chip.watchdog_has_fired
    board.block(1_100_000)
    assert board.chip.watchdog_has_fired


def test_a_stop_gets_whole_into_a_fifo_that_is_nearly_full(make):
    board = make(*ROBOCLAW).start()
    board.block(9000)
    frames = board.controller.speed_frames
    for _ in range(4):
        board.loop.stop_motors()
    board.block(30_000)
    assert board.controller.speed_frames == frames + 4


@pytest.mark.parametrize("broken", ["i2c", "pio"])
def test_no_wait_is_endless(make, broken):
    board = make("gyro.driver=mpu6050").start()
    robot = connect(board, start=HOME)
    robot.follow([(0, 0), (5, 0)])
    robot.sleep(1)
    board.chip.i2c.is_stuck, board.chip.pio.is_stopped = broken == "i2c", broken == "pio"
    robot.sleep(1)
    assert robot.health.worst_tick_s < 0.0005
    state = robot.state
    assert "gyro_silent" in state.warnings if broken == "i2c" else state.faults


def test_a_program_may_sleep_while_its_route_streams(make):
    board = make(*BRISK, "loop.queue_nodes=4")
    with Program(board.board) as robot:
        robot.set_pose(0, 0, 0)
        robot.follow([(step / 50, 0) for step in range(15)] + [ProgramNode(0.3, 0, heading_deg=45)])
        robot.fix(0, 0.01, 0, weight=1)
        board.sleep(4)
        assert (robot.activity, robot.passed, robot.step()) == ("arrived", 15, False)
    assert board.controller.robot.pose == pytest.approx((0.3, -0.01, math.pi / 4), abs=0.02)
    assert board.controller.robot.pose.y_m < -0.005  # The fix was taken with no step.


def test_a_tick_may_come_at_any_line_of_a_program(make):
    board = make(*BRISK)
    truth = board.controller.robot
    with Program(board.board) as robot, board.stalling(0, 0.01):
        robot.set_pose(0, 0, 0)
        for _ in range(60):
            robot.jog(0.2, 0)
            robot.fix(truth.pose.x_m, 0, 0, sigma_m=0.02, source="lidar")
            robot.fix(truth.pose.x_m, 0, sigma_m=0.02, source="uwb")
            assert robot.step() and robot.core.outbox.data[0] != 1  # That event is a refusal.
        robot.cancel()
        assert robot.pose[0] == pytest.approx(truth.pose.x_m, abs=0.01) and truth.pose.x_m > 0.08


def test_a_program_that_blocks_the_background_stops_the_robot(make):
    board = make()
    with Program(board.board) as robot:
        robot.set_pose(0, 0, 0)
        robot.follow([(0, 0), (5, 0)])
        board.sleep(0.5)
        board.block(400_000)
        assert robot.step()
        board.block(2_000_000)
        assert board.controller.speeds == (0, 0)
        with pytest.raises(Stopped, match="host_silent"):
            robot.step()


def test_a_program_that_has_no_with_gets_no_timer(make):
    board = make()
    robot = Program(board.board)
    robot.set_pose(0, 0, 0)
    robot.follow([(0, 0), (5, 0)])
    robot.sleep(0.3)
    board.sleep(0.005)
    frames = board.controller.speed_frames
    board.sleep(0.5)
    assert board.controller.speed_frames == frames > 30


@pytest.mark.parametrize("cause", ["a failed check", "no stack", "Ctrl-C in the background"])
def test_a_failure_stops_the_motors_while_the_program_sleeps(make, cause):
    def ctrl_c():
        raise KeyboardInterrupt

    board = make(*tuned("xrp_beta"), board="xrp_beta")
    with Program(board.board) as robot:
        robot.set_pose(0, 0, 0)
        robot.follow([(0, 0), (5, 0)])
        board.sleep(1)
        assert all(board.chip.duties) and board.chip.watchdog_is_on
        if cause == "a failed check":
            robot.core.estimator.history.newest = 1_000_000
        elif cause == "no stack":
            board.stack_bytes = 500
        else:
            board.loop.inbox.receive = ctrl_c
        board.sleep(0.012)
        assert board.chip.duties == (0, 0) and not board.chip.watchdog_is_on
        with pytest.raises((IndexError, AssertionError, KeyboardInterrupt)):
            robot.step()
