"""The arguments and options that several verbs share, each spelled and explained once."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from trundle_host.common.text import number, quote
from trundle_host.errors import TrundleError
from trundle_host.model.route import Pose

if TYPE_CHECKING:
    from trundle_host.model.floor import Floor

RouteFile = Annotated[
    Path, Argument(metavar="ROUTE", help="A route as JSON or CSV, or a Nav2 GeoJSON graph.")
]
LogFile = Annotated[Path, Argument(metavar="LOG", help="A recorded run (.mcap).")]

On = Annotated[
    str | None,
    Option(
        "--on",
        metavar="WHERE",
        help="Where the firmware runs: cpython, native, unix, wasm, pico-emu, a port or a service.",
    ),
]
Robot = Annotated[
    Path | None,
    Option("--robot", metavar="FILE", help="The robot's settings. Default: the reference robot."),
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting: corner.radius_m=2. Repeatable."),
]
Start = Annotated[
    str | None, Option("--start", metavar="X,Y,HEADING_DEG", help="The robot's pose at the start.")
]
From = Annotated[str | None, Option("--from", metavar="ID", help="The node to start from.")]
To = Annotated[str | None, Option("--to", metavar="ID", help="The node to go to.")]
Via = Annotated[
    list[str] | None,
    Option("--via", metavar="ID", help="A node to pass on the way. Repeatable, in order."),
]
Simplify = Annotated[
    float | None,
    Option(
        "--simplify",
        metavar="METRES",
        help="Turn a dense path into edges and corners that pass this near to every point.",
    ),
]
Map = Annotated[
    Path | None,
    Option("--map", metavar="FILE.yaml", help="Take the clearances from a Nav2 occupancy map."),
]
Join = Annotated[
    str,
    Option(
        "--join",
        metavar="auto|first",
        help="Start on the edge that the robot stands on, or always on the first.",
    ),
]
RouteBy = Annotated[
    str,
    Option(
        "--route-by",
        metavar="length|cost",
        help="The way through a graph: the shortest, or the cheapest by Nav2's costs.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Html = Annotated[
    Path | None, Option("--html", metavar="OUT", help="Write a report that opens offline.")
]
Output = Annotated[Path, Option("--output", "-o", metavar="LOG", help="The log to write.")]
OptionalOutput = Annotated[
    Path | None, Option("--output", "-o", metavar="LOG", help="The log to write.")
]
Tolerance = Annotated[
    float | None,
    Option(
        "--tolerance",
        metavar="METRES",
        help="The path and goal error to allow. Default: 0.025, or 0.05 for a real drive.",
    ),
]
Salvage = Annotated[
    bool, Option("--salvage", help="Read past damage in the log, and treat it as a hole.")
]
Force = Annotated[
    bool, Option("--force", help="Overwrite the output even if it records a real drive.")
]


def parse_numbers(option: str, text: str, count: int, form: str) -> list[float]:
    """With decimal commas, the numbers are split by semicolons. `form` shows how to write them."""
    parts = text.strip("()[] ").split(";" if ";" in text else ",")
    try:
        if len(parts) != count:
            raise ValueError(f"write it as {form}")
        return [number(part) for part in parts]
    except ValueError as error:
        raise TrundleError(f"{option} {quote(text)}: {error}") from None


def parse_start(text: str | None) -> Pose | None:
    if text is None:
        return None
    x_m, y_m, heading_deg = parse_numbers("--start", text, 3, "X,Y,HEADING_DEG, such as 1.5,0,90")
    return Pose(x_m, y_m, math.radians(math.remainder(heading_deg, 360)))


def load_map(path: Path | None) -> "Floor | None":
    if path is None:
        return None
    from trundle_host.files.readers.maps import read_map  # NumPy is slow to import

    return read_map(path)
