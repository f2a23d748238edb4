"""Checks that all of the tick is in the subset. `make lint` runs this."""

import sys
from itertools import zip_longest

from trundle_host.board.compiler import firmware
from trundle_host.board.compiler.translator import OutsideSubset, translate


def refusals() -> list[str]:
    """Each is `file:line: reason`."""
    found: dict[str, None] = {}
    for driver, gyro in zip_longest((*firmware.DRIVERS, None), firmware.GYROS):
        try:
            translate(firmware.source(driver, gyro, pio=gyro is not None))
        except OutsideSubset as error:
            found |= dict.fromkeys(str(error).splitlines())
    return list(found)


if __name__ == "__main__":
    sys.exit("\n".join(refusals()) or None)
