"""An order's nodes and edges as Trundle's: headings, reversing, corridors and corner radii."""

import cmath
import math
from dataclasses import dataclass, field
from itertools import pairwise

from trundle.config import GOAL_TOLERANCE_UM, LONGEST_EDGE_UM
from trundle.fixed import MICRO
from trundle.planning import chord
from trundle_host.bridges.vda5050.errors import BadOrder, Malformed, Unsupported
from trundle_host.bridges.vda5050.messages import OrderEdge, OrderNode, Position
from trundle_host.bridges.vda5050.profile import Profile
from trundle_host.bridges.vda5050.schedule import Task
from trundle_host.client import Curve, Edge, Node, Pose, TrundleError
from trundle_host.model.curve_fit import trace
from trundle_host.model.footprint import Footprint
from trundle_host.model.polyline import off_m, place
from trundle_host.model.reckoning import metres_per_count
from trundle_host.route.join import ON_EDGE_M, approach_m, limit_approach
from trundle_host.settings import Settings

_NO_LENGTH_M = 0.001
_SLOWEST_RAD_S = 0.01
_ON_THE_NODE_M = 0.002  # a deviation of zero still lets a slight kink be driven through
_SAME_ANGLE_RAD = math.radians(1)
_STEERING_RAD = math.radians(10)  # a larger change of heading at a start is a turn on the spot


@dataclass(eq=False)
class Waypoint:
    """A node of an order, with the edge that arrives at it."""

    node: OrderNode
    edge: OrderEdge | None
    position: Position
    target: Node  # without a radius, which depends on the next edge
    deviation_m: float
    theta_slack_rad: float
    course_rad: float | None  # at the end of the last edge that had a length
    facing_rad: float  # the robot's heading once it has done what the node asks
    line: list[complex] = field(default_factory=list)  # the shape of an edge that has a length
    node_tasks: list[Task] = field(default_factory=list)
    edge_tasks: list[Task] = field(default_factory=list)
    index: int = -1  # on the robot's route, once it has been sent

    @property
    def length_m(self) -> float:
        return sum(abs(end - start) for start, end in pairwise(self.line))

    @property
    def first_course_rad(self) -> float | None:
        """The direction in which its edge begins."""
        return cmath.phase(self.line[1] - self.line[0]) if self.line else self.course_rad

    def distance_m(self, to: Pose) -> float:
        return math.dist(to[:2], (self.target.x, self.target.y))

    def turn_rad(self, after: "Waypoint") -> float:
        """The size of the corner here, on the way to `after`."""
        if self.course_rad is None or after.first_course_rad is None:
            return 0.0
        return _between(self.course_rad, after.first_course_rad)


