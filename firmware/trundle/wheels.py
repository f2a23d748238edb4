"""Speed and turn rate, as the counts per second that a motor controller takes."""

from trundle.compat import TYPE_CHECKING, const

if TYPE_CHECKING:
    from trundle.config import Config

_PARTS = const(128)  # of a µm; 6 m/s in these still fits a small int
_PI_E9 = 3_141_592_654  # a big int, used only at start-up


class Wheel:
    """Carries what rounding leaves over, so that coarse encoders get the right mean speed."""

    def __init__(self, config: "Config", diameter_nm: int, sign: int) -> None:
        self.count_parts = _PARTS * _PI_E9 * diameter_nm // (config.counts_per_1000_revs * 10**9)
        self.sign = sign
        self.carry_parts = self.count_parts >> 1

    def counts_s(self, speed_um_s: int) -> int:
        parts = speed_um_s * _PARTS + self.carry_parts
        counts = parts // self.count_parts
        self.carry_parts = parts - counts * self.count_parts
        return self.sign * counts
