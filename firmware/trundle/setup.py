"""What the loop leaves to the interpreter when it builds a core. This module is never compiled.

All of it needs the heap, and so a robot at rest.
"""

import gc

from trundle import stored
from trundle.compat import ON_MICROPYTHON, TYPE_CHECKING
from trundle.config import GYROS, Config
from trundle.ranges import fits, may_begin

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from trundle.board import BaseBoard, Encoders, Gyro


def failure_of(action: "Callable[[], None]") -> "Exception | None":
    try:
        action()
    except Exception as error:
        return error
    return None


def trouble_of(failure: "Exception | None") -> int:
    if isinstance(failure, stored.ConfigError):
        trouble: int = failure.args[0]
        return trouble
    return stored.TROUBLE_NONE if failure is None else stored.TROUBLE_UNUSABLE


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


def is_in_range(begin: "Sequence[int]", settings: "Sequence[int]") -> bool:
    return fits(Config(settings)) and may_begin(begin)


def open_motor(board: "BaseBoard", file: stored.Stored) -> "Any":
    """What the file's driver writes to."""
    if (file.driver == "pwm") != bool(file.config.wheel_loop):
        raise stored.ConfigError(stored.TROUBLE_DAMAGED)  # Speeds would be taken for duties.
    return board.open_bridge(file.bridge) if file.driver == "pwm" else board.open_motor(file.baud)


def open_encoders(board: "BaseBoard") -> "Encoders | None":
    return board.open_encoders()


def open_gyro(board: "BaseBoard", number: int) -> "Gyro | None":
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
