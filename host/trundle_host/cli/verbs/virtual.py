"""`trundle virtual`."""

from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from trundle_host.cli import options, terminal
from trundle_host.cli.live import termination_as_interrupt
from trundle_host.common.escaping import safe
from trundle_host.errors import FirmwareStopped, TrundleError
from trundle_host.model.route import ORIGIN
from trundle_host.runtimes.find import find_unix, has_terminals
from trundle_host.runtimes.virtual import VirtualBoard, run_without_micropython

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

    The first line of output is the port. Like a real board, it does not know where it is until it
    is told. With `--program` it ends when the program does, with status 1 if that raised.
    """
    if not has_terminals():
        raise TrundleError("virtual: needs Linux or macOS; here, use `trundle serve --on cpython`")
    settings, pose = setup.settings(), options.parse_start(start) or ORIGIN
    source = None if program is None else program.read_bytes()
    with suppress(KeyboardInterrupt), termination_as_interrupt(), ExitStack() as stack:
        if not find_unix():
            if program is not None:
                raise TrundleError("--program: needs MicroPython; put `micropython` on PATH")
            run_without_micropython(settings, pose, partial(_announce, python="CPython"))
        board = stack.enter_context(VirtualBoard(settings, pose, source))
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
