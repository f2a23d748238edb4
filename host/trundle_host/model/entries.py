"""The core's commands, events and faults, by name."""

import math
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from trundle import codes, layouts
from trundle.codes import UNSET
from trundle.estimate import drift
from trundle.generated.settings import DEFAULTS, FIELDS
from trundle_host.model.units import from_micro

EVENT_NAMES = layouts.names("EVENT_")
FAULTS = layouts.names("FAULT_")
FIX_STATUSES = layouts.names("FIX_")
SIGHTING_STATUSES = FIX_STATUSES | layouts.names("SIGHTING_")
COMMAND_NAMES = layouts.COMMAND_NAMES
STATES = layouts.names("STATE_")
WARNINGS = layouts.names("WARNING_")
_HELD = layouts.names("HELD_") | {codes.HELD_PROTECTIVE: "protective_stop"}
_DRIFTS = {drift.PER_METRE: "drift_per_metre", drift.PER_TURN: "drift_per_turn"}


def bit_names(bits: int, names: Mapping[int, str]) -> tuple[str, ...]:
    """The names of the bits that are set, from the lowest up."""
    return tuple(name for bit, name in sorted(names.items()) if bits & bit) if bits else ()


def fault_names(bits: int) -> tuple[str, ...]:
    return bit_names(bits, FAULTS)


def warning_names(bits: int) -> tuple[str, ...]:
    return bit_names(bits, WARNINGS)


def held_names(bits: int) -> tuple[str, ...]:
    return bit_names(bits, _HELD)


def drift_names(bits: int) -> tuple[str, ...]:
    return bit_names(bits, _DRIFTS)


@dataclass(frozen=True)
class Entry:
    """A command or an event. `words` has the names and the order of `trundle.layouts`."""

    tick: int
    code: int
    name: str
    words: dict[str, int]
    # For a NODE command this is the node's id. For a stop or the like, it says who asked.
    label: str = ""

    @classmethod
    def command(cls, tick: int, code: int, values: Sequence[int] = (), label: str = "") -> Self:
        name = COMMAND_NAMES.get(code, f"command_{code}")
        return cls(tick, code, name, COMMANDS.named(code, values), label)

    @classmethod
    def event(cls, tick: int, code: int, values: Sequence[int]) -> Self:
        return cls(tick, code, EVENT_NAMES.get(code, f"event_{code}"), EVENTS.named(code, values))


class WordTable:
    """Names the words of each command, or of each event. A missing word takes its default."""

    def __init__(self, words: dict[int, str], required: dict[int, int]) -> None:
        self._names = {code: row.split() for code, row in words.items()}
        self.required = required
        # Only the defaults other than UNSET are listed.
        self.defaults: dict[int, dict[str, int]] = {}

    def named(self, code: int, values: Sequence[int]) -> dict[str, int]:
        names = self._names.get(code, [])
        names = names + [f"word_{index}" for index in range(len(names), len(values))]
        words = {name: int(value) for name, value in zip(names, values, strict=False)}
        return words if len(words) < self.required.get(code, 0) else self.completed(code, words)

    def completed(self, code: int, words: dict[str, int]) -> dict[str, int]:
        """Put the words in the table's order, and fill in defaults.

        Words that only a newer version knows are dropped. A missing word that is required raises
        KeyError.
        """
        required, defaults = self.required.get(code, 0), self.defaults.get(code, {})
        known = {
            name: words[name] if index < required or name in words else defaults.get(name, UNSET)
            for index, name in enumerate(self._names.get(code, ()))
        }
        return known | {name: word for name, word in words.items() if name.startswith("word_")}


COMMANDS = WordTable(layouts.COMMANDS, layouts.REQUIRED_COMMAND_WORDS)
COMMANDS.defaults[codes.BEGIN] = dict(zip(FIELDS.split(), DEFAULTS, strict=True))
EVENTS = WordTable(layouts.EVENTS, layouts.REQUIRED_EVENT_WORDS)


def speed_cap_m_s(limit_speed: Entry) -> float:
    """The cap that a LIMIT_SPEED command sets. It is infinite if the command lifts the cap."""
    cap_m_s = from_micro(limit_speed.words["speed_um_s"])
    return math.inf if cap_m_s is None else cap_m_s


def events_in(outbox: bytes, tick: int) -> Iterator[Entry]:
    at = 0
    while at < len(outbox):
        code, count = outbox[at : at + 2]
        yield Entry.event(tick, code, struct.unpack_from(f"<{count}i", outbox, at + 2))
        at += 2 + 4 * count
