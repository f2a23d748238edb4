"""The drivers whose controller takes counts a second, and answers in full at every tick."""

import pytest

from support.motor_link import MotorLink, lose
from trundle.codes import COUNTS_VALID, MOTOR_HEARD
from trundle.fixed import LARGEST, wrap_diff

ANSWERED = COUNTS_VALID | MOTOR_HEARD


@pytest.fixture(params=["trundle", "roboclaw"])
def link(request):
    return MotorLink(request.param, "sim.wheel_lag_s=0", "sim.command_delay_s=0")


def test_speeds_go_out_and_counts_come_back(link):
    assert link.run(100, 1050, -2050) == [ANSWERED] * 100
    assert link.controller.speeds == (1050, -2050)
    assert link.driver.left == pytest.approx(1050, abs=1)
    assert wrap_diff(link.driver.right, 0) == pytest.approx(-2050, abs=1)


@pytest.mark.parametrize("count", [2**30 - 1, 2**30, 2**31, 2**32 - 1, -1, -(2**31)])
def test_counts_are_small_ints_that_wrap(link, count):
    link.robot.left.sensed_counts = count
    link.exchange()
    assert link.driver.left == count & LARGEST


def test_a_restarted_controller_is_armed_again_before_it_moves(link):
    link.run(25, 1000, 1000)
    link.exchange(1000, 1000, out=lose)
    link.controller.restart()
    link.exchange(1000, 1000)
    assert link.controller.timeout_us == 100_000


def test_status_and_battery_are_read_while_driving(link):
    link.controller.status = 0xC001_4002
    link.controller.battery_mv = 21_700
    link.run(60, 1000, 1000)
    driver = link.driver
    assert (driver.warnings, driver.status, driver.battery_mv) == (0xC001, 0x4002, 21_700)


def test_a_missing_reply_never_moves_the_counts(link):
    link.robot.left.sensed_counts = 1000
    assert link.exchange() == ANSWERED
    link.robot.left.sensed_counts = 1010
    assert (link.exchange(back=lose), link.driver.left) == (0, 1000)
    link.robot.left.sensed_counts = 1020
    assert (link.exchange(), link.driver.left) == (ANSWERED, 1020)


def test_a_reply_that_never_ends_costs_one_tick(link):
    link.run(3)
    assert link.exchange(back=lambda reply: reply[:-1]) == 0
    assert link.exchange() == ANSWERED


def test_every_byte_value_travels_both_ways(link):
    link.robot.left.frozen = True
    for byte in range(256):
        word = (byte & 0x3F) << 24 | byte * 0x01_0101
        link.robot.left.sensed_counts = word
        assert link.exchange(word, -word) == ANSWERED
        assert (link.controller.speeds, link.driver.left) == ((word, -word), word)


def test_late_replies_give_the_newest_counts(link):
    link.run(3, 1000, 1000)
    held = bytearray()
    link.run(2, 1000, 1000, back=lambda reply: held.extend(reply) or b"")
    assert link.exchange(1000, 1000, back=lambda reply: held + reply) == ANSWERED
    assert link.driver.left == link.robot.counts[0]


def test_our_frame_is_as_documented():
    link = MotorLink("trundle")
    link.driver.send(1000, -1000)
    assert link.wire.take().hex(" ") == "a5 01 00 64 00 00 03 e8 ff ff fc 18 c0 b7"
    link.wire.arrived += bytes.fromhex("5a 01 00 00 03 e8 ff ff fc 18 00 00 00 00 5d c0 28 5c")
    assert link.driver.poll() == ANSWERED
    assert (link.driver.left, link.driver.right) == (1000, -1000 & LARGEST)
    assert link.driver.battery_mv == 24_000


@pytest.mark.parametrize("split", range(1, 18))
def test_our_replies_may_straddle_ticks(split):
    link = MotorLink("trundle")
    tail = b""

    def lag(reply):
        nonlocal tail
        arriving, tail = tail + reply[:split], reply[split:]
        return arriving

    assert link.run(5, 1000, 1000, back=lag) == [0] + [ANSWERED] * 4
