"""A board, a motor controller and a robot, and what goes wrong with them and when."""

import heapq
from collections import Counter
from contextlib import suppress
from functools import cache

from support.faults.line import Line
from support.faults.referee import Referee
from support.rig import reverse_encoder
from support.taped import WRAP, TapedBoard
from trundle import codes
from trundle_host.errors import TrundleError
from trundle_host.model.route import Pose
from trundle_host.settings import load_settings

BUSY_S = 3.0  # trouble starts within this time
_LONGEST_S = 90.0

_BRISK = ("limits.accel_m_s2=2", "limits.brake_m_s2=1.5", "limits.lateral_m_s2=1.5")
_ROBOTS = (
    (),
    ("loop.rate_hz=50", "corner.fallback=chord"),
    ("loop.rate_hz=50", "loop.queue_nodes=4", "robot.counter_modulus=65536", *_BRISK),
    ("loop.rate_hz=40", "corner.clearance_m=0.4", "robot.counter_modulus=9000", *_BRISK),
    ("loop.rate_hz=20", "limits.speed_m_s=2", "limits.wheel_speed_m_s=2.1", *_BRISK),
    ("loop.rate_hz=25", "robot.counts_per_rev=360", "robot.motor_sign_left=-1", *_BRISK),
)
_TUNED = (  # What `trundle tune` gives for the simulated motors.
    *("pwm.ks_left=0.0804", "pwm.kv_left=1.0325", "pwm.ka_left=0.0918", "pwm.kx=0.0213"),
    *("pwm.ks_right=0.1171", "pwm.kv_right=1.1419", "pwm.ka_right=0.1015"),
)
_DRIVERS = (
    ("motor.driver=trundle",),
    ("motor.driver=trundle", "motor.counts_from=controller"),
    ("motor.driver=roboclaw",),
    ("motor.driver=roboclaw", "motor.counts_from=controller"),
    ("motor.driver=zlac8015d", "motor.counts_from=controller"),
    ("motor.driver=hoverboard", "motor.counts_from=controller"),
    ("motor.driver=pwm", *_TUNED),
)
# A stop may be longer by the gears' play. The robots that have none show that nothing else is.
_GEARS = ((), ("sim.backlash_deg=0",))
_GYRO = ("gyro.driver=mpu6050", "sim.gyro_noise_dps_rthz=0.005", "sim.gyro_bias_dps=0.5")
_RECTANGLE = (
    *("robot.footprint_front_m=0.35", "robot.footprint_back_m=0.15"),
    *("robot.footprint_width_m=0.3", "corner.clearance_m=0.36"),  # too narrow for most turns
)
_EVERY_ROBOT = ("safety.max_blind_m=0.8", "dock.timeout_s=1")  # A run is long enough for these.
# Each is had by one robot in four.
_TRAITS = (
    (_GYRO, _GYRO, _GYRO, (*_GYRO, "sim.gyro_reversed=true")),
    (("sim.dead_band_m_s=0.02",), ("sim.dead_band_m_s=0.03", "robot.min_wheel_speed_m_s=0.03")),
    (("limits.jerk_m_s3=2",), ("limits.jerk_m_s3=10",)),
    (("goal.retries=1",), ("goal.tolerance_m=0.005",), ("sim.wall_x_m=0.6",)),
    (_RECTANGLE, ("safety.max_approach_m=0.1",)),
)
_TROUBLES = (
    *("host_noise", "motor_noise") * 3,
    *("host_cut", "motor_cut", "late_ticks", "slip", "frozen", "reversed", "jump", "push"),
    *("emergency_pin", "protective_pin", "host_restart", "controller_restart", "board_reset"),
    *("gyro_silent", "gyro_saturated"),
    *("marker_hidden", "marker_moved"),
)
_OF_A_CONTROLLER = ("motor_noise", "motor_cut", "controller_restart")

_settings = cache(lambda overrides: load_settings(None, overrides))


def _some_robot(chance):
    """Not every driver can serve every robot, and the settings refuse those pairs."""
    driver = chance.choice(_DRIVERS)
    if "motor.driver=pwm" in driver:
        driver += chance.choice(_GEARS)
    traits = [each for kinds in _TRAITS if chance.random() < 0.25 for each in chance.choice(kinds)]
    while True:
        overrides = (*chance.choice(_ROBOTS), *driver, *traits, *_EVERY_ROBOT)
        with suppress(TrundleError):
            overrides += (f"robot.motor_lag_s={_lag_s(_settings(overrides)):.3f}",)
            return overrides, _settings(overrides)


def _lag_s(settings):
    """As the manual has it: more for a controller's counts, and for a hoverboard's filter."""
    motor = settings.motor
    ticks = (motor.counts_from == "controller") + (motor.driver == "zlac8015d")
    lag_s = settings.robot.motor_lag_s + ticks / settings.loop.rate_hz
    return lag_s + 0.05 * (motor.driver == "hoverboard")


class HostKilled(BaseException):
    """Passes through the client as a kill would, with no chance to brake."""


