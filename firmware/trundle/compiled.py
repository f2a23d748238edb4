"""Loads the machine code that `trundle flash` has put on the board, or raises ImportError.

There are two builds of it. The interrupt's is used if it is there, and if the chip's registers
answer as it expects.
"""

import json
import os
import sys

from trundle.compat import TYPE_CHECKING, forget
from trundle.status_codes import TIMING_WRONG_REGISTERS

if TYPE_CHECKING:
    from typing import Any

_FOLDER = __file__.rpartition("/")[0] + "/"


def _choose_build() -> str:
    try:
        os.stat(_FOLDER + "compiled_interrupt.mpy")
    except OSError:
        return "compiled_polled"
    from trundle.board import BaseBoard
    from trundle.hardware.register_check import registers_answer

    they_answer = registers_answer()
    forget("trundle.hardware.register_check", "trundle.hardware.chips")
    if they_answer:
        return "compiled_interrupt"
    BaseBoard.timing = TIMING_WRONG_REGISTERS
    return "compiled_polled"


def _described(number: int) -> "Any":
    """One line of the file that describes the code, which would take much RAM if it were kept.

    Its first line says where each of the others starts, in six characters for each. Line 0 has the
    root's methods, and where each error's sites begin. The layouts and the sites follow it.
    """
    with open(_FOLDER + _BUILD + ".jsonl", "rb") as file:
        file.seek(6 * number)
        file.seek(int(file.read(6)))
        return json.loads(file.readline())


_BUILD = _choose_build()
code: "Any" = __import__("trundle." + _BUILD, None, None, ("",))


def _load() -> "Any":
    from trundle import board
    from trundle.bridge import Bridge

    # The console needs a poll before every byte, which the interpreter does too slowly.
    console: Any = board.Console
    code.open_console(sys.stdin.buffer)
    del console.__init__
    console.any = code.console_any
    console.readinto = code.console_readinto
    console.writable = code.console_writable
    console.write = sys.stdout.buffer.write
    console.longest_nap_us = 1_000_000
    first_sites, methods = _described(0)
    bridge = Bridge(
        code.enter,
        lambda number: _described(1 + number),
        lambda error, number: _described(first_sites[error] + number),
    )
    return bridge.root(methods)


LoopStages = _load()
del _choose_build, _load  # A board keeps a function in RAM for as long as it has a name.
