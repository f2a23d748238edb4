"""For a program on the board that drives with no host. Units are metres, degrees and seconds.

Floats allocate, so each call converts all it is given while the robot still stands, and returns
only once the robot stands again. A host can still watch, stop the robot and clear a fault.
"""

import math
from array import array

from trundle import codes, layouts
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO
from trundle.loop import Loop
from trundle.outbox import refusal_in

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.board import BaseBoard
    from trundle.core import Core

_FLAGS = const(4)  # among a NODE's words


class Stopped(Exception):
    """A fault, a refusal or a host's cancel. Its arguments are the names of the causes."""


class Node:
    """As in a route file. The last three describe the edge that arrives here."""

    def __init__(
        self,
        x: float,
        y: float,
        *,
        radius_m: "float | None" = None,
        fallback: "str | None" = None,
        stop: bool = False,
        heading_deg: "float | None" = None,
        speed_m_s: "float | None" = None,
        clearance_m: "float | None" = None,
        reverse: bool = False,
    ) -> None:
        flags = codes.NODE_STOP * stop | codes.NODE_REVERSE * reverse
        choice = getattr(codes, "FALLBACK_" + fallback.upper()) if fallback else codes.UNSET
        heading_urad = codes.UNSET if heading_deg is None else _urad(heading_deg)
        corner = [flags, _micro(radius_m), choice, heading_urad]
        edge = [_micro(speed_m_s), _micro(clearance_m)]
        self.words = [_micro(x), _micro(y)] + corner + edge  # noqa: RUF005


class Robot:
    """Use it in a `with`, so that an exception or Ctrl-C stops the motors first."""

    def __init__(self, board: "BaseBoard") -> None:
        self.loop = Loop(board)
        self.loop.piloted = True
        if self.loop.core is None:
            raise Stopped("not_configured")
        self.core: Core = self.loop.core
        self._resume = array("i", [codes.RESUME])

    @property
    def pose(self) -> "tuple[float, float, float]":
        """x and y in metres, and the heading in degrees."""
        core = self.core
        return core.x_um / MICRO, core.y_um / MICRO, math.degrees(core.heading_urad / MICRO)

    def set_pose(self, x: float, y: float, heading_deg: float) -> None:
        self._run([codes.SET_POSE, _micro(x), _micro(y), _urad(heading_deg)])

    def clear(self) -> None:
        self._run([codes.CLEAR])

    def sleep(self, seconds: float) -> None:
        """Stand, while the odometry, the stop pins and the host link go on being served."""
        ticks = round(seconds * MICRO / self.loop.period_us)
        self.loop.keep_time()
        for _ in range(ticks):
            self._tick()

    def drive(self, nodes: "Sequence[Node | tuple[float, float]]", clear_s: float = 2.0) -> None:
        """Follow a route from where the robot stands, and return at its last node.

        After a protective stop it goes on by itself, once the pin has been clear for `clear_s`.
        """
        commands = []
        for index, node in enumerate(nodes):
            words = (node if isinstance(node, Node) else Node(*node)).words
            commands.append(array("i", [codes.NODE, index] + words))  # noqa: RUF005
            if index + 1 < len(nodes):
                commands[-1][_FLAGS] |= codes.NODE_MORE
        if not commands:
            return
        pause = array("i", [codes.PAUSE])  # a robot that has arrived takes no notice of it
        clear_ticks = round(clear_s * MICRO / self.loop.period_us)
        self._run([codes.ROUTE])
        refusal = self._follow(commands, clear_ticks)
        self._command(pause)
        while not self.core.at_rest:
            self._tick()
        self._raise_for(refusal)
        if self.core.faults or self.core.state != codes.STATE_ARRIVED:
            self._raise_for(codes.REFUSED_FAULTED if self.core.faults else codes.REFUSED_NO_ROUTE)

    def __enter__(self) -> "Robot":
        return self

    def __exit__(self, kind: object, error: "BaseException | None", traceback: object) -> None:
        self.loop.__exit__(kind, error, traceback)

    def _follow(self, commands: "list[array[int]]", clear_ticks: int) -> int:
        """It allocates nothing, so the collector cannot run while the robot moves."""
        core = self.core
        sent = 0
        clear = 0  # ticks until it goes on; a stop that a host asked for is the host's to end
        self._command(self._resume)
        while not core.faults and core.state != codes.STATE_IDLE:
            if self.loop.flags & codes.PROTECTIVE_PIN:
                clear = clear_ticks + 1
            elif clear:
                clear -= 1
                if not clear:
                    self._command(self._resume)
            if sent < len(commands):
                refusal = self._command(commands[sent])
                if not refusal:
                    sent += 1
                elif refusal != codes.REFUSED_QUEUE_FULL:
                    return refusal
            elif core.state == codes.STATE_ARRIVED:
                break
            else:
                self._tick()
        return codes.ACCEPTED

    def _run(self, words: "list[int]") -> None:
        self.loop.keep_time()
        self._raise_for(self._command(array("i", words)))

    def _command(self, words: "array[int]") -> int:
        """Waits for a tick that the host does not need."""
        loop = self.loop
        loop.wait()
        while loop.inbox.request:
            loop.tick()
            loop.wait()
        for index in range(len(words)):
            loop.command[index] = words[index]
        loop.length = len(words)
        loop.tick()
        return refusal_in(self.core.outbox)

    def _tick(self) -> None:
        self.loop.wait()
        self.loop.tick()

    def _raise_for(self, refusal: int) -> None:
        if refusal == codes.REFUSED_FAULTED:
            faults = layouts.names("FAULT_")
            raise Stopped(*[faults[bit] for bit in sorted(faults) if bit & self.core.faults])
        if refusal:
            raise Stopped(layouts.names("REFUSED_")[refusal])


def _micro(value: "float | None") -> int:
    if value is None:
        return codes.UNSET
    if not abs(value) <= 1000:
        raise ValueError("a length or speed is out of range")
    return round(value * MICRO)


def _urad(degrees: float) -> int:
    return round(math.radians(degrees % 360) * MICRO)
