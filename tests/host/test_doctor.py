"""`trundle doctor` on robots that are wired wrongly in every way."""

import io
import itertools
import tomllib
from unittest.mock import patch

import pytest

from support.links import HOME
from trundle import codes
from trundle_host.client import connect
from trundle_host.runtimes.cpython import InProcess
from trundle_host.settings import load_settings
from trundle_host.sim import make_controller

WIRING = {
    "swap_encoders": (False, True),
    "swap_motors": (False, True),
    "encoder_sign_left": (1, -1),
    "encoder_sign_right": (1, -1),
    "motor_sign_left": (1, -1),
    "motor_sign_right": (1, -1),
}
EVERY_WIRING = [
    dict(zip(WIRING, values, strict=True)) for values in itertools.product(*WIRING.values())
]


def overrides(wiring):
    return [f"robot.{key}={str(value).lower()}" for key, value in wiring.items()]


def board(flashed=(), wired=()):
    """Flashed with some settings, in a robot that is built to others."""
    common = ["loop.rate_hz=25"]
    runtime = InProcess(load_settings(None, [*common, *flashed]), HOME)
    runtime.controller = make_controller(load_settings(None, [*common, *wired]), HOME)
    return runtime


@pytest.fixture
def doctor(cli):
    def run(runtime, *options, answers="y\n"):
        with (
            patch(
                "trundle_host.cli.verbs.doctor.connect",
                lambda _, *a, **k: connect(runtime, *a, **k),
            ),
            patch("sys.stdin", io.StringIO(answers)),
        ):
            return cli("doctor", "--on", "cpython", *options)

    return run


def mends(result):
    return tomllib.loads(result.out.partition("`trundle flash` again:")[2])


@pytest.mark.parametrize("wiring", EVERY_WIRING)
def test_the_printed_lines_are_exactly_what_is_wrong(doctor, wiring):
    runtime = board(wired=overrides(wiring))
    result = doctor(runtime)
    wrong = {key: value for key, value in wiring.items() if value != WIRING[key][0]}
    assert mends(result) == wrong
    assert result.out.count("PROBLEM") == len(wrong)
    assert result.code == bool(wrong)
    core = runtime.loop.core
    assert (core.mode, core.faults, core.at_rest) == (codes.MODE_DRIVE, 0, True)


@pytest.mark.parametrize("wiring", EVERY_WIRING[7::14])
def test_mended_settings_pass_and_needless_ones_are_undone(doctor, wiring):
    runtime = board(overrides(wiring), overrides(wiring))
    assert "All is well" in doctor(runtime).out
    assert runtime.loop.core.config.values() == list(runtime.loop.health.flashed)
    plain = {key: WIRING[key][0] for key, value in wiring.items() if value != WIRING[key][0]}
    assert mends(doctor(board(flashed=overrides(wiring)))) == plain


def test_by_eye(doctor):
    wiring = {"swap_motors": True, "motor_sign_right": -1, "encoder_sign_left": -1}
    result = doctor(board(wired=overrides(wiring)), "--by-eye", answers="y\nwhat\nRB\nlf\n")
    assert mends(result) == wiring and "simulator turns" not in result.out


@pytest.mark.parametrize("answers", ["", "\n", "n\n", "yes please\n"])
def test_nothing_moves_without_a_yes(doctor, answers):
    runtime = board()
    result = doctor(runtime, answers=answers)
    assert runtime.controller.moving_frames == 0
    assert result.code == 0 and "not tried" in result.out and "All is well" not in result.out


@pytest.mark.parametrize(
    "setting", ["robot.counts_per_rev=90", "robot.counter_modulus=1000", "limits.accel_m_s2=0.05"]
)
def test_other_robots_are_well_too(doctor, setting):
    assert "All is well" in doctor(board([setting], [setting])).out


def test_the_history_of_a_fault_is_not_dropped_unasked(doctor):
    runtime = board()
    with connect(runtime) as robot:
        robot.emergency_stop()
    core = runtime.loop.core
    assert "latched faults: emergency_stop" in doctor(runtime, answers="").out
    assert runtime.loop.core is core
    assert "All is well" in doctor(runtime, answers="\ny\n").out


ROBOCLAW = ["motor.driver=roboclaw"]


def test_a_roboclaw_without_a_speed_loop(doctor):
    runtime = board(ROBOCLAW, ROBOCLAW)
    runtime.controller.loops[1].top_counts_s = 0
    result = doctor(runtime)
    assert result.code == 1 and "speed loop is not set up" in result.out
    assert runtime.controller.moving_frames == 0


def test_a_roboclaw_that_is_slower_than_the_limits(doctor):
    def verdict(*settings):
        runtime = board([*ROBOCLAW, *settings], ROBOCLAW)
        runtime.controller.loops[0].top_counts_s = 10_000  # 0.767 m/s
        return doctor(runtime)

    assert "wheel_speed_m_s = 0.766" in verdict().out
    assert verdict("limits.wheel_speed_m_s=0.766").code == 0


def test_the_wrong_driver_is_a_silent_controller(doctor):
    result = doctor(board(ROBOCLAW))
    assert result.code == 1 and "controller does not answer" in result.out


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        (lambda b: setattr(b.controller.robot.right, "frozen", True), "right wheel was turned"),
        (lambda b: setattr(b.controller.robot.left, "motor_sign", 0), "output 1 was driven"),
        (lambda b: setattr(b.controller.robot.left, "motor_sign", 4), "counts when told"),
        (lambda b: setattr(b.controller, "status", 0x4000), "error bits 0x4000"),
        (lambda b: setattr(b, "pins", codes.EMERGENCY_PIN), "emergency stop input is open"),
        (lambda b: setattr(b, "pins", codes.PROTECTIVE_PIN), "protective stop input is open"),
        (lambda b: (setattr(b, "config_file", b"junk"), b.reset()), "configuration is damaged"),
    ],
)
def test_other_troubles_are_named(doctor, trouble, words):
    runtime = board()
    trouble(runtime)
    result = doctor(runtime)
    assert result.code == 1 and words in result.out
    assert result.out.count("PROBLEM") == 1
