"""The pose that the wheel encoders and the gyro imply, integrated along exact arcs.

Range budget: a count is 1 µm to 10 mm and the track 0.03 to 3 m. Every factor given to `_carry`
stays within 2^28: a wheel's counts saturate there, at 134 m or more, and a step whose turn would
pass it (3.9 m on the narrowest track) is a jump. x and y wrap in ±2^29, as the frame drifts without
bound. Each product carries its remainder to the next step, so rounding never adds up.
"""

from array import array

from trundle.compat import TYPE_CHECKING, const, micropython, ptr32
from trundle.estimate.gyro import Gyro
from trundle.fixed import MICRO, cos_q, larger_size, muldiv, sin_q, wrap_angle
from trundle.long_ints import split, um_per_count
from trundle.poses.pose import wrap_position

if TYPE_CHECKING:
    from trundle.config import Config

_HALF_WRAP = const(1 << 29)
_HALF_Q = const(1 << 28)
_WIDEST = const(1 << 28)
_SLIGHT_TURN_URAD = const(130_000)  # Below this, sinc(turn / 2) is 1 - turn² / 24 within 10^-6.
_SINC_SCALE = const(5588)  # 24 × 10^12 / (4² × 2^28), for a quarter of the turn and a half in Q

# The remainders that are carried.
_LEFT = const(0)
_RIGHT = const(1)
_TURN = const(2)
_CHORD = const(3)
_X = const(4)
_Y = const(5)


@micropython.viper
def count_step(new: int, old: int, modulus: int, most: int) -> int:
    """How far a counter moved, the short way round its modulus (0 for 2^30), up to ±most."""
    step = new - old
    if modulus <= _HALF_WRAP:  # A signed counter's negative values arrive as just under 2^30.
        if step >= _HALF_WRAP:
            step = step - _HALF_WRAP - _HALF_WRAP
        elif step < 0 - _HALF_WRAP:
            step = step + _HALF_WRAP + _HALF_WRAP
    if modulus:
        step %= modulus
        if step >= modulus - step:
            step -= modulus
    if step > most:
        return most
    if step < 0 - most:
        return 0 - most
    return step


@micropython.viper
def _carry(remainders: object, which: int, a: int, b_q: int) -> int:
    """a × b_q / ONE_Q, with what rounding left over last time. For |a| ≤ 2^28, |b_q| ≤ ONE_Q."""
    kept = ptr32(remainders)
    a_low = a & 0x3FFF
    b_low = b_q & 0x3FFF
    low: int = a_low * b_low + kept[which]
    middle = (a >> 14) * b_low + a_low * (b_q >> 14) + (low >> 14)
    high = (a >> 14) * (b_q >> 14) + (middle >> 14)
    kept[which] = (high & 1) << 28 | (middle & 0x3FFF) << 14 | low & 0x3FFF
    return high >> 1


class Odometry:
    """Call `update` with each pair of counter readings. The first pair only sets the origin."""

    def __init__(
        self, config: "Config", x_um: int = 0, y_um: int = 0, heading_urad: int = 0
    ) -> None:
        self.x_um = x_um
        self.y_um = y_um
        self.heading_urad = wrap_angle(heading_urad)
        self.left_um = self.right_um = 0  # Each wheel's travel in the last update.
        self.ahead_um = self.turn_urad = 0  # The robot's motion in that update.
        self.travel_um = 0  # The distance that it adds, without an encoder's flicker.
        # A wheel has moved by more than the one count by which encoders flicker.
        self.moved = False
        self.jumped = False

        counts = config.counts_per_1000_revs
        left_scale, self._left_q = um_per_count(config.diameter_left_nm, counts)
        right_scale, self._right_q = um_per_count(config.diameter_right_nm, counts)
        self._left_scale = left_scale * config.encoder_sign_left
        self._right_scale = right_scale * config.encoder_sign_right
        self._turn_scale, self._turn_q = split(MICRO, config.track_um)
        self.count_um = max(left_scale, right_scale)  # rounded up
        self.count_urad = muldiv(self.count_um, MICRO, config.track_um)
        self.gyro = Gyro(config, self.count_urad)
        self._most_counts = _WIDEST // self.count_um
        self.longest_um = min(
            _WIDEST // 2 // self._turn_scale, self._most_counts * min(left_scale, right_scale) // 4
        )
        self._modulus = config.counter_modulus
        self._left = -1
        self._right = -1
        self._left_crept = self._right_crept = self._crept_um = 0  # since the wheels last moved
        self._remainders = array("i", [_HALF_Q] * (_Y + 1))

    def stand(self) -> None:
        """A tick that shows no travel."""
        self.left_um = self.right_um = self.ahead_um = self.turn_urad = self.travel_um = 0
        self.moved = False

    def update(self, left: int, right: int, limit_um: int) -> None:
        """Counts are in 0..2^30 - 1. Travel past `limit_um` (≤ `longest_um`) is a jump: ignored."""
        old_left = self._left
        old_right = self._right
        self._left = left
        self._right = right
        self.jumped = self.moved = False
        gyro = self.gyro
        if old_left < 0 or (left == old_left and right == old_right and not gyro.fitted):
            self.stand()
            return

        kept = self._remainders
        modulus = self._modulus
        most = self._most_counts
        left = count_step(left, old_left, modulus, most)
        right = count_step(right, old_right, modulus, most)
        self.left_um = left_um = _carry(kept, _LEFT, left * self._left_scale, self._left_q)
        self.right_um = right_um = _carry(kept, _RIGHT, right * self._right_scale, self._right_q)
        if not (-limit_um <= left_um <= limit_um and -limit_um <= right_um <= limit_um):
            self.jumped = True
            self.ahead_um = self.turn_urad = self.travel_um = 0
            return
        self._left_crept += left
        self._right_crept += right
        moved = larger_size(self._left_crept, self._right_crept) > 1  # One count may be a flicker.

        # An arc's chord is its length × sinc(turn / 2), and points half way through its turn.
        turn_urad = _carry(kept, _TURN, (right_um - left_um) * self._turn_scale, self._turn_q)
        if gyro.fitted:
            turn_urad = gyro.turn(turn_urad, moved)
        size_urad = abs(turn_urad)
        if size_urad < _SLIGHT_TURN_URAD:
            half_sinc_q = _HALF_Q - (size_urad // 4) * (size_urad // 4) // _SINC_SCALE
        else:
            half_sinc_q = muldiv(sin_q(size_urad // 2), MICRO, size_urad)
        chord_um = _carry(kept, _CHORD, left_um + right_um, half_sinc_q)
        self.ahead_um = chord_um
        self.turn_urad = turn_urad
        self._crept_um += chord_um
        self.travel_um = 0
        if moved:
            self.moved = True
            self.travel_um = abs(self._crept_um)
            self._left_crept = self._right_crept = self._crept_um = 0
        heading_urad = self.heading_urad
        chord_urad = heading_urad + turn_urad // 2
        self.x_um = wrap_position(self.x_um + _carry(kept, _X, chord_um, cos_q(chord_urad)))
        self.y_um = wrap_position(self.y_um + _carry(kept, _Y, chord_um, sin_q(chord_urad)))
        self.heading_urad = wrap_angle(heading_urad + turn_urad)
