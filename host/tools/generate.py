"""Writes all that follows from the tables of settings and of the wire. `make generate` runs it.

The board gets plain code, as it has neither the memory for the tables nor the time to read them.
"""

import inspect
import json
import re
import struct
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from tools.mip import packages
from trundle import codes, layouts
from trundle_host.settings import Settings
from trundle_host.settings.conversion import CORE_ROWS, ROWS, Row, to_words
from trundle_host.settings.sources import firmware_dir

_NOTICE = "Written by `make generate` from {}. Do not edit."
_LAYOUTS = "layouts.py"


def generated(root: Path) -> dict[Path, str]:
    """The text that each generated file should have, by its path."""
    folder = root / "firmware/trundle/generated"
    return {
        folder / "settings.py": _settings(),
        folder / "commands.py": _commands(),
        folder / "events.py": _events(),
        folder / "node_keys.py": _node_keys(),
        folder / "names.py": _names(),
        root / "host/trundle_host/model/node_fields.py": _node_fields(),
        root / "firmware/trundle/link/packing.py": _records(),
        root / "docs/settings.md": _reference((root / "docs/settings.md").read_text("utf-8")),
        root / "docs/protocol.md": _word_list((root / "docs/protocol.md").read_text("utf-8")),
        **packages(root),
    }


def _module(about: str, table: str, *parts: str) -> str:
    return f'"""{about}\n\n{_NOTICE.format(table)}\n"""\n\n# fmt: off\n' + "\n".join(parts) + "\n"


def _wrapped(items: Iterable[object], indent: int = 4) -> str:
    text = " ".join(f"{item},".replace(" ", "\0") for item in items)
    lines = textwrap.wrap(text, 100 - indent, break_on_hyphens=False)
    return "\n".join(" " * indent + line.replace("\0", " ") for line in lines)


def _text(words: str) -> str:
    """One string, which costs a board far less RAM than one for each word."""
    return "(\n" + "\n".join(f'    "{line} "' for line in textwrap.wrap(words, 92))[:-2] + '"\n)'


def _settings() -> str:
    if [row.slot.index for row in CORE_ROWS] != list(range(len(CORE_ROWS))):
        raise ValueError("the settings' slots must run from 0, with none twice and none left out")
    names = [row.slot.name for row in CORE_ROWS]
    least, most = zip(*(row.bounds() for row in CORE_ROWS), strict=True)
    defaults = to_words({row.name: row.default for row in ROWS})
    optional = [
        row.slot.index for row in CORE_ROWS if row.declared.unset and not row.declared.follows
    ]
    return _module(
        "The core's settings, in their order on the wire.",
        "the host's settings/sections.py",
        f"FIELDS = {_text(' '.join(names))}",
        f"DEFAULTS = (\n{_wrapped(defaults)}\n)",
        f"LEAST = (\n{_wrapped(least)}\n)",
        f"MOST = (\n{_wrapped(most)}\n)",
        f"OPTIONAL = (  # the positions of those that may be UNSET\n{_wrapped(optional)}\n)",
        "\n\nclass Fields:",
        *(f"    {row.slot.name}: int  # {row.name}" for row in CORE_ROWS),
    )


def _commands() -> str:
    by_code = range(max(layouts.COMMANDS) + 1)
    least = [1 + layouts.REQUIRED_COMMAND_WORDS.get(code, -1) for code in by_code]
    most = [1 + len(layouts.COMMANDS[c].split()) if c in layouts.COMMANDS else 0 for c in by_code]
    most[codes.BEGIN] = least[codes.BEGIN] = 0
    return _module(
        "By code, how many words a command has with the code itself. BEGIN is the loop's to apply.",
        _LAYOUTS,
        f"LEAST_WORDS = bytes((\n{_wrapped(least)}\n))",
        f"MOST_WORDS = bytes((\n{_wrapped(most)}\n))",
    )


