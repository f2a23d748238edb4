"""Times a subject's ticks, stage by stage, and measures the memory that it uses."""

import gc
import time
from array import array

from trundle.compat import ON_MICROPYTHON, TYPE_CHECKING, const, micropython

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Protocol, TypeVar

    Made = TypeVar("Made")

    class Subject(Protocol):
        locks_heap: bool

        def busy_us(self, stage: int, elapsed_us: int) -> int:
            """How much of the time that a stage has just taken was work, and not waiting."""

        @property
        def stages(self) -> "Sequence[tuple[str, Callable[[], object]]]": ...

        def finish_tick(self) -> bool:
            """Advance the simulated robot after a tick, untimed. False once the route is driven."""


# Reading the heap's size is slow, so it is done only once in this many ticks. The number is prime,
# so that the samples cover every kind of tick.
_WEIGH_EVERY = const(53)
_KEPT = const(64)  # of the slowest ticks: enough for the 99.9th percentile of 64,000
_gc: "Any" = gc
_time: "Any" = time

if ON_MICROPYTHON:
    clock_us: "Callable[[], int]" = _time.ticks_us
else:
    import tracemalloc

    def clock_us() -> int:
        return time.perf_counter_ns() // 1000


def weigh(make: "Callable[[], Made]") -> "tuple[Made, int]":
    """What `make` returns, and its bytes. It does its own imports, so that code is weighed too."""
    before = _start_weighing()
    if ON_MICROPYTHON:
        _gc.threshold(16384)  # as at start-up, or the imports' garbage splits the heap
    made = make()
    if ON_MICROPYTHON:
        _gc.threshold(-1)
    gc.collect()
    return made, _stop_weighing(before, False)


def measure(subject: "Subject", ram_bytes: int) -> "dict[str, Any]":
    slowest = [0] * _KEPT
    stages = subject.stages
    times = array("i", [0] * len(stages))
    totals = [0] * len(stages)
    worsts = [0] * len(stages)
    ticks = weighed = garbage = least_us = 0
    while True:
        ticks += 1
        if ticks % _WEIGH_EVERY:
            _time_tick(subject, times)
        else:
            before = _start_weighing(False)
            _time_tick(subject, times)
            garbage += max(_stop_weighing(before, True), 0)
            weighed += 1
        for index in range(len(stages)):
            totals[index] += times[index]
            if times[index] > worsts[index]:
                worsts[index] = times[index]
        tick_us = sum(times)
        if tick_us > least_us:
            slowest[slowest.index(least_us)] = tick_us
            least_us = min(slowest)  # A sort here would make the next tick late.
        if not subject.finish_tick():
            break
    slowest.sort()
    return {
        "ticks": ticks,
        "mean_us": sum(totals) / ticks,
        "p999_us": slowest[-1 - min(ticks // 1000, _KEPT - 1)],
        "worst_us": slowest[-1],
        "bytes_per_tick": garbage / weighed,
        "ram_bytes": ram_bytes,
        "stages": [
            {"name": name, "mean_us": totals[index] / ticks, "worst_us": worsts[index]}
            for index, (name, _) in enumerate(stages)
        ],
    }


def _time_tick(subject: "Subject", times: "array[int]") -> None:
    for index in range(len(times)):
        elapsed_us = _time_us(subject.stages[index][1], subject.locks_heap)
        times[index] = subject.busy_us(index, elapsed_us)


def _time_us(stage: "Callable[[], object]", locked: bool) -> int:
    clock = clock_us
    if locked:
        micropython.heap_lock()
    start_us = clock()
    stage()
    end_us = clock()
    if locked:
        micropython.heap_unlock()
    return (end_us - start_us) & 0x3FFF_FFFF


def _start_weighing(collect: bool = True) -> int:
    if collect:
        gc.collect()
    if ON_MICROPYTHON:
        used: int = _gc.mem_alloc()
        return used
    tracemalloc.start()
    return 0


def _stop_weighing(before: int, peak: bool) -> int:
    """CPython frees objects at once, so there the peak use stands for the garbage."""
    if ON_MICROPYTHON:
        used: int = _gc.mem_alloc()
        return used - before
    used = tracemalloc.get_traced_memory()[peak]
    tracemalloc.stop()
    return used