class World(TapedBoard):
    """Each trouble is a generator: it does its harm, yields how long that lasts, and undoes it."""

    def __init__(self, chance):
        self.chance = chance
        self.overrides, settings = _some_robot(chance)
        super().__init__(settings, WRAP - chance.randrange(1, round(BUSY_S * 1e6)))
        self.tally = Counter()
        for wheel in (self.robot.left, self.robot.right):
            wheel.sensed_counts = chance.choice([0, 2**30, 2**31, 2**32]) - chance.randrange(500)
        self.referee = Referee(self)
        self.lines = [Line(chance, self.tally) for _ in range(4)]
        self._period_us = self.period_us
        self._lateness = 0.0
        self._kill = False
        bare_motors = settings.motor.driver == "pwm"
        troubles = [name for name in _TROUBLES if not (bare_motors and name in _OF_A_CONTROLLER)]
        self.plan = sorted(
            (round(chance.uniform(0.1, BUSY_S), 3), chance.choice(troubles))
            for _ in range(chance.randint(1, 5))
        )
        self._due = [
            (at_s, n, name, getattr(self, name)()) for n, (at_s, name) in enumerate(self.plan)
        ]

    def __str__(self):
        return f"{' '.join(self.overrides)}, with {self.plan}"

    @property
    def mended(self):
        return not self._due

    def exchange(self, data):
        now_s = self.now()
        assert now_s < _LONGEST_S, "the host is still waiting, long after the last trouble"
        while self._due and self._due[0][0] <= now_s:
            _, order, name, trouble = heapq.heappop(self._due)
            if (span_s := next(trouble, None)) is None:
                self.referee.on_mended(name)
            else:
                self.referee.on_trouble(name)
                heapq.heappush(self._due, (now_s + span_s, order, name, trouble))
        if self._kill:
            self._kill = False
            raise HostKilled
        self.period_us = self._period_us
        if self._lateness and self.chance.random() < self._lateness:
            self.period_us += round(self.chance.choice([3e3, 2e4, 5e4, 3e5]) * self.chance.random())
        return super().exchange(data)

    def step(self, now_us, from_host, from_motor):
        now_s = self.now()
        up, down, back, out = self.lines
        from_host, from_motor = up.carry(from_host, now_s), back.carry(from_motor, now_s)
        to_host, to_motor = super().step(now_us, from_host, from_motor)
        self.referee.judge(now_us, from_host, from_motor)
        return down.carry(to_host, now_s), out.carry(to_motor, now_s)

    def host_noise(self):
        return self._spoil(self.lines[:2], "share", self.chance.choice([0.02, 0.1, 0.4]), 2.0)

    def motor_noise(self):
        return self._spoil(self.lines[2:], "share", self.chance.choice([0.02, 0.1, 0.4]), 2.0)

    def host_cut(self):
        return self._spoil(self.lines[:2], "cut", True, 1.5)

    def motor_cut(self):
        return self._spoil(self.lines[2:], "cut", True, 0.8)

    def late_ticks(self):
        return self._spoil([self], "_lateness", self.chance.choice([0.05, 0.3]), 1.0)

    def slip(self):
        return self._spoil(self._wheels(), "grip", self.chance.uniform(0, 0.9), 1.0)

    def frozen(self):
        return self._spoil(self._wheels(), "frozen", True, 1.5)

    def push(self):
        return self._spoil(self._wheels(), "forced_m_s", self.chance.uniform(-0.6, 0.6), 0.8)

    def gyro_silent(self):
        return self._spoil([self.gyro], "silent", True, 1.5)

    def gyro_saturated(self):
        return self._spoil([self.gyro], "range_rad_s", 0.2, 1.5)

    def marker_hidden(self):
        sensor = self.marker_sensor
        marker, sensor.marker = sensor.marker, None
        yield self.chance.uniform(0.1, 4)
        sensor.marker = sensor.marker or marker

    def marker_moved(self):
        if marker := self.marker_sensor.marker:
            self.marker_sensor.marker = Pose(*(self.chance.gauss(each, 0.15) for each in marker))
        yield 0

    def reversed(self):
        wheel = self.chance.choice(self._wheels())
        reverse_encoder(wheel)
        yield self.chance.uniform(0.1, 1.5)
        reverse_encoder(wheel)

    def jump(self):
        counts = self.chance.choice([-1, 1]) * round(2 ** self.chance.uniform(4, 29))
        self.chance.choice(self._wheels()).sensed_counts += counts
        yield 0

    def emergency_pin(self):
        return self._press(codes.EMERGENCY_PIN)

    def protective_pin(self):
        return self._press(codes.PROTECTIVE_PIN)

    def host_restart(self):
        self._kill = True
        yield 0

    def controller_restart(self):
        self.controller.restart()
        yield 0

    def board_reset(self):
        self.bite()
        self.referee.note_reset()
        yield 0

    def _wheels(self):
        return [self.robot.left, self.robot.right]

    def _spoil(self, things, name, value, longest_s):
        """Of a pair: the one, the other or both."""
        things = self.chance.choice([things, things[:1], things[-1:]])
        for thing in things:
            setattr(thing, name, value)
        yield self.chance.uniform(0.02, longest_s)
        for thing in things:
            setattr(thing, name, {"grip": 1.0, "forced_m_s": None, "range_rad_s": 35}.get(name, 0))

    def _press(self, pin):
        self.pins |= pin
        yield self.chance.choice([0.001, 0.1, 0.8])
        self.pins &= ~pin
