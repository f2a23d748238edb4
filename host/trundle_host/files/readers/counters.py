"""From wheels' counters, or their travel, to the counts that the robot's encoders would give."""

import math

import numpy as np

from trundle_host.files.readers.table import Table
from trundle_host.model.reckoning import IMPOSSIBLE_M_S, Counts, Floats
from trundle_host.settings.sections import RobotSection

LONGEST_STEP_S = 2
_WIDEST_STEP = 1 << 30


def counts_per_metre(robot: RobotSection) -> Floats:
    """The counts for one metre on the left wheel and on the right, with the encoders' signs."""
    signs = np.array([robot.encoder_sign_left, robot.encoder_sign_right])
    return np.asarray(signs * robot.counts_per_rev / (2 * np.pi * radii_m(robot)), float)


def radii_m(robot: RobotSection) -> Floats:
    return np.array([robot.diameter_left_m / 2, robot.diameter_right_m / 2])


def counts_of(travel_m: Floats, robot: RobotSection) -> Counts:
    """Convert rows of left and right travel, positive ahead, to counts as the board is wired."""
    counts = np.rint(travel_m * counts_per_metre(robot)).astype(np.int64)
    return counts[:, ::-1] if robot.swap_encoders else counts


def _short_way(steps: Counts, modulus: int) -> Counts:
    return (steps + modulus // 2) % modulus - modulus // 2


def unwrap(
    table: Table,
    side: str,
    steps: Counts,
    counter: Counts | None,
    t_us: Counts,
    lines: Counts,
    robot: RobotSection,
) -> Counts:
    """Each row's motion, with the counter's wraps taken out. Any other jump is refused."""
    if not len(steps):
        return steps
    gaps_s = np.diff(t_us) / 1e6
    usual_s = np.median(gaps_s[gaps_s > 0]) if gaps_s.any() else LONGEST_STEP_S
    count_m = math.pi * robot.diameter_left_m / robot.counts_per_rev
    reach = IMPOSSIBLE_M_S * np.maximum(gaps_s, usual_s) / count_m + 1
    if counter is not None:
        steps = _short_way(steps, min(robot.counter_modulus or _WIDEST_STEP, _WIDEST_STEP))
        span = int(counter.max()) - int(counter.min())
        across = np.abs(steps) > 0.75 * span
        usual = np.abs(steps[~across]).max(initial=0)
        # A wrap is a step across nearly the whole range of the counts. Once it is unwrapped, it
        # must be about as small as the other steps.
        wraps = across.any() and span > 200 and (usual > 0 or (np.abs(steps) > reach).any())
        if wraps and not robot.counter_modulus:
            modulus = 1 << span.bit_length()
            unwrapped = _short_way(steps, min(modulus, _WIDEST_STEP))
            near = 2 * usual + 16
            if np.abs(unwrapped[across]).max() <= near < modulus / 2:
                table.notes.add(f"{side} was taken to wrap at {modulus}")
                steps = unwrapped
            elif across.sum() > 1 and 20 * usual < span:
                reach = np.where(across, 0, reach)
    if (jumps := np.abs(steps.astype(float)) > reach).any():
        row = int(jumps.argmax())
        raise table.error(
            f"{side}: jumps by {steps[row]} counts in {gaps_s[row]:g} s; if the counter wraps, "
            "set robot.counter_modulus, else check robot.counts_per_rev and --time-unit",
            lines[row + 1],
        )
    return steps
