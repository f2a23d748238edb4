"""The hoverboard's frames, as its firmware's source lays them out. It has no packaged judge."""

import pytest

from support.motor_link import MotorLink, lose
from trundle.codes import COUNTS_VALID, MOTOR_HEARD
from trundle.drivers.base import SETUP_NO_COUNTS, SETUP_NO_ECHO
from trundle.fixed import wrap_diff
from trundle_host.errors import TrundleError

ANSWERED = COUNTS_VALID | MOTOR_HEARD


@pytest.fixture
def link():
    robot = ("robot.counts_per_rev=90", "sim.wheel_lag_s=0", "sim.command_delay_s=0")
    return MotorLink("hoverboard", *robot)


def test_frames_worked_from_the_source(link):
    link.driver.send(150, -30)  # 100 and -20 rpm: steer 120, speed 40
    assert link.wire.take().hex(" ") == "cd ab 78 00 28 00 9d ab"
    # Those echoed; the rpms; counts of 8990 on the right and 7 on the left; 36.5 V; 25 °C; LEDs.
    link.wire.arrived += bytes.fromhex("cdab 7800 2800 1400 6400 1e23 0700 420e fa00 0000 4c86")
    assert link.driver.poll() == ANSWERED
    driver = link.driver
    assert (driver.left, wrap_diff(driver.right, 0), driver.battery_mv) == (7, -10, 36_500)


def test_its_mixer_gives_each_wheel_exactly_its_rpm(link):
    for left in range(-4, 5):
        for right in range(-4, 5):
            link.exchange(3 * left, 3 * right + 300)
            assert link.controller.speeds == (3 * left, 3 * right + 300)


def test_speeds_beyond_its_range_do_not_turn_the_robot_the_other_way(link):
    link.exchange(10**6, -(10**6))
    assert link.controller.speeds == (750, -750)


def test_counts_go_on_past_its_modulus_both_ways(link):
    link.run(2000, 700, -700)
    link.run(100)
    assert link.robot.counts[0] > 13_000
    assert (link.driver.left, wrap_diff(link.driver.right, 0)) == link.robot.counts


@pytest.mark.parametrize("modulus", [9000, 65_536, 2**32])
def test_a_counter_modulus_is_refused(modulus):
    with pytest.raises(TrundleError, match=r"counter_modulus: must be 0: the hoverboard driver"):
        MotorLink("hoverboard", f"robot.counter_modulus={modulus}")


def test_a_mainboard_that_does_not_hear_us_is_silent_though_it_talks(link):
    link.run(10)
    flags = link.run(30, 60, 60, out=lose)
    assert set(flags[6:]) <= {0, COUNTS_VALID} and flags.count(COUNTS_VALID) > 20
    assert link.driver.setup_errors == SETUP_NO_ECHO
    link.run(30, out=lose)
    assert link.driver.setup_errors == SETUP_NO_ECHO  # echoed zeros prove nothing
    link.run(5, 60, 60)
    assert link.driver.setup_errors == 0


def test_feedback_that_piled_up_in_a_late_tick_does_not_hide_a_cut_wire(link):
    link.run(10)
    link.wire.arrived += link.controller.exchange(b"", 300_000)
    assert link.run(3, back=lose) == [ANSWERED, 0, 0]


def test_the_firmware_without_counts_is_heard_and_named(link):
    link.controller.sends_counts = False
    flags = link.run(300, 60, 60)
    assert set(flags) == {0, MOTOR_HEARD} and flags.count(0) < 8
    assert (link.driver.setup_errors, link.driver.battery_mv) == (SETUP_NO_COUNTS, 36_000)


@pytest.mark.parametrize("rate_hz", [20, 50, 250, 1000])
def test_a_healthy_mainboard_is_heard_within_the_shortest_timeout(rate_hz):
    link = MotorLink("hoverboard", "robot.counts_per_rev=90", f"loop.rate_hz={rate_hz}")
    flags = [link.exchange(tick % 200, tick % 90) for tick in range(400)]
    gaps = "".join("x" if flag == ANSWERED else "-" for flag in flags).split("x")
    period_us = link.config.period_us
    assert 2 * period_us * max(map(len, gaps)) < link.driver.shortest_timeout_us(period_us)
    assert link.wire.any() == 0
