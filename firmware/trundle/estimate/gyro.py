"""Takes the turn from a gyro in place of the wheels', for as long as the gyro can be believed.

Odometry must not depend on fixes, so here only the bias that was measured at rest is removed. The
filter is told what was removed and added, and works from the raw readings. The gyro's sign is
checked in the first turn. If it turns against the wheels, what it has added to the heading is taken
back.

Range budget: a step is at most 3 rad and a bias 0.5 rad/s. Every sum fades, restarts or saturates.
"""

from trundle import codes
from trundle.codes import GYRO_HEARD, GYRO_SATURATED
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, clamp, larger_size, mul_micro, muldiv, wrap_diff

if TYPE_CHECKING:
    from trundle.config import Config

_LONGEST_URAD = const(3_000_000)
_LARGEST_BIAS_URAD_S = const(500_000)
_SILENT_US = const(150_000)
_SATURATED_US = const(1_000_000)  # The warning lasts this long.

_BLOCK_US = const(250_000)  # At rest, the rate is averaged in blocks of this length.
_BLOCKS = const(40)  # The bias is the mean of so many blocks.
_STEADY_URAD_S = const(15_000)  # A larger change of rate is motion that the wheels cannot see.
_FAINT_URAD = const(200)  # Before the first block, a smaller angle may be only noise.

_FIRST_REST_US = const(1_000_000)  # This finds the bias of a cheap chip within 0.01°/s.
_LONGEST_STEP_US = const(10_000_000)

_REVIEW_US = const(50_000)
_FADE_US = const(400_000)
_AGAINST_URAD = const(20_000)
_AGREES_URAD = const(60_000)
_CERTAIN_URAD = const(150_000)


def _limited(turn_urad: int) -> int:
    return clamp(turn_urad, -_LONGEST_URAD, _LONGEST_URAD)


class Bias:
    """The mean rate at rest. A block counts once the next one shows that the rest went on."""

    def __init__(self) -> None:
        self.urad_s = 0
        self.resting = True
        self._blocks = 0  # How many blocks are in the mean.
        self._in_a_row = 1  # Blocks of rest. A robot that has just started need not settle first.
        self._last_urad_s = self._sum_urad = self._sum_us = self._carried_nrad = 0

    def remove(self, step_urad: int, dt_us: int, still: bool) -> int:
        """A step of the gyro's angle, less the bias. `still` says that no motion is commanded."""
        if still:
            self._learn(step_urad, dt_us)
        else:
            self._in_a_row = self._sum_urad = self._sum_us = 0
            self.resting = False
        if self.resting:
            return 0
        bias_nrad = self._carried_nrad + mul_micro(1000 * self.urad_s, dt_us)
        self._carried_nrad = bias_nrad % 1000
        return step_urad - bias_nrad // 1000

    def note_push(self) -> None:
        """The wheels have moved in a rest. The gyro may have seen that before the encoders did."""
        if self.resting and not self._blocks:
            self.urad_s = 0

    def _learn(self, step_urad: int, dt_us: int) -> None:
        self._sum_urad = _limited(self._sum_urad + step_urad)
        self._sum_us += dt_us
        first = self.resting and not self._blocks
        if self._sum_us < _BLOCK_US and not first:
            return
        urad_s = muldiv(self._sum_urad, MICRO, self._sum_us)
        urad_s = clamp(urad_s, -_LARGEST_BIAS_URAD_S, _LARGEST_BIAS_URAD_S)
        if first:  # The robot may set off at any moment, so use the part of a block so far.
            self.urad_s = urad_s if abs(self._sum_urad) > _FAINT_URAD else 0
            if self._sum_us < _BLOCK_US:
                return
            self._last_urad_s = urad_s
        steady = self._in_a_row > 0 and abs(urad_s - self._last_urad_s) < _STEADY_URAD_S
        # A different rate at rest is first taken for real motion, as on a turntable. If it stays
        # steady for ten seconds, it is taken for a new bias.
        known = self._blocks > 2 and self._in_a_row < _BLOCKS
        self.resting = steady and not (known and abs(urad_s - self.urad_s) > _STEADY_URAD_S)
        if self.resting:
            self._blocks = min(self._blocks + 1, _BLOCKS)
            self.urad_s += muldiv(self._last_urad_s - self.urad_s, 1, self._blocks)
        self._in_a_row = min(self._in_a_row + 1, _BLOCKS) if steady else 1
        self._last_urad_s = urad_s
        self._sum_urad = self._sum_us = 0


