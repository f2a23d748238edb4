"""The layout as programs use it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import TypeAdapter, ValidationError

from trundle_host.common import feedback
from trundle_host.common.keys import refusal
from trundle_host.errors import TrundleError, located
from trundle_host.files.export.layout_text import layout_text
from trundle_host.files.outputs import replacing
from trundle_host.files.readers.json_text import has_comments
from trundle_host.files.readers.routes import read_nodes_or_layout
from trundle_host.model.layout import LayoutData, Problem
from trundle_host.model.route import Node, Pose
from trundle_host.settings import Settings

if TYPE_CHECKING:
    from trundle_host.model.floor import Floor

_FORMAT = {"format": "trundle-layout", "version": 1}
_SUFFIXES = {".geojson": "geojson", ".lif": "lif", ".json": "lif"}


class Layout(LayoutData):
    """Nodes, one-way edges and stations. Change any of them, and the next call sees that.

    nodes         each `Node`, by its id
    edges         a list of `LayoutEdge`
    stations      each `Station`, by its id
    headings_deg  by node: the way to face where a way names that node, or visits a station on it
    levels        by node: the map that it lies on, if the file names one
    actions       by node: LIF's actions, for your program to carry out
    name          for messages
    remarks       by node: warnings for a way that passes it
    left_out      a `Problem` for each edge of the file that this robot cannot follow
    source        the file that it was read from, so that saving loses nothing
    """

    def way(
        self,
        from_id: str | int | Pose,
        to_id: str | int,
        via: Sequence[str | int] = (),
        route_by: str = "length",
        *,
        avoid: Sequence[str | int | tuple[str | int, str | int]] = (),
        loaded: bool | None = None,
        hold: bool = False,
        check: Callable[[list[Node]], object] | None = None,
    ) -> list[Node]:
        """A route for `follow` or `reroute`. It stops at each station that it names.

        from_id   a node, a station, or the robot's pose
        to_id     the node or the station to go to
        via       nodes to pass and stations to visit on the way, in order
        route_by  "length" for the shortest way, or "cost" for the one that Nav2 would choose
        avoid     ids of nodes, stations or edges, and edges as (from, to) or "from:to"
        loaded    whether the robot carries a load, for the edges that ask
        hold      wait for `release` at each station before the goal
        check     give `robot.check`, to go round the edges and corners that this robot cannot drive
        """
        from trundle_host.model.ways.finder import WayFinder  # SciPy is slow to import

        return WayFinder(self, avoid, loaded, check).way(from_id, [*via, to_id], route_by, hold)

    def problems(
        self, settings: Settings | None = None, floor: "Floor | None" = None
    ) -> list[Problem]:
        """Blocked edges, corners that do not fit, and stations that cannot be reached or left.

        settings  the robot's
        floor     a map to check against
        """
        from trundle_host.layouts.problems import LayoutSurvey  # SciPy is slow to import

        return LayoutSurvey(self, (settings or Settings()).config(), floor).problems()

    def save(self, path: Path | str) -> None:
        """Write it as GeoJSON if the name ends in .geojson, and as LIF if in .json or .lif.

        path  the file, which is replaced only once the new one is whole
        """
        path = Path(path)
        text = self.as_text(format_of(path))
        with replacing(path) as partial:
            partial.write_text(text, "utf-8")
            keep_comments(path)

    def as_text(self, format: str) -> str:
        """What `save` writes.

        format  "lif" or "geojson"
        """
        return layout_text(self, format)

    def as_json(self) -> dict[str, Any]:
        """All of it as plain lists, numbers and text, for a page or another program to edit."""
        return _FORMAT | dict(_adapter().dump_python(self, mode="json", warnings=False))

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """The reverse of `as_json`. Keys that have a default may be left out.

        data  as parsed JSON
        """
        if not isinstance(data, Mapping) or any(data.get(k, v) != v for k, v in _FORMAT.items()):
            raise TrundleError("this is not a trundle-layout of version 1; upgrade Trundle")
        try:
            layout = cls(**vars(_adapter().validate_python(data)))
        except ValidationError as error:
            raise refusal(error, "the layout") from None
        layout.require_whole()
        for edge in layout.edges:
            if edge.edge.curve:
                with located(f"{layout.name}: {edge}"):
                    edge.edge.curve.require_sound()
        return layout


def keep_comments(path: Path) -> None:
    """A saved layout has no comments, so a file that has some is copied before it is replaced."""
    if path.is_file() and has_comments(data := path.read_bytes()):
        names = (path.with_name(f"{path.stem}_saved_{number}{path.suffix}") for number in count(1))
        copy = next(name for name in names if not name.exists())
        copy.write_bytes(data)
        feedback.warn(f"{path}: its comments are not saved, so the old file is kept as {copy.name}")


def format_of(path: Path) -> str:
    """The format that a new file with this name gets."""
    if (format := _SUFFIXES.get(path.suffix.casefold())) is None:
        raise TrundleError(f"{path}: name it .geojson for Nav2, or .json or .lif for LIF")
    return format


@cache
def _adapter() -> TypeAdapter[LayoutData]:
    return TypeAdapter(LayoutData)


def read_layout(
    path: Path | str,
    settings: Settings | None = None,
    *,
    vehicle_type: str | None = None,
    level: str | None = None,
) -> Layout:
    """A LIF file or a Nav2 graph. Guesses, and what is ignored, are warnings.

    path          the file; its content tells which format it has
    settings      gives the top speed, of which Nav2's `speed_limit` is a percentage
    vehicle_type  in LIF, the `vehicleTypeId` to read, if the file has several
    level         in LIF, the `layoutId` or `mapId` to read; by default all
    """
    read, notes = read_nodes_or_layout(Path(path), settings, vehicle_type, level)
    if isinstance(read, list):
        raise TrundleError(f"{path}: is one route, and not a graph")
    for note in notes:
        feedback.warn(note)
    return Layout(**vars(read))
