"""Starts boards/unix.py on a real MicroPython, with its ports on pseudo-terminals."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from trundle_host.errors import FirmwareStopped, TrundleError
from trundle_host.runtimes.find import find_unix, find_wasm, has_terminals
from trundle_host.runtimes.virtual_program import program_files
from trundle_host.settings.sources import boards_dir, package_dir

_HEAP = "8M"  # the longest history that the settings allow needs a few
_OUTPUT_EVERY_S = 0.05
_VIPER = re.compile(r"^ *@micropython\.viper$", re.MULTILINE)

# Both launchers run unix.py, so this replaces that file in order to run another source.
_RUN_SOURCE = """
import source
def main(*ports): pass
"""


class BoardProcess:
    """`host_path`, `motor_path` and `gyro_path` are its serial ports.

    `clock` is an open file, on which the board and the simulator tell each other the time.
    In lock step, the gyro's readings come with it.
    `program` is a main.py to run in place of the loop.
    """

    def __init__(
        self,
        kind: str,
        config: bytes | None,
        clock: int,
        real_time: bool = False,
        program: bytes | None = None,
    ) -> None:
        if not has_terminals():
            raise TrundleError(f"--on {kind}: needs Linux or macOS; use --on cpython, or WSL")
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trundle-")))
            if config is not None:
                (folder / "trundle.cfg").write_bytes(config)
            _stage(folder, viper=kind == "unix")
            for name, source in ({} if program is None else program_files(program)).items():
                (folder / name).write_bytes(source)
            self.host_path, host = open_terminal(stack)
            self.motor_path, motor = open_terminal(stack)
            self.gyro_path, gyro = open_terminal(stack)
            files = [host, motor, clock, gyro] if real_time else [host, motor, clock]
            try:
                for end in (host, motor, gyro):
                    os.set_blocking(end, not real_time)
                self._errors = folder / "errors.txt"
                with self._errors.open("wb") as errors:
                    # In a session of its own, so that the user's Ctrl-C reaches only the host.
                    self.process = subprocess.Popen(
                        _command(kind, files, "unix.py" if program is None else "main.py"),
                        cwd=folder,
                        env=_environment(folder),
                        stdin=subprocess.DEVNULL,
                        stdout=errors,
                        stderr=errors,
                        pass_fds=files,
                        start_new_session=True,
                    )
            finally:
                for end in (host, motor, gyro):
                    if real_time:
                        stack.callback(os.close, end)  # Closing it now would lose the last output.
                    else:
                        os.close(end)
            self._stack = stack.pop_all()

    def last_words(self) -> str:
        """What it printed, once it has ended."""
        self.process.wait()
        return self._errors.read_text(errors="replace")

    def output(self) -> Iterator[str]:
        """Each line as it is printed, until the board ends."""
        with self._errors.open(encoding="utf-8", errors="replace") as file:
            line, ended = "", False
            while not ended:
                with suppress(subprocess.TimeoutExpired):
                    ended = self.process.wait(_OUTPUT_EVERY_S) is not None
                *lines, line = (line + file.read()).split("\n")
                yield from lines
            if line:
                yield line

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._stack.close()


def run_source(kind: str, source: str, timeout_s: float | None = None) -> str:
    """What `source` prints, run beside the firmware on cpython, unix or wasm."""
    with tempfile.TemporaryDirectory(prefix="trundle-") as name:
        folder = Path(name)
        _stage(folder, viper=kind != "wasm")
        (folder / "source.py").write_text(source, "utf-8")
        (folder / "unix.py").write_text(_RUN_SOURCE, "utf-8")
        done = subprocess.run(
            [sys.executable, "unix.py"] if kind == "cpython" else _command(kind, []),
            cwd=folder,
            env=_environment(folder),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout_s,
        )
    if done.returncode:
        raise FirmwareStopped(kind, done.stdout + done.stderr)
    return done.stdout


def _environment(folder: Path) -> dict[str, str]:
    return {**os.environ, "MICROPYPATH": f"{folder}:.frozen"}


def open_terminal(stack: ExitStack) -> tuple[str, int]:
    """The path of the host's end, which is held open between users, and the board's end."""
    import tty  # POSIX only

    board_end, host_end = os.openpty()
    stack.callback(os.close, host_end)
    tty.setraw(host_end)
    return os.ttyname(host_end), board_end


def _stage(folder: Path, viper: bool) -> None:
    """A copy, so that MicroPython sees the firmware and none of CPython's other packages."""
    shutil.copy(boards_dir() / "unix.py", folder)
    shutil.copytree(package_dir(), folder / "trundle", ignore=shutil.ignore_patterns("__pycache__"))
    if not viper:
        for path in folder.rglob("*.py"):
            path.write_text(_VIPER.sub("", path.read_text("utf-8")), "utf-8")


def _command(kind: str, files: Sequence[int], script: str = "unix.py") -> list[str]:
    numbers = [str(file) for file in files]
    if kind == "unix":
        program = find_unix()
        if program is None:
            raise TrundleError(
                "--on unix: no `micropython` was found; put one on PATH, or use --on cpython"
            )
        return [
            str(program.absolute()),
            "-X",
            f"heapsize={_HEAP}",
            script,
            "trundle.cfg",
            *numbers,
        ]
    package = find_wasm()
    if package is None:
        raise TrundleError(
            "--on wasm: needs Node.js and MicroPython's npm package; run `make setup`, "
            "or name the package's folder in TRUNDLE_WASM"
        )
    return ["node", str(Path(__file__).with_name("wasm.mjs")), str(package), *numbers]
