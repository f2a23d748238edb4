"""Where the robot is in the frame of a dock, from sightings of its marker and from odometry.

Each sighting is compared with odometry's pose at its own stamp, so a late one is as good as a
prompt one. Nothing here touches the pose on the map, and no fix moves this one.

Range budget: a sighting and the mount are each within 10 m on each axis. Odometry's way since the
last sighting is cut off at 20 m.
"""

from trundle import codes
from trundle.compat import TYPE_CHECKING, const
from trundle.estimate.marker_filter import FACING, LONGEST_STEP_UM, VEER, MarkerFilter, X, Y
from trundle.fixed import (
    MICRO,
    ONE_Q,
    clamp,
    cos_q,
    dot,
    hypot,
    larger_size,
    mul_micro,
    muldiv,
    sin_q,
    wrap_angle,
    wrap_diff,
)
from trundle.poses.pose import PlanarPose

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.config import Config
    from trundle.estimate.odometry import Odometry
    from trundle.estimate.record import DockEstimate

_FURTHEST_UM = const(20_000_000)
_NEAREST_UM = const(100_000)  # A nearer marker is taken to be seen no better than at this range.
_MOVED_UM = const(2000)

# The scatter of sightings is learnt. That of the position is a share of the range, in millionths.
_FIRST_SCATTER = const(10_000)
_FIRST_SCATTER_URAD = const(35_000)
_LEAST_SCATTER = const(1000)
_MOST_SCATTER = const(150_000)
_FIRST_WEIGHT = const(4)  # The first guess counts as this many sightings,
_MEMORY = const(24)  # and the mean is over this many at most.

# A sighting is an outlier beyond five times the scatter, and never within these.
_GATE_UM = const(10_000)
_GATE_SHARE = const(20_000)
_GATE_URAD = const(90_000)
_SPOILT_SHARE = const(8)  # Errors of wheels or stamps may be up to 1/8 of a step.
_RESTART_OUTLIERS = const(3)


