"""The wheels' angles, for `joint_states`."""

import math

from trundle.estimate.odometry import count_step
from trundle.fixed import LARGEST
from trundle_host.client import Robot, State

_IMPOSSIBLE_M = 1.0  # between two messages; a counter that jumps so far has been reset


class WheelAngles:
    """Both start at zero, rise as the robot drives forwards, and never wrap."""

    def __init__(self, robot: Robot) -> None:
        assert robot.config is not None
        config = self._config = robot.config
        self._signs = config.encoder_sign_left, config.encoder_sign_right
        self._radii_m = config.diameter_left_nm / 2e9, config.diameter_right_nm / 2e9
        self._count_rad = math.tau * 1000 / config.counts_per_1000_revs
        self._counts: tuple[int, int] | None = None
        self._angles_rad = [0.0, 0.0]

    def update(self, state: State) -> tuple[list[float], list[float]]:
        """The angles of the left wheel and the right, and their rates."""
        config = self._config
        counts = state.counts[::-1] if config.swap_encoders else state.counts
        for side, (new, old) in enumerate(zip(counts, self._counts or counts, strict=True)):
            step = count_step(new, old, config.counter_modulus, LARGEST)
            turn_rad = step * self._signs[side] * self._count_rad
            if abs(turn_rad) * self._radii_m[side] < _IMPOSSIBLE_M:
                self._angles_rad[side] += turn_rad
        self._counts = counts
        rim_m_s = state.measured_w_rad_s * config.track_um / 2e6
        left_m_s, right_m_s = state.measured_v_m_s - rim_m_s, state.measured_v_m_s + rim_m_s
        return [*self._angles_rad], [left_m_s / self._radii_m[0], right_m_s / self._radii_m[1]]
