"""The wheel loop on simulated DC motors: how well it drives, and how it fails."""

import math

import numpy as np
import pytest

from support.bare_motors import ROBOTS, ROUTE, built, hard_case, tuned
from support.rig import reverse_encoder
from support.scripts import require
from trundle.codes import FULL_DUTY
from trundle_host.analysis.trial import drive
from trundle_host.client import Node, Pose, connect
from trundle_host.errors import TrundleError
from trundle_host.runtimes.cpython import InProcess
from trundle_host.settings import Settings, load_settings
from trundle_host.sim import make_robot

pytestmark = pytest.mark.compiled_tick

START = Pose(0, 0, 0)
CORNER = [Node(0, 0), Node(0.4, 0), Node(0.4, 0.3)]


def soak(*values):
    return pytest.param(*values, marks=pytest.mark.soak)


def ticks(robot, seconds):
    """The states of so long a time."""
    found, until_s = [], robot.now() + seconds
    for state in robot.states():
        found.append(state)
        if state.time_s >= until_s:
            return found


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("name", [*list(ROBOTS)[::2], *map(soak, list(ROBOTS)[1::2])])
def test_each_robot_keeps_to_its_path_and_reaches_the_true_goal(name, hard):
    trial = drive(ROUTE, tuned(name, *hard * hard_case(name)), START, 5000)
    assert trial.arrived
    assert trial.off_path_m(trial.estimate).max() < 0.005
    assert math.dist(trial.track.pose[-1, :2], (ROUTE[-1].x, ROUTE[-1].y)) < 0.005


def test_limits_beyond_the_motors_slow_the_robot_along_its_path():
    eager = "limits.speed_m_s=2", "limits.accel_m_s2=2", "limits.brake_m_s2=1.5"
    trial = drive(ROUTE, tuned("rover", *hard_case("rover"), *eager), START, 5000)
    assert trial.arrived
    assert 0.4 < trial.track.v_m_s.max() < 0.6
    assert trial.off_path_m(trial.estimate).max() < 0.005


@pytest.mark.parametrize("name", ["xrp", soak("wheelchair")])
def test_at_rest_the_motors_are_off_and_nothing_hunts(name):
    with connect("cpython", tuned(name, *hard_case(name))) as robot:
        robot.follow(CORNER)
        robot.wait()
        robot.sleep(0.5)
        states = ticks(robot, 3)
    assert {state.motor_outputs for state in states} == {(0, 0)}
    assert len({state.counts for state in states}) == 1


def test_an_untuned_robot_names_the_command():
    with connect("cpython", load_settings(None, built("xrp"))) as robot:
        for move in (lambda: robot.follow(CORNER), lambda: robot.jog(0.1, 0)):
            with pytest.raises(TrundleError, match="trundle tune"):
                move()
        assert {state.motor_outputs for state in ticks(robot, 0.3)} == {(0, 0)}


def test_speeds_are_never_sent_to_a_bridge_nor_duties_to_a_controller():
    for flashed, given in ((tuned("xrp"), Settings()), (Settings(), tuned("xrp"))):
        with pytest.raises(TrundleError, match=r"motor\.driver"):
            connect(InProcess(flashed, START), given)
    with connect("cpython") as robot, pytest.raises(TrundleError, match="bare motors"):
        robot.tune()


@pytest.mark.parametrize("name", ["xrp", soak("wheelchair")])
@pytest.mark.parametrize(
    ("harm", "fault"),
    [
        (lambda wheel: setattr(wheel, "frozen", True), "encoder_frozen"),
        (lambda wheel: setattr(wheel, "forced_m_s", 0.0), "encoder_frozen"),
        (reverse_encoder, "encoder_reversed"),
    ],
)
def test_a_wheel_that_does_not_answer_is_not_given_full_duty_for_long(name, harm, fault):
    with connect("cpython", tuned(name, "limits.speed_m_s=0.25")) as robot:
        robot.follow([Node(0, 0), Node(5, 0)])
        robot.sleep(1)
        harm(robot.runtime.controller.robot.left)
        states = ticks(robot, 2)
    assert states[-1].faults[0] == fault
    assert sum(abs(state.motor_outputs[0]) > 0.9 * FULL_DUTY for state in states) <= 30
    assert states[-1].motor_outputs == (0, 0)


