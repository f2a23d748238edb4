"""Checks that all of the tick is in the subset. `make lint` runs this."""

import sys
from itertools import zip_longest

from trundle_host.board.compiler import firmware
from trundle_host.board.compiler.translator import OutsideSubset, translate


def refusals() -> list[str]:
    """Each is `file:line: reason`."""
    found: dict[str, None] = {}
    # The polled loop differs from the interrupt's only in its I/O, which one build of it covers.
    builds = [firmware.Options(None, "mpu6050", pio=True)] + [
        firmware.Options(driver, gyro, pio=True, interrupt=True)
        for driver, gyro in zip_longest(firmware.DRIVERS, firmware.GYROS)
    ]
    for options in builds:
        try:
            translate(firmware.source(options, "armv6m"))
        except OutsideSubset as error:
            found |= dict.fromkeys(str(error).splitlines())
    return list(found)


if __name__ == "__main__":
    sys.exit("\n".join(refusals()) or None)
