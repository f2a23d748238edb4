"""Our RoboClaw frames, and the simulated RoboClaw, judged by the maker's own client."""

import random
from unittest.mock import patch

import pytest
from basicmicro import Basicmicro
from basicmicro.exceptions import PacketTimeoutError

from support.motor_link import MotorLink, lose, noisy
from trundle.codes import COUNTS_VALID, MOTOR_HEARD
from trundle.drivers.base import SETUP_REFUSED, UNKNOWN
from trundle_host.errors import TrundleError


class Port:
    """What the maker's client sees of pyserial, with the simulated RoboClaw behind it."""

    is_open = True

    def __init__(self, controller):
        self.controller = controller
        self.written = bytearray()
        self.arrived = bytearray()

    def write(self, data):
        self.written += data
        self.arrived += self.controller.exchange(bytes(data), 0)
        return len(data)

    def read(self, size=1):
        data = bytes(self.arrived[:size])
        del self.arrived[:size]
        return data

    def reset_input_buffer(self):
        self.arrived.clear()

    flushInput = reset_output_buffer = close = reset_input_buffer


def makers_client(controller):
    port = Port(controller)
    client = Basicmicro("simulated", 115_200)
    with patch("serial.Serial", return_value=port):
        assert client.Open()
    return client, port


@pytest.mark.parametrize("address", [0x80, 0x87])
@pytest.mark.parametrize("speeds", [(0, 0), (1000, -1000), (-(2**30), 2**30 - 1)])
def test_we_write_what_the_makers_client_writes(address, speeds):
    link = MotorLink("roboclaw", f"motor.address={address}")
    client, port = makers_client(MotorLink("roboclaw", f"motor.address={address}").controller)

    def theirs(*chore):
        port.written.clear()
        if chore:
            chore[0](address, *chore[1:])
        client.SpeedM1M2(address, *speeds)
        client.GetEncoders(address)
        return bytes(port.written)

    expected = {
        theirs(),
        theirs(client.SetTimeout, 0.1),
        theirs(client.ReadError),
        theirs(client.ReadMainBatteryVoltage),
    }
    if speeds == (0, 0):
        expected |= {theirs(client.ReadM1VelocityPID), theirs(client.ReadM2VelocityPID)}
    ours = set()
    link.run(70, *speeds, out=lambda data: ours.add(data) or data)
    assert ours == expected


def test_the_makers_client_can_use_the_simulated_roboclaw():
    link = MotorLink("roboclaw", "sim.wheel_lag_s=0", "sim.command_delay_s=0")
    controller = link.controller
    controller.status = 0x0008_0001
    controller.loops[1].top_counts_s = 12_345
    client, port = makers_client(controller)

    assert client.SetTimeout(0x80, 0.2)
    assert client.GetTimeout(0x80) == (True, 0.2)
    assert client.SpeedM1M2(0x80, 1007, -1007)
    controller.advance(1_000_000)  # it stops by itself after 0.2 s
    assert client.GetEncoders(0x80) == (True, 201, 2**32 - 202)
    assert client.ReadError(0x80) == (True, 0x0008_0001)
    assert client.ReadMainBatteryVoltage(0x80) == (True, 240)
    assert client.ReadM2VelocityPID(0x80) == (True, 1.0, 0.5, 0.0, 12_345)
    with pytest.raises(PacketTimeoutError):
        client.SpeedM1M2(0x81, 1, 1)
    assert not port.arrived


def test_frames_worked_from_the_manual():
    link = MotorLink("roboclaw", "safety.motor_timeout_s=0.2")
    link.driver.send(1000, -1000)
    assert link.wire.take().hex(" ") == "80 0e 02 38 17 80 25 00 00 03 e8 ff ff fc 18 82 90 80 4e"
    link.wire.arrived += bytes.fromhex("ff ff 00 00 03 e8 ff ff fc 18 7e 0e")
    assert link.driver.poll() == COUNTS_VALID | MOTOR_HEARD
    assert (link.driver.left, link.driver.right) == (1000, 2**30 - 1000)


def test_only_0xff_acknowledges():
    link = MotorLink("roboclaw")
    link.run(3)
    assert link.exchange(back=lambda reply: b"\0" + reply[1:]) == COUNTS_VALID


def test_one_that_will_not_arm_its_timeout_counts_as_silent():
    link = MotorLink("roboclaw")
    assert link.run(20, out=lambda data: data[5:]) == [COUNTS_VALID] * 20


@pytest.mark.parametrize("rate_hz", [20, 50, 60, 100, 250])
def test_misses_bring_a_gap_that_clears_a_stuck_packet(rate_hz):
    link = MotorLink("roboclaw", f"loop.rate_hz={rate_hz}")
    sizes = []
    link.run(30, out=lambda data: sizes.append(len(data)) or data, back=lose)
    period_us = link.config.period_us
    written_us = [tick * period_us for tick, size in enumerate(sizes) if size]
    longest_us = max(map(int.__sub__, written_us[1:], written_us))
    assert longest_us - 0.8 * period_us >= 10_000  # an exchange may fill 0.8 of a tick
    assert len(written_us) > 15


@pytest.mark.parametrize(
    ("change", "top_counts_s"),
    [({"top_counts_s": 9000}, 9000), ({"top_counts_s": 0}, 0), ({"p": 0, "i": 0}, 0)],
)
@pytest.mark.parametrize("motor", [0, 1])
def test_the_speed_loop_is_read_at_rest(motor, change, top_counts_s):
    link = MotorLink("roboclaw")
    vars(link.controller.loops[motor]).update(change)
    link.run(60, 100, 100)
    assert link.driver.top_counts_s == UNKNOWN
    link.run(120)
    assert link.driver.top_counts_s == top_counts_s


@pytest.mark.parametrize("baud", [4800, 100_000, 250_000, 921_600])
def test_a_baud_rate_that_it_does_not_have_is_refused(baud):
    with pytest.raises(TrundleError, match=r"motor\.baud: a roboclaw offers only 2400, 9600"):
        MotorLink("roboclaw", f"motor.baud={baud}", "loop.rate_hz=20")


def test_a_baud_rate_that_is_too_slow_is_answered_with_one_that_it_has():
    with pytest.raises(TrundleError, match=r"use at least 38400, or a loop\.rate_hz of at most 52"):
        MotorLink("roboclaw", "motor.baud=19200")


def test_old_firmware_is_told_from_a_broken_wire_and_is_never_sent_a_speed():
    old, cut = MotorLink("roboclaw"), MotorLink("roboclaw")
    old.controller.knows_timeout = False
    assert not any(flags & MOTOR_HEARD for flags in old.run(40) + old.run(40, 500, 500))
    cut.run(40, back=lose)
    assert (old.driver.setup_errors, cut.driver.setup_errors) == (SETUP_REFUSED, 0)
    assert old.controller.moving_frames == 0


def test_noise_is_not_old_firmware():
    link = MotorLink("roboclaw")
    damage = noisy(random.Random(3))
    for _ in range(1000):
        link.exchange(out=damage, back=damage)
        assert not link.driver.setup_errors & SETUP_REFUSED
