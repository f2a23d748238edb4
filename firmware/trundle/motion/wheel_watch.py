"""Judges each wheel's encoder by its commands, without knowing exactly how late the wheel is.

Range budget: each sum restarts once it is evidence enough, and a window adds at most 100 m.
"""

from trundle import codes
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, clamp, larger_size, mul_micro, muldiv

if TYPE_CHECKING:
    from trundle.estimate.record import Estimate
    from trundle.motion.lag import LagCompensator
    from trundle.motion.limiter import Limiter

_EVIDENCE_UM = const(40_000)  # Backlash and a dead band cannot explain this much travel.
_LATE_US = const(300_000)  # A healthy wheel may lag this much more than the settings say.
_LONGEST_UM = const(100_000_000)


class WheelWatch:
    """A healthy wheel travels between what a prompt wheel would and what a late one would."""

    def __init__(self, count_um: int) -> None:
        self.evidence_um = max(_EVIDENCE_UM, 8 * count_um)
        self._shortfall_um = 0  # How far the late wheel trails the prompt one.
        self.restart()

    def restart(self) -> None:
        self.moved_um = 0  # The measured travel in this window.
        # A frozen or reversed encoder shows less than the least travel that is expected.
        self._least_um = 0  # The smaller of the prompt and the late wheel's travel.
        self._followed_um = 0  # The measured travel meanwhile, in the commanded direction.
        # A wheel that moves by itself shows far more than the most that is expected.
        self._most_um = 0  # The larger of the prompt and the late wheel's travel.
        self._strayed_um = 0  # The measured travel meanwhile.

    def judge(self, told_um: int, prompt_um: int, window_us: int) -> int:
        """End a window in which a prompt wheel would go `prompt_um`. Returns a fault, or 0.

        A wheel with no lag at all would go `told_um`. No more than that is demanded, because the
        lag that is set or learnt may be too long.
        """
        moved_um = clamp(self.moved_um, -_LONGEST_UM, _LONGEST_UM)
        self.moved_um = 0
        shortfall_um = clamp(self._shortfall_um + prompt_um, -10 * MICRO, 10 * MICRO)
        late_um = muldiv(shortfall_um, window_us // 1000, (window_us + _LATE_US) // 1000)
        self._shortfall_um = shortfall_um - late_um
        if told_um and (told_um > 0) == (prompt_um > 0) == (late_um > 0):
            self._least_um += min(abs(told_um), min(abs(prompt_um), abs(late_um)))
            followed_um = self._followed_um + (moved_um if prompt_um > 0 else -moved_um)
            self._followed_um = clamp(followed_um, -_LONGEST_UM, _LONGEST_UM)
        self._most_um += larger_size(prompt_um, late_um)
        self._strayed_um += moved_um

        fault = 0
        # Judge once the commanded travel, or the travel beyond it, is large enough. The two are not
        # summed, or a small push long ago plus normal driving would look like a fault.
        if max(self._most_um, abs(self._strayed_um) - self._most_um) >= self.evidence_um:
            if abs(self._strayed_um) > 4 * self._most_um:
                fault = codes.FAULT_UNCOMMANDED_MOTION
            self._most_um = self._strayed_um = 0
        if max(self._least_um, -self._followed_um) >= self.evidence_um:
            if 8 * abs(self._followed_um) < self._least_um:
                fault = fault or codes.FAULT_ENCODER_FROZEN
            elif self._followed_um < 0:
                fault = fault or codes.FAULT_ENCODER_REVERSED
            self._least_um = self._followed_um = 0
        return fault


class WheelsWatch:
    """Sums a window's commands and counts, and gives each wheel its share."""

    def __init__(self, estimate: "Estimate", limiter: "Limiter", lag: "LagCompensator") -> None:
        self.left_fault = self.right_fault = 0  # The verdicts on the last window.
        self._estimate = estimate
        self._limiter = limiter
        self._lag = lag
        self._left = WheelWatch(estimate.count_um)
        self._right = WheelWatch(estimate.count_um)
        self._start_window()

    def restart(self) -> None:
        self._left.restart()
        self._right.restart()
        self._start_window()

    def add_commands(self) -> None:
        self._speeds_um_s += self._limiter.v_um_s
        self._rims_um_s += self._limiter.rim_um_s

    def add_travel(self) -> None:
        self._left.moved_um += self._estimate.left_um
        self._right.moved_um += self._estimate.right_um

    def judge(self, window_us: int, ticks: int) -> None:
        """End a window. Travel that the known lag delays is not yet expected of the wheels."""
        lag = self._lag
        dt_us = window_us // ticks
        told_um = mul_micro(self._speeds_um_s, dt_us)
        told_rim_um = mul_micro(self._rims_um_s, dt_us)
        ahead_um = told_um + self._lead_um - lag.ahead_um
        lead_urad = self._lead_urad - lag.turn_urad
        rim_um = told_rim_um + mul_micro(lead_urad, self._limiter.half_track_um)
        self.left_fault = self._left.judge(told_um - told_rim_um, ahead_um - rim_um, window_us)
        self.right_fault = self._right.judge(told_um + told_rim_um, ahead_um + rim_um, window_us)
        self._start_window()

    def _start_window(self) -> None:
        self._speeds_um_s = self._rims_um_s = 0
        self._lead_um = self._lag.ahead_um
        self._lead_urad = self._lag.turn_urad
