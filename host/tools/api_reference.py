"""Writes docs/api.md from the docstrings of the public Python API. `make generate` runs it."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from itertools import groupby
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

`make generate` writes this page from the docstrings. Python's `help`, as in `help(Robot.follow)`,
describes every argument and field. Units are SI unless a name says otherwise.
"""
_FIRST = ("connect", "Robot", "State", "read_layout")
# These are listed with all their arguments or fields, because no other page describes them.
_IN_FULL = ("connect", "State", "smooth", "PoseHistory")
# Few programs need these members, so the page only names them.
_RARE = re.compile(
    r"\.(require_\w+|check_parent|begin|query|host_s|board_us|runtime|(default_)?config|origin_m"
    r"|all_knots|is_added|is_plain|has_work|stops|lines|outline|moving)$|Segment\."
)
_INTERNAL = ("of", "from_event", "crossing", "turn_to_face")
_PROPERTY = (property, cached_property)
# In a docstring, an argument's line is its names, two spaces and what it means.
_ARGUMENT = re.compile(r"^(\w+(?:, \w+)*) {2,}(\S.*(?:\n {2,}\S.*)*)", re.MULTILINE)
_FIELD = re.compile(r"^    (\w+): [^=#\n]+?(?: = [^#\n]+?)?(?:  # (.*))?$", re.MULTILINE)


def members(module: str) -> Iterator[tuple[str, Any]]:
    """Each public class and function, and each class's public methods and properties."""
    loaded = import_module(module)
    names = PUBLIC[module].split() or loaded.__all__
    for name in dict.fromkeys([*(each for each in _FIRST if each in names), *names]):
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
        for owner, found in groupby(members(module), lambda each: each[0].partition(".")[0]):
            parts.append(_section(owner, list(found)))
    return re.sub(r"\n+(?=#)", "\n\n", "\n".join(parts)) + "\n"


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


def _section(owner: str, found: list[tuple[str, Any]]) -> str:
    """A function, or a class with its members below it."""
    rare = [f"`{name.partition('.')[2]}`" for name, _ in found if _RARE.search(name)]
    head, *rest = [_entry(name, thing) for name, thing in found if not _RARE.search(name)]
    details = _details(found[0][1])
    if owner in _IN_FULL:
        rest = [f"`{key}`{': ' * bool(note)}{note}" for key, note in details] + rest
    elif details and not arguments(found[0][1]):
        head += " Fields: " + ", ".join(f"`{key}`" for key, _ in details) + "."
    rest += [f"Also {', '.join(rare)}."] * bool(rare)
    return "\n  - ".join([f"- {head}", *rest])


def _entry(name: str, thing: Any) -> str:
    """The signature, and the first paragraph of the docstring."""
    name = name.rpartition(".")[2]
    bare = [each.replace(annotation=each.empty) for each in arguments(thing)]
    if bare or (inspect.isroutine(thing) and not isinstance(thing, _PROPERTY)):
        name += re.sub(r"=(Edge|Pose)\(.*?\)", r"=\1()", str(inspect.Signature(bare)))
    return f"`{name}`: " + " ".join(description(thing).partition("\n\n")[0].split())


def _details(thing: Any) -> list[tuple[str, str]]:
    """Its arguments or its fields, each with its meaning."""
    rows = _ARGUMENT.findall(description(thing))
    if inspect.isclass(thing) and not rows:
        rows = _FIELD.findall(inspect.getsource(thing).split("    def ")[0])
    return [(key, " ".join(note.split())) for key, note in rows]


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
