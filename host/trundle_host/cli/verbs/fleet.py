"""`trundle fleet`."""

import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import Popen
from typing import TYPE_CHECKING, Annotated

import numpy as np
from typer import Argument, Option

from trundle_host.bridges.vda5050 import Profile
from trundle_host.bridges.vda5050.actions import load_actions
from trundle_host.bridges.vda5050.fleet import MANUFACTURER, local_broker, simulated_vehicles
from trundle_host.cli import options, terminal
from trundle_host.cli.live import termination_as_interrupt
from trundle_host.cli.verbs.vda5050 import Protocol, require_mqtt
from trundle_host.common.text import quote
from trundle_host.errors import TrundleError
from trundle_host.layouts import read_layout
from trundle_host.runtimes import SIMULATED
from trundle_host.settings.sources import EXAMPLES

if TYPE_CHECKING:
    from trundle_host.bench.fleet import Tally

# fmt: off
GraphFile = Annotated[
    Path | None, Argument(metavar="[GRAPH]", help="A Nav2 GeoJSON graph. Default: a small grid.")]
Vehicles = Annotated[int, Option(metavar="COUNT", min=1, max=100, help="Each starts on a node.")]
Port = Annotated[
    int, Option(metavar="NUMBER", min=0, max=65535, help="The broker's; 0 takes a free one.")]
MapId = Annotated[str, Option(metavar="ID", help="The mapId of the graph.")]
On = Annotated[str, Option("--on", metavar="WHERE", help="Where each simulated firmware runs.")]
Benchmark = Annotated[
    int | None, Option(metavar="SECONDS", min=1, help="Give the vehicles orders, and measure.")]
# fmt: on


@options.grouped
def run(
    setup: options.SettingsOptions,
    graph_file: GraphFile = None,
    vehicles: Vehicles = 3,
    port: Port = 1883,
    protocol: Protocol = Profile.version,
    map_id: MapId = "map",
    on: On = "cpython",
    benchmark: Benchmark = None,
) -> int:
    """Start Mosquitto on loopback and simulated VDA 5050 vehicles, for trying a fleet manager.

    The first line of output is the broker's address. It runs until Ctrl-C or SIGTERM.
    """
    require_mqtt()
    from trundle_host.bench.fleet import Dispatcher

    if on.lower() not in SIMULATED:
        raise TrundleError(f"--on {on}: a fleet runs on {', '.join(SIMULATED)}")
    Profile(MANUFACTURER, "1", protocol)  # so that a mistake is told once, and not by each vehicle
    path = graph_file or EXAMPLES / "grid.geojson"
    graph = read_layout(path, setup.settings())
    nodes = list(graph.nodes.values())
    if len(nodes) < vehicles:
        raise TrundleError(f"{path}: has {len(nodes)} nodes, too few for {vehicles} vehicles")
    starts = {f"agv{at + 1}": nodes[at * len(nodes) // vehicles] for at in range(vehicles)}
    passed_on = [f"--on={on}", f"--protocol={protocol}", f"--map-id={map_id}"]
    passed_on += [f"--set={each}" for each in setup.overrides or ()]
    passed_on += [f"--robot={setup.robot_file}"] if setup.robot_file else []

    with termination_as_interrupt(), local_broker(port) as (broker, mosquitto):
        terminal.say(broker)
        rows = [
            (
                Profile(MANUFACTURER, serial, protocol).topic(""),
                node.id,
                f"{node.x:.3f}",
                f"{node.y:.3f}",
            )
            for serial, node in starts.items()
        ]
        terminal.print_table(("topics", "node", "x", "y"), rows, right=(2, 3))
        actions = ", ".join(each.name for each in load_actions(EXAMPLES / "actions.py"))
        terminal.say(f"Graph: {path}, with the mapId {quote(map_id)}. Actions: {actions}.")
        before, started_s = os.times(), time.monotonic()
        with simulated_vehicles(broker, starts, passed_on) as processes:
            if benchmark is None:
                _watch(processes | {"the broker": mosquitto})
                return 0
            onward = {
                n.id: [graph.nodes[e.end] for e in graph.edges if e.start == n.id] for n in nodes
            }
            tally = Dispatcher(onward, starts, map_id, protocol).run(broker, benchmark)
            wall_s = time.monotonic() - started_s
        after = os.times()  # the vehicles have ended and so are counted; the broker is not
    cpu_s = after.children_user + after.children_system
    cpu_s -= before.children_user + before.children_system
    _report(tally, cpu_s / vehicles / wall_s)
    return int(tally.finished < tally.orders or bool(tally.errors))


def _watch(processes: Mapping[str, Popen[bytes]]) -> None:
    with suppress(KeyboardInterrupt):
        while not (ended := [name for name, each in processes.items() if each.poll() is not None]):
            time.sleep(0.2)
        raise TrundleError(f"{ended[0]} has ended, so the fleet does too")


def _report(tally: "Tally", cores: float) -> None:
    cost = f"{cores:.1%} of a core, with its simulated robot and its start"
    rows = [
        ("orders", f"{tally.orders} sent, {tally.orders - tally.finished} lost"),
        ("updates", tally.updates),
        ("states", f"{tally.states} received, {tally.missed_states} lost"),
        ("time of a vehicle", cost),
    ]
    if sys.platform == "linux":
        from resource import RUSAGE_CHILDREN, getrusage

        rows.append(
            ("memory of a vehicle", f"{getrusage(RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")
        )
    if tally.latencies_s:
        ms = np.percentile(tally.latencies_s, [50, 99, 100]) * 1e3
        rows.append(("order to motion", "median {:.0f} ms, 99% {:.0f}, worst {:.0f}".format(*ms)))
    terminal.print_table(("", ""), [*rows, *(("error", each) for each in sorted(tally.errors))])
