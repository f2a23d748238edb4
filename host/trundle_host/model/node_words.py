"""Decodes the words of a NODE command into a node on the map."""

from collections.abc import Mapping
from typing import Any

from trundle import node_codec
from trundle_host.model.corner_room import CornerRoom
from trundle_host.model.route import Edge, Node, Point


def place_of(words: Mapping[str, int], origin_m: Point) -> Point:
    return round(words["x_um"] / 1e6 + origin_m[0], 6), round(words["y_um"] / 1e6 + origin_m[1], 6)


def node_of(words: Mapping[str, int], origin_m: Point, name: str = "") -> Node:
    keys: dict[str, dict[str, Any]] = {"": {}, "edge": {}}
    for key, value in node_codec.decode(words).items():
        owner, _, field = key.rpartition(".")
        keys[owner][field] = CornerRoom(*value) if isinstance(value, list) else value
    return Node(*place_of(words, origin_m), name, edge=Edge(**keys["edge"]), **keys[""])
