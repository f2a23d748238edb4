"""Cases that a controller meets in use, on the default robot with one flaw at a time."""

import math

import numpy as np
import pytest

from support import judge
from support.rig import Rig, nodes_of
from trundle import codes
from trundle_host.analysis.trial import drive
from trundle_host.client import Node, connect
from trundle_host.errors import TrundleError
from trundle_host.model.route import ORIGIN
from trundle_host.settings import load_settings
from trundle_host.sim import SimulatedRobot, controller_for, make_robot
from trundle_host.wire.words import pose_words

pytestmark = pytest.mark.compiled_tick

LINE = [(0, 0), (5, 0)]
LARGE_COUNTS = ("sim.diameter_left_m=0.0971", "sim.diameter_right_m=0.0971")  # 3% too many


def trial_of(points, *settings, seconds=60):
    settings = load_settings(None, settings)
    return drive(nodes_of(points), settings, ORIGIN, round(seconds * settings.loop.rate_hz))


@pytest.fixture
def sim(cli, tmp_path):
    """`trundle sim`, which leaves its log in run.mcap."""

    def run(points, *settings):
        route = tmp_path / "route.csv"
        route.write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in points))
        options = (f"--set={each}" for each in settings)
        return cli("sim", route, "-o", tmp_path / "run.mcap", "--on=cpython", *options)

    return run


@pytest.mark.parametrize("seed", range(5))
def test_noisy_fixes_cost_little_time(seed):
    noise = ("sim.fix_rate_hz=5", "sim.fix_sigma_m=0.02", f"sim.seed={seed}")
    trial = trial_of(LINE, *noise)
    assert trial.arrived
    assert trial.track.t_s[-1] <= 1.1 * 7.4
    assert [event.words["warning"] for event in trial.events if event.name == "drift"] == [0, 0]


def test_a_second_very_late_source_of_fixes_does_no_harm():
    def worst_error_m(*delays_ticks):
        settings = load_settings(None, LARGE_COUNTS)
        robot, truths = SimulatedRobot(settings, ORIGIN), []

        def send_fixes(direct):
            truths.append((robot.time_us, *pose_words(robot.pose, (0, 0))))
            for phase, delay in enumerate(delays_ticks):
                if len(truths) > delay and len(truths) % 20 == 10 * phase:
                    direct.waiting.append([codes.FIX, *truths[-delay], codes.UNSET])

        trial = drive(nodes_of([(0, 0), (10, 0)]), settings, ORIGIN, 3000, robot, send_fixes)
        assert trial.arrived
        return np.hypot(*(trial.estimate - trial.track.pose)[:, :2].T).max()

    assert worst_error_m(4, 200) <= 1.2 * worst_error_m(4) < 0.02


@pytest.mark.parametrize("rate_hz", [5, 10, 20])
def test_wheels_that_lose_all_grip_raise_slip_within_half_a_metre(rate_hz):
    trial = trial_of(LINE, "sim.slip=1", "sim.slip_from_m=2", f"sim.fix_rate_hz={rate_hz}")
    assert trial.faults == ("slip",)
    assert 2 < trial.ticks.odom_x_um[np.argmax(trial.ticks.faults > 0)] / 1e6 <= 2.5


@pytest.mark.parametrize("band_m_s", [0.01, 0.02, 0.05])
def test_a_drive_that_ignores_slow_speeds_arrives(band_m_s):
    route = [(0, 0), Node(1, 0, stop=True), Node(1, 1, heading_deg=0)]
    trial = trial_of(route, f"sim.dead_band_m_s={band_m_s}")
    assert trial.arrived
    assert trial.track.pose[-1] == pytest.approx((1, 1, 0), abs=0.025)


def test_a_slower_drive_than_stated_is_no_encoder_fault():
    trial = trial_of([(0, 0), Node(1, 0, stop=True), (1, 1)], "sim.wheel_lag_s=0.2")
    assert trial.arrived or trial.faults == ("goal_missed",)
    assert trial_of([Node(0, 0, heading_deg=90)], "sim.wheel_lag_s=0.2").arrived


