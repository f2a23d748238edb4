"""What every driver must do, each against its simulated controller."""

import random
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import pytest

from support.motor_link import MotorLink, cutting, lose, noisy
from support.scripts import MICROPYTHONS, run_script
from trundle.codes import COUNTS_VALID, MOTOR_HEARD
from trundle.fixed import wrap_diff

ANSWERED = COUNTS_VALID | MOTOR_HEARD
ROBOT = (
    *("sim.wheel_lag_s=0", "sim.command_delay_s=0", "motor.counts_from=pins"),  # for fresh counts
    "robot.counts_per_rev=6000",  # a speed of 100 counts/s is then one whole rpm
)


class Habits(NamedTuple):
    counts_every: int = 1  # ticks, at the most, on a healthy link
    counts_age_s: float = 0
    stops_after_s: float = 0.1
    lag_s: float = 0  # until the wheels have a new speed in full
    counts_in_noise: range = range(2200, 2900)  # of 3,000 ticks


HABITS = {
    "trundle": Habits(),
    "roboclaw": Habits(),
    "zlac8015d": Habits(counts_every=2, counts_in_noise=range(1000, 1500)),
    "hoverboard": Habits(counts_every=2, counts_age_s=0.011, stops_after_s=0.8, lag_s=0.5),
}


@pytest.fixture(params=HABITS)
def link(request):
    """Just after the driver has set its controller up."""
    link = MotorLink(request.param, *ROBOT)
    link.habits = HABITS[request.param]
    link.run(12)
    return link


def is_healthy(link, flags):
    every = link.habits.counts_every
    return all(ANSWERED in flags[at : at + every] for at in range(len(flags) - every + 1))


def counts_are_true(link):
    counts = link.driver.left, link.driver.right
    wheels = link.robot.left, link.robot.right
    age_s = link.habits.counts_age_s
    return all(
        abs(wrap_diff(count, wheel.count)) <= age_s * (abs(wheel.speed_counts_s) + 100)
        for count, wheel in zip(counts, wheels, strict=True)
    )


def until_counts(link, *speeds):
    assert any(link.exchange(*speeds) == ANSWERED for _ in range(link.habits.counts_every))


@pytest.mark.parametrize("speeds", [(1100, -2000), (-100, 0), (30_000, 29_900), (0, -700)])
def test_speeds_go_out_and_counts_come_back(link, speeds):
    assert is_healthy(link, link.run(150, *speeds))
    assert (link.robot.left.speed_counts_s, link.robot.right.speed_counts_s) == speeds
    until_counts(link, *speeds)
    assert counts_are_true(link)


def test_speeds_between_two_steps_are_right_on_average(link):
    link.run(2, 1234, -37)
    told = [(link.exchange(1234, -37), link.controller.speeds)[1] for _ in range(1000)]
    assert [fmean(wheel) for wheel in zip(*told, strict=True)] == pytest.approx(
        [1234, -37], abs=1.5
    )


def test_the_controller_stops_by_itself_when_the_board_dies(link):
    link.run(100, 1000, 1000)
    stops_after_us = link.driver.stops_after_us(link.config.motor_timeout_us)
    assert stops_after_us == link.habits.stops_after_s * 1e6
    link.controller.advance(stops_after_us - 20_000)
    assert link.robot.left.speed_counts_s == 1000
    link.controller.advance(20_000 + round(link.habits.lag_s * 1e6))
    assert link.robot.v_m_s == 0


@pytest.mark.parametrize("away_ticks", [1, 4, 30])
def test_a_restarted_controller_drives_again_and_never_unarmed(link, away_ticks):
    link.run(25, 1000, 1000)
    link.run(away_ticks, 1000, 1000, out=lose, back=lose)
    link.controller.restart()
    for _ in range(200):
        link.exchange(1000, 1000)
        armed = link.controller.timeout_us == link.habits.stops_after_s * 1e6
        assert armed or link.robot.v_m_s == 0
    assert link.robot.left.speed_counts_s == 1000
    assert is_healthy(link, link.run(20, 1000, 1000))


