"""What the loop leaves to the interpreter when it builds a core. This module is never compiled.

All of it needs the heap, and so a robot at rest.
"""

import gc
import sys

from trundle.compat import ON_MICROPYTHON, TYPE_CHECKING, forget
from trundle.status_codes import TROUBLE_DAMAGED, TROUBLE_NONE, TROUBLE_UNUSABLE

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from trundle.board import BaseBoard, Encoders, Gyro
    from trundle.stored import Stored


def failure_of(action: "Callable[[], None]") -> "Exception | None":
    try:
        action()
    except Exception as error:
        return error
    return None


def trouble_of(failure: "Exception | None") -> int:
    if failure is None:
        return TROUBLE_NONE
    from trundle.stored import ConfigError

    return int(failure.args[0]) if isinstance(failure, ConfigError) else TROUBLE_UNUSABLE


def attempt(
    action: "Callable[[], int]", if_full: int, error: "type[Exception]", if_error: int
) -> int:
    """The action's result; or `if_full` if the heap is too small, or `if_error` for that error."""
    try:
        return action()
    except MemoryError:
        return if_full
    except error:
        return if_error


def load_file(path: str) -> "Stored":
    from trundle import stored

    file = stored.load(path)
    if "trundle.core" not in sys.modules:  # The tick is compiled, and needs none of these.
        forget("trundle.stored", "trundle.crc", "trundle.config", "trundle.generated.settings")
        forget("trundle.generated")
    return file


def refuse_file() -> None:
    """Compiled code cannot raise an exception of its own."""
    from trundle.stored import ConfigError

    raise ConfigError(TROUBLE_DAMAGED)


def open_io(board: "BaseBoard") -> "BaseBoard":
    """What a tick reads its clock and its pins from, and what opens its ports.

    The code that runs in the interrupt is compiled with `RegisterIo` in place of this.
    """
    return board


def open_motor(board: "BaseBoard", file: "Stored") -> "Any":
    """What the file's driver writes to."""
    return board.open_bridge(file.bridge) if file.driver == "pwm" else board.open_motor(file.baud)


def open_encoders(board: "BaseBoard") -> "Encoders | None":
    return board.open_encoders()


def open_gyro(board: "BaseBoard", number: int) -> "Gyro | None":
    from trundle.config import GYROS

    return board.open_gyro(GYROS[number])


def collect() -> None:
    if ON_MICROPYTHON:
        gc.collect()


def has_ulab() -> bool:
    try:
        __import__("ulab")
    except ImportError:
        return False
    return True
