"""A board for a target that has no ports."""

from trundle.bench.meter import clock_us
from trundle.board import BaseBoard
from trundle.buffers import copy
from trundle.fixed import LARGEST
from trundle.link import wire


class EchoPort:
    """It gives back the host's frames that are written to it, as `trundle bench` does on USB."""

    def __init__(self) -> None:
        self._data = bytearray(2048)
        self._at = self._end = 0

    def any(self) -> int:
        return self._end - self._at

    def readinto(self, buffer: bytearray, size: int) -> int:
        self._at += copy(buffer, 0, self._data, self._at, size)
        if self._at == self._end:
            self._at = self._end = 0
        return size

    def write(self, buffer: bytearray, size: int) -> int:
        if size > 1 and buffer[0] == wire.END and buffer[1] & 0x0F < wire.DATA:
            self._end = copy(self._data, self._end, buffer, 0, size)
        return size


class UnwiredBoard(BaseBoard):
    """It never sleeps. It moves its clock forward by that time instead."""

    config_path = "bench.cfg"

    def __init__(self, config_file: bytes) -> None:
        with open(self.config_path, "wb") as file:
            file.write(config_file)
        self._slept_us = 0

    def open_host(self) -> EchoPort:
        return EchoPort()

    def open_motor(self, baud: int) -> EchoPort:
        return EchoPort()

    def now_us(self) -> int:
        return ((clock_us() & LARGEST) - LARGEST - 1 + self._slept_us) & LARGEST

    def sleep_us(self, span_us: int) -> None:
        self._slept_us = (self._slept_us - LARGEST - 1 + span_us) & LARGEST

    def sleep_ms(self, span_ms: int) -> None:
        UnwiredBoard.sleep_us(self, 1000 * span_ms)  # The benchmark replaces that method.
