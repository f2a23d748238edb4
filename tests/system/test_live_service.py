"""`serve`, `virtual` and `resume` as processes, on MicroPython behind a serial port."""

import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support.links import HOME, small_board, whole
from support.scripts import require
from support.served import until
from trundle import codes
from trundle_host.cli import live
from trundle_host.client import LinkError, connect
from trundle_host.client.remote.address import Address
from trundle_host.log import open_log
from trundle_host.runtimes.virtual import VirtualBoard
from trundle_host.settings import load_settings

MANUAL = Path(__file__).parents[2] / "docs" / "client.md"

# Brisk, so that the runs are short; and patient, so that a busy machine causes no fault.
SETTINGS = (
    *("limits.accel_m_s2=2", "limits.brake_m_s2=2", "limits.speed_m_s=0.5"),
    *("safety.host_timeout_s=1.5", "safety.overrun_s=2", "safety.motor_timeout_s=2"),
    "safety.max_path_error_m=1",
)
SET = [word for setting in SETTINGS for word in ("--set", setting)]


@pytest.fixture
def start(monkeypatch, tmp_path_factory):
    """Starts `trundle` as a process of its own, and returns it with its first line."""
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path_factory.mktemp("r")))
    started = []

    def start(*arguments, program=("-m", "trundle_host")):
        command = [sys.executable, *program, *map(str, arguments)]
        started.append(subprocess.Popen(command, text=True, stdout=subprocess.PIPE))
        return started[-1], started[-1].stdout.readline().strip()

    yield start
    for process in started:
        process.terminate()
        process.communicate()


def test_when_the_service_is_killed_the_robot_stops_and_its_log_opens(start, cli, tmp_path):
    require("unix")
    with VirtualBoard(load_settings(None, SETTINGS)) as board:
        service, address = start("serve", "--on", board.port, "--logs", tmp_path)
        with connect(address, start=HOME) as robot:
            robot.follow([(0, 0), (50, 0)])
            until(lambda: robot.state.pose.x_m > 0.6)
            assert len(cli("dump", "--on", address).out.splitlines()) > 50
            service.kill()
            with pytest.raises(LinkError):
                robot.wait()
            last_m = robot.state.pose.x_m
            until(lambda: board.controller.speeds == (0, 0))
            log = max(tmp_path.iterdir())
            assert not open_log(log).complete
            assert whole(log).ticks["x_um"][-1] / 1e6 > last_m - 0.5  # a second at 0.5 m/s

            service, again = start("serve", "--on", board.port, "--logs", tmp_path)
            assert again == address
            until(lambda: robot.connected and robot.state.faults == ("host_silent",))
            assert [node.x for node in robot.route] == [50]
        service.terminate()
        assert service.wait(60) == 0
    shift = cli("inspect", tmp_path, "--json").json()
    assert [[node["x"] for node in route["nodes"]] for route in shift["routes"]] == [[0, 50]]
    assert ["service was not running" in hole["cause"] for hole in shift["holes"]] == [True]


def test_the_client_finds_a_port_that_has_gone_and_come_back(tmp_path):
    require("unix")
    port = tmp_path / "robot"
    with VirtualBoard() as board:
        port.symlink_to(board.port)
        robot = connect(str(port), start=HOME)
        robot.follow([(0, 0), (50, 0)], go=False)
        robot.protective_stop()
        port.unlink()
    with robot, VirtualBoard() as board:
        until(lambda: not robot.connected)
        port.symlink_to(board.port)
        until(lambda: robot.connected and robot.state.held == ("protective_stop",))
        assert (robot.route, board.controller.moving_frames) == ([], 0)


@pytest.mark.parametrize("micropython", [True, False])
def test_virtual_gives_a_port_on_which_a_stop_holds_until_trundle_resume(start, cli, micropython):
    require("unix")
    without = "import sys, trundle_host.cli.verbs.virtual as v; v.find_unix = lambda: None\n"
    main = "from trundle_host.cli import main; import sys; sys.exit(main())"
    virtual, port = start("virtual", *SET, program=("-c", without * (not micropython) + main))
    with connect(port, start=HOME) as robot:
        robot.protective_stop()
        robot.follow([(0, 0), (0.1, 0)])
    assert "protective stop" in cli("monitor", "--on", port, "--seconds", 0).out
    assert cli("resume", "--on", port).out.splitlines()[-1] == "Arrived at 1."
    virtual.send_signal(signal.SIGTERM)
    assert virtual.wait(60) == 0


def test_the_manuals_lift_program_runs_on_the_virtual_board(start, tmp_path):
    require("unix")
    programs = re.findall(r"```python\n(.*?)```", MANUAL.with_name("program.md").read_text(), re.S)
    (tmp_path / "main.py").write_text(next(code for code in programs if "lift" in code))
    virtual, port = start("virtual", "--program", tmp_path / "main.py", *SET)
    with connect(port, take_over=False) as robot:
        assert robot.health.program_running
        until(lambda: robot.state.next_node == "2")
    assert virtual.stdout.read().splitlines()[:2] == ["pin 15 = 1", "pin 15 = 0"]
    assert virtual.wait(60) == 0


def test_drive_says_that_a_pulse_on_the_protective_input_holds_it_and_can_be_resumed(
    start, cli, tmp_path, monkeypatch
):
    board = small_board(*SETTINGS)
    step = board.step

    def with_a_pulse(*inputs):
        board.pins = codes.PROTECTIVE_PIN * (0.5 < board.now() < 1)
        return step(*inputs)

    def resume():
        address = Address.named(board.where)
        until(lambda: address.is_served() and board.now() > 1.5)
        stood.append(board.controller.speeds)
        stood.append(start("resume", "--on", address)[1])

    board.step, stood = with_a_pulse, []
    monkeypatch.setattr(live, "open_runtime", lambda *arguments: board)
    (tmp_path / "route.csv").write_text("x,y\n0,0\n0.5,0\n")
    thread = threading.Thread(target=resume)
    thread.start()
    route, log = tmp_path / "route.csv", tmp_path / "run.mcap"
    result = cli("drive", route, "--on", "cpython", "-o", log, "--start", "0,0,0", *SET)
    thread.join()
    assert "A protective stop holds the robot. To go on, run `trundle resume --on" in result.out
    assert (result.code, stood[0], stood[1].startswith("Resumed")) == (0, (0, 0), True)
