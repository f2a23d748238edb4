"""Each guide from start to end, in an empty folder.

The libraries' guide is run by firmware/test_libraries.py, and the steps with ROS by
bridges/test_ros2.py.
"""

import re
import socket
from pathlib import Path
from unittest.mock import Mock

import pytest

from support.guide import DOCS, Reader, save_files, section
from support.peers import require_peer
from trundle_host.bridges.vda5050.fleet import find_mosquitto
from trundle_host.cli.verbs import flash
from trundle_host.client import Pose
from trundle_host.runtimes.cpython import InProcess
from trundle_host.wire.session import Session

pytestmark = pytest.mark.compiled_tick

PORT = "/dev/ttyACM0"


@pytest.fixture
def reader(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Reader(cli) as reader:
        yield reader


@pytest.fixture
def flashed(monkeypatch):
    """The settings of each flash. The firmware starts with them here, and no file is copied."""
    settings = []

    def install(remote, board, chosen, interpreted):
        settings.append(chosen)
        return Mock(platform="rp2")

    def greet(port):
        return Session(InProcess(settings[-1], Pose(0, 0, 0))).greet()

    monkeypatch.setattr(flash, "find_port", lambda *board: PORT)
    monkeypatch.setattr(flash, "SerialPort", Mock())
    monkeypatch.setattr(flash, "Remote", Mock())
    monkeypatch.setattr(flash, "install", install)
    monkeypatch.setattr(flash, "await_greeting", greet)
    return settings


@pytest.fixture
def rehearse(reader, flashed, monkeypatch):
    """Follows a text with a simulated robot in place of the port, as the guide offers."""
    monkeypatch.setattr("trundle_host.cli.live.Paced", lambda simulation: simulation)

    def follow(text, robot, typed="y\n" * 10):
        Path("typed").write_text(typed)
        with open("typed") as keyboard:
            monkeypatch.setattr("sys.stdin", keyboard)
            reader.follow(text.replace(f"--on {PORT}", f"--on cpython --robot {robot}"))

    return follow


def test_a_first_robot(reader, rehearse, flashed):
    text = (DOCS / "first-robot.md").read_text("utf-8").partition("## With a kit")[0]
    flashing, checking, jogging, driving = re.split(r"## 5\.|## 6\.|Now give it a route", text)
    rehearse(flashing, "robot.toml")
    assert [settings.limits.speed_m_s for settings in flashed] == [0.3]
    assert PORT in reader.output.splitlines()[-1]
    rehearse(checking, "robot.toml")
    rehearse(jogging, "robot.toml", typed="\x1b[A")  # one tap of the up arrow
    assert re.search(r"^x +0\.1\d+ m .* idle$", reader.output, re.MULTILINE)
    rehearse(driving, "robot.toml")
    assert reader.failed == [] and "Passed" in reader.output
    assert Path("first.html").is_file()


@pytest.mark.parametrize("kit", ["xrp", pytest.param("3pi_2040", marks=pytest.mark.soak)])
def test_a_kit_gets_from_the_box_to_its_first_route(kit, reader, rehearse, flashed, cli):
    save_files(section("first-robot.md", "6. Drive"))
    text = section("first-robot.md", "With a kit").replace("xrp", kit)
    until_tuned, driving = text.split("Add the `[pwm]` section")
    rehearse(until_tuned, "kit.toml")
    with open("kit.toml", "a") as robot:
        robot.write(reader.output[reader.output.index("[pwm]") :])
    rehearse(driving, "kit.toml")
    assert reader.failed == [] and "Arrived" in reader.output
    assert cli("check", "kit.mcap").code == 0
    untuned, tuned = flashed
    assert tuned.robot == untuned.robot and tuned.pwm != untuned.pwm


@pytest.mark.long
@pytest.mark.ci
def test_a_layout_and_a_shift(reader):
    reader.follow((DOCS / "guide-shift.md").read_text("utf-8").partition("## 6.")[0])
    assert reader.failed == ["layout"], "only the check with the load finds a problem"


@pytest.mark.soak
def test_the_shift_behind_a_service_in_real_time(reader, cli):
    def step(title):
        return section("guide-shift.md", title)

    reader.follow(step("1. Get a map") + step("2. Draw the layout"))
    simulated = "cpython --set sim.marker_x_m=7.8 --set sim.marker_y_m=0.1"
    reader.follow(step("6. Move to a real robot").replace("/dev/ttyACM0", simulated))
    shift = step("4. Work the shift").replace('"cpython"', '"unix:robot.sock"')
    reader.follow(shift.replace(', log="shift.mcap"', ""))
    reader.close()
    assert cli("check", "logs").code == 0


@pytest.mark.long
@pytest.mark.ci
def test_a_vda5050_fleet(reader):
    require_peer(find_mosquitto(), "Mosquitto is not installed")
    with socket.create_server(("127.0.0.1", 0)) as trial:
        free_port = trial.getsockname()[1]
    reader.follow(section("guide-fleet.md", "A VDA 5050 fleet").replace("1884", str(free_port)))
    assert reader.output == "At C with box 7\n"


def test_an_incident(reader):
    reader.follow((DOCS / "incidents.md").read_text("utf-8"))
    assert reader.failed == ["sim"], "the first run stops with a fault, and the second does not"
    assert all(Path(name).is_file() for name in ("night.html", "both.html", "night.csv"))