def test_a_long_lag_that_is_stated_is_followed_closely():
    route = [(0, 0), (3, 0), (3, 3), (6, 3)]
    trial = trial_of(route, "sim.wheel_lag_s=0.4", "robot.motor_lag_s=0.4")
    assert trial.arrived
    assert trial.off_path_m(trial.track.pose).max() <= 0.025


def test_a_very_coarse_heading_arrives_or_is_refused():
    route = [(0, 0), Node(1, 0, stop=True), (0.06, 0.34)]
    try:
        assert trial_of(route, "robot.track_m=0.03", "robot.counts_per_rev=64").arrived
    except TrundleError as refusal:
        assert "robot.counts_per_rev" in str(refusal)


def test_a_robot_that_ends_far_from_its_goal_has_not_arrived(sim):
    """Its brakes are slower than it was told, so it rolls past."""
    late = ("sim.command_delay_s=0.25", "limits.accel_m_s2=2", "limits.brake_m_s2=2")
    result = sim([(0, 0), (2, 0)], *late)
    assert (result.code, "goal_missed" in result.out) == (1, True)
    assert sim([(0, 0), (2, 0)], *late, "goal.tolerance_m=0.5").code == 0


def test_a_jog_keeps_to_its_circle_from_rest_to_rest():
    rig = Rig()
    for tick in range(400):
        rig.tick((codes.JOG, 700_000, 700_000) if tick % 10 == 0 else ())
    rig.wait(3)
    assert rig.core.at_rest
    assert np.max(np.array(rig.rows)[:, 1]) == pytest.approx(0.7)
    assert np.abs(np.abs(judge.track(rig) - 1j) - 1).max() <= 0.025


def test_the_motors_are_told_no_more_than_the_wheel_speed(sim, cli, tmp_path):
    assert sim([(0, 0), (3, 0)], "robot.counts_per_rev=8192", "limits.wheel_speed_m_s=1").code == 0
    assert cli("check", tmp_path / "run.mcap").code == 0


def test_a_slow_loop_with_a_controllers_counts_arrives(sim):
    assert (
        sim([(0, 0), (2, 0), (2, 2)], "loop.rate_hz=20", "motor.counts_from=controller").code == 0
    )


LATE_COUNTS = (
    *("loop.rate_hz=25", "motor.counts_from=controller", "robot.motor_lag_s=0.1"),
    *("limits.accel_m_s2=2", "limits.brake_m_s2=1.5", "limits.lateral_m_s2=1.5"),
)


@pytest.mark.parametrize("last", [(0.6, 0.05), (0.9, 0.52)])
@pytest.mark.parametrize(
    "sensor", [("sim.fix_rate_hz=10", "sim.fix_delay_s=0.1"), ("gyro.driver=mpu6050",)]
)
def test_a_sensor_that_is_ahead_of_a_controllers_counts_does_not_spoil_a_tight_goal(sensor, last):
    settings = load_settings(None, [*LATE_COUNTS, *sensor, "goal.tolerance_m=0.007"])
    body = controller_for(make_robot(settings, ORIGIN), settings)
    with connect("cpython", settings, plant=body) as robot:
        robot.follow([(0, 0), (0.6, 0), last])
        robot.wait(10)
    assert math.dist(body.pose[:2], last) <= 0.007


@pytest.mark.parametrize("goal_deg", [90, -90])
def test_the_heading_error_on_arrival_is_the_heading_less_the_goals(goal_deg):
    """Coarse counts leave an error that has a sign."""
    with connect("cpython", load_settings(None, ["robot.counts_per_rev=64"])) as robot:
        robot.follow([Node(0, 0, heading_deg=goal_deg)])
        error_rad = robot.wait().error_rad
        assert abs(error_rad) > 1e-3
        assert robot.state.pose.heading_rad - math.radians(goal_deg) == pytest.approx(
            error_rad, abs=1e-4
        )
