"""What a file needs of the files before it, where a long run is recorded in several."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from trundle import codes
from trundle_host.errors import TrundleError
from trundle_host.log import Chunk, Entry, Log
from trundle_host.model.entries import COMMANDS, EVENTS

_SEGMENTS_BEHIND = 256  # more than a check looks back along the path
_FIXES = 32
_OF_A_ROUTE = {codes.NODE, codes.REPLACE, codes.CANCEL}
_SETS_OFF = {codes.RESUME, codes.GO}  # only a route's first one tells anything
_LASTING = {codes.BEGIN, codes.LIMIT_SPEED, codes.LIMIT_ACCELERATION}
_OF_ITS_PATH = {codes.EVENT_CORNER, codes.EVENT_SEGMENT}

Message = tuple[Entry, bool]  # with True for an event, and False for a command


def in_order(chunk: Chunk) -> list[Message]:
    """The commands that were accepted and the events, as the core met them."""
    refused = {event.tick for event in chunk.events if event.code == codes.EVENT_REFUSED}
    messages = [(entry, False) for entry in chunk.commands if entry.tick not in refused]
    messages += [(entry, True) for entry in chunk.events]
    return sorted(messages, key=lambda item: (item[0].tick, item[1]))


class Carry:
    """Give it every chunk that is written. `entries()` is then `Meta.carried` for a new file."""

    def __init__(self) -> None:
        self._latest: dict[tuple[int, bool], Message] = {}  # of those where only the last counts
        self._route: list[Message] = []
        self._fixes: list[Message] = []
        self._faults = self._serial = 0
        self._on_route = self._set_off = False

    def add(self, chunk: Chunk) -> None:
        for message in in_order(chunk):
            entry, is_event = message
            if (entry.code, is_event) == (codes.ROUTE, False):
                self._route, self._set_off = [message], False
                self._latest.pop((codes.EVENT_PASSED, True), None)
            elif not is_event and entry.code in _SETS_OFF:
                if not self._set_off:
                    self._route.append(message)
                self._set_off = True
            elif entry.code in (_OF_ITS_PATH if is_event else _OF_A_ROUTE):
                self._route.append(message)
            elif (entry.code, is_event) == (codes.EVENT_FIX, True):
                self._fixes = [*self._fixes[1 - _FIXES :], message]
            elif entry.code in ((codes.EVENT_PASSED,) if is_event else _LASTING):
                self._latest[entry.code, is_event] = message
        last = chunk.ticks[-1]
        self._faults, self._serial = int(last["faults"]), int(last["segment"])
        self._on_route = last["state"] not in (codes.STATE_IDLE, codes.STATE_JOGGING)

    def entries(self) -> list[dict[str, Any]]:
        """As plain JSON. Of a route that never ends, it keeps only the part near the robot."""
        self._forget_what_is_behind()
        route = self._route if self._on_route else []
        messages = [*route, *self._fixes]
        for entry, is_event in self._latest.values():
            if (entry.code, is_event) == (codes.BEGIN, False):
                entry = replace(entry, words=entry.words | {"faults": self._faults})
            if route or not is_event:
                messages.append((entry, is_event))
        return [{**vars(entry), "event": is_event} for entry, is_event in messages]

    def _forget_what_is_behind(self) -> None:
        oldest = self._serial - _SEGMENTS_BEHIND
        behind = [e.words for e, _ in self._route if e.words.get("serial", oldest) < oldest]
        first_node = behind[-1]["node"] if behind else 0
        self._route = [
            (entry, is_event)
            for entry, is_event in self._route
            if entry.words.get("serial", oldest) >= oldest
            and entry.words.get("index", entry.words.get("node", first_node)) >= first_node - 1
            and entry.words.get("after", first_node) >= first_node - 1
        ]


def carried(log: Log) -> Iterator[Message]:
    """What a log was given by the files before it. Each has a tick before the log's first."""
    try:
        for item in log.meta.carried:
            code, is_event = int(item["code"]), bool(item["event"])
            words = {name: int(word) for name, word in item["words"].items()}
            words = (EVENTS if is_event else COMMANDS).completed(code, words)
            yield Entry(-1, code, str(item["name"]), words, str(item["label"])), is_event
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
        raise TrundleError(f"{log.path}: damaged in the route that it carries on") from None
