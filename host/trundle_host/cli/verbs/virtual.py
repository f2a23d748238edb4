"""`trundle virtual`."""

from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from trundle_host.cli import options, terminal
from trundle_host.cli.live import termination_as_interrupt
from trundle_host.client import connect
from trundle_host.common.escaping import safe
from trundle_host.errors import FirmwareStopped, TrundleError
from trundle_host.model.route import ORIGIN
from trundle_host.runtimes.cpython import InProcess, MemoryBoard
from trundle_host.runtimes.find import find_unix, has_terminals
from trundle_host.runtimes.virtual import VirtualBoard, run_behind_a_port

Program = Annotated[
    Path | None,
    Option("--program", metavar="MAIN.py", help="Run this program on the board, as its main.py."),
]


@options.grouped
def run(
    setup: options.SettingsOptions,
    start: options.Start = None,
    program: Program = None,
) -> int:
    """Start a simulated robot behind a serial port, in real time, until Ctrl-C.

    The first line of output is the port. Without `--start` it does not know where it is until it is
    told, like a real board. With `--program`, which must set the pose itself, it ends when the
    program does, with status 1 if that raised.
    """
    if not has_terminals():
        raise TrundleError("virtual: needs Linux or macOS; here, use `trundle serve --on cpython`")
    settings, pose = setup.settings(), options.parse_start(start) or ORIGIN
    source = None if program is None else program.read_bytes()
    with suppress(KeyboardInterrupt), termination_as_interrupt(), ExitStack() as stack:
        if not find_unix():
            if program is not None:
                raise TrundleError("--program: needs MicroPython; put `micropython` on PATH")
            simulation = InProcess(settings, pose, board=MemoryBoard())
            if start:
                connect(simulation, start=pose).close()
            run_behind_a_port(simulation, partial(_announce, python="CPython"))
        board = stack.enter_context(VirtualBoard(settings, pose, source))
        if start and program is None:
            connect(board.port, start=pose).close()
        _announce(board.port, "MicroPython")
        last_line = ""
        for last_line in board.output():
            print(safe(last_line), flush=True)
        if board.process.returncode and program is None:
            raise FirmwareStopped(board.port, last_line)
        return 1 if board.process.returncode else 0
    return 0


def _announce(port: str, python: str) -> None:
    print(port, flush=True)
    terminal.errors.print(f"A simulated robot is on that port, run by {python}. Ctrl-C ends it.")
