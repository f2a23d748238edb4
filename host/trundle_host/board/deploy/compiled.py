"""The files that put the compiled tick in the interpreted one's place; see trundle/compiled.py."""

import json
from itertools import accumulate, chain

from trundle.board import BaseBoard
from trundle.hardware.rp2 import Rp2Board
from trundle_host.errors import TrundleError
from trundle_host.settings import Settings

ARCHITECTURES = ("armv6m", "armv7emsp")
POLLED = "lib/trundle/compiled_polled.mpy"
INTERRUPT = "lib/trundle/compiled_interrupt.mpy"

# The interrupt uses registers in place of these methods. A board that overrides one is polled.
_TAKEN_OVER = (
    *("now_us", "stop_pins", "open_motor", "open_bridge", "open_output", "open_encoders"),
    *("open_gyro", "open_gyro_uart", "open_i2c"),
)


def can_compile_for(wiring: type[BaseBoard], architecture: str) -> bool:
    """The code for armv6m uses the RP2040's divider, which no other chip has."""
    return issubclass(wiring, Rp2Board) and architecture in ARCHITECTURES


def why_polled(wiring: type[BaseBoard], settings: Settings) -> str | None:
    """Why a compiled tick cannot run in the interrupt, if it cannot."""
    from trundle_host.board.compiler.firmware import DRIVERS

    assert issubclass(wiring, Rp2Board)
    if not wiring.tick_in_interrupt:
        return "the board's file asks for that"
    if settings.motor.driver not in DRIVERS:
        return "the motor driver is not one of Trundle's"
    own = [name for name in _TAKEN_OVER if not _is_ours(wiring, name)]
    return f"the board has its own {own[0]}" if own else None


def compiled_files(
    wiring: type[BaseBoard], architecture: str, settings: Settings
) -> dict[str, bytes]:
    """For each build, its code and the file that describes its classes and its checks."""
    from trundle_host.board.compiler import firmware  # LLVM is slow to import
    from trundle_host.board.compiler.build import build_tick
    from trundle_host.board.compiler.translator import OutsideSubset

    driver, gyro = settings.motor.driver, settings.gyro.driver
    files = {}
    for path in (POLLED,) if why_polled(wiring, settings) else (INTERRUPT, POLLED):
        options = firmware.Options(
            driver if driver in firmware.DRIVERS else None,
            gyro if gyro in firmware.GYROS and _is_ours(wiring, "open_gyro") else None,
            pio=_is_ours(wiring, "open_encoders"),
            interrupt=path == INTERRUPT,
        )
        try:
            build = build_tick(architecture, options)
        except OutsideSubset as error:
            first = str(error).splitlines()[0]
            raise TrundleError(f"{first}; change that, or flash with --interpreted") from None
        files[path] = build.code
        first_sites = list(accumulate(map(len, build.sites), initial=1 + len(build.layouts)))
        described = ([first_sites, build.methods], *build.layouts, *chain(*build.sites))
        files[path.replace(".mpy", ".jsonl")] = _indexed([json.dumps(each) for each in described])
    return files


def _indexed(lines: list[str]) -> bytes:
    """The lines, after one that says where each starts."""
    starts = accumulate((len(line) + 1 for line in lines[:-1]), initial=6 * len(lines) + 1)
    return "\n".join(["".join(f"{start:6}" for start in starts), *lines, ""]).encode()


def _is_ours(wiring: type[BaseBoard], method: str) -> bool:
    return getattr(wiring, method) is getattr(Rp2Board, method)
