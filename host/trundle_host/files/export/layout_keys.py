"""What writing a layout as LIF and as GeoJSON share."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any

from trundle_host.common.json_type import Json
from trundle_host.model.layout import LayoutEdge


def stated(value: Any, *without: str) -> Json:
    """The fields of a dataclass that are not at their defaults."""
    pairs = ((field, getattr(value, field.name)) for field in fields(value))
    return {f.name: item for f, item in pairs if item != f.default and f.name not in without}


def present(**keys: Any) -> Json:
    """The keys whose values are not empty."""
    return {key: value for key, value in keys.items() if value not in (None, "", [], {})}


def changed(old: Json, new: Json) -> list[str]:
    return [key for key in old | new if old.get(key) != new.get(key)]


def patch(target: Json, old: Json, new: Json, fold: Callable[[str], str]) -> None:
    """Make in `target` the changes that lead from `old` to `new`, however it spells those keys."""
    for key in changed(old, new):
        spellings = [each for each in target if fold(each) == fold(key)]
        inner = target[spellings[0]] if spellings else None
        if isinstance(inner, dict) and key in new and isinstance(old.get(key), dict):
            patch(inner, old[key], new[key], fold)
            continue
        for each in spellings:
            del target[each]
        if key in new:
            target[key] = new[key]


def by_source(
    edges: Iterable[LayoutEdge], old: Iterable[LayoutEdge]
) -> tuple[dict[int | None, LayoutEdge], list[LayoutEdge]]:
    """Split edges into those from the file, by their index there, and new ones.

    A copy of an edge counts as new.
    """
    known = {edge.source_index for edge in old}
    kept: dict[int | None, LayoutEdge] = {}
    added = []
    for edge in edges:
        if edge.source_index in known and edge.source_index not in kept:
            kept[edge.source_index] = edge
        else:
            added.append(edge)
    return kept, added
