"""What is known of each source of fixes: its noise, its rate, and whether it agrees with the pose.

Range budget: residuals saturate at 100 m, and intervals at 10 s.
"""

from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.estimate.fix_watch import FixWatch
from trundle.fixed import MICRO, clamp, mul_micro, muldiv, sqrt_product, wrap_diff
from trundle.poses.pose import PlanarPose

if TYPE_CHECKING:
    from trundle.estimate.odometry import Odometry

_MOST_SOURCES = const(4)
_CORRELATED_US = const(2_000_000)  # Fixes that are closer in time share much of their error.
_QUICKEST_US = const(20_000)
_SLOWEST_US = const(10_000_000)
_RATE_MEMORY = const(8)  # The interval is a mean over so many fixes.
_MEAN_US = const(250_000)  # The time constant of the mean residual.


class Source:
    def __init__(self, odometry: "Odometry", track_um: int) -> None:
        self.watch = FixWatch(odometry, track_um)
        # Its newest fix: odometry at the stamp, the axle's pose by the fix, and the fix as given.
        self.odometry = PlanarPose()
        self.seen = PlanarPose()
        self.x_um = self.y_um = self.heading_urad = self.v_um_s = self.w_urad_s = 0
        # The odometer's reading at that fix, and at the last one that was accepted.
        self.odometer_um = self.accepted_odometer_um = 0
        self.sigma_um = 0
        self.adopt(UNSET)

    def adopt(self, name: int) -> None:
        """Reuse this slot for another source."""
        self.name = name
        self.last_use = 0
        self.watch.forget_noise()
        self._taken_us = UNSET
        self._interval_us = _SLOWEST_US
        self._intervals = 0
        self.restart()

    def restart(self) -> None:
        """The pose was set, so earlier fixes cannot be compared with later ones."""
        self.fixes = 0
        self.watch.forget_slip()
        self.agree()

    def agree(self) -> None:
        self.mean_x_um = self.mean_y_um = self.mean_urad = 0
        self.disagreements = self.disagreed_us = 0

    def add_to_mean(self, x_um: int, y_um: int, off_urad: int, since_us: int) -> None:
        """Average the residuals, which reveals a shift that is smaller than one fix's noise."""
        share = muldiv(since_us, MICRO, since_us + _MEAN_US)
        self.mean_x_um += mul_micro(x_um - self.mean_x_um, share)
        self.mean_y_um += mul_micro(y_um - self.mean_y_um, share)
        self.mean_urad += mul_micro(off_urad - self.mean_urad, share)

    def correlation_factor(self, stamp_us: int) -> int:
        """By how many millionths to multiply the σ of a fix that the filter is about to take.

        Fixes that are close in time have correlated errors, so a faster source gets a larger
        factor. The rate is a running mean, so that their order does not matter.
        """
        since_us = 0 if self._taken_us == UNSET else wrap_diff(stamp_us, self._taken_us)
        if since_us >= 0:
            self._taken_us = stamp_us
        elif since_us < -_SLOWEST_US:  # The clock has wrapped since its last fix.
            self._taken_us = stamp_us
            since_us = _SLOWEST_US
        if since_us:
            if not self._intervals:
                since_us = abs(since_us)
            self._intervals = min(self._intervals + 1, _RATE_MEMORY)
            change_us = clamp(since_us, 0, _SLOWEST_US) - self._interval_us
            self._interval_us += change_us // self._intervals
        share = MICRO + muldiv(_CORRELATED_US, MICRO, max(self._interval_us, _QUICKEST_US))
        return sqrt_product(share, MICRO)


class Sources:
    """A new source takes the place of the one that has been silent for longest."""

    def __init__(self, odometry: "Odometry", track_um: int) -> None:
        self.slots = [Source(odometry, track_um) for _ in range(_MOST_SOURCES)]

    def find(self, name: int) -> int:
        """The index of this source's slot."""
        slots = self.slots
        found = 0
        for index in range(_MOST_SOURCES):
            source = slots[index]
            if source.name == name:
                found = index
                break
            if source.last_use < slots[found].last_use:
                found = index
        if slots[found].name != name:
            slots[found].adopt(name)
        for source in slots:
            source.last_use = max(source.last_use - 1, 0)
        slots[found].last_use = MICRO
        return found
