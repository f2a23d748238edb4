"""Where a robot on the floor has been: every recent pose, and a trail behind them.

Range budget: x and y lie in ±2^29 µm and may wrap there; headings lie in ±π. `motion` is good for
poses less than 536 m apart.
"""

from array import array

from trundle.compat import TYPE_CHECKING
from trundle.fixed import ONE_Q, cos_q, dot, muldiv, sin_q, wrap_angle, wrap_diff
from trundle.poses.pose import GAP, INTERPOLATED, TOO_NEW, TOO_OLD, Pose, elapsed_us
from trundle.poses.ring import HEADING, LAP, POSE_WIDTH, PoseRing, X, Y
from trundle.poses.swinging_door import extend

if TYPE_CHECKING:
    from trundle.poses.trail import Trail

_MISSED = (TOO_OLD, GAP)  # It is made here, because a tuple in a function would allocate.


class History(PoseRing):
    """The last `capacity` poses, 20 bytes each. Lookups that miss them fall through to `trail`."""

    def __init__(
        self, capacity: int = 512, gap_us: int = 250_000, trail: "Trail | None" = None
    ) -> None:
        super().__init__(max(capacity, 2), POSE_WIDTH, gap_us)
        self.trail = trail
        # While this is set, each pose overwrites the newest slot, and only the trail grows.
        self.preserve = False
        self._holding = False  # The newest slot was claimed while `preserve` was set.
        self._staged = array("i", range(POSE_WIDTH))

    def push(
        self, stamp_us: int, x_um: int, y_um: int, heading_urad: int, lap: "int | None" = None
    ) -> bool:
        """Add a pose. An equal stamp replaces its sample; an older one is refused.

        A push that raises, as it does for a float, has changed nothing.
        """
        if lap is None:
            lap = self.lap_of(stamp_us)
        # A value that does not fit a word raises here, before the ring has been touched.
        staged = self._staged
        staged[0] = stamp_us
        staged[LAP] = lap
        staged[X] = x_um
        staged[Y] = y_um
        staged[HEADING] = heading_urad
        words = self.words
        slot = self.newest
        is_later = self.count and (lap - words[slot + LAP] or stamp_us - words[slot]) > 0
        # The trail gets the previous sample, which a later push can no longer replace.
        trail = self.trail
        if is_later and trail is not None and not extend(trail.line, words, slot, self.gap_us):
            trail.bend(words, slot, self.gap_us)
        if is_later and self.preserve and self._holding:
            words[slot] = stamp_us
            words[slot + LAP] = lap
        else:
            self._holding = self.preserve if is_later else self._holding
            slot = self.claim(stamp_us, lap)
            if slot < 0:
                return False
        words[slot + X] = x_um
        words[slot + Y] = y_um
        words[slot + HEADING] = heading_urad
        return True

    def at(self, stamp_us: int, pose: Pose, lap: "int | None" = None) -> int:
        """The pose at a time. One from the trail is INTERPOLATED, within the trail's error."""
        if lap is None:
            lap = self.lap_of(stamp_us)
        status = self.among_samples(stamp_us, lap, pose)
        if status in _MISSED and self.trail is not None:
            status = self.on_trail(self.trail, stamp_us, lap, pose)
        if status <= INTERPOLATED:  # This adds the quaternion, which fixes do not need.
            pose.place(pose.x_um, pose.y_um, wrap_angle(pose.heading_urad))
        return status

    def on_trail(self, trail: "Trail", stamp_us: int, lap: int, pose: Pose) -> int:
        status = trail.at(stamp_us, lap, pose)
        if status != TOO_NEW:
            return status
        # Between the trail's end and the newest sample.
        words = self.words
        slot = self.newest
        line = trail.line
        span_us = elapsed_us(line[0], line[LAP], words[slot], words[slot + LAP])
        if span_us > self.gap_us:
            return GAP
        past_us = elapsed_us(line[0], line[LAP], stamp_us, lap)
        trail.read_end(pose)
        pose.stamp_us = stamp_us
        pose.lap = lap
        fraction_q = muldiv(ONE_Q, past_us, span_us)
        pose.slide(words[slot + X], words[slot + Y], words[slot + HEADING], fraction_q)
        return INTERPOLATED

    def forget_through(self, stamp_us: int, lap: int) -> None:
        super().forget_through(stamp_us, lap)
        if self.trail is not None:
            self.trail.forget_through(stamp_us, lap)

    def _read(self, slot: int, pose: Pose) -> None:
        words = self.words
        pose.place(words[slot + X], words[slot + Y], wrap_angle(words[slot + HEADING]))

    def _blend(self, slot: int, later: int, fraction_q: int, pose: Pose) -> None:
        words = self.words
        pose.x_um = words[slot + X]
        pose.y_um = words[slot + Y]
        pose.heading_urad = words[slot + HEADING]
        pose.slide(words[later + X], words[later + Y], words[later + HEADING], fraction_q)

    def _relate(self, origin: Pose, pose: Pose) -> bool:
        x_um = wrap_diff(pose.x_um, origin.x_um)
        y_um = wrap_diff(pose.y_um, origin.y_um)
        cosine_q = cos_q(origin.heading_urad)
        sine_q = sin_q(origin.heading_urad)
        pose.place(
            dot(x_um, y_um, cosine_q, sine_q),
            dot(x_um, y_um, -sine_q, cosine_q),
            wrap_angle(pose.heading_urad - origin.heading_urad),
        )
        return True
