"""Reads the counts that pio_encoders.py has PIO publish. This part of it can be compiled."""

from array import array

from trundle.compat import TYPE_CHECKING, const

if TYPE_CHECKING:
    from rp2 import StateMachine

FIFO_WORDS = const(4)
_TO_QUARTER = b"\x03\x01\x00\x02"  # XOR for pins BA = 00, 01, 10, 11: quarters 3, 0, 2, 1


def to_count(word: int) -> int:
    return word ^ _TO_QUARTER[word & 3]


class PioCounts:
    def __init__(self, left_machine: "StateMachine", right_machine: "StateMachine") -> None:
        self.left = 0
        self.right = 0
        self.left_machine = left_machine
        self.right_machine = right_machine
        self._words = array("i", [0] * (FIFO_WORDS + 1))

    def read(self) -> None:
        # The FIFO filled up just after the last read, so its words are old. The next one is new.
        words = self._words
        self.left_machine.get(words)
        self.left = to_count(words[FIFO_WORDS])
        self.right_machine.get(words)
        self.right = to_count(words[FIFO_WORDS])
