"""What the loop asks of a motor driver. In a tick none of it may block or allocate."""

from trundle.compat import TYPE_CHECKING, const, micropython, ptr8
from trundle.crc import crc16

if TYPE_CHECKING:
    from typing import Protocol

    class Uart(Protocol):
        def any(self) -> int: ...
        def readinto(self, __buffer: bytearray, __size: int) -> int | None: ...
        def write(self, __buffer: bytearray, __size: int) -> int | None: ...


UNKNOWN = const(-1)

# The board's status reports a DRIVER code and the SETUP bits, for `trundle doctor`.
DRIVER_OTHER = const(0)
DRIVER_TRUNDLE = const(1)
DRIVER_ROBOCLAW = const(2)
DRIVER_ZLAC8015D = const(3)
DRIVER_HOVERBOARD = const(4)
DRIVER_PWM = const(5)

# What a driver has found wrong with a controller that does answer, one bit each.
SETUP_REFUSED = const(1)  # it does not acknowledge its stop-on-silence, or another setting
SETUP_FACTORY_GAINS = const(2)
SETUP_NO_COUNTS = const(4)  # It sends no counts, or one of the two is still zero.
SETUP_NO_ECHO = const(8)  # it talks, but does not repeat our commands
SETUP_STOPPED = const(16)  # The controller's own emergency stop is active.


class BaseDriver:
    """A tick calls `poll`, then `send`. So a reply has the rest of the tick to arrive."""

    # Byte times from the start of a tick's request to the end of its reply.
    EXCHANGE_BYTES = 0
    EXCHANGE_US = 0  # what an exchange takes beyond its bytes, whatever the baud rate
    FRAME_GAP_US = 0  # the controller ignores a frame that starts sooner after the one before
    BAUDS: "tuple[int, ...]" = ()  # all that the controller offers; empty for any
    ADDRESSES = (0x80, 0x87)  # the lowest, which is the factory's, and the highest
    COUNTS_FROM = "pins"  # unless `motor.counts_from` is given
    CODE = DRIVER_OTHER

    @staticmethod
    def stops_after_us(timeout_us: int) -> int:
        """The silence after which the controller really stops, when asked for `timeout_us`."""
        return timeout_us

    @staticmethod
    def shortest_timeout_us(period_us: int) -> int:
        """The least `safety.motor_timeout_s` at which a healthy link raises no fault."""
        return 0

    def __init__(self, uart: "Uart", period_us: int, timeout_us: int, address: int) -> None:
        self.uart = uart
        self.left = 0  # the controller's counts, modulo 2^30
        self.right = 0
        self.status = 0  # the controller's 16 error bits
        self.warnings = 0  # and its 16 warning bits
        self.battery_mv = 0  # 0 until it is known
        self.top_counts_s = UNKNOWN  # the slower motor's top speed; 0 without a speed loop
        self.setup_errors = 0
        self.counts_per_1000_revs = 0  # of a wheel; `make_driver` sets it

    def poll(self) -> int:
        """Take in what has arrived. Returns MOTOR_HEARD and COUNTS_VALID, as they apply."""
        raise NotImplementedError

    def send(self, left_counts_s: int, right_counts_s: int) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        """Command zero now, whatever state an exception has left the driver in."""
        self.send(0, 0)

    def before_long_job(self) -> None:
        """The robot is at rest, and the next tick may be late."""


@micropython.viper
def seal_speeds(buffer: object, at: int, left: int, right: int, crc: int) -> int:
    """Write two big-endian words, and then `crc` carried on over them. Returns the end."""
    data = ptr8(buffer)
    for shift in range(24, -8, -8):
        data[at] = left >> shift & 0xFF
        data[at + 4] = right >> shift & 0xFF
        at += 1
    crc = int(crc16(buffer, at - 4, at + 4, crc))
    data[at + 4] = crc >> 8
    data[at + 5] = crc & 0xFF
    return at + 6


@micropython.viper
def read_word(buffer: object, at: int) -> int:
    """A big-endian 32-bit word modulo 2^30, which is a small int."""
    data = ptr8(buffer)
    word: int = (data[at] & 0x3F) << 24 | data[at + 1] << 16 | data[at + 2] << 8 | data[at + 3]
    return word


@micropython.viper
def read_half(buffer: object, at: int) -> int:
    """A big-endian 16-bit word."""
    data = ptr8(buffer)
    half: int = data[at] << 8 | data[at + 1]
    return half
