"""A broker and simulated vehicles on this machine, for trying a fleet manager."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from trundle_host.bridges.vda5050.broker import PASSWORD, USER, Broker
from trundle_host.client import Node
from trundle_host.common.ports import LOOPBACK, cannot_listen
from trundle_host.errors import TrundleError
from trundle_host.settings.sources import EXAMPLES

MANUFACTURER = "trundle"

_PATIENCE_S = 30.0


def find_mosquitto() -> str | None:
    """Packages put it in sbin, which is not on every user's PATH."""
    return shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin:/usr/local/sbin")


@contextmanager
def local_broker(
    port: int = 0, config: str = "allow_anonymous true"
) -> Iterator[tuple[Broker, subprocess.Popen[bytes]]]:
    """Mosquitto on loopback. Port 0 takes a free one, and `config` is more of its configuration."""
    if (program := find_mosquitto()) is None:
        raise TrundleError("the broker is not installed; its package is called mosquitto")
    try:
        with socket.create_server((LOOPBACK, port)) as trial:
            port = trial.getsockname()[1]
    except OSError as error:
        raise cannot_listen(port, error) from None
    with TemporaryDirectory() as folder:
        path = Path(folder, "mosquitto.conf")
        path.write_text(
            f"log_type error\nset_tcp_nodelay true\nlistener {port} {LOOPBACK}\n{config}\n"
        )
        with _running([program, "-c", str(path)]) as process:
            _await_listener(port, process)
            yield Broker(LOOPBACK, port), process


@contextmanager
def simulated_vehicles(
    broker: Broker, starts: Mapping[str, Node], options: Sequence[str]
) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """A `trundle vda5050` with `options` for each serial number, on its node."""
    command = [sys.executable, "-m", "trundle_host", "vda5050", f"--broker={broker}", *options]
    command += [f"--manufacturer={MANUFACTURER}", f"--actions={EXAMPLES / 'actions.py'}"]
    with ExitStack() as stack:
        processes = {
            serial: stack.enter_context(
                _running([*command, f"--serial={serial}", f"--start={node.x};{node.y};0"])
            )
            for serial, node in starts.items()
        }
        yield processes


@contextmanager
def _running(command: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    # The login is meant for another broker.
    environment = {key: value for key, value in os.environ.items() if key not in (USER, PASSWORD)}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(_PATIENCE_S)
            except subprocess.TimeoutExpired:
                process.kill()


def _await_listener(port: int, process: subprocess.Popen[bytes]) -> None:
    end_s = time.monotonic() + _PATIENCE_S
    while process.poll() is None and time.monotonic() < end_s:
        with suppress(ConnectionError), socket.create_connection((LOOPBACK, port)):
            return
        time.sleep(0.02)
    raise TrundleError("mosquitto did not start")
