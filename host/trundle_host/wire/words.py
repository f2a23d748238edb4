"""Poses and nodes on the map, as the words of the core's commands in the board's frame."""

import math
from collections.abc import Iterable, Sequence

from trundle import codes, node_codec
from trundle.config import LONGEST_EDGE_UM, WORKSPACE_UM, Config
from trundle.fixed import LARGEST, ONE_Q
from trundle.generated.commands import MOST_WORDS
from trundle.planning.route import SLOWEST_UM_S, NodeQueue
from trundle.planning.speeds import GENTLEST_UM_S2, gentlest_brake_um_s2
from trundle.source_names import source_word
from trundle_host.errors import TrundleError
from trundle_host.model.footprint import Footprint
from trundle_host.model.route import Node, Point, Pose, name_of

HEALTHY = codes.COUNTS_VALID | codes.MOTOR_HEARD | codes.HOST_HEARD  # a tick's flags

_REACH_M = WORKSPACE_UM / 1e6
_FARTHEST_ORIGIN_M = 1e9
_LARGEST_SIGMA_M = 10


def origin_for(points: Iterable[Point], preferred: Point = (0, 0)) -> Point:
    """Where on the map to put the board's frame, in whole metres, so that it reaches all these."""
    places = list(points)
    if not all(abs(part) < _FARTHEST_ORIGIN_M for place in places for part in place):
        raise TrundleError("a position is not a number, or is too far out for any map")
    if all(_reaches(preferred, place) for place in places):
        return preferred
    x_m, y_m = (round((min(axis) + max(axis)) / 2) for axis in zip(*places, strict=True))
    if not all(_reaches((x_m, y_m), place) for place in places):
        span_m = max(max(axis) - min(axis) for axis in zip(*places, strict=True))
        raise TrundleError(
            f"the route and its start span {span_m:.1f} m; a board's workspace is "
            f"{2 * _REACH_M:.0f} m across"
        )
    return x_m, y_m


def default_start(nodes: Sequence[Node]) -> Pose:
    """On the first node, facing so that the first edge needs no turn."""
    first = nodes[0]
    for node in nodes:
        if math.hypot(node.x - first.x, node.y - first.y) > 1e-4:
            course_rad = math.atan2(node.y - first.y, node.x - first.x)
            return Pose(first.x, first.y, course_rad + math.pi * node.edge.reverse)
    return Pose(first.x, first.y, math.radians(first.heading_deg or 0))


def to_micro(value: float, what: str) -> int:
    if not abs(value) <= LARGEST / 1e6:
        raise TrundleError(f"{what} is {value:g}, which is out of range")
    return round(value * 1e6)


def pose_words(pose: Pose, origin_m: Point, what: str = "the pose") -> list[int]:
    x_m, y_m, heading_rad = pose
    if not all(map(math.isfinite, pose)):
        raise TrundleError(f"{what} is not a number")
    if not _reaches(origin_m, (x_m, y_m)):
        raise TrundleError(
            f"{what} ({x_m:g}, {y_m:g}) is over {_REACH_M:.0f} m from the board's origin "
            f"({origin_m[0]:g}, {origin_m[1]:g})"
        )
    parts = x_m - origin_m[0], y_m - origin_m[1], math.remainder(heading_rad, math.tau)
    return [round(part * 1e6) for part in parts]


def speed_cap_word(speed_m_s: float | None) -> int:
    if speed_m_s is None:
        return codes.UNSET
    if not speed_m_s * 1e6 >= SLOWEST_UM_S:
        raise TrundleError(
            f"the speed limit must be at least {SLOWEST_UM_S / 1e6:g} m/s, not {speed_m_s:g}; "
            "`pause` stops the robot"
        )
    return round(min(speed_m_s * 1e6, WORKSPACE_UM))


def acceleration_words(
    config: Config, accel_m_s2: float | None, brake_m_s2: float | None, lateral_m_s2: float | None
) -> list[int]:
    """The words of LIMIT_ACCELERATION. What is None goes back to the configured limit."""

    def word(value: float | None, name: str, least: int, most: int) -> int:
        if value is None:
            return most
        if not least - 0.5 <= value * 1e6 <= most + 0.5:
            raise TrundleError(
                f"{name} must be from {least / 1e6:g} to limits.{name}, which is {most / 1e6:g}; "
                f"not {value:g}"
            )
        return min(max(round(value * 1e6), least), most)

    return [
        word(accel_m_s2, "accel_m_s2", GENTLEST_UM_S2, config.accel_um_s2),
        word(brake_m_s2, "brake_m_s2", gentlest_brake_um_s2(config), config.brake_um_s2),
        word(lateral_m_s2, "lateral_m_s2", GENTLEST_UM_S2, config.lateral_um_s2),
    ]


