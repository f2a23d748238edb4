"""What a program knows of a robot. It changes only by updates, which a service can pass on."""

import struct
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

from trundle.config import Config
from trundle.link import wire
from trundle_host.model.route import Point, Pose
from trundle_host.owner.events import Arrived, Event, Health, State

KEPT = 10_000  # events or states that nobody has read; beyond that the oldest go


@dataclass(frozen=True)
class BoardInfo:
    health: Health
    origin_m: Point
    running: tuple[int, ...]  # the words of the core's settings; none without a configuration
    default: tuple[int, ...]  # those that it is taken over with


@dataclass(frozen=True)
class Tick:
    state: State
    ready: bool  # False while the route is still being read from the board
    ended: bool  # the route has been driven or cancelled
    arrival: Arrived | None
    again: bool = False  # it is the tick before, with what has changed on the host since


@dataclass(frozen=True)
class Record:
    """As the board sent it, for a log."""

    data: bytes
    board_us: int
    label: str = ""
    truth: Pose | None = None

    @classmethod
    def hole(cls, ticks: int) -> Self:
        return cls(struct.pack("<HBBi", 8, wire.RECORD_HOLE, 0, ticks), 0)

    @classmethod
    def cut_off(cls) -> Self:
        """What follows is not the same run, so a log ends here. It is a hole of no ticks."""
        return cls.hole(0)


@dataclass(frozen=True)
class Problem:
    """Something that stopped the robot on the host's side. The next call that waits raises it."""

    message: str


Update = BoardInfo | Tick | Record | Problem | Event


class Feed:
    """Hold the lock of its connection to touch it."""

    board: BoardInfo

    def __init__(self) -> None:
        self.tick: Tick | None = None
        self.problem: str | None = None
        self._subscribers: tuple[Callable[[Update], None], ...] = ()
        self.count = 0  # of all the events so far
        self.read = 0  # how far the foremost reader has come
        self.trip_start = 0  # the count when the robot last set out
        self._events: deque[Event] = deque(maxlen=KEPT)

    @property
    def config(self) -> Config | None:
        return Config(self.board.running) if self.board.running else None

    def subscribe(self, subscriber: Callable[[Update], None], lock: threading.Condition) -> None:
        """It is called with `lock` held, so it must not wait."""
        with lock:
            self._subscribers = (*self._subscribers, subscriber)

    def unsubscribe(self, subscriber: Callable[[Update], None], lock: threading.Condition) -> None:
        with lock:
            self._subscribers = tuple(each for each in self._subscribers if each != subscriber)

    def lose_link(self) -> None:
        """What the latest tick says of the route can no longer be relied on."""
        if self.tick:
            self.publish(replace(self.tick, ready=False, again=True))

    def publish(self, update: Update) -> None:
        if isinstance(update, Tick):
            if self.tick and self.tick.ended and not update.ended:
                self.trip_start = self.count
            self.tick = update
        elif isinstance(update, BoardInfo):
            self.board = update
        elif isinstance(update, Problem):
            self.problem = update.message
        elif not isinstance(update, Record):
            self._events.append(update)
            self.count += 1
        for subscriber in self._subscribers:
            subscriber(update)

    def since(self, count: int) -> list[Event]:
        return [*islice(reversed(self._events), self.count - count)][::-1]


class EventReader:
    """One reader's place among the events. It gets each of them once."""

    def __init__(self, feed: Feed, lock: threading.Condition) -> None:
        """It starts with the present trip's events, and any earlier ones that nobody has read."""
        self._feed = feed
        self._lock = lock
        self._count = min(feed.read, feed.trip_start)
        self._unread: deque[Event] = deque(maxlen=KEPT)
        self._waited_for: deque[Arrived] = deque(maxlen=KEPT)

    def poll(self) -> list[Event]:
        """The events that have come since this reader last read. It does not wait."""
        with self._lock:
            events = list(self.unread())
            self._unread.clear()
            return events

    def unread(self) -> deque[Event]:
        """Needs the lock. Take from the left of the result."""
        feed = self._feed
        if self._count < feed.count:
            self._unread += feed.since(self._count)
            self._count = feed.read = feed.count
        # An arrival that `wait` has returned is old news once the robot has set out again.
        present = feed.tick and feed.tick.arrival
        if old := {arrival for arrival in self._waited_for if arrival != present}:
            kept = [e for e in self._unread if not (isinstance(e, Arrived) and e in old)]
            self._unread = deque(kept, KEPT)
            self._waited_for = deque(set(self._waited_for) - old, KEPT)
        return self._unread

    def note_waited_for(self, arrival: Arrived) -> None:
        if not self._waited_for or self._waited_for[-1] != arrival:
            self._waited_for.append(arrival)
