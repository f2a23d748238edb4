"""A RoboClaw in packet serial mode, as far as Trundle uses one."""

import math
from binascii import crc_hqx
from dataclasses import dataclass
from functools import partial
from struct import pack, unpack_from

from trundle_host.settings import Settings
from trundle_host.sim.controller import Controller, with_crc
from trundle_host.sim.robot import SimulatedRobot

_SET_TIMEOUT, _READ_TIMEOUT, _READ_BATTERY, _SET_SPEEDS = 14, 15, 24, 37
_READ_M1_LOOP, _READ_M2_LOOP, _READ_COUNTS, _READ_STATUS = 55, 56, 78, 90
_WRITE_BYTES = {_SET_TIMEOUT: 5, _SET_SPEEDS: 12}
_READS = {_READ_TIMEOUT, _READ_BATTERY, _READ_M1_LOOP, _READ_M2_LOOP, _READ_COUNTS, _READ_STATUS}
_GAP_US = 10_000
_GAIN_SCALE = 65_536


@dataclass
class SpeedLoop:
    """One motor's velocity PID. Without gains or a top speed, speed commands do nothing."""

    top_counts_s: int
    p: float = 1.0
    i: float = 0.5
    d: float = 0.0
    has_encoder: bool = True  # without one, any speed but zero winds up to full power

    def allow(self, counts_s: float) -> float:
        top = self.top_counts_s if self.p or self.i else 0
        if counts_s and not self.has_encoder:
            return math.copysign(top, counts_s)
        return max(-top, min(top, counts_s))


class RoboClawController(Controller):
    def __init__(self, robot: SimulatedRobot, settings: Settings) -> None:
        super().__init__(robot, settings)
        self.address = settings.motor.address
        smallest_count_m = min(robot.left.metres_per_count, robot.right.metres_per_count)
        top_counts_s = round(1.25 * settings.limits.wheel_speed_m_s / smallest_count_m)
        self.loops = (SpeedLoop(top_counts_s), SpeedLoop(top_counts_s))
        # Older firmware lacks that command, and is assumed to drop whatever follows it.
        self.knows_timeout = True
        self._last_byte_us = 0

    def receive(self, data: bytes) -> None:
        if not data:
            return
        # In lock step bytes take no time, so writes exactly 10 ms apart stand for a shorter gap.
        if self.robot.time_us - self._last_byte_us > _GAP_US:
            self._unread.clear()
        self._last_byte_us = self.robot.time_us
        super().receive(data)

    def _parse(self, unread: bytearray) -> int:
        if unread[0] != self.address:
            return 1
        if len(unread) < 2:
            return 0
        command = unread[1]
        if command in _READS:
            self._heard(partial(self._read, command))
            return 2
        if command == _SET_TIMEOUT and not self.knows_timeout:
            return len(unread)
        size = _WRITE_BYTES.get(command)
        if size is None:
            return 1
        if len(unread) < size:
            return 0
        if crc_hqx(unread[:size], 0) == 0:
            if command == _SET_TIMEOUT:
                self.timeout_us = 100_000 * unread[2]
            else:
                self._drive(*unpack_from(">ii", unread, 2))
            self._heard(lambda: b"\xff")
        return size

    def _turn_motors(self, first_counts_s: float, second_counts_s: float) -> None:
        first, second = self.loops
        self.robot.command(first.allow(first_counts_s), second.allow(second_counts_s))

    def _read(self, command: int) -> bytes:
        if command == _READ_COUNTS:
            counts = zip(self._counts(), self.loops, strict=True)
            data = pack(">II", *(count * loop.has_encoder for count, loop in counts))
        elif command == _READ_STATUS:
            data = pack(">I", self.status)
        elif command == _READ_BATTERY:
            data = pack(">H", round(self.battery_mv / 100))
        elif command == _READ_TIMEOUT:
            data = pack(">B", self.timeout_us // 100_000)
        else:
            loop = self.loops[command - _READ_M1_LOOP]
            gains = (round(gain * _GAIN_SCALE) for gain in (loop.p, loop.i, loop.d))
            data = pack(">IIII", *gains, loop.top_counts_s)
        return with_crc(bytes((self.address, command)) + data)[2:]
