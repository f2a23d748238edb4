"""The rules that every tick must keep: the limits on its commands, and the loop's timing."""

import math

import numpy as np

from trundle import codes
from trundle.config import Config
from trundle_host.analysis.check.lowered import LoweredLimits
from trundle_host.analysis.check.results import Gauge, Result
from trundle_host.log import Chunk
from trundle_host.log.signals import Signals
from trundle_host.model.reckoning import Floats

# Commands are whole µm/s and µrad/s, so a step between two may be a few too large.
_ROUNDING = 3e-6
_RELATIVE_ROUNDING = 1e-4
_LATE_PERIODS = 2


def count_sizes_m(config: Config) -> tuple[float, float]:
    """The travel of one count, left and right."""
    per_nm = math.pi * 1e-6 / config.counts_per_1000_revs
    return config.diameter_left_nm * per_nm, config.diameter_right_nm * per_nm


class LimitRules:
    def __init__(self, config: Config, lowered: LoweredLimits) -> None:
        self._config = config
        self._lowered = lowered
        self._gained = (math.nan, 0.0)  # the acceleration and the length of the tick before
        self._before = (math.nan, 0.0, 0.0)  # time, speed and turn rate of the tick before
        units = {
            "speed": "m/s",
            "acceleration": "m/s²",
            "braking": "m/s²",
            "lateral": "m/s²",
            "turn_rate": "rad/s",
            "turn_acceleration": "rad/s²",
            "wheel_speed": "m/s",
        }
        if config.jerk_um_s3 != codes.UNSET:
            units["jerk"] = "m/s³"
        self._gauges = {
            rule: Gauge(rule, unit, "nothing was driven") for rule, unit in units.items()
        }
        self._interval = Gauge("tick_interval", "s", "nothing was driven")
        self._tick_time = Gauge("tick_time", "s", "not measured while moving")

    def add(self, chunk: Chunk, at: Signals) -> None:
        config, v, w = self._config, at.v_m_s, at.w_rad_s
        before = (math.nan,) * 3 if chunk.lost else self._before
        self._before = (at.t_s[-1], v[-1], w[-1])
        dt_s = np.diff(at.t_s, prepend=before[0])
        v_before, w_before = np.append(before[1], v[:-1]), np.append(before[2], w[:-1])

        # A change of direction is braking to zero and then gaining speed.
        kept = np.where(v * v_before > 0, np.minimum(np.abs(v), np.abs(v_before)), 0)
        hard = chunk.ticks["braking"] == codes.BRAKE_HARD
        cut = (chunk.ticks["braking"] == codes.BRAKE_CUT) & (chunk.ticks["faults"] != 0)
        harder = np.where(hard, config.hard_brake_um_s2 / config.brake_um_s2, 1)
        step_s = np.maximum(dt_s, 1e-6)
        unless_cut_s = np.where(cut, np.nan, step_s)

        self._judge("speed", at, np.abs(v), config.speed_um_s)
        accel, brake, lateral = self._lowered.accel, self._lowered.brake, self._lowered.lateral
        self._judge("acceleration", at, np.abs(v) - kept, accel, step_s)
        brakes = np.where(hard, config.hard_brake_um_s2, brake)
        self._judge("braking", at, np.abs(v_before) - kept, brakes, unless_cut_s)
        self._judge("lateral", at, np.abs(v * w), lateral)
        if "jerk" in self._gauges:
            self._judge_jerk(at, np.where(hard | cut, np.nan, (v - v_before) / step_s), step_s)
        self._judge("turn_rate", at, np.abs(w), config.turn_urad_s)
        turn_accel = config.turn_accel_urad_s2 * harder
        self._judge("turn_acceleration", at, np.abs(w - w_before), turn_accel, unless_cut_s)
        self._judge("wheel_speed", at, self._fastest_wheel(chunk, at), config.wheel_speed_um_s)

        # At rest a tick may take long on purpose, to begin a log or to answer with ulab.
        moving = np.where((v_before != 0) | (w_before != 0), 1, np.nan)
        period_s, tick_us = config.period_us / 1e6, chunk.ticks["tick_us"]
        self._interval.add(at, dt_s * moving, _LATE_PERIODS * period_s, -1e-7)
        self._tick_time.add(at, np.where(tick_us > 0, tick_us / 1e6, np.nan) * moving, period_s)

    def limit_results(self) -> list[Result]:
        return [gauge.result() for gauge in self._gauges.values()]

    def timing_results(self) -> list[Result]:
        return [self._interval.result(), self._tick_time.result()]

    def _judge(
        self,
        rule: str,
        at: Signals,
        values: Floats,
        limit_micro: Floats | int,
        per_s: Floats | float = 1.0,
    ) -> None:
        limit = limit_micro / 1e6
        slack = _ROUNDING / per_s + _RELATIVE_ROUNDING * limit
        self._gauges[rule].add(at, values / per_s, limit, slack)

    def _judge_jerk(self, at: Signals, gain_m_s2: Floats, dt_s: Floats) -> None:
        before_m_s2, before_s = self._gained
        self._gained = float(gain_m_s2[-1]), float(dt_s[-1])
        dt_before_s = np.append(before_s, dt_s[:-1])
        # A tick that comes early cannot take back what the one before it has commanded.
        over_s = np.fmax(np.fmax(dt_s, dt_before_s), self._config.period_us / 1e6)
        jerk = np.abs(np.diff(gain_m_s2, prepend=before_m_s2)) / over_s
        limit = self._config.jerk_um_s3 / 1e6
        shorter_s = np.fmax(np.fmin(dt_s, dt_before_s), 1e-6)
        uneven = np.where(np.isclose(dt_s, dt_before_s), 0, _ROUNDING / shorter_s)
        self._gauges["jerk"].add(at, jerk, limit, uneven / over_s + _RELATIVE_ROUNDING * limit)

    def _fastest_wheel(self, chunk: Chunk, at: Signals) -> Floats:
        """The faster wheel's speed: the greater of what was commanded and what was sent."""
        fastest: Floats = np.abs(at.v_m_s) + np.abs(at.w_rad_s) * self._config.track_um / 2e6
        if self._config.wheel_loop:
            return fastest  # Bare motors are sent duties.
        sizes_m = count_sizes_m(self._config)[:: -1 if self._config.swap_motors else 1]
        for side, count_m in zip(("left", "right"), sizes_m, strict=True):
            counts_s = np.abs(chunk.ticks[f"{side}_counts_s"].astype(float))
            fastest = np.maximum(fastest, (counts_s - 1) * count_m)
        return fastest
