"""A watchdog outlives its program, and would reset the board under the REPL or a deploy.

`trundle flash` also sends this file to boards that have no Trundle yet: import none of it here.
"""

import os
import sys

_CLEAR_BITS = 0x3000  # a write this far past an rp2 register clears the bits that it names
_ENABLE = 1 << 30
_A_DAY_MS = 86_400_000


def rp2_watchdog_address() -> int:
    return 0x400D_8000 if "RP2350" in os.uname().machine else 0x4005_8000


def disarm_watchdog() -> None:
    import machine

    platform: str = sys.platform
    if platform == "rp2":
        machine.mem32[rp2_watchdog_address() + _CLEAR_BITS] = _ENABLE
    elif platform == "esp32":
        machine.WDT(timeout=_A_DAY_MS)  # it cannot be stopped, only put off
