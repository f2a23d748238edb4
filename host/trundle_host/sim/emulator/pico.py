"""The emulated Pico in its robot, and the ways to talk to it."""

import os
import select
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from trundle.hardware.rp2 import Rp2Board
from trundle_host.board.deploy.bundle import bundle, load_board
from trundle_host.common.raw_repl import RawRepl
from trundle_host.errors import TrundleError
from trundle_host.model.route import ORIGIN, Pose
from trundle_host.settings import Settings
from trundle_host.sim import make_controller
from trundle_host.sim.emulator.chip import Chip
from trundle_host.sim.emulator.gyro_wires import GyroWires
from trundle_host.sim.emulator.wires import Wires

_SLICE_US = 1000
_KITS = ("xrp_beta", "3pi_2040")  # These have an RP2040, and so can use their own pins.


class Pico:
    """Powered up with `files` in its flash: by default, what `trundle flash` would put there.

    It runs only inside these calls, so the host takes none of the board's time.
    """

    def __init__(
        self,
        image: Path,
        settings: Settings,
        start: Pose = ORIGIN,
        files: Mapping[str, bytes] | None = None,
    ) -> None:
        board = load_board(settings.robot.kit if settings.robot.kit in _KITS else "pico")
        assert issubclass(board.wiring, Rp2Board)
        if files is None:
            files = bundle(board, board.wiring.architecture, settings)
        self.chip = Chip(image, files)
        self.controller = make_controller(settings, start)
        self.wires = Wires(self.chip, board.wiring, self.controller, settings.motor)
        self.gyro = None  # change it to cause faults
        if settings.gyro.driver != "none":
            self.gyro = GyroWires(self.chip, board.wiring, self.controller.robot, settings).gyro

    def exchange(self, data: bytes, duration_us: float) -> bytes:
        """Write to the USB port, let time pass, and take what has come back."""
        self.chip.write(data)
        self.chip.run(duration_us)
        output = bytes(self.chip.output)
        self.chip.output.clear()
        return output

    def execute(self, script: str, timeout_s: float = 600) -> str:
        """Stop what is running, run `script` on a fresh heap, and return what it prints."""
        repl = RawRepl(lambda data: self.exchange(data, _SLICE_US), lambda: self.chip.time_us / 1e6)
        try:
            output, error = repl.execute(script, timeout_s)
        except TimeoutError as waited:
            raise TrundleError(f"pico-emu: no answer in {waited} emulated seconds") from None
        if error:
            raise TrundleError(f"pico-emu: {' '.join(error.split())}")
        return output

    @contextmanager
    def on_port(self) -> Iterator[str]:
        """Run freely behind a pseudo-terminal, for programs such as mpremote. Gives its name."""
        import tty  # POSIX only

        near, far = os.openpty()
        tty.setraw(far)
        os.set_blocking(near, False)
        done = threading.Event()
        thread = threading.Thread(target=self._serve, args=(near, done), daemon=True)
        thread.start()
        try:
            yield os.ttyname(far)
        finally:
            done.set()
            thread.join()
            os.close(near)
            os.close(far)

    def _serve(self, port: int, done: threading.Event) -> None:
        chip = self.chip
        while not done.is_set():
            # Waiting here keeps a sleeping chip from running ahead of the wall clock.
            wait_s = _SLICE_US / 1e6 if chip.mcu.core.waiting else 0
            readable, writable, _ = select.select([port], [port] if chip.output else [], [], wait_s)
            if readable:
                chip.write(os.read(port, 4096))
            if writable:
                del chip.output[: os.write(port, chip.output)]
            chip.run(_SLICE_US)
