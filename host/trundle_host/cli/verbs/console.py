"""`trundle console`."""

import math
import os
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trundle_host.cli import options, terminal
from trundle_host.cli.desktop import open_in_browser
from trundle_host.cli.live import termination_as_interrupt
from trundle_host.cli.route_options import SiteOptions
from trundle_host.client.connect import connect, own
from trundle_host.client.remote.address import Address
from trundle_host.console.access import LOOPBACK, Access
from trundle_host.console.desk import Desk
from trundle_host.console.layout_file import LayoutFile
from trundle_host.console.server import Console, listen
from trundle_host.errors import TrundleError
from trundle_host.layouts import Layout
from trundle_host.model.route import ORIGIN, Pose
from trundle_host.runtimes import SIMULATED, open_runtime
from trundle_host.runtimes.paced import Paced
from trundle_host.service.unrecorded import serving
from trundle_host.settings import Settings

LayoutPath = Annotated[
    Path | None,
    Argument(metavar="[LAYOUT]", help="A LIF file or a Nav2 graph to use and edit. It may be new."),
]
Port = Annotated[
    int, Option("--port", metavar="N", min=0, max=65535, help="0 takes any free port.")
]
Host = Annotated[
    str, Option("--host", metavar="NAME", help="Listen here. Beyond loopback, it needs --cert.")
]
Certificate = Annotated[
    Path | None, Option("--cert", metavar="FILE", help="A PEM certificate, to serve with TLS.")
]
Key = Annotated[Path | None, Option("--key", metavar="FILE", help="The certificate's private key.")]

_EXAMPLES = Path(__file__).parents[2] / "examples"
_DEMO_LOCALISER = ("sim.fix_rate_hz=5", "sim.fix_sigma_m=0.01", "sim.fix_sigma_deg=0.5")
_SWITCH_S = 0.001  # the longest that a survey keeps a stop, or the link's thread, waiting


@options.grouped
def run(
    setup: options.RobotOptions,
    site: SiteOptions,
    layout: LayoutPath = None,
    port: Port = 8760,
    host: Host = LOOPBACK,
    certificate: Certificate = None,
    key: Key = None,
    browser: Annotated[bool, Option(help="Open the page, if there is a desktop.")] = True,
) -> int:
    """Watch and command a robot, and draw its layout, in a browser.

    With no options, it shows a simulated robot on the demo's floor. The first line of output is
    the page's address, with a secret that is new at each start.
    """
    access, on = Access(host, certificate, key), setup.on or "cpython"
    is_simulated = on.lower() in SIMULATED
    is_demo = is_simulated and not (layout or site.map_files)
    if is_demo:
        site.map_files, layout = [_EXAMPLES / "map.yaml"], _EXAMPLES / "site.geojson"
        setup.overrides = [*_DEMO_LOCALISER, *(setup.overrides or ())]
    floor = site.floor()
    file = LayoutFile(layout, site.vehicle_type, site.level, writable=not is_demo)
    drawn = file.read(Settings())  # Only its places matter here, and that it can be read.

    with suppress(KeyboardInterrupt), termination_as_interrupt(), ExitStack() as stack:
        listener = stack.enter_context(listen(access, port))
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_S)
        service = Address.parse(on)
        if service is None:
            start = setup.pose or (_first_place(drawn) if is_simulated else None)
            service = _serve(on, setup, start, stack)
        elif setup.changes_settings or setup.pose:
            raise TrundleError("--robot, --set and --start are for `trundle serve` to take")
        robot = stack.enter_context(connect(str(service), take_over=False))
        desk = Desk(robot, "A simulated robot" if is_simulated else on, floor, file)
        console = stack.enter_context(Console(listener, access, desk, service))
        print(console.url, flush=True)
        terminal.errors.print("Whoever has this address can move the robot. Ctrl-C ends it.")
        if browser and access.ticket:
            open_in_browser(access.url(console.port, access.ticket))
        while True:
            time.sleep(60)
    return 0


def _serve(on: str, setup: options.RobotOptions, start: Pose | None, stack: ExitStack) -> Address:
    """A port or a simulated robot gets a service of its own, so that pages are clients of one."""
    is_simulated = on.lower() in SIMULATED
    address = Address.named(f"{on}-{os.getpid()}" if is_simulated else on)
    if address.is_served():
        raise TrundleError(f"{on}: a service has this port; use --on {address}")
    settings = setup.settings() if is_simulated or setup.robot_file else None
    runtime = stack.enter_context(open_runtime(on, settings, start or ORIGIN))
    owner = own(Paced(runtime) if is_simulated else runtime, reopen=not is_simulated, relay=True)
    stack.callback(owner.link.close)
    flashed = owner.link.session.flashed
    if setup.overrides and not settings:
        settings = setup.settings(base=flashed)
    config = settings.config_on(None if is_simulated else flashed) if settings else None
    stack.enter_context(serving(owner, address, config, start))
    return address


def _first_place(layout: Layout) -> Pose:
    """Where a simulated robot starts: at the beginning of the first edge, and facing along it."""
    if not layout.edges:
        return ORIGIN
    (x0, y0), (x1, y1) = layout.outline(layout.edges[0])[:2]
    return Pose(x0, y0, math.atan2(y1 - y0, x1 - x0))
