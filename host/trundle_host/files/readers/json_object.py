"""One JSON object of a layout. Its numbers may be in strings, and its keys in any letter case."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from trundle_host.common.keys import key_name
from trundle_host.common.text import number, quote
from trundle_host.errors import TrundleError
from trundle_host.files.readers.nodes import node_id


@lru_cache(maxsize=1024)
def folded_key(key: str) -> str:
    return key_name(key).replace("_", "")


class JsonObject:
    """Ask for a key in LIF's own spelling. An error names the place in the file."""

    __slots__ = ("_keys", "_name", "_parent", "value")

    def __init__(self, value: Any, name: str, parent: "JsonObject | None" = None) -> None:
        self.value, self._name, self._parent = value, name, parent
        if not isinstance(value, dict):
            raise self.error(f"must hold keys and values, not {quote(value)}")
        self._keys = _spellings(tuple(value))
        if len(self._keys) < len(value):
            raise self.error("has one key twice, in two spellings")

    @property
    def place(self) -> str:
        return f"{self._parent.place}: {self._name}" if self._parent else self._name

    def error(self, cause: object) -> TrundleError:
        return TrundleError(f"{self.place}: {cause}")

    def get(self, key: str) -> Any:
        found = self.value.get(key)
        if found is None:
            found = self.value.get(self._keys.get(folded_key(key)))
        return None if found == "" else found

    def unknown(self, known: frozenset[str]) -> tuple[str, ...]:
        return _unknown(tuple(self.value), known)

    def item(self, key: str) -> "JsonObject":
        return JsonObject(self.get(key) or {}, key, self)

    def items(self, key: str) -> Iterator["JsonObject"]:
        for index, value in enumerate(self.values(key)):
            yield JsonObject(value, f"{key}[{index}]", self)

    def values(self, key: str) -> list[Any]:
        found = self.get(key)
        if not isinstance(found, list | None):
            raise self.error(f"{key}: must be a list")
        return found or []

    def id(self, key: str) -> str:
        if not (name := self.text(key)):
            raise self.error(f"{key}: is missing")
        return name

    def text(self, key: str) -> str:
        found = self.get(key)
        try:
            return "" if found is None else node_id(found)
        except ValueError as error:
            raise self.error(f"{key}: {error}") from None

    def number(self, key: str) -> float | None:
        found = self.get(key)
        try:
            is_plain = found is None or (type(found) is float and math.isfinite(found))
            return found if is_plain else number(str(found))
        except ValueError as error:
            raise self.error(f"{key}: {error}") from None

    def word(self, key: str, words: tuple[str, ...]) -> str:
        """The value in lower case, which must be one of `words`. The first is the default."""
        found = self.get(key)
        word = words[0] if found is None else str(found).strip().casefold()
        if word not in words:
            raise self.error(f"{key}: must be one of {', '.join(words)}, not {quote(found)}")
        return word

    def flag(self, key: str) -> bool:
        """A boolean value, which is True if the key is left out."""
        return self.word(key, ("true", "false")) == "true"


@lru_cache(maxsize=1024)  # A large file has the same few sets of keys a million times.
def _spellings(keys: tuple[str, ...]) -> dict[str, str]:
    return {folded_key(key): key for key in keys}


@lru_cache(maxsize=1024)
def _unknown(keys: tuple[str, ...], known: frozenset[str]) -> tuple[str, ...]:
    spelt = {folded_key(key) for key in known}
    return tuple(key for key in keys if folded_key(key) not in spelt)
