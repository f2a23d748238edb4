"""Where the firmware's files and the examples are, in a checkout or in an installed wheel."""

from pathlib import Path

import trundle
from trundle.stored import Stored
from trundle_host.settings import Settings

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
_PACKAGED = Path(__file__).resolve().parents[1] / "firmware"


def package_dir() -> Path:
    """The `trundle` package."""
    return Path(trundle.__file__).resolve().parent


def firmware_dir() -> Path:
    """The folder of main.py."""
    checkout = package_dir().parent
    return checkout if (checkout.parent / "boards" / "unix.py").is_file() else _PACKAGED


def boards_dir() -> Path:
    folder = firmware_dir()
    return (folder if folder == _PACKAGED else folder.parent) / "boards"


def config_file(settings: Settings) -> bytes:
    """The board's trundle.cfg."""
    motor = settings.motor
    bridge = motor.bridge if motor.driver == "pwm" else ""
    stored = Stored(
        settings.config().values(),
        motor.driver,
        motor.baud,
        motor.address,
        motor.counts_from,
        bridge,
    )
    return stored.encode()
