"""For a program on the board that drives with no host. Units are metres, degrees and seconds.

Where the tick runs in an interrupt, the program may allocate, sleep and block while the robot
drives. Elsewhere `step` makes each tick, and allocates nothing so that the collector cannot run.
A host can still watch, stop the robot, resume it and clear a fault.
"""

import math

from trundle import codes
from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST, MICRO, ONE_Q
from trundle.generated.names import FAULTS, REFUSALS, STATES
from trundle.loop import Loop
from trundle.mailbox import FIRST_FIX_SLOT, JOG_SLOT, ORDER_SLOT, SLOT_WORDS, SLOTS
from trundle.node_codec import urad
from trundle.program_route import Node as Node
from trundle.program_route import micro, node_commands
from trundle.source_names import source_word
from trundle.status_codes import TIMING_INTERRUPT

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.board import BaseBoard
    from trundle.core import Core

_LONGEST_CLEAR_S = const(1_000_000)
_CANCEL = (codes.CANCEL,)
# These refusals of a node mean that its route has ended, and not that the node is wrong.
_ENDED = (codes.ACCEPTED, codes.REFUSED_FAULTED, codes.REFUSED_NO_ROUTE)


class Stopped(Exception):
    """A fault, a refusal or a host's cancel. Its arguments are the names of the causes."""


