"""The files that let a board's own main.py run unchanged on the virtual board."""

_BOARD = """
import sys
import unix

def Board():
    return unix.RealTimeBoard(*sys.argv[1:])
"""

# The virtual board has no pins. An output prints its changes, and an input reads as it is pulled.
_MACHINE = """
class Pin:
    IN, OUT, PULL_UP, PULL_DOWN = 0, 1, 1, 2

    def __init__(self, name, mode=IN, pull=None, *, value=None):
        self._name = name
        self._value = 1 if pull == Pin.PULL_UP or value else 0

    def value(self, value=None):
        if value is None:
            return self._value
        if bool(value) != bool(self._value):
            self._value = 1 if value else 0
            print("pin", self._name, "=", self._value)

    __call__ = value

    def on(self):
        self.value(1)

    def off(self):
        self.value(0)

    def toggle(self):
        self.value(not self._value)
"""


def program_files(main: bytes) -> dict[str, bytes]:
    return {"main.py": main, "trundle_board.py": _BOARD.encode(), "machine.py": _MACHINE.encode()}
