"""`trundle vda5050`."""

from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from trundle_host.bridges.vda5050 import Profile, Vehicle
from trundle_host.bridges.vda5050.actions import load_actions
from trundle_host.bridges.vda5050.broker import Broker
from trundle_host.cli import options, terminal
from trundle_host.cli.live import share
from trundle_host.cli.localiser import Fixes, fix_sources, taking_fixes
from trundle_host.cli.route_options import MapOptions
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import guard_output

# fmt: off
Url = Annotated[str, Option("--broker", metavar="URL", help="mqtt://HOST:PORT, or mqtts://…")]
Manufacturer = Annotated[str, Option(metavar="NAME", help="As in the vehicle's topics.")]
Serial = Annotated[str, Option(metavar="NUMBER", help="As in the vehicle's topics.")]
Protocol = Annotated[str, Option(metavar="VERSION", help="2.0.0, 2.1.0 or 3.0.0.")]
Interface = Annotated[
    str | None, Option(metavar="NAME", help="The topics' first level. Default: uagv, or vda5050.")]
MapId = Annotated[
    str | None, Option(metavar="ID", help="The robot's map. Default: that of the first order.")]
Actions = Annotated[
    Path | None, Option(metavar="FILE.py", help="Your own actions, such as pick and drop.")]
Deviation = Annotated[
    float, Option(metavar="METRES", help="For nodes that state no allowedDeviationXY.")]
Height = Annotated[
    float | None, Option(metavar="METRES", help="With the load; an edge's maxHeight needs it.")]
Battery = Annotated[
    str | None, Option(metavar="EMPTY_V,FULL_V", help="Turns the battery's voltage into a charge.")]
Ca = Annotated[
    Path | None, Option(metavar="FILE", help="The authorities to trust. Default: the system's.")]
Cert = Annotated[Path | None, Option(metavar="FILE", help="The vehicle's own TLS certificate.")]
Key = Annotated[Path | None, Option(metavar="FILE", help="Its key, if that is a file apart.")]
# fmt: on


@options.grouped
def run(
    url: Url,
    manufacturer: Manufacturer,
    serial: Serial,
    setup: options.RobotOptions,
    maps: MapOptions,
    fixes: Fixes = None,
    protocol: Protocol = Profile.version,
    map_id: MapId = None,
    actions: Actions = None,
    deviation: Deviation = Profile.deviation_m,
    height: Height = None,
    battery: Battery = None,
    interface: Interface = Profile.interface,
    ca: Ca = None,
    cert: Cert = None,
    key: Key = None,
    output: options.OptionalOutput = None,
    force: options.Force = False,
) -> None:
    """Take orders from a fleet manager, as a VDA 5050 vehicle, until Ctrl-C or SIGTERM.

    The broker's login comes from TRUNDLE_MQTT_USER and TRUNDLE_MQTT_PASSWORD in the environment.
    """
    require_mqtt()
    from trundle_host.bridges.vda5050.mqtt import BrokerConnection

    battery_v = None
    if battery is not None:
        empty_v, full_v = options.parse_numbers("--battery", battery, 2, "EMPTY_V,FULL_V")
        battery_v = empty_v, full_v
    profile = Profile(
        manufacturer,
        serial,
        version=protocol,
        interface=interface,
        map_id=map_id,
        deviation_m=deviation,
        height_m=height,
        battery_v=battery_v,
        actions=load_actions(actions) if actions else (),
    )
    broker = Broker.of(url, ca, cert, key)
    floor = maps.floor()
    sources = fix_sources(fixes)
    guard_output(output, force)
    with ExitStack() as stack:
        # It is closed last, so that OFFLINE is sent after the robot has stopped.
        link = stack.enter_context(BrokerConnection(broker, profile))
        robot, settings = stack.enter_context(share(setup, output, floor))
        stack.enter_context(suppress(KeyboardInterrupt))
        if sources:
            stack.enter_context(taking_fixes(robot, sources, setup.pose is not None, terminal.say))
        link.run(Vehicle(robot, settings, profile, link.publish))


def require_mqtt() -> None:
    if find_spec("paho") is None:
        raise TrundleError("the MQTT client is not installed: pip install paho-mqtt")
