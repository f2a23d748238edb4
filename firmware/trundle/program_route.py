"""The routes of a program on the board, as the core's commands."""

from array import array

from trundle import codes, node_codec
from trundle.compat import TYPE_CHECKING
from trundle.fixed import MICRO
from trundle.generated.node_keys import KEYS

if TYPE_CHECKING:
    from collections.abc import Sequence


class Node:
    """It takes the keys of a route file's node, and those of the edge that arrives at it.

    Where both have a key, the edge's begins with `edge_`, as `edge_turn_on_spot` does.
    """

    def __init__(self, x: float, y: float, **keys: "float | str | None") -> None:
        known = [row[0] for row in KEYS]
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


def node_commands(nodes: "Sequence[Node | tuple[float, float]]") -> "array[int]":
    """The NODE commands of a route, each led by its length."""
    words = array("i")
    for index, node in enumerate(nodes):
        given = node if isinstance(node, Node) else Node(*node)
        command = given.command(index, index + 1 < len(nodes))
        words.append(len(command))
        words.extend(command)
    return words


def micro(value: "float | None") -> int:
    if value is None:
        return codes.UNSET
    if not abs(value) <= 1000:
        raise ValueError("a length or speed is out of range")
    return round(value * MICRO)
