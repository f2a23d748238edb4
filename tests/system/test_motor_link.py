"""The whole firmware in closed loop with each simulated controller, well and unwell."""

import math

import pytest

from support.links import HOME
from support.scripts import require
from trundle_host.analysis.check import check_log
from trundle_host.client import Faulted, Node, connect
from trundle_host.driving.simulation import simulate
from trundle_host.log import open_log
from trundle_host.runtimes import open_runtime
from trundle_host.runtimes.cpython import InProcess
from trundle_host.settings import load_settings
from trundle_host.sim import make_controller

pytestmark = pytest.mark.compiled_tick

CORNER = [Node(0, 0), Node(1, 0), Node(1, 1)]
COUNT_M = math.pi * 0.1 / 4096


@pytest.fixture(params=["trundle", "roboclaw"])
def settings(request):
    return lambda *more: load_settings(None, [f"motor.driver={request.param}", *more])


class Tampered(InProcess):
    """`hear` may change what the controller says."""

    hear = staticmethod(bytes)

    def step(self, now_us, from_host, from_motor):
        return super().step(now_us, from_host, self.hear(from_motor))


def test_a_corner_on_micropython_with_status_and_battery_in_the_log(settings, tmp_path):
    require("unix")
    log = tmp_path / "run.mcap"
    with open_runtime("unix", settings()) as runtime:
        runtime.controller.status, runtime.controller.battery_mv = 0x0008_0000, 22_100
        assert simulate(CORNER, settings(), log, on=runtime).arrived
        assert math.dist(runtime.controller.robot.pose[:2], (1, 1)) < 0.003
    assert check_log(log).passed
    words = [status for chunk in open_log(log).chunks() for status in chunk.statuses][-1].words
    assert (words["motor_status"], words["motor_warnings"], words["battery_mv"]) == (0, 8, 22_100)


@pytest.mark.parametrize(
    "wiring",
    [
        ["robot.counter_modulus=65536"],
        ["robot.counter_modulus=9000", "robot.encoder_sign_left=-1"],
        ["robot.swap_encoders=true", "robot.encoder_sign_right=-1"],
        ["robot.swap_motors=true", "robot.motor_sign_left=-1"],
    ],
)
def test_counters_that_start_anywhere_and_wrap_and_crossed_wires(settings, wiring):
    runtime = InProcess(settings(*wiring), HOME)
    body = runtime.controller.robot
    body.left.sensed_counts, body.right.sensed_counts = 120_000, 118_000
    with connect(runtime) as robot:
        robot.sleep(0.1)
        assert (robot.state.pose, robot.state.v_m_s) == (HOME, 0)
        robot.follow(CORNER)
        assert robot.wait()
    assert math.dist(body.pose[:2], (1, 1)) < 0.003


def fault_of(runtime, trouble):
    with connect(runtime) as robot:
        robot.follow(CORNER)
        robot.sleep(0.6)  # 0.3 m/s
        trouble()
        with pytest.raises(Faulted) as raised:
            robot.wait(1)
        robot.sleep(2)
    assert runtime.controller.speeds == (0, 0)
    return raised.value.faults


def test_an_encoder_that_counts_backwards_is_named(settings):
    runtime = InProcess(settings(), HOME)
    runtime.controller = make_controller(settings("robot.encoder_sign_left=-1"), HOME)
    with connect(runtime) as robot, pytest.raises(Faulted, match="encoder_reversed"):
        robot.follow(CORNER)
        robot.wait(2)


def test_frozen_counts_are_named(settings):
    runtime = InProcess(settings(), HOME)
    body = runtime.controller.robot

    def freeze():
        body.left.frozen = body.right.frozen = True

    assert "encoder_frozen" in fault_of(runtime, freeze)


def test_wheels_that_turn_unasked_are_named(settings):
    runtime = InProcess(settings(), HOME)
    with connect(runtime) as robot:
        body = runtime.controller.robot
        body.left.forced_m_s = body.right.forced_m_s = 0.3
        robot.sleep(0.5)
        assert robot.state.faults == ("uncommanded_motion",)
    assert runtime.controller.moving_frames == 0


def test_a_missed_reply_loses_no_counts(settings):
    runtime = Tampered(settings(), HOME)
    body = runtime.controller.robot
    body.left.sensed_counts = body.right.sensed_counts = 1000
    with connect(runtime) as robot:
        robot.sleep(0.1)
        runtime.hear = lambda reply: b""
        robot.sleep(0.01)
        assert (robot.state.pose, robot.state.motor_heard) == (HOME, False)
        runtime.hear = bytes
        body.left.sensed_counts = body.right.sensed_counts = 1020
        robot.sleep(0.05)
        assert robot.state.pose == pytest.approx((20 * COUNT_M, 0, 0), abs=1e-6)


@pytest.mark.parametrize("hear", [lambda reply: b"", lambda reply: reply[:-1]])
def test_replies_that_stop_or_never_end_stop_the_robot(settings, hear):
    runtime = Tampered(settings(), HOME)
    assert fault_of(runtime, lambda: setattr(runtime, "hear", hear)) == ("motor_silent",)
    assert abs(runtime.controller.robot.v_m_s) < 0.001
    assert runtime.loop.health.overruns == 0


def test_a_restarted_controller_is_no_motion(settings):
    runtime = InProcess(settings(), HOME)
    body = runtime.controller.robot
    body.left.sensed_counts = body.right.sensed_counts = 50_000
    assert "encoder_jump" in fault_of(runtime, runtime.controller.restart)
    assert runtime.loop.core.x_um / 1e6 == pytest.approx(body.x_m, abs=0.01)


def test_one_long_tick_is_counted_and_does_no_harm(settings):
    runtime = InProcess(settings(), HOME)
    with connect(runtime) as robot:
        robot.follow(CORNER)
        robot.sleep(0.5)
        runtime.period_us = 60_000
        robot.sleep(0.01)
        runtime.period_us = 10_000
        assert robot.wait()
        assert robot.health.overruns == 1
    assert math.dist(runtime.controller.robot.pose[:2], (1, 1)) < 0.003
