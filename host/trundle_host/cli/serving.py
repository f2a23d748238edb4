"""What `trundle serve` and `trundle console` share: owning a board for other programs to use."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

from trundle.config import Config
from trundle_host.cli.options import SettingsOptions, is_simulated
from trundle_host.client.connect import own
from trundle_host.client.remote.address import Address
from trundle_host.model.route import ORIGIN, Pose
from trundle_host.owner.owner import Owner
from trundle_host.runtimes import open_runtime
from trundle_host.runtimes.paced import Paced

_SWITCH_S = 0.001


def usual_address(on: str) -> Address:
    """A port always has the same address. Each simulated robot gets one of its own."""
    return Address.named(f"{on}-{os.getpid()}" if is_simulated(on) else on)


@contextmanager
def owned_board(
    on: str, setup: SettingsOptions, start: Pose | None
) -> Iterator[tuple[Owner, Config | None]]:
    """Gives the board's owner, and the settings to run with, which are None for its own."""
    simulated, settings = is_simulated(on), setup.settings_for(on)
    with open_runtime(on, settings, start or ORIGIN) as runtime:
        owner = own(Paced(runtime) if simulated else runtime, reopen=not simulated, relay=True)
        with closing(owner.link):
            flashed = owner.link.session.flashed
            if setup.overrides and not settings:
                settings = setup.settings(base=flashed)
            yield owner, settings.config_on(None if simulated else flashed) if settings else None


@contextmanager
def quick_thread_switches() -> Iterator[None]:
    """A long route or a layout's check must not keep the link's thread, or a stop, waiting."""
    before_s = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_S)
    try:
        yield
    finally:
        sys.setswitchinterval(before_s)
