"""The client's API. It turns each call into a command of the owner's table, or reads the feed."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from trundle import codes
from trundle.config import Config
from trundle_host.client.backend import Backend
from trundle_host.client.history import BoardHistory
from trundle_host.common import feedback
from trundle_host.common.closing import Closing
from trundle_host.errors import LinkError, TrundleError
from trundle_host.log import LogWriter, Meta
from trundle_host.model.floor import Floor
from trundle_host.model.route import Node, Point, Pose
from trundle_host.owner.commands import RobotCommands
from trundle_host.owner.dock_commands import DockCommands
from trundle_host.owner.events import Arrived, Event, Faulted, Health, Outlook, State
from trundle_host.owner.feed import KEPT, EventReader, Tick, Update
from trundle_host.owner.recording import Recording, open_sequel
from trundle_host.owner.route_commands import RouteCommands
from trundle_host.owner.table import Command, P, T
from trundle_host.runtimes import Runtime
from trundle_host.wire.dock_words import as_pose, sighting_words
from trundle_host.wire.words import fix_words

Nodes = Iterable[Node | Sequence[float]]


class Robot(Closing):
    """Made by `connect`. Leaving its `with` brakes the robot, and then closes the log.

    Any thread may make any call. One that raises has changed nothing, unless it raises
    `LinkError`: the board may then have taken it, and stops for want of a heartbeat.
    """

    def __init__(
        self, backend: Backend, owned: ExitStack | None = None, fix_weight: float | None = None
    ) -> None:
        self.backend = backend
        self.where = backend.link.runtime.where
        self._link = backend.link
        self._feed = backend.link.feed
        self._owned = owned or ExitStack()
        self._fix_weight = fix_weight
        self._has_begun = False
        self._threads = threading.local()
        self._closing = threading.RLock()
        self._recording = Recording(
            self._link, lambda failure: self._call(RobotCommands.pause_for_log, failure)
        )

    # Commands. Each returns once the board has accepted it, or raises.

    def follow(
        self, nodes: Nodes, *, go: bool = True, simplify_m: float | None = None, join: str = "auto"
    ) -> None:
        """Start a route from where the robot is. While a stop holds, it waits for `resume`.

        If it is the route that the robot is on, or was on, it goes on from where it has got to.

        nodes       each a `Node`, a point `(x, y)`, or a `Pose` to stop at with that heading
        go          False makes the route wait for `resume`
        simplify_m  leave out nodes, as long as the path passes this near to them
        join        "auto" starts on the edge that the robot stands on, and "first" on the first
        """
        self._feed.raise_problem()
        self._call(RouteCommands.follow, as_nodes(nodes), go, simplify_m, join)
        if go:
            self._warn_if_held("the route")

    def reroute(self, nodes: Nodes, *, simplify_m: float | None = None) -> None:
        """Change to a path that begins near the robot, at any speed. At rest it is as `follow`.

        nodes       the whole new path. The robot keeps to the old one for its braking distance
        simplify_m  as for `follow`
        """
        self._feed.raise_problem()
        self._call(RouteCommands.reroute, as_nodes(nodes), simplify_m)

    def check(self, nodes: Nodes, *, simplify_m: float | None = None) -> None:
        """Raise if `follow` would refuse these nodes from the first one. Nothing changes.

        nodes, simplify_m  as for `follow`
        """
        self.health.require_configured(self.where)
        self._call(RouteCommands.check, as_nodes(nodes), simplify_m)

    def use_map(self, floor: Floor | None) -> None:
        """Take the clearances of all later routes from the map `floor`. None ends that."""
        self._call(RouteCommands.use_map, None if floor is None else floor.as_meta())

    def extend(self, nodes: Nodes) -> None:
        """Add `nodes` to the end, at any time. An arrived robot sets off, unless a stop holds."""
        self._feed.raise_problem()
        self._call(RouteCommands.extend, as_nodes(nodes))

    def replace(self, after: int | str, nodes: Nodes) -> None:
        """Replace all nodes beyond `after`, which is a node's index or its id.

        after  that node's index, or its id as text
        nodes  what follows it from now on; may be empty
        """
        self._feed.raise_problem()
        after = after if isinstance(after, str) else int(after)
        self._call(RouteCommands.replace, after, as_nodes(nodes))

    def dock(self, marker: Pose, *, reverse: bool | None = None) -> None:
        """From rest, drive into a dock by the sightings that `sight` gives. It drops any route.

        marker   where the sensor sees the marker once the robot is docked
        reverse  True backs in. By default it does so if the marker then lies behind the axle
        """
        self._feed.raise_problem()
        self._call(DockCommands.dock, as_pose(marker, "the marker"), reverse)
        self._warn_if_held("docking")

    def sight(
        self,
        seen: Pose,
        time_s: float,
        *,
        sigma_m: float | None = None,
        sigma_rad: float | None = None,
    ) -> None:
        """Say where the dock's marker was seen. It never waits: see the event `SightingJudged`.

        seen       the marker in the sensor's frame: ahead, to the left, and its heading
        time_s     when it was seen, as `now` gives it
        sigma_m    the standard deviation of x, and of y. By default it is learnt
        sigma_rad  likewise for the heading
        """
        seen = as_pose(seen, "the sighting")
        # Checked here as well, since a service does not answer.
        sighting_words(seen, sigma_m, sigma_rad)
        time_s = self._link.clock.unix_s(self._link.clock.steady_s(time_s))
        self._call(DockCommands.sight, seen, time_s, sigma_m, sigma_rad)

    def undock(self, distance_m: float, *, reverse: bool | None = None) -> None:
        """From rest, drive straight out of the dock, by odometry alone.

        distance_m  how far
        reverse     True backs out. By default it goes the opposite way to how it came in
        """
        self._feed.raise_problem()
        self._call(DockCommands.undock, distance_m, reverse)
        self._warn_if_held("undocking")

    def cancel(self) -> None:
        """Brake along the path, and drop the route. It also ends a jog, docking or undocking."""
        self._call(RouteCommands.cancel)

    def pause(self) -> None:
        """Brake along the path, keep the route, and stand until `resume`."""
        self._call(RobotCommands.pause)

    def protective_stop(self) -> None:
        """Brake hard along the path, keep the route, and stand until `resume`."""
        self._call(RobotCommands.protective_stop)

    def emergency_stop(self) -> None:
        """Command zero at once, and latch a fault."""
        self._call(RobotCommands.emergency_stop)

    def resume(self, stops: int | None = None) -> None:
        """Go on after a pause, a protective stop or a cleared fault. Otherwise, `release`.

        stops  `State.stops` when the decision to go on was made; by default, now. The call is
               refused if another stop has come since
        """
        stops = self._stop_count() if stops is None else stops
        self._feed.raise_problem()
        self._call(RobotCommands.resume, stops)

    def release(self) -> None:
        """End the hold of the node that the robot stands at, if any. It never ends a stop."""
        self._feed.raise_problem()
        self._call(RobotCommands.release)

    def clear(self, stops: int | None = None) -> None:
        """Clear the faults, once the robot has stopped. A route stays paused until `resume`.

        stops  as for `resume`
        """
        stops = self._stop_count() if stops is None else stops

        def can_clear() -> bool:
            tick = self._feed.ready_tick
            return tick is not None and (tick.state.at_rest or not tick.state.faults)

        self._until(can_clear)
        self._call(RobotCommands.clear, stops)

    def limit_speed(self, speed_m_s: float | None) -> None:
        """Cap the speed at `speed_m_s`, below the configured limit. None lifts the cap."""
        self._call(RobotCommands.limit_speed, speed_m_s)

    def limit_acceleration(
        self,
        accel_m_s2: float | None = None,
        brake_m_s2: float | None = None,
        lateral_m_s2: float | None = None,
    ) -> None:
        """Drive more gently, as with a load. The robot must be at rest; its route may be paused.

        accel_m_s2    for gaining speed. Each is at most the configured limit, which None restores
        brake_m_s2    for losing speed, except in a protective stop
        lateral_m_s2  for speed × turn rate
        """
        self._call(RobotCommands.limit_acceleration, accel_m_s2, brake_m_s2, lateral_m_s2)

    def set_footprint(
        self,
        radius_m: float | None = None,
        *,
        front_m: float | None = None,
        back_m: float | None = None,
        width_m: float | None = None,
    ) -> None:
        """At rest, make the footprint larger, as for a load. With no size, it is the robot's own.

        What is left of a paused or held route is planned again. If that no longer fits, it raises.

        radius_m         of a circle about the middle of the axle
        front_m, back_m  of a rectangle, from the axle. A size that is left out is the robot's own
        width_m          the rectangle's whole width
        """
        self._call(RouteCommands.set_footprint, radius_m, front_m, back_m, width_m)

    def jog(self, v_m_s: float, w_rad_s: float) -> None:
        """Drive without a route, within the limits. Unless it is repeated, the robot brakes.

        v_m_s    the speed, forwards
        w_rad_s  the turn rate, counter-clockwise
        """
        self._feed.raise_problem()
        self._call(RobotCommands.jog, v_m_s, w_rad_s)

    def jog_duties(self, left: float, right: float) -> None:
        """Power bare motors directly, with no limit on their speed. It ends as a jog does.

        left, right  each wheel's duty, from -1 to 1; positive is forwards
        """
        self._feed.raise_problem()
        self.require_bare_motors()
        self._call(RobotCommands.jog_duties, left, right)

    def require_bare_motors(self) -> None:
        """Raise unless the robot has `motor.driver = "pwm"`."""
        if self.health.motor_driver != "pwm":
            raise TrundleError(
                f'{self.where}: this is only for bare motors, with motor.driver = "pwm"; '
                "a motor controller has a speed loop of its own"
            )

    def tune(self) -> dict[str, float]:
        """Measure bare motors. The robot DRIVES for about 15 s, up to 1 m from where it stands.

        Returns the settings for robot.toml by name, which also hold until this program closes.
        If the robot is blocked, lifted or stopped, it stops the motors and raises.
        """
        from trundle_host.client.tuning.tune import tune  # numpy is slow to import

        self.require_bare_motors()
        if self.config is None:
            self.begin()
        assert self.config is not None
        tuned, config = tune(self.config, self.states(), self.jog_duties, lambda: self.state)
        self.cancel()
        self.wait_for_rest()
        self.begin(config)
        return tuned

    def set_pose(self, pose: Pose) -> None:
        """Say that the robot is at `pose`. Unlike a fix, it is believed however far off.

        A pose beyond the board's reach moves its origin there, and a log goes on in a new file.
        """
        self._call(RobotCommands.set_pose, Pose(*pose))

    def expect_fixes(self, expected: bool = True) -> None:
        """Say whether the robot relies on fixes, as its first fix also does.

        expected  True makes it stop with `position_lost` if they fail, or never come
        """
        self._call(RobotCommands.expect_fixes, expected)

    def fix(
        self,
        pose: Point | Pose,
        time_s: float,
        weight: float | None = None,
        *,
        sigma_m: float | None = None,
        sigma_rad: float | None = None,
        source: str | None = None,
    ) -> None:
        """Say where the robot was. It never waits: see the event `FixJudged`.

        pose       of the sensor, on the map; or only `(x, y)`, if it measures no heading
        time_s     when it was there, as `now` gives it
        weight     the share of the error to take, from 0 to 1, in place of the filter's choice
        sigma_m    the standard deviation of x, and of y. By default the settings', or learnt
        sigma_rad  likewise for the heading
        source     a name for the localiser, if there are several
        """
        if weight is None and sigma_m is None and sigma_rad is None:
            weight = self._fix_weight
        # Checked here as well, since a service does not answer.
        fix_words(pose, self.origin_m, weight, sigma_m, sigma_rad, source)
        time_s = self._link.clock.unix_s(self._link.clock.steady_s(time_s))
        given = Pose(*pose) if len(pose) == 3 else (pose[0], pose[1])
        self._call(RobotCommands.fix, given, time_s, weight, sigma_m, sigma_rad, source)

    def begin(
        self,
        config: Config | None = None,
        start: Pose | None = None,
        origin_m: Point | None = None,
        log: Path | None = None,
        meta: Meta | None = None,
        mode: int = codes.MODE_DRIVE,
    ) -> None:
        """What `connect` does to take over: a fresh core, from which a log can be replayed.

        config    its settings; by default `default_config`, or those of a program that died
        start     the robot's pose; by default it is kept
        origin_m  where the board's frame is to lie on the map; by default it stays
        log       where to record from now on
        meta      what that log is to say of the run
        mode      one of `trundle.codes.MODE_…`
        """
        self.health.require_configured(self.where)
        if config is None and self.default_config is None:
            raise TrundleError(
                f"{self.where}: its settings are of another version; run `trundle flash`"
            )
        start = None if start is None else Pose(*start)
        settings = config.values() if config else None
        with ExitStack() as stack:
            if log is not None:
                self.backend.subscribe_records()
                first, sequel = partial(LogWriter, log), partial(open_sequel, log)
                stack.enter_context(self._recording.expecting(first, meta or Meta(), sequel))
            notes = self._call(RobotCommands.begin, settings, start, origin_m, mode)
        if not self._has_begun:  # Later notes would only be about this program's own run.
            for note in notes:
                feedback.warn(f"{self.where}: {note}")
        self._has_begun = True

    def give_up_command(self) -> None:
        """At rest: let another client of the service drive. The next command takes it again."""
        self._call(RobotCommands.give_up_command)

    def close(self) -> None:
        """Brake if this program has driven the robot, and close the log and the port.

        Calls that other threads make from now on raise `LinkError`.
        """
        with self._closing, self._owned:
            try:
                if self._link.failure is None:
                    with suppress(LinkError):
                        self._call(RobotCommands.disconnect, self._has_begun)
            finally:
                self._link.close()
                self._recording.close()

    # Watching and waiting.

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
        return self._call(RobotCommands.has_command)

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
            self._link.until(lambda: self._feed.ready_tick)
            assert self._feed.tick is not None
            return self._feed.tick.state

    @property
    def route(self) -> list[Node]:
        """The nodes that are still ahead, as they were given."""
        self.health.require_configured(self.where)
        return self._call(RouteCommands.nodes_ahead)

    def outlook(self) -> Outlook:
        """The next nodes, the destination, who is in command and who has stopped the robot."""
        return self._call(RouteCommands.outlook)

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
        return self._call(RobotCommands.host_s, stamp_us)

    def board_us(self, time_s: float) -> int:
        """The board's stamp for `time_s`, which must be within five minutes of `now`."""
        return self._call(RobotCommands.board_us, time_s)

    def sleep(self, seconds: float) -> None:
        """Wait for `seconds`. It also lets a simulation run, and raises if the link fails."""
        self._until(lambda: False, seconds)

    def wait(self, timeout_s: float | None = None) -> Arrived | None:
        """Wait for the end of the route or the docking. Returns `Arrived`, or None if cancelled.

        Raises Faulted, or TimeoutError after `timeout_s`. A stop that holds is not an end.
        """
        ends: list[Tick] = []  # another thread may set the robot off again at once

        def has_ended() -> bool:
            ends[:] = [tick] if (tick := self._feed.final_tick) else []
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
                self._thread_reader().note_waited_for(arrival)
        return arrival

    def wait_for_rest(self) -> None:
        """Wait until the robot commands no motion. It does not ask it to stop."""
        self._until(lambda: (tick := self._feed.ready_tick) and tick.state.at_rest)

    def events(self) -> Iterator[Event]:
        """Each event as it comes, until the robot has arrived, been cancelled, or faulted.

        Each thread is a reader of its own, and gets every event once.
        """
        reader = self._thread_reader()
        while True:
            self._until(lambda: reader.unread() or self._feed.final_tick)
            with self._link.lock:
                if not (unread := reader.unread()):
                    return
                event = unread.popleft()
            yield event

    def poll(self) -> list[Event]:
        """The events that have come since this thread last read them. It does not wait."""
        return self._thread_reader().poll()

    def reader(self) -> EventReader:
        """A reader of events that belongs to no thread. Call its `poll`."""
        return EventReader(self._feed)

    def states(self) -> Iterator[State]:
        """Every tick from now on, without end. Each thread may have its own."""
        queue: deque[State] = deque(maxlen=KEPT)

        def subscriber(update: Update) -> None:
            if isinstance(update, Tick) and not update.again:
                queue.append(update.state)

        self._feed.subscribe(subscriber)
        try:
            while self._link.until(lambda: queue):
                yield queue.popleft()
        finally:
            self._feed.unsubscribe(subscriber)

    def query(self, words: Sequence[int]) -> list[int]:
        """Send `words` to `trundle.link.queries`. `history` does this for you, in SI units."""
        return self._call(RobotCommands.query, list(words))

    def _call(self, command: Command[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.backend.call(command, *args, **kwargs)

    def _warn_if_held(self, what: str) -> None:
        tick, config = self._feed.tick, self._feed.config
        if tick and tick.state.held and config:
            by_itself = config.auto_resume_ms != codes.UNSET and "pause" not in tick.state.held
            end = "it to end" if by_itself else "`resume`"
            feedback.warn(f"a stop holds, so {what} waits for {end}")

    def _thread_reader(self) -> EventReader:
        if not hasattr(self._threads, "reader"):
            self._threads.reader = self.reader()
        reader: EventReader = self._threads.reader
        return reader

    def _until(self, done: Callable[[], object], timeout_s: float | None = None) -> bool:
        def done_or_raise() -> object:
            self._feed.raise_problem()
            return done()

        return self._link.until(done_or_raise, timeout_s)

    def _stop_count(self) -> int:
        self.health.require_configured(self.where)
        self._link.until(lambda: self._feed.tick)
        return self.backend.stop_count()


def as_nodes(nodes: Nodes) -> list[Node]:
    return [_as_node(node, index) for index, node in enumerate(nodes)]


def _as_node(node: Node | Sequence[float], index: int) -> Node:
    if isinstance(node, Node):
        given_id: object = node.id  # a program may well number its nodes
        return node if isinstance(given_id, str) else replace(node, id=str(given_id))
    if isinstance(node, Pose):
        return Node(node.x_m, node.y_m, heading_deg=math.degrees(node.heading_rad))
    try:
        return Node(float(node[0]), float(node[1]))
    except (TypeError, ValueError, LookupError):
        raise TrundleError(f"node {index} must be a Node, a Pose or (x, y), not {node!r}") from None
