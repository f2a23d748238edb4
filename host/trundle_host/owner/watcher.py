"""Turns the board's ticks into states and events."""

import math
from collections.abc import Callable

from trundle import codes
from trundle.fixed import wrap_diff
from trundle.link import wire
from trundle_host.model.entries import (
    FIX_STATUSES,
    SIGHTING_STATUSES,
    Entry,
    drift_names,
    fault_names,
)
from trundle_host.model.learnt import Learnt
from trundle_host.model.route import Pose
from trundle_host.owner.dispatcher import Dispatcher
from trundle_host.owner.docking import DockWatch
from trundle_host.owner.events import Drift, Event, Fault, FixJudged, SightingJudged, State
from trundle_host.owner.feed import Feed, Tick
from trundle_host.owner.stops import StopLedger
from trundle_host.wire import records


class Watcher:
    def __init__(
        self,
        feed: Feed,
        dispatcher: Dispatcher,
        stops: StopLedger,
        unix_s: Callable[[float], float],
    ) -> None:
        """`unix_s` turns a time of the steady clock into the user's."""
        self.tick: dict[str, int] = {}  # the latest, by the names of layouts.TICK
        self.dock = DockWatch()
        self._feed = feed
        self._dispatcher = dispatcher
        self._stops = stops
        self._unix_s = unix_s
        self._odometry_um = (0, 0)
        self._learnt: Learnt | None = None
        self._monotonic_s = self._time_s = 0.0

    def take(self, record: bytes, tick: dict[str, int], monotonic_s: float, new_core: bool) -> None:
        before, self.tick = self.tick, tick
        new_core = new_core or not before  # A damaged status may have named the core wrongly.
        period_s = max(wrap_diff(tick["now_us"], before["now_us"]), 0) / 1e6 if before else 0
        self._monotonic_s = monotonic_s
        time_s = self._time_s = self._unix_s(monotonic_s)
        self._stops.on_tick(tick)
        # The board's odometry wraps at ±537 m, which a localiser should not have to know.
        x_um, y_um = tick["odom_x_um"], tick["odom_y_um"]
        if new_core:
            self._learnt = None
        else:
            x_um = self._odometry_um[0] + wrap_diff(x_um, before["odom_x_um"])
            y_um = self._odometry_um[1] + wrap_diff(y_um, before["odom_y_um"])
        self._odometry_um = x_um, y_um

        events: list[Event] = []
        if len(record) > wire.TICK_SIZE:
            for entry in records.events_of(record, 0):
                events += self._events_of(entry)
        # From the latched bits, which no hole can hide.
        if new_faults := tick["faults"] & ~(0 if new_core else before["faults"]):
            events += [Fault(time_s, name) for name in fault_names(new_faults)]
        x_m, y_m = self._feed.board.origin_m
        pose = Pose(tick["x_um"] / 1e6 + x_m, tick["y_um"] / 1e6 + y_m, tick["heading_urad"] / 1e6)
        events += self._dispatcher.on_tick(tick, pose, time_s, period_s)
        events += self.dock.on_tick(tick, time_s, new_core)
        for event in events:
            self._feed.publish(event)
        self.publish()

    def publish(self, again: bool = False) -> None:
        """Also between two ticks, when a call has changed the route."""
        dispatcher = self._dispatcher
        state = State.of(
            self.tick,
            self._time_s,
            self._feed.board.origin_m,
            self._odometry_um,
            self._monotonic_s,
            self._stops.count,
            dispatcher.progress(),
            self._learnt,
            self._speed_cap_m_s(),
        )
        arrival = self.dock.arrival or dispatcher.arrival
        ended = arrival is not None if dispatcher.route or self.dock.under_way else state.at_rest
        self._feed.publish(Tick(state, dispatcher.ready, ended, arrival, again))

    def _speed_cap_m_s(self) -> float | None:
        cap_m_s = self._feed.board.health.speed_limit_m_s
        if self.tick["flags"] & codes.SLOW_PIN and (config := self._feed.config):
            return min(cap_m_s or math.inf, config.warning_speed_um_s / 1e6)
        return cap_m_s

    def _stamp_s(self, entry: Entry) -> float:
        return self._time_s + wrap_diff(entry.words["stamp_us"], self.tick["now_us"]) / 1e6

    def _events_of(self, entry: Entry) -> list[Event]:
        words, time_s = entry.words, self._time_s
        if entry.code == codes.EVENT_FIX:
            residual = (words[f"residual_{part}"] / 1e6 for part in ("x_um", "y_um", "urad"))
            status = FIX_STATUSES.get(words["status"], "unknown")
            return [FixJudged(time_s, self._stamp_s(entry), status, Pose(*residual))]
        if entry.code == codes.EVENT_SIGHTING:
            status = SIGHTING_STATUSES.get(words["status"], "unknown")
            off_m = math.hypot(words["residual_x_um"], words["residual_y_um"]) / 1e6
            off_rad = words["residual_urad"] / 1e6
            return [SightingJudged(time_s, self._stamp_s(entry), status, off_m, off_rad)]
        if entry.code == codes.EVENT_DOCK:
            return [*self.dock.on_event(entry, time_s)]
        if entry.code == codes.EVENT_CALIBRATION:
            config = self._feed.config
            self._learnt = Learnt.of(words, config) if config else None
            return []
        if entry.code == codes.EVENT_DRIFT:
            rates = words["um_per_m"] / 1e6, words["urad_per_turn"] / 1e6
            return [Drift(time_s, *rates, drift_names(words["warning"]))]
        return self._dispatcher.on_event(entry, time_s)
