"""The node's own speed limit, which holds only while the node drives."""

from contextlib import suppress

from trundle.planning.route import SLOWEST_UM_S
from trundle_host.client import Refused, Robot


class SpeedCap:
    """A limit that another program has set is never lifted, and is put back afterwards."""

    def __init__(self, robot: Robot) -> None:
        self.asked_m_s: float | None = None  # by the topic `speed_limit`
        self._robot = robot
        self._applied_m_s: float | None = None
        self._others_m_s: float | None = None

    def apply(self, also_m_s: float | None) -> None:
        limits = [each for each in (self.asked_m_s, also_m_s) if each is not None]
        if not limits:
            self.restore()
            return
        present_m_s = self._robot.health.speed_limit_m_s
        if self._applied_m_s is None:
            self._others_m_s = present_m_s
        wanted_m_s = max(min(*limits, self._others_m_s or limits[0]), SLOWEST_UM_S / 1e6)
        if wanted_m_s != self._applied_m_s:
            self._robot.limit_speed(wanted_m_s)
            self._applied_m_s = wanted_m_s

    def restore(self) -> None:
        if self._applied_m_s is not None:
            with suppress(Refused):  # Another program has the command, so the limit stays low.
                self._robot.limit_speed(self._others_m_s)
            self._applied_m_s = None
