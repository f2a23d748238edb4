"""`trundle console`."""

import math
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trundle_host.cli import options, terminal
from trundle_host.cli.desktop import open_in_browser
from trundle_host.cli.live import termination_as_interrupt
from trundle_host.cli.route_options import SiteOptions
from trundle_host.cli.serving import owned_board, quick_thread_switches, usual_address
from trundle_host.client.connect import connect
from trundle_host.client.remote.address import Address
from trundle_host.common.ports import LOOPBACK
from trundle_host.console.access import Access
from trundle_host.console.layout_file import LayoutFile
from trundle_host.console.methods import ConsoleMethods
from trundle_host.console.server import Console, listen
from trundle_host.errors import TrundleError
from trundle_host.layouts import Layout
from trundle_host.model.route import ORIGIN, Pose
from trundle_host.service.unrecorded import serving
from trundle_host.settings import Settings
from trundle_host.settings.sources import EXAMPLES

LayoutPath = Annotated[
    Path | None,
    Argument(metavar="[LAYOUT]", help="A LIF file or a Nav2 graph to use and edit. It may be new."),
]
Host = Annotated[
    str, Option("--host", metavar="NAME", help="Listen here. Beyond loopback, it needs --cert.")
]
Certificate = Annotated[
    Path | None, Option("--cert", metavar="FILE", help="A PEM certificate, to serve with TLS.")
]
Key = Annotated[Path | None, Option("--key", metavar="FILE", help="The certificate's private key.")]

_DEMO_LOCALISER = ("sim.fix_rate_hz=5", "sim.fix_sigma_m=0.01", "sim.fix_sigma_deg=0.5")


@options.grouped
def run(
    setup: options.RobotOptions,
    site: SiteOptions,
    layout: LayoutPath = None,
    port: options.PagePort = 8760,
    host: Host = LOOPBACK,
    certificate: Certificate = None,
    key: Key = None,
    browser: options.Browser = True,
) -> int:
    """Watch and command a robot, and draw its layout, in a browser.

    With no options, it shows a simulated robot on the demo's floor. The first line of output is
    the page's address, with a secret that is new at each start.
    """
    access, on = Access(host, certificate, key), setup.on or "cpython"
    is_simulated = options.is_simulated(on)
    is_demo = is_simulated and not (layout or site.map_files)
    if is_demo:
        site.map_files, layout = [EXAMPLES / "map.yaml"], EXAMPLES / "site.geojson"
        setup.overrides = [*_DEMO_LOCALISER, *(setup.overrides or ())]
    floor = site.floor()
    file = LayoutFile(layout, site.vehicle_type, site.level, writable=not is_demo)
    drawn = file.read(Settings())  # Only its places matter here, and that it can be read.

    with suppress(KeyboardInterrupt), termination_as_interrupt(), ExitStack() as stack:
        listener = stack.enter_context(listen(access, port))
        stack.enter_context(quick_thread_switches())
        service = Address.parse(on)
        if service is None:
            start = setup.pose or (_first_place(drawn) if is_simulated else None)
            service = _serve(on, setup, start, stack)
        elif setup.changes_settings or setup.pose:
            raise TrundleError("--robot, --set and --start are for `trundle serve` to take")
        robot = stack.enter_context(connect(str(service), take_over=False))
        methods = ConsoleMethods(robot, "A simulated robot" if is_simulated else on, floor, file)
        console = stack.enter_context(Console(listener, access, methods, service))
        print(console.url, flush=True)
        terminal.errors.print("Whoever has this address can move the robot. Ctrl-C ends it.")
        if browser and access.ticket:
            open_in_browser(access.url(console.port, access.ticket))
        while True:
            time.sleep(60)
    return 0


def _serve(on: str, setup: options.RobotOptions, start: Pose | None, stack: ExitStack) -> Address:
    """Start a service for a port or a simulated robot, since each page is the client of one."""
    address = usual_address(on)
    if address.is_served():
        raise TrundleError(f"{on}: a service has this port; use --on {address}")
    owner, config = stack.enter_context(owned_board(on, setup, start))
    stack.enter_context(serving(owner, address, config, start))
    return address


def _first_place(layout: Layout) -> Pose:
    """Where a simulated robot starts: at the beginning of the first edge, and facing along it."""
    if not layout.edges:
        return ORIGIN
    (x0, y0), (x1, y1) = layout.outline(layout.edges[0])[:2]
    return Pose(x0, y0, math.atan2(y1 - y0, x1 - x0))
