"""Between a node's keys, in SI units, and the words of its NODE command.

The host and a program on the board both use it. It allocates, so the tick never does.
"""

import math

from trundle import codes, layouts
from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING
from trundle.fixed import MICRO
from trundle.generated.node_keys import KEYS, REQUIRED_WORDS, WORDS

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def encode(index: int, x_um: int, y_um: int, keys: "Mapping[str, Any]", more: bool) -> "list[int]":
    """The command, from its code on. Raises `ValueError` with the key that is out of range."""
    words = {"index": index, "x_um": x_um, "y_um": y_um, "flags": codes.NODE_MORE * more}
    for key, kind, carrier, allowed in KEYS:
        value = keys.get(key)
        if value is None:
            continue
        if kind == layouts.FLAG:
            words["flags"] |= carrier * (bool(value) != allowed)
            continue
        parts = value if kind == layouts.ROOM else (value,)
        for at, name in enumerate(carrier.split()):
            words[name] = _word(key.split(".")[-1], kind, parts[at], allowed)
    command = [words.get(name, UNSET) for name in WORDS.split()]
    # A dense route streams faster in short frames.
    while len(command) > REQUIRED_WORDS and command[-1] == UNSET:
        command.pop()
    command.insert(0, codes.NODE)
    return command


def decode(words: "Mapping[str, int]") -> "dict[str, Any]":
    """The keys that a command states, from its words by name."""
    keys: dict[str, Any] = {}
    for key, kind, carrier, allowed in KEYS:
        if kind == layouts.FLAG:
            keys[key] = bool(words["flags"] & carrier) != allowed
            continue
        parts = [words.get(name, UNSET) for name in carrier.split()]
        if UNSET not in parts:
            values = [_value(kind, part, allowed) for part in parts]
            keys[key] = values if kind == layouts.ROOM else values[0]
    return keys


def urad(degrees: float) -> int:
    """A heading, within half a turn of zero."""
    radians = math.radians(degrees)
    return round((radians - 2 * math.pi * round(radians / (2 * math.pi))) * MICRO)


def _word(name: str, kind: int, value: "Any", allowed: "Any") -> int:
    if kind == layouts.CHOICE:
        if value not in allowed:
            raise ValueError(name + " must be " + ", ".join(allowed[:-1]) + " or " + allowed[-1])
        return int(allowed.index(value))
    if kind == layouts.DEGREES:
        if not math.isfinite(value):
            raise ValueError(name + " is not a number")
        return urad(value)
    least, most = allowed
    if not value >= least:
        raise ValueError(f"{name} must be at least {least:g}, not {value:g}")
    if value > most and kind not in (layouts.LIMIT, layouts.ROOM):
        raise ValueError(f"{name} must be at most {most:g}, not {value:g}")
    value = min(value, most)
    if kind == layouts.SECONDS:
        return math.ceil(float(value) * 1000) or UNSET
    return round(float(value) * MICRO)


def _value(kind: int, word: int, allowed: "Any") -> "Any":
    if kind == layouts.CHOICE:
        return allowed[word] if 0 <= word < len(allowed) else None
    if kind == layouts.DEGREES:
        return math.degrees(word / MICRO)
    return word / (1000 if kind == layouts.SECONDS else MICRO)
