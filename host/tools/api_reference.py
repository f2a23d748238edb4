"""Writes docs/api.md from the docstrings of the public Python API. `make generate` runs it."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from typing import Any

from trundle_host.settings.sources import firmware_dir

PAGE = firmware_dir().parent / "docs" / "api.md"

# By module: its names, or none for all of its `__all__`.
PUBLIC = {
    "trundle_host.client": "",
    "trundle_host.settings": "load_settings",
    "trundle_host.files.readers.routes": "read_route",
    "trundle_host.layouts": "",
    "trundle_host.files.readers.maps": "read_map",
    "trundle_host.log": "open_log",
    "trundle_host.sim.rigid": "make_plant",
    "trundle.corners": "smooth Path PathPoint Corner Segment",
    "trundle.poses": "PoseHistory",
    "trundle.poses.frames": "Frames",
    "trundle.poses.lookup": "Lookup Velocity",
    "trundle.program": "Program",
}

_HEAD = """# Python API

This page is made from the docstrings by `make generate`. The guides are [the client](client.md),
[routes](routes.md), [the libraries](guide-libraries.md),
[frames](frames.md) and [a program on the board](program.md).
"""
_INTERNAL = ("of", "from_event", "crossing", "turn_to_face")
_PROPERTY = (property, cached_property)
# In a docstring, an argument's line is its names, two spaces and what it means.
_ARGUMENT = re.compile(r"^(\w+(?:, \w+)*) {2,}(\S.*(?:\n {2,}\S.*)*)", re.MULTILINE)
_FIELD = re.compile(r"^    (\w+): ([^=#\n]+?)(?: = [^#\n]+?)?(?:  # (.*))?$", re.MULTILINE)


def members(module: str) -> Iterator[tuple[str, Any]]:
    """Each public class and function, and each class's public methods and properties."""
    loaded = import_module(module)
    for name in PUBLIC[module].split() or loaded.__all__:
        thing = getattr(loaded, name)
        if not (inspect.isclass(thing) or inspect.isfunction(thing)):
            continue
        yield name, thing
        bases = thing.__mro__ if inspect.isclass(thing) else ()
        ours = [vars(base) for base in bases if base.__module__.startswith("trundle")]
        for key, member in {key: each[key] for each in ours for key in each}.items():
            if not key.startswith("_") and key not in _INTERNAL and _is_code(member):
                yield f"{name}.{key}", getattr(thing, key)


def arguments(thing: Any) -> list[inspect.Parameter]:
    """Those that a caller gives. A class that only Trundle makes has none."""
    if isinstance(thing, _PROPERTY) or (inspect.isclass(thing) and not _is_made_by_users(thing)):
        return []
    return [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]


def page() -> str:
    parts = [_HEAD]
    for module in PUBLIC:
        parts.append(f"## {module}\n")
        parts += [_entry(name, thing) for name, thing in members(module)]
    return "\n".join(parts)


def _is_code(member: Any) -> bool:
    return inspect.isfunction(member) or isinstance(member, (*_PROPERTY, classmethod, staticmethod))


def _is_made_by_users(cls: type) -> bool:
    return cls.__name__ in ("Edge", "Frames", "Node", "Pose", "PoseHistory", "Program")


def description(thing: Any) -> str:
    texts = [thing.__doc__]
    if inspect.isclass(thing):
        if (thing.__doc__ or "").startswith(f"{thing.__name__}("):
            texts = []  # a dataclass without a docstring is given its signature as one
        if arguments(thing) and "__init__" in vars(thing):
            texts.append(thing.__init__.__doc__)
    return "\n\n".join(inspect.cleandoc(text) for text in texts if text)


def _entry(name: str, thing: Any) -> str:
    bare = [each.replace(annotation=each.empty) for each in arguments(thing)]
    if bare or (inspect.isroutine(thing) and not isinstance(thing, _PROPERTY)):
        name += re.sub(r"=Edge\(.*?\)", "=Edge()", str(inspect.Signature(bare)))
    text = description(thing)
    text = _ARGUMENT.sub(lambda row: f"- `{row[1]}`: {' '.join(row[2].split())}", text)
    if inspect.isclass(thing) and not bare:
        text += "\n"
        for key, kind, note in _FIELD.findall(inspect.getsource(thing).split("    def ")[0]):
            text += f"\n- `{key}: {kind}`{': ' * bool(note)}{note}"
    level = "####" if "." in name.partition("(")[0] else "###"
    return f"{level} `{name}`\n\n{text.strip()}\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
