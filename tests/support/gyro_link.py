"""A gyro's driver and its simulated chip, joined by a bus that a test can tamper with."""

from support.motor_link import Wire
from trundle.fixed import LARGEST, wrap_diff
from trundle.gyros import bno085, lsm6dso, mpu6050
from trundle_host.sim.gyro import SimulatedGyro
from trundle_host.sim.gyro_chips import I2C_GYROS, Bno085

GYROS = ("bno085", "mpu6050", "lsm6dso")


class GyroLink:
    """`clock` gives the board's time, where there is a board."""

    def __init__(self, settings, clock=None):
        self.name = settings.gyro.driver
        self.period_us = settings.config().period_us
        self.now_us = LARGEST - 700_000  # the clock wraps in every test
        self.truth = SimulatedGyro(settings)
        self.wire = Wire()
        clock = clock or (lambda: self.now_us)
        if self.name == "bno085":
            self.chip = Bno085(self.truth)
            self.driver = bno085.Gyro(self.wire, clock)
        else:
            self.chip = I2C_GYROS[self.name](self.truth)
            self.driver = {"mpu6050": mpu6050, "lsm6dso": lsm6dso}[self.name].Gyro(self.chip, clock)

    def turn(self, rate_rad_s, damage=bytes):
        """Let a tick pass, without polling."""
        self.now_us = (self.now_us + self.period_us) & LARGEST
        self.wire.arrived += damage(self.chip.advance(rate_rad_s, self.period_us) or b"")

    def run(self, seconds, rate_rad_s=0.0, damage=bytes):
        """The flags of each tick, and the angle that the driver added up, in radians."""
        flags, turned_urad = [], 0
        for _ in range(round(seconds * 1e6 / self.period_us)):
            before = self.driver.angle_urad
            self.turn(rate_rad_s, damage)
            flags.append(self.driver.poll())
            turned_urad += wrap_diff(self.driver.angle_urad, before)
        return flags, turned_urad / 1e6
