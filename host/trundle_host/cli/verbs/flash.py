"""`trundle flash`."""

import time
from typing import Annotated

from typer import Option

from trundle.hardware.wired import WiredBoard
from trundle_host.board.deploy.bundle import BoardFile, load_board
from trundle_host.board.deploy.cautions import cautions, require_gyro_pins, require_motor_pins
from trundle_host.board.deploy.install import install
from trundle_host.board.deploy.remote import Remote, find_port
from trundle_host.board.deploy.survey import COMPUTERS
from trundle_host.cli import options, terminal
from trundle_host.client import Health, Pose
from trundle_host.errors import FirmwareStopped, LinkError, TrundleError
from trundle_host.log.model import Status
from trundle_host.owner.events import WRONG_REGISTERS
from trundle_host.runtimes import SIMULATED
from trundle_host.runtimes.find import has_terminals
from trundle_host.runtimes.pico_emu import PicoEmu
from trundle_host.runtimes.port import SerialPort
from trundle_host.settings import Settings
from trundle_host.wire.session import Session

_RESET_S = 0.5  # until the old port has gone
_GREETING_S = 15
_EMULATED_PATIENCE = 100


@options.grouped
def run(
    board: Annotated[
        str,
        Option(
            "--board",
            metavar="NAME",
            help="pico, pico_w, pico2, esp32, xrp, xrp_beta, 3pi_2040, or your board's file.",
        ),
    ],
    setup: options.SettingsOptions,
    on: Annotated[
        str | None,
        Option("--on", metavar="PORT", help="A serial port, or pico-emu. Default: found on USB."),
    ] = None,
    interpreted: Annotated[
        bool, Option("--interpreted", help="Deploy the tick as bytecode, and not as machine code.")
    ] = False,
) -> None:
    """Put the firmware and the robot's settings on a board that has MicroPython.

    Run it again after changing a setting: only what differs is copied. Your own files are kept,
    and an interrupted flash leaves a board that stands still and can be flashed again. It reports
    the free heap, and shortens the pose history if it must and you have not set its size.
    """
    chosen = load_board(board)
    if kit := getattr(chosen.wiring, "kit", None):
        setup.overrides = [f"robot.kit={kit}", *(setup.overrides or ())]
    settings = setup.settings()
    require_gyro_pins(chosen, settings)
    require_motor_pins(chosen, settings)
    for caution in cautions(chosen, settings):
        terminal.warn(caution)
    if on is None:
        usb_ids = chosen.wiring.usb_ids if issubclass(chosen.wiring, WiredBoard) else ()
        on = find_port(chosen.wiring.name, usb_ids)
    if on.lower() == "pico-emu":
        if not has_terminals():
            raise TrundleError("--on pico-emu: flashing it needs Linux or macOS, or WSL")
        status = flash_emulated(
            PicoEmu(settings, Pose(0, 0, 0), files={}), chosen, settings, interpreted
        )
    elif on.lower() in SIMULATED:
        raise TrundleError(f"--on {on}: runs the firmware in place, so there is nothing to flash")
    else:
        SerialPort(on).close()  # says why a port cannot be had, which mpremote does not
        remote = Remote(on)
        if install(remote, chosen, settings, interpreted).platform in COMPUTERS:
            terminal.say("MicroPython on a computer cannot be reset, so start it yourself.")
            return
        remote.reset()
        status = await_greeting(on)
    if trouble := Health.of(status).trouble:
        raise TrundleError(f"{on}: the firmware runs but stands still, as {trouble}")
    if Health.of(status).timing == "wrong_registers":
        terminal.warn(f"{on}: {WRONG_REGISTERS}")
    # An emulated chip does not outlive its command.
    next_step = "" if on.lower() == "pico-emu" else f" Next: trundle doctor --on {on}"
    terminal.say(f"Trundle is running on the {status.board}.{next_step}")
    if setup.robot_file is None and not kit:
        terminal.warn("No --robot was given, so the board has the reference robot's sizes.")


def flash_emulated(
    runtime: PicoEmu, board: BoardFile, settings: Settings, interpreted: bool = False
) -> Status:
    with runtime.pico.on_port() as port:
        terminal.say(f"An emulated Pico is on {port}. This takes some minutes.")
        remote = Remote(port, _EMULATED_PATIENCE)
        install(remote, board, settings, interpreted)
        remote.reset()
    runtime.await_firmware()
    return Session(runtime).greet()


def await_greeting(port: str) -> Status:
    """A USB port goes away in a reset, and may take some seconds to come back."""
    deadline_s = time.monotonic() + _GREETING_S
    while True:
        time.sleep(_RESET_S)
        try:
            with SerialPort(port) as runtime:
                return Session(runtime).greet()
        except FirmwareStopped:
            raise
        except LinkError as error:
            if time.monotonic() > deadline_s:
                raise TrundleError(f"flashed, but no greeting came: {error}") from None
