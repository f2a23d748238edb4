"""Stock MicroPython on an emulated Pico, which keeps its own time and runs the deployed files."""

from collections.abc import Mapping

from trundle.fixed import LARGEST
from trundle_host.errors import LinkError
from trundle_host.model.route import Pose
from trundle_host.runtimes.base import Runtime
from trundle_host.settings import Settings
from trundle_host.sim.emulator import find_image
from trundle_host.sim.localiser import SimulatedLocaliser
from trundle_host.sim.marker import MarkerSensor
from trundle_host.sim.sensing import SimulatedFix

_SLICE_US = 1000  # a USB frame
_START_S = 10


class PicoEmu(Runtime):
    where = "MicroPython (emulated Pico)"

    def __init__(
        self, settings: Settings, start: Pose, files: Mapping[str, bytes] | None = None
    ) -> None:
        """`files` replace the firmware's. With them, it does not wait for the board to start."""
        image = find_image()
        from trundle_host.sim.emulator.pico import Pico

        self.pico = Pico(image, settings, start, files)
        self.controller = self.pico.controller
        self._localiser = SimulatedLocaliser(settings)
        self.marker_sensor: MarkerSensor = MarkerSensor(settings)
        if files is None:
            self.await_firmware()

    def await_firmware(self) -> None:
        chip, motors = self.pico.chip, self.pico.wires.motors
        signs, deadline_s = motors.signs_of_life() + 2, self.now() + _START_S
        while motors.signs_of_life() < signs:
            chip.run(_SLICE_US)
            if self.now() > deadline_s:
                said = " ".join(chip.output.decode(errors="replace").split())
                raise LinkError(f"pico-emu: the firmware did not start: {said}")

    def exchange(self, data: bytes) -> bytes:
        return self.pico.exchange(data, _SLICE_US)

    def now(self) -> float:
        return self.pico.chip.time_us / 1e6

    def known_pose(self) -> Pose | None:
        return Pose(*self.pico.controller.robot.pose)

    def take_fix(self) -> SimulatedFix | None:
        fix = self._localiser.observe(self.pico.chip.time_us, self.pico.controller.pose)
        return fix and SimulatedFix(fix.time_us & LARGEST, fix.pose)

    def take_sighting(self) -> SimulatedFix | None:
        seen = self.marker_sensor.observe(self.pico.chip.time_us, self.pico.controller.pose)
        return seen and SimulatedFix(seen.time_us & LARGEST, seen.pose)

    def truth(self, now_us: int) -> Pose | None:
        return self.pico.wires.truth(now_us)

    def close(self) -> None:
        """It runs only when asked, so there is nothing to end."""
