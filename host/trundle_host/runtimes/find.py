"""Finds the MicroPython builds that run on this computer."""

import os
import shutil
import sys
from pathlib import Path

_WASM_PACKAGE = "wasm/node_modules/@micropython/micropython-webassembly-pyscript"


def find_unix() -> Path | None:
    """The `micropython` program: TRUNDLE_MICROPYTHON, on PATH, or where `make setup` puts it."""
    chosen = os.environ.get("TRUNDLE_MICROPYTHON")
    names = [chosen] if chosen else ["micropython", f"{sys.prefix}/micropython/bin/micropython"]
    return next((Path(found) for name in names if (found := shutil.which(name))), None)


def has_terminals() -> bool:
    """Whether there are pseudo-terminals, which a virtual board needs. Windows has none."""
    try:
        import pty  # noqa: F401
    except ImportError:
        return False
    return True


def usual_runtime() -> str:
    """Where the firmware runs when `--on` is not given."""
    return "unix" if find_unix() and has_terminals() else "cpython"


def find_wasm() -> Path | None:
    """The npm package's folder, if Node.js is there to run it."""
    folder = Path(os.environ.get("TRUNDLE_WASM") or Path(sys.prefix, _WASM_PACKAGE))
    usable = shutil.which("node") and (folder / "micropython-ulab.wasm").is_file()
    return folder.resolve() if usable else None
