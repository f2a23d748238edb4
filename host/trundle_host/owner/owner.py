"""One board, as the process that owns its port holds it: its link, its route and its stops."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from trundle import codes
from trundle.config import Config
from trundle.fixed import LARGEST
from trundle.link import wire
from trundle_host.errors import TrundleError
from trundle_host.model.entries import Entry
from trundle_host.model.route import Point
from trundle_host.owner.board_link import BoardLink
from trundle_host.owner.dispatcher import Dispatcher
from trundle_host.owner.events import Health, State
from trundle_host.owner.feed import BoardInfo, Record
from trundle_host.owner.route_file import RouteFile
from trundle_host.owner.stops import StopLedger
from trundle_host.owner.watcher import Watcher
from trundle_host.runtimes import Runtime
from trundle_host.wire import records
from trundle_host.wire.dock_words import sighting_words
from trundle_host.wire.session import Request, Session
from trundle_host.wire.words import fix_words

_WAITING_FIXES = 8  # a localiser that outruns the loop loses its oldest


class Commander(Protocol):
    name: str
    is_alive: Callable[[], bool]


class Owner:
    """Hold `link.lock` to touch it. Only the commands of `table.py` change it."""

    def __init__(
        self,
        session: Session,
        reopen: Callable[[], Runtime] | None = None,
        relay: bool = False,
        route_path: Path | None = None,
    ) -> None:
        """
        session     one that the board has greeted
        reopen      opens the port again, when it has gone and come back
        relay       the board counts only `Session.beat` as a heartbeat, as a service needs
        route_path  where the route is kept for the next owner of this board
        """
        self.link = BoardLink(session, self, reopen)
        self.feed = self.link.feed
        self.stops = StopLedger()
        self.route_file = RouteFile(route_path)
        self.dispatcher = Dispatcher(self.feed, self.link.submit, self.route_file)
        self.watcher = Watcher(self.feed, self.dispatcher, self.stops, self.link.clock.unix_s)
        self.fixes: deque[Request] = deque(maxlen=_WAITING_FIXES)  # and sightings
        self.turns: deque[object] = deque()  # the calls that wait; the first is running
        self.commander: Commander | None = None
        self._default: Config | None = None  # to take over with, in place of the flashed settings
        self.log_failure: str | None = None  # while it is set, nothing moves before a `resume`
        self.before_reset: BoardInfo | None = None  # until the board has been given it back
        self.earlier_boots: set[int] = set()  # those whose state this owner has dealt with
        self._relay = relay
        self._core = (-1, -1)  # the status words that stay the same while the core does
        self._connecting = self._same_core = self._fix_went_last = False
        self._board_us = 0
        self.link.start()

    @property
    def ready(self) -> bool:
        """Whether the state and the route are those of the present connection."""
        return not self._connecting and self.dispatcher.ready

    @property
    def state(self) -> State:
        assert self.feed.tick is not None
        return self.feed.tick.state

    @property
    def has_task(self) -> bool:
        """Whether the robot holds a route, or a way into a dock or out of it."""
        return self.dispatcher.route is not None or self.watcher.dock.under_way

    def offer_sighting(self, request: Request) -> None:
        """A sensor may send all day, but its sightings take up the link only on the way in."""
        if self.watcher.tick.get("dock") == codes.DOCK_ENTERING:
            self.fixes.append(request)

    def use_by_default(self, config: Config) -> None:
        with self.link.lock:
            self._default = config
            self.feed.publish(replace(self.feed.board, default=tuple(config.values())))

    def on_begin(self, config: Config, origin_m: Point, run_open: bool) -> None:
        self.link.session.adopt(config)
        running = tuple(config.values())
        self.feed.publish(
            replace(self.feed.board, running=running, origin_m=origin_m, run_open=run_open)
        )

    def note(self, **health: Any) -> None:
        """Publish what a command has changed, as the board's next status may be a second away."""
        board = self.feed.board
        self.feed.publish(replace(board, health=replace(board.health, **health)))

    def on_connect(self) -> None:
        session = self.link.session
        words = session.status.words
        core = words["boot_id"], words["cores"]
        if self.watcher.tick and core[0] != self._core[0]:
            self.before_reset = self.before_reset or self.feed.board
            self.earlier_boots.add(self._core[0])
            self.stops.on_reset()
        # A connection that failed before its first tick has told nobody of a new core.
        self._same_core = core == self._core and (self._same_core or not self._connecting)
        self._core, self._connecting = core, True
        if not self._same_core:
            self.dispatcher.start(None)
        if self._relay:
            session.relay()
        running, default = session.running or session.flashed, self._default or session.flashed
        self.feed.publish(
            BoardInfo(
                Health.of(session.status),
                (words["origin_x_m"], words["origin_y_m"]),
                tuple(running.values() if running else ()),
                tuple(default.values() if default else ()),
                words["boot_id"],
                bool(words.get("run_open")),
            )
        )

    def on_failure(self) -> None:
        self.fixes.clear()
        self.dispatcher.in_flight = False
        self.feed.lose_link()

    def before_sending(self) -> None:
        session, dispatcher = self.link.session, self.dispatcher
        if fix := session.runtime.take_fix():
            with suppress(TrundleError):  # until BEGIN, the origin may be far from the robot
                words = fix_words(fix.pose, self.feed.board.origin_m)
                self.fixes.append(Request.command([codes.FIX, fix.time_us, *words]))
        if seen := session.runtime.take_sighting():
            with suppress(TrundleError):  # its noise may put it out of the board's range
                words = sighting_words(seen.pose, None, None)
                self.offer_sighting(Request.command([codes.SIGHT, seen.time_us, *words]))
        if self._connecting or not session.idle:
            return
        # They take turns, so that neither a dense route nor a fast localiser shuts the other out.
        self._fix_went_last = bool(self.fixes) and (dispatcher.fed or not self._fix_went_last)
        if self._fix_went_last:
            session.submit(self.fixes.popleft())
        elif dispatcher.has_next:
            session.submit(dispatcher.next_request())
        elif dispatcher.may_be_behind:
            session.submit(dispatcher.progress_request())

    def on_record(self, record: bytes, request: Request | None) -> None:
        kind, session = record[2], self.link.session
        if kind in records.TICK_KINDS:
            self._on_tick(record, request)
        elif kind == wire.RECORD_HOLE and not self._connecting:
            self.dispatcher.on_hole()
            self.feed.publish(Record(record, self._board_us))
        elif kind == wire.RECORD_STATUS:
            self.feed.publish(replace(self.feed.board, health=Health.of(session.status)))
            self.feed.publish(Record(record, self._board_us))

    def _on_tick(self, record: bytes, request: Request | None) -> None:
        session, tick = self.link.session, records.tick_of(record)
        new_core = self._connecting and not self._same_core
        if self._connecting:
            self._on_first_tick(tick)
        code = records.command_of(record)[0] if tick["command_words"] else None
        if code == codes.BEGIN:
            new_core, self._core = True, (self._core[0], self._core[1] + 1)
            self.dispatcher.start(None)
        elif code == codes.FIX and not self.feed.board.health.expects_fixes:
            self.note(expects_fixes=True)
        elif code and request is None and not records.refusal_of(record):
            self.dispatcher.on_programs_command(
                Entry.command(0, code, records.command_of(record)[1:])
            )
        self._board_us = session.clock.board_us
        self.watcher.take(record, tick, session.clock.host_s(tick["now_us"]), new_core)
        label, truth = request.label if request else "", session.runtime.truth(tick["now_us"])
        self.feed.publish(Record(record, self._board_us, label, truth))

    def _on_first_tick(self, tick: dict[str, int]) -> None:
        """Nothing that is sent from here can set the robot moving."""
        session = self.link.session
        self._connecting = False
        for request in self.stops.restore(tick):
            session.submit(request)
        if self.commander and self.has_task and tick["at_node"] != codes.AT_NODE_HOLD:
            session.submit(Request.command([codes.PAUSE]))  # its caller has had a LinkError
        self.dispatcher.read_again()
        if self.watcher.tick:
            lost = round((session.clock.board_us - self._board_us) / 1e6 / session.period_s) - 1
            hole = Record.hole(min(max(lost, 1), LARGEST))
            self.feed.publish(hole if self._same_core else Record.cut_off())
