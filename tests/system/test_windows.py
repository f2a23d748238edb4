"""What Windows needs, as far as hiding the POSIX modules and a stand-in for its ports can show."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import serial

from support.repl import repl_in, unix_program
from trundle_host.errors import LinkError
from trundle_host.runtimes import port as ports
from trundle_host.runtimes.virtual import VirtualBoard
from trundle_host.settings import load_settings

SCRIPT = Path(__file__).parents[1] / "support/windows.py"
PATIENT = [f"safety.{name}_s=30" for name in ("host_timeout", "motor_timeout", "overrun")]


def command(*lines):
    lines = [[str(word) for word in line] for line in lines]
    return [sys.executable, "-P", "-X", "warn_default_encoding", SCRIPT, json.dumps(lines)]


def on_windows(*lines, typed="", keys=""):
    """The exit statuses, and all that was printed."""
    done = subprocess.run(
        command(*lines),
        input=typed,
        capture_output=True,
        encoding="cp1252",
        env={**os.environ, "PYTHONIOENCODING": "cp1252", "WINDOWS_KEYS": keys},
        timeout=1500,
    )
    assert done.returncode == 0, done.stderr
    assert not re.findall(r"trundle_host.*EncodingWarning", done.stderr)
    statuses = [int(status) for status in re.findall(r"exit (\d+)$", done.stdout, re.MULTILINE)]
    return statuses, done.stdout + done.stderr


@pytest.fixture
def board():
    unix_program()
    with VirtualBoard(load_settings(None, PATIENT)) as virtual:
        yield virtual


@pytest.mark.ci
def test_the_verbs_that_talk_to_a_board(board, tmp_path):
    route, log, on = tmp_path / "route.csv", tmp_path / "run.mcap", ("--on", board.port)
    route.write_bytes(b"x,y\r\n0,0\r\n0.1,0\r\n")
    statuses, said = on_windows(
        ["import"],
        ["sim", route, "-o", tmp_path / "sim.mcap"],
        ["clear", *on],
        ["drive", route, *on, "--start", "0,0,0", "-o", log],
        ["inspect", log],
        ["dump", *on, "-o", tmp_path / "poses.csv"],
        ["jog", *on],
        ["sim", route, "-o", tmp_path / "sim.mcap", "--on", "unix"],
        ["bench", "--on", tmp_path / "COM9"],
        ["doctor", *on],
        typed="w",
    )
    assert statuses[:9] == [0] * 7 + [2, 2], said
    for words in ("on CPython", "needs Linux or macOS", "COM9: no such port", "nobody answers"):
        assert words in said
    assert board.controller.robot.pose.x_m > 0.12


def test_a_second_service_on_one_folder_is_refused(tmp_path):
    hide = f"import runpy; runpy.run_path({str(SCRIPT)!r})['hide_posix']()"
    claims = f"""
from pathlib import Path
from trundle_host.service.folder import Folder, Rotation
first, second = (Folder(Path({str(tmp_path)!r}), Rotation()) for _ in "12")
with first.claimed(), second.claimed():
    pass
"""
    done = subprocess.run([sys.executable, "-c", hide + claims], capture_output=True, text=True)
    assert "another service is recording there" in done.stderr


def test_jog_at_a_console(board):
    left_arrow, quit_key = "e04b ", "71"
    statuses, said = on_windows(["jog", "--on", board.port], keys=left_arrow * 15 + quit_key)
    assert statuses == [0], said
    assert board.controller.robot.pose.heading_rad > 0.1 and board.controller.speeds == (0, 0)


@pytest.mark.soak
def test_the_service(board, tmp_path):
    serve = command(["serve", "--on", board.port, "--logs", tmp_path])
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as service:
        try:
            on = ("--on", service.stdout.readline().strip())
            statuses, said = on_windows(["clear", *on], ["jog", *on], typed="w")
        finally:
            service.terminate()
        assert service.stdout.read().strip() == "exit 0"
    assert statuses == [0, 0] and on[1].startswith("loopback:"), said
    assert board.controller.robot.pose.x_m > 0.01


@pytest.mark.soak
def test_flash(tmp_path):
    with repl_in(tmp_path) as port:
        statuses, said = on_windows(["flash", "--board", "unix", "--on", port])
    assert statuses == [0] and (tmp_path / "main.py").exists(), said


class Esp32Port:
    """A CP210x, whose driver on Windows sets RTS first and drops DTR first."""

    port = "COM3"

    def __init__(self):
        vars(self).update(dtr=True, rts=True, is_open=False, resets=0)

    def __setattr__(self, name, value):
        vars(self)[name] = value
        vars(self)["resets"] += self.is_open and self.rts and not self.dtr

    def open(self):
        dtr, rts = self.dtr, self.rts
        self.dtr = self.rts = False
        self.is_open = True
        self.rts = rts
        self.dtr = dtr

    def close(self):
        self.dtr = False
        self.rts = self.is_open = False


def test_opening_and_closing_a_port_does_not_reset_an_esp32(monkeypatch):
    plain, ours = Esp32Port(), Esp32Port()
    plain.open()
    plain.close()
    assert plain.resets == 2

    found = SimpleNamespace(device="COM3", vid=0x10C4)
    monkeypatch.setattr(ports, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ports.list_ports, "comports", lambda: [found])
    monkeypatch.setattr(serial, "serial_for_url", lambda *_, **__: ours)
    with ports.SerialPort("com3"):
        assert ours.is_open and ours.dtr
    assert (ours.resets, ours.is_open) == (0, False)


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        (FileNotFoundError(2, "Das System kann die Datei nicht finden."), "no such port"),
        (PermissionError(13, "Access is denied."), "the port is busy"),
    ],
)
def test_errors_without_a_number_are_named(monkeypatch, cause, words):
    def fail(*_, **__):
        raise serial.SerialException(f"could not open port 'COM9': {cause!r}")

    monkeypatch.setattr(serial, "serial_for_url", fail)
    with pytest.raises(LinkError, match=f"COM9: {words}"):
        ports.SerialPort("COM9")
