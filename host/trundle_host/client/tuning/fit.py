"""Fits each motor's duty to its direction, its speed and both wheels' accelerations.

Every signal is first averaged over a triangular window. The equation still holds for those
averages, and the encoders' steps no longer swamp the accelerations.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from trundle.config import Config
from trundle.fixed import wrap_diff
from trundle_host.client.tuning.run import LIFTED, TuningFailed, TuningLeg
from trundle_host.model.reckoning import Floats

_WINDOW_S = 0.2
_START_S = 0.15  # Stiction and backlash rule the start of a leg.
_LONGEST_GAP_S = 0.15
_WORST_FIT = 0.2  # the RMS misfit, as a share of the span of the duties
_MOST_CHANGE = 0.3  # of the inertia, between two legs that mirror each other
_NOISE_S = 0.005  # of the time constant that one leg shows
_LEAST_TURN = 0.4  # of the turn by the wheels, for the gyro to show
# Wheels in the air do not load each other, and have only their rotors to speed up.
_LEAST_COUPLING = 0.06
_ROTOR_S = 0.04
_UNEVEN = "the motors did not answer evenly; was the robot lifted, blocked or pushed on its way?"


def fit_motors(legs: Sequence[TuningLeg], config: Config) -> dict[str, float]:
    """Fit the settings of `pwm`. Raises TuningFailed unless the run shows a robot on a floor."""
    turn_share = _turn_share(legs, config)
    if turn_share is not None and turn_share < _LEAST_TURN:
        raise TuningFailed(LIFTED)
    found: dict[str, float] = {}
    couplings = []
    for wheel, side in enumerate(("left", "right")):
        by_leg = [_windows(leg, wheel, config.period_us / 1e6) for leg in legs]
        rows = np.vstack(by_leg)
        terms, duties = rows[:, :-1], rows[:, -1]
        model = np.asarray(np.linalg.lstsq(terms, duties, rcond=None)[0], float)
        ks, _, kv, ka, kx = map(float, model)
        misfit = np.sqrt(np.mean((terms @ model - duties) ** 2)) / np.ptp(np.abs(duties))
        if misfit > _WORST_FIT or not (0.02 <= kv <= 50 and abs(kx) < ka <= 10 and ks < 0.6):
            raise TuningFailed(_UNEVEN)
        # Back must need as much duty to speed up as ahead, and a left turn as a right one.
        back, ahead, left, right = (_extra_inertia(each, model) for each in by_leg)
        if max(abs(back - ahead), abs(left - right)) > _MOST_CHANGE * ka + _NOISE_S * kv:
            raise TuningFailed(_UNEVEN)
        found |= {f"ks_{side}": max(ks, 0), f"kv_{side}": kv, f"ka_{side}": ka}
        couplings.append(kx)
    found["kx"] = sum(couplings) / 2
    ka, kv = (found[f"{name}_left"] + found[f"{name}_right"] for name in ("ka", "kv"))
    if turn_share is None and 2 * abs(found["kx"]) < _LEAST_COUPLING * ka and ka < _ROTOR_S * kv:
        raise TuningFailed("the wheels carry no weight; the robot is lifted off the floor")
    return {f"pwm.{name}": round(value, 4) for name, value in found.items()}


def _windows(leg: TuningLeg, wheel: int, period_s: float) -> Floats:
    """A row for each window: the terms of the model, and then the duty.

    Turning on the spot has a friction term of its own, since tyres and castors scrub.
    """
    times_s = np.array(leg.times_s)
    if np.diff(times_s).max() > _LONGEST_GAP_S:
        raise TuningFailed("it was interrupted by a gap in the board's ticks")
    grid_s = np.arange(times_s[0] + _START_S, times_s[-1], period_s)

    def rate_of(totals: Floats) -> Floats:
        return np.asarray(np.diff(np.interp(grid_s, times_s, totals)) / period_s)

    own, other = (rate_of(np.array(leg.travels_m)[:, each]) for each in (wheel, 1 - wheel))
    duties = np.array(leg.duties)[:-1, wheel]
    duty = rate_of(np.append(0, np.cumsum(duties * np.diff(times_s))))
    direction = np.full_like(own, leg.directions[wheel])
    scrub = direction * (leg.directions[0] != leg.directions[1])
    signals = direction, scrub, own, np.gradient(own, period_s), np.gradient(other, period_s), duty
    weights = np.bartlett(round(_WINDOW_S / period_s) + 2)
    return np.column_stack(
        [np.convolve(signal[1:-1], weights / weights.sum(), "valid") for signal in signals]
    )


def _extra_inertia(rows: Floats, model: Floats) -> float:
    """How much larger kA would be if it were fitted to these windows alone."""
    accelerations = rows[:, 3] - rows[:, 3].mean()
    misfits = rows[:, -1] - rows[:, :-1] @ model
    return float(misfits @ accelerations / (accelerations @ accelerations))


def _turn_share(legs: Sequence[TuningLeg], config: Config) -> float | None:
    """The least share of a turn on the spot that the gyro saw, or None without a gyro."""
    shares = []
    for leg in legs:
        angles_urad = [angle for angle in leg.gyro_urad if angle is not None]
        if leg.directions[0] != leg.directions[1] and 10 * len(angles_urad) > len(leg.gyro_urad):
            turned_urad = sum(wrap_diff(new, old) for old, new in pairwise(angles_urad))
            rims_m = np.abs(leg.travels_m[-1] - leg.travels_m[0]).sum()
            shares.append(float(abs(turned_urad) / 1e6 * config.track_um / 1e6 / rims_m))
    return min(shares, default=None)
