"""The pins of an H-bridge, on a stand-in for `machine`, and every way that the loop can end."""

import sys
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

import pytest

from trundle import codes
from trundle.loop import Loop
from trundle_host.board.deploy.bundle import load_board
from trundle_host.runtimes.cpython import MemoryPort
from trundle_host.settings import load_settings
from trundle_host.settings.sources import config_file

BOARDS = ["xrp", "xrp_beta", "3pi_2040", "pico"]
FEED = "feed"


@pytest.fixture
def machine(monkeypatch):
    """`levels` has each pin's share of time high, and `watchdog` what was done to that."""
    module = MagicMock(levels={}, watchdog=[])

    def pin(number, mode=None, pull=None, value=None):
        def use(level=None):
            if level is not None:
                module.levels[number] = level if level <= 1 else 1  # A `Pin` takes its truth.
            return module.levels.get(number, 1)

        use(value)
        use.number = number
        return use

    def pwm(pin, freq, duty_u16):
        pin(duty_u16)
        return SimpleNamespace(duty_u16=lambda duty: pin(duty / 0xFFFF))

    def watchdog(timeout):
        module.watchdog.append(timeout)
        return SimpleNamespace(feed=lambda: module.watchdog.append(FEED))

    module.Pin.side_effect, module.PWM.side_effect, module.WDT.side_effect = pin, pwm, watchdog
    module.ADC.return_value.read_u16.return_value = 0x8000
    module.mem32.__getitem__.return_value = 0
    monkeypatch.setitem(sys.modules, "machine", module)
    monkeypatch.setattr("trundle.hardware.wired.disarm_watchdog", lambda: module.watchdog.append(0))
    return module


def driving(name, folder):
    """A loop on that board, whose motors are powered."""
    kit = ["motor.driver=pwm"] if name == "pico" else [f"robot.kit={name}", "gyro.driver=none"]
    (folder / "cfg").write_bytes(config_file(load_settings(None, kit)))
    stand_ins = {
        "config_path": str(folder / "cfg"),
        "open_host": lambda self: MemoryPort(),
        "open_encoders": lambda self: SimpleNamespace(left=0, right=0, read=lambda: None),
        "now_us": lambda self: 0,
    }
    wiring = load_board(name).wiring
    loop = Loop(
        type("Board", (wiring,), stand_ins | {"emergency_stop": None, "protective_stop": None})()
    )
    loop.start_watchdog()
    loop.command[0], loop.command[1], loop.command[2] = codes.DUTY, 3000, 3000
    loop.give_command(3)
    loop.tick()
    return loop


def motor_levels(machine, board):
    return [machine.levels[pin] for pin in (*board.left_motor, *board.right_motor)]


@pytest.mark.parametrize(
    ("kind", "levels"), [("direction_pwm", [0, 0.25, 1, 1]), ("two_pwm", [1, 0.75, 0, 1])]
)
def test_the_pins_of_each_kind_of_bridge(machine, kind, levels):
    board = load_board("pico").wiring()
    bridge = board.open_bridge(kind)
    assert motor_levels(machine, board) == [0] * 4
    bridge.send(2500, -10_000)
    assert motor_levels(machine, board) == pytest.approx(levels, abs=1e-4)
    bridge.stop()
    assert motor_levels(machine, board) == [0] * 4


@pytest.mark.parametrize("has_radio", [False, True])
def test_an_led_on_the_radio_chip_is_left_alone(machine, has_radio):
    machine.Pin.board = SimpleNamespace(**{"WL_GPIO0": 0} if has_radio else {})
    load_board("pico2").wiring().show(1)
    assert machine.levels.get("LED") == (None if has_radio else 1)


def test_the_i2c_bus_is_clocked_free_before_it_is_used(machine):
    board = load_board("pico").wiring()
    board.open_i2c()
    lows = [each for each in machine.Pin.call_args_list if each.kwargs.get("value") == 0]
    assert sum(each.args[0] == board.gyro_scl for each in lows) == 9  # A byte and its answer.


def test_the_watchdog_is_short_exactly_while_a_motor_is_powered(machine):
    board = load_board("xrp").wiring()
    board.start_watchdog()
    bridge = board.open_bridge("two_pwm")
    for duty in (0, 100, 200, 0, 0):
        bridge.send(0, duty)
    assert machine.watchdog == [3000, 250, FEED, FEED, 3000]


def test_a_watchdog_that_was_off_is_off_again_with_the_motors(machine):
    bridge = load_board("xrp").wiring().open_bridge("two_pwm")
    bridge.send(0, 100)
    machine.mem32.__setitem__.assert_not_called()
    bridge.stop()
    machine.mem32.__setitem__.assert_called_once_with(0x4005_8000 + 0x3000, 1 << 30)


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit, MemoryError])
@pytest.mark.parametrize("name", BOARDS)
def test_however_the_loop_ends_the_motors_are_off(machine, name, error, tmp_path):
    loop = driving(name, tmp_path)
    assert any(motor_levels(machine, loop.board))
    with pytest.raises(error), loop:
        raise error
    assert motor_levels(machine, loop.board) == [0] * 4
    assert machine.watchdog[-1] == 0


def test_a_second_ctrl_c_during_the_stop_leaves_them_off_too(machine, tmp_path):
    loop = driving("xrp", tmp_path)
    again = patch.object(loop, "stop_motors", side_effect=KeyboardInterrupt)
    with again, pytest.raises(KeyboardInterrupt), loop:
        raise KeyboardInterrupt
    assert motor_levels(machine, loop.board) == [0] * 4


def test_the_motors_are_off_while_a_core_is_built(machine, tmp_path):
    loop = driving("xrp", tmp_path)
    loop.rebuild_again()
    assert motor_levels(machine, loop.board) == [0] * 4
    assert [each for each in machine.watchdog if each != FEED][-1] == 3000


@pytest.mark.parametrize(("name", "half_mv"), [("xrp", 7000), ("3pi_2040", 18_150)])
def test_a_kit_reads_its_battery_and_its_button_stops_it(machine, name, half_mv, tmp_path):
    loop = driving(name, tmp_path)
    assert (loop.board.battery_mv(), loop.core.faults) == (half_mv, 0)
    machine.levels[loop.board.stop_button] = 0
    loop.tick()
    assert loop.core.faults == codes.FAULT_EMERGENCY_STOP
    assert motor_levels(machine, loop.board) == [0] * 4