def _events() -> str:
    def functions() -> Iterator[str]:
        for code, name in sorted(layouts.names("EVENT_").items()):
            words = layouts.EVENTS[code].split()
            required = layouts.REQUIRED_EVENT_WORDS[code]
            arguments = [f"{w}: int" + " = UNSET" * (i >= required) for i, w in enumerate(words)]
            yield f"\n\ndef {name}(\n" + _wrapped(['outbox: "Outbox"', *arguments])
            yield ") -> None:\n    pack_into("
            head = [f'"<{len(words)}i"', "outbox.data", f"outbox.add({code}, {len(words)})"]
            yield _wrapped([*head, *words], 8) + "\n    )"

    body = "\n".join(functions())
    return _module(
        "A function for each event, which puts it into the outbox.",
        _LAYOUTS,
        "from struct import pack_into\n",
        "from trundle.codes import UNSET\n" * ("UNSET" in body)
        + "from trundle.compat import TYPE_CHECKING\n",
        "if TYPE_CHECKING:\n    from trundle.outbox import Outbox",
        body,
    )


def _node_keys() -> str:
    rows = "".join(f"    {row[:4]!r},\n" for row in layouts.NODE_KEYS).replace("'", '"')
    return _module(
        "`layouts.NODE_KEYS` without the meanings, and the words of a NODE command.",
        _LAYOUTS,
        "from trundle.compat import TYPE_CHECKING, const\n",
        "if TYPE_CHECKING:\n    from typing import Any\n",
        f'KEYS: "tuple[tuple[str, int, Any, Any], ...]" = (\n{rows})',
        f"WORDS = {_text(layouts.COMMANDS[codes.NODE])}",
        f"REQUIRED_WORDS = const({layouts.REQUIRED_COMMAND_WORDS[codes.NODE]})",
    )


def _names() -> str:
    def in_order(prefix: str, numbers: Iterable[int]) -> list[str]:
        return [layouts.names(prefix).get(number, "-") for number in numbers]

    states = in_order("STATE_", range(max(layouts.names("STATE_")) + 1))
    faults = in_order(
        "FAULT_", (1 << at for at in range(max(layouts.names("FAULT_")).bit_length()))
    )
    refusals = in_order("REFUSED_", range(max(layouts.names("REFUSED_")) + 1))
    return _module(
        "The names of the states and the refusals by their codes, and of the faults by their bits.",
        "codes.py",
        f"STATES = (\n{_wrapped(map(json.dumps, states))}\n)",
        f"FAULTS = {_text(' '.join(faults))}",
        f"REFUSALS = {_text(' '.join(refusals))}",
    )


def _node_fields() -> str:
    fields: dict[str, list[tuple[str, str, str]]] = {"edge": [], "": []}
    for key, kind, _, allowed, meaning in layouts.NODE_KEYS:
        owner, _, name = key.rpartition(".")
        if owner and not fields[owner]:
            fields[""].append((owner, "Edge = Edge()", "the edge that arrives here"))
        declared = {
            layouts.FLAG: f"bool = {allowed}",
            layouts.CHOICE: f"Literal{json.dumps(allowed)} | None = None",
            layouts.ROOM: "CornerRoom | None = None",
        }
        fields[owner].append((name, declared.get(kind, "float | None = None"), meaning))
    # The host turns a curve into corners, so the board's table of keys has no row for it.
    fields["edge"].append(("curve", "Curve | None = None", "its shape, if it is not straight"))

    def dataclass(name: str, about: str, rows: list[tuple[str, str, str]]) -> str:
        meanings = "".join(f"    {key:15}{meaning}\n" for key, _, meaning in rows)
        about += " What is None comes from the robot's settings."
        head = f'\n\n@dataclass(frozen=True)\nclass {name}:\n    """{about}\n\n{meanings}    """\n'
        return head + "".join(f"\n    {key}: {declared}" for key, declared, _ in rows)

    place = [(axis, "float", "in metres, on the map") for axis in "xy"]
    place.append(("id", 'str = ""', "its name in events and messages"))
    return _module(
        "The keys of a node and of an edge, as fields.",
        _LAYOUTS,
        "from dataclasses import dataclass\nfrom typing import Literal\n",
        "from trundle_host.model.corner_room import CornerRoom",
        "from trundle_host.model.curve import Curve",
        dataclass("Edge", "The edge that arrives at a node.", fields["edge"]),
        dataclass("NodeFields", "A point on a route.", place + fields[""]),
    )


