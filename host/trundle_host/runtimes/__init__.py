"""Where the firmware runs: the choices of `--on`."""

from trundle_host.route import Pose
from trundle_host.runtimes.base import CPYTHON, SIMULATED, Runtime
from trundle_host.runtimes.find import find_unix
from trundle_host.settings import Settings

__all__ = ["CPYTHON", "SIMULATED", "Runtime", "open_runtime"]

_HOME = Pose(0.0, 0.0, 0.0)


def open_runtime(on: str | None, settings: Settings | None = None, start: Pose = _HOME) -> Runtime:
    """None is unix where that is installed, and otherwise cpython. Other names are serial ports.

    `settings` and `start` describe the simulated robot, and mean nothing to a port.
    """
    if on is None:
        on = "unix" if find_unix() else "cpython"
    name = on.lower()
    # Each is imported when it is chosen: some are slow to import, and some need POSIX.
    if name not in SIMULATED:
        from trundle_host.runtimes.port import SerialPort

        return SerialPort(on)
    settings = settings or Settings()
    if name == "cpython":
        from trundle_host.runtimes.cpython import InProcess

        return InProcess(settings, start)
    if name == "pico-emu":
        from trundle_host.runtimes.pico_emu import PicoEmu

        return PicoEmu(settings, start)
    from trundle_host.runtimes.process import SteppedProcess

    return SteppedProcess(name, settings, start)
