"""The commands of a program on the board, which wait here for the ticks to take them.

The program writes only to an empty slot, or marks it as empty first, and it sets `nodes_end` last.
So a tick that interrupts it never sees half a command.
"""

from array import array

from trundle import codes
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import wrap_add
from trundle.outbox import refusal_in

if TYPE_CHECKING:
    from trundle.core import Core

# A slot is a length, which is 0 while it is empty, and then the words of one command.
SLOT_WORDS = const(10)
ORDER_SLOT = const(0)  # The program waits for the answer to this one.
JOG_SLOT = const(1)
FIRST_FIX_SLOT = const(2)  # There is one for each source that the filter can tell apart.
SLOTS = const(6)

_NOTHING = const(-1)
_NODE = const(-2)


class Mailbox:
    def __init__(self) -> None:
        self.slots = array("i", [0] * (SLOTS * SLOT_WORDS))
        self.nodes = array("i")  # The route's NODE commands, each led by its length.
        self.nodes_at = self.nodes_end = 0  # The core has accepted those before `nodes_at`.
        self.order_refusal = self.node_refusal = codes.ACCEPTED
        self.passed = -1
        self.ticks = 0
        self._room_up_to = 0  # The index of the last node that the core's queue has room for.
        self._taken = _NOTHING  # The slot that this tick's command came from, or `_NODE`.
        self._fix_slot = FIRST_FIX_SLOT
        self._fix_went_last = False

    def take(self, command: "array[int]") -> int:
        """Write the command for this tick. Returns its length, or 0 if there is none."""
        taken = self._taken = self._choose()
        self._fix_went_last = taken >= FIRST_FIX_SLOT
        if taken == _NOTHING:
            return 0
        words = self.nodes if taken == _NODE else self.slots
        start = self.nodes_at if taken == _NODE else taken * SLOT_WORDS
        length = words[start]
        for index in range(length):
            command[index] = words[start + 1 + index]
        if taken != _NODE:
            words[start] = 0
        return length

    def note_tick(self, core: "Core") -> None:
        """Call it after every tick of the core."""
        if self._taken == ORDER_SLOT:
            self._note_order(refusal_in(core.outbox))
        elif self._taken == _NODE:
            refusal = refusal_in(core.outbox)
            if not refusal:
                self.nodes_at += 1 + self.nodes[self.nodes_at]
            elif refusal != codes.REFUSED_QUEUE_FULL:
                self.node_refusal = refusal
        self._taken = _NOTHING
        if self.nodes_end:
            self.passed = core.pilot.route.passed
        self._room_up_to = self.passed + core.config.queue_nodes
        self.ticks = wrap_add(self.ticks, 1)

    def _note_order(self, refusal: int) -> None:
        self.order_refusal = refusal
        code = self.slots[ORDER_SLOT * SLOT_WORDS + 1]
        is_new_route = code == codes.ROUTE and not refusal
        if is_new_route or code == codes.CANCEL:
            self.nodes_at = self.nodes_end = self.slots[JOG_SLOT * SLOT_WORDS] = 0
            self.node_refusal = codes.ACCEPTED
        if is_new_route:
            self.passed = -1

    def _choose(self) -> int:
        """An order goes first. Fixes take turns with a jog or the nodes, so that none starves."""
        slots = self.slots
        if slots[ORDER_SLOT * SLOT_WORDS]:
            return ORDER_SLOT
        other = _NOTHING
        if slots[JOG_SLOT * SLOT_WORDS]:
            other = JOG_SLOT
        elif self._has_node_to_send():
            other = _NODE
        if other == _NOTHING or not self._fix_went_last:
            for _ in range(FIRST_FIX_SLOT, SLOTS):
                self._fix_slot = (
                    self._fix_slot + 1 if self._fix_slot < SLOTS - 1 else FIRST_FIX_SLOT
                )
                if slots[self._fix_slot * SLOT_WORDS]:
                    return self._fix_slot
        return other

    def _has_node_to_send(self) -> bool:
        if self.nodes_at == self.nodes_end or self.node_refusal:
            return False
        return self.nodes[self.nodes_at + 2] <= self._room_up_to  # That word is its index.
