"""Random calls from many threads and clients, judged by what the board itself did.

On a port it uses only what the first release had, so it can be run against that too.
"""

import gc
import itertools
import math
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from support.links import Lossy, small_board
from trundle import codes
from trundle_host.client import LinkError, Node, TrundleError, connect

SETTINGS = (
    *("loop.rate_hz=25", "loop.queue_nodes=4", "safety.host_timeout_s=1"),
    *("limits.accel_m_s2=2", "limits.brake_m_s2=2", "safety.max_path_error_m=1"),
)
ENDED_BY = {"pause": "resume", "protective_stop": "resume", "emergency_stop": "clear"}
TICKS = st.sampled_from([0, 0, 1, 2, 5, 12])
WHO = st.integers(0, 5)

tally = Counter()


@dataclass
class Call:
    name: str
    asked: int  # its place in the order of all calls
    nodes: list = field(default_factory=list)
    after: Node | None = None
    answered: int | None = None  # how many ticks the board had made by then
    error: Exception | None = None

    @property
    def refused(self):
        """After a LinkError nobody knows."""
        return self.error is not None and not isinstance(self.error, LinkError)


class Port(Lossy):
    """One client's end of a link that loses frames, and that can be cut."""

    real_time = True
    cut_off = False

    def __init__(self, crowd):
        super().__init__(crowd.board, 0.02, len(crowd.calls))
        self.crowd = crowd

    def exchange(self, data):
        time.sleep(0.0003)
        with self.crowd.turning:
            if self.cut_off:
                raise LinkError("the port has gone")
            return super().exchange(data)

    def close(self):
        pass


