"""The estimator's filter as a textbook writes it: in floats, with a plain covariance matrix.

It shadows the board's filter. It is given the same steps and the same fixes with the same σ, and
shares none of its arithmetic. Units are metres, radians and seconds.
"""

import cmath
import math

import numpy as np

from trundle.estimate.covariance import HEADING, X, Y
from trundle.estimate.steps import MOVED, RESTED

SCALE, PER_METRE, TURN_SCALE, BIAS, GYRO_SCALE, OFFSET = range(6)


def wrapped(angle_rad):
    return math.remainder(angle_rad, math.tau)


def place_and_heading(pose):
    return complex(pose.x_um, pose.y_um) / 1e6, pose.heading_urad / 1e6


class FloatFilter:
    def __init__(self, kalman, config, count_urad):
        self.track_m, self.count_rad = config.track_um / 1e6, count_urad / 1e6
        self.first = np.array([0.01, 0.012 / self.track_m, 0.022, math.radians(1), 0.004, 0.1])
        self.p = np.diag([*self.first**2, 0, 0, 0])
        self.odometry = place, heading = place_and_heading(kalman.pose)
        self.x = np.array([0, 0, 0, 0, 0, 0, heading, place.real, place.imag])
        self.steps, self.last_turn, self.has_gyro = 0, 0.0, False
        self.wheels_share, self.turn_variance = 1.0, 0.0
        self.worst_m = self.worst_sigma_share = 0.0
        self._kalman = kalman
        for name in ("compare_gyro", "move", "add_walk", "take", "forget_time_offset"):
            self._shadow(name)
        self._shadow("widen", unless_within="add_walk")

    def _shadow(self, name, unless_within=None):
        theirs, ours = getattr(self._kalman, name), getattr(self, name)

        def both(*arguments):
            outer, self.running = getattr(self, "running", None), name
            theirs(*arguments)
            self.running = outer
            if outer is None or outer != unless_within:
                ours(*arguments)
                self._compare()

        setattr(self._kalman, name, both)

    def _compare(self):
        place, _ = place_and_heading(self._kalman.pose)
        self.worst_m = max(self.worst_m, abs(place - complex(*self.x[X:])))
        sigma_m = math.sqrt(np.linalg.eigvalsh(self.p[X:, X:])[-1])
        if sigma_m > 0.002:
            share = abs(self._kalman.covariance.position_sigma_um() / 1e6 / sigma_m - 1)
            self.worst_sigma_share = max(self.worst_sigma_share, share)

    def _motion(self, odometry):
        """Along the map's axes, the distance ahead, and the turn."""
        place, heading = place_and_heading(odometry)
        turn = wrapped(heading - self.odometry[1])
        local = (place - self.odometry[0]) * cmath.rect(1, -self.odometry[1])
        return local * cmath.rect(1, self.x[HEADING]), (local * cmath.rect(1, -turn / 2)).real, turn

    def _pose_after(self, motion, turn, extra):
        place = complex(*self.x[X:]) + motion * complex(1 + self.x[SCALE], math.sin(extra / 2))
        return np.array([self.x[HEADING] + turn + extra, place.real, place.imag])

    def _turns(self, step, ahead, turn):
        """By the wheels, raw and calibrated, and by the calibrated gyro."""
        x = self.x
        wheels = turn + (step.wheels_urad / 1e6 if step.gyro_us and step.motion != RESTED else 0)
        by_wheels = wheels * (1 + x[TURN_SCALE]) + ahead * x[PER_METRE]
        by_gyro = turn * (1 - x[GYRO_SCALE]) + (step.gyro_urad - x[BIAS] * step.gyro_us) / 1e6
        return wheels, by_wheels, by_gyro

    def _update(self, h, residual, variance):
        gain = self.p @ h / (h @ self.p @ h + variance)
        self.x += gain * residual
        self.p -= np.outer(gain, h @ self.p)
        self.p = (self.p + self.p.T) / 2

    @staticmethod
    def _wheels_variance(travel, turn):
        return 0.005**2 * travel + 0.012**2 * abs(turn)

    def widen(self, sigma_um, sigma_urad):
        self.p += np.diag([0] * 6 + [sigma_urad**2, sigma_um**2, sigma_um**2]) / 1e12

    def forget_time_offset(self):
        if self.p[OFFSET, OFFSET] < (self.first[OFFSET] / 2) ** 2:
            self.x[OFFSET] = 0
            self.p[OFFSET, OFFSET] += self.first[OFFSET] ** 2

    def compare_gyro(self, step, rest_rate_urad_s):
        if not self.steps:
            self.x[BIAS] = rest_rate_urad_s / 1e6
        _, ahead, turn = self._motion(step.end)
        wheels, by_wheels, by_gyro = self._turns(step, ahead, turn)
        dt_s, mean = step.gyro_us / 1e6, (wheels + turn) / 2
        variance = of_gyro = max(math.radians(0.01) ** 2 * dt_s + 0.003**2 * abs(turn), 50e-6**2)
        if step.motion != RESTED:
            variance += self._wheels_variance(step.travel_um / 1e6, wheels) + self.count_rad**2
            variance += (max(abs(turn), abs(self.last_turn)) / 4) ** 2
        h = np.array([0, ahead, mean, dt_s, mean, 0, 0, 0, 0])
        variance *= max((by_gyro - by_wheels) ** 2 / (4 * (h @ self.p @ h + variance)), 1) ** 2
        self._update(h, by_gyro - by_wheels, variance)
        rested = step.motion == RESTED
        self.wheels_share, self.turn_variance = (1, 0) if rested else (of_gyro / variance, of_gyro)

    def move(self, step):
        motion, ahead, turn = self._motion(step.end)
        wheels, by_wheels, by_gyro = self._turns(step, ahead, turn)
        self.last_turn, self.has_gyro = turn, step.gyro_us > 0
        if not self.has_gyro:
            self.wheels_share = 1
            self.turn_variance = self._wheels_variance(step.travel_um / 1e6, wheels)
            self.turn_variance += (step.wheels_urad / 1e6) ** 2
        share = self.wheels_share
        extra = share * by_wheels + (1 - share) * by_gyro - turn
        self.x[HEADING:] = self._pose_after(motion, turn, extra)
        self.odometry = place_and_heading(step.end)
        f = np.eye(9)
        f[X:, SCALE], f[X:, HEADING] = (motion.real, motion.imag), (-motion.imag, motion.real)
        f[HEADING, PER_METRE:BIAS] = share * ahead, share * wheels
        f[HEADING, BIAS:OFFSET] = (share - 1) * step.gyro_us / 1e6, (share - 1) * turn
        self.p = f @ self.p @ f.T

    def add_walk(self, step):
        travel, turn = step.travel_um / 1e6, abs(self.last_turn) * (step.motion == MOVED)
        rolled = travel + turn * self.track_m / 2
        self.p += np.diag([0] * 6 + [self.turn_variance, *[0.005**2 * rolled] * 2])
        state = self.steps % 5
        walks = (
            (self.first[SCALE] / 100) ** 2 * travel,
            (self.first[PER_METRE] / 100) ** 2 * travel,
            0.0002**2 * turn,
            math.radians(0.002) ** 2 * step.gyro_us / 1e6,
            0.0001**2 * turn,
        )
        if self.p[state, state] < self.first[state] ** 2:
            self.p[state, state] += 5 * walks[state]
        self.steps += 1

    def take(self, fix, row, sigma):
        x = self.x
        motion, ahead, turn = self._motion(fix.odometry)
        extra = (
            -x[GYRO_SCALE] * turn if self.has_gyro else x[TURN_SCALE] * turn + x[PER_METRE] * ahead
        )
        pose = self._pose_after(motion, turn, extra)
        velocity = cmath.rect(fix.v_um_s / 1e6, pose[0])
        speeds = np.array([fix.w_urad_s / 1e6, velocity.real, velocity.imag])
        pose += speeds * (x[OFFSET] - fix.offset_us / 1e6)
        h = np.zeros(9)
        h[row], h[OFFSET] = 1, speeds[row - HEADING]
        if row == HEADING:
            h[PER_METRE:BIAS] = (0, 0) if self.has_gyro else (ahead, turn)
            residual = wrapped(fix.heading_urad / 1e6 - pose[0])
            drift = math.sqrt(self._wheels_variance(abs(motion), turn))
        else:
            h[SCALE] = motion.real if row == X else motion.imag
            h[HEADING] = x[Y] - pose[2] if row == X else pose[1] - x[X]
            residual = (fix.x_um if row == X else fix.y_um) / 1e6 - pose[row - HEADING]
            drift = 0.005 * math.sqrt(abs(motion))
        self._update(h, residual, (sigma / 1e6) ** 2 + (drift + abs(motion) / 100) ** 2)
