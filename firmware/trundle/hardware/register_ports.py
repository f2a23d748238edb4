"""A UART, an I2C chip, the encoders and an output pin, through an rp2's registers.

MicroPython sets each of them up. From then on it must leave them alone, because these run in an
interrupt. Every wait has a bound. The registers have the names that the datasheet gives them.
"""

from trundle.buffers import copy
from trundle.compat import const, micropython, ptr8
from trundle.fixed import LARGEST
from trundle.hardware.chips import PIO0, SIO, chip
from trundle.hardware.h_bridge import HIGH
from trundle.hardware.pio_counts import FIFO_WORDS, to_count
from trundle.hardware.processor import peek, poke

TIMERAWL = const(0x28)

UARTDR = const(0x00)
UARTFR = const(0x18)
UARTIMSC = const(0x38)
_RX_EMPTY = const(0x10)
_TX_FULL = const(0x20)
_UART_FIFO_BYTES = const(32)
_KEPT_BYTES = const(160)  # This is more than any device sends in the longest period.

IC_TAR = const(0x04)
IC_DATA_CMD = const(0x10)
IC_RAW_INTR_STAT = const(0x34)
IC_CLR_INTR = const(0x40)
IC_ENABLE = const(0x6C)
IC_RXFLR = const(0x78)
_READ = const(0x100)
_STOP = const(0x200)
_RESTART = const(0x400)
_ABORTED = const(0x40)
_STOPPED = const(0x200)
_I2C_WAIT_US = const(250)  # The longest transfer takes 120 µs at 400 kHz.

FSTAT = const(0x04)
RXF0 = const(0x20)
_RXEMPTY0 = const(0x100)
_PIO_TRIES = const(50)  # A sample takes a microsecond, which is about 20 of these.

CH0_CC = const(0x0C)
CH0_TOP = const(0x10)
SLICE_BYTES = const(0x14)


def now_us() -> int:
    """The same clock as `time.ticks_us`."""
    return peek(chip().TIMER + TIMERAWL) & LARGEST


@micropython.viper
def _receive(base: int, buffer: object, at: int, end: int) -> int:
    """Move bytes from a UART's FIFO into buffer[at:end]. Returns the index after the last."""
    data = ptr8(buffer)
    while at < end and not int(peek(base + UARTFR)) & _RX_EMPTY:
        data[at] = int(peek(base + UARTDR)) & 0xFF
        at += 1
    return at


@micropython.viper
def _transmit(base: int, buffer: object, at: int, end: int) -> int:
    """Move buffer[at:end] into a UART's FIFO, as far as it has room. Returns where it stopped."""
    data = ptr8(buffer)
    while at < end and not int(peek(base + UARTFR)) & _TX_FULL:
        poke(base + UARTDR, data[at])
        at += 1
    return at


class Uart:
    def __init__(self, number: int, baud: int) -> None:
        self._base = chip().UART1 if number else chip().UART0
        self._byte_us = 10_000_000 // baud + 1
        self._kept = bytearray(_KEPT_BYTES)
        self._size = 0
        poke(self._base + UARTIMSC, 0)  # Otherwise MicroPython's interrupt would take the bytes.

    def any(self) -> int:
        """The most that `readinto` would give, or 0."""
        return self._size + (0 if peek(self._base + UARTFR) & _RX_EMPTY else _UART_FIFO_BYTES)

    def readinto(self, buffer: bytearray, size: int) -> int:
        taken = min(size, self._size)
        if taken:
            copy(buffer, 0, self._kept, 0, taken)
            self._size = copy(self._kept, 0, self._kept, taken, self._size - taken)
        return _receive(self._base, buffer, taken, size)

    def empty_fifo(self) -> None:
        """Move the FIFO's bytes into memory, where the next `readinto` finds them."""
        self._size = _receive(self._base, self._kept, self._size, _KEPT_BYTES)

    def write(self, buffer: bytearray, size: int) -> int:
        """A tick's frame fits the FIFO. Only a stop that is sent right after it has to wait."""
        sent = _transmit(self._base, buffer, 0, size)
        while sent < size and self._await_room():
            sent = _transmit(self._base, buffer, sent, size)
        return sent

    def _await_room(self) -> bool:
        started_us = now_us()
        while peek(self._base + UARTFR) & _TX_FULL:
            if (now_us() - started_us) & LARGEST > 2 * self._byte_us:
                return False
        return True


class I2cChip:
    """As `gyros.i2c_chip.I2cChip`. It waits for each transfer, so a reading is of this tick."""

    def __init__(self, block: int, address: int) -> None:
        self._base = chip().I2C1 if block else chip().I2C0
        self._address = address

    def read(self, register: int, buffer: bytearray) -> bool:
        base, size = self._base, len(buffer)
        self._begin()
        poke(base + IC_DATA_CMD, register)
        for index in range(size):
            first = _RESTART if index == 0 else 0
            poke(base + IC_DATA_CMD, _READ | first | (_STOP if index == size - 1 else 0))
        if not self._succeeds() or peek(base + IC_RXFLR) != size:
            return False
        for index in range(size):
            buffer[index] = peek(base + IC_DATA_CMD) & 0xFF
        return True

    def write(self, register_and_values: bytearray) -> bool:
        self._begin()
        last = len(register_and_values) - 1
        for index, byte in enumerate(register_and_values):
            poke(self._base + IC_DATA_CMD, byte | _STOP if index == last else byte)
        return self._succeeds()

    def _begin(self) -> None:
        """Disabling the block empties its FIFOs, of whatever a failed transfer has left there."""
        base = self._base
        poke(base + IC_ENABLE, 0)
        poke(base + IC_TAR, self._address)
        poke(base + IC_ENABLE, 1)
        peek(base + IC_CLR_INTR)

    def _succeeds(self) -> bool:
        started_us = now_us()
        while (now_us() - started_us) & LARGEST < _I2C_WAIT_US:
            events = peek(self._base + IC_RAW_INTR_STAT)
            if events & _STOPPED:
                return not events & _ABORTED
        return False


class Encoders:
    """The counts that state machines 0 and 1 publish; see pio_encoders.py."""

    def __init__(self) -> None:
        self.left = self.right = 0

    def read(self) -> None:
        self.left = _fresh_count(0, self.left)
        self.right = _fresh_count(1, self.right)


def _fresh_count(machine: int, last: int) -> int:
    """A machine that has stopped keeps its last count, which the core sees as a frozen encoder."""
    fifo = PIO0 + RXF0 + 4 * machine
    for _ in range(FIFO_WORDS):  # These filled the FIFO just after the last tick.
        peek(fifo)
    for _ in range(_PIO_TRIES):
        if not peek(PIO0 + FSTAT) & _RXEMPTY0 << machine:
            return to_count(peek(fifo))
    return last


class Output:
    def __init__(self, number: int, is_pwm: bool) -> None:
        self._number = number
        self._is_pwm = is_pwm

    def set(self, level: int) -> None:
        """From 0 to HIGH. A pin without PWM is high for any level but 0."""
        number = self._number
        if self._is_pwm:
            pwm_slice = number >> 1 & 7 if number < 32 else 8 + (number >> 1 & 3)
            base = chip().PWM + SLICE_BYTES * pwm_slice
            count = (level * (peek(base + CH0_TOP) + 1) + HIGH // 2) // HIGH
            shift = 16 * (number & 1)
            poke(base + CH0_CC, peek(base + CH0_CC) & ~(0xFFFF << shift) | count << shift)
        else:
            register = chip().GPIO_OUT_SET if level else chip().GPIO_OUT_CLR
            poke(SIO + register + 4 * (number >> 5), 1 << (number & 31))
