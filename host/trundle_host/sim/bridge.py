"""H-bridges. A simulated board has no pins, so it sends its duties in Trundle's own frame."""

from typing import Any

from trundle.codes import FULL_DUTY
from trundle_host.model.route import Pose
from trundle_host.sim.controller import with_crc
from trundle_host.sim.dc_motors import DcRobot
from trundle_host.sim.plant import DutyPlant
from trundle_host.sim.trundle import COMMAND, REPLY, TrundleController


class BridgeController(TrundleController):
    """It stops when no duties come, which stands for the board's watchdog."""

    def advance(self, dt_us: int) -> None:
        super().advance(dt_us)
        assert isinstance(self.robot, DcRobot)
        self.battery_mv = min(max(round(1000 * self.robot.battery_v), 0), 0xFFFF)


class BridgedPlant:
    """Lets a user's plant that takes duties be driven by frames."""

    def __init__(self, plant: DutyPlant) -> None:
        self._plant = plant
        self._duties = [0.0, 0.0]

    @property
    def pose(self) -> Pose:
        return self._plant.pose

    @property
    def yaw_rate_rad_s(self) -> Any:
        return getattr(self._plant, "yaw_rate_rad_s", None)

    def exchange(self, frame: bytes, dt_us: int, /) -> bytes:
        if frame:
            self._duties = [
                word / FULL_DUTY for word in COMMAND.unpack(frame[-COMMAND.size :])[2:4]
            ]
        counts = self._plant.drive(self._duties[0], self._duties[1], dt_us)
        return with_crc(REPLY.pack(b"\x5a\x01", *(int(count) % 2**32 for count in counts), 0, 0))
