"""The half of the client that listens and waits. `Robot` adds the commands."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from trundle.config import Config
from trundle_host.client.backend import Backend, Local
from trundle_host.client.history import BoardHistory
from trundle_host.errors import LinkError, TrundleError
from trundle_host.model.route import Node, Point
from trundle_host.owner.commands import Commands
from trundle_host.owner.events import Arrived, Event, Faulted, Health, State
from trundle_host.owner.feed import KEPT, EventReader, Tick, Update
from trundle_host.owner.owner import Owner
from trundle_host.runtimes import Runtime
from trundle_host.wire.session import Session


class Connection:
    def __init__(self, session: Session | Backend) -> None:
        self.backend = Local(Owner(session)) if isinstance(session, Session) else session
        self._link = self.backend.link
        self._feed = self.backend.feed
        self._threads = threading.local()
        self.where = self.runtime.where

    @property
    def runtime(self) -> Runtime:
        """Where the firmware runs: a port, or a simulation."""
        return self._link.runtime

    @property
    def connected(self) -> bool:
        """False from a `LinkError` until the client has connected again, and once it is closed."""
        with suppress(LinkError):
            self._link.require_connected()
        return self._link.failure is None

    @property
    def in_command(self) -> bool:
        """Whether this program is the one that may drive. Its first command makes it so."""
        return self.backend.call(Commands.has_command)

    @property
    def config(self) -> Config | None:
        """What the core runs with."""
        return self._feed.config

    @property
    def default_config(self) -> Config | None:
        """What it is taken over with: the flashed settings, or those given to a service."""
        return Config(self._feed.board.default) if self._feed.board.default else None

    @property
    def origin_m(self) -> Point:
        """Where the board's frame lies on the map."""
        return self._feed.board.origin_m

    @property
    def health(self) -> Health:
        """The board's latest account of itself and its links."""
        return self._feed.board.health

    @property
    def state(self) -> State:
        """The latest tick. While the link is down, it is the last one that came."""
        self.health.require_configured(self.where)
        if self._feed.tick and not self.connected:
            return self._feed.tick.state
        with self._link.lock:
            self._link.until(self._ready_tick)
            assert self._feed.tick is not None
            return self._feed.tick.state

    @property
    def route(self) -> list[Node]:
        """The nodes that are still ahead, as they were given."""
        self.health.require_configured(self.where)
        return self.backend.call(Commands.nodes_ahead)

    @cached_property
    def history(self) -> BoardHistory:
        """The poses that the board remembers."""
        return BoardHistory(self)

    def now(self) -> float:
        """Unix time; for a simulation in lock step, the seconds since it started."""
        return self._link.clock.unix_s(self.runtime.now())

    def monotonic(self) -> float:
        """Seconds on a clock that never steps, for durations. It is simulated where `now` is."""
        return self.runtime.now()

    def host_s(self, stamp_us: int) -> float:
        """The time, as `now` gives it, of the board's stamp `stamp_us`."""
        return self.backend.call(Commands.host_s, stamp_us)

    def board_us(self, time_s: float) -> int:
        """The board's stamp for `time_s`, which must be within five minutes of `now`."""
        return self.backend.call(Commands.board_us, time_s)

    def sleep(self, seconds: float) -> None:
        """Wait for `seconds`. It also lets a simulation run, and raises if the link fails."""
        self._until(lambda: False, seconds)

    def wait(self, timeout_s: float | None = None) -> Arrived | None:
        """Until the route has ended; None if it was cancelled.

        Raises Faulted, or TimeoutError after `timeout_s`. A stop that holds is not an end.
        """
        ends: list[Tick] = []  # another thread may set the robot off again at once

        def has_ended() -> bool:
            ends[:] = [tick] if (tick := self._ended_tick()) else []
            return bool(ends)

        if not self._until(has_ended, timeout_s):
            tick = self._feed.tick
            held = ", as a stop holds until `resume`" if tick and tick.state.held else ""
            raise TimeoutError(f"the robot has not arrived after {timeout_s:g} s{held}")
        state, arrival = ends[0].state, ends[0].arrival
        if state.faults:
            raise Faulted(state.faults)
        if arrival:
            with self._link.lock:
                self._own_reader().note_waited_for(arrival)
        return arrival

    def wait_for_rest(self) -> None:
        """Until the robot commands no motion. It does not ask it to stop."""
        self._until(lambda: (tick := self._ready_tick()) and tick.state.at_rest)

    def events(self) -> Iterator[Event]:
        """Each event as it comes, until the robot has arrived, been cancelled, or faulted.

        Each thread is a reader of its own, and gets every event once.
        """
        reader = self._own_reader()
        while True:
            self._until(lambda: reader.unread() or self._ended_tick())
            with self._link.lock:
                if not (unread := reader.unread()):
                    return
                event = unread.popleft()
            yield event

    def poll(self) -> list[Event]:
        """The events that have come since this thread last read them. It does not wait."""
        return self._own_reader().poll()

    def reader(self) -> EventReader:
        """A reader of events that belongs to no thread. Call its `poll`."""
        with self._link.lock:
            return EventReader(self._feed, self._link.lock)

    def states(self) -> Iterator[State]:
        """Every tick from now on, without end. Each thread may have its own."""
        queue: deque[State] = deque(maxlen=KEPT)

        def subscriber(update: Update) -> None:
            if isinstance(update, Tick) and not update.again:
                queue.append(update.state)

        self._feed.subscribe(subscriber, self._link.lock)
        try:
            while self._link.until(lambda: queue):
                yield queue.popleft()
        finally:
            self._feed.unsubscribe(subscriber, self._link.lock)

    def query(self, words: Sequence[int]) -> list[int]:
        """Send `words` to `trundle.link.queries`. `history` does this for you, in SI units."""
        return self.backend.call(Commands.query, list(words))

    @property
    def _session(self) -> Session:
        assert isinstance(self.backend, Local)
        return self.backend.link.session

    def _ask(self, what: str, *words: int) -> object:
        """A bare request, for tests of the board."""
        assert isinstance(self.backend, Local)
        return self.backend.commands.caller.ask(what, words)

    def _own_reader(self) -> EventReader:
        if not hasattr(self._threads, "reader"):
            self._threads.reader = self.reader()
        reader: EventReader = self._threads.reader
        return reader

    def _ready_tick(self) -> Tick | None:
        tick = self._feed.tick
        return tick if tick and tick.ready else None

    def _ended_tick(self) -> Tick | None:
        tick = self._ready_tick()
        return tick if tick and (tick.ended or tick.state.faults) else None

    def _until(self, done: Callable[[], object], timeout_s: float | None = None) -> bool:
        def done_or_raise() -> object:
            self._raise_problem()
            return done()

        return self._link.until(done_or_raise, timeout_s)

    def _raise_problem(self) -> None:
        with self._link.lock:
            problem, self._feed.problem = self._feed.problem, None
        if problem:
            raise TrundleError(problem)
