"""Where the two rp2 chips differ. The numbers are those of pico-sdk's headers."""

import os

from trundle.compat import const

# These are the same on both. The first two are above 2^31, and so are written as negative numbers.
SIO = const(-0x3000_0000)  # 0xD0000000
NVIC_IPR0 = const(-0x1FFF_1C00)  # 0xE000E400
PIO0 = 0x5020_0000
SET_BITS = const(0x2000)  # A write this far past a register sets the bits that it names.
CLEAR_BITS = const(0x3000)


class Rp2040:
    PART = 2  # As SYSINFO's CHIP_ID gives it.
    RESETS = 0x4000_C000
    RESET_UARTS_AND_I2CS = 0x00C0_0018
    UART0, UART1 = 0x4003_4000, 0x4003_8000
    I2C0, I2C1 = 0x4004_4000, 0x4004_8000
    PWM = 0x4005_0000
    TIMER = 0x4005_4000
    WATCHDOG = 0x4005_8000
    WATCHDOG_COUNTS_US = 2  # Its counter steps twice in each microsecond.
    GPIO_OUT_SET, GPIO_OUT_CLR = 0x14, 0x18
    STACK_BOTTOM = 0x2004_0000  # This one is MicroPython's choice. Below it is the heap.


class Rp2350:
    PART = 4
    RESETS = 0x4002_0000
    RESET_UARTS_AND_I2CS = 0x0C00_0030
    UART0, UART1 = 0x4007_0000, 0x4007_8000
    I2C0, I2C1 = 0x4009_0000, 0x4009_8000
    PWM = 0x400A_8000
    TIMER = 0x400B_0000
    WATCHDOG = 0x400D_8000
    WATCHDOG_COUNTS_US = 1
    GPIO_OUT_SET, GPIO_OUT_CLR = 0x18, 0x20  # Those of pins 32 and up follow each.
    STACK_BOTTOM = 0x2007_F000


def chip() -> "type[Rp2040] | type[Rp2350]":
    """The compiler puts the answer in the place of this call."""
    return Rp2350 if "RP2350" in os.uname().machine else Rp2040
