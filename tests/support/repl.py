"""MicroPython for unix at its REPL on a pseudo-terminal: a board as far as mpremote can tell."""

import os
import subprocess
import sys
import tty
from contextlib import contextmanager

from support.scripts import require
from trundle_host.runtimes.find import find_unix


def unix_program():
    require("unix")
    return str(find_unix().absolute())


@contextmanager
def repl_in(folder, *options):
    """The port of a REPL whose file system is `folder`."""
    board_end, host_end = os.openpty()
    tty.setraw(host_end)
    process = subprocess.Popen(
        [unix_program(), *options],
        cwd=folder,
        env={"MICROPYPATH": ":.frozen:lib", "HOME": str(folder.parent)},
        stdin=board_end,
        stdout=board_end,
        stderr=board_end,
    )
    try:
        os.read(host_end, 1)  # its banner: it has set the terminal up
        yield os.ttyname(host_end)
    finally:
        process.kill()
        process.wait()
        os.close(board_end)
        os.close(host_end)


def mpremote(port, *arguments, timeout_s=60):
    command = [sys.executable, "-m", "mpremote", "connect", port, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout_s)
    assert done.returncode == 0, done
    return done.stdout
