"""The compiled tick in this process: what `trundle flash` deploys, built for this computer."""

from typing import Any

from trundle.board import BaseBoard
from trundle.link import wire
from trundle.link.inbox import BODY
from trundle.loop import Loop
from trundle_host.board.compiler.build import HOST, build_tick
from trundle_host.board.compiler.firmware import DRIVERS, Options
from trundle_host.board.compiler.host import load
from trundle_host.runtimes.cpython import InProcess


def loop_class(stages: Any) -> type[Loop]:
    """`Loop`, on compiled stages in place of the interpreted ones."""
    members = {name: vars(Loop)[name] for name in ("run", "start_timer", "__enter__", "__exit__")}
    return type("Loop", (stages,), members)


def compiled_loop(board: BaseBoard, driver: str | None, trap_overflow: bool = False) -> Loop:
    """`Loop(board)` on machine code. `driver` is what the board's file names, or None for any."""
    options = Options(driver if driver in DRIVERS else None, trap_overflow=trap_overflow)
    return loop_class(load(build_tick(HOST, options)))(board)


class Native(InProcess):
    where = "native code"

    def make_loop(self) -> Loop:
        return compiled_loop(self.board, self.motor_driver)

    def play(self, batch: bytes) -> tuple[int, list[bytes]]:
        """Replay a batch without the link, which would take the host far longer than the ticks.

        Returns why the next tick was refused, and the records of those that were played.
        """
        inbox, stream = self.loop.inbox, self.loop.stream
        inbox.frame[BODY : BODY + len(batch)] = batch
        inbox.size, inbox.request = BODY + len(batch), wire.REPLAY
        stream.restart(0)
        self.loop.serve()
        data = bytes(stream.ring[: stream.at])
        found = []
        at = 0
        while at < len(data):
            end = at + (data[at] | data[at + 1] << 8)
            found.append(data[at:end])
            at = end
        reply = found.pop()
        return int.from_bytes(reply[-4:], "little"), found
