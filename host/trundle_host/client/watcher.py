"""Follows the board's records, and sends the nodes and fixes that no caller waits for."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from trundle import codes
from trundle.fixed import wrap_diff
from trundle.link import wire
from trundle_host.client import events
from trundle_host.client.events import Event, State
from trundle_host.client.recorder import Recorder
from trundle_host.errors import TrundleError
from trundle_host.model.corners import Corner
from trundle_host.model.entries import FIX_STATUSES, Entry, drift_names, fault_names
from trundle_host.model.route import Point, Pose
from trundle_host.protocol import records
from trundle_host.protocol.errors import Refused
from trundle_host.protocol.feeder import Feeder
from trundle_host.protocol.session import Request, Session
from trundle_host.protocol.words import pose_words

KEPT = 10_000  # events or states that nobody has read; beyond that the oldest go
_WAITING_FIXES = 8  # a localiser that outruns the loop loses its oldest


class Watcher:
    def __init__(self, session: Session, epoch_s: Callable[[], float]) -> None:
        self._session = session
        self._epoch_s = epoch_s
        self.origin_m: Point = (0, 0)
        self.tick: dict[str, int] = {}  # the latest, by the names of layouts.TICK
        self.events: deque[Event] = deque(maxlen=KEPT)
        self.listeners: list[deque[State]] = []
        self.fixes: deque[Request] = deque(maxlen=_WAITING_FIXES)
        self.problem: TrundleError | None = None  # for the next caller that waits
        self.recorder: Recorder | None = None
        self.on_begin: Callable[[], None] = lambda: None
        self.feeder: Feeder | None = None
        self.feeding = True
        self.arrival: events.Arrived | None = None
        self._reported = -1  # the last node that was reported as passed
        self._node: Request | None = None  # in flight
        self._fix_went_last = False
        self._recording = True
        self._odometry_um = (0, 0)
        session.on_record = self._on_record

    def host_s(self, stamp_us: int) -> float:
        return self._session.clock.host_s(stamp_us) + self._epoch_s()

    def state(self) -> State:
        return State.of(
            self.tick, self.host_s(self.tick["now_us"]), self.origin_m, self._odometry_um
        )

    def start_route(self, feeder: Feeder) -> None:
        self.feeder = feeder
        self.arrival = None
        self._reported = -1

    @property
    def fed(self) -> bool:
        """Whether the board has all the nodes that it has room for."""
        return self._node is None and not (self.feeding and self.feeder and self.feeder.has_next)

    def has_unreported(self, failure: TrundleError) -> bool:
        """Whether no caller has yet been told of the recorder's failure."""
        return self._recording or self.problem is failure

    def feed(self) -> None:
        session = self._session
        if self.recorder and self.recorder.failure and self._recording:
            self._recording = False
            self.problem = self.recorder.failure
            session.submit(Request.command([codes.PAUSE]))
        if fix := session.runtime.take_fix():
            with suppress(TrundleError):  # until BEGIN, the origin may be far from the robot
                words = [fix.time_us, *pose_words(fix.pose, self.origin_m), codes.UNSET]
                self.fixes.append(Request.command([codes.FIX, *words]))
        if not session.idle:
            return
        # Turn about, so that neither a dense route nor a fast localiser shuts the other out.
        self._fix_went_last = bool(self.fixes) and (self.fed or not self._fix_went_last)
        if self._fix_went_last:
            session.submit(self.fixes.popleft())
        elif self.feeder and not self.fed:
            label = self.feeder.nodes[self.feeder.sent].id
            self._node = session.submit(Request.command(self.feeder.next_command(), label))

    def _on_record(self, record: bytes, request: Request | None) -> None:
        kind = record[2]
        if request is not None and request is self._node:
            self._on_node(request.refusal)
        if kind in (wire.RECORD_TICK, wire.RECORD_ANSWER):
            self._on_tick(record, request)
        elif kind == wire.RECORD_HOLE:
            if self.recorder:
                self.recorder.hole(records.words_of(record[wire.RECORD_HEAD_SIZE :])[0])
            if self.feeder:
                self.feeder.passed = self.feeder.sent - 1  # the board will say if it is not so
        elif kind == wire.RECORD_STATUS and self.recorder:
            self.recorder.status(self._session.status)

    def _on_node(self, refusal: int) -> None:
        self._node = None
        feeder = self.feeder
        if feeder is None:
            return
        if refusal == codes.REFUSED_QUEUE_FULL:
            feeder.found_full()
        elif refusal:
            self.problem = Refused(f"node {feeder.name(feeder.sent)}", refusal)
            self.feeder = None
        else:
            feeder.sent += 1
            self.arrival = None

    def _on_tick(self, record: bytes, request: Request | None) -> None:
        before, tick = self.tick, records.tick_of(record)
        self.tick = tick
        if tick["command_words"] and records.command_of(record)[0] == codes.BEGIN:
            before = {}
            self.on_begin()
        # The board's odometry wraps at ±537 m, which a localiser should not have to know.
        x_um, y_um = tick["odom_x_um"], tick["odom_y_um"]
        if before:
            x_um = self._odometry_um[0] + wrap_diff(x_um, before["odom_x_um"])
            y_um = self._odometry_um[1] + wrap_diff(y_um, before["odom_y_um"])
        self._odometry_um = x_um, y_um
        if self.recorder:
            truth = self._session.runtime.truth(tick["now_us"])
            label = request.label if request else ""
            self.recorder.tick(record, self._session.clock.board_us, truth, label)
        if len(record) > wire.TICK_SIZE:
            for entry in records.events_of(record, 0):
                self._on_event(entry, self.host_s(tick["now_us"]))
        # From the latched bits, which no hole can hide.
        if new_faults := tick["faults"] & ~before.get("faults", 0):
            time_s = self.host_s(tick["now_us"])
            self.events += [events.Fault(time_s, name) for name in fault_names(new_faults)]
        if tick["state"] in (codes.STATE_IDLE, codes.STATE_JOGGING):
            self.feeder = None
        elif tick["state"] == codes.STATE_ARRIVED and self.arrival is None:
            self._arrived_in_a_hole()
        for listener in self.listeners:
            listener.append(self.state())

    def _arrived_in_a_hole(self) -> None:
        if self.feeder and self.feeder.all_sent:
            state, goal, last = self.state(), self.feeder.nodes[-1], len(self.feeder.nodes) - 1
            error_um = round(math.dist(state.pose[:2], (goal.x, goal.y)) * 1e6)
            facing_rad = (
                state.pose[2] if goal.heading_deg is None else math.radians(goal.heading_deg)
            )
            error_urad = round(math.remainder(facing_rad - state.pose[2], math.tau) * 1e6)
            self._on_event(Entry.event(0, codes.EVENT_PASSED, (last, last)), state.time_s)
            self._on_event(
                Entry.event(0, codes.EVENT_ARRIVED, (last, error_um, error_urad)), state.time_s
            )

    def _on_event(self, entry: Entry, time_s: float) -> None:
        words, feeder = entry.words, self.feeder
        if entry.code == codes.EVENT_FIX:
            residual = (words[f"residual_{part}"] / 1e6 for part in ("x_um", "y_um", "urad"))
            status = FIX_STATUSES.get(words["status"], "unknown")
            stamp_s = self.host_s(words["stamp_us"])
            self.events.append(events.FixJudged(time_s, stamp_s, status, Pose(*residual)))
        elif entry.code == codes.EVENT_DRIFT:
            rates = words["um_per_m"] / 1e6, words["urad_per_turn"] / 1e6
            self.events.append(events.Drift(time_s, *rates, drift_names(words["warning"])))
        elif feeder is None:
            return
        elif entry.code == codes.EVENT_CORNER:
            corner = Corner.from_event(words, feeder.name(words["node"]), self.origin_m)
            self.events.append(events.CornerDecided(time_s, corner))
        elif entry.code == codes.EVENT_PASSED:
            for index in range(self._reported + 1, words["last"] + 1):
                self.events.append(events.NodePassed(time_s, feeder.name(index), index))
            feeder.passed = self._reported = words["last"]
        elif entry.code == codes.EVENT_ARRIVED and words["node"] == len(feeder.nodes) - 1:
            errors = words["error_um"] / 1e6, words["error_urad"] / 1e6
            self.arrival = events.Arrived(time_s, feeder.name(words["node"]), *errors)
            self.events.append(self.arrival)
