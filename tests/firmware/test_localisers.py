"""Whole drives with localisers that are vague, wrong, mounted askew, or more than one."""

import math
import random
from statistics import median

import numpy as np
import pytest

from support.rig import Rig, micro
from trundle import codes
from trundle.codes import UNSET
from trundle.estimate import covariance
from trundle_host.analysis.trial import drive as trial_of
from trundle_host.model.fixes import sigma_m_of
from trundle_host.model.route import ORIGIN, Node
from trundle_host.settings import load_settings

pytestmark = pytest.mark.compiled_tick

AISLE = [(0, 0), (15, 0)]
BENDS = [(0, 0), (3, 0), (3, 3), Node(0, 3, stop=True), (0, 6), (3, 6)]
WRONG_WHEELS = "sim.diameter_left_m=0.101", "sim.diameter_right_m=0.0995", "sim.track_m=0.304"


class Localiser:
    """Its fixes are 0.1 s late. `spoil` changes the true pose before the noise is added."""

    def __init__(self, noise=(0.02, 0.01), stated=None, every_m=None, spoil=None, **options):
        self.noise, self.every_m, self.spoil = noise, every_m, spoil
        self.stated = [micro(each) for each in stated] if stated else [UNSET, UNSET]
        self.source, self.every_ticks = options.get("source", 0), options.get("every_ticks", 10)
        self.has_heading = options.get("has_heading", True)
        self.dice, self.last = random.Random(options.get("seed", 1)), (0, 0)

    def look(self, rig):
        if len(rig.rows) < 10:
            return []
        x_m, y_m, heading_rad = rig.rows[-10][3:6]
        if self.every_m and math.dist((x_m, y_m), self.last) < self.every_m:
            return []
        if not self.every_m and len(rig.rows) % self.every_ticks:
            return []
        self.last = x_m, y_m
        if self.spoil:
            x_m, y_m, heading_rad = self.spoil(x_m, y_m, heading_rad)
        place = (micro(self.dice.gauss(each, self.noise[0])) for each in (x_m, y_m))
        heading_rad = math.remainder(self.dice.gauss(heading_rad, self.noise[1]), math.tau)
        heading = micro(heading_rad) if self.has_heading else UNSET
        return [(codes.FIX, rig.inputs[-10][0], *place, heading, UNSET, *self.stated, self.source)]


def drive(rig, *localisers, each_tick=None):
    """Until the robot has arrived, or a fault has stopped it. Returns the estimate's errors."""
    core, waiting, errors_m = rig.core, [], []
    while not (rig.events["arrived"] or (core.faults and core.at_rest)):
        assert len(rig.rows) < 10_000
        for localiser in localisers:
            waiting += localiser.look(rig)
        if each_tick:
            each_tick(rig)
        rig.tick(waiting.pop(0) if waiting else ())
        errors_m.append(math.dist((core.x_um / 1e6, core.y_um / 1e6), rig.rows[-1][3:5]))
    assert not rig.events["refused"]
    return np.array(errors_m)


def faults(rig):
    return [event.fault for event in rig.events["fault"]]


def aside_m(rig):
    return max(abs(row[4]) for row in rig.rows)


def learnt(rig, state):
    return rig.core.estimator.fusion.learnt(state) / 1e6


@pytest.mark.parametrize("wheel", ["left", "right"])
def test_fixes_that_overstate_their_sigma_still_hold_a_robot_with_a_large_wheel(wheel):
    rig = Rig.driving(AISLE, f"sim.diameter_{wheel}_m=0.101")
    drive(rig, Localiser(stated=(0.15, 0.15), every_m=0.25))
    print(aside_m(rig))
    assert not faults(rig)
    assert aside_m(rig) < 0.15


def test_fixes_that_say_next_to_nothing_do_not_keep_the_robot_from_being_lost():
    rig = Rig.driving(AISLE, "sim.diameter_left_m=0.1005")
    drive(rig, Localiser(stated=(9.9, 3), every_m=0.25))
    assert faults(rig) == [codes.FAULT_POSITION_LOST]
    assert rig.robot.x_m < 7


