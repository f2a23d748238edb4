"""The compiled tick in this process: what `trundle flash` deploys, built for this computer."""

from typing import Any

from trundle.board import BaseBoard
from trundle.loop import Loop
from trundle_host.board.compiler.build import HOST, build_tick
from trundle_host.board.compiler.host import load
from trundle_host.runtimes.cpython import InProcess


def compiled_loop(board: BaseBoard, driver: str, trap_overflow: bool = False) -> Loop:
    """`Loop(board)` on machine code. `driver` is the one that the board's file names."""
    stages = load(build_tick(HOST, driver, None, trap_overflow))
    members = {name: vars(Loop)[name] for name in ("run", "__enter__", "__exit__")}
    loop: Any = type("Loop", (stages,), members)(board)
    return loop  # type: ignore[no-any-return]


class Native(InProcess):
    where = "native code"

    def make_loop(self) -> Loop:
        return compiled_loop(self.board, self.motor_driver)
