"""Loads the machine code that `trundle flash` has put on the board, or raises ImportError.

There are two builds of it. The interrupt's is used if it is there, and if the chip's registers
answer as it expects.
"""

import json
import os
import sys

from trundle.compat import TYPE_CHECKING, forget

if TYPE_CHECKING:
    from typing import Any

_FOLDER = __file__.rpartition("/")[0] + "/"


def _choose_build() -> str:
    try:
        os.stat(_FOLDER + "compiled_interrupt.mpy")
    except OSError:
        return "compiled_polled"
    from trundle.board import TIMING_WRONG_REGISTERS, BaseBoard
    from trundle.hardware.register_check import registers_answer

    they_answer = registers_answer()
    forget("trundle.hardware.register_check", "trundle.hardware.chips")
    if they_answer:
        return "compiled_interrupt"
    BaseBoard.timing = TIMING_WRONG_REGISTERS
    return "compiled_polled"


def _described(number: int) -> "Any":
    """One line of the file that describes the code, which would take much RAM if it were kept.

    Its first line says where each of the others starts, in six characters for each. They are the
    number of classes with the root's methods, the classes' layouts, and the checks' sites.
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
    console.any = code.console_any
    console.readinto = code.console_readinto
    console.writable = code.console_writable
    console.write = sys.stdout.buffer.write
    console.longest_nap_us = 1_000_000
    classes, methods = _described(0)
    bridge = Bridge(
        code.enter, lambda at: _described(1 + at), lambda at: _described(1 + classes + at)
    )
    return bridge.root(methods)


LoopStages = _load()
