"""The compiled tick inside stock MicroPython. These take minutes, and need TRUNDLE_PICO_IMAGE."""

import math

import numpy as np
import pytest

from support.links import whole
from trundle_host.analysis.replay.verify import verify
from trundle_host.board.deploy.bundle import COMPILED, bundle, load_board
from trundle_host.client import Node, Pose, connect
from trundle_host.driving.simulation import simulate
from trundle_host.errors import TrundleError
from trundle_host.log import open_log
from trundle_host.runtimes.pico_emu import PicoEmu
from trundle_host.settings import Settings, load_settings
from trundle_host.sim.emulator import find_image

pytestmark = pytest.mark.soak

HOME = Pose(0, 0, 0)
CORNER = [Node(0, 0), Node(0.2, 0, radius_m=0.15), Node(0.2, 0.2)]
BRISK = ["limits.accel_m_s2=1.5", "limits.brake_m_s2=1.5", "limits.lateral_m_s2=1.5"]


@pytest.fixture(autouse=True)
def image():
    try:
        find_image()
    except TrundleError as error:
        pytest.skip(str(error))


def test_a_corner_at_500_hz_with_no_overrun_and_no_hole(tmp_path):
    settings = load_settings(None, [*BRISK, "loop.rate_hz=500", "motor.baud=921600"])
    files = bundle(load_board("pico"), "armv6m", settings)
    assert COMPILED in files
    runtime = PicoEmu(settings, HOME, files)
    runtime.await_firmware()
    log = tmp_path / "run.mcap"
    assert simulate(CORNER, settings, log, on=runtime).arrived
    assert math.dist(runtime.controller.robot.pose[:2], (0.2, 0.2)) < 0.005
    run = whole(log)
    assert np.diff(run.ticks["now_us"]).max() <= 1.5e6 / settings.loop.rate_hz
    assert run.statuses[-1].words["lost_ticks"] == 0
    # The tick before the run may be late: MicroPython takes over 1 ms to receive the settings.
    assert run.statuses[-1].words["overruns"] <= 1
    assert verify(open_log(log), "cpython").identical
    tick_us = run.ticks["tick_us"][2:]  # without the one that built the core
    print(f"{len(tick_us)} ticks: mean {tick_us.mean():.0f} µs, worst {tick_us.max()} µs")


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
    assert failure.startswith("trundle/poses/") and "index out of range" in failure
    assert runtime.controller.moving_frames > 40  # half a second at the full 100 Hz
    assert runtime.controller.speeds == (0, 0)
    assert runtime.pico.chip.resets == 0