def _records() -> str:
    sources = {layouts.HEAD: "", layouts.INPUT: "state.", layouts.LOOP: "state."}
    fields = [sources.get(source, "core.") + name for name, _, source in layouts.TICK]
    fields[fields.index("core.faults")] = "core.faults & FIRST_FAULTS"
    fields[fields.index("core.more_faults")] = "core.faults >> SHIFT_MORE_FAULTS"
    head = [f"{name}: int" for name, _, source in layouts.TICK if source == layouts.HEAD]
    tick_format = "<" + "".join(kind for _, kind, _ in layouts.TICK)
    arguments = ["ring: bytearray", "at: int", *head, 'state: "LoopState"', 'core: "Core"']
    status = [f"status.{name}" for name in layouts.STATUS.split()]
    return _module(
        "The fixed parts of the tick's and the status's records.",
        _LAYOUTS,
        "from struct import pack_into\n",
        "from trundle.codes import FIRST_FAULTS, SHIFT_MORE_FAULTS",
        "from trundle.compat import TYPE_CHECKING, const\n",
        "if TYPE_CHECKING:\n    from trundle.core import Core",
        "    from trundle.loop_state import LoopState\n",
        f"TICK_SIZE = const({struct.calcsize(tick_format)})",
        f"STATUS_COUNT = const({len(status)})",
        f"\n\ndef pack_tick(\n{_wrapped(arguments)}\n) -> None:\n    pack_into(",
        _wrapped([f'"{tick_format}"', "ring", "at", *fields], 8) + "\n    )",
        "\n\nclass Status:\n    def __init__(self) -> None:",
        *(f"        self.{name} = 0" for name in layouts.STATUS.split()),
        "\n\ndef pack_status(ring: bytearray, at: int, status: Status) -> None:\n    pack_into(",
        _wrapped([f'"<{len(status)}i"', "ring", "at", *status], 8) + "\n    )",
    )


def _reference(page: str) -> str:
    """Keeps what stands before the first section."""
    parts = [re.split(r"^## ", page, flags=re.MULTILINE)[0].rstrip()]
    for name, section in Settings():
        about = inspect.cleandoc(vars(type(section)).get("__doc__") or "")
        rows = [_row(row) for row in ROWS if row.name.startswith(f"{name}.")]
        table = ["| setting | default | range | meaning |", "|---|---|---|---|", *rows]
        parts += [f"## {name}", *[about] * bool(about), "\n".join(table)]
    return "\n\n".join(parts) + "\n"


def _row(row: Row) -> str:
    def shown(value: object) -> str:
        return f"{value:.10f}".rstrip("0").rstrip(".") if type(value) is float else str(value)

    declared = row.declared
    span = declared.span or " or ".join(map(shown, row.choices)).lower()
    default = declared.unset if row.default is None else shown(row.default).lower()
    span = span or f"{shown(declared.least)} to {shown(declared.most)}"
    cells = f"`{row.name}`", default, span, declared.meaning
    return "| " + " | ".join(cells) + " |"


def _word_list(page: str) -> str:
    names = [row.slot.name for row in CORE_ROWS]
    rows = "".join(
        f"| {at} | `{' '.join(names[at : at + 8])}` |\n" for at in range(0, len(names), 8)
    )
    page = re.sub(r"as \d+ words in this order", f"as {len(names)} words in this order", page)
    return re.sub(r"(\| first \| words \|\n.*\n)(\|.*\n)*", lambda found: found[1] + rows, page)


def main() -> None:
    for path, text in generated(firmware_dir().parent).items():
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
