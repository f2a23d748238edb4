"""The three files that put the compiled tick in the interpreted one's place."""

import json
from itertools import accumulate

from trundle.board import BaseBoard
from trundle.hardware.rp2 import Rp2Board
from trundle.hardware.wired import WiredBoard
from trundle_host.errors import TrundleError
from trundle_host.settings import Settings

ARCHITECTURES = ("armv6m", "armv7emsp")
# A line for each compiled class. As one module, they would all be loaded by the first view.
LAYOUTS = "lib/trundle/compiled_layouts.jsonl"

_LOADER = """\
import json, sys
from trundle import compiled_code as code
from trundle.board import Console
from trundle.bridge import Bridge
def layout(number):
    with open({path!r}) as file:
        file.seek({offsets!r}[number])
        return json.loads(file.readline())
LoopStages = Bridge(code.enter, layout).root({methods!r})
code.open_console(sys.stdin.buffer)
Console.any = code.console_any
Console.write = sys.stdout.buffer.write
Console.writable = code.console_writable
Console.readinto = code.console_readinto
Console.longest_nap_us = 1_000_000
"""


def can_compile_for(wiring: type[BaseBoard], architecture: str) -> bool:
    """The code for armv6m uses the RP2040's divider, which no other chip has."""
    return issubclass(wiring, Rp2Board) and architecture in ARCHITECTURES


def compiled_modules(
    wiring: type[BaseBoard], architecture: str, settings: Settings
) -> tuple[bytes, bytes, str]:
    """The .mpy of `trundle.compiled_code`, the layouts, and the source of `trundle.compiled`."""
    from trundle_host.board.compiler.build import build_tick  # LLVM is slow to import
    from trundle_host.board.compiler.translator import OutsideSubset

    opens_our_gyro = wiring.open_gyro is WiredBoard.open_gyro
    gyro = settings.gyro.driver if opens_our_gyro and settings.gyro.driver != "none" else None
    pio = wiring.open_encoders is Rp2Board.open_encoders
    try:
        build = build_tick(architecture, settings.motor.driver, gyro, pio=pio)
    except OutsideSubset as error:
        first = str(error).splitlines()[0]
        raise TrundleError(f"{first}; change that, or flash with --interpreted") from None
    lines = [json.dumps(layout).encode() + b"\n" for layout in build.layouts]
    offsets = tuple(accumulate(map(len, lines), initial=0))
    loader = _LOADER.format(methods=tuple(build.methods), path=f"/{LAYOUTS}", offsets=offsets)
    return build.code, b"".join(lines), loader
