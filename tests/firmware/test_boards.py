"""The boards' wiring, and the glue to `machine` as far as it can run without a board."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from trundle.codes import EMERGENCY_PIN, PROTECTIVE_PIN
from trundle.fixed import LARGEST
from trundle_host.board.deploy.bundle import load_board

BOARDS = ["pico", "pico_w", "pico2", "esp32"]


def wires(board):
    return {
        "motor TX": board.motor_tx,
        "motor RX": board.motor_rx,
        "left encoder A": board.left_encoder[0],
        "left encoder B": board.left_encoder[1],
        "right encoder A": board.right_encoder[0],
        "right encoder B": board.right_encoder[1],
        "emergency stop": board.emergency_stop,
        "protective stop": board.protective_stop,
        "gyro SDA or TX": board.gyro_sda,
        "gyro SCL or RX": board.gyro_scl,
    }


@pytest.mark.parametrize("name", BOARDS)
def test_the_wiring_table_is_the_wiring(name):
    page = (Path(__file__).resolve().parents[2] / "docs/boards.md").read_text(encoding="utf-8")
    rows = {
        cells[1]: cells for line in page.splitlines() if len(cells := re.split(r" ?\| ?", line)) > 4
    }
    column = next(at for at, heading in enumerate(rows["signal"]) if f"`{name}`" in heading)
    board = load_board(name).wiring
    pins = wires(board)
    assert (board.gyro_tx, board.gyro_rx) == (board.gyro_sda, board.gyro_scl)
    assert {signal: int(re.search(r"\d+", rows[signal][column])[0]) for signal in pins} == pins
    assert len(set(pins.values())) == len(pins)


@pytest.fixture
def machine(monkeypatch):
    """A stand-in with `levels` by pin number, and pulse counters that `counts` adds to."""
    module = Mock(levels={}, counts=[0, 0])
    module.Pin.side_effect = lambda number, *_, **__: lambda: module.levels.get(number, 0)

    def counter(unit, a, b, phases, filter_ns):
        def value(new):
            taken, module.counts[unit] = module.counts[unit] * phases // 4, new
            return taken

        return SimpleNamespace(value=value)

    module.Encoder.side_effect = counter
    monkeypatch.setitem(sys.modules, "machine", module)
    return module


def test_an_open_switch_asks_for_a_stop(machine):
    board = load_board("esp32").wiring()
    assert board.stop_pins() == 0
    machine.levels[board.protective_stop] = 1
    assert board.stop_pins() == PROTECTIVE_PIN
    machine.levels[board.emergency_stop] = 1
    assert board.stop_pins() == PROTECTIVE_PIN | EMERGENCY_PIN


def test_a_board_may_leave_out_a_stop_input(machine):
    wiring = load_board("esp32").wiring
    machine.levels.update({wiring.protective_stop: 1, wiring.emergency_stop: 1})
    assert type("Board", (wiring,), {"protective_stop": None})().stop_pins() == EMERGENCY_PIN


def test_pulse_counts_add_up_and_wrap(machine):
    encoders = load_board("esp32").wiring().open_encoders()
    for _ in range(3):
        machine.counts[:] = [2**29 - 1, -5]
        encoders.read()
    assert (encoders.left, encoders.right) == (3 * (2**29 - 1) & LARGEST, -15 & LARGEST)
