"""A board's REPL, through mpremote. That can hang, so it runs in a process with a timeout."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from serial.tools.list_ports import comports

from trundle_host.errors import TrundleError
from trundle_host.settings.sources import package_dir

_BREAK_IN_TRIES = 3


def _resume() -> list[str]:
    """What keeps mpremote from a soft reset. From 1.30 on it makes none, and needs no such word."""
    major, minor = version("mpremote").split(".")[:2]
    return ["resume"] if (int(major), int(minor)) < (1, 30) else []


class Remote:
    def __init__(self, port: str, patience: float = 1) -> None:
        """`patience` stretches every timeout, for a board that is slower than a real one."""
        self.port = port
        self.patience = patience

    def break_in(self) -> None:
        """Stop the program, and then its watchdog. That may fire first, so this retries."""
        source = (package_dir() / "hardware/watchdog.py").read_text(encoding="utf-8")
        for tries_left in reversed(range(_BREAK_IN_TRIES)):
            try:
                self._run(["exec", f"{source}\ndisarm_watchdog()"], timeout_s=5)
                return
            except TrundleError:
                if not tries_left:
                    raise

    def execute(self, script: str) -> str:
        return self._run(["exec", script], timeout_s=30)

    def copy(self, files: Mapping[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            arguments = []
            for index, (target, data) in enumerate(files.items()):
                source = Path(folder, str(index))
                source.write_bytes(data)
                arguments += ["cp", "--force", str(source), f":{target}", "+"]
            self._run(arguments, timeout_s=10 + sum(map(len, files.values())) / 500)

    def soft_reset(self) -> None:
        """Free the heap and the peripherals. From the raw REPL this does not start main.py."""
        self._run(["soft-reset"], timeout_s=15)

    def reset(self) -> None:
        self._run(["reset"], timeout_s=10)

    def _run(self, arguments: Sequence[str], timeout_s: float) -> str:
        timeout_s *= self.patience
        command = [sys.executable, "-m", "mpremote", "connect", f"port:{self.port}", *_resume()]
        try:
            done = subprocess.run(
                [*command, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env={**os.environ, "PYTHONIOENCODING": "utf-8"},  # on Windows it would be another
                encoding="utf-8",
                errors="replace",
                timeout=timeout_s,
            )
        except subprocess.TimeoutExpired:
            raise TrundleError(
                f"{self.port}: no answer in {timeout_s:.0f} s; is MicroPython installed on it?"
            ) from None
        if done.returncode:
            last_line = (done.stderr.strip() or done.stdout.strip() or "failed").splitlines()[-1]
            raise TrundleError(f"{self.port}: {last_line}")
        return done.stdout


def find_port(name: str, usb_ids: Sequence[tuple[int, int]]) -> str:
    """The one USB port that could be a board of that name."""
    ports = sorted(port.device for port in comports() if (port.vid, port.pid) in usb_ids)
    if not ports:
        raise TrundleError(f"no {name} with MicroPython is on USB; plug it in, or give --on PORT")
    if len(ports) > 1:
        raise TrundleError(f"{' and '.join(ports)} could each be the {name}; choose with --on")
    return ports[0]
