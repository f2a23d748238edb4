"""Settings for one run that concern the motor link take effect, or are refused."""

import pytest

from support.links import CORNER, HOME
from trundle_host.client import Refused, connect
from trundle_host.runtimes.cpython import InProcess
from trundle_host.settings import load_settings


def flashed(driver, *overrides):
    return InProcess(load_settings(None, [f"motor.driver={driver}", *overrides]), HOME)


@pytest.mark.parametrize(
    ("driver", "armed_s"), [("trundle", 0.05), ("roboclaw", 0.1), ("zlac8015d", 0.05)]
)
def test_the_controller_is_armed_with_the_timeout_of_the_run(driver, armed_s):
    runtime = flashed(driver, "safety.motor_timeout_s=5")
    controller = runtime.controller
    with connect(runtime) as robot:
        robot.sleep(0.2)
    assert controller.timeout_us == 5e6
    with connect(runtime, load_settings(None, ["safety.motor_timeout_s=0.05"])) as robot:
        robot.follow(CORNER)
        robot.sleep(0.5)
        assert controller.timeout_us == armed_s * 1e6 and controller.robot.v_m_s > 0.1
    with connect(runtime) as robot:
        robot.sleep(0.2)
    assert controller.timeout_us == 5e6


@pytest.mark.parametrize(
    ("driver", "baud", "setting", "words"),
    [
        ("trundle", 57_600, "loop.rate_hz=200", "motor.baud is too slow"),
        ("roboclaw", 38_400, "loop.rate_hz=110", "motor.baud is too slow"),
        ("zlac8015d", 115_200, "loop.rate_hz=150", "motor.baud is too slow"),
        ("zlac8015d", 115_200, "safety.motor_timeout_s=0.03", "motor_timeout_s is too short"),
        ("hoverboard", 115_200, "safety.motor_timeout_s=0.03", "motor_timeout_s is too short"),
    ],
)
def test_what_the_flashed_link_cannot_do_is_refused(driver, baud, setting, words):
    runtime = flashed(driver, f"motor.baud={baud}")
    core = runtime.loop.core
    with pytest.raises(Refused, match=words):
        connect(runtime, load_settings(None, [setting]))
    assert runtime.loop.core is core


def test_a_drive_that_takes_rpm_follows_the_counts_of_the_run():
    runtime = flashed("zlac8015d", "robot.counts_per_rev=16384")
    with connect(runtime, load_settings(None, ["robot.counts_per_rev=16000"])) as robot:
        for _ in range(15):
            robot.jog(0.3, 0)
            robot.sleep(0.1)
        assert runtime.controller.robot.v_m_s == pytest.approx(0.3, abs=0.003)
