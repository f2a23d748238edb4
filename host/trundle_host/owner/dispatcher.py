"""The one owner of the route: it keeps the client's route the same as the board's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from trundle import codes
from trundle.config import Config
from trundle_host.common import feedback
from trundle_host.model.entries import Entry
from trundle_host.model.route import Pose
from trundle_host.owner.events import Arrived, Event
from trundle_host.owner.feed import Feed, Problem
from trundle_host.owner.itinerary import Progress
from trundle_host.owner.recall import Recall
from trundle_host.owner.route import Route
from trundle_host.wire.errors import Refused
from trundle_host.wire.session import Request

_NO_ROUTE = (codes.STATE_IDLE, codes.STATE_JOGGING, codes.STATE_CANCELLING)


class Dispatcher:
    """It sends nodes as the board has room, and reads a route that somebody else sent."""

    def __init__(self, feed: Feed, submit: Callable[[Request], object]) -> None:
        self.route: Route | None = None
        self.suspended = False  # no node is sent: one could set an arrived robot off
        self._held_back = False
        self.in_flight = False
        self._feed = feed
        self._submit = submit
        self._last_arrival: Arrived | None = None  # of a route that the board has since dropped
        self._recall: Recall | None = None
        self._former: Route | None = None  # set aside until the board's route has been read
        self._pose = Pose(0, 0, 0)

    @property
    def ready(self) -> bool:
        return self._recall is None

    @property
    def arrival(self) -> Arrived | None:
        return self.route.arrival if self.route else self._last_arrival

    @property
    def has_next(self) -> bool:
        if self.route is None or self.suspended or self._held_back:
            return self._recall is not None
        return self.route.feeder.has_next

    @property
    def fed(self) -> bool:
        """Whether the board has all the nodes that it has room for."""
        return not (self.in_flight or self.has_next)

    def progress(self) -> Progress:
        return self.route.itinerary.progress(self._pose[:2]) if self.route else Progress()

    @contextmanager
    def holding_back(self) -> Iterator[None]:
        """No further node is sent meanwhile."""
        self._held_back = True
        try:
            yield
        finally:
            self._held_back = False

    def start(self, route: Route | None) -> None:
        """The board has begun this route, or dropped the one that it had."""
        self.route = route
        self._last_arrival = self._former = self._recall = None
        self.suspended = False

    def drop(self) -> None:
        """As `start(None)`, but `wait` still returns the arrival."""
        arrival = self.arrival
        self.start(None)
        self._last_arrival = arrival

    def read_again(self) -> None:
        """The board's route may have changed without this client."""
        self._former, self.route = self.route or self._former, None
        self._recall = Recall()

    def read_more(self) -> None:
        """A program on the board has added to its route."""
        if self._recall is None:
            self._former, self.route = self.route, None
            self._recall = Recall(self._former.feeder.count if self._former else 0)

    def next_request(self) -> Request:
        if self._recall:
            request = self._recall.request()
            request.on_answer = partial(self._on_recall, self._recall)
        else:
            assert self.route is not None
            request = self.route.next_node()
            request.on_answer = partial(self._on_node, self.route)
        self.in_flight = True
        return request

    def on_event(self, entry: Entry, time_s: float) -> list[Event]:
        return self.route.on_event(entry, time_s) if self.route else []

    def on_tick(self, state: int, pose: Pose, time_s: float) -> list[Event]:
        self._pose = pose
        if state in _NO_ROUTE and (self.route or self._recall):
            self.drop()
        if self.route is None:
            return []
        return self.route.on_tick(pose, state == codes.STATE_ARRIVED, time_s)

    def on_hole(self) -> None:
        if self.route:
            feeder = self.route.feeder
            feeder.passed = feeder.sent - 1  # the board will say if it is not so

    def _on_node(self, route: Route, request: Request) -> None:
        self.in_flight = False
        feeder = route.feeder
        if request.refusal == codes.REFUSED_QUEUE_FULL:
            feeder.found_full()
        elif not request.refusal:
            feeder.sent += 1
        elif route is self.route:
            # The start of a route is not a route that anybody gave.
            self.start(None)
            self._submit(Request.command([codes.CANCEL]))
            refused = Refused(f"node {feeder.name(feeder.sent)}", request.refusal)
            self._feed.publish(Problem(str(refused)))

    def _on_recall(self, recall: Recall, request: Request) -> None:
        self.in_flight = False
        config, origin_m = self._feed.config, self._feed.board.origin_m
        if recall is not self._recall:
            return
        if request.refusal or config is None:
            self.drop()
        elif recall.take(request.reply, config, origin_m):
            self._adopt(recall, config)

    def _adopt(self, recall: Recall, config: Config) -> None:
        feed, former = self._feed, self._former
        self._recall = self._former = None
        if not recall.has_route:
            self.drop()
        elif former and former.agrees_with(recall):
            self.route = former
            former.catch_up(recall)
            for event in former.passed(recall.passed, feed.tick.state.time_s if feed.tick else 0):
                feed.publish(event)
        else:
            self.route = Route.adopted(recall, self._pose, config, feed.board.origin_m)
            if self.route.incomplete and recall.last >= 0 and not feed.board.health.program_running:
                feedback.warn(
                    f"the board was not sent all of its route, which now ends at node {recall.last}"
                )
        self.suspended = bool(self.route and not self.route.feeder.all_sent)
