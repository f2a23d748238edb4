"""Drives at a velocity that is asked for, and brakes when the request is not repeated.

Range budget: a request is at most 30 m/s and 30 rad/s, so that their product fits.
"""

from trundle.compat import TYPE_CHECKING
from trundle.fixed import MICRO, clamp, mul_micro, muldiv, sqrt_product

if TYPE_CHECKING:
    from trundle.motion.limiter import Limiter


class Jogger:
    def __init__(self, limiter: "Limiter", timeout_us: int) -> None:
        self._limiter = limiter
        self._timeout_us = timeout_us
        self._v_um_s = self._w_urad_s = self._remaining_us = 0
        self.left_duty = self.right_duty = 0  # While it lasts, these replace the wheel loop's.

    def aim(self, v_um_s: int, w_urad_s: int, cap_um_s: int) -> None:
        """Scale the speed and the turn rate by one factor, until both are within the limits."""
        limiter = self._limiter
        speed_um_s = abs(v_um_s)
        spin_urad_s = abs(w_urad_s)
        outer_um_s = speed_um_s + mul_micro(spin_urad_s, limiter.half_track_um)
        lateral_um_s2 = mul_micro(speed_um_s, spin_urad_s)
        scale = min(
            MICRO,
            muldiv(cap_um_s, MICRO, speed_um_s),
            muldiv(limiter.capped_spin_urad_s, MICRO, spin_urad_s),
            muldiv(limiter.wheel_um_s, MICRO, outer_um_s),
            sqrt_product(muldiv(limiter.lateral_um_s2, MICRO, lateral_um_s2), MICRO),
        )
        self._v_um_s = muldiv(v_um_s, scale, MICRO)
        self._w_urad_s = muldiv(w_urad_s, scale, MICRO)
        self._remaining_us = self._timeout_us
        self.left_duty = self.right_duty = 0

    def give_duties(self, left_duty: int, right_duty: int) -> None:
        """After `aim` at zero speed. They end as that jog does."""
        self.left_duty = left_duty
        self.right_duty = right_duty

    def brake(self) -> None:
        self._remaining_us = 0

    def step(self, cap_um_s: int, dt_us: int) -> bool:
        """One tick. False once it has braked to rest."""
        limiter = self._limiter
        self._remaining_us = max(self._remaining_us - dt_us, 0)
        if self._remaining_us:
            top_urad_s = limiter.capped_spin_urad_s  # Both caps may have fallen since the request.
            w_urad_s = clamp(self._w_urad_s, -top_urad_s, top_urad_s)
            limiter.step_together(clamp(self._v_um_s, -cap_um_s, cap_um_s), w_urad_s, dt_us)
            return True
        limiter.step_together(0, 0, dt_us)
        return limiter.v_um_s != 0 or limiter.w_urad_s != 0