def load_footprint(
    config: Config,
    radius_m: float | None,
    front_m: float | None,
    back_m: float | None,
    width_m: float | None,
) -> Footprint | None:
    """Check a load's sizes, and make its footprint. A side that is None is the robot's own."""
    own = Footprint.of(config)

    def size(given: float | None, name: str, least: float, most: float) -> float:
        if given is not None and not least - 1e-6 <= given <= most:
            raise TrundleError(
                f"the footprint's {name} must be from the robot's own {least:.6g} to {most:g}, "
                f"not {given:g}"
            )
        return round(max(given or 0, least), 6)

    if front_m is None and back_m is None and width_m is None:
        if radius_m is None:
            return None
        return Footprint(radius_m=size(radius_m, "radius_m", own.turning_m, 10))
    if radius_m is not None:
        raise TrundleError("a footprint has either a radius or the sides of a rectangle, not both")
    return Footprint(
        size(front_m, "front_m", own.front_m + own.radius_m, 10),
        size(back_m, "back_m", own.back_m + own.radius_m, 10),
        size(width_m, "width_m", max(2 * own.half_width_m, 0.01), 20),
    )


def footprint_command(load: Footprint | None) -> list[int]:
    return [codes.SET_FOOTPRINT, *(load.words() if load else [codes.UNSET] * 4)]


def fix_words(
    pose: Point | Pose,
    origin_m: Point,
    weight: float | None = None,
    sigma_m: float | None = None,
    sigma_rad: float | None = None,
    source: str | None = None,
) -> list[int]:
    """The words of a FIX after its stamp. What is None is left for the board to decide."""

    def optional(value: float | None, name: str, most: float, scale: float) -> int:
        if value is None:
            return codes.UNSET
        if not 0 <= value <= most:
            raise TrundleError(f"a fix's {name} must be from 0 to {most:.3g}, not {value:g}")
        return round(value * scale)

    if len(pose) not in (2, 3):
        raise TrundleError(f"a fix is x and y, with or without a heading, not {len(pose)} values")
    words = pose_words(Pose(*(*pose, 0)[:3]), origin_m, "the fix")
    if len(pose) == 2:
        words[2] = codes.UNSET
    words.append(optional(weight, "weight", 1, ONE_Q))
    if sigma_m is not None or sigma_rad is not None or source is not None:
        words.append(optional(sigma_m, "sigma_m", _LARGEST_SIGMA_M, 1e6))
        words.append(optional(sigma_rad, "sigma_rad", math.pi, 1e6))
    if source is not None:
        try:
            words.append(source_word(source))
        except ValueError as error:
            raise TrundleError(f"a fix's {error}") from None
    return words


def node_words(node: Node, index: int, origin_m: Point, more: bool = False) -> list[int]:
    """A NODE command. With `more`, the board waits for another before it decides the corner."""
    what = f"node {name_of(node, index)}"
    x_um, y_um, _ = pose_words(Pose(node.x, node.y, 0), origin_m, what)
    keys = vars(node) | {f"edge.{key}": value for key, value in vars(node.edge).items()}
    try:
        return node_codec.encode(index, x_um, y_um, keys, more)
    except ValueError as error:
        raise TrundleError(f"{what}: {error}") from None


def require_nodes(
    nodes: Sequence[Node], first: int, before: Node, config: Config, origin_m: Point
) -> None:
    """Raises if the board would refuse these nodes from slot `first`, where they follow `before`.

    The firmware's own queue tries each one here, so that none is refused halfway through a drive.
    """
    route = NodeQueue(config)
    x_um, y_um, _ = pose_words(Pose(before.x, before.y, 0), origin_m, "the robot")
    route.clear(x_um, y_um, 0)
    route.tail.last = first - 1
    name = name_of(before, first - 1)
    for index, node in enumerate(nodes, first):
        route.passed = index - 1
        words = node_words(node, index, origin_m) + [codes.UNSET] * MOST_WORDS[codes.NODE]
        if refusal := route.add(words):
            edge = f"edge {name} → {name_of(node, index)}"
            raise TrundleError(f"{edge}: {_why_refused(refusal, node, config)}")
        name = name_of(node, index)


def _why_refused(refusal: int, node: Node, config: Config) -> str:
    if refusal != codes.REFUSED_TOO_NARROW:
        return f"longer than {LONGEST_EDGE_UM // 1_000_000} m; put a node between"
    clearance_m = node.edge.clearance_m
    if clearance_m is None:
        clearance_m = config.clearance_um / 1e6
    return (
        f"too narrow: its clearance is {clearance_m:g} m, and the footprint and margin need "
        f"{Footprint.of(config).half_width_m + config.margin_um / 1e6:g} m"
    )


def _reaches(origin_m: Point, place: Point) -> bool:
    return abs(place[0] - origin_m[0]) <= _REACH_M and abs(place[1] - origin_m[1]) <= _REACH_M