def test_the_robot_is_lost_when_its_sigma_passes_the_limit_and_until_a_good_fix_comes():
    rig = Rig.driving(AISLE, "safety.max_sigma_m=0.1")
    drive(rig, Localiser(stated=(0.35, 3), every_m=0.25))
    assert faults(rig) == [codes.FAULT_POSITION_LOST]
    assert rig.events["fault"][0].detail < 300_000  # since its last fix
    assert rig.send(codes.CLEAR) == rig.send(codes.RESUME) == codes.ACCEPTED
    assert rig.wait(0.1).core.faults == codes.FAULT_POSITION_LOST
    rig.send(codes.FIX, rig.inputs[-1][0], *map(micro, rig.robot.pose), UNSET, 10_000, 10_000)
    assert rig.send(codes.CLEAR) == rig.send(codes.RESUME) == codes.ACCEPTED
    assert not rig.wait(1).core.faults


@pytest.mark.parametrize("at_m", [2, 8])
def test_a_localiser_that_jumps_an_aisle_is_not_followed(at_m):
    rig = Rig.driving(AISLE)
    jump = lambda x, y, heading: (x, y + 0.8 * (x > at_m), heading)  # noqa: E731
    drive(rig, Localiser(stated=(0.2, 0.2), every_m=0.25, spoil=jump))
    assert faults(rig) == [codes.FAULT_FIX_OUTLIERS]
    assert aside_m(rig) < 0.3


def test_a_jump_just_before_the_goal_is_no_arrival():
    rig = Rig.driving([(0, 0), (4, 0)])
    jump = lambda x, y, heading: (x, y + 0.8 * (x > 3.4), heading)  # noqa: E731
    drive(rig, Localiser(stated=(0.2, 0.2), every_m=0.25, spoil=jump))
    assert faults(rig) == [codes.FAULT_GOAL_MISSED]


@pytest.mark.parametrize("stated", [None, (0.1, 0.02)])
def test_a_heading_that_is_always_zero_stops_the_robot(stated):
    rig = Rig.driving(BENDS)
    errors_m = drive(rig, Localiser((0.1, 0), stated, spoil=lambda x, y, _: (x, y, 0)))
    assert faults(rig) == [codes.FAULT_FIX_OUTLIERS]
    assert errors_m.max() < 0.4


def outcomes(seeds, *settings):
    """Whether each short drive arrived, and when it ended. Half of the noise wanders."""

    noise = "sim.fix_sigma_m=0.02", "sim.fix_sigma_deg=1", "sim.fix_correlation_s=1"
    for seed in seeds:
        given = ["sim.fix_rate_hz=10", "sim.fix_delay_s=0.1", *noise, f"sim.seed={seed}", *settings]
        trial = trial_of([Node(0, 0), Node(2, 0)], load_settings(None, given), ORIGIN, 4000)
        yield trial.arrived, trial.track.t_s[-1]


@pytest.mark.parametrize("runs", [8, pytest.param(200, marks=pytest.mark.soak)])
def test_a_wall_just_short_of_the_goal_is_no_arrival(runs):
    arrivals = sum(arrived for arrived, _ in outcomes(range(runs), "sim.wall_x_m=1.9"))
    assert arrivals <= runs // 20


@pytest.mark.parametrize("runs", [8, pytest.param(200, marks=pytest.mark.soak)])
def test_with_no_wall_noisy_fixes_delay_the_arrival_little(runs):
    arrived, times_s = zip(*outcomes(range(runs)), strict=True)
    ((_, exact_s),) = outcomes([0], "sim.fix_sigma_m=0", "sim.fix_sigma_deg=0")
    assert all(arrived)
    assert median(times_s) < exact_s + 0.4


@pytest.mark.parametrize("sources", [(0, 0), (1, 2)])
@pytest.mark.parametrize("moving", [False, True])
def test_two_fixes_with_one_stamp_give_one_pose_in_either_order(sources, moving):
    def aside_um(order):
        rig = (Rig.driving(AISLE) if moving else Rig()).wait(1)
        stamp_us, x_um = rig.inputs[-5][0], micro(rig.rows[-5][3])
        for y_um, source in list(zip((50_000, -50_000), sources, strict=True))[::order]:
            rig.send(codes.FIX, stamp_us, x_um, y_um, 0, UNSET, 50_000, 20_000, source)
        return rig.wait(0.3).core.y_um

    assert aside_um(1) == pytest.approx(aside_um(-1), abs=1000)


