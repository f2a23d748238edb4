"""Each `[sim]` option does what it says, judged by its formula. Some go through the whole stack."""

import math
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from support.links import whole
from support.scripts import require
from trundle import codes
from trundle_host.client import Pose, connect
from trundle_host.errors import TrundleError
from trundle_host.settings import load_settings
from trundle_host.sim import SimulatedRobot
from trundle_host.sim.gyro import SimulatedGyro
from trundle_host.sim.localiser import SimulatedLocaliser

COUNT_M = math.pi * 0.1 / 4096


def settings_of(**sim):
    return load_settings(None, [f"sim.{key}={value}" for key, value in sim.items()])


def step_response(speed_m_s, seconds=3, heading_rad=0, **sim):
    """The robot, and its wheels' speed every 10 ms."""
    robot = SimulatedRobot(settings_of(command_delay_s=0, **sim), Pose(0, 0, heading_rad))
    robot.command(speed_m_s / COUNT_M, speed_m_s / COUNT_M)
    speeds = []
    for _ in range(100 * seconds):
        robot.advance(10_000)
        speeds.append(robot.v_m_s)
    return robot, np.array(speeds)


@pytest.fixture
def sim(cli, tmp_path):
    """`trundle sim` along 1 m. Returns the whole log."""

    def run(*settings, on="cpython", start_m=0):
        route, log = tmp_path / "route.csv", tmp_path / "run.mcap"
        route.write_text(f"x,y\n{start_m},0\n{start_m + 1},0\n")
        result = cli("sim", route, "-o", log, "--on", on, *(f"--set={each}" for each in settings))
        assert result.code == 0, result
        return whole(log)

    return run


def test_a_second_order_drive_answers_a_step_as_its_transfer_function_does():
    from scipy.signal import step  # Every worker would spend half a second on this import.

    lag_s, integral_s = 0.05, 0.1
    _, speeds = step_response(1, wheel_lag_s=lag_s, wheel_integral_s=integral_s)
    loop = [integral_s, 1], [lag_s * integral_s, integral_s, 1]
    assert speeds == pytest.approx(step(loop, T=np.arange(301) / 100)[1][1:], abs=0.01)
    assert speeds.max() > 1.15


@pytest.mark.parametrize(
    ("option", "asked_m_s", "speed_m_s"),
    [
        ("dead_band_m_s", 0.019, 0),
        ("dead_band_m_s", -0.021, -0.021),
        ("speed_step_m_s", 0.049, 0.04),
        ("speed_step_m_s", -0.051, -0.06),
    ],
)
def test_a_drive_ignores_slow_speeds_or_rounds_them(option, asked_m_s, speed_m_s):
    assert step_response(asked_m_s, **{option: 0.02})[1][-1] == pytest.approx(speed_m_s)


def test_slip_costs_its_share_while_it_lasts():
    robot, _ = step_response(1, wheel_lag_s=0, slip=0.4, slip_from_m=1, slip_for_m=0.5)
    assert (robot.counts[0] * COUNT_M, robot.x_m) == pytest.approx((3, 2.8), abs=0.005)


@pytest.mark.parametrize("side", [1, -1])
def test_a_wall_stops_the_footprint_and_not_the_wheels(side):
    robot, _ = step_response(side, wall_x_m=side)
    assert robot.x_m == pytest.approx(0.8 * side, abs=0.011)
    assert robot.counts[0] * COUNT_M * side > 2.9


def test_the_gyro_has_its_bias_scale_and_noise_density():
    errors = {"gyro_bias_dps": 0.5, "gyro_scale_error": 0.02, "gyro_noise_dps_rthz": 0.01}
    gyro, rates_dps = SimulatedGyro(settings_of(**errors)), []
    for _ in range(4000):
        gyro.advance(math.radians(100), 10_000)
        rates_dps.append(math.degrees(gyro.rate_rad_s))
    assert np.mean(rates_dps) == pytest.approx(102.5, abs=0.01)
    assert np.std(rates_dps) == pytest.approx(0.1, rel=0.05)


