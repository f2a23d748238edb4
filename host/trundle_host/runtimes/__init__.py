"""Where the firmware runs: the choices of `--on`."""

import platform

from trundle_host.route import Pose
from trundle_host.runtimes.base import Runtime
from trundle_host.runtimes.find import find_unix
from trundle_host.settings import Settings

__all__ = ["CPYTHON", "SIMULATED", "Runtime", "open_runtime"]

SIMULATED = ("cpython", "unix", "wasm", "pico-emu")
CPYTHON = f"CPython {platform.python_version()}"

_HOME = Pose(0.0, 0.0, 0.0)


def open_runtime(on: str | None, settings: Settings | None = None, start: Pose = _HOME) -> Runtime:
    """None is unix where that is installed, and otherwise cpython. Other names are serial ports.

    `settings` and `start` describe the simulated robot, and mean nothing to a port.
    """
    if on is None:
        on = "unix" if find_unix() else "cpython"
    name = on.lower()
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
