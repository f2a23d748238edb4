"""The routes of a program on the board, as the core's commands."""

import math
from array import array

from trundle import codes
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import MICRO

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.outbox import Outbox

_FLAGS = const(4)  # among a NODE's words
_LONGEST_WAIT_S = const(86_400)


class Node:
    """As in a route file. Speed, clearance and reverse describe the edge that arrives here."""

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
        tolerance_m: "float | None" = None,
        wait_s: float = 0,
        hold: bool = False,
    ) -> None:
        if not 0 <= wait_s <= _LONGEST_WAIT_S:
            raise ValueError("wait_s is out of range")
        flags = codes.NODE_STOP * stop | codes.NODE_REVERSE * reverse | codes.NODE_HOLD * hold
        choice = getattr(codes, "FALLBACK_" + fallback.upper()) if fallback else codes.UNSET
        heading_urad = codes.UNSET if heading_deg is None else urad(heading_deg)
        corner = [flags, micro(radius_m), choice, heading_urad]
        edge = [micro(speed_m_s), micro(clearance_m)]
        goal = [micro(tolerance_m), round(wait_s * 1000) or codes.UNSET]
        self.words = [micro(x), micro(y)] + corner + edge + goal  # noqa: RUF005


class RouteFeeder:
    """It converts every node at the start, since floats allocate."""

    def __init__(self, nodes: "Sequence[Node | tuple[float, float]]") -> None:
        self._commands: list[array[int]] = []
        for index, node in enumerate(nodes):
            words = (node if isinstance(node, Node) else Node(*node)).words
            self._commands.append(array("i", [codes.NODE, index] + words))  # noqa: RUF005
            if index + 1 < len(nodes):
                self._commands[-1][_FLAGS] |= codes.NODE_MORE
        self._sent = 0
        self.all_sent = False
        self.refusal = codes.ACCEPTED

    def next_node(self, room_up_to: int) -> "array[int] | None":
        """None unless the core has room for it, which it has up to that index."""
        return None if self.all_sent or self._sent > room_up_to else self._commands[self._sent]

    def answered(self, refusal: int) -> None:
        if not refusal:
            self._sent += 1
            self.all_sent = self._sent == len(self._commands)
        elif refusal != codes.REFUSED_QUEUE_FULL:
            self.refusal = refusal


def passed_in(outbox: "Outbox", before: int) -> int:
    """The last node that the tick's events report as passed, or else `before`."""
    data = outbox.data
    at = 0
    while at < outbox.size:
        if data[at] == codes.EVENT_PASSED:
            before = data[at + 6] | data[at + 7] << 8 | data[at + 8] << 16  # its second word
        at += 2 + 4 * data[at + 1]
    return before


def micro(value: "float | None") -> int:
    if value is None:
        return codes.UNSET
    if not abs(value) <= 1000:
        raise ValueError("a length or speed is out of range")
    return round(value * MICRO)


def urad(degrees: float) -> int:
    return round(math.radians(degrees % 360) * MICRO)
