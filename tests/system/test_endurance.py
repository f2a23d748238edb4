"""The whole loop on real MicroPython, heap locked, through every wrap."""

import json
import math
from pathlib import Path

import pytest

from support.scripts import MICROPYTHONS, require
from trundle_host.runtimes.launch import run_source
from trundle_host.settings import load_settings
from trundle_host.settings.sources import config_file

RATE_HZ = 20
SETTINGS = (
    f"loop.rate_hz={RATE_HZ}",
    f"robot.counts_per_rev={math.pi * 0.1 / 4e-6}",  # 4 µm a count, so they wrap every 4.3 km
    "robot.motor_lag_s=0.025",
    "motor.counts_from=controller",
)


def drive(kind, seconds):
    require(kind)
    script = Path(__file__).with_name("scripts").joinpath("day.py").read_text("utf-8")
    arguments = [config_file(load_settings(None, SETTINGS)).hex(), seconds * RATE_HZ]
    source = f"{script}\nimport json\nprint(json.dumps(run({arguments})))"
    day = json.loads(run_source(kind, source, timeout_s=max(seconds, 300)))
    print(day)
    assert day["faults"] == day["lost_ticks"] == 0
    assert day["driven_m"] > 0.85 * seconds
    assert day["passed"] >= 6 * (day["driven_m"] // 162)  # a lap of 160 m, and its slip
    assert day["fixes"] == seconds * RATE_HZ // 4
    assert day["pose_error_um"] < 10_000  # 8 mm slip away between fixes
    assert day["path_error_um"] < 25_000
    assert day["speed_step_um_s"] == 0.5e6 / RATE_HZ
    assert day["turn_step_urad_s"] == 4e6 / RATE_HZ
    return day


def wraps(day):
    return [day[f"{name}_wraps"] for name in ("clock", "counter", "odometry", "stream")]


@pytest.mark.parametrize("kind", MICROPYTHONS)
@pytest.mark.ci
def test_two_minutes_that_start_just_before_every_wrap(kind):
    day = drive(kind, 120)
    assert min(wraps(day)) >= 1
    assert day["requests"] > 256


@pytest.mark.soak
@pytest.mark.parametrize("kind", MICROPYTHONS)
def test_24_hours(kind):
    clock, counter, odometry, _ = wraps(drive(kind, 24 * 3600))
    assert (clock, odometry) == (81, 2)
    assert counter >= 18
