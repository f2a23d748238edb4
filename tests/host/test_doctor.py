"""`trundle doctor` on robots that are wired wrongly in every way."""

import io
import itertools
import tomllib
from types import SimpleNamespace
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


def quick_or_soak(number):
    """A bit of the number is set for each mistake. Every third wiring mixes them in many ways."""
    is_quick = number.bit_count() <= 1 or number % 3 == 0
    return pytest.param(EVERY_WIRING[number], marks=() if is_quick else pytest.mark.soak)


@pytest.mark.parametrize("wiring", [*map(quick_or_soak, range(len(EVERY_WIRING)))])
def test_the_printed_lines_are_exactly_what_is_wrong(doctor, wiring):
    runtime = board(wired=overrides(wiring))
    result = doctor(runtime)
    wrong = {key: value for key, value in wiring.items() if value != WIRING[key][0]}
    assert mends(result) == wrong
    assert result.out.count("PROBLEM") == len(wrong)
    assert result.code == bool(wrong) and "earlier program" not in result.err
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


ZLAC = ["motor.driver=zlac8015d", "robot.counts_per_rev=16384", "loop.rate_hz=50"]
HOVERBOARD = ["motor.driver=hoverboard", "robot.counts_per_rev=90"]
HOVERBOARD += ["robot.diameter_left_m=0.165", "robot.diameter_right_m=0.165"]


@pytest.mark.parametrize("drive", [ZLAC, HOVERBOARD, [*HOVERBOARD, "loop.rate_hz=200"]])
def test_hub_motors_face_opposite_ways(doctor, drive):
    wiring = {"encoder_sign_right": -1, "motor_sign_right": -1}
    result = doctor(board(drive, [*drive, *overrides(wiring)]))
    assert mends(result) == wiring and result.out.count("PROBLEM") == 2


def test_the_flashed_settings_are_judged_and_not_those_of_the_last_run(doctor):
    wired = [*HOVERBOARD, "robot.motor_sign_left=-1"]
    runtime = board(HOVERBOARD, wired)
    connect(runtime, load_settings(None, [*wired, "loop.rate_hz=200"])).close()
    result = doctor(runtime)
    assert mends(result) == {"motor_sign_left": -1} and result.out.count("PROBLEM") == 1


def test_a_drive_that_holds_its_wheels_is_judged_by_eye(doctor):
    runtime = board(ZLAC, [*ZLAC, "robot.counts_per_rev=4096"])
    runtime._plant, runtime.controller = runtime.controller, None  # as on a port
    result = doctor(runtime, answers="y\nlf\nrf\n")
    assert "holds its wheels" in result.out and "Turn the LEFT" not in result.out
    assert result.out.count("check robot.counts_per_rev") == 2


def deafen(controller):
    controller.receive = lambda data: None


@pytest.mark.parametrize(
    ("drive", "trouble", "words"),
    [
        (ROBOCLAW, lambda c: setattr(c, "knows_timeout", False), "update its firmware"),
        (
            ROBOCLAW,
            lambda c: vars(c.loops[0]).update(top_counts_s=44_000, d=0.25),
            "the factory's gains",
        ),
        (ZLAC, lambda c: setattr(c, "address", 4), "that A goes to A"),
        (ZLAC, lambda c: setattr(c, "stop_input", True), "own emergency stop"),
        (ZLAC, lambda c: setattr(c, "status", 0x0202), "(under-voltage, Hall sensor)"),
        (ZLAC, lambda c: c.registers.pop(0x2000), "refuses its stop-on-silence"),
        (HOVERBOARD, lambda c: setattr(c, "sends_counts", False), "hoverboard-robotics' fork"),
        (HOVERBOARD, deafen, "does not repeat our commands"),
    ],
)
def test_each_controllers_own_troubles_are_named(doctor, drive, trouble, words):
    runtime = board(drive, drive)
    trouble(runtime.controller)
    result = doctor(runtime)
    assert result.code == 1 and words in result.out


def test_a_roboclaw_is_not_driven_if_the_encoders_go_only_to_the_board(doctor):
    runtime = board(ROBOCLAW, ROBOCLAW)
    body = runtime.controller.robot
    pins = SimpleNamespace(left=0, right=0)
    pins.read = lambda: vars(pins).update(left=body.counts[0], right=body.counts[1])
    runtime.board.open_encoders = lambda: pins
    runtime.reset()
    runtime.controller.loops[1].has_encoder = False
    assert "EN1 and EN2" in doctor(runtime).out and runtime.controller.moving_frames == 0
    runtime.controller.loops[1].has_encoder = True
    assert "All is well" in doctor(runtime).out


@pytest.mark.parametrize("flashed", [1, -1])
@pytest.mark.parametrize("mounted", [1, -1])
@pytest.mark.parametrize("name", ["bno085", "mpu6050"])
def test_the_gyros_sign_is_found_in_spite_of_a_bias(doctor, name, mounted, flashed):
    runtime = board([f"gyro.driver={name}", f"gyro.sign={flashed}"], ["robot.swap_motors=true"])
    runtime.gyro.gain, runtime.gyro.bias_rad_s = mounted, -mounted * 1.2  # more than the turn
    gyro = {"gyro": {"sign": mounted}} if mounted != flashed else {}
    assert mends(doctor(runtime)) == {"swap_motors": True, **gyro}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"silent": True}, "the bno085 does not answer; check its power, that its SDA"),
        ({"gain": 0.05}, "it must lie flat"),
        ({"gain": -1}, "in robot.toml, and run `trundle flash` again:\n[gyro]\nsign = -1"),
    ],
)
def test_a_gyros_troubles_are_named(doctor, change, words):
    runtime = board(["gyro.driver=bno085"])
    vars(runtime.gyro).update(change)
    result = doctor(runtime)
    assert words in result.out and result.out.count("PROBLEM") == result.code == 1


@pytest.mark.parametrize("wiring", EVERY_WIRING[5::29])
def test_bare_motors_are_tried_at_a_low_duty_before_they_are_tuned(doctor, wiring):
    runtime = board(["motor.driver=pwm"], ["motor.driver=pwm", *overrides(wiring)])
    body = runtime.controller.robot
    with patch.object(body, "command", wraps=body.command) as command:
        result = doctor(runtime)
    assert mends(result) == {key: value for key, value in wiring.items() if value != WIRING[key][0]}
    assert 0 < max(max(call.args) for call in command.call_args_list) < 0.35 * codes.FULL_DUTY
    assert "trundle tune" in result.out