@pytest.mark.parametrize(("rate_hz", "every_ticks"), [(100, 1), (100, 2), (20, 2)])
def test_sigma_is_never_stale_however_fast_the_fixes_come(rate_hz, every_ticks):
    rig, sigmas = Rig(f"loop.rate_hz={rate_hz}", *WRONG_WHEELS).follow([(0, 0), (4, 0)]), []
    rig.until(lambda: not rig.queue)
    localiser = Localiser(every_ticks=every_ticks)
    errors_m = drive(rig, localiser, each_tick=lambda rig: sigmas.append(rig.core.sigma_100um))
    assert not faults(rig)
    assert errors_m[-1] < 0.03
    assert all(len(set(second)) > 1 for second in np.array_split(sigmas[rate_hz:], 4))
    assert rig.events["calibration"][-1].tick > len(rig.rows) - 3 * rate_hz


def test_a_large_sigma_is_still_its_value():
    rig = Rig.driving([(0, 0), (40, 0)], "limits.speed_m_s=3", "limits.wheel_speed_m_s=3").finish()
    assert 20 < sigma_m_of(rig.core.sigma_100um) < 40
    assert sigma_m_of(rig.core.sigma_100um) == pytest.approx(
        rig.core.estimate.sigma_um / 1e6, abs=0.25
    )


@pytest.mark.parametrize("has_heading", [True, False])
def test_a_sensor_away_from_the_axle(has_heading):
    def mounted(x, y, heading):
        place = complex(x, y) + (0.4 - 0.2j) * np.exp(1j * heading)
        return place.real, place.imag, heading + math.pi / 2

    mount = "fixes.mount_x_m=0.4", "fixes.mount_y_m=-0.2", "fixes.mount_deg=90"
    rig = Rig.driving(BENDS, *WRONG_WHEELS, *mount)
    errors_m = drive(rig, Localiser(spoil=mounted, has_heading=has_heading))
    assert not faults(rig)
    assert np.sqrt(np.mean(errors_m**2)) < 0.02


def test_each_source_has_its_own_noise_learnt():
    def rms_m(*localisers):
        errors_m = drive(rig := Rig.driving(BENDS, *WRONG_WHEELS), *localisers)
        assert not faults(rig)
        return np.sqrt(np.mean(errors_m[300:] ** 2))

    def fine():
        return Localiser((0.005, 0.005), source=1, every_ticks=30)

    rough = Localiser((0.1, 0), source=2, has_heading=False, seed=2)
    assert rms_m(fine(), rough) < 1.2 * rms_m(fine()) < 0.012


def test_a_rough_source_does_not_hide_the_jump_of_a_fine_one():
    rig = Rig.driving(AISLE)
    fine = Localiser(spoil=lambda x, y, heading: (x, y + 0.8 * (x > 3), heading), source=1)
    drive(rig, fine, Localiser((0.1, 0.1), source=2, seed=2))
    assert faults(rig) == [codes.FAULT_FIX_OUTLIERS]


def slip(rig):
    rig.robot.left.grip = 0.5 if 4 < rig.robot.x_m < 4.1 else 1


def push(rig):
    if len(rig.rows) == 500:
        rig.robot.y_m += 0.12
        rig.robot.heading_rad -= 0.1


@pytest.mark.parametrize("mishap", [slip, push])
def test_a_mishap_teaches_the_filter_little(mishap):
    rig = Rig.driving([(0, 0), (8, 0)], "safety.max_path_error_m=1")
    errors_m = drive(rig, Localiser(), each_tick=mishap)
    print(errors_m[-1], [learnt(rig, state) for state in range(6)])
    assert not faults(rig)
    assert errors_m[-1] < 0.025
    assert abs(learnt(rig, covariance.WHEEL_SCALE)) < 0.005
    assert abs(learnt(rig, covariance.TURN_PER_METRE)) < 0.015  # Wheels 0.45% apart turn so.


def test_a_localiser_with_the_wrong_scale_teaches_no_more_than_the_bound():
    rig = Rig.driving(AISLE)
    drive(rig, Localiser((0.005, 0.005), spoil=lambda x, y, heading: (1.15 * x, y, heading)))
    assert 0 < learnt(rig, covariance.WHEEL_SCALE) <= 0.05
    assert rig.events["drift"][-1].warning