class Program:
    """Drives `board`. In a `with`, an exception or Ctrl-C stops the motors first."""

    def __init__(self, board: "BaseBoard") -> None:
        self.loop = Loop(board)
        if self.loop.core is None:
            raise Stopped("not_configured")
        self.core: Core = self.loop.core
        self._mailbox = self.loop.open_mailbox()
        self._slots = self._mailbox.slots
        self._following = self._jogging = False

    @property
    def pose(self) -> "tuple[float, float, float]":
        """x and y in metres, and the heading in degrees."""
        core, mailbox = self.core, self._mailbox
        while True:  # A tick between the three reads would mix two poses.
            ticks = mailbox.ticks
            x_um, y_um, heading_urad = core.x_um, core.y_um, core.heading_urad
            if ticks == mailbox.ticks:
                return x_um / MICRO, y_um / MICRO, math.degrees(heading_urad / MICRO)

    @property
    def passed(self) -> int:
        """The index of the last node that the latest route has passed."""
        return self._mailbox.passed

    @property
    def activity(self) -> str:
        """Such as "driving", "arrived", "paused", "protective_stop" or "fault"."""
        return STATES[self.core.state]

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
                 long. The default is `safety.auto_resume_s`. Without either, that stop holds
                 until `resume`, as every other does
        """
        if nodes:
            commands = node_commands(nodes)
            self._resume_after(clear_s)
            self._run([codes.ROUTE])
            self._following, self._jogging = True, False
            self._order((codes.GO,))  # It is refused while a stop holds.
            self.loop.make_room_for_nodes(len(commands))
            room = self._mailbox.nodes
            for index, word in enumerate(commands):
                room[index] = word
            self._mailbox.nodes_end = len(commands)

    def step(self) -> bool:
        """Wait for the next tick. False once there is no route or jog left to drive.

        Raises `Stopped` once it is at rest, if a fault, a refusal or a cancel has ended either.
        """
        self._next_tick()
        if self._following:
            return self._is_under_way()
        core = self.core
        if self._jogging and not self._slots[JOG_SLOT * SLOT_WORDS] and core.at_rest:
            self._jogging = False
            if core.faults:
                self._raise_for(codes.REFUSED_FAULTED)
        return self._jogging

    def jog(self, v_m_s: float, w_deg_s: float) -> None:
        """From the next tick, drive without a route. Unless it is repeated, the robot brakes.

        v_m_s    the speed, forwards
        w_deg_s  the turn rate, counter-clockwise
        """
        if not (abs(v_m_s) <= 30 and abs(w_deg_s) <= 1700):
            raise ValueError("a speed or turn rate is out of range")
        if self._following:
            self._raise_for(codes.REFUSED_ROUTE_HELD)
        self._post(JOG_SLOT, (codes.JOG, micro(v_m_s), micro(math.radians(w_deg_s))))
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
        """Say where the robot was. A later tick takes it, unless its source first sends another.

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
        self._post(self._fix_slot(words[-1]), words)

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
        self._following = self._jogging = False
        self._order(_CANCEL)
        while not self.core.at_rest:
            self._next_tick()

    def set_pose(self, x: float, y: float, heading_deg: float) -> None:
        """Say that the robot is at `x`, `y`, facing `heading_deg`."""
        self._run([codes.SET_POSE, micro(x), micro(y), urad(heading_deg)])

    def clear(self) -> None:
        """Clear the faults."""
        self._run([codes.CLEAR])

    def sleep(self, seconds: float) -> None:
        """Step for `seconds`. A fault on a route raises, as it does in `step`."""
        ticks = round(seconds * MICRO / self.loop.period_us)
        self._keep_time()
        while ticks > 0:
            before = self._mailbox.ticks
            self.step()
            ticks -= (self._mailbox.ticks - before) & LARGEST

    def __enter__(self) -> "Program":
        # Only a `with` is sure to stop the timer again, however the program ends.
        self.loop.start_timer()
        return self

    def __exit__(self, kind: object, error: "BaseException | None", traceback: object) -> None:
        self.loop.__exit__(kind, error, traceback)

    def _is_under_way(self) -> bool:
        core, mailbox = self.core, self._mailbox
        refusal = mailbox.node_refusal
        if mailbox.nodes_at == mailbox.nodes_end and core.state == codes.STATE_ARRIVED:
            self._following = False
        elif core.faults or refusal or core.state == codes.STATE_IDLE:
            self.cancel()
            fault = codes.REFUSED_FAULTED if core.faults else codes.REFUSED_NO_ROUTE
            self._raise_for(fault if refusal in _ENDED else refusal)
        return self._following

    def _resume_after(self, clear_s: "float | None") -> None:
        after_ms = self.core.config.auto_resume_ms
        if clear_s is not None:
            after_ms = round(1000 * min(max(clear_s, 0), _LONGEST_CLEAR_S))
        if after_ms != self.core.stop_latches.resume_after_ms:
            self._run([codes.AUTO_RESUME, after_ms])

    def _run(self, words: "Sequence[int]") -> None:
        self._keep_time()
        self._raise_for(self._order(words))

    def _order(self, words: "Sequence[int]") -> int:
        """Give the core a command, and wait for the tick that takes it. Returns its refusal."""
        self._post(ORDER_SLOT, words)
        while self._slots[ORDER_SLOT * SLOT_WORDS]:
            self._next_tick()
        return self._mailbox.order_refusal

    def _post(self, slot: int, words: "Sequence[int]") -> None:
        """A tick may come at any moment, so the slot is marked as empty while it is written."""
        slots, start = self._slots, slot * SLOT_WORDS
        slots[start] = 0
        for index in range(len(words)):
            slots[start + 1 + index] = words[index]
        slots[start] = len(words)

    def _fix_slot(self, source: int) -> int:
        """The slot of this source's last fix, or else an empty one. The source is the last word."""
        found = SLOTS - 1
        for slot in range(FIRST_FIX_SLOT, SLOTS):
            if self._slots[(slot + 1) * SLOT_WORDS - 1] == source:
                return slot
            if not self._slots[slot * SLOT_WORDS]:
                found = slot
        return found

    def _next_tick(self) -> None:
        self.loop.wait()
        self.loop.tick()

    def _keep_time(self) -> None:
        """A polled loop makes no ticks between calls. At rest, that is not an overrun."""
        if self.loop.timing != TIMING_INTERRUPT and self.core.at_rest:
            self.loop.keep_time()

    def _raise_for(self, refusal: int) -> None:
        if refusal == codes.REFUSED_FAULTED:
            faults = self.core.faults
            raise Stopped(*[name for bit, name in enumerate(FAULTS.split()) if faults >> bit & 1])
        if refusal:
            raise Stopped(REFUSALS.split()[refusal])


Robot = Program  # the manual offers both names
