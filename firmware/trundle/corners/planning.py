"""Feeds a route of any length through the firmware's planner, and collects what it reports.

It takes the same steps as the core's preview, so that its result equals that of `trundle plan`. In
each step the planner gets one node if it has room, and then does one job, or else the path's first
segment is dropped.
"""

from struct import unpack_from

from trundle import codes, layouts
from trundle.compat import TYPE_CHECKING
from trundle.config import LONGEST_EDGE_UM
from trundle.corners.records import Corner, Segment, wrapped
from trundle.fixed import MICRO
from trundle.outbox import Outbox
from trundle.planning.planner import Planner

if TYPE_CHECKING:
    from collections.abc import Iterator

    from trundle.config import Config
    from trundle.corners.inputs import Route


def plan(route: "Route", config: "Config") -> "tuple[dict[int, Corner], list[Segment]]":
    """The corners that were decided, by the index of their points, and the segments."""
    outbox = Outbox()
    planner = Planner(config, outbox)
    x_um, y_um = route.place_um(route.start_m)
    planner.start_route(x_um, y_um, round(wrapped(route.heading_rad) * MICRO))
    queue, path, smoother = planner.route, planner.path, planner.smoother
    corners: dict[int, Corner] = {}
    segments: list[Segment] = []
    while True:
        index = queue.tail.last + 1
        feeds = index < len(route.places) and queue.has_room()
        if feeds:
            _require_accepted(planner.add_node(route.command(index)), route, index, config)
        if smoother.work(0):
            pass
        elif path.head is not path.tail:
            passed = path.head.node
            path.drop_head()
            path.along_um = path.head.length_um
            planner.pass_nodes(passed)
        elif index == len(route.places) and smoother.finished():
            return corners, segments
        elif not feeds:
            raise ValueError(f"point {route.name(smoother.node.first)}: {_why_stuck(planner)}")
        for code, words in _events(outbox):
            if code == codes.EVENT_SEGMENT:
                Segment.from_event(words, route.origin_m).extend(segments)
            elif code == codes.EVENT_CORNER:
                name = route.name(words["node"])
                corners[words["node"]] = Corner.from_event(words, name, route.origin_m)


def _events(outbox: Outbox) -> "Iterator[tuple[int, dict[str, int]]]":
    """Empty the outbox, and give each event's code and its words by name."""
    data, size, at = outbox.data, outbox.size, 0
    outbox.size = 0
    while at < size:
        code, count = data[at], data[at + 1]
        values = unpack_from(f"<{count}i", data, at + 2)
        yield code, dict(zip(layouts.EVENTS[code].split(), values))  # noqa: B905
        at += 2 + 4 * count


def _require_accepted(refusal: int, route: "Route", index: int, config: "Config") -> None:
    if refusal == codes.REFUSED_TOO_NARROW:
        needed_m = (config.footprint_um + config.margin_um) / MICRO
        raise ValueError(
            f"the edge to point {route.name(index)} is too narrow: its clearance_m must be at "
            f"least footprint_radius_m + margin_m, which is {needed_m:g}"
        )
    if refusal != codes.ACCEPTED:
        raise ValueError(
            f"the edge to point {route.name(index)} is longer than {LONGEST_EDGE_UM // MICRO} m; "
            "put a point between its ends"
        )


def _why_stuck(planner: Planner) -> str:
    if planner.smoother.blocked:
        return "the path must turn on the spot there, and that is forbidden"
    return "the planner got no further"
