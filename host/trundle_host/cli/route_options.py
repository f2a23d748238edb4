"""The options with which `plan`, `sim` and `drive` choose a route, and what those load."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Option

from trundle_host.cli.options import OptionGroup
from trundle_host.files.readers.routes import read_route
from trundle_host.model.route import Node
from trundle_host.settings import Settings

if TYPE_CHECKING:
    from trundle_host.model.floor import Floor

RouteFile = Annotated[
    Path, Argument(metavar="ROUTE", help="A route as JSON or CSV, or a Nav2 GeoJSON graph.")
]


class RouteOnMap(NamedTuple):
    nodes: list[Node]
    edges: list[tuple[float, float, float, float]]  # the whole graph, for drawing
    floor: "Floor | None"


@dataclass
class RouteOptions(OptionGroup):
    from_id: Annotated[
        str | None, Option("--from", metavar="ID", help="The node to start from.")
    ] = None
    to_id: Annotated[str | None, Option("--to", metavar="ID", help="The node to go to.")] = None
    via: Annotated[
        list[str] | None,
        Option("--via", metavar="ID", help="A node to pass on the way. Repeatable, in order."),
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
    map_file: Annotated[
        Path | None,
        Option("--map", metavar="FILE.yaml", help="Take the clearances from a Nav2 occupancy map."),
    ] = None
    join: Annotated[
        str,
        Option(
            "--join",
            metavar="auto|first",
            help="Start on the edge that the robot stands on, or always on the first.",
        ),
    ] = "auto"

    def load(self, file: Path, settings: Settings) -> RouteOnMap:
        """The settings are an argument because `drive` may take them from the board."""
        route = read_route(
            file, self.from_id, self.to_id, settings, via=self.via or (), route_by=self.route_by
        )
        if self.map_file is None:
            return RouteOnMap(route.nodes, route.edges, None)
        from trundle_host.files.readers.maps import read_map  # NumPy is slow to import

        return RouteOnMap(route.nodes, route.edges, read_map(self.map_file))
