"""Where the firmware runs: the choices of `--on`."""

from typing import TYPE_CHECKING

from trundle_host.errors import TrundleError
from trundle_host.model.route import ORIGIN, Pose
from trundle_host.runtimes.base import CPYTHON, SIMULATED, Runtime
from trundle_host.runtimes.find import usual_runtime
from trundle_host.settings import Settings

if TYPE_CHECKING:
    from trundle_host.sim import Plant

__all__ = ["CPYTHON", "SIMULATED", "Runtime", "open_runtime"]


def open_runtime(
    on: str | None,
    settings: Settings | None = None,
    start: Pose = ORIGIN,
    plant: "Plant | None" = None,
) -> Runtime:
    """None is unix where that is installed, and otherwise cpython. Other names are serial ports.

    `settings` and `start` describe the simulated robot, and mean nothing to a port. A `plant`
    takes that robot's place.
    """
    if on is None:
        on = usual_runtime()
    name = on.lower()
    if plant is not None and (name not in SIMULATED or name == "pico-emu"):
        raise TrundleError(f"{on}: cannot drive a plant; use cpython, native, unix or wasm")
    # Each is imported only when it is chosen, so that a real robot never loads the simulator.
    if name not in SIMULATED:
        from trundle_host.runtimes.port import SerialPort

        return SerialPort(on)
    settings = settings or Settings()
    if name == "cpython":
        from trundle_host.runtimes.cpython import InProcess

        return InProcess(settings, start, plant=plant)
    if name == "native":
        from trundle_host.runtimes.native import Native

        return Native(settings, start, plant=plant)
    if name == "pico-emu":
        from trundle_host.runtimes.pico_emu import PicoEmu

        return PicoEmu(settings, start)
    from trundle_host.runtimes.process import SteppedProcess

    return SteppedProcess(name, settings, start, plant=plant)
