"""All of a core's state as plain data, so that a replay can start in the middle of a run.

The state is a JSON list of the core's objects, each with its type and its contents. A value is a
number, a boolean, a text, null, or `[place]` for the object at that place in the list. Nothing is
unpickled, and only the types that a fresh core consists of can be made.
"""

import base64
import json
import zlib
from array import array
from collections.abc import Mapping
from typing import Any

from trundle import codes
from trundle.config import Config
from trundle.core import Core

VERSION = 1

_LARGEST_BYTES = 64 << 20
_PLAIN = (int, str, type(None))


def checkpoint_of(core: Core) -> dict[str, Any]:
    """The core's state. It is compressed, since a reader of a folder holds one for each file."""
    objects = _objects_of(core)
    places = {id(each): place for place, each in enumerate(objects)}

    def stored(value: object) -> object:
        return value if isinstance(value, _PLAIN) else [places[id(value)]]

    def contents(each: Any) -> object:
        if isinstance(each, array | bytearray | list):
            return [stored(value) for value in each]
        return {name: stored(value) for name, value in vars(each).items()}

    text = json.dumps([(_type_name(each), contents(each)) for each in objects])
    return {"version": VERSION, "state": base64.b64encode(zlib.compress(text.encode())).decode()}


def core_from(checkpoint: Mapping[str, Any], config: Config) -> Core:
    """Rebuild a core.

    The checkpoint must be of this version and this core revision. Damaged data may raise any
    exception.
    """
    packed = base64.b64decode(checkpoint["state"])
    rows = json.loads(zlib.decompressobj().decompress(packed, _LARGEST_BYTES))
    fresh = Core(config, codes.MODE_DRIVE, 0, 0, 0, 0)
    examples = {_type_name(each): each for each in _objects_of(fresh)}
    objects = [_empty_like(examples[name]) for name, _ in rows]

    def restored(value: Any) -> object:
        return objects[value[0]] if isinstance(value, list) else value

    for each, (_, contents) in zip(objects, rows, strict=True):
        if isinstance(each, array | bytearray | list):
            each.extend(restored(value) for value in contents)  # type: ignore[misc]
        else:
            vars(each).update({name: restored(value) for name, value in contents.items()})
    core: Core = objects[0]
    return core


def _objects_of(core: Core) -> list[Any]:
    """The core itself, and then each object that it can reach, once."""
    objects: list[Any] = [core]
    seen = {id(core)}
    for each in objects:  # It grows meanwhile.
        if isinstance(each, array | bytearray):
            continue
        for value in each if isinstance(each, list) else vars(each).values():
            if not isinstance(value, _PLAIN) and id(value) not in seen:
                seen.add(id(value))
                objects.append(value)
    return objects


def _type_name(each: object) -> str:
    if isinstance(each, array):
        return f"array.{each.typecode}"
    return f"{type(each).__module__}.{type(each).__name__}"


def _empty_like(example: Any) -> Any:
    kind: Any = type(example)
    return array(example.typecode) if isinstance(example, array) else kind.__new__(kind)
