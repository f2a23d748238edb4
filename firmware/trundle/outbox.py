"""The events of one tick, packed as they go on the wire."""

from trundle.codes import ACCEPTED, EVENT_REFUSED
from trundle.compat import const

CAPACITY = const(256)  # bytes; the busiest tick, a replacement among faults, needs under 200


class Outbox:
    """Each event is a code byte, a count byte and that many little-endian 32-bit words."""

    def __init__(self) -> None:
        self.data = bytearray(CAPACITY)
        self.size = 0

    def add(self, code: int, words: int) -> int:
        """Open an event, and return the offset in `data` at which to `pack_into` its words."""
        start = self.size
        self.data[start] = code
        self.data[start + 1] = words
        self.size = start + 2 + 4 * words
        return start + 2


def refusal_in(outbox: Outbox) -> int:
    """Why the tick's command was refused, or ACCEPTED."""
    data = outbox.data
    at = 0
    while at < outbox.size:
        if data[at] == EVENT_REFUSED:
            return data[at + 6]  # the low byte of its second word
        at += 2 + 4 * data[at + 1]
    return ACCEPTED
