"""Plays all that a board was given to a fresh loop. `support.taped` runs it on MicroPython.

A step is eight words (clock, stop pins, both counts, the sizes of what follows, and the gyro's
flags and angle), then the host's bytes and the motors'. A clock of -1 is a reset. Little is
allocated, which on wasm is slow.
"""

from array import array

from trundle.board import BaseBoard
from trundle.buffers import copy
from trundle.compat import micropython
from trundle.link.wire import read_words
from trundle.loop import Loop
from trundle.status_codes import RESET_POWER, RESET_WATCHDOG


def digest(data, size, before):
    """Not the links' CRC, which every sound frame brings back to the same value."""
    for index in range(size):
        before = (before * 257 + data[index] + 1) % 1_000_003
    return before


class Port:
    def __init__(self):
        self.data = bytearray(16_384)
        self.at = self.end = self.digest = 0

    def give(self, tape, at, size):
        if self.at == self.end:
            self.at = self.end = 0
        assert self.end + size <= len(self.data)
        self.end = copy(self.data, self.end, tape, at, size)
        return at + size

    def any(self):
        return self.end - self.at

    def readinto(self, buffer, size):
        self.at += copy(buffer, 0, self.data, self.at, size)
        return size

    def write(self, buffer, size):
        self.digest = digest(buffer, size, self.digest)
        return size


class Board(BaseBoard):
    name = "cpython"
    reset_cause = RESET_POWER

    def __init__(self, clock_us):
        self.host, self.motor = Port(), Port()
        self.clock_us = clock_us
        self.pins = self.left = self.right = self.gyro_flags = self.angle_urad = 0

    def open_host(self):
        return self.host

    def open_motor(self, baud):
        return self.motor

    def open_encoders(self):
        return self

    def read(self):
        pass

    def open_gyro(self, driver):
        return self

    def poll(self):
        return self.gyro_flags

    def now_us(self):
        return self.clock_us

    def stop_pins(self):
        return self.pins


def boot(board):
    board.host.at, board.motor.at = board.host.end, board.motor.end
    loop = Loop(board)
    loop.health._ulab = False  # the one thing that the runtimes would report differently
    return loop


def play(config_file, clock_us, tape):
    """Returns the digests of all that was written to the host and to the motors."""
    with open(Board.config_path, "wb") as file:
        file.write(config_file)
    board = Board(clock_us)
    loop = boot(board)
    words, at = array("i", [0] * 8), 0
    while at < len(tape):
        read_words(words, 8, tape, at)
        at = board.motor.give(tape, board.host.give(tape, at + 32, words[4]), words[5])
        if words[0] < 0:
            board.reset_cause = RESET_WATCHDOG
            loop = boot(board)
        else:
            board.clock_us, board.pins = words[0], words[1]
            board.left, board.right = words[2], words[3]
            board.gyro_flags, board.angle_urad = words[6], words[7]
            step_once(loop)
    return [board.host.digest, board.motor.digest]


def step_once(loop):
    try:
        loop.step()
    finally:
        while micropython.heap_unlock():  # wasm hangs if it ends with its heap locked
            pass
