"""What the wheels still owe: motion that is commanded but, for their lag, not yet made.

The follower steers the pose plus this lead, which answers its commands at once. The guard takes it
from the commands to know what the encoders should have seen.
"""

from trundle.fixed import MICRO, ONE_Q, dot, muldiv


class LagCompensator:
    """A first-order lag τ: each tick the lead closes a fixed share of its gap to speed × τ."""

    def __init__(self, lag_us: int, period_us: int) -> None:
        # 1 - exp(-period/τ), by its Padé approximant.
        share_q = min(muldiv(ONE_Q, 2 * period_us, 2 * lag_us + period_us), ONE_Q)
        self.gain_q = muldiv(share_q, lag_us, MICRO)
        self.keep_q = ONE_Q - share_q
        self.ahead_um = self.turn_urad = 0

    def update(self, v_um_s: int, w_urad_s: int) -> None:
        self.ahead_um = dot(v_um_s, self.ahead_um, self.gain_q, self.keep_q)
        self.turn_urad = dot(w_urad_s, self.turn_urad, self.gain_q, self.keep_q)
