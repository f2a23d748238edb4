"""What every simulated motor controller does. It shares no code with the driver that it judges."""

from abc import ABC, abstractmethod
from binascii import crc_hqx
from collections.abc import Callable

from trundle_host.model.route import Pose
from trundle_host.settings import Settings
from trundle_host.sim.robot import SimulatedRobot


def with_crc(data: bytes) -> bytes:
    return data + crc_hqx(data, 0).to_bytes(2, "big")


class Controller(ABC):
    """Bytes in, bytes out, and a robot between. Simulated time passes only in `advance`."""

    def __init__(self, robot: SimulatedRobot, settings: Settings) -> None:
        self.robot = robot
        self.speeds: tuple[float, float] = (0, 0)  # of the last valid speed frame, in counts/s
        self.speed_frames = 0
        self.moving_frames = 0  # those that were not a stop
        self.timeout_us = 0  # stop-on-silence; 0 until it is armed
        self.status = 0  # warnings in the upper 16 bits, errors in the lower
        self.battery_mv = 24_000
        self._answers_at_once = settings.motor.counts_from == "controller"
        self._heard_us = 0
        self._timed_out = False
        self._zero = (0, 0)
        self._unread = bytearray()
        self._pending_replies: list[Callable[[], bytes]] = []

    @property
    def pose(self) -> Pose:
        return self.robot.pose

    @property
    def yaw_rate_rad_s(self) -> float:
        return self.robot.yaw_rate_rad_s

    def exchange(self, data: bytes, dt_us: int) -> bytes:
        """Take what a tick wrote, let the tick's time pass, and return what the next tick reads.

        A real controller answers at once, so its counts are a tick old when the board reads them.
        Where the encoders are on the board's pins, a fresh answer stands in for those.
        """
        self.receive(data)
        early = self.reply() if self._answers_at_once else b""
        self.advance(dt_us)
        return early + self.reply()

    def receive(self, data: bytes) -> None:
        unread = self._unread
        unread += data
        while unread and (used := self._parse(unread)):
            del unread[:used]

    def advance(self, dt_us: int) -> None:
        robot = self.robot
        left_us = max(self._heard_us + self.timeout_us - robot.time_us, 0)
        if self.timeout_us and left_us < dt_us and not self._timed_out:
            robot.advance(left_us)
            robot.command(0, 0)
            self._timed_out = True
            dt_us -= left_us
        robot.advance(dt_us)

    def reply(self) -> bytes:
        """The answers to all that was received, with the counts as they are now."""
        data = b"".join([answer() for answer in self._pending_replies])
        self._pending_replies.clear()
        return data

    def restart(self) -> None:
        """A power cycle: the motors stop, the counts are zero and the timeout is unarmed."""
        self.robot.command(0, 0)
        self.timeout_us = 0
        self._zero = self.robot.counts
        self._unread.clear()
        self._pending_replies.clear()

    @abstractmethod
    def _parse(self, unread: bytearray) -> int:
        """Act on the packet at the front. Returns the bytes to drop, or 0 to wait for more."""

    def _heard(self, answer: Callable[[], bytes]) -> None:
        self._heard_us = self.robot.time_us
        self._timed_out = False
        self._pending_replies.append(answer)

    def _drive(self, first_counts_s: float, second_counts_s: float) -> None:
        self.speeds = (first_counts_s, second_counts_s)
        self.speed_frames += 1
        self.moving_frames += bool(first_counts_s or second_counts_s)
        self._turn_motors(first_counts_s, second_counts_s)

    def _turn_motors(self, first_counts_s: float, second_counts_s: float) -> None:
        self.robot.command(first_counts_s, second_counts_s)

    def _counts(self) -> tuple[int, int]:
        first, second = self.robot.counts
        modulus = min(self.robot.counter_modulus or 1 << 32, 1 << 32)
        return (first - self._zero[0]) % modulus, (second - self._zero[1]) % modulus