def test_the_battery_is_read_while_driving(link):
    link.controller.battery_mv = 21_700
    link.run(60, 1000, 1000)
    assert link.driver.battery_mv == 21_700


def test_silence_never_moves_the_counts(link):
    link.run(10, 1000, 1000)
    before = link.driver.left, link.driver.right
    assert link.run(8, 1000, 1000, back=lose) == [0] * 8
    assert (link.driver.left, link.driver.right) == before
    link.run(6, 1000, 1000)
    until_counts(link, 1000, 1000)
    assert counts_are_true(link)


def test_a_flood_is_read_a_bounded_piece_at_a_time(link):
    link.wire.arrived += b"noise" * 400
    link.driver.poll()
    # A hoverboard talks unasked, so its driver must also get through what a late tick has left.
    most = 1024 if link.settings.motor.driver == "hoverboard" else 150
    assert 0 < 2000 - link.wire.any() <= most
    assert is_healthy(link, link.run(40)[-4:])


@pytest.mark.parametrize("start", range(1, 18))
@pytest.mark.parametrize("direction", ["out", "back"])
def test_recovers_from_forty_bytes_lost_in_mid_frame(link, direction, start):
    link.run(5, 700, 700)
    flags = link.run(9 + 3 * link.habits.counts_every, 500, -500, **{direction: cutting(start)})
    assert 0 in flags or COUNTS_VALID in flags
    assert is_healthy(link, flags[-3:])
    assert link.controller.speeds == (500, -500)
    until_counts(link, 500, -500)
    assert counts_are_true(link)


def test_noise_never_gives_wrong_counts_or_speeds(link):
    damage = noisy(random.Random(1))
    valid = 0
    for _ in range(3000):
        if link.exchange(1200, -4300, out=damage, back=damage) & COUNTS_VALID:
            valid += 1
            assert counts_are_true(link)
        assert link.controller.speeds in ((0, 0), (1200, -4300))
    assert valid in link.habits.counts_in_noise


@pytest.mark.parametrize("silent_ticks", range(10))
def test_stop_is_always_written(link, silent_ticks):
    link.run(3, 1000, 1000)
    link.run(silent_ticks, 1000, 1000, back=lose)
    link.driver.stop()
    link.controller.exchange(link.wire.take(), 1000)
    assert link.controller.speeds == (0, 0)


def test_an_echo_is_not_a_controller(link):
    for _ in range(40):
        link.driver.send(1000, 1000)
        link.wire.arrived += link.wire.take()
        assert link.driver.poll() == 0


@pytest.mark.parametrize("kind", MICROPYTHONS)
@pytest.mark.parametrize("name", HABITS)
def test_micropython_does_the_same_with_its_heap_locked(name, kind):
    link = MotorLink(name, *ROBOT)
    chance = random.Random(2)
    link.controller.status = 0xFFFF_FFFF
    ticks, expected = [], []
    for tick in range(300):
        largest = 2 ** chance.choice([12, 20, 30])
        speeds = [chance.randrange(-largest, largest) * (tick > 100) for _ in range(2)]
        link.robot.left.sensed_counts = chance.getrandbits(32)
        driver = link.driver
        driver.send(*speeds)
        written = link.wire.take()
        reply = link.controller.exchange(written, 10_000)
        if tick > 200:
            noise = chance.randbytes(chance.randrange(40))
            reply = chance.choice([reply, b"", reply[:7], noise + reply, reply + noise])
        link.wire.arrived += reply
        ticks.append([*speeds, reply.hex()])
        flags = driver.poll()
        health = [driver.status, driver.warnings, driver.battery_mv, driver.top_counts_s]
        expected.append([written.hex(), flags, driver.left, driver.right, health])
    script = Path(__file__).parent / "scripts/drivers.py"
    arguments = [name, link.settings.motor.address, link.config.counts_per_1000_revs, ticks]
    assert run_script(kind, script, arguments) == expected
