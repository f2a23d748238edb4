"""The routes of a program on the board, as the core's commands."""

from array import array

from trundle import codes, layouts, node_codec
from trundle.compat import TYPE_CHECKING
from trundle.fixed import MICRO

if TYPE_CHECKING:
    from collections.abc import Sequence


class Node:
    """It takes the keys of a route file's node, and those of the edge that arrives at it.

    Where both have a key, the edge's begins with `edge_`, as `edge_turn_on_spot` does.
    """

    def __init__(self, x: float, y: float, **keys: "float | str | None") -> None:
        known = [row[0] for row in layouts.NODE_KEYS]
        self.x_um = micro(x)
        self.y_um = micro(y)
        self.keys = {}
        for name, value in keys.items():
            key = name if name in known else "edge." + name.replace("edge_", "")
            if key not in known:
                raise TypeError("a node has no key " + name)
            self.keys[key] = value
        self.command(0, False)  # so that a bad value raises where it was written

    def command(self, index: int, more: bool) -> "array[int]":
        return array("i", node_codec.encode(index, self.x_um, self.y_um, self.keys, more))


class RouteSender:
    """It converts every node at the start, since floats allocate."""

    def __init__(self, nodes: "Sequence[Node | tuple[float, float]]") -> None:
        self._commands = [
            (node if isinstance(node, Node) else Node(*node)).command(index, index + 1 < len(nodes))
            for index, node in enumerate(nodes)
        ]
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


def micro(value: "float | None") -> int:
    if value is None:
        return codes.UNSET
    if not abs(value) <= 1000:
        raise ValueError("a length or speed is out of range")
    return round(value * MICRO)