class Crowd(RuleBasedStateMachine):
    """Subclasses say how clients connect, die and lose their link."""

    def __init__(self):
        super().__init__()
        self.board = small_board(*SETTINGS)
        self.turning = threading.RLock()
        self.ticks = []  # the accepted command, the speeds, and how many calls had been made
        self.calls, self.threads, self.cuts = [], [], []
        self.serial = itertools.count(1)
        step = self.board.step

        def watched_step(*inputs):
            loop, command = self.board.loop, []
            control = loop.control

            def note_command():
                command.extend(loop.command[: loop.length])
                control()

            loop.control = note_command
            written = step(*inputs)
            del loop.control
            core = loop.core
            accepted = [] if _was_refused(core.outbox) else command
            self.ticks.append((accepted, core.v_um_s, core.w_urad_s, len(self.calls)))
            return written

        self.board.step = watched_step

    def start(self, who, call, *arguments):
        robot = self.robots[who % len(self.robots)]
        if call.name not in (*ENDED_BY, "resume", "clear") and who:
            robot = self.robots[0]

        def run():
            try:
                getattr(robot, call.name)(*arguments)
                call.answered = len(self.ticks)
            except Exception as error:
                call.error = error

        self.calls.append(call)
        thread = threading.Thread(target=run, daemon=True)
        self.threads.append(thread)
        thread.start()
        while thread.is_alive() and not _is_waiting(thread):
            time.sleep(0.0001)

    def new_call(self, name, size=0):
        """Each node is known by the micrometres of its x."""
        x_m, y_m, _ = self.board.controller.robot.pose
        nodes = []
        for place in range(size):
            serial = next(self.serial)
            x_um = round(x_m * 100 + 15 * (place + 1)) * 10_000 + serial
            nodes.append(Node(x_um / 1e6, y_m + serial % 2 / 100, f"n{serial}"))
        return Call(name, len(self.calls), nodes)

    def run_for(self, ticks):
        end, end_s = len(self.ticks) + ticks, time.monotonic() + 60
        while len(self.ticks) < end:
            assert time.monotonic() < end_s
            self.let_time_pass()

    @rule(who=WHO, size=st.integers(1, 7), ticks=TICKS, twice=st.booleans(), bad=st.booleans())
    def follow(self, who, size, ticks, twice, bad):
        for _ in range(1 + twice):
            call = self.new_call("follow", size)
            self.start(who, call, call.nodes + [Node(900, 0)] * (bad and twice))
        self.run_for(ticks)

    @rule(who=WHO, size=st.integers(1, 5), ticks=TICKS)
    def extend(self, who, size, ticks):
        call = self.new_call("extend", size)
        self.start(who, call, call.nodes)
        self.run_for(ticks)

    @rule(who=WHO, back=st.integers(0, 6), ticks=TICKS, twice=st.booleans())
    def replace(self, who, back, ticks, twice):
        given = [node for call in self.calls if not call.refused for node in call.nodes]
        for _ in range((1 + twice) * bool(given)):
            call = self.new_call("replace", 3)
            call.after = given[-1 - back % len(given)]
            self.start(who, call, call.after.id, call.nodes)
        self.run_for(ticks)

    @rule(who=WHO, ticks=TICKS)
    def jog(self, who, ticks):
        call = self.new_call("jog")
        self.start(who, call, 0.3 + call.asked / 1e6, 0)
        self.run_for(ticks)

    @rule(who=WHO, name=st.sampled_from([*ENDED_BY, "cancel"]), ticks=TICKS)
    def stop(self, who, name, ticks):
        self.start(who, self.new_call(name))
        self.run_for(ticks)

    @rule(who=WHO, ticks=TICKS, then=st.sampled_from([None, None, None, *ENDED_BY]))
    def go_on(self, who, ticks, then):
        self.start(who, self.new_call("clear"))
        self.run_for(ticks)
        self.start(who, self.new_call("resume"))
        if then:
            self.start(who + 1, self.new_call(then))
        self.run_for(ticks)

    @rule(who=WHO, ticks=st.sampled_from([0, 3, 30]), fatal=st.booleans())
    def cut(self, who, ticks, fatal):
        self.cuts.append(len(self.calls))
        tally["kills" if fatal else "reconnections"] += 1
        self.lose_link(who % len(self.robots), ticks, fatal)

    @invariant()
    def holds(self):
        answered = [(call, call.answered, call.refused) for call in list(self.calls)]
        ticks = list(self.ticks)
        for call in self.calls:
            assert call.error is None or isinstance(call.error, TrundleError), repr(call.error)
        self._stops_hold(answered, ticks)
        self._route_was_given(ticks)
        self._refused_calls_changed_nothing(answered, ticks)

    def teardown(self):
        try:
            self.run_for(20)
            self.holds()
        finally:
            self.disconnect()
        for thread in self.threads:
            thread.join(60)
            assert not thread.is_alive(), "a call has outlived its client"
        tally["ticks"] += len(self.ticks)
        tally["moving ticks"] += sum(bool(v or w) for _, v, w, _ in self.ticks)
        tally["calls"] += len(self.calls)
        tally["refused calls"] += sum(call.refused for call in self.calls)
        stops = [call.answered for call in self.calls if call.name in ENDED_BY and call.answered]
        tally["stops"] += len(stops)
        tally["stops in motion"] += sum(any(self.ticks[at - 2][1:3]) for at in stops)

    def _stops_hold(self, answered, ticks):
        for stop, first, _ in answered:
            if stop.name not in ENDED_BY or first is None:
                continue
            later = self.calls[stop.asked :]
            end = next((call.asked for call in later if call.name == ENDED_BY[stop.name]), math.inf)
            for (_, v0, w0, _), (_, v1, w1, calls) in itertools.pairwise(ticks[first - 1 :]):
                if calls > end:
                    break
                sets_off = abs(v1) > abs(v0) or (not v0 and abs(w1) > abs(w0))
                assert not sets_off, f"the robot moves after an acknowledged {stop.name}"

    def _route_was_given(self, ticks):
        known = {
            round(node.x * 1e6): (call, place)
            for call in self.calls
            for place, node in enumerate(call.nodes)
        }
        route, cut_short = [], False
        for command, *_ in ticks:
            if command[:1] == [codes.ROUTE]:
                route.clear()
            elif command[:1] == [codes.REPLACE]:
                del route[command[1] + 1 :]
                cut_short = True
            elif command[:1] == [codes.NODE]:
                call, place = known[command[2]]
                assert not call.refused, f"the board has a node of a {call.name} that raised"
                assert self._may_follow(route, call, place, cut_short), "nobody gave this route"
                route.append((call, place))
                cut_short = False

    def _may_follow(self, route, call, place, cut_short):
        if not route:
            return (call.name, place) == ("follow", 0)
        before, before_place = route[-1]
        if place:
            return before is call and before_place == place - 1
        if call.name == "replace":
            return before.nodes[before_place] is call.after
        # A client may have died between cutting the route and sending its new end.
        orphaned = cut_short and any(before.asked < cut <= call.asked for cut in self.cuts)
        return call.name == "extend" and (before_place == len(before.nodes) - 1 or orphaned)

    def _refused_calls_changed_nothing(self, answered, ticks):
        accepted = Counter(command[0] for command, *_ in ticks if command)
        made = Counter(call.name for call, _, refused in answered if not refused)
        assert accepted[codes.ROUTE] <= made["follow"], "a follow that raised dropped the route"
        assert accepted[codes.REPLACE] <= made["replace"], "a replace that raised cut the route"
        assert accepted[codes.GO] <= made["follow"], "set off by a refusal"
        assert accepted[codes.RESUME] <= made["resume"], "resumed by a refusal"
        jogs = {command[1] - 300_000 for command, *_ in ticks if command[:1] == [codes.JOG]}
        assert not any(call.asked in jogs for call, _, refused in answered if refused)


class OnAPort(Crowd):
    """One client at a time, since a port has one owner."""

    def __init__(self):
        super().__init__()
        self._connect()

    def let_time_pass(self):
        if self.port.cut_off or not self._pump.is_alive():
            with self.turning:
                self.board.exchange(b"")
        time.sleep(0.0003)

    def lose_link(self, who, ticks, fatal):
        self.port.cut_off = True
        time.sleep(0.002)
        self.run_for(ticks)
        if fatal or not hasattr(type(self.robots[0]), "connected"):
            self.disconnect()
            self._connect()
        self.port.cut_off = False

    def disconnect(self):
        self.port.cut_off = True
        with suppress(LinkError):
            self.robots[0].close()

    def _connect(self):
        self.port, before = Port(self), set(threading.enumerate())
        self.robots = [connect(self.port, take_over=False)]
        (self._pump,) = set(threading.enumerate()) - before
        assert self.robots[0].state


def _was_refused(outbox):
    at = 0
    while at < outbox.size and outbox.data[at] != codes.EVENT_REFUSED:
        at += 2 + 4 * outbox.data[at + 1]
    return at < outbox.size


def _is_waiting(thread):
    """Then its call has surely been made, and any other comes after it."""
    gc.disable()  # Python 3.11 can deadlock if it collects while it lists the frames
    try:
        frame = sys._current_frames().get(thread.ident)
    finally:
        gc.enable()
    return frame is not None and frame.f_code is threading.Condition.wait.__code__
