"""Changes of speed under a jerk limit j, and the distance that stopping then takes.

Acceleration is held as a `step`: the change of speed in one period. Speeds are whole µm/s, so the
limit holds exactly as the most that one step may differ from the next.

The speed plan assumes a constant deceleration, and gives two distances. The `run` is the distance
in which that deceleration would have to stop the robot. The `floor` is the lowest speed needed
soon, such as an arc's, written as its stopping distance. The robot levels off at that speed, at the
place where the constant deceleration would have reached it.

Range budget: speeds are at most 3 m/s. Accelerations are at most √(j × top speed), so a ramp takes
under 20 s and adds under 60 m to a stop.
"""

from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO, clamp, mul_micro, muldiv, sqrt_product

if TYPE_CHECKING:
    from trundle.config import Config

_HEADROOM = const(32)  # Ramps are planned 1/32 below the limit, to allow for uneven ticks.
_LATE_UM = const(25_000)  # If levelling off would end later than this, brake as for a stop.
_LARGEST_CHANGE = const(3_000_000)


class Jerk:
    def __init__(self, config: "Config") -> None:
        period_us = self.period_us = config.period_us
        self.most_change = 0  # The largest change of `step` in one period; 0 if jerk is unlimited.
        if config.jerk_um_s3 != UNSET:
            most = mul_micro(mul_micro(config.jerk_um_s3, period_us), period_us)
            self.most_change = clamp(most, 1, _LARGEST_CHANGE)
        self.planned = self.most_change - self.most_change // _HEADROOM
        self.planned_um_s3 = muldiv(muldiv(self.planned, MICRO, period_us), MICRO, period_us)
        self.step = 0  # The latest change of speed. It is negative while braking.
        self.gain = self.loss = 0  # The largest steps up and down.
        self.brake_um_s2 = self.ramp_us = 0  # The planned deceleration, and the time to reach it.
        self.run_um = UNSET  # The follower sets this, and the next `ramp` uses it up.
        self.floor_um = 0

    def limit(self, accel_um_s2: int, brake_um_s2: int, planned_um_s2: int) -> None:
        self.gain = mul_micro(accel_um_s2, self.period_us)
        self.loss = mul_micro(brake_um_s2, self.period_us)
        self.brake_um_s2 = planned_um_s2
        self.ramp_us = muldiv(planned_um_s2, MICRO, self.planned_um_s3)

    def speed_um_s(self, stopping_um: int) -> int:
        return sqrt_product(2 * self.brake_um_s2, stopping_um)

    def may_level_off(self, run_um: int, beyond_um: int) -> bool:
        """Whether a robot may level off at the speed whose stopping distance is `run_um`.

        It then needs time to build up its braking again, and must still stop within `beyond_um`.
        """
        return beyond_um - run_um >= mul_micro(self.speed_um_s(run_um), self.ramp_us)

    def ramp(self, speed_um_s: int, wanted_um_s: int, dt_us: int) -> int:
        """The next speed, towards `wanted_um_s`."""
        period_us = self.period_us
        dt_us = min(dt_us, 4 * period_us)
        change = muldiv(self.most_change, dt_us, period_us)
        high = min(self.step + change, self.gain)
        low = min(max(self.step - change, -self.loss, self._step_for(-speed_um_s)), high)
        late_um_s = muldiv(self.step, dt_us, period_us) - self.step  # A long tick adds this.
        step = clamp(self._step_for(wanted_um_s - speed_um_s - late_um_s), low, high)
        if self.run_um != UNSET:
            step = self._keep_to_plan(speed_um_s, low, step)
            self.run_um = UNSET
        # However late a tick is, the ramp must end no higher than it would have.
        top_um_s = max(wanted_um_s, self.peak_um_s(speed_um_s))
        next_um_s = clamp(speed_um_s + muldiv(step, dt_us, period_us), 0, top_um_s)
        if self._peak(next_um_s, step) > top_um_s:
            step = self._step_for(top_um_s - next_um_s)
        self.step = step if next_um_s or step >= -self.most_change else 0
        return next_um_s

    def brake_from(self, speed_um_s: int) -> None:
        """Hard braking ignores jerk. Set `step` so that a ramp can take over at full braking."""
        if self.most_change:
            self.step = max(-self.loss, self._step_for(-speed_um_s))

    def peak_um_s(self, speed_um_s: int) -> int:
        """The speed that is reached if the acceleration is ramped down to zero from now on."""
        return self._peak(speed_um_s, self.step)

    def braking_um(self, speed_um_s: int, step: int, floor_um_s: int) -> int:
        """The distance needed to slow down to the floor's speed.

        It has two parts: to the point of zero acceleration, and from there down to the floor. For
        a robot that is already braking that point lies behind it, so the first part is negative.
        """
        if speed_um_s <= floor_um_s and (step <= 0 or self._peak(speed_um_s, step) <= floor_um_s):
            return 0
        jerk_um_s3 = self.planned_um_s3
        brake_um_s2 = self.brake_um_s2
        # A step lasts a whole tick, so by its middle half of the next change has been made.
        accel_um_s2 = max(muldiv(2 * step - self.planned, MICRO, 2 * self.period_us), -brake_um_s2)
        level_us = muldiv(accel_um_s2, MICRO, jerk_um_s3)
        gained_um_s = mul_micro(accel_um_s2, level_us)
        level_um = mul_micro(speed_um_s + gained_um_s // 3, level_us)
        drop_um_s = max(speed_um_s + gained_um_s // 2 - floor_um_s, 0)
        peak_um_s2 = clamp(sqrt_product(drop_um_s, jerk_um_s3), 1, brake_um_s2)
        drop_us = muldiv(drop_um_s, MICRO, peak_um_s2) + muldiv(peak_um_s2, MICRO, jerk_um_s3)
        return max(level_um + mul_micro(floor_um_s + drop_um_s // 2, drop_us), 0)

    def _keep_to_plan(self, speed_um_s: int, low: int, high: int) -> int:
        """The largest step between the two from which the robot can still slow down in time."""
        if self.floor_um:
            floor_um_s = self.speed_um_s(self.floor_um)
            run_um = max(self.run_um - self.floor_um, 0)
            level = clamp(self._step_for(floor_um_s - speed_um_s), low, high)
            late_um = self.braking_um(speed_um_s + level, level, floor_um_s) - run_um
            if late_um <= _LATE_UM or speed_um_s <= floor_um_s:
                return self._between(speed_um_s, floor_um_s, run_um, level, high)
        return self._between(speed_um_s, 0, self.run_um, low, high)

    def _between(self, speed_um_s: int, floor_um_s: int, run_um: int, low: int, high: int) -> int:
        over_um = self.braking_um(speed_um_s + high, high, floor_um_s) - run_um if high > low else 0
        if over_um <= 0:
            return high
        under_um = max(run_um - self.braking_um(speed_um_s + low, low, floor_um_s), 0)
        return low + muldiv(under_um, high - low, under_um + over_um)

    def _peak(self, speed_um_s: int, step: int) -> int:
        steps = max(step, 0) // self.most_change
        return speed_um_s + steps * step - self.most_change * (steps * (steps + 1) // 2)

    def _step_for(self, gap_um_s: int) -> int:
        """The largest step that closes a gap and no more, as the steps after it fade to zero."""
        size_um_s = abs(gap_um_s)
        steps = (sqrt_product(8 * (size_um_s // self.planned) + 1, 1) - 1) // 2
        step = (size_um_s + self.planned * (steps * (steps + 1) // 2)) // (steps + 1)
        return step if gap_um_s > 0 else -step
