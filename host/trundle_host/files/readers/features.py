"""One GeoJSON feature's keys, gathered from wherever Nav2 and GIS programs put them."""

from collections.abc import Collection, Iterator
from typing import Any

from trundle_host.common.keys import key_name
from trundle_host.common.text import number
from trundle_host.errors import TrundleError
from trundle_host.files.readers.json_text import parse_embedded

_NESTS = ("metadata", "edge")
_ENVELOPE = ("type", "id", "properties", "geometry", "bbox")
_ALIASES = {"start_id": "startid", "end_id": "endid"}


class Feature:
    """`keys` are its properties, with those inside `metadata` and `edge` beside them."""

    def __init__(self, value: Any, place: str) -> None:
        self.place = place
        self._outer = folded(value)
        geometry = folded(self._outer.get("geometry"))
        self.kind = str(geometry.get("type")).strip().casefold()
        self.coordinates = geometry.get("coordinates")
        self.keys: dict[str, Any] = {}
        self._overruled: list[str] = []
        self._gather(folded(self._outer.get("properties")), "")
        self.keys.setdefault("id", self._outer.get("id"))

    def error(self, cause: object) -> TrundleError:
        return TrundleError(f"{self.place}: {cause}")

    def number(self, key: str) -> float:
        """Zero where it is left out."""
        try:
            return number(str(self.keys.get(key) or 0))
        except ValueError as error:
            raise self.error(f"{key}: {error}") from None

    def operations(self) -> list[str]:
        """What Nav2 would do here, such as open a door."""
        given = self.keys.get("operations")
        given = parse_embedded(given) or given if isinstance(given, str) else given
        if isinstance(given, dict):
            return [str(folded(each).get("type", name)) for name, each in given.items()]
        each_one = given if isinstance(given, list) else [given] * bool(given)
        return [str(folded(each).get("type", each)) for each in each_one]

    def ignored(self, used: Collection[str]) -> Iterator[str]:
        """Each key that has no effect, for a message."""
        yield from (key for key in self.keys if key not in used)
        yield from (key for key in self._outer if key not in _ENVELOPE)
        yield from self._overruled

    def _gather(self, keys: dict[str, Any], within: str) -> None:
        nests = {}
        for key, value in keys.items():
            inner = parse_embedded(value) if key in _NESTS and isinstance(value, str) else value
            if key in _NESTS and isinstance(inner, dict) and within.count(".") < len(_NESTS):
                nests[key] = folded(inner)
            elif value not in (None, "") and (key := _ALIASES.get(key, key)) not in self.keys:
                self.keys[key] = value
            elif value not in (None, "") and self.keys[key] != value:
                self._overruled.append(within + key)
        for key, inner in nests.items():
            self._gather(inner, f"{within}{key}.")


def folded(value: Any) -> dict[str, Any]:
    return {key_name(key): item for key, item in value.items()} if isinstance(value, dict) else {}
