"""The core's commands and events, with their words by name."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from trundle import codes, layouts

EVENT_NAMES = layouts.names("EVENT_")
COMMAND_NAMES = {
    getattr(codes, name.upper()): name
    for name in (
        *("begin", "route", "node", "resume", "pause", "cancel", "replace", "limit_speed"),
        *("jog", "set_pose", "fix", "clear", "protective_stop", "emergency_stop"),
    )
}


@dataclass(frozen=True)
class Entry:
    """A command or an event. `words` has the names and the order of `trundle.layouts`."""

    tick: int
    code: int
    name: str
    words: dict[str, int]
    label: str = ""  # of a NODE command: the node's id

    @classmethod
    def command(cls, tick: int, code: int, values: Sequence[int] = (), label: str = "") -> Self:
        name = COMMAND_NAMES.get(code, f"command_{code}")
        return cls(tick, code, name, _named(layouts.COMMANDS.get(code, ""), values), label)

    @classmethod
    def event(cls, tick: int, code: int, values: Sequence[int]) -> Self:
        name = EVENT_NAMES.get(code, f"event_{code}")
        return cls(tick, code, name, _named(layouts.EVENTS.get(code, ""), values))


def _named(layout: str, values: Sequence[int]) -> dict[str, int]:
    names = layout.split()
    names += [f"word_{index}" for index in range(len(names), len(values))]
    return {name: int(value) for name, value in zip(names, values, strict=False)}


def events_in(outbox: bytes, tick: int) -> Iterator[Entry]:
    at = 0
    while at < len(outbox):
        code, count = outbox[at : at + 2]
        yield Entry.event(tick, code, struct.unpack_from(f"<{count}i", outbox, at + 2))
        at += 2 + 4 * count
