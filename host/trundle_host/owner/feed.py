"""What a program knows of a robot. It changes only by updates, which a service can pass on."""

import struct
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

from trundle import codes
from trundle.config import Config
from trundle.link import wire
from trundle_host.errors import TrundleError
from trundle_host.model.route import Point, Pose
from trundle_host.owner.events import Arrived, Event, Health, State
from trundle_host.wire import records

KEPT = 10_000  # events or states that nobody has read; beyond that the oldest go


@dataclass(frozen=True)
class BoardInfo:
    health: Health
    origin_m: Point
    running: tuple[int, ...]  # the words of the core's settings; none without a configuration
    default: tuple[int, ...]  # those that it is taken over with
    boot_id: int = 0  # It is new after each reset.
    run_open: bool = False  # The program that took the board over has not closed.


@dataclass(frozen=True)
class Tick:
    state: State
    ready: bool  # False while the route is still being read from the board
    ended: bool  # the route has been driven or cancelled
    arrival: Arrived | None
    again: bool = False  # it repeats the last tick, with what has changed on the host since


@dataclass(frozen=True)
class Record:
    """As the board sent it, for a log."""

    data: bytes
    board_us: int
    label: str = ""
    truth: Pose | None = None

    @property
    def is_tick(self) -> bool:
        return self.data[2] in records.TICK_KINDS

    @property
    def begins_core(self) -> bool:
        """Whether it is the first tick of a fresh core, from which a log can be replayed."""
        return self.is_tick and records.command_of(self.data)[:1] == (codes.BEGIN,)

    @classmethod
    def hole(cls, ticks: int) -> Self:
        return cls(struct.pack("<HBBi", 8, wire.RECORD_HOLE, 0, ticks), 0)

    @classmethod
    def cut_off(cls) -> Self:
        """A hole of no ticks. It ends a log, because what follows is not the same run."""
        return cls.hole(0)


@dataclass(frozen=True)
class Problem:
    """Something that stopped the robot on the host's side. The next call that waits raises it."""

    message: str


Update = BoardInfo | Tick | Record | Problem | Event


class Feed:
    """The latest of each update, and the recent events. Hold `lock` to touch it."""

    board: BoardInfo

    def __init__(self, lock: threading.Condition) -> None:
        self.lock = lock
        self.tick: Tick | None = None
        self.problem: str | None = None
        self._subscribers: tuple[Callable[[Update], None], ...] = ()
        self.count = 0  # of all the events so far
        self.read = 0  # how many of them the most advanced reader has read
        self.trip_start = 0  # the count when the robot last set out
        self._events: deque[Event] = deque(maxlen=KEPT)

    @property
    def config(self) -> Config | None:
        return Config(self.board.running) if self.board.running else None

    @property
    def ready_tick(self) -> Tick | None:
        """The latest tick, if what it says of the route can be relied on."""
        tick = self.tick
        return tick if tick and tick.ready else None

    @property
    def final_tick(self) -> Tick | None:
        """The latest tick, if the route has ended or a fault has stopped it."""
        tick = self.ready_tick
        return tick if tick and (tick.ended or tick.state.faults) else None

    def subscribe(self, subscriber: Callable[[Update], None]) -> None:
        """It is called with the lock held, so it must not wait."""
        with self.lock:
            self._subscribers = (*self._subscribers, subscriber)

    def unsubscribe(self, subscriber: Callable[[Update], None]) -> None:
        with self.lock:
            self._subscribers = tuple(each for each in self._subscribers if each != subscriber)

    def raise_problem(self) -> None:
        """Each `Problem` is raised once."""
        with self.lock:
            problem, self.problem = self.problem, None
        if problem:
            raise TrundleError(problem)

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

    def __init__(self, feed: Feed) -> None:
        """It starts with the present trip's events, and any earlier ones that nobody has read."""
        self._feed = feed
        with feed.lock:
            self._count = min(feed.read, feed.trip_start)
        self._unread: deque[Event] = deque(maxlen=KEPT)
        self._waited_for: deque[Arrived] = deque(maxlen=KEPT)

    def poll(self) -> list[Event]:
        """The events that have come since this reader last read. It does not wait."""
        with self._feed.lock:
            events = list(self.unread())
            self._unread.clear()
            return events

    def unread(self) -> deque[Event]:
        """Needs the lock. Take from the left of the result."""
        feed = self._feed
        if self._count < feed.count:
            self._unread += feed.since(self._count)
            self._count = feed.read = feed.count
        # An arrival that `wait` has returned is left out once the robot has set out again.
        present = feed.tick and feed.tick.arrival
        if old := {arrival for arrival in self._waited_for if arrival != present}:
            kept = [e for e in self._unread if not (isinstance(e, Arrived) and e in old)]
            self._unread = deque(kept, KEPT)
            self._waited_for = deque(set(self._waited_for) - old, KEPT)
        return self._unread

    def note_waited_for(self, arrival: Arrived) -> None:
        if not self._waited_for or self._waited_for[-1] != arrival:
            self._waited_for.append(arrival)
