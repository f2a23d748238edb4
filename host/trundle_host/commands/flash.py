"""`trundle flash`."""

import time
from typing import Annotated

from typer import Option

from trundle import stored
from trundle.hardware.wired import WiredBoard
from trundle_host import options, terminal
from trundle_host.deploy.bundle import BoardFile, load_board
from trundle_host.deploy.install import install
from trundle_host.deploy.remote import Remote, find_port
from trundle_host.deploy.survey import COMPUTERS
from trundle_host.emulator import find_image
from trundle_host.errors import TrundleError
from trundle_host.link.errors import FirmwareStopped, LinkError
from trundle_host.link.session import Session
from trundle_host.log.model import Status
from trundle_host.runtimes import SIMULATED
from trundle_host.runtimes.port import SerialPort
from trundle_host.settings import Settings, load_settings

_RESET_S = 0.5  # until the old port has gone
_GREETING_S = 15
_EMULATED_PATIENCE = 40


def run(
    board: Annotated[
        str, Option("--board", metavar="NAME", help="pico, pico2, esp32, or your own board's file.")
    ],
    on: Annotated[
        str | None,
        Option("--on", metavar="PORT", help="A serial port, or pico-emu. Default: found on USB."),
    ] = None,
    robot: options.Robot = None,
    overrides: options.Set = None,
) -> None:
    """Put the firmware and the robot's settings on a board that has MicroPython.

    Run it again after changing a setting: only what differs is copied. Your own files are kept,
    and an interrupted flash leaves a board that stands still and can be flashed again.
    """
    settings = load_settings(robot, overrides)
    chosen = load_board(board)
    if on is None:
        usb_ids = chosen.wiring.usb_ids if issubclass(chosen.wiring, WiredBoard) else ()
        flash(Remote(find_port(chosen.wiring.name, usb_ids)), chosen, settings)
    elif on.lower() == "pico-emu":
        image = find_image()
        from trundle_host.emulator.pico import Pico

        with Pico(image, settings, files={}).on_port() as port:
            terminal.say(f"An emulated Pico is on {port}, until this command ends.")
            flash(Remote(port, _EMULATED_PATIENCE), chosen, settings)
    elif on.lower() in SIMULATED:
        raise TrundleError(f"--on {on}: runs the firmware in place, so there is nothing to flash")
    else:
        flash(Remote(on), chosen, settings)
    if robot is None:
        terminal.warn("No --robot was given, so the board has the reference robot's sizes.")


def flash(remote: Remote, board: BoardFile, settings: Settings) -> None:
    SerialPort(remote.port).close()  # says why a port cannot be had, which mpremote does not
    if install(remote, board, settings).platform in COMPUTERS:
        terminal.say("MicroPython on a computer cannot be reset, so start the firmware yourself.")
        return
    remote.reset()
    status = _greeting(remote)
    if trouble := status.words["trouble"]:
        unusable = trouble == stored.TROUBLE_UNUSABLE
        cause = "too little memory, or pins that it lacks" if unusable else "they are damaged"
        raise TrundleError(
            f"{remote.port}: the firmware runs, but not with these settings: {cause}"
        )
    terminal.say(
        f"Trundle is running on the {status.board}. Next: trundle doctor --on {remote.port}"
    )


def _greeting(remote: Remote) -> Status:
    """A USB port goes away in a reset, and may take some seconds to come back."""
    deadline_s = time.monotonic() + _GREETING_S * remote.patience
    while True:
        time.sleep(_RESET_S)
        try:
            with SerialPort(remote.port) as port:
                return Session(port).greet()
        except FirmwareStopped:
            raise
        except LinkError as error:
            if time.monotonic() > deadline_s:
                raise TrundleError(f"flashed, but no greeting came: {error}") from None