class MarkerTracker:
    """It writes the `DockEstimate`, while it is `active`."""

    def __init__(self, config: "Config", odometry: "Odometry", dock: "DockEstimate") -> None:
        self.active = False
        self.dock = dock
        self._config = config
        self._odometry = odometry
        self._filter = MarkerFilter()
        self._x_um = self._y_um = self._facing_urad = 0  # The marker as a docked robot sees it,
        self._goal = PlanarPose()  # and as it then lies from the axle.
        self._seen = PlanarPose()  # The latest sighting, as it lies from the axle.
        self._then = PlanarPose()  # Odometry at the last sighting that was accepted.
        self._last = PlanarPose()  # Odometry at the last sighting of any kind.
        # The docked pose, measured from `_then` along the axes of the odometry frame.
        self._dock_x_um = self._dock_y_um = self._dock_urad = self._sin_q = 0
        self._cos_q = ONE_Q
        # The latest sighting minus what was expected, along those axes.
        self.off_x_um = self.off_y_um = self.off_urad = 0
        self._scatter = self._scatter_urad = self._weight = 0

    def start(self, words: "Sequence[int]") -> None:
        """Take the marker of a DOCK command. The dock is unknown until a sighting shows it."""
        self._x_um = words[1]
        self._y_um = words[2]
        self._facing_urad = words[3]
        self._mount(words[1], words[2], words[3], self._goal)
        self.dock.marker_x_um = self._goal.x_um
        self.restart()

    def has_goal(self, words: "Sequence[int]") -> bool:
        """Whether a DOCK command names the marker that it already has."""
        return words[1] == self._x_um and words[2] == self._y_um and words[3] == self._facing_urad

    def restart(self) -> None:
        """Forget the sightings so far."""
        self.active = True
        self.dock.sightings = self.dock.outliers = self.dock.blind_um = 0
        self._scatter = _FIRST_SCATTER
        self._scatter_urad = _FIRST_SCATTER_URAD
        self._weight = _FIRST_WEIGHT

    def start_here(self) -> None:
        """Make the robot's present pose the dock, and follow it by odometry alone."""
        odometry = self._odometry
        self.active = True
        self.dock.sightings = 1
        self.dock.outliers = 0
        self.dock.veer_urad_m = 0
        self._then.x_um = odometry.x_um
        self._then.y_um = odometry.y_um
        self._dock_x_um = self._dock_y_um = 0
        self._turn_dock(odometry.heading_urad)
        self.follow(0)

    def follow(self, dt_us: int) -> None:
        """Bring the estimate up to odometry's present pose."""
        dock = self.dock
        if not dock.sightings:
            return
        odometry = self._odometry
        x_um = _way_um(odometry.x_um, self._then.x_um)
        y_um = _way_um(odometry.y_um, self._then.y_um)
        dock.blind_um = abs(dot(x_um, y_um, self._cos_q, self._sin_q))
        dock.age_us = min(dock.age_us + dt_us, 100 * MICRO)
        x_um -= self._dock_x_um
        y_um -= self._dock_y_um
        dock.x_um = dot(x_um, y_um, self._cos_q, self._sin_q)
        dock.y_um = dot(x_um, y_um, -self._sin_q, self._cos_q)
        dock.heading_urad = wrap_angle(odometry.heading_urad - self._dock_urad)

    def sight(
        self, words: "Sequence[int]", then: PlanarPose, age_us: int, may_restart: bool
    ) -> int:
        """Take the words of a SIGHT command, and return what became of the sighting.

        `then` is odometry at its stamp. With `may_restart`, a few outliers in a row replace the
        estimate, which may itself have come from a false sighting.
        """
        dock = self.dock
        if self._is_stale(words, then):
            return codes.SIGHTING_REPEATED
        seen = self._seen
        cosine_q = cos_q(then.heading_urad)
        sine_q = sin_q(then.heading_urad)
        x_um = dot(seen.x_um, seen.y_um, cosine_q, -sine_q)
        y_um = dot(seen.x_um, seen.y_um, sine_q, cosine_q)
        facing_urad = wrap_angle(seen.heading_urad + then.heading_urad)
        range_um = max(hypot(words[2], words[3]), _NEAREST_UM)

        kalman = self._filter
        step_x_um = _way_um(then.x_um, self._then.x_um)
        step_y_um = _way_um(then.y_um, self._then.y_um)
        step_um = larger_size(step_x_um, step_y_um)
        ahead_um = dot(step_x_um, step_y_um, cosine_q, sine_q)
        turn_urad = wrap_angle(then.heading_urad - self._then.heading_urad)
        if dock.sightings:
            kalman.expect(step_x_um, step_y_um, ahead_um)
            self._compare(x_um, y_um, facing_urad, range_um)
            if self._is_outlier(range_um, step_um, abs(turn_urad)):
                dock.outliers = min(dock.outliers + 1, MICRO)
                if not (may_restart and dock.outliers >= _RESTART_OUTLIERS):
                    return codes.SIGHTING_OUTLIER
                dock.sightings = 0
        else:
            self.off_x_um = self.off_y_um = self.off_urad = 0

        # A stated σ can lower the trust in a sighting, but cannot raise it above its scatter.
        sigma_um = max(words[5], mul_micro(range_um, self._scatter))
        sigma_urad = max(words[6], self._scatter_urad)
        if dock.sightings and max(step_um, abs(ahead_um)) <= LONGEST_STEP_UM:
            kalman.advance(step_x_um, step_y_um, ahead_um, turn_urad)
            kalman.measure(X, x_um, sigma_um)
            kalman.measure(Y, y_um, sigma_um)
            kalman.measure(FACING, facing_urad, sigma_urad)
        else:
            kalman.start(x_um, y_um, facing_urad, sigma_um, sigma_urad)
        dock.age_us = age_us
        dock.sightings = dock.sightings % MICRO + 1
        dock.outliers = 0
        self._then.copy_planar(then)
        self._place_dock()
        self.follow(0)
        return codes.SIGHTING_ACCEPTED

    def _mount(self, x_um: int, y_um: int, facing_urad: int, pose: PlanarPose) -> None:
        """Set `pose` to where something that the sensor sees lies from the axle."""
        config = self._config
        cosine_q = cos_q(config.sensor_urad)
        sine_q = sin_q(config.sensor_urad)
        pose.x_um = config.sensor_x_um + dot(x_um, y_um, cosine_q, -sine_q)
        pose.y_um = config.sensor_y_um + dot(x_um, y_um, sine_q, cosine_q)
        pose.heading_urad = wrap_angle(facing_urad + config.sensor_urad)

    def _is_stale(self, words: "Sequence[int]", then: PlanarPose) -> bool:
        """Read the sighting into `_seen`. True if it only repeats the one before.

        A sensor that has frozen sends the same values again, although the robot has moved.
        """
        seen = self._seen
        last = self._last
        x_um = seen.x_um
        y_um = seen.y_um
        facing_urad = seen.heading_urad
        self._mount(words[2], words[3], words[4], seen)
        if self.dock.sightings and (
            seen.x_um == x_um and seen.y_um == y_um and seen.heading_urad == facing_urad
        ):
            moved_um = larger_size(_way_um(then.x_um, last.x_um), _way_um(then.y_um, last.y_um))
            if moved_um > _MOVED_UM + self._odometry.count_um or then.stamp_us == last.stamp_us:
                return True
        else:
            last.copy_planar(then)
        last.stamp_us = then.stamp_us
        return False

    def _compare(self, x_um: int, y_um: int, facing_urad: int, range_um: int) -> None:
        """Find the residual, and learn the scatter from how it differs from the one before.

        A marker that jumps changes the residual only once, so it is not mistaken for noise.
        """
        expected = self._filter.expected
        x_um -= expected[X]
        y_um -= expected[Y]
        off_urad = wrap_angle(facing_urad - expected[FACING])
        change_um = (abs(x_um - self.off_x_um) + abs(y_um - self.off_y_um)) // 2
        change_urad = abs(wrap_angle(off_urad - self.off_urad))
        self.off_x_um = x_um
        self.off_y_um = y_um
        self.off_urad = off_urad
        self._weight = min(self._weight + 1, _MEMORY)
        self._scatter = self._learn(self._scatter, muldiv(change_um, MICRO, range_um))
        self._scatter_urad = self._learn(self._scatter_urad, change_urad)

    def _learn(self, scatter: int, change: int) -> int:
        """Two samples of a normal distribution differ by 9/8 of its σ on average."""
        sample = min(change, 4 * scatter) * 8 // 9
        return clamp(scatter + (sample - scatter) // self._weight, _LEAST_SCATTER, _MOST_SCATTER)

    def _is_outlier(self, range_um: int, step_um: int, turn_urad: int) -> bool:
        """The gate depends on the measured scatter, so a large stated σ does not excuse a jump."""
        kalman = self._filter
        spoilt_urad = (turn_urad + step_um) // _SPOILT_SHARE + self._odometry.count_urad
        gate_urad = max(5 * self._scatter_urad, _GATE_URAD)
        gate_urad += 3 * min(kalman.sigma(FACING), self._scatter_urad)
        scatter_um = mul_micro(range_um, self._scatter)
        gate_um = max(5 * scatter_um, _GATE_UM + mul_micro(range_um, _GATE_SHARE))
        gate_um += 3 * min(max(kalman.sigma(X), kalman.sigma(Y)), scatter_um)
        gate_um += step_um // _SPOILT_SHARE + mul_micro(range_um, spoilt_urad)
        return (
            larger_size(self.off_x_um, self.off_y_um) > gate_um
            or abs(self.off_urad) > gate_urad + spoilt_urad
        )

    def _place_dock(self) -> None:
        state = self._filter.state
        goal = self._goal
        self.dock.veer_urad_m = state[VEER]
        self._turn_dock(state[FACING] - goal.heading_urad)
        self._dock_x_um = state[X] - dot(goal.x_um, goal.y_um, self._cos_q, -self._sin_q)
        self._dock_y_um = state[Y] - dot(goal.x_um, goal.y_um, self._sin_q, self._cos_q)

    def _turn_dock(self, heading_urad: int) -> None:
        self._dock_urad = wrap_angle(heading_urad)
        self._cos_q = cos_q(self._dock_urad)
        self._sin_q = sin_q(self._dock_urad)


def _way_um(to_um: int, from_um: int) -> int:
    return clamp(wrap_diff(to_um, from_um), -_FURTHEST_UM, _FURTHEST_UM)