def test_after_a_very_late_tick_the_robot_stops_and_does_not_drive_back():
    with connect("cpython", tuned("rover", "limits.accel_m_s2=2", "limits.brake_m_s2=2")) as robot:
        robot.follow([Node(0, 0), Node(5, 0)])
        while robot.state.v_m_s < 0.15:
            robot.sleep(0.01)
        robot.runtime.period_us = 240_000
        robot.sleep(0.01)
        robot.runtime.period_us = 10_000
        places_m = [state.pose.x_m for state in ticks(robot, 1)]
        assert robot.state.faults == ("overrun",)
    assert places_m[-1] > max(places_m) - 0.005


def test_encoders_that_die_in_a_stop_do_not_speed_the_robot_up():
    with connect("cpython", tuned("rover")) as robot:
        robot.follow([Node(0, 0), Node(5, 0)])
        robot.sleep(0.6)
        robot.protective_stop()
        body = robot.runtime.controller.robot
        body.left.frozen = body.right.frozen = True
        before_m_s, speeds_m_s = body.v_m_s, []
        for _ in range(60):
            robot.sleep(0.01)
            speeds_m_s.append(body.v_m_s)
    assert max(speeds_m_s) < before_m_s + 0.02 and abs(speeds_m_s[-1]) < 0.02


@pytest.mark.parametrize("push_s", [0.08, 1])
def test_a_wheel_that_is_forced_away_is_a_fault_and_is_then_let_go(push_s):
    with connect("cpython", tuned("xrp")) as robot:
        robot.sleep(0.3)
        wheel = robot.runtime.controller.robot.right
        wheel.forced_m_s = 0.2
        assert min(state.motor_outputs[1] for state in ticks(robot, push_s)) < -FULL_DUTY / 2
        wheel.forced_m_s = 0.0
        robot.sleep(0.4)
        assert (robot.state.faults, robot.state.motor_outputs) == (("uncommanded_motion",), (0, 0))


@pytest.mark.parametrize("stop", ["emergency_stop", "protective_stop", "pause", "cancel", None])
def test_direct_duties_end_as_a_jog_does(stop):
    with connect("cpython", load_settings(None, built("rover"))) as robot:
        robot.jog_duties(0.4, -0.3)
        assert robot.state.motor_outputs == (4000, -3000)
        getattr(robot, stop)() if stop else robot.sleep(0.3)
        assert {state.motor_outputs for state in ticks(robot, 1)} == {(0, 0)}
        assert set(robot.state.faults) <= {stop}


class Cart:
    """A user's plant: first-order motors with no stiction, and a body that couples them."""

    pose, yaw_rate_rad_s = (0.0, 0.0, 0.0), 0.0

    def __init__(self):
        self.speeds, self.travels = np.zeros(2), np.zeros(2)
        self.inverse = np.linalg.inv([[0.12, 0.03], [0.03, 0.12]])

    def drive(self, left_duty, right_duty, dt_us):
        dt_s, (x, y, heading) = dt_us / 1e6 / 5, self.pose
        for _ in range(5):
            spare = np.array([left_duty, right_duty]) - 1.2 * self.speeds
            self.speeds += self.inverse @ (spare - 0.1 * np.tanh(self.speeds / 0.01)) * dt_s
            self.travels += self.speeds * dt_s
            heading += (self.speeds[1] - self.speeds[0]) / 0.3 * dt_s
            x += self.speeds.mean() * dt_s * math.cos(heading)
            y += self.speeds.mean() * dt_s * math.sin(heading)
        self.pose = x, y, heading
        return tuple(np.floor(self.travels * 4096 / (math.pi * 0.1)))


def test_tuning_finds_the_model_of_a_users_plant_and_then_drives_it(tmp_path, cli):
    plant, settings = Cart(), load_settings(None, ["motor.driver=pwm"])
    with connect("cpython", settings, plant=plant, log=tmp_path / "tune.mcap") as robot:
        found = robot.tune()
        assert math.hypot(*plant.pose[:2]) < 1
        robot.follow([Node(*robot.state.pose[:2]), Node(1, 0)])
        robot.wait()
    assert math.dist(plant.pose[:2], (1, 0)) < 0.005
    for name, value in {"ks_left": 0.1, "kv_right": 1.2, "ka_left": 0.12, "kx": 0.03}.items():
        assert found[f"pwm.{name}"] == pytest.approx(value, rel=0.05)
    for log in tmp_path.glob("*.mcap"):
        assert cli("replay", log, "--on", "cpython").code == 0


