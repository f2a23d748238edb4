"""The endurance run, compiled together with the loop, so that days take seconds."""

import importlib
from dataclasses import replace
from operator import sub
from pathlib import Path

import pytest

from trundle import setup
from trundle.compat import micropython
from trundle.estimate.covariance import CALIBRATION_ONE
from trundle.loop import Loop
from trundle.loop_stages import LoopStages
from trundle_host.board.compiler import firmware
from trundle_host.board.compiler.build import HOST, compile_source
from trundle_host.board.compiler.host import load
from trundle_host.settings import load_settings
from trundle_host.settings.sources import config_file

RATE_HZ = 20
HOURS = 7 * 24
SETTINGS = (
    f"loop.rate_hz={RATE_HZ}",
    "robot.counts_per_rev=78539.816",  # 4 µm a count
    "robot.motor_lag_s=0.025",
    "motor.counts_from=controller",
    "gyro.driver=bno085",
)


def nothing():
    pass


# The interpreter would hand back objects that compiled code can call only through it.


def open_io(board):
    return board


def open_motor(board, file):
    return board.open_motor(0)


def open_gyro(board, number):
    return board.open_gyro(None)


def learnt_ppm(day):
    """By how much the filter takes each wheel to be larger than its setting."""
    calibration = day.loop.core.estimator.fusion.filter.calibration
    scale, turn_per_metre = (calibration[at] / CALIBRATION_ONE for at in range(2))
    unequal = turn_per_metre * day.config.track_um / 1e6 / 2
    return 1e6 * (scale - unequal), 1e6 * (scale + unequal)


def drive_on_wearing_tyres(day):
    """Both are of the wrong size, and wear unequally. Returns the filter's worst hourly error."""
    robot, worst_ppm = day.robot, 0
    robot.slips, robot.noise = False, 10_000
    for hour in range(HOURS):
        true_ppm = 10_000 - 6000 * hour // HOURS, -5000 - 3000 * hour // HOURS
        robot.left_ppm, robot.right_ppm = true_ppm
        day.last(3600 * RATE_HZ)
        worst_ppm = max(worst_ppm, *map(abs, map(sub, learnt_ppm(day), true_ppm)))
    return worst_ppm


def assert_undisturbed(day):
    week, seconds = importlib.import_module("day").summary(day), 3600 * HOURS
    print(week)
    assert week["faults"] == week["lost_ticks"] == 0
    assert week["driven_m"] > 0.8 * seconds
    assert week["passed"] >= 6 * (week["driven_m"] // 163)
    assert week["fixes"] > 0.99 * seconds * RATE_HZ / 4
    assert max(week["pose_error_um"], week["path_error_um"]) < 100_000
    return week


@pytest.mark.soak
def test_seven_days_with_a_gyro_and_the_filter_and_overflow_trapped(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "system/scripts")
    monkeypatch.chdir(tmp_path)
    script = importlib.import_module("day")
    Path("trundle.cfg").write_bytes(config_file(load_settings(None, SETTINGS)))
    tick = firmware.source(firmware.Options("trundle", trap_overflow=True))
    stand_ins = {
        Loop: LoopStages,
        setup.open_io: open_io,
        setup.open_motor: open_motor,
        setup.open_gyro: open_gyro,
        micropython.heap_lock: nothing,
        micropython.heap_unlock: nothing,
    }
    source = replace(
        tick,
        root=script.Day,
        methods=["last"],
        compiled=(*tick.compiled, "day", __name__),
        substitutes=tick.substitutes | stand_ins,
    )
    compiled = load(compile_source(source, HOST))

    minutes = [script.Day(), compiled()]
    for day in minutes:
        day.last(120 * RATE_HZ)
    assert script.summary(minutes[0]) == script.summary(minutes[1])

    worst_ppm = drive_on_wearing_tyres(day := compiled())
    print(f"The learnt wheel sizes were at most {worst_ppm:.0f} ppm off.")
    assert_undisturbed(day)
    assert worst_ppm < 1000

    # Only wheels that slip take the odometry frame round its wrap, and they have no true size.
    day = compiled()
    day.last(3600 * HOURS * RATE_HZ)
    week = assert_undisturbed(day)
    assert week["clock_wraps"] == 564 and min(week["odometry_wraps"], week["counter_wraps"]) > 5
