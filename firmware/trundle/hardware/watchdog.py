"""A watchdog outlives its program, and would reset the board under the REPL or a deploy.

`trundle flash` also sends this file to boards that have no Trundle yet: import none of it here.
"""

import sys

RP2_WATCHDOG = (
    0x400D_8000 if "RP2350" in getattr(sys.implementation, "_machine", "") else 0x4005_8000
)

RP2_CLEAR_BITS = RP2_WATCHDOG + 0x3000  # A write here clears the bits that it names.
RP2_ENABLE = 1 << 30


def disarm_watchdog() -> None:
    import machine

    platform: str = sys.platform
    if platform == "rp2":
        machine.mem32[RP2_CLEAR_BITS] = RP2_ENABLE
    elif platform == "esp32":
        machine.WDT(timeout=86_400_000)  # It cannot be stopped, so it is put off for a day.