class Gyro:
    def __init__(self, config: "Config", count_urad: int) -> None:
        self.fitted = config.gyro_driver != 0
        self.bias = Bias()
        self.in_use = False
        self.warnings = 0
        self.slip_urad = 0  # The wheels' turn less the gyro's, since they began to disagree.
        self._sign = config.gyro_sign
        self._count_urad = count_urad
        self._silent_us = max(_SILENT_US, 3 * config.period_us)
        self._angle_urad = -1  # The last sample, or -1 before the first.
        self._quiet_us = self._saturated_us = self._review_us = 0
        self._sampled = self._proved = False
        self._still = True  # The robot has stood since the last sample.
        self._skip = False  # The wheels' turn in this tick came before the last sample.
        self._distrust = 0  # The warning that says why the gyro is not used, or 0.
        self._step_urad = self._wheels_urad = 0  # The turns that have not been compared yet.
        self._gyro_sum_urad = self._wheel_sum_urad = 0  # The recent turns. Both fade.
        self._apart_urad = 0  # The wheels' turn less the gyro's, since the last review.
        self._unproved_urad = 0  # What it has added to the heading before its sign was proved.
        self.rest_wanted_us = _FIRST_REST_US if self.fitted else 0
        self.begin_step()

    def begin_step(self) -> None:
        """Start the sums for the filter's next step."""
        self.measured_us = 0
        self.removed_urad = 0  # The bias that odometry has removed from the readings.
        self.added_urad = 0  # What the gyro has added to the wheels' turn.
        self.rested = self.fitted
        self.interrupted = not self.in_use

    def listen(self, flags: int, angle_urad: int, dt_us: int, still: bool) -> None:
        """Call it every tick, before `turn`."""
        self._still = self._still and still
        self._review_us = min(self._review_us + dt_us, _FADE_US)
        self._quiet_us = quiet_us = min(self._quiet_us + dt_us, MICRO)
        self._saturated_us = max(self._saturated_us - dt_us, 0)
        silent = quiet_us > self._silent_us + dt_us
        if flags & GYRO_HEARD:
            if flags & GYRO_SATURATED:
                self._saturated_us = _SATURATED_US
            if self._angle_urad < 0 or silent or flags & GYRO_SATURATED:
                self._sampled = False
                self._step_urad = self._wheels_urad = 0
                self._skip = self.interrupted = True
            else:
                step_urad = _limited(wrap_diff(angle_urad, self._angle_urad) * self._sign)
                turn_urad = self.bias.remove(step_urad, quiet_us, self._still)
                self._step_urad = _limited(self._step_urad + turn_urad)
                self.removed_urad = _limited(self.removed_urad + step_urad - turn_urad)
                self.measured_us = min(self.measured_us + quiet_us, _LONGEST_STEP_US)
                self.rested = self.rested and self.bias.resting
                self._sampled = True
            self._angle_urad = angle_urad
            self._quiet_us = 0
            self._still = True
            silent = False
        self.in_use = not (silent or self._distrust or self._saturated_us)
        self.interrupted = self.interrupted or not self.in_use
        if self.rest_wanted_us:
            rests = still and self.in_use and self.bias.resting
            self.rest_wanted_us = max(self.rest_wanted_us - dt_us, 0) if rests else 0
        self.warnings = (
            self._distrust
            | (codes.WARNING_GYRO_SILENT if silent else 0)
            | (codes.WARNING_GYRO_SATURATED if self._saturated_us else 0)
            | (codes.WARNING_WHEEL_SLIP if self.slip_urad else 0)
        )

    def forget_slip(self) -> None:
        self.slip_urad = 0

    def turn(self, wheels_urad: int, moved: bool) -> int:
        """The robot's turn, given the wheels'. Between samples, it is the wheels' own."""
        if moved:
            self._still = False
            self.bias.note_push()
        if not self._sampled:
            if not self._skip:
                self._wheels_urad = _limited(self._wheels_urad + wheels_urad)
            self._skip = False
            return wheels_urad
        since_urad = _limited(self._wheels_urad + wheels_urad)
        extra_urad = self._step_urad - since_urad
        self._gyro_sum_urad += self._step_urad
        self._wheel_sum_urad += since_urad
        self._apart_urad -= extra_urad
        self._step_urad = self._wheels_urad = 0
        self._sampled = self._skip = False
        if self._review_us >= _REVIEW_US or abs(self._apart_urad) > _AGAINST_URAD:
            self._review()
        if self._distrust:
            extra_urad = -self._unproved_urad
            self._unproved_urad = 0
        elif not self._proved:
            self._unproved_urad = _limited(self._unproved_urad + extra_urad)
        self.interrupted = self.interrupted or self._distrust != 0
        self.added_urad = _limited(self.added_urad + extra_urad)
        return wheels_urad + extra_urad

    def _review(self) -> None:
        """Compare the recent turn of the gyro with that of the wheels."""
        gyro_urad = self._gyro_sum_urad
        wheels_urad = self._wheel_sum_urad
        size_urad = abs(wheels_urad) - self._count_urad
        apart_urad = abs(gyro_urad - wheels_urad)
        against = 2 * abs(gyro_urad + wheels_urad) < size_urad
        if against and size_urad > (_CERTAIN_URAD if self._proved else _AGAINST_URAD):
            self._distrust = codes.WARNING_GYRO_REVERSED
            if self._proved:  # The earlier agreement must have come from a faulty encoder.
                self._proved = False
                self._unproved_urad = -self.slip_urad
        elif size_urad > _AGREES_URAD and 2 * apart_urad < size_urad:
            self._proved = True
            self._distrust = 0
        elif not self._proved and size_urad > _CERTAIN_URAD and 16 * abs(gyro_urad) < size_urad:
            self._distrust = self._distrust or codes.WARNING_GYRO_SILENT
        allowed_urad = _AGREES_URAD + self._count_urad + larger_size(gyro_urad, wheels_urad) // 4
        if apart_urad > allowed_urad and not self._distrust:
            self.slip_urad = _limited(self.slip_urad + self._apart_urad)
        else:
            self.slip_urad = 0
        kept = MICRO - self._review_us * 100 // (_FADE_US // 10_000)
        self._gyro_sum_urad = _limited(mul_micro(gyro_urad, kept))
        self._wheel_sum_urad = _limited(mul_micro(wheels_urad, kept))
        self._review_us = self._apart_urad = 0
