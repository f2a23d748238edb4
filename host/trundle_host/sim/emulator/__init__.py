"""An emulated Pico: stock MicroPython in rp2040py, wired to the simulated robot."""

import os
from importlib.util import find_spec
from pathlib import Path

from trundle_host.errors import TrundleError

IMAGE_VARIABLE = "TRUNDLE_PICO_IMAGE"


def find_image() -> Path:
    """The image to boot. Call this before importing the rest, which needs the optional emulator."""
    if not (find_spec("rp2040py") and find_spec("littlefs")):
        raise TrundleError("pico-emu: the emulator is not installed: in a checkout, run `make dev`")
    name = os.environ.get(IMAGE_VARIABLE)
    if not name:
        raise TrundleError(
            f"pico-emu: set {IMAGE_VARIABLE} to a stock MicroPython .uf2, "
            "from micropython.org/download/RPI_PICO"
        )
    if not Path(name).is_file():
        raise TrundleError(f"{name}: no such file, though {IMAGE_VARIABLE} names it")
    return Path(name)