def test_the_localiser_has_its_rate_delay_noise_and_jumps():
    def errors_of(**sim):
        localiser = SimulatedLocaliser(settings_of(fix_rate_hz=10, fix_delay_s=0.2, **sim))
        times_us = range(0, 1_000_000_000, 100_000)
        fixes = [
            (t_us, fix) for t_us in times_us if (fix := localiser.observe(t_us, Pose(0, 0, 0)))
        ]
        assert {t_us - fix.time_us for t_us, fix in fixes} == {200_000}
        assert len(fixes) == len(times_us) - 3
        return np.array([fix.pose for _, fix in fixes])

    noise = errors_of(fix_sigma_m=0.02, fix_sigma_deg=1, fix_correlation_s=1)
    assert noise.std(axis=0) == pytest.approx([0.02, 0.02, math.radians(1)], rel=0.06)
    a_second_apart = np.corrcoef(noise[10:, 0], noise[:-10, 0])[0, 1]
    assert a_second_apart == pytest.approx(0.5 / math.e, abs=0.05)
    jumps_m = np.hypot(*errors_of(fix_jump_m=0.15)[:, :2].T)
    assert set(jumps_m.round(9)) == {0, 0.15}
    assert np.mean(jumps_m > 0) == pytest.approx(0.03, abs=0.01)


@pytest.mark.parametrize(("on", "start_m"), [("cpython", 0), ("cpython", 40_000), ("unix", 0)])
def test_the_localiser_and_the_gyro_reach_the_firmware(sim, on, start_m):
    if on != "cpython":
        require(on)
    sensors = ("sim.fix_rate_hz=5", "sim.fix_delay_s=0.1", "gyro.driver=mpu6050")
    large_wheels = ("sim.diameter_left_m=0.103", "sim.diameter_right_m=0.103")
    run = sim(*sensors, *large_wheels, "sim.gyro_bias_dps=0.01", on=on, start_m=start_m)
    fixes = [command for command in run.commands if command.code == codes.FIX]
    ages_us = [run.ticks["now_us"][fix.tick] - fix.words["stamp_us"] for fix in fixes]
    assert len(fixes) == pytest.approx(5 * np.ptp(run.t_s), abs=2)
    assert set(ages_us) <= {110_000, 120_000}
    assert run.ticks["x_um"][-1] / 1e6 == pytest.approx(run.truth[-1, 0], abs=0.008)  # not 0.03
    assert (run.ticks["flags"] & codes.GYRO_HEARD).all()


@pytest.mark.parametrize(("source", "age_ticks"), [("pins", 0), ("controller", 1)])
def test_a_controllers_counts_are_a_tick_old_as_on_a_board(sim, source, age_ticks):
    lag = f"robot.motor_lag_s={0.06 + age_ticks / 20}"  # as the manual says to set it
    run = sim("loop.rate_hz=20", f"motor.counts_from={source}", lag)
    truth_m = run.truth[: len(run) - age_ticks, 0]
    assert run.ticks["left"][age_ticks:] * COUNT_M == pytest.approx(truth_m, abs=0.001)


def test_the_manuals_rigid_robot_arrives():
    pytest.importorskip("mujoco", reason="MuJoCo is not installed")
    page = (Path(__file__).parents[2] / "docs" / "simulator.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert names["plant"].pose[:2] == pytest.approx((2, 1), abs=0.025)


def test_the_manuals_plant_is_driven_recorded_and_feeds_the_gyro(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cart = runpy.run_module("trundle_host.examples.plant", run_name="__main__")["plant"]
    run = whole(tmp_path / "cart.mcap")
    assert cart.pose[:2] == pytest.approx((3, 2), abs=0.01)
    assert run.truth[-1] == pytest.approx(cart.pose, abs=1e-5)
    assert run.ticks["gyro_urad"][-1] / 1e6 == pytest.approx(cart.pose[2], abs=1e-5)
    with pytest.raises(TrundleError, match="cannot drive a plant"):
        connect("pico-emu", plant=cart)
