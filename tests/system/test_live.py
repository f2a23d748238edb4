"""The live verbs, against MicroPython running in real time behind a serial port."""

import ctypes
import json
import math
import os
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest
import serial

from support.links import HOME, whole
from support.scripts import require
from trundle import codes
from trundle_host.cli.verbs.jog import Stick
from trundle_host.client import FirmwareStopped, LinkError, connect
from trundle_host.log import open_log
from trundle_host.runtimes.virtual import VirtualBoard
from trundle_host.settings import load_settings
from trundle_host.wire import session

# Brisk, so that the runs are short; and patient, so that a busy machine causes no fault.
SETTINGS = (
    *("limits.accel_m_s2=2", "limits.brake_m_s2=2", "limits.speed_m_s=0.5"),
    *("safety.host_timeout_s=1.5", "safety.overrun_s=2", "safety.motor_timeout_s=2"),
    "safety.max_path_error_m=1",
)


@pytest.fixture
def board():
    require("unix")
    with VirtualBoard(load_settings(None, SETTINGS)) as board:
        yield board


@pytest.fixture
def spawn():
    """Starts `trundle` as a process of its own."""
    started = []

    def start(*arguments, **pipes):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **pipes}
        command = [sys.executable, "-m", "trundle_host", *map(str, arguments)]
        started.append(subprocess.Popen(command, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def line(folder, *points):
    path = folder / "route.csv"
    path.write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in points))
    return path


def until(condition):
    end_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end_s
        time.sleep(0.01)


def driving(spawn, board, folder):
    route, log = line(folder, (0, 0), (50, 0)), folder / "run.mcap"
    process = spawn("drive", route, "--on", board.port, "-o", log, "--start", "0,0,0")
    until(lambda: board.controller.robot.pose.x_m > 0.6)
    return process, log


def test_drive_needs_a_pose_then_keeps_it_and_its_log_is_protected(cli, board, tmp_path):
    log = tmp_path / "run.mcap"
    drive = ("drive", line(tmp_path, (0, 0), (0.3, 0)), "--on", board.port, "-o", log)
    assert "give --start" in cli(*drive).refusal()
    assert not log.exists()
    assert "Arrived" in cli(*drive, "--start", "0,0,0").out
    assert "records a real drive" in cli(*drive).refusal()

    line(tmp_path, (0.3, 0), (0.6, 0))
    assert cli(*drive, "--force", "--set", "limits.speed_m_s=0.4").code == 0
    assert board.controller.robot.pose.x_m == pytest.approx(0.6, abs=0.02)
    config = open_log(log).config
    assert (config.speed_um_s, config.accel_um_s2) == (400_000, 2_000_000)
    assert open_log(log).meta.started_unix_s == pytest.approx(time.time(), abs=120)

    moved = board.controller.moving_frames
    assert cli("replay", log, "--on", board.port).code == 0
    assert cli("replay", log, "--on", "cpython").code == 0
    assert board.controller.moving_frames == moved


def test_ctrl_c_brakes_the_robot_and_closes_the_log(spawn, board, tmp_path):
    process, log = driving(spawn, board, tmp_path)
    process.send_signal(signal.SIGINT)
    assert "Interrupted" in process.communicate(timeout=60)[1]
    assert (process.returncode, board.controller.speeds) == (130, (0, 0))
    assert open_log(log).complete
    last = whole(log).ticks[-1]
    assert (last["state"], last["faults"]) == (codes.STATE_IDLE, 0)


def test_a_killed_host_leaves_a_log_and_a_fault_that_monitor_shows_and_clear_clears(
    cli, spawn, board, tmp_path
):
    process, log = driving(spawn, board, tmp_path)
    until(lambda: len(whole(log)) > 120)
    process.kill()
    until(lambda: board.controller.speeds == (0, 0))
    result = cli("replay", log, "--on", "cpython")
    assert (result.code, "cut off" in result.out) == (0, True)
    assert cli("inspect", log).code == 0

    assert "fault: host_silent" in cli("monitor", "--on", board.port, "--seconds", 0).out
    again = ("drive", tmp_path / "route.csv", "--on", board.port, "-o", tmp_path / "next.mcap")
    assert "`trundle clear`" in cli(*again).refusal()
    assert cli("clear", "--on", board.port).out == f"Cleared on {board.port}: host_silent.\n"
    seen = json.loads(cli("monitor", "--on", board.port, "--seconds", 0, "--json").out)
    assert (seen["state"]["activity"], seen["health"]["reset_cause"]) == ("paused", "power")


