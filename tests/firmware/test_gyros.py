"""The gyro drivers against their simulated chips, and those chips against Adafruit's drivers."""

import math
import random
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.gyro_link import GYROS, GyroLink
from support.motor_link import cutting, noisy
from support.scripts import MICROPYTHONS, run_script
from trundle.codes import GYRO_HEARD, GYRO_SATURATED
from trundle_host.settings import load_settings


def started(name, *overrides):
    link = GyroLink(load_settings(None, [f"gyro.driver={name}", *overrides]))
    link.run(0.5)
    return link


def turned(link, seconds, rate_rad_s, damage=bytes):
    """The flags while it turns, and the angle once it stands again."""
    flags, angle_rad = link.run(seconds, rate_rad_s, damage)
    return flags, angle_rad + link.run(0.1)[1]


@pytest.fixture(params=GYROS)
def link(request):
    return started(request.param)


@pytest.mark.parametrize("rate_hz", [20, 100, 270])
@pytest.mark.parametrize("rate_rad_s", [0.01, -1.5, 8])
@pytest.mark.parametrize("name", GYROS)
def test_the_angle_is_the_turn_through_every_wrap(name, rate_rad_s, rate_hz):
    link = started(name, f"loop.rate_hz={rate_hz}")
    flags, angle_rad = turned(link, 3, rate_rad_s)
    assert angle_rad == pytest.approx(link.truth.angle_rad, abs=5e-4)
    assert flags.count(GYRO_HEARD) >= 3 * min(rate_hz, 100) - 1


def test_a_short_silence_loses_no_angle(link):
    link.run(0.2, 1)
    before_rad = link.truth.angle_rad
    link.truth.silent = True
    flags, _ = link.run(0.05, 1)
    link.truth.silent = False
    link.truth.angle_rad += 0.05  # the chip went on, and only the wire failed
    after, angle_rad = link.run(0.1, 1)
    assert (flags, after) == ([0] * 5, [GYRO_HEARD] * 10)
    assert angle_rad == pytest.approx(link.truth.angle_rad - before_rad, abs=1e-3)


@pytest.mark.parametrize("away_s", [0, 0.05, 1])
def test_a_restart_is_a_long_silence_and_no_turn(link, away_s):
    link.run(2, 1)
    link.run(0.1)
    link.truth.silent = True
    flags, _ = link.run(away_s)
    link.truth.silent = False
    link.chip.restart()
    more, angle_rad = link.run(1)
    assert angle_rad == 0 and more[-1] == GYRO_HEARD
    assert (flags + more).index(GYRO_HEARD) >= 25
    assert turned(link, 1, -1)[1] == pytest.approx(-1, abs=1e-3)


def test_a_gyro_that_is_plugged_in_late_is_found(link):
    late = GyroLink(load_settings(None, [f"gyro.driver={link.name}"]))
    late.truth.silent = True
    assert not any(late.run(1)[0])
    late.truth.silent = False
    assert late.run(0.5)[0][-1] == GYRO_HEARD


def test_the_mpu6050_says_when_it_is_at_the_end_of_its_range():
    link = started("mpu6050")
    assert set(link.run(0.1, math.radians(495))[0]) == {GYRO_HEARD}
    for sign in (1, -1):
        assert set(link.run(0.1, sign * math.radians(505))[0]) == {GYRO_HEARD | GYRO_SATURATED}


def test_a_dead_bus_is_not_tried_at_every_tick():
    link = started("mpu6050")
    tries = []

    def fail(*arguments):
        tries.append(arguments)
        raise OSError(110)

    link.chip.readfrom_mem_into = link.chip.writeto = fail
    link.run(5)
    assert 40 < len(tries) < 65


def test_the_bno085_frame_of_the_data_sheet():
    link = GyroLink(load_settings(None, ["gyro.driver=bno085"]))
    link.wire.arrived += bytes.fromhex("aaaa dd 0000 92ff 2508 8dfe ecff d103 000000 e5")
    link.wire.arrived += bytes.fromhex("aaaa de 0100 92ff 2508 8dfe ecff d103 000000 e7")
    assert (link.driver.poll(), link.driver.angle_urad) == (GYRO_HEARD, 174)


@pytest.mark.parametrize("seed", range(3))
def test_noise_on_the_bno085s_wire_loses_no_angle(seed):
    link = started("bno085")
    flags, angle_rad = turned(link, 30, -2.2, noisy(random.Random(seed), 0.2))
    assert angle_rad == pytest.approx(link.truth.angle_rad, abs=2e-4)
    assert 2300 < flags.count(GYRO_HEARD) < 2700


