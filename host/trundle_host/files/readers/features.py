"""One GeoJSON feature's keys, gathered from wherever Nav2 and GIS programs put them."""

from collections.abc import Collection
from typing import Any

from trundle_host.common.keys import key_name
from trundle_host.common.text import number
from trundle_host.errors import TrundleError
from trundle_host.files.readers.json_text import parse_embedded
from trundle_host.files.readers.nodes import node_id

NESTS = ("metadata", "edge")
_ENVELOPE = ("type", "id", "properties", "geometry", "bbox")
_ALIASES = {"start_id": "startid", "end_id": "endid"}
_USUAL = {*_ENVELOPE, *NESTS, "coordinates", "frame", "startid", "endid", "cost", "overridable"}


class Feature:
    """One feature. `keys` holds its properties, and also those nested in `metadata` and `edge`."""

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
        """The number under a key, or zero if the key is left out."""
        value = self.keys.get(key)
        try:
            return number(str(value)) if value else 0.0
        except ValueError as error:
            raise self.error(f"{key}: {error}") from None

    def id(self, key: str) -> str:
        """The id under a key, or nothing if the key is left out."""
        value = self.keys.get(key)
        try:
            return "" if value is None else node_id(value)
        except ValueError as error:
            raise self.error(f"{key}: {error}") from None

    def operations(self) -> list[str]:
        """What Nav2 would do here, such as open a door."""
        given = self.keys.get("operations")
        if given is None:
            return []
        given = parse_embedded(given) or given if isinstance(given, str) else given
        if isinstance(given, dict):
            return [str(folded(each).get("type", name)) for name, each in given.items()]
        if not isinstance(given, list):
            given = [given] if given else []
        return [str(folded(each).get("type", each)) for each in given]

    def ignored(self, used: Collection[str]) -> list[str]:
        """Each key that has no effect, for a message."""
        unused = [key for key in self.keys if key not in used]
        return unused + [key for key in self._outer if key not in _ENVELOPE] + self._overruled

    def _gather(self, keys: dict[str, Any], within: str) -> None:
        nests = {}
        for key, value in keys.items():
            if key in NESTS and within.count(".") < len(NESTS):
                inner = parse_embedded(value) if isinstance(value, str) else value
                if isinstance(inner, dict):
                    nests[key] = folded(inner)
                    continue
            if value is None or value == "":
                continue
            key = _ALIASES.get(key, key)
            if key not in self.keys:
                self.keys[key] = value
            elif self.keys[key] != value:
                self._overruled.append(within + key)
        for key, inner in nests.items():
            self._gather(inner, f"{within}{key}.")


def folded(value: Any) -> dict[str, Any]:
    """A dict with each key in its standard spelling. The result may be `value` itself."""
    if not isinstance(value, dict):
        return {}
    if _USUAL.issuperset(value):
        return value
    return {key_name(key): item for key, item in value.items()}