def test_a_localiser_in_a_process_of_its_own_steers_the_robot(cli, spawn, tmp_path):
    require("unix")
    wheels = ("sim.diameter_left_m=0.102", "sim.diameter_right_m=0.102")
    script = Path(__file__).parents[1] / "support" / "localiser.py"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        VirtualBoard(load_settings(None, SETTINGS + wheels)) as board,
        subprocess.Popen([sys.executable, script], **pipes) as localiser,
    ):
        process = spawn(
            *("drive", line(tmp_path, (5, 5), (7, 5)), "--on", board.port),
            *("-o", tmp_path / "run.mcap", "--fixes", "-", "--odometry-out", "-"),
            stdin=localiser.stdout,
            stdout=localiser.stdin,
        )
        said = process.communicate(timeout=60)[1]
        assert process.returncode == 0, said
        # By its wheels alone it would have gone 2.04 m.
        assert board.controller.robot.pose.x_m == pytest.approx(2, abs=0.012)
    assert "standard input: line 2: 'lost' is not a number" in said
    statuses = [e.words["status"] for e in whole(tmp_path / "run.mcap").events if e.name == "fix"]
    assert statuses.count(codes.FIX_ACCEPTED) > 10
    assert cli("replay", tmp_path / "run.mcap", "--on", "cpython").code == 0


def test_jog_drives_while_a_key_is_held_and_gives_the_terminal_back(spawn, board):
    keyboard, terminal = os.openpty()
    before = termios.tcgetattr(terminal)
    process = spawn("jog", "--on", board.port, stdin=terminal)
    assert "Jogging" in process.stdout.readline()
    until(lambda: os.write(keyboard, b"\x1b[A") and board.controller.robot.pose.x_m > 0.1)
    until(lambda: board.controller.speeds == (0, 0))
    until(lambda: os.write(keyboard, b"a") and board.controller.robot.pose.heading_rad > 0.2)
    os.write(keyboard, b"q")
    assert process.wait(60) == 0
    assert (board.controller.speeds, termios.tcgetattr(terminal)) == ((0, 0), before)
    os.close(keyboard)
    os.close(terminal)


def test_a_key_is_held_through_the_pause_before_it_repeats_and_not_long_after():
    stick = Stick(0.2, 1.0)
    stick.press("w", 0.0)
    assert stick.velocity(0.5) == (0.2, 0)
    stick.press("w", 0.5)
    assert stick.velocity(0.75) is None
    stick.press("s", 1.0)
    stick.press("d", 1.1)
    assert stick.velocity(1.2) == (-0.2, -1.0)
    stick.press(" ", 1.2)
    assert stick.velocity(1.2) is None


def test_ctrl_c_on_the_board_stops_the_motors_and_the_host_gets_the_traceback(board):
    with connect(board.port, start=HOME) as robot:
        robot.follow([(0, 0), (50, 0)])
        until(lambda: board.controller.robot.v_m_s > 0.3)
        board.process.send_signal(signal.SIGINT)
        board.process.wait(60)
        until(lambda: board.controller.speeds == (0, 0))
        # It may land anywhere, and under the heap lock MicroPython keeps only two frames.
        with pytest.raises(FirmwareStopped, match=r"KeyboardInterrupt \(\w+\.py:\d+ in \w+, from "):
            robot.wait()


def test_a_computer_that_stalls_the_board_or_its_simulator_causes_no_fault():
    """Only the host's silence is real, so only its timeout is longer than by default."""
    require("unix")
    settings = load_settings(None, ["limits.accel_m_s2=4", "safety.host_timeout_s=10"])
    with VirtualBoard(settings) as board, connect(board.port, start=HOME) as robot:
        robot.follow([(0, 0), (50, 0)])
        until(lambda: board.controller.robot.v_m_s > 0.9)
        for _ in range(6):  # The later stops catch the board at work, as it is catching up.
            board.process.send_signal(signal.SIGSTOP)
            time.sleep(0.3)
            board.process.send_signal(signal.SIGCONT)
            time.sleep(0.002)
        ctypes.PyDLL(None).usleep(500_000)  # It keeps the GIL, and so stalls the simulator.
        passed_m = board.controller.robot.pose.x_m + 1
        until(lambda: robot.state.faults or robot.state.pose.x_m > passed_m)
        assert not robot.state.faults


def test_an_unplugged_board_is_named_and_its_log_closed(board, tmp_path):
    with connect(board.port, start=HOME, log=tmp_path / "run.mcap") as robot:
        robot.follow([(0, 0), (50, 0)])
        board.close()
        with pytest.raises(LinkError, match="unplugged"):
            robot.wait()
    assert open_log(tmp_path / "run.mcap").complete


def test_missing_busy_and_silent_ports_are_named(cli, tmp_path, monkeypatch):
    assert "ttyACM9: no such port" in cli("monitor", "--on", tmp_path / "ttyACM9").refusal()
    assert "--on" in cli("clear").refusal()
    monkeypatch.setattr(session, "GREETING_S", 0.2)
    ends = os.openpty()
    port = os.ttyname(ends[1])
    with serial.Serial(port, exclusive=True):
        assert "busy" in cli("clear", "--on", port).refusal()
    assert "no answer from Trundle" in cli("clear", "--on", port).refusal()
    for end in ends:
        os.close(end)


def test_a_virtual_board_is_where_its_start_says():
    command = [sys.executable, "-m", "trundle_host", "virtual", "--start", "13.8,6.91,90"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as virtual:
        try:
            with connect(virtual.stdout.readline().strip(), take_over=False) as robot:
                assert robot.health.pose_known
                assert robot.state.pose == pytest.approx((13.8, 6.91, math.pi / 2), abs=1e-5)
        finally:
            virtual.terminate()
