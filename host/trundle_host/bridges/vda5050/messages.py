"""What a master sends: orders and instant actions, checked for form but not yet for sense.

A field that version 3 has renamed is read under both of its names.
"""

import math
import re
from codecs import BOM_UTF8
from collections import Counter
from itertools import pairwise
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic.alias_generators import to_camel
from pydantic_core import from_json

from trundle_host.bridges.vda5050.errors import Malformed
from trundle_host.common.json_type import Json

MOST_BYTES = 1_000_000
MOST_NODES = 1000
MOST_ACTIONS = 100  # on one node or edge, or in one message
LONGEST_ID = 200

Id = Annotated[str, Field(max_length=LONGEST_ID)]
Count = Annotated[int, Field(ge=0, lt=2**32)]
Length = Annotated[float, Field(ge=0)]
# Not every master wraps its angles. One beyond two turns is more likely to be in degrees.
Angle = Annotated[float, Field(ge=-2 * math.tau, le=2 * math.tau)]


def _optional(*names: str) -> Any:
    return Field(None, validation_alias=AliasChoices(*names))


class Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, strict=True, allow_inf_nan=False)


class Parameter(Part):
    key: str
    value: Any


class Action(Part):
    action_id: Id
    # The 2.0 schema of instant actions says `actionName`, against the standard's text.
    action_type: Id = Field(validation_alias=AliasChoices("actionType", "actionName"))
    blocking_type: Literal["NONE", "SOFT", "SINGLE", "HARD"]
    action_parameters: list[Parameter] | None = None
    retriable: bool | None = None

    @property
    def blocks(self) -> bool:
        """Whether the robot must stand while it runs."""
        return self.blocking_type in ("SOFT", "HARD")

    @property
    def runs_alone(self) -> bool:
        return self.blocking_type in ("SINGLE", "HARD")

    @property
    def parameters(self) -> Json:
        return {each.key: each.value for each in self.action_parameters or ()}


class Ellipse(Part):
    a: Length
    b: Length


class Position(Part):
    x: float
    y: float
    map_id: Id = ""  # Some masters leave it empty, and mean the map that the vehicle is on.
    theta: Angle | None = None
    allowed_deviation_xy: Length | None = _optional("allowedDeviationXY", "allowedDeviationXy")
    allowed_deviation_theta: Angle | None = None

    @field_validator("allowed_deviation_xy", mode="before")
    @classmethod
    def _circle_within(cls, value: object) -> object:
        """Version 3 states an ellipse."""
        if isinstance(value, dict):
            ellipse = Ellipse.model_validate(value)
            return min(ellipse.a, ellipse.b)
        return value


class OrderNode(Part):
    node_id: Id
    sequence_id: Count
    released: bool
    node_position: Position | None = None
    actions: list[Action] = Field(max_length=MOST_ACTIONS)


class Corridor(Part):
    left_width: Length
    right_width: Length
    corridor_ref_point: Literal["KINEMATICCENTER", "KINEMATIC_CENTER", "CONTOUR"] | None = (
        _optional("corridorRefPoint", "corridorReferencePoint")
    )
    release_required: bool | None = None


class OrderEdge(Part):
    edge_id: Id
    sequence_id: Count
    released: bool
    start_node_id: Id | None = None
    end_node_id: Id | None = None
    max_speed: float | None = _optional("maxSpeed", "maximumSpeed")
    max_height: float | None = _optional("maxHeight", "maximumMobileRobotHeight")
    min_height: float | None = _optional("minHeight", "minimumLoadHandlingDeviceHeight")
    orientation: Angle | None = None
    orientation_type: Literal["GLOBAL", "TANGENTIAL"] | None = None
    direction: str | None = None
    rotation_allowed: bool | None = None
    # The text of 3.0 has renamed this field, and its schema has not.
    max_rotation_speed: float | None = _optional("maxRotationSpeed", "maximumRotationSpeed")
    length: float | None = None
    trajectory: Json | None = None
    corridor: Corridor | None = None
    actions: list[Action] = Field(max_length=MOST_ACTIONS)


class Header(Part):
    """The standard requires all of it, but real masters leave parts out."""

    header_id: int | None = None
    timestamp: str | None = None
    version: str | None = None
    manufacturer: str | None = None
    serial_number: str | None = None


class Order(Header):
    order_id: Annotated[Id, Field(min_length=1)]
    order_update_id: Count
    zone_set_id: str | None = None
    nodes: list[OrderNode] = Field(min_length=1, max_length=MOST_NODES)
    edges: list[OrderEdge] = Field(max_length=MOST_NODES)


class InstantActions(Header):
    # Masters that grew out of version 1.1 still say `instantActions`.
    actions: list[Action] = Field(
        max_length=MOST_ACTIONS, validation_alias=AliasChoices("actions", "instantActions")
    )


Incoming = TypeVar("Incoming", Order, InstantActions)


def decode(payload: bytes) -> Json:
    if len(payload) > MOST_BYTES:
        raise Malformed(f"the message is longer than {MOST_BYTES} bytes")
    try:
        data = from_json(payload.removeprefix(BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise Malformed(f"the message is not JSON: {error}") from None
    if not isinstance(data, dict):
        raise Malformed("the message is not a JSON object")
    return data


def parse(kind: type[Incoming], data: Json, manufacturer: str, serial: str, major: int) -> Incoming:
    try:
        message = kind.model_validate(data)
    except ValidationError as error:
        raise Malformed(first_cause(error)) from None
    if message.version is not None and not re.match(rf"[vV]?{major}(\.|$)", message.version):
        raise Malformed(f"version: this vehicle speaks version {major}")
    if message.manufacturer not in (None, "", manufacturer):
        raise Malformed(f"manufacturer: this vehicle's is {manufacturer}")
    if message.serial_number not in (None, "", serial):
        raise Malformed(f"serialNumber: this vehicle's is {serial}")
    if isinstance(message, Order):
        _check_graph(message)
    return message


def first_cause(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"


def _check_graph(order: Order) -> None:
    nodes, edges = order.nodes, order.edges
    if len(edges) != len(nodes) - 1:
        raise Malformed(f"{len(nodes)} nodes need {len(nodes) - 1} edges, not {len(edges)}")
    if not nodes[0].released:
        raise Malformed("the first node is not released", nodeId=nodes[0].node_id)
    for edge, (start, end) in zip(edges, pairwise(nodes), strict=True):
        starts_there = edge.start_node_id in (None, start.node_id)
        ends_there = edge.end_node_id in (None, end.node_id)
        if not (starts_there and ends_there):
            cause = f"the edge must lead from {start.node_id} to {end.node_id}"
        elif not start.sequence_id + 1 == edge.sequence_id == end.sequence_id - 1:
            cause = "sequenceId must rise by one from node to edge to node"
        elif edge.released != end.released or (edge.released and not start.released):
            cause = "an edge is released with its end node, and nothing after the horizon begins"
        else:
            continue
        raise Malformed(cause, edgeId=edge.edge_id)
    lists = [node.actions for node in nodes] + [edge.actions for edge in edges]
    for action_id, uses in Counter(each.action_id for actions in lists for each in actions).items():
        if uses > 1:
            raise Malformed(f"{uses} actions have the actionId {action_id}")
