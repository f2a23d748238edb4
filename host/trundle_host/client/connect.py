"""Opens a robot."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from trundle_host.client.backend import Backend, LocalBackend
from trundle_host.client.remote.address import Address
from trundle_host.client.remote.transport import SocketTransport
from trundle_host.client.robot import Nodes, Robot, as_nodes
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import guard_output
from trundle_host.log import Meta
from trundle_host.model.floor import Floor
from trundle_host.model.route import ORIGIN, Point, Pose
from trundle_host.owner.owner import Owner
from trundle_host.runtimes import Runtime, open_runtime
from trundle_host.settings import Settings
from trundle_host.wire.session import Session
from trundle_host.wire.words import origin_for

if TYPE_CHECKING:
    from trundle_host.sim import Plant


def connect(
    on: str | Runtime | None = None,
    settings: Settings | None = None,
    *,
    start: Pose | None = None,
    log: Path | str | None = None,
    overwrite: bool = False,
    around: Nodes = (),
    take_over: bool = True,
    plant: "Plant | None" = None,
    floor: Floor | None = None,
) -> Robot:
    """Connect to a robot.

    on         a serial port, the address of a `trundle serve`, or where to simulate a robot:
               "cpython", "native", "unix", "wasm" or "pico-emu"
    settings   until this program closes. By default a board uses those it was flashed with, or
               those of a program that ended without closing
    start      the robot's pose. By default it keeps the one it has
    log        where to record; an earlier real drive there is kept unless `overwrite`
    around     places that the robot will go to, so that a far-out map's origin can be shifted
    take_over  False leaves the board's route, history and settings as they are, and records nothing
    plant      a simulated robot of your own, for any of those but "pico-emu" to drive
    floor      a map from `read_map`, to take every route's clearances from; the log keeps it
    """
    if plant is not None:
        if isinstance(on, Runtime):
            raise ValueError("a runtime that is already open has its own plant")
        start = start or (Pose(*plant.pose) if take_over else None)
    if log is not None:
        if not take_over:
            raise ValueError("a log starts from a fresh core, so it needs take_over")
        guard_output(Path(log), overwrite)
    with ExitStack() as owned:
        backend: Backend
        if isinstance(on, Runtime):
            backend = LocalBackend(own(on))
        elif on is not None and plant is None and (address := Address.parse(on)):
            from trundle_host.client.remote.service_link import ServiceLink  # slow to import

            backend = ServiceLink(partial(SocketTransport, address))
        else:
            runtime = owned.enter_context(open_runtime(on, settings, start or ORIGIN, plant))
            backend = LocalBackend(own(runtime, reopen=runtime.real_robot))
        # A core that is not built from these settings must be told the weight with each fix.
        weight = settings.fixes.weight if settings and not take_over else None
        robot = Robot(backend, owned.pop_all(), weight)
    if take_over:
        with ExitStack() as unless_done:
            unless_done.enter_context(robot)
            begin(robot, settings, start, around, None if log is None else Path(log), floor=floor)
            unless_done.pop_all()
    elif floor is not None:
        robot.use_map(floor)
    return robot


def own(runtime: Runtime, reopen: bool = False, relay: bool = False) -> Owner:
    """Greet the board. With `reopen`, its port is opened again when it has gone and come back."""
    session = Session(runtime)
    session.greet()
    route_path = None
    if runtime.real_robot:
        with suppress(TrundleError, OSError):  # The robot can be driven without it.
            route_path = Address.named(runtime.where).path.with_suffix(".route")
    reopening = partial(open_runtime, runtime.where) if reopen else None
    return Owner(session, reopening, relay, route_path)


def begin(
    robot: Robot,
    settings: Settings | None,
    start: Pose | None,
    around: Nodes,
    log: Path | None,
    title: str = "",
    edges: Sequence[Sequence[float]] = (),
    floor: Floor | None = None,
) -> None:
    """Take over a robot that was connected with `take_over=False`."""
    places = [(node.x, node.y) for node in as_nodes(around)]
    origin_m: Point | None = None
    if start is not None:
        origin_m = origin_for([*places, (start[0], start[1])])
    elif places:
        origin_m = origin_for(places, robot.origin_m)
    config = None
    if settings:
        config = settings.config_on(robot.default_config if robot.runtime.real_robot else None)
    sim = (settings or Settings()).sim.model_dump() if robot.runtime.controller else {}
    drawn = None if floor is None else floor.as_meta()
    meta = Meta(title=title, graph_edges=edges, floor=drawn, sim=sim)
    robot.begin(config, start, origin_m, log, meta)
    if floor is not None:
        robot.use_map(floor)
