"""A station's own keys, the same in every layout format."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from trundle_host.common.keys import Model, checked
from trundle_host.files.readers.nodes import make_node, node_id
from trundle_host.model.layout import Station

WORK = ("heading_deg", "wait_s", "hold", "tolerance_m")


class _StationKeys(Model):
    id: Annotated[str, BeforeValidator(node_id)] = ""
    name: Annotated[str, BeforeValidator(node_id)] = ""
    # These have the ranges of a node's keys, and are checked as those.
    heading_deg: Any = None
    wait_s: Any = None
    hold: Any = None
    tolerance_m: Any = None


def make_station(keys: Any, nodes: list[str], place: str) -> tuple[str, Station]:
    """Check a station's keys, and return its id and the station."""
    given = checked(_StationKeys, keys, place)
    work = make_node({key: getattr(given, key) for key in WORK} | {"x": 0, "y": 0}, place, "")
    return given.id, Station(nodes, given.name, *(getattr(work, key) for key in WORK))
