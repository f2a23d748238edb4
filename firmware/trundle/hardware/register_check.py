"""Checks at start-up that this chip is the one that the interrupt's code was compiled for."""

import time

from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST
from trundle.hardware.chips import CLEAR_BITS, PIO0, chip

if TYPE_CHECKING:
    from typing import Any

_CHIP_ID = 0x4000_0000
_TIMERAWL = const(0x28)

# Each register that says what its block is, and then what it must say.
_UARTPERIPHID0 = const(0xFE0)
_PL011 = const(0x11)
_IC_COMP_TYPE = const(0xFC)
_DESIGNWARE = 0x4457_0140
_DBG_CFGINFO = const(0x44)
_FOUR_MACHINES_OF_FOUR_WORDS = const(0x0404)

_time: "Any" = time


def registers_answer() -> bool:
    """It reads only the timer, and the registers that say what each block is."""
    from machine import mem32

    table = chip()
    if mem32[_CHIP_ID] >> 12 & 0xFFFF != table.PART:
        return False
    # MicroPython leaves a port that a program has closed in reset, where it does not answer.
    mem32[table.RESETS + CLEAR_BITS] = table.RESET_UARTS_AND_I2CS
    before_us = _time.ticks_us()
    counter_us = mem32[table.TIMER + _TIMERAWL] & LARGEST
    return bool(
        (counter_us - before_us) & LARGEST <= (_time.ticks_us() - before_us) & LARGEST
        and mem32[table.UART0 + _UARTPERIPHID0] == mem32[table.UART1 + _UARTPERIPHID0] == _PL011
        and mem32[table.I2C0 + _IC_COMP_TYPE] == mem32[table.I2C1 + _IC_COMP_TYPE] == _DESIGNWARE
        and mem32[PIO0 + _DBG_CFGINFO] & 0x0F3F == _FOUR_MACHINES_OF_FOUR_WORDS
    )