class Geometry:
    def __init__(self, settings: Settings, profile: Profile) -> None:
        self._settings = settings
        self._profile = profile
        self._half_width_m = Footprint.of(settings.config()).half_width_m
        count_m = float(abs(metres_per_count(settings.config())).max())
        self.tolerance_m = settings.goal.tolerance_m or GOAL_TOLERANCE_UM / MICRO + count_m
        self._tolerance_rad = math.radians(settings.goal.tolerance_deg or 3)

    def first(self, node: OrderNode, pose: Pose) -> Waypoint:
        """The first node of a new order, which the robot has to be on."""
        first = self._waypoint(node, None, Edge(), None, pose.heading_rad)
        reach_m = max(first.deviation_m, self.tolerance_m)
        if first.distance_m(pose) > reach_m:
            raise BadOrder(
                f"the first node is {first.distance_m(pose):.3f} m away, and may be {reach_m:.3f}",
                "START_NODE_OUT_OF_RANGE",
                nodeId=node.node_id,
            )
        return first

    def following(self, before: Waypoint, edge: OrderEdge, node: OrderNode) -> Waypoint:
        self._check_fields(edge)
        position = _position(node)
        curve, line = _shape(edge, place(before.target), complex(position.x, position.y))
        reverse = _is_reversed(edge, line) if line else before.target.edge.reverse
        clearance_m, turn_rad_s = self._clearance_m(edge), edge.max_rotation_speed
        limits = Edge(edge.max_speed, clearance_m, reverse, turn_rad_s=turn_rad_s, curve=curve)
        if line:
            course_rad = cmath.phase(line[-1] - line[-2])
            after = self._waypoint(node, edge, limits, course_rad, course_rad + math.pi * reverse)
            after.line = line
            return after
        repeat = self._waypoint(node, edge, limits, before.course_rad, before.facing_rad)
        repeat.deviation_m = min(repeat.deviation_m, before.deviation_m)  # they share one corner
        return repeat

    def check_start(self, first: Waypoint, second: Waypoint, pose: Pose) -> None:
        """Checks the robot against the first edge, as a wide deviation lets it start far off."""
        edge, course_rad = second.edge, second.first_course_rad
        away_m = first.distance_m(pose)
        if not edge or course_rad is None or away_m <= self._half_width_m:
            return
        across_m = approach_m([first.target, second.target], pose)
        if second.target.edge.curve:
            here = complex(*pose[:2])
            start, end = min(pairwise(second.line), key=lambda ends: off_m(here, *ends))
            across_m, course_rad = off_m(here, start, end), cmath.phase(end - start)
            if across_m > ON_EDGE_M:
                cause = f"the vehicle is {across_m:.3f} m from the first edge's trajectory"
                raise BadOrder(cause, "START_NODE_OUT_OF_RANGE", edgeId=edge.edge_id)
        try:
            limit_approach(across_m, self._settings.config(), "the first edge is")
        except TrundleError as cause:
            raise BadOrder(str(cause), "START_NODE_OUT_OF_RANGE", edgeId=edge.edge_id) from None
        if (clearance_m := second.target.edge.clearance_m) is not None and (
            across_m > clearance_m - self._half_width_m
        ):
            raise BadOrder("the vehicle is outside the first edge's corridor", edgeId=edge.edge_id)
        headings = pose.heading_rad, first.facing_rad
        along_rad = course_rad + math.pi * second.target.edge.reverse
        turns = max(_between(heading, along_rad) for heading in headings) > _STEERING_RAD
        if turns and edge.rotation_allowed is False:
            raise BadOrder(
                "rotationAllowed: the vehicle is past the first node, and would turn on the edge",
                edgeId=edge.edge_id,
            )

    def radius_m(self, at: Waypoint, after: Waypoint) -> float:
        """The largest radius within the node's deviation and the robot's setting. 0 is a stop."""
        corner = self._settings.corner
        turn_rad, theta_rad = at.turn_rad(after), at.position.theta
        if theta_rad is not None and after.first_course_rad is not None:
            leaving_rad = after.first_course_rad + math.pi * after.target.edge.reverse
            if _between(leaving_rad, theta_rad) > at.theta_slack_rad:
                return 0.0
        if turn_rad < 1e-6:
            return corner.radius_m
        within_m = max(at.deviation_m - corner.margin_m, at.deviation_m / 2, _ON_THE_NODE_M)
        reaches = [1 / math.cos(turn_rad / 2) - 1]  # from the node, for each metre of radius
        edges = at.target.edge, after.target.edge
        clear = corner.clearance_m is not None or all(edge.clearance_m for edge in edges)
        if corner.fallback == "chord" or (corner.fallback == "auto" and clear):
            reaches.append(_chord_reach(turn_rad))  # the board may cut one in place of the arc
        radius_m = within_m / max(reaches)
        if radius_m >= corner.radius_m:
            return corner.radius_m
        smallest_m = corner.min_radius_m or self._settings.robot.track_m / 2
        return radius_m if radius_m >= smallest_m else 0.0

    def _waypoint(
        self,
        node: OrderNode,
        edge: OrderEdge | None,
        limits: Edge,
        course_rad: float | None,
        facing_rad: float,
    ) -> Waypoint:
        position = _position(node)
        deviation_m = position.allowed_deviation_xy
        if deviation_m is None:
            deviation_m = self._profile.deviation_m
        # At the first node the heading is a measured one, and no better than the last arrival.
        least_rad = _SAME_ANGLE_RAD if edge else self._tolerance_rad
        slack_rad = max(abs(position.allowed_deviation_theta or 0), least_rad)
        heading_deg = None
        if position.theta is not None and _between(position.theta, facing_rad) > slack_rad:
            facing_rad = position.theta
            heading_deg = math.degrees(math.remainder(position.theta, math.tau))
        target = Node(
            position.x,
            position.y,
            node.node_id,
            heading_deg=heading_deg,
            edge=limits,
            tolerance_m=min(deviation_m, 10) if deviation_m > self.tolerance_m else None,
        )
        return Waypoint(
            node, edge, position, target, deviation_m, slack_rad, course_rad, facing_rad
        )

    def _clearance_m(self, edge: OrderEdge) -> float | None:
        if edge.corridor is None:
            return None
        width_m = min(edge.corridor.left_width, edge.corridor.right_width, 50)
        if edge.corridor.corridor_ref_point == "CONTOUR":
            return width_m
        # A side of no width keeps the robot on the edge, as exactly as it can follow one.
        return max(width_m, self._settings.corner.margin_m + _NO_LENGTH_M) + self._half_width_m

    def _check_fields(self, edge: OrderEdge) -> None:
        height_m = self._profile.height_m
        if edge.corridor and edge.corridor.release_required:
            cause = "releaseRequired: the vehicle does not ask for the release of a corridor"
        elif edge.direction:
            cause = "direction: the vehicle is not line-guided"
        elif (edge.min_height or 0) > 0:
            cause = "minHeight: the vehicle does not control its load handling device's height"
        elif edge.max_height is not None and height_m is None:
            cause = "maxHeight: the vehicle has not been told its height"
        elif edge.max_height is not None and height_m and edge.max_height < height_m:
            cause = f"maxHeight: the vehicle is {height_m:g} m high"
        elif edge.max_rotation_speed is not None and edge.max_rotation_speed < _SLOWEST_RAD_S:
            cause = f"maxRotationSpeed: the least is {_SLOWEST_RAD_S:g}"
        elif edge.max_speed is not None and edge.max_speed < 0.001:
            cause = "maxSpeed: the least is 0.001"
        else:
            return
        raise Unsupported(cause, edgeId=edge.edge_id, field=cause.partition(":")[0])


