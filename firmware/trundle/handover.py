"""What a new core keeps of the one before it, so that it is never the less cautious of the two.

The pose, the faults and the stops are words of BEGIN. The rest is given as ordinary commands in the
ticks that follow, ahead of any from the host. So all of it is in the log, and is replayed.
"""

from array import array

from trundle import codes
from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.estimate.covariance import GYRO_BIAS, GYRO_SCALE, HEADING, TIME_OFFSET
from trundle.planning.speeds import gentlest_brake_um_s2

if TYPE_CHECKING:
    from trundle.config import Config
    from trundle.core import Core

_MOST_WORDS = const(48)
_KNOWN_BIAS_URAD_S = const(200)  # A bias with a larger σ is not kept. It is measured again at rest.


class CoreSnapshot:
    """What it takes to make a core like this one."""

    def __init__(self, core: "Core") -> None:
        self.config = core.config
        self.mode = core.mode
        self.x_um = core.x_um
        self.y_um = core.y_um
        self.heading_urad = core.heading_urad
        self.latches = core.latches()

        pilot = core.pilot
        self.more_faults = core.faults & ~codes.FIRST_FAULTS
        self.dock_side = pilot.docker.side
        self.docked = pilot.docker.stage * pilot.docker.is_inside
        footprint = pilot.route.footprint
        self.footprint = array(
            "i", (footprint.radius_um, footprint.front_um, footprint.back_um, footprint.width_um)
        )
        self.speed_limit_um_s = pilot.speed_limit_um_s
        self.accel_um_s2 = pilot.accel_um_s2
        self.brake_um_s2 = pilot.brake_um_s2
        self.lateral_um_s2 = pilot.lateral_um_s2

        estimate = core.estimate
        self.expects_fixes = estimate.expects_fixes
        self.pose_known = estimate.pose_known
        self.blind_um = estimate.blind_um
        self.sigma_um = estimate.sigma_um
        self.sigma_urad = estimate.sigma_urad

        fusion = core.estimator.fusion
        self.is_calibrated = fusion.informed
        self.learnt = array("i", [fusion.learnt(state) for state in range(HEADING)])
        self.learnt_sigmas = array("i", [fusion.learnt_sigma(state) for state in range(HEADING)])

    def still_holds(self, state: int, config: "Config") -> bool:
        """Whether what was learnt of a calibration state is true under these settings too."""
        old = self.config
        if state == TIME_OFFSET:
            return True
        if GYRO_BIAS <= state <= GYRO_SCALE:
            same = old.gyro_driver == config.gyro_driver and old.gyro_sign == config.gyro_sign
            return same and (state == GYRO_SCALE or self.learnt_sigmas[state] < _KNOWN_BIAS_URAD_S)
        return (
            old.track_um == config.track_um
            and old.diameter_left_nm == config.diameter_left_nm
            and old.diameter_right_nm == config.diameter_right_nm
            and old.counts_per_1000_revs == config.counts_per_1000_revs
        )


class Handover:
    """The commands that a new core is still to be given. Each is led by its length."""

    def __init__(self) -> None:
        self._words = array("i", [0] * _MOST_WORDS)
        self._at = self._end = self._length_at = 0

    def is_done(self) -> bool:
        return self._at == self._end

    def prepare(self, before: CoreSnapshot, config: "Config", pose_given: bool) -> None:
        self._at = self._end = 0
        if before.more_faults or before.dock_side:
            self._begin(codes.RESTORE_LATCHES)
            self._add(before.more_faults)
            self._add(before.dock_side)
            self._add(before.docked)
        if before.footprint[0] != UNSET or before.footprint[3] != UNSET:
            self._begin(codes.SET_FOOTPRINT)
            for size_um in before.footprint:
                self._add(size_um)
        if before.speed_limit_um_s != UNSET:
            self._begin(codes.LIMIT_SPEED)
            self._add(before.speed_limit_um_s)
        if max(max(before.accel_um_s2, before.brake_um_s2), before.lateral_um_s2) != UNSET:
            self._begin(codes.LIMIT_ACCELERATION)
            self._add(min(before.accel_um_s2, config.accel_um_s2))
            brake_um_s2 = before.brake_um_s2
            if brake_um_s2 != UNSET:
                brake_um_s2 = max(brake_um_s2, gentlest_brake_um_s2(config))
            self._add(min(brake_um_s2, config.brake_um_s2))
            self._add(min(before.lateral_um_s2, config.lateral_um_s2))
        if before.expects_fixes:
            self._begin(codes.EXPECT_FIXES)
            self._add(1)
        if before.is_calibrated:
            self._begin(codes.RESTORE_CALIBRATION)
            for state in range(HEADING):
                self._add(before.learnt[state])
                self._add(
                    before.learnt_sigmas[state] if before.still_holds(state, config) else UNSET
                )
        if not pose_given:
            self._begin(codes.RESTORE_ESTIMATE)
            self._add(int(before.pose_known))
            self._add(before.blind_um)
            self._add(before.sigma_um)
            self._add(before.sigma_urad)

    def take(self, command: "array[int]") -> int:
        """Write the next command. Returns its length."""
        words = self._words
        length = words[self._at]
        for index in range(length):
            command[index] = words[self._at + 1 + index]
        self._at += 1 + length
        return length

    def _begin(self, code: int) -> None:
        self._length_at = self._end
        self._words[self._end] = 0
        self._end += 1
        self._add(code)

    def _add(self, word: int) -> None:
        self._words[self._end] = word
        self._words[self._length_at] += 1
        self._end += 1
