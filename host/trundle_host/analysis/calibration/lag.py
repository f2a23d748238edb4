"""How late the wheels answer their commands."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from trundle_host.analysis.calibration.runs import WheelLog
from trundle_host.model.reckoning import Floats, metres_per_count

_LONGEST_S = 0.5
# Speeds are compared over this time, in which a gradual lag looks like a plain delay.
_WINDOW_S = 0.5
_MOST_TICKS = 200_000  # of a stretch
_LEAST_EXPLAINED = 0.8  # The commands must explain this share of the wheels' motion.
_LEAST_CHANGE_M_S = 0.02


def fit_lag(recordings: Sequence[WheelLog]) -> float | None:
    """The delay that best matches the commanded speeds to the measured ones, if they show one."""
    wheels: list[tuple[Floats, Floats, Floats]] = []  # times, commanded travel, windows' ends
    measured = []
    for recording in recordings:
        for rows in recording.stretches():
            t_s = recording.t_s[rows][:_MOST_TICKS]
            ends_s = np.arange(t_s[0] + _LONGEST_S, t_s[-1], _WINDOW_S)
            travels_m = recording.counts[rows][:_MOST_TICKS] * metres_per_count(recording.config)
            commands_m_s = recording.commanded_m_s[rows][:_MOST_TICKS]
            for travel_m, command_m_s in zip(travels_m.T, commands_m_s.T, strict=True):
                if len(ends_s) > 2 and np.ptp(command_m_s) > _LEAST_CHANGE_M_S:
                    # A command holds from its tick until the next.
                    asked_m = np.cumsum(np.append(0, command_m_s[:-1] * np.diff(t_s)))
                    wheels.append((t_s, asked_m, ends_s))
                    measured.append(np.diff(np.interp(ends_s, t_s, travel_m)))
    if not wheels:
        return None
    moved_m = np.concatenate(measured)

    def unexplained(lag_s: float) -> float:
        asked_m = np.concatenate(
            [np.diff(np.interp(ends_s - lag_s, t_s, asked_m)) for t_s, asked_m, ends_s in wheels]
        )
        scale = float(asked_m @ asked_m) * float(moved_m @ moved_m)
        return 1 - max(float(asked_m @ moved_m), 0) ** 2 / scale if scale else 1.0

    best = minimize_scalar(unexplained, bounds=(0, _LONGEST_S), method="bounded")
    return float(best.x) if best.fun < 1 - _LEAST_EXPLAINED else None
