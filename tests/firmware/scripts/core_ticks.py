"""Gives recorded inputs to a core with the heap locked, and sums up every output and event."""

from array import array

from trundle.compat import micropython
from trundle.config import Config
from trundle.core import Core
from trundle.layouts import OUTPUTS


def run(recordings):
    return [digest(*recording) for recording in recordings]


def digest(values, begin, inputs):
    core = Core(Config(values), *begin)
    names = OUTPUTS.split()
    total = 0
    for now_us, left, right, flags, command, length in inputs:
        words = array("i", command)
        micropython.heap_lock()
        core.tick(now_us, left, right, flags, words, length)
        micropython.heap_unlock()
        for value in [getattr(core, name) for name in names] + list(
            core.outbox.data[: core.outbox.size]
        ):
            total = (total * 31 + value) % 1_000_000_007
    return total
