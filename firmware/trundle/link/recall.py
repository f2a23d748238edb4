"""Tells a host that connects in mid-route which nodes the core holds."""

from trundle import codes
from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.planning.route import UNKNOWN

if TYPE_CHECKING:
    from array import array

    from trundle.core import Core

_HEAD_WORDS = const(3)
_ALL_WORDS = const(14)


def recall(core: "Core", index: int, words: "array[int]") -> int:
    """Writes the reply to RECALL, and returns its number of words: none without a route.

    They are `passed last more`, and for a node that is held, the words of a NODE command after its
    index, as far as its free radius. The last node is held even once it is passed.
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
    config = route.config
    flags = node.flags & ~(codes.NODE_MORE | codes.NODE_REVERSE)
    clearance_um = UNSET
    if node.allowance_um != UNKNOWN:
        clearance_um = node.allowance_um + route.footprint.half_um + config.margin_um
    words[3] = node.x_um
    words[4] = node.y_um
    words[5] = flags | (codes.NODE_REVERSE if node.reverse else 0)
    words[6] = _stated(node.radius_um, config.radius_um)
    words[7] = _stated(node.fallback, config.fallback)
    words[8] = node.heading_urad
    words[9] = _stated(node.speed_um_s, config.speed_um_s)
    words[10] = _stated(clearance_um, config.clearance_um)
    words[11] = node.tolerance_um
    words[12] = _stated(max(node.wait_ms, 0), 0)
    words[13] = _stated(max(node.free_um, 0), 0)
    return _ALL_WORDS


def _stated(value: int, default: int) -> int:
    return UNSET if value == default else value
