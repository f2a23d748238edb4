"""MicroPython's compiler hints, with stand-ins so that the same files run on CPython."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])

ON_MICROPYTHON = sys.implementation.name == "micropython"

__all__ = ["ON_MICROPYTHON", "TYPE_CHECKING", "const", "micropython", "ptr8", "ptr16", "ptr32"]


def const(value: int) -> int:
    return value


def ptr8(buffer: "Any") -> "Any":
    """Outside viper this does not cast, so the buffer's items must already have this width."""
    return buffer


ptr16 = ptr32 = ptr8

if TYPE_CHECKING or not ON_MICROPYTHON:

    class micropython:
        @staticmethod
        def viper(function: "Function") -> "Function":
            return function

        @staticmethod
        def heap_lock() -> None:
            """CPython has no heap to lock."""

        @staticmethod
        def heap_unlock() -> int:
            return 0

        schedule: "Callable[[Callable[[int], None], int], None]"  # Only a board has it.

else:
    import micropython


def forget(*modules: str) -> None:
    """Let the collector free these modules, which a board keeps in RAM while they are listed."""
    for name in modules:
        package, _, module = name.rpartition(".")
        del sys.modules[name]
        delattr(sys.modules[package], module)


def unlock_heap() -> int:
    """Unlock the heap fully, as after an exception. Returns how many locks were held."""
    micropython.heap_lock()
    depth = 0
    while micropython.heap_unlock():
        depth += 1
    return depth
