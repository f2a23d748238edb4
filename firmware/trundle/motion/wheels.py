"""Wheel speeds, as the counts per second that a motor controller takes."""

from trundle.compat import TYPE_CHECKING, const
from trundle.long_ints import count_parts

if TYPE_CHECKING:
    from trundle.config import Config

_PARTS = const(128)  # of a µm; 6 m/s in these still fits a small int


class Wheels:
    """Carries what rounding leaves over, so that coarse encoders get the right mean speed."""

    def __init__(self, config: "Config") -> None:
        counts = config.counts_per_1000_revs
        self.left_size = count_parts(config.diameter_left_nm, counts, _PARTS)
        self.right_size = count_parts(config.diameter_right_nm, counts, _PARTS)
        self.left_sign = config.motor_sign_left
        self.right_sign = config.motor_sign_right
        self.left_parts = self.left_size // 2
        self.right_parts = self.right_size // 2
        self.left_counts_s = self.right_counts_s = 0

    def turn(self, left_um_s: int, right_um_s: int) -> None:
        left_parts = self.left_parts % self.left_size + left_um_s * _PARTS
        right_parts = self.right_parts % self.right_size + right_um_s * _PARTS
        self.left_counts_s = left_parts // self.left_size * self.left_sign
        self.right_counts_s = right_parts // self.right_size * self.right_sign
        self.left_parts = left_parts
        self.right_parts = right_parts
