"""The one judge of the limits on commands, in floats: for one tick, or for arrays of them."""

from types import SimpleNamespace

import numpy as np

_ROUNDING = 2e-6
_REVERSED = "the speed changed sign without a stop"


class Limits:
    def __init__(self, settings):
        self.limits = limits = settings.limits
        self.half_track_m = settings.robot.track_m / 2
        self.hard_brake_m_s2 = limits.hard_brake_m_s2 or min(2 * limits.brake_m_s2, 50)
        self.v = self.w = 0.0

    @classmethod
    def of_core(cls, config):
        """Not by way of the host's settings, which refuse some that a board can safely run."""
        names = {
            *("speed_m_s", "accel_m_s2", "brake_m_s2", "hard_brake_m_s2", "lateral_m_s2"),
            *("turn_rad_s", "turn_accel_rad_s2", "wheel_speed_m_s"),
        }
        micro = {name: name.replace("_m_", "_um_").replace("_rad_", "_urad_") for name in names}
        limits = SimpleNamespace(**{name: getattr(config, micro[name]) / 1e6 for name in names})
        robot = SimpleNamespace(track_m=config.track_um / 1e6)
        return cls(SimpleNamespace(limits=limits, robot=robot))

    def uses(self, was_v, was_w, v, w, dt_s, hard=False):
        """For each limit, what the step from one command to the next takes and what it may."""
        limits, gain = self.limits, abs(v) - abs(was_v)
        harder = self.hard_brake_m_s2 / limits.brake_m_s2 if hard else 1
        return {
            "speed": (abs(v), limits.speed_m_s),
            "accel": (gain, limits.accel_m_s2 * dt_s),
            "brake": (-gain, harder * limits.brake_m_s2 * dt_s),
            "lateral": (abs(v * w), limits.lateral_m_s2),
            "turn": (abs(w), limits.turn_rad_s),
            "turn_accel": (abs(w - was_w), harder * limits.turn_accel_rad_s2 * dt_s),
            "wheel": (abs(v) + abs(w) * self.half_track_m, limits.wheel_speed_m_s),
        }

    def peaks(self, t_s, v, w):
        """The greatest share of each limit that a run's commands used."""
        assert np.all(v[:-1] * v[1:] >= 0), _REVERSED
        uses = self.uses(v[:-1], w[:-1], v[1:], w[1:], np.diff(t_s))
        if jerk_m_s3 := getattr(self.limits, "jerk_m_s3", None):
            dt_s = np.diff(t_s)
            uses["jerk"] = abs(np.diff(np.diff(v) / dt_s)), jerk_m_s3 * dt_s[1:]
        return {name: np.max(used / allowed) for name, (used, allowed) in uses.items()}

    def judge(self, v, w, dt_s, hard=False, cut=False):
        """The next tick. `hard` in a protective stop, `cut` in an emergency stop."""
        was = self.v, self.w
        self.v, self.w = v, w
        if cut:
            assert v == w == 0, "moves in an emergency stop"
            return
        assert v * was[0] >= 0, _REVERSED
        for name, (used, allowed) in self.uses(*was, v, w, dt_s, hard).items():
            assert used <= allowed + _ROUNDING, f"{name}: from {was} to {v, w}"
