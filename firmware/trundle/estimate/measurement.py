"""A fix on its way to the filter, and the queue in which it waits."""

from trundle.codes import UNSET
from trundle.compat import const
from trundle.poses.pose import Pose

NOISIEST_UM = const(10_000_000)  # the largest σ that a fix may have

_CAPACITY = const(4)


class Measurement:
    def __init__(self) -> None:
        # The fix as it was given: where the sensor was. The heading is the robot's, or UNSET.
        self.stamp_us = self.x_um = self.y_um = 0
        self.heading_urad = UNSET
        self.source = 0  # This is the index of its `Source`.
        self.sigma_um = self.sigma_urad = 0
        self.overstated = False  # Its source scatters far less than its σ says.

        # Odometry's pose and speeds, `offset_us` after the stamp.
        self.odometry = Pose()
        self.offset_us = self.v_um_s = self.w_urad_s = 0

        # How much uncertainty the pose is to gain first, if the fix shows that it has shifted.
        self.widen_um = self.widen_urad = 0


class MeasurementQueue:
    """The first `count` of `waiting` are in use, oldest first. `spare` is the next to be filled."""

    def __init__(self) -> None:
        # A tick may reorder `waiting` during a garbage collection, which could then miss an item.
        # This list never changes, so it keeps them all alive.
        self._all = [Measurement() for _ in range(_CAPACITY + 1)]
        self.waiting = [self._all[index] for index in range(_CAPACITY)]
        self.spare = self._all[_CAPACITY]
        self.count = 0

    def add_spare(self) -> None:
        """Queue `spare`. In a full queue it replaces its source's newest fix, or else the last."""
        waiting = self.waiting
        new = self.spare
        at = self.count
        if at < _CAPACITY:
            self.count += 1
        else:
            at -= 1
            for index in range(1, _CAPACITY):  # The filter may have begun on the first.
                if waiting[index].source == new.source:
                    at = index
            new.widen_um = max(new.widen_um, waiting[at].widen_um)
            new.widen_urad = max(new.widen_urad, waiting[at].widen_urad)
        self.spare = waiting[at]
        waiting[at] = new

    def drop_first(self) -> None:
        waiting = self.waiting
        first = waiting[0]
        for index in range(1, _CAPACITY):
            waiting[index - 1] = waiting[index]
        waiting[_CAPACITY - 1] = first
        self.count -= 1
