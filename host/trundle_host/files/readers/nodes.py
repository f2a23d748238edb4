"""The keys of a node and of an edge, the same in every route format."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    WrapValidator,
    create_model,
)

from trundle import layouts
from trundle_host.common.keys import Flag, Model, Number, Word, checked
from trundle_host.common.text import quote
from trundle_host.errors import TrundleError
from trundle_host.model.curve import FARTHEST_M, Curve
from trundle_host.model.route import Edge, Node
from trundle_host.settings.sections import Radius

MOST_NODES = 200_000
MOST_EDGES = 800_000
_LONGEST_ID = 200
_PLAIN_EDGE = Edge()
_PLACE_KEYS = {"x", "y", "id"}


def node_id(value: object) -> str:
    """Ids are text, and 7, 7.0 and "7" are one id."""
    if type(value) is int and value.bit_length() < 64:  # as nearly all the ids of a large graph are
        return str(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"must be a name or a number, not {quote(value)}")
    if len(str(value)) > _LONGEST_ID:
        raise ValueError(f"is longer than the limit of {_LONGEST_ID} characters")
    return str(value).strip().encode(errors="replace").decode()


def _or_zero(value: object, in_range: Callable[[object], float]) -> float:
    """Allow a radius of zero, which is a stop, beside those in the usual range."""
    return 0.0 if _NUMBER.validate_python(value) == 0 else in_range(value)


_NUMBER: TypeAdapter[float] = TypeAdapter(Number, config=ConfigDict(defer_build=True))
Coordinate = Annotated[Number, Field(ge=-FARTHEST_M, le=FARTHEST_M)]


def _keys_of(owner: str) -> type[Model]:
    """A model of the keys in `layouts.NODE_KEYS`. `owner` is "edge", or "" for the node's own."""
    fields: dict[str, Any] = {}
    for key, kind, _, allowed, _ in layouts.NODE_KEYS:
        prefix, _, name = key.rpartition(".")
        if prefix != owner or kind == layouts.ROOM:  # only a map gives the room
            continue
        if kind == layouts.FLAG:
            fields[name] = Flag, allowed
        elif kind == layouts.CHOICE:
            fields[name] = Annotated[Literal[allowed], Word] | None, None
        else:
            fields[name] = Annotated[Number, Field(ge=allowed[0], le=allowed[1])] | None, None
    return create_model(f"{owner}_keys", __base__=Model, **fields)


def _curve(value: object) -> Curve:
    try:
        return Curve.from_trajectory(value)
    except TrundleError as error:
        raise ValueError(str(error)) from None


class EdgeKeys(_keys_of("edge")):  # type: ignore[misc]
    curve: Annotated[Curve | None, PlainValidator(_curve)] = None

    @classmethod
    def hint(cls, key: str) -> str:
        return "; it belongs to the node" if key in NodeKeys.model_fields else super().hint(key)


class NodeKeys(_keys_of("")):  # type: ignore[misc]
    id: Annotated[str, BeforeValidator(node_id)] = ""
    x: Coordinate
    y: Coordinate
    radius_m: Annotated[Radius, WrapValidator(_or_zero)] | None = None
    edge: EdgeKeys | None = None

    @classmethod
    def hint(cls, key: str) -> str:
        return '; it belongs inside "edge"' if key in EdgeKeys.model_fields else super().hint(key)


def make_node(keys: Any, place: str, default_id: str) -> Node:
    if type(keys) is dict and keys.keys() == _PLACE_KEYS and _is_place(keys["x"], keys["y"]):
        with suppress(ValueError):  # Nearly all the nodes of a large layout are only this.
            return Node(float(keys["x"]), float(keys["y"]), node_id(keys["id"]) or default_id)
    node = checked(NodeKeys, keys, place)
    edge = Edge(**vars(node.edge)) if node.edge else _PLAIN_EDGE
    fields: dict[str, Any] = vars(node) | {"id": node.id or default_id, "edge": edge}
    return Node(**fields)


def _is_place(*parts: Any) -> bool:
    return all(type(part) in (int, float) and abs(part) <= FARTHEST_M for part in parts)


def make_edge(keys: Any, place: str) -> Edge:
    return Edge(**vars(checked(EdgeKeys, keys, place)))
