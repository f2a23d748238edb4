"""The commands DOCK, SIGHT and UNDOCK. Each is applied whole or not at all."""

from trundle import codes
from trundle.codes import ACCEPTED, DOCK_ENTERING, REFUSED_MOVING, REFUSED_OUT_OF_RANGE, UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import PI_URAD, TURN_URAD
from trundle.planning.route import is_within

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.estimate.estimator import Estimator
    from trundle.motion.pilot import Pilot

REACH_UM = const(10_000_000)  # of a sighting on each axis, and of the way out of a dock
SHORTEST_UNDOCK_UM = const(1000)


class DockCommands:
    def __init__(self, estimator: "Estimator", pilot: "Pilot") -> None:
        self._estimator = estimator
        self._pilot = pilot

    def dock(self, words: "Sequence[int]") -> int:
        """Unless `reverse` says otherwise, it backs into a dock whose marker lies behind it."""
        pilot = self._pilot
        if not (_is_pose(words, 1) and is_within(words[4], 0, 1)):
            return REFUSED_OUT_OF_RANGE
        marker = self._estimator.marker
        if not pilot.at_rest:
            # The same command again is harmless, as the same route is.
            is_same = pilot.docker.stage == DOCK_ENTERING and marker.has_goal(words)
            is_same = is_same and self._side(words[4]) == pilot.docker.side
            return ACCEPTED if is_same and pilot.has_task() else REFUSED_MOVING
        marker.start(words)
        pilot.dock(self._side(words[4]))
        return ACCEPTED

    def sight(self, words: "Sequence[int]") -> int:
        """A sighting is of use only on the way into a dock. Any other is dropped."""
        if not (
            words[1] >= 0
            and _is_pose(words, 2)
            and is_within(words[5], 0, REACH_UM)
            and is_within(words[6], 0, PI_URAD)
        ):
            return REFUSED_OUT_OF_RANGE
        docker = self._pilot.docker
        if docker.stage == DOCK_ENTERING:
            self._estimator.sight(words, docker.is_looking(), self._pilot.outbox)
        return ACCEPTED

    def undock(self, words: "Sequence[int]") -> int:
        pilot = self._pilot
        if not (SHORTEST_UNDOCK_UM <= words[1] <= REACH_UM and is_within(words[2], 0, 1)):
            return REFUSED_OUT_OF_RANGE
        if not pilot.at_rest:
            return REFUSED_MOVING
        side = pilot.docker.side if words[2] == UNSET else 2 * words[2] - 1
        if not side:
            return codes.REFUSED_NO_DOCK
        self._estimator.marker.start_here()
        pilot.undock(side, words[1])
        return ACCEPTED

    def _side(self, reverse: int) -> int:
        if reverse == UNSET:
            return -1 if self._estimator.estimate.dock.marker_x_um < 0 else 1
        return -1 if reverse else 1


def _is_pose(words: "Sequence[int]", at: int) -> bool:
    return (
        -REACH_UM <= words[at] <= REACH_UM
        and -REACH_UM <= words[at + 1] <= REACH_UM
        and -TURN_URAD <= words[at + 2] <= TURN_URAD
    )
