"""The compiled tick inside stock MicroPython. These take minutes, and need TRUNDLE_PICO_IMAGE."""

import pytest

from trundle_host.client import Pose, connect
from trundle_host.runtimes.pico_emu import PicoEmu
from trundle_host.settings import Settings

pytestmark = [pytest.mark.soak, pytest.mark.usefixtures("pico_image")]

HOME = Pose(0, 0, 0)


def test_the_queries_that_call_back_into_python():
    robot = connect(PicoEmu(Settings(), HOME), start=HOME)
    lift = robot.history.track("lift", capacity=8)
    start_s = robot.now()
    robot.jog(0.2, 0)
    for step in range(3):
        lift.push(robot.now(), (0, 0, step / 10), euler_rad=(0, 0, 0))
        robot.sleep(0.05)
    assert len(lift) == 3 and lift.latest().position_m == (0, 0, 0.2)
    assert robot.history.at(start_s + 0.1).position_m[0] > 0
    assert robot.health.overruns == 0


PROGRAM = """
import gc
gc.threshold(16384)
from trundle.poses.pose import Pose
from trundle.program import Robot
from trundle_board import Board

try:
    with Robot(Board()) as robot:
        robot.set_pose(0, 0, 0)
        robot.drive([(0, 0), (0.03, 0)])
        history, pose = robot.core.estimator.history, Pose()
        print(history.latest(pose), round(pose.x_um / 5000))
        history.newest = 1_000_000
        robot.drive([(0.03, 0), (1, 0)])
except IndexError as error:
    print(error)
"""


def test_a_program_drives_reads_the_history_and_meets_a_failed_check():
    runtime = PicoEmu(Settings(), HOME)
    found, failure = runtime.pico.execute(PROGRAM).splitlines()[-2:]
    assert found == "0 6"
    assert failure.startswith("trundle/") and "index out of range" in failure
    assert runtime.controller.moving_frames > 40  # half a second at the full 100 Hz
    assert runtime.controller.speeds == (0, 0)
    assert runtime.pico.chip.resets == 0
