"""The half of the client that listens and waits. `Robot` adds the commands."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from trundle import codes
from trundle.config import Config
from trundle.link import wire
from trundle_host.client.events import Arrived, Event, Faulted, Health, State
from trundle_host.client.history import History
from trundle_host.client.pump import Pump
from trundle_host.client.watcher import KEPT, Watcher
from trundle_host.errors import TrundleError
from trundle_host.model.entries import fault_names
from trundle_host.model.route import Point
from trundle_host.protocol.errors import Refused
from trundle_host.protocol.session import Request, Session

_FARTHEST_STAMP_S = 300.0  # the board's clock orders no more than nine minutes


class Connection:
    def __init__(self, session: Session) -> None:
        self.runtime = session.runtime
        self.where = session.runtime.where
        self.config: Config | None = session.flashed  # what the core runs with, as far as is known
        self._session = session
        self._watcher = Watcher(session, lambda: self._pump.epoch_s())
        words = session.status.words
        self._watcher.origin_m = words["origin_x_m"], words["origin_y_m"]
        self._pump = Pump(session, self._watcher.feed)
        self._lock = self._pump.lock
        self._pump.start()

    @property
    def origin_m(self) -> Point:
        """Where the board's frame lies on the map."""
        return self._watcher.origin_m

    @property
    def health(self) -> Health:
        return Health.of(self._session.status)

    @property
    def state(self) -> State:
        """The latest tick."""
        self._require_configured()
        self._pump.until(lambda: self._watcher.tick)
        with self._lock:
            return self._watcher.state()

    @cached_property
    def history(self) -> History:
        """The poses that the board remembers."""
        return History(self)

    def now(self) -> float:
        """Unix time; for a simulation in lock step, the seconds since it started."""
        return self.runtime.now() + self._pump.epoch_s()

    def host_s(self, stamp_us: int) -> float:
        with self._lock:
            return self._watcher.host_s(stamp_us)

    def board_us(self, time_s: float) -> int:
        off_s = time_s - self.now()
        if not abs(off_s) <= _FARTHEST_STAMP_S:
            raise TrundleError(
                f"the stamp {time_s:.3f} is {abs(off_s):.0f} s from now; stamps are in Unix seconds"
            )
        with self._lock:
            return self._session.clock.stamp_us(time_s - self._pump.epoch_s())

    def sleep(self, seconds: float) -> None:
        """As `time.sleep`, but it also lets a simulation run, and raises if the link fails."""
        self._until(lambda: False, seconds)

    def wait(self, timeout_s: float | None = None) -> Arrived | None:
        """Until the route has ended; None if it was cancelled. Raises Faulted or TimeoutError."""
        if not self._until(self._has_ended, timeout_s):
            raise TimeoutError(f"the robot has not arrived after {timeout_s:g} s")
        with self._lock:
            if self._watcher.tick["faults"]:
                raise Faulted(fault_names(self._watcher.tick["faults"]))
            return self._watcher.arrival

    def wait_for_rest(self) -> None:
        """Until the robot commands no motion. It does not ask it to stop."""
        self._until(self._is_at_rest)

    def events(self) -> Iterator[Event]:
        """Each event as it comes, until the robot has arrived, been cancelled, or faulted."""
        while True:
            self._until(lambda: self._watcher.events or self._has_ended())
            with self._lock:
                if not self._watcher.events:
                    return
                event = self._watcher.events.popleft()
            yield event

    def poll(self) -> list[Event]:
        """The events that have come since they were last read. It does not wait."""
        with self._lock:
            events = list(self._watcher.events)
            self._watcher.events.clear()
        return events

    def states(self) -> Iterator[State]:
        """Every tick from now on, without end. Each thread may have its own."""
        queue: deque[State] = deque(maxlen=KEPT)
        with self._lock:
            self._watcher.listeners.append(queue)
        try:
            while self._pump.until(lambda: queue):
                yield queue.popleft()
        finally:
            with self._lock:
                self._watcher.listeners[:] = [q for q in self._watcher.listeners if q is not queue]

    def query(self, words: Sequence[int]) -> list[int]:
        """A request to `trundle.link.queries`. `history` is the pleasant way."""
        return list(self._ask("the query", wire.QUERY, *words).reply)

    def _ask(self, what: str, *words: int) -> Request:
        request = self._session.submit(Request.command(words))
        self._pump.until(lambda: request.answer)
        if request.refusal == codes.REFUSED_FAULTED:
            raise Faulted(self.state.faults)
        if request.refusal:
            raise Refused(f"{self.where}: {what}", request.refusal)
        return request

    def _until(self, done: Callable[[], object], timeout_s: float | None = None) -> bool:
        watcher = self._watcher
        in_time = self._pump.until(lambda: watcher.problem or done(), timeout_s)
        with self._lock:
            problem, watcher.problem = watcher.problem, None
        if problem:
            raise problem
        return in_time

    def _has_ended(self) -> bool:
        tick, feeder = self._watcher.tick, self._watcher.feeder
        if not tick or tick["faults"]:
            return bool(tick)
        if feeder is None:
            return self._is_at_rest()
        return feeder.all_sent and tick["state"] == codes.STATE_ARRIVED

    def _is_at_rest(self) -> bool:
        tick = self._watcher.tick
        about_to_move = (codes.STATE_DRIVING, codes.STATE_TURNING, codes.STATE_JOGGING)
        return bool(tick) and not (
            tick["v_um_s"] or tick["w_urad_s"] or tick["state"] in about_to_move
        )

    def _require_configured(self) -> None:
        if self._session.status.words["trouble"]:
            raise TrundleError(
                f"{self.where}: the robot stands still, as {self.health.trouble}; "
                "run `trundle flash`"
            )
