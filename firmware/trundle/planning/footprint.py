"""The room beyond its half-width that a rectangular robot needs in an arc or a spin.

A round robot needs no more room, so for it these functions return 0 or no limit.

Range budget: sizes are at most 15 m, radii 100 m and allowances 500 m, unless UNKNOWN.
"""

from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.config import LARGEST_RADIUS_UM
from trundle.fixed import MICRO, TURN_URAD, hypot, mul_micro, muldiv

if TYPE_CHECKING:
    from trundle.config import Config

# A robot may turn by 5° to line up with its edge, even where turning is forbidden.
SLIGHT_URAD = const(87_266)


class Footprint:
    def __init__(self, config: "Config") -> None:
        self.margin_um = config.margin_um
        self._config = config
        self.load(UNSET, UNSET, UNSET, UNSET)

    def load(self, radius_um: int, front_um: int, back_um: int, width_um: int) -> None:
        """Grow to cover a load: a circle, or else a rectangle. With neither, it is the robot alone.

        The four sizes that result are kept for the next core, and are UNSET where they were.
        """
        config = self._config
        is_round = config.width_um == UNSET
        if width_um != UNSET:
            radius_um = UNSET
            front_um = max(front_um, config.footprint_um if is_round else config.front_um)
            back_um = max(back_um, config.footprint_um if is_round else config.back_um)
            width_um = max(width_um, 2 * config.footprint_um if is_round else config.width_um)
            self._measure(0, front_um, back_um, width_um)
        else:
            front_um = back_um = UNSET
            self._measure(config.footprint_um, config.front_um, config.back_um, config.width_um)
            if radius_um != UNSET:
                radius_um = max(radius_um, self.turning_um)
                self._measure(radius_um, UNSET, UNSET, UNSET)
        self.radius_um = radius_um
        self.front_um = front_um
        self.back_um = back_um
        self.width_um = width_um

    def _measure(self, radius_um: int, front_um: int, back_um: int, width_um: int) -> None:
        self.half_um = self.turning_um = radius_um
        self.overhang_um = 0  # The distance from the axle to the further end of the body.
        if width_um != UNSET:
            self.half_um = (width_um + 1) // 2
            self.overhang_um = max(front_um, back_um)
            self.turning_um = hypot(self.overhang_um, self.half_um)

    def swing_um(self, radius_um: int, turn_urad: int) -> int:
        """How far its outer corner swings out in an arc, beyond its half-width."""
        if not self.overhang_um:
            return 0
        outer_um = radius_um + self.half_um
        swing_um = hypot(outer_um, self.overhang_um) - outer_um
        return min(swing_um, mul_micro(self.turning_um, abs(turn_urad)))

    def tightest_um(self, allowance_um: int, turn_urad: int) -> int:
        """The smallest radius whose swing is within the allowance."""
        if abs(turn_urad) <= self._spin_urad(allowance_um):
            return 0
        free_um = self.half_um + allowance_um
        radius_um = muldiv(self.turning_um - free_um, self.turning_um + free_um, 2 * allowance_um)
        return min(radius_um, LARGEST_RADIUS_UM) + 1

    def largest_spin_urad(self, free_um: int, allowance_um: int, forbidden: bool) -> int:
        """The largest turn on the spot that has room.

        `free_um` is the radius of free floor, and `allowance_um` the spare room beside the edges.
        """
        has_circle = free_um - self.margin_um >= self.turning_um
        spin_urad = TURN_URAD if has_circle else self._spin_urad(allowance_um)
        return min(spin_urad, SLIGHT_URAD) if forbidden else spin_urad

    def _spin_urad(self, allowance_um: int) -> int:
        """A safe bound: no point of the body moves further than the turning radius × the turn."""
        if allowance_um >= self.turning_um - self.half_um:
            return TURN_URAD
        return muldiv(allowance_um, MICRO, self.turning_um)
