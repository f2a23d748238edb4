"""The core's commands, events and faults, by name."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from trundle import codes, layouts
from trundle.poses import drift

EVENT_NAMES = layouts.names("EVENT_")
FAULTS = layouts.names("FAULT_")
FIX_STATUSES = layouts.names("FIX_")
COMMAND_NAMES = {
    getattr(codes, name.upper()): name
    for name in (
        *("begin", "route", "node", "resume", "pause", "cancel", "replace", "limit_speed"),
        *("jog", "set_pose", "fix", "clear", "protective_stop", "emergency_stop"),
    )
}
_DRIFTS = {drift.PER_METRE: "drift_per_metre", drift.PER_TURN: "drift_per_turn"}


def fault_names(bits: int) -> tuple[str, ...]:
    return tuple(name for bit, name in sorted(FAULTS.items()) if bits & bit)


def drift_names(bits: int) -> tuple[str, ...]:
    return tuple(name for bit, name in _DRIFTS.items() if bits & bit)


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