def lift(body):
    body.left.grip = body.right.grip = 0


@pytest.mark.parametrize(
    ("name", "gyro", "at_s", "harm", "cause"),
    [
        ("xrp", "none", 0, lambda robot, body: lift(body), "lifted"),
        soak("wheelchair", "none", 0, lambda robot, body: lift(body), "lifted"),
        soak("rover", "mpu6050", 0, lambda robot, body: lift(body), "lifted"),
        ("rover", "none", 6, lambda robot, body: lift(body), "lifted"),
        ("xrp", "none", 0, lambda robot, body: setattr(body.left, "forced_m_s", 0), "blocked"),
        ("rover", "none", 4, lambda robot, body: setattr(body.right, "forced_m_s", 0), "blocked"),
        ("rover", "none", 0, lambda robot, body: reverse_encoder(body.left), "doctor"),
        ("rover", "none", 3, lambda robot, body: robot.pause(), "interrupted by a stop"),
        ("rover", "none", 3, lambda robot, body: robot.emergency_stop(), "emergency_stop"),
    ],
)
def test_a_spoilt_tuning_stops_the_motors_and_names_the_cause(name, gyro, at_s, harm, cause):
    with connect("cpython", load_settings(None, [*built(name), f"gyro.driver={gyro}"])) as robot:
        jog_duties, due = robot.jog_duties, [harm]

        def harmed(left, right):
            jog_duties(left, right)
            if due and robot.now() >= at_s:
                due.pop()(robot, robot.runtime.controller.robot)

        robot.jog_duties = harmed
        with pytest.raises(TrundleError, match=cause):
            robot.tune()
        assert robot.state.motor_outputs == (0, 0)


def test_ctrl_c_in_a_tuning_stops_the_motors():
    with connect("cpython", load_settings(None, built("rover"))) as robot:
        jog_duties = robot.jog_duties

        def interrupted(left, right):
            jog_duties(left, right)
            if left > 0.2:
                raise KeyboardInterrupt

        robot.jog_duties = interrupted
        with pytest.raises(KeyboardInterrupt):
            robot.tune()
        assert robot.state.motor_outputs == (0, 0)


@pytest.mark.parametrize("on", [soak("unix"), "wasm", soak("native")])
def test_the_duties_replay_identically(on, tmp_path, cli):
    if on != "native":
        require(on)
    with connect(on, tuned("xrp", *hard_case("xrp")), log=tmp_path / "run.mcap") as robot:
        robot.follow(CORNER)
        assert robot.wait()
    assert cli("replay", tmp_path / "run.mcap", "--on", "cpython").code == 0
    assert cli("check", tmp_path / "run.mcap").code == 0


@pytest.mark.parametrize("rate_hz", [20, soak(1000)])
@pytest.mark.parametrize("model", [(0.6, 50, 10, 0), (0, 0.02, 10, -10), (0, 0.02, 0, 10)])
def test_the_ends_of_the_models_ranges_allocate_nothing_on_31_bits(model, rate_hz):
    require("wasm")
    ks, kv, ka, kx = model
    values = {"ks": ks, "kv": kv, "ka": ka}
    lines = [f"pwm.{key}_{side}={values[key]}" for key in values for side in ("left", "right")]
    fast = "limits.speed_m_s=3", "limits.wheel_speed_m_s=6", "limits.accel_m_s2=50"
    others = f"pwm.kx={kx}", f"loop.rate_hz={rate_hz}", "robot.motor_lag_s=0", "motor.driver=pwm"
    with connect("wasm", load_settings(None, [*lines, *fast, *others])) as robot:
        robot.runtime.controller.robot.left.forced_m_s = -3
        robot.jog(3, 0)
        assert any(state.motor_outputs != (0, 0) for state in ticks(robot, 0.15))


def test_the_simulated_motor_has_stiction_and_its_free_speed():
    settings = load_settings(None, [*built("xrp"), "sim.motor_mismatch=0", "sim.battery_ohm=0"])
    for duty, speed_m_s in ((0.24, 0), (1, 0.44 * (0.98 - 0.15))):
        robot = make_robot(settings, START)
        robot.command(duty * FULL_DUTY, duty * FULL_DUTY)
        robot.advance(1_000_000)
        assert robot.v_m_s == pytest.approx(speed_m_s, rel=0.03)
