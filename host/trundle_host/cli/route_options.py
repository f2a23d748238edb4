"""The options with which `plan`, `sim` and `drive` choose a route, and what those load."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Option

from trundle_host.cli.options import OptionGroup
from trundle_host.errors import TrundleError, located
from trundle_host.files.readers.routes import read_route
from trundle_host.model.route import Node, Pose
from trundle_host.route.select import check_route
from trundle_host.settings import Settings

if TYPE_CHECKING:
    from trundle_host.model.floor import Floor

RouteArgument = Annotated[
    Path,
    Argument(metavar="ROUTE", help="A route as JSON, CSV or YAML, or a layout as LIF or GeoJSON."),
]


class RouteOnMap(NamedTuple):
    nodes: list[Node]
    edges: list[tuple[float, float, float, float]]  # the whole graph, for drawing
    floor: "Floor | None"


@dataclass
class MapOptions(OptionGroup):
    map_files: Annotated[
        list[Path] | None,
        Option(
            "--map",
            metavar="FILE.yaml",
            help="Take the clearances from a Nav2 map. Repeat it to add a keep-out mask.",
        ),
    ] = None
    speed_maps: Annotated[
        list[Path] | None,
        Option("--speed-map", metavar="FILE.yaml", help="A Nav2 speed mask, beside the map."),
    ] = None

    def floor(self) -> "Floor | None":
        if not self.map_files:
            if self.speed_maps:
                raise TrundleError("--speed-map goes beside the floor's own map; add --map")
            return None
        from trundle_host.files.readers.maps import read_map  # NumPy is slow to import

        return read_map(*self.map_files, speed=self.speed_maps or ())


@dataclass
class SiteOptions(MapOptions):
    """The maps, and which part of a layout to read."""

    vehicle_type: Annotated[
        str | None,
        Option("--vehicle-type", metavar="ID", help="The vehicleTypeId to read from a LIF file."),
    ] = None
    level: Annotated[
        str | None,
        Option("--level", metavar="ID", help="The layoutId or mapId to read from a LIF file."),
    ] = None


@dataclass
class RouteOptions(SiteOptions):
    from_id: Annotated[
        str | None,
        Option(
            "--from",
            metavar="ID",
            help="The node to start from. In a layout, by default the robot's place.",
        ),
    ] = None
    to_id: Annotated[
        str | None, Option("--to", metavar="ID", help="The node or station to go to.")
    ] = None
    via: Annotated[
        list[str] | None,
        Option(
            "--via",
            metavar="ID",
            help="A node to pass or a station to visit. Repeatable, in order.",
        ),
    ] = None
    avoid: Annotated[
        list[str] | None,
        Option("--avoid", metavar="ID|FROM:TO", help="A node or an edge to keep off. Repeatable."),
    ] = None
    loaded: Annotated[
        bool | None,
        Option("--loaded/--unloaded", help="Use only the edges that a layout allows for that."),
    ] = None
    route_by: Annotated[
        str,
        Option(
            "--route-by",
            metavar="length|cost",
            help="The way through a graph: the shortest, or the cheapest by Nav2's costs.",
        ),
    ] = "length"
    simplify_m: Annotated[
        float | None,
        Option(
            "--simplify",
            metavar="METRES",
            help="Turn a dense path into edges and corners that pass this near to every point.",
        ),
    ] = None
    join: Annotated[
        str,
        Option(
            "--join",
            metavar="auto|first",
            help="Start on the edge that the robot stands on, or always on the first.",
        ),
    ] = "auto"

    def load(self, file: Path, settings: Settings, pose: Pose | None) -> RouteOnMap:
        """The settings and the pose are arguments because `drive` may take them from the board."""
        floor = self.floor()
        route = read_route(
            file,
            pose if self.from_id is None else self.from_id,
            self.to_id,
            settings,
            via=self.via or (),
            route_by=self.route_by,
            avoid=self.avoid or (),
            loaded=self.loaded,
            vehicle_type=self.vehicle_type,
            level=self.level,
            check=partial(check_route, start=None, config=settings.config(), floor=floor),
        )
        return RouteOnMap(route.nodes, route.edges, floor)

    def check(self, file: Path, route: RouteOnMap, settings: Settings, pose: Pose | None) -> float:
        """As `check_route`. Call it before anything is started or overwritten."""
        with located(file):
            return check_route(
                route.nodes, pose, settings.config(),
                simplify_m=self.simplify_m, join=self.join, floor=route.floor,
            )  # fmt: skip
