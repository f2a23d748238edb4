"""`trundle serve`."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from trundle_host.cli import options, terminal
from trundle_host.cli.live import require_on, termination_as_interrupt
from trundle_host.cli.options import is_simulated
from trundle_host.cli.serving import owned_board, quick_thread_switches, usual_address
from trundle_host.client.remote.address import Address
from trundle_host.common.escaping import safe
from trundle_host.errors import TrundleError
from trundle_host.model.route import ORIGIN
from trundle_host.service.folder import Folder, Rotation
from trundle_host.service.server import Server
from trundle_host.service.service import Service

Logs = Annotated[Path, Option("--logs", metavar="DIR", help="The folder to record in.")]
Listen = Annotated[
    str | None,
    Option(
        "--listen",
        metavar="ADDRESS",
        help="unix:PATH for a socket, or loopback:PATH for a file with a port and a secret.",
    ),
]
FileSize = Annotated[float, Option("--file-mb", metavar="MB", help="The size of each log.")]
FileAge = Annotated[float, Option("--file-minutes", metavar="MIN", help="The length of each log.")]
Keep = Annotated[
    float, Option("--keep-mb", metavar="MB", help="Beyond this in all, the oldest logs go.")
]
Foxglove = Annotated[
    int | None,
    Option("--foxglove", metavar="PORT", min=0, max=65535, help="Stream to Foxglove, on loopback."),
]
FoxgloveOrigins = Annotated[
    list[str] | None,
    Option("--foxglove-origin", metavar="URL", help="Another web page that may watch. Repeatable."),
]

_USUAL = Rotation()


@options.grouped
def run(
    logs: Logs,
    setup: options.RobotOptions,
    listen: Listen = None,
    file_mb: FileSize = _USUAL.file_bytes / 1e6,
    file_minutes: FileAge = _USUAL.file_s / 60,
    keep_mb: Keep = _USUAL.folder_bytes / 1e6,
    foxglove: Foxglove = None,
    foxglove_origin: FoxgloveOrigins = None,
) -> int:
    """Own a board, record it without a break, and let other programs use it.

    The first line of output is an address, which `connect` and every `--on` take. One program
    commands; any number may watch, and any may stop the robot. Ctrl-C or SIGTERM brakes the robot
    and closes the log.
    """
    on, pose = require_on(setup), setup.pose
    rotation = _rotation(file_mb, file_minutes, keep_mb)
    address = usual_address(on) if listen is None else _parse_address(listen)
    if is_simulated(on):
        pose = pose or ORIGIN
    folder = Folder(logs, rotation)
    with suppress(KeyboardInterrupt), termination_as_interrupt(), ExitStack() as stack:
        stack.enter_context(folder.claimed())
        stack.enter_context(quick_thread_switches())
        owner, config = stack.enter_context(owned_board(on, setup, pose))
        address.require_free()
        service = stack.enter_context(Service(owner, folder, config, pose))
        server = stack.enter_context(Server(owner, address))
        notes = [f"Serving {service.robot.where}, and recording in {logs}."]
        if foxglove is not None:
            from trundle_host.service.foxglove import FoxgloveStream  # Most services need none.

            stream = stack.enter_context(
                FoxgloveStream(service.robot, foxglove, foxglove_origin or ())
            )
            notes.append(f"Foxglove can connect to {stream.url}.")
        print(address, flush=True)
        for note in notes:
            terminal.errors.print(safe(note))
        service.run(lambda: server.hub.peers)
    return 0


def _rotation(file_mb: float, file_minutes: float, keep_mb: float) -> Rotation:
    for option, value, least in (
        ("--file-mb", file_mb, 0.01),
        ("--file-minutes", file_minutes, 0.01),
        ("--keep-mb", keep_mb, 0.05),
    ):
        if not value >= least:
            raise TrundleError(f"{option} must be at least {least:g}, not {value:g}")
    return Rotation(file_mb * 1e6, file_minutes * 60, keep_mb * 1e6)


def _parse_address(listen: str) -> Address:
    address = Address.parse(listen)
    if address is None:
        raise TrundleError(f"--listen {listen}: write it as unix:PATH or loopback:PATH")
    return address
