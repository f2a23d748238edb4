"""The state that each file of a long recording takes over from the files before it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from trundle import codes
from trundle_host.log.model import Chunk, Message, Meta
from trundle_host.model.entries import COMMANDS, EVENTS, Entry

_SEGMENTS_BEHIND = 256  # This is more than `check` ever looks back along the path.
_FIXES = 32
_OF_A_ROUTE = {codes.NODE, codes.REPLACE, codes.CANCEL}
_SETS_OFF = {codes.RESUME, codes.GO}  # Only the first of these in each route matters.
_LASTING = {codes.BEGIN, codes.LIMIT_SPEED, codes.LIMIT_ACCELERATION, codes.SET_FOOTPRINT}
_OF_ITS_PATH = {codes.EVENT_CORNER, codes.EVENT_SEGMENT}


def in_order(chunk: Chunk) -> list[Message]:
    """The accepted commands and the events of a chunk, in the order in which they happened."""
    refused = {event.tick for event in chunk.events if event.code == codes.EVENT_REFUSED}
    messages = [Message(entry, False) for entry in chunk.commands if entry.tick not in refused]
    messages += [Message(entry, True) for entry in chunk.events]
    return sorted(messages, key=lambda message: (message.entry.tick, message.from_core))


class Carry:
    """Keeps the commands and events that still matter, such as the route in progress.

    Give it every chunk that is written. `entries()` is then `Meta.carried` for a new file.
    """

    def __init__(self) -> None:
        # Of some kinds only the last message counts. The key is its code and `from_core`.
        self._latest: dict[tuple[int, bool], Message] = {}
        self._route: list[Message] = []
        self._fixes: list[Message] = []
        self._faults = self._serial = 0
        self._on_route = self._set_off = False

    @property
    def route(self) -> list[Message]:
        """The commands and events of the latest route."""
        passed = self._latest.get((codes.EVENT_PASSED, True))
        return [*self._route, passed] if passed else self._route

    def add(self, chunk: Chunk) -> None:
        for message in (*chunk.carried, *in_order(chunk)):
            self.note(*message)
        self.note_tick(chunk.ticks[-1])

    def note(self, entry: Entry, is_event: bool) -> None:
        message = Message(entry, is_event)
        if message.is_command(codes.ROUTE):
            self.forget_route()
            self._route.append(message)
        elif message.is_command(codes.DOCK, codes.UNDOCK):
            self.forget_route()
        elif message.is_command(*_SETS_OFF):
            if not self._set_off:
                self._route.append(message)
            self._set_off = True
        elif message.is_command(*_OF_A_ROUTE) or message.is_event(*_OF_ITS_PATH):
            self._route.append(message)
        elif message.is_event(codes.EVENT_FIX):
            self._fixes = [*self._fixes[1 - _FIXES :], message]
        elif message.is_command(*_LASTING) or message.is_event(codes.EVENT_PASSED):
            self._latest[entry.code, is_event] = message

    def latest_command(self, code: int) -> Entry | None:
        """The last command of a kind whose effect lasts, such as a limit."""
        message = self._latest.get((code, False))
        return message.entry if message else None

    def note_tick(self, tick: "np.void | Mapping[str, int]") -> None:
        self._faults, self._serial = int(tick["faults"]), int(tick["segment"])
        self._on_route = tick["state"] not in (codes.STATE_IDLE, codes.STATE_JOGGING)
        self._on_route = self._on_route and not tick["dock"]

    def forget_route(self) -> None:
        self._route, self._set_off = [], False
        self._latest.pop((codes.EVENT_PASSED, True), None)

    def forget_path(self) -> None:
        """Drop the planned path, for when the board may have planned it again unrecorded."""
        self._route = [
            message for message in self._route if not message.is_event(codes.EVENT_SEGMENT)
        ]

    def entries(self) -> list[dict[str, Any]]:
        """The messages as plain JSON. Of a long route, only the part near the robot is kept."""
        self._forget_what_is_behind()
        route = self._route if self._on_route else []
        messages = [*route, *self._fixes]
        for message in self._latest.values():
            entry, is_event = message
            if message.is_command(codes.BEGIN):
                first = self._faults & codes.FIRST_FAULTS
                entry = replace(entry, words=entry.words | {"faults": first})
                if more := self._faults & ~first:
                    restore = Entry.command(entry.tick, codes.RESTORE_LATCHES, [more, 0, 0])
                    messages.append(Message(restore, False))
            if route or not is_event:
                messages.append(Message(entry, is_event))
        return [{**vars(entry), "event": is_event} for entry, is_event in messages]

    def _forget_what_is_behind(self) -> None:
        oldest = self._serial - _SEGMENTS_BEHIND
        behind = [e.words for e, _ in self._route if e.words.get("serial", oldest) < oldest]
        first_node = behind[-1]["node"] if behind else 0
        self._route = [
            Message(entry, is_event)
            for entry, is_event in self._route
            if entry.words.get("serial", oldest) >= oldest
            and entry.words.get("index", entry.words.get("node", first_node)) >= first_node - 1
            and entry.words.get("after", first_node) >= first_node - 1
        ]


def parse_carried(meta: Meta) -> list[Message]:
    """The reverse of `Carry.entries`."""
    messages = []
    for item in meta.carried:
        code, is_event = int(item["code"]), bool(item["event"])
        words = {name: int(word) for name, word in item["words"].items()}
        words = (EVENTS if is_event else COMMANDS).completed(code, words)
        tick = min(int(item["tick"]), meta.first_tick - 1)
        entry = Entry(tick, code, str(item["name"]), words, str(item["label"]))
        messages.append(Message(entry, is_event))
    return messages


def missed(chunk: Chunk) -> list[Message]:
    """The carried messages that a reader needs after a hole, if it has read the files before that.

    Those are the messages from within the hole, and the path, which has evidently outlasted it.
    """
    began, last = chunk.first_tick - chunk.lost, chunk.first_tick - 1
    news = [
        each
        for each in chunk.carried
        if each.entry.tick >= began or each.is_event(codes.EVENT_SEGMENT)
    ]
    if not any(each.is_command(codes.ROUTE) for each in news):
        # This event would say that the nodes behind the robot belong to some earlier file.
        news = [each for each in news if not each.is_event(codes.EVENT_PASSED)]
    return [each.at_tick(last) for each in news]
