"""A board with nothing at the end of its ports."""

from trundle.board import BaseBoard


class Nothing:
    def any(self):
        return 0

    def write(self, buffer, size):
        return size


class Board(BaseBoard):
    name = "mine"

    def open_host(self):
        return Nothing()

    def open_motor(self, baud):
        if baud == 57_600:
            raise ValueError("no such baud rate")
        return Nothing()
