"""The records of a ring as columns of floats, for ulab or for NumPy.

Boards have 32-bit floats, so a column's first value is subtracted before precision is lost.
"""

import math

from trundle.compat import TYPE_CHECKING
from trundle.fixed import MICRO

if TYPE_CHECKING:
    from typing import Any

    from trundle.poses.ring import Ring

    np: Any
    Floats = Any
    FLOAT: Any
else:
    try:
        from ulab import numpy as np

        FLOAT = np.float
    except ImportError:
        import numpy as np

        FLOAT = np.float64


def floats(values: object) -> "Floats":
    return np.array(values, dtype=FLOAT)


def views(ring: "Ring", first: int, end: int) -> "list[Any]":
    """Records of a ring, uncopied: in two runs where they pass the end of its storage."""
    words = memoryview(ring.words)
    start = ring.slot(first)
    stop = start + (end - first) * ring.width
    runs = (words[start : min(stop, len(words))], words[: max(0, stop - len(words))])
    return [run for run in runs if len(run)]


def column(blocks: "list[Any]", width: int, word: int) -> "Floats":
    """One word of each record minus the first, in SI. ulab has no int32, so it reads halves."""
    low = _halves(blocks, np.uint16, 2 * word, 2 * width)
    high = unwrapped(_halves(blocks, np.int16, 2 * word + 1, 2 * width), 1 << 14)
    return (high * 65536 + low) / MICRO


def _halves(blocks: "list[Any]", dtype: object, first: int, step: int) -> "Floats":
    parts = [np.frombuffer(block, dtype=dtype)[first::step] for block in blocks]
    halves = np.concatenate(tuple(floats(part) for part in parts))
    return halves - halves[0]


def unwrapped(values: "Floats", period: float) -> "Floats":
    steps = np.diff(values)
    for index in np.nonzero(abs(steps) > period / 2)[0]:
        values[index + 1 :] = values[index + 1 :] - math.copysign(period, steps[index])
    return values
