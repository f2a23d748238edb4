"""The limits on one tick's command, in floats."""

from types import SimpleNamespace

_ROUNDING = 2e-6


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

    def judge(self, v, w, dt_s, hard=False, cut=False):
        """`hard` in a protective stop, `cut` in an emergency stop."""
        limits, was_v, was_w = self.limits, self.v, self.w
        self.v, self.w = v, w
        if cut:
            assert v == w == 0, "moves in an emergency stop"
            return
        harder = self.hard_brake_m_s2 / limits.brake_m_s2 if hard else 1
        assert v * was_v >= 0, "the speed changed sign without a stop"
        assert abs(v) <= limits.speed_m_s + _ROUNDING, f"speed {v}"
        assert abs(w) <= limits.turn_rad_s + _ROUNDING, f"turn rate {w}"
        assert abs(v * w) <= limits.lateral_m_s2 + _ROUNDING, f"lateral acceleration {v} × {w}"
        wheel = abs(v) + abs(w) * self.half_track_m
        assert wheel <= limits.wheel_speed_m_s + _ROUNDING, f"wheel speed {wheel}"
        gain = abs(v) - abs(was_v)
        assert gain <= limits.accel_m_s2 * dt_s + _ROUNDING, f"speeds up from {was_v} to {v}"
        assert -gain <= harder * limits.brake_m_s2 * dt_s + _ROUNDING, f"brakes from {was_v} to {v}"
        swing = harder * limits.turn_accel_rad_s2 * dt_s
        assert abs(w - was_w) <= swing + _ROUNDING, f"turn rate from {was_w} to {w}"
