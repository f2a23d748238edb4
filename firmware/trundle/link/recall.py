"""Tells a host that connects in mid-route which nodes the core holds."""

from trundle import codes
from trundle.compat import TYPE_CHECKING, const

if TYPE_CHECKING:
    from array import array

    from trundle.core import Core

_HEAD_WORDS = const(3)
_ALL_WORDS = const(8)


def recall(core: "Core", index: int, words: "array[int]") -> int:
    """Writes the reply to RECALL, and returns its number of words: none without a route.

    They are `passed last more`, and for a node that is held, `x_um y_um flags heading_urad
    speed_um_s`. The last node is held even once it is passed.
    """
    if not core.pilot.has_route():
        return 0
    route = core.pilot.route
    last = route.tail.last
    words[0] = route.passed
    words[1] = last
    words[2] = 1 if route.promised else 0
    if index < 0 or not (route.passed < index < last or index == last):
        return _HEAD_WORDS
    node = route.find(index)
    words[3] = node.x_um
    words[4] = node.y_um
    words[5] = (codes.NODE_STOP if node.stop else 0) | (codes.NODE_REVERSE if node.reverse else 0)
    words[6] = node.heading_urad
    words[7] = node.speed_um_s
    return _ALL_WORDS
