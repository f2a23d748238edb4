"""A place where the firmware runs, seen from the host: a byte pipe and a clock."""

import platform
from abc import abstractmethod
from typing import TYPE_CHECKING

from trundle_host.common.closing import Closing
from trundle_host.model.route import Pose

if TYPE_CHECKING:
    from trundle_host.sim import Controller
    from trundle_host.sim.marker import MarkerSensor
    from trundle_host.sim.sensing import SimulatedFix

SIMULATED = ("cpython", "native", "unix", "wasm", "pico-emu")
CPYTHON = f"CPython {platform.python_version()}"
SERVICE_SCHEMES = ("unix", "loopback")  # of a service's address, before the colon


class Runtime(Closing):
    where: str  # for people, and for the log: "MicroPython 1.29 (unix)", "/dev/ttyACM0"

    # True where time passes by itself. Otherwise it passes only inside `exchange`.
    real_time = False

    # True where the wheels are real, so that the log cannot be made again.
    real_robot = False

    controller: "Controller | None" = None  # the simulated one, and with it the simulated robot
    marker_sensor: "MarkerSensor | None" = None  # of a simulated robot

    @abstractmethod
    def exchange(self, data: bytes) -> bytes:
        """Send `data` to the board, let at most about a tick pass, and return what it has said."""

    @abstractmethod
    def now(self) -> float:
        """The host's steady clock, in seconds: simulated unless `real_time`."""

    def known_pose(self) -> Pose | None:
        """Where a simulated robot is now. None after a reset, as a real one would not know."""
        return None

    def truth(self, now_us: int) -> Pose | None:
        """Where a simulated robot was at the tick with that stamp. Asked in order of time."""
        return None

    def take_fix(self) -> "SimulatedFix | None":
        """What a simulated localiser has just reported, with the board's stamp. Ask each step."""
        return None

    def take_sighting(self) -> "SimulatedFix | None":
        """Likewise for a simulated sensor that sees a dock's marker."""
        return None
