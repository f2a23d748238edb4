"""Stock MicroPython on an emulated Pico, which keeps its own time and runs the deployed files."""

from trundle_host.emulator import find_image
from trundle_host.link.errors import LinkError
from trundle_host.route import Pose
from trundle_host.runtimes.base import Runtime
from trundle_host.settings import Settings

WHERE = "MicroPython (emulated Pico)"

_SLICE_US = 1000  # a USB frame
_START_S = 10


class PicoEmu(Runtime):
    where = WHERE

    def __init__(self, settings: Settings, start: Pose) -> None:
        image = find_image()
        from trundle_host.emulator.pico import Pico

        self.pico = Pico(image, settings, start)
        self.controller = self.pico.controller
        # Its first word to the motors is a stop; then it builds its core, and ticks.
        while self.controller.speed_frames < 2:
            self.pico.chip.run(_SLICE_US)
            said = self.pico.chip.output.decode(errors="replace")
            if ">>>" in said or self.now() > _START_S:
                raise LinkError(f"pico-emu: the firmware did not start: {' '.join(said.split())}")

    def exchange(self, data: bytes) -> bytes:
        return self.pico.exchange(data, _SLICE_US)

    def now(self) -> float:
        return self.pico.chip.time_us / 1e6

    def truth(self, now_us: int) -> Pose | None:
        return self.pico.wires.truth(now_us)

    def close(self) -> None:
        """It runs only when asked, so there is nothing to end."""
