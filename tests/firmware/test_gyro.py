"""The gyro gives the heading, unless it cannot be believed."""

import math
from functools import partial

import numpy as np
import pytest

from trundle import codes
from trundle_host.analysis.trial import drive
from trundle_host.model.route import ORIGIN, Node
from trundle_host.settings import load_settings
from trundle_host.sim import SimulatedRobot

pytestmark = pytest.mark.compiled_tick

BEND = [Node(0, 0), Node(3, 0), Node(3, 3)]


def driven(*overrides, nodes=BEND, on_tick=None):
    settings = load_settings(None, ["gyro.driver=mpu6050", *overrides])
    robot = SimulatedRobot(settings, ORIGIN)
    trial = drive(nodes, settings, ORIGIN, 4000, robot, on_tick and partial(on_tick, robot))
    return trial, np.bitwise_or.reduce(trial.ticks.warnings), trial.off_path_m(trial.track.pose)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("nodes", [BEND, [Node(0, 0), Node(8, 0)]])
def test_it_holds_a_robot_with_unequal_wheels_to_its_course(sign, nodes):
    _, _, without_m = driven("gyro.driver=none", "sim.diameter_left_m=0.101", nodes=nodes)
    trial, warnings, off_m = driven(f"gyro.sign={sign}", "sim.diameter_left_m=0.101", nodes=nodes)
    assert (trial.arrived, warnings) == (True, 0)
    assert off_m.max() < 0.05 < 0.2 < without_m.max()


@pytest.mark.parametrize("bias_dps", [1, -15])
def test_its_bias_is_learnt_in_the_moments_before_the_start(bias_dps):
    trial, _, off_m = driven(f"sim.gyro_bias_dps={bias_dps}")
    assert trial.arrived
    assert off_m.max() < 0.01


def test_the_heading_stands_still_with_the_robot_and_a_small_bias_is_learnt():
    def pause(robot, direct):
        direct.waiting += {20: [[codes.PAUSE]], 800: [[codes.RESUME]]}.get(robot.time_us / 1e4, [])

    errors = "sim.gyro_bias_dps=0.1", "sim.gyro_noise_dps_rthz=0.005"
    trial, _, off_m = driven(*errors, nodes=[Node(0, 0), Node(8, 0)], on_tick=pause)
    assert np.ptp(trial.ticks.heading_urad[200:700]) == 0
    assert off_m.max() < 0.02


def test_the_robot_rests_a_second_by_itself_to_learn_a_small_bias():
    errors = "sim.gyro_bias_dps=0.1", "sim.gyro_noise_dps_rthz=0.005"
    trial, _, off_m = driven(*errors, nodes=[Node(0, 0), Node(8, 0)])
    assert trial.track.t_s[np.argmax(trial.ticks.v_um_s > 0)] == pytest.approx(1, abs=0.05)
    assert off_m.max() < 0.02


@pytest.mark.parametrize("reason", ["sim.fix_rate_hz=10", "sim.gyro_silent_from_s=0"])
def test_it_does_not_wait_where_that_would_gain_nothing(reason):
    trial, _, _ = driven(reason, nodes=[Node(0, 0), Node(0.2, 0)])
    assert trial.track.t_s[np.argmax(trial.ticks.v_um_s > 0)] < 0.25


@pytest.mark.parametrize(
    ("overrides", "warning"),
    [
        (["sim.gyro_silent_from_s=0"], codes.WARNING_GYRO_SILENT),
        (["sim.gyro_silent_from_s=4"], codes.WARNING_GYRO_SILENT),
        (["sim.gyro_scale_error=-1"], codes.WARNING_GYRO_SILENT),
        (["sim.gyro_range_dps=20"], codes.WARNING_GYRO_SATURATED),
        (["sim.gyro_reversed=true"], codes.WARNING_GYRO_REVERSED),
        (["sim.gyro_reversed=true", "robot.counts_per_rev=360"], codes.WARNING_GYRO_REVERSED),
    ],
)
def test_one_that_fails_is_reported_and_does_not_steer(overrides, warning):
    trial, warnings, off_m = driven(*overrides)
    assert trial.arrived
    assert warnings & warning
    assert off_m.max() < 0.02


def test_a_wheel_that_slips_for_a_moment_is_reported_and_turns_nothing():
    def puddle(robot, _):
        robot.left.grip = 0.6 if 1.0 < robot.y_m < 1.2 else 1

    trial, warnings, off_m = driven(on_tick=puddle)
    assert (trial.arrived, warnings) == (True, codes.WARNING_WHEEL_SLIP)
    assert trial.track.pose[-1, 2] == pytest.approx(math.pi / 2, abs=0.01)
    assert off_m.max() < 0.08


def test_wheels_that_spin_in_a_turn_raise_a_fault():
    def wedged(robot, _):
        robot.left.grip = robot.right.grip = float(robot.heading_rad < 1)

    trial, _, _ = driven(nodes=[Node(0, 0), Node(1, 0, heading_deg=170)], on_tick=wedged)
    assert trial.faults == ("slip",)
