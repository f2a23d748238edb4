"""The ESP32's board file and the real loop, in a model of its console's FIFO and a USB bridge."""

import sys
from collections import deque
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from support.links import CORNER, HOME
from trundle import board as boards
from trundle.hardware import esp32
from trundle.loop import Loop
from trundle_host.board.deploy.bundle import load_board
from trundle_host.client import connect
from trundle_host.runtimes import Runtime
from trundle_host.runtimes.cpython import MemoryPort
from trundle_host.settings import load_settings
from trundle_host.settings.sources import config_file
from trundle_host.sim import make_controller

BYTE_US = 10e6 / 115_200
FIFO_BYTES = 128
STALL_US = 10_000  # a write that does not fit sleeps until the scheduler's next tick
CONTROL_US = 2500


class Esp32(Runtime, MemoryPort):
    """Both the host's end of the cable, and the board's console. Time passes as the board works."""

    where = "a model of an ESP32"

    def __init__(self, monkeypatch, folder, settings, bridge_us, **changes):
        MemoryPort.__init__(self)
        self.time_us = 0
        self.blocked = 0
        self._bridge_us = bridge_us
        self._empty_us = 0
        self._on_the_way = deque()
        self._motor = MemoryPort()
        self.controller = make_controller(settings, HOME)

        machine = Mock()
        machine.Pin.side_effect = lambda *_, **__: lambda *level: 0
        machine.UART.return_value = self._motor
        clock = SimpleNamespace(ticks_us=lambda: self.time_us - 2_000_000, sleep_us=self._spend)
        monkeypatch.setitem(sys.modules, "machine", machine)
        monkeypatch.setattr(boards, "_time", clock)
        monkeypatch.setattr(esp32, "Console", lambda: self)
        (folder / "trundle.cfg").write_bytes(config_file(settings))
        changes["config_path"] = str(folder / "trundle.cfg")
        self.loop = Loop(type("Board", (load_board("esp32").wiring,), changes)())

    def write(self, buffer, size):
        self._spend(20)
        self._empty_us = max(self._empty_us, self.time_us) + size * BYTE_US
        if self._empty_us - self.time_us > FIFO_BYTES * BYTE_US:
            self.blocked += 1
            self._spend(STALL_US - self.time_us % STALL_US)
        due_us = self._empty_us + -self._empty_us % self._bridge_us
        self._on_the_way.append((due_us, bytes(buffer[:size])))
        return size

    def exchange(self, data):
        self.incoming += data
        self.loop.wait()
        self._motor.write = self._write_motor
        self.loop.tick()
        arrived = b""
        while self._on_the_way and self._on_the_way[0][0] <= self.time_us:
            arrived += self._on_the_way.popleft()[1]
        return arrived

    def now(self):
        return self.time_us / 1e6

    def close(self):
        pass

    def _write_motor(self, buffer, size):
        self._spend(CONTROL_US)
        self.controller.advance(self.time_us - self.controller.robot.time_us)
        self._motor.incoming += self.controller.exchange(bytes(buffer[:size]), 0)

    def _spend(self, span_us):
        self.time_us += span_us


@pytest.fixture
def drive(monkeypatch, tmp_path):
    def run(rate_hz, bridge_us, **changes):
        settings = load_settings(None, [f"loop.rate_hz={rate_hz}", "motor.counts_from=controller"])
        board = Esp32(monkeypatch, tmp_path, settings, bridge_us, **changes)
        with connect(board, start=HOME) as robot:
            robot.follow(CORNER)
            assert robot.wait(20)
            robot.sleep(2)
            return board, robot.health

    return run


@pytest.mark.parametrize("bridge_us", [1000, 16_000])
@pytest.mark.parametrize("rate_hz", [100, 200])
def test_no_write_blocks(drive, rate_hz, bridge_us):
    board, health = drive(rate_hz, bridge_us)
    assert (board.blocked, health.overruns) == (0, 0)
    assert (health.lost_ticks > 0) == (rate_hz == 200)  # more than the wire carries


def test_without_pacing_the_model_does_block(drive):
    plain = {"open_host": lambda board: esp32.Console(), "burst_bytes": 110, "window_bytes": 256}
    assert drive(200, 1000, **plain)[0].blocked > 10


def test_a_traceback_arrives_whole(monkeypatch, tmp_path):
    board = Esp32(monkeypatch, tmp_path, load_settings(None, ["motor.counts_from=controller"]), 1)
    port = board.loop.board.open_host()
    port.write(b"a" * 500, 500)
    board.loop.board.close()
    port.write(b"b" * 3000, 3000)
    assert b"".join(data for _, data in board._on_the_way) == b"a" * 500 + b"b" * 3000
