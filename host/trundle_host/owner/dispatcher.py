"""Keeps the host's route the same as the board's, and turns its progress into events."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from trundle import codes
from trundle.link import wire
from trundle_host.common import feedback
from trundle_host.model.corners import Corner
from trundle_host.model.entries import Entry
from trundle_host.model.route import Pose, is_added
from trundle_host.model.route_state import Passing, Progress, RouteState
from trundle_host.owner.events import Arrived, CornerDecided, Event, NodePassed
from trundle_host.owner.feed import Feed, Problem
from trundle_host.owner.recall import Recall
from trundle_host.owner.route_file import RouteFile
from trundle_host.wire.errors import Refused
from trundle_host.wire.sender import Sender
from trundle_host.wire.session import Request

_NO_ROUTE = (codes.STATE_IDLE, codes.STATE_JOGGING, codes.STATE_CANCELLING)
_GOING_ON = (codes.STATE_DRIVING, codes.STATE_TURNING)
# After these, the same route is planned anew from where the robot stands.
_OFF_COURSE = (
    codes.FAULT_PATH_ERROR
    | codes.FAULT_CLEARANCE
    | codes.FAULT_GOAL_MISSED
    | codes.FAULT_ROUTE_BLOCKED
    | codes.FAULT_NO_PROGRESS
)


class Dispatcher:
    """It sends nodes as the board has room, and reads a route that somebody else sent."""

    def __init__(self, feed: Feed, submit: Callable[[Request], object], file: RouteFile) -> None:
        self.latest: RouteState | None = None  # the board's route, or the last that it had
        self._file = file
        self.suspended = False  # no node is sent, as one could set an arrived robot off
        self.in_flight = False
        self.may_be_behind = False
        self._held_back = False
        self._feed = feed
        self._submit = submit
        self._sender: Sender | None = None
        self._arrival: Arrived | None = None
        self._recall: Recall | None = None
        self._cancelling = False  # The robot still brakes along the latest route.
        self._pose = Pose(0, 0, 0)

    @property
    def route(self) -> RouteState | None:
        return self._sender.route if self._sender else None

    @property
    def ready(self) -> bool:
        return self._recall is None

    @property
    def arrival(self) -> Arrived | None:
        """At the end of this route, or of one that the board has since dropped."""
        return None if self.route and not self.route.arrived else self._arrival

    @property
    def has_next(self) -> bool:
        if self._sender is None or self.suspended or self._held_back:
            return self._recall is not None
        return self._sender.has_next

    @property
    def fed(self) -> bool:
        """Whether the board has all the nodes that it has room for."""
        return not (self.in_flight or self.has_next)

    def progress(self) -> Progress:
        return self.route.progress() if self.route else Progress()

    @contextmanager
    def changing(self) -> Iterator[None]:
        """No node is sent until the changed route has been saved.

        So whenever this process dies, every node that the board has is in the saved route.
        """
        self._held_back = True
        try:
            yield
        finally:
            self.save()
            self._held_back = False

    def start(self, route: RouteState | None) -> None:
        """The board has begun this route, or dropped the one that it had."""
        self._hold(route)
        self._arrival = self._recall = None
        self.suspended = self._cancelling = False

    def cancel(self) -> None:
        had_route = self.route is not None
        self.start(None)
        self._cancelling = had_route
        self.save()  # The board is about to forget how much of a wait is done.

    def go_on(self) -> None:
        self.suspended = False

    def save(self) -> None:
        with self._feed.lock:
            route = self.latest
            if saved := route and self._file.encode(route, self._feed.board.boot_id):
                self._file.write(saved)

    def drop(self) -> None:
        """As `start(None)`, but `wait` still returns the arrival."""
        arrival = self.arrival
        self.start(None)
        self._arrival = arrival

    def read_again(self) -> None:
        """The board's route may have changed without this host."""
        self.latest = self.latest or self._file.read(self._feed.board.boot_id)
        self._recall = Recall(self.latest)
        self._sender = None

    def next_request(self) -> Request:
        if self._recall:
            request = self._recall.request()
            request.on_answer = partial(self._on_recall, self._recall)
        else:
            assert self._sender is not None
            route, command = self._sender.route, self._sender.next_command()
            request = Request.command(command, route.nodes[route.sent + 1].id)
            request.on_answer = partial(self._on_node, self._sender, command)
        self.in_flight = True
        return request

    def on_programs_command(self, entry: Entry) -> None:
        """The board has accepted a command from a program that runs on it."""
        if entry.code == codes.ROUTE:
            self.start(RouteState(self._feed.board.origin_m, self._pose[:2]))
        elif self.route:
            self.route.on_command(entry)

    def on_event(self, entry: Entry, time_s: float) -> list[Event]:
        route, words = self.latest if self._cancelling else self.route, entry.words
        if route is None:
            return []
        if entry.code == codes.EVENT_CORNER:
            corner = Corner.from_event(words, route.name(words["node"]), route.origin_m)
            if is_added(corner.node):
                return []
            return [
                CornerDecided(time_s, replace(corner, index=route.leg(words["node"]).last_index))
            ]
        events = _passings(route.on_event(entry), time_s)
        route.forget_passed()
        if entry.code == codes.EVENT_PASSED:
            self._file.note_passed(route.passed)
        if entry.code == codes.EVENT_ARRIVED and route.arrived:
            self.save()
            errors = words["error_um"] / 1e6, words["error_urad"] / 1e6
            self._arrival = Arrived(time_s, route.name(route.end), *errors)
            events.append(self._arrival)
        return events

    def on_tick(
        self, tick: Mapping[str, int], pose: Pose, time_s: float, period_s: float
    ) -> list[Event]:
        self._pose, state = pose, tick["state"]
        if state in _NO_ROUTE and (self.route or self._recall):
            was_driving = self.route is not None and state == codes.STATE_CANCELLING
            self.drop()
            self._cancelling = was_driving
        route = self.latest if self._cancelling else self.route
        if self._cancelling and not (tick["v_um_s"] or tick["w_urad_s"]):
            self._cancelling, route = False, None
            self.save()
        if route is None:
            return []
        if tick["v_um_s"]:
            route.left_at = pose[:2]
        if tick["faults"] & _OFF_COURSE:
            route.off_course = True
        elif state in _GOING_ON:
            route.off_course = False
        if state == codes.STATE_ARRIVED and route.nodes and route.all_sent and not route.arrived:
            # The board's own event fell into a hole, or came before this host did.
            goal = route.leg(route.end).given[-1]
            facing_rad = pose[2] if goal.heading_deg is None else math.radians(goal.heading_deg)
            words = [
                route.end,
                round(math.dist(pose[:2], (goal.x, goal.y)) * 1e6),
                round(math.remainder(pose[2] - facing_rad, math.tau) * 1e6),
            ]
            return self.on_event(Entry.event(0, codes.EVENT_ARRIVED, words), time_s)
        was_waiting, was_holding = route.waited_s is not None, route.holding
        passings = route.on_tick(tick, period_s)
        if (was_waiting and route.waited_s is None) or was_holding != route.holding:
            self.save()  # The next owner must neither repeat that work nor skip it.
        return _passings(passings, time_s)

    def on_hole(self) -> None:
        if self._feed.board.health.program_running:
            self.read_again()  # its commands may be among what is lost
        else:
            self.may_be_behind = self.route is not None

    def progress_request(self) -> Request:
        """The news of passed nodes may have been lost in a hole, so it asks the board."""
        self.may_be_behind = False
        request = Request.command([wire.RECALL, -1])
        request.on_answer = partial(self._on_progress, self.route)
        return request

    def _hold(self, route: RouteState | None) -> None:
        self.latest = route or self.latest
        config = self._feed.config if route else None
        self._sender = Sender(route, config) if route and config else None

    def _on_node(self, sender: Sender, command: list[int], request: Request) -> None:
        self.in_flight = False
        sender.answered(command, request.refusal)
        if (
            request.refusal not in (codes.ACCEPTED, codes.REFUSED_QUEUE_FULL)
            and sender is self._sender
        ):
            # The robot must not drive the start of a route as if that were the whole.
            self.start(None)
            self._submit(Request.command([codes.CANCEL]))
            refused = Refused(f"node {sender.route.name(sender.route.sent + 1)}", request.refusal)
            self._feed.publish(Problem(str(refused)))

    def _on_progress(self, route: RouteState | None, request: Request) -> None:
        if route and route is self.route and not request.refusal and request.reply:
            self._publish(route.pass_slot(request.reply[0]))
            self._file.note_passed(route.passed)

    def _publish(self, passings: list[Passing]) -> None:
        tick = self._feed.tick
        for event in _passings(passings, tick.state.time_s if tick else 0):
            self._feed.publish(event)

    def _on_recall(self, recall: Recall, request: Request) -> None:
        self.in_flight = False
        feed = self._feed
        if recall is not self._recall:
            return
        if request.refusal or feed.config is None or not request.reply:
            self.drop()
        elif recall.take(request.reply, feed.board.origin_m):
            route = recall.route(self._pose, feed.board.origin_m)
            passings = route.pass_slot(recall.passed)
            if not route.off_course:  # It may have driven on while nobody was listening.
                route.left_at = self._pose[:2]
            self._hold(route)
            self._recall, self.suspended = None, not route.all_sent
            if route.nodes:
                self.save()
            if route is recall.known:
                self._publish(passings)
            elif feed.board.health.program_running:
                return
            elif not route.nodes:  # Its sender died at once, so the earlier progress still holds.
                self.latest = recall.known or route
            elif route.incomplete:
                feedback.warn(
                    f"the board was not sent all of its route, which now ends at node {route.end}"
                )


def _passings(passings: list[Passing], time_s: float) -> list[Event]:
    return [NodePassed(time_s, *passing) for passing in passings]
