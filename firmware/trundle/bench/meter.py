"""Times a contestant's ticks, stage by stage, and weighs it."""

import gc
import time
from array import array

from trundle.compat import ON_MICROPYTHON, TYPE_CHECKING, const, micropython

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Protocol

    class Contestant(Protocol):
        locks_heap: bool

        @property
        def stages(self) -> "Sequence[tuple[str, Callable[[], None]]]": ...

        def prepare(self, stage: int) -> None:
            """Play the world before a stage. Not timed."""

        def finish_tick(self) -> bool:
            """Likewise after the last. False once the route is driven."""


_WEIGH_EVERY = const(50)  # ticks; reading the heap's size is slow
_KEPT = const(64)  # of the slowest ticks: enough for the 99.9th percentile of 64,000
_gc: "Any" = gc
_time: "Any" = time

if ON_MICROPYTHON:
    clock_us: "Callable[[], int]" = _time.ticks_us
else:
    import tracemalloc

    def clock_us() -> int:
        return time.perf_counter_ns() // 1000


def race(make: "Callable[[], Contestant]") -> "dict[str, Any]":
    """`make` does its own imports, so that their code is weighed too."""
    slowest = array("i", [0] * _KEPT)
    before = _start_weighing()
    if ON_MICROPYTHON:
        _gc.threshold(16384)  # as at start-up, or the imports' garbage splits the heap
    contestant = make()
    if ON_MICROPYTHON:
        _gc.threshold(-1)
    gc.collect()
    ram_bytes = _stop_weighing(before, False)
    stages = contestant.stages
    totals = [0] * len(stages)
    worsts = [0] * len(stages)
    ticks = timed = weighed = garbage = 0
    while True:
        ticks += 1
        if ticks % _WEIGH_EVERY == 0:
            garbage += _weigh_tick(contestant)
            weighed += 1
        else:
            tick_us = 0
            for index, (_, stage) in enumerate(stages):
                contestant.prepare(index)
                stage_us = _time_us(stage, contestant.locks_heap)
                tick_us += stage_us
                totals[index] += stage_us
                worsts[index] = max(worsts[index], stage_us)
            timed += 1
            if tick_us > slowest[0]:
                slowest[0] = tick_us
                slowest = array("i", sorted(slowest))
        if not contestant.finish_tick():
            break
    return {
        "ticks": ticks,
        "mean_us": sum(totals) / timed,
        "p999_us": slowest[-1 - min(timed // 1000, _KEPT - 1)],
        "worst_us": slowest[-1],
        "bytes_per_tick": garbage / weighed,
        "ram_bytes": ram_bytes,
        "stages": [
            {"name": name, "mean_us": totals[index] / timed, "worst_us": worsts[index]}
            for index, (name, _) in enumerate(stages)
        ],
    }


def _time_us(stage: "Callable[[], None]", locked: bool) -> int:
    if locked:
        micropython.heap_lock()
    start_us = clock_us()
    stage()
    end_us = clock_us()
    if locked:
        micropython.heap_unlock()
    return (end_us - start_us) & 0x3FFF_FFFF


def _weigh_tick(contestant: "Contestant") -> int:
    garbage = 0
    for index, (_, stage) in enumerate(contestant.stages):
        contestant.prepare(index)
        before = _start_weighing(False)
        _time_us(stage, contestant.locks_heap)
        garbage += max(_stop_weighing(before, True), 0)
    return garbage


def _start_weighing(collect: bool = True) -> int:
    if collect:
        gc.collect()
    if ON_MICROPYTHON:
        used: int = _gc.mem_alloc()
        return used
    tracemalloc.start()
    return 0


def _stop_weighing(before: int, peak: bool) -> int:
    """CPython frees as it goes, so there the most that was held at once stands for the garbage."""
    if ON_MICROPYTHON:
        used: int = _gc.mem_alloc()
        return used - before
    used = tracemalloc.get_traced_memory()[peak]
    tracemalloc.stop()
    return used