def _chord_reach(turn_rad: float) -> float:
    """How far from its node the board's widest chord passes, for each metre of radius."""
    cut = -math.tan(turn_rad / 2)
    lead = cmath.rect(chord.lead_um(MICRO, LONGEST_EDGE_UM) / MICRO, turn_rad)
    return off_m(0, cut, lead)


def _position(node: OrderNode) -> Position:
    if node.node_position is None:
        raise BadOrder(
            "nodePosition: every node needs one", Malformed.kind_in_3, nodeId=node.node_id
        )
    return node.node_position


def _shape(edge: OrderEdge, start: complex, end: complex) -> tuple[Curve | None, list[complex]]:
    """The edge's curve, if it has one, and points along it. An edge of no length has no points."""
    line = [start, end]
    if edge.trajectory is not None:
        try:
            curve = Curve.from_trajectory(edge.trajectory)
            traced = trace(curve, start, end).tolist()
        except TrundleError as cause:
            raise Malformed(f"trajectory: {cause}", edgeId=edge.edge_id) from None
        if len(traced) > 2:
            return curve, traced
    has_length = abs(end - start) > _NO_LENGTH_M
    return None, line if has_length else []


def _is_reversed(edge: OrderEdge, line: list[complex]) -> bool:
    if edge.orientation is None:
        return False
    courses_rad = [0.0]
    if edge.orientation_type == "GLOBAL":
        courses_rad = [cmath.phase(end - start) for start, end in pairwise(line)]
    errors_rad = [_between(edge.orientation, course_rad) for course_rad in courses_rad]
    if max(errors_rad) > _SAME_ANGLE_RAD and min(errors_rad) < math.pi - _SAME_ANGLE_RAD:
        raise Unsupported(
            "orientation: a differential drive faces along the edge or against it",
            edgeId=edge.edge_id,
            field="orientation",
        )
    return errors_rad[0] > math.pi / 2


def _between(one_rad: float, other_rad: float) -> float:
    return abs(math.remainder(one_rad - other_rad, math.tau))
