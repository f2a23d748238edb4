"""For a program on the board that drives with no host. Units are metres, degrees and seconds.

`drive` and `step` allocate nothing, so the collector cannot run while they move the robot.
A host can still watch, stop the robot, resume it and clear a fault.
"""

import math
from array import array

from trundle import codes, layouts
from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST, MICRO, ONE_Q
from trundle.loop import Loop
from trundle.node_codec import urad
from trundle.outbox import refusal_in
from trundle.program_route import Node as Node
from trundle.program_route import RouteSender, micro
from trundle.source_names import source_word

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.board import BaseBoard
    from trundle.core import Core

_CLEAR_MS = const(2000)
_LONGEST_CLEAR_S = const(1_000_000)
_STATES = layouts.names("STATE_")


class Stopped(Exception):
    """A fault, a refusal or a host's cancel. Its arguments are the names of the causes."""


class Program:
    """Drives `board`. In a `with`, an exception or Ctrl-C stops the motors first."""

    def __init__(self, board: "BaseBoard") -> None:
        self.loop = Loop(board)
        self.loop.piloted = True
        if self.loop.core is None:
            raise Stopped("not_configured")
        self.core: Core = self.loop.core
        self.passed = -1  # the index of the last node that the latest route has passed
        self._route: RouteSender | None = None
        self._jog = array("i", [0, 0, 0])  # each waits for a step while its code is set
        self._fixes: list[array[int]] = []  # The newest of each source waits here.
        self._cancel = array("i", [codes.CANCEL])
        self._jogging = self._fix_went_last = False
        self._resume_after(None)

    @property
    def pose(self) -> "tuple[float, float, float]":
        """x and y in metres, and the heading in degrees."""
        core = self.core
        return core.x_um / MICRO, core.y_um / MICRO, math.degrees(core.heading_urad / MICRO)

    @property
    def activity(self) -> str:
        """Such as "driving", "arrived", "paused", "protective_stop" or "fault"."""
        return _STATES[self.core.state]

    def drive(
        self, nodes: "Sequence[Node | tuple[float, float]]", clear_s: "float | None" = None
    ) -> None:
        """As `follow` with `nodes` and `clear_s`, but it steps until the robot has arrived."""
        self.follow(nodes, clear_s)
        while self.step():
            pass

    def follow(
        self, nodes: "Sequence[Node | tuple[float, float]]", clear_s: "float | None" = None
    ) -> None:
        """Start a route from where the robot is. Then call `step` until it returns False.

        nodes    each a `Node` or a point (x, y)
        clear_s  after a stop by the protective input, it goes on once that has been closed this
                 long: by default `safety.auto_resume_s`, or else 2 s. Any other stop holds until
                 `resume`
        """
        if nodes:
            route = RouteSender(nodes)
            self._resume_after(clear_s)
            self._run([codes.ROUTE])
            self._route, self.passed, self._jogging, self._jog[0] = route, -1, False, 0
            self._tick(array("i", [codes.GO]))  # refused while a stop holds

    def step(self) -> bool:
        """Wait for the next tick, and make it. False once there is no route or jog left to drive.

        Raises `Stopped` once it is at rest, if a fault, a refusal or a cancel has ended either.
        """
        core, route = self.core, self._route
        node = None if route is None else route.next_node(self.passed + core.config.queue_nodes)
        self._fix_went_last = len(self._fixes) > 0 and not self._fix_went_last
        if self._fixes and (self._fix_went_last or not (node or self._jog[0])):
            self._tick(self._fixes.pop(0))
        elif self._jog[0]:
            self._tick(self._jog)  # refused while a stop holds
            self._jog[0] = 0
        elif route is not None and node is not None:
            route.answered(self._tick(node))
        else:
            self._tick(None)
        if route is not None:
            return self._follow(route)
        if self._jogging and core.at_rest and not self._jog[0]:
            self._jogging = False
            if core.faults:
                self._raise_for(codes.REFUSED_FAULTED)
        return self._jogging

    def jog(self, v_m_s: float, w_deg_s: float) -> None:
        """From the next step, drive without a route. Unless it is repeated, the robot brakes.

        v_m_s    the speed, forwards
        w_deg_s  the turn rate, counter-clockwise
        """
        if not (abs(v_m_s) <= 30 and abs(w_deg_s) <= 1700):
            raise ValueError("a speed or turn rate is out of range")
        if self._route is not None:
            self._raise_for(codes.REFUSED_ROUTE_HELD)
        jog = self._jog
        jog[0], jog[1], jog[2] = codes.JOG, micro(v_m_s), micro(math.radians(w_deg_s))
        self._jogging = True

    def fix(
        self,
        x: float,
        y: float,
        heading_deg: "float | None" = None,
        age_s: float = 0,
        weight: "float | None" = None,
        *,
        sigma_m: "float | None" = None,
        sigma_deg: "float | None" = None,
        source: "str | None" = None,
    ) -> None:
        """Say where the robot was. A later step takes it, unless its source first sends another.

        x, y, heading_deg   the pose of the sensor. Leave out a heading that it does not measure
        age_s               how long before the latest tick it was there
        weight              the share of the error to take, in place of the filter's choice
        sigma_m, sigma_deg  its standard deviations. By default the settings', or learnt
        source              a name for the localiser, if there are several
        """
        for name, value, most in (
            ("age_s", age_s, 300),
            ("weight", weight, 1),
            ("sigma_m", sigma_m, 10),
            ("sigma_deg", sigma_deg, 180),
        ):
            if value is not None and not 0 <= value <= most:
                raise ValueError(name + " must be from 0 to " + str(most))
        stamp_us = (self.loop.now_us - micro(age_s)) & LARGEST
        words = [codes.FIX, stamp_us, micro(x), micro(y)]
        words.append(UNSET if heading_deg is None else urad(heading_deg))
        words.append(UNSET if weight is None else round(weight * ONE_Q))
        words.append(micro(sigma_m))
        words.append(UNSET if sigma_deg is None else micro(math.radians(sigma_deg)))
        words.append(UNSET if source is None else source_word(source))
        others = [each for each in self._fixes if each[-1] != words[-1]]
        self._fixes = others + [array("i", words)]  # noqa: RUF005

    def pause(self) -> None:
        """Brake along the path, and stand until `resume`. Go on stepping meanwhile."""
        self._run([codes.HOLD])

    def resume(self) -> None:
        """End a pause or a protective stop, whoever asked for it. With neither, as `release`."""
        self._run([codes.RESUME, self.core.stops])

    def release(self) -> None:
        """End a node's hold, and nothing else."""
        self._run([codes.RELEASE])

    def cancel(self) -> None:
        """Brake along the path and drop the route, or end a jog. It returns at rest."""
        self._route, self._jogging, self._jog[0] = None, False, 0
        self._tick(self._cancel)
        while not self.core.at_rest:
            self._tick(None)

    def set_pose(self, x: float, y: float, heading_deg: float) -> None:
        """Say that the robot is at `x`, `y`, facing `heading_deg`."""
        self._run([codes.SET_POSE, micro(x), micro(y), urad(heading_deg)])

    def clear(self) -> None:
        """Clear the faults."""
        self._run([codes.CLEAR])

    def sleep(self, seconds: float) -> None:
        """Step for `seconds`, so that the odometry, the stop inputs and the host are served."""
        ticks = self._ticks(seconds)
        self._keep_time()
        for _ in range(ticks):
            self.step()

    def __enter__(self) -> "Program":
        return self

    def __exit__(self, kind: object, error: "BaseException | None", traceback: object) -> None:
        self.loop.__exit__(kind, error, traceback)

    def _follow(self, route: RouteSender) -> bool:
        core = self.core
        if core.state == codes.STATE_ARRIVED and route.all_sent:
            self._route = None
        elif core.faults or route.refusal or core.state == codes.STATE_IDLE:
            self.cancel()
            fault = codes.REFUSED_FAULTED if core.faults else codes.REFUSED_NO_ROUTE
            self._raise_for(route.refusal or fault)
        return self._route is not None

    def _resume_after(self, clear_s: "float | None") -> None:
        after_ms = self.core.config.auto_resume_ms
        if clear_s is not None:
            after_ms = round(1000 * min(max(clear_s, 0), _LONGEST_CLEAR_S))
        elif after_ms == UNSET:
            after_ms = _CLEAR_MS
        if after_ms != self.core.stop_latches.resume_after_ms:
            self._run([codes.AUTO_RESUME, after_ms])

    def _run(self, words: "list[int]") -> None:
        self._keep_time()
        self._raise_for(self._tick(array("i", words)))

    def _tick(self, words: "array[int] | None") -> int:
        """With a command, it waits for a tick that the host does not need. Returns its refusal."""
        loop = self.loop
        loop.wait()
        if words is not None:
            while loop.inbox.request:
                self._make_tick()
                loop.wait()
            for index in range(len(words)):
                loop.command[index] = words[index]
            loop.length = len(words)
        self._make_tick()
        return codes.ACCEPTED if words is None else refusal_in(self.core.outbox)

    def _make_tick(self) -> None:
        self.loop.tick()
        if self._route is not None:
            self.passed = self.core.pilot.route.passed

    def _keep_time(self) -> None:
        if self.core.at_rest:
            self.loop.keep_time()

    def _ticks(self, seconds: float) -> int:
        return round(seconds * MICRO / self.loop.period_us)

    def _raise_for(self, refusal: int) -> None:
        if refusal == codes.REFUSED_FAULTED:
            faults = layouts.names("FAULT_")
            raise Stopped(*[faults[bit] for bit in sorted(faults) if bit & self.core.faults])
        if refusal:
            raise Stopped(layouts.names("REFUSED_")[refusal])


Robot = Program  # the manual offers both names