@pytest.mark.parametrize("start", range(19))
def test_the_bno085_is_found_again_while_its_data_looks_like_a_start(start):
    link = started("bno085")
    link.run(1.18, math.radians(1.70) / 1.18)  # the yaw's low byte is AA, and so is the index soon
    flags, angle_rad = link.run(0.1, damage=cutting(start))
    assert angle_rad == 0 and flags[-6:] == [GYRO_HEARD] * 6


@pytest.mark.parametrize("kind", MICROPYTHONS)
@pytest.mark.parametrize("name", GYROS)
def test_micropython_does_the_same_with_its_heap_locked(name, kind):
    link = GyroLink(load_settings(None, [f"gyro.driver={name}", "loop.rate_hz=20"]))
    chance = random.Random(4)
    ticks, expected = [], []
    for _ in range(300):
        link.truth.silent = chance.random() < 0.1
        link.turn(chance.choice([0, -9, 9, chance.uniform(-9, 9)]), noisy(chance))
        data = link.wire.arrived if name == "bno085" else link.chip.registers
        seen = bytes(data)
        expected.append([link.driver.poll(), link.driver.angle_urad])
        ticks.append([link.now_us, "" if link.truth.silent else seen.hex()])
    assert sum(flags for flags, _ in expected) > 100 * GYRO_HEARD
    assert run_script(kind, Path(__file__).parent / "scripts/gyros.py", [name, ticks]) == expected


@pytest.mark.parametrize("turn_deg", [0.01, -179.5, 200])
def test_adafruits_driver_reads_the_simulated_bno085(turn_deg):
    from adafruit_bno08x_rvc import BNO08x_RVC

    link = started("bno085")
    link.run(1, math.radians(turn_deg))
    arrived = link.wire.arrived

    def read(size):
        while len(arrived) < size:
            link.turn(0)
        return bytes(arrived.pop(0) for _ in range(size))

    heading = BNO08x_RVC(SimpleNamespace(read=read, reset_input_buffer=arrived.clear), 60).heading
    assert heading == pytest.approx((math.remainder(turn_deg, 360), 0, 0, 0, 0, 9.8067))


class AdafruitBus:
    def __init__(self, chip):
        self.chip = chip

    def try_lock(self):
        return True

    def unlock(self):
        pass

    def writeto(self, address, data, start=0, end=None):
        if data := data[start:end]:
            self.chip.writeto(address, data)

    def writeto_then_readfrom(self, address, out, into, out_start, out_end, in_start, in_end):
        self.chip.readfrom_mem_into(address, out[out_start], memoryview(into)[in_start:in_end])


def test_adafruits_driver_reads_the_simulated_mpu6050_and_our_settings(monkeypatch):
    import adafruit_mpu6050 as adafruit

    monkeypatch.setattr(adafruit, "sleep", lambda seconds: None)
    link = started("mpu6050")
    ours = bytes(link.chip.registers)
    sensor = adafruit.MPU6050(AdafruitBus(link.chip))
    for full_scale in range(4):
        sensor.gyro_range = full_scale
        link.turn(-1.25)
        assert sensor.gyro == pytest.approx((0, 0, -1.25), abs=1e-3)
    link.chip.registers[:] = ours
    assert sensor.gyro_range == adafruit.GyroRange.RANGE_500_DPS
    assert sensor.filter_bandwidth == adafruit.Bandwidth.BAND_44_HZ
    assert (sensor.sleep, sensor.clock_source) == (False, adafruit.ClockSource.CLKSEL_INTERNAL_X)


def test_adafruits_driver_reads_the_simulated_lsm6dso_and_our_settings(monkeypatch):
    import adafruit_lsm6ds as adafruit
    from adafruit_lsm6ds.lsm6dsox import LSM6DSOX  # It has the LSM6DSO's identity and registers.

    monkeypatch.setattr(adafruit, "sleep", lambda seconds: None)
    link = started("lsm6dso")
    ours = bytes(link.chip.registers)
    sensor = LSM6DSOX(AdafruitBus(link.chip), 0x6B)
    for full_scale in (125, 250, 500, 1000, 2000):
        sensor.gyro_range = getattr(adafruit.GyroRange, f"RANGE_{full_scale}_DPS")
        link.turn(-1.25)
        assert sensor.gyro == pytest.approx((0, 0, -1.25), abs=1e-3)
    sensor.gyro_range = adafruit.GyroRange.RANGE_500_DPS
    sensor.gyro_data_rate = adafruit.Rate.RATE_208_HZ
    assert link.chip.registers[0x11:0x13] == ours[0x11:0x13]
