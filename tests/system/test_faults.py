"""Seeded runs of the real loop and the real client through every kind of trouble."""

import os
from functools import partial

import pytest

from support import faults
from support.batch import Batch
from support.scripts import MICROPYTHONS
from support.taped import played_on
from trundle import layouts

FAULTS = set(layouts.names("FAULT_").values())


def batch(seeds, compiled):
    done = Batch(partial(faults.play, compiled=compiled)).run(seeds)
    for kind in ("a drive", "bare motors"):
        assert done.peaks[kind] > 0.9, f"no stop with {kind} came near its bound"
    return done.tally


def test_a_quick_batch():
    tally = batch(range(120), compiled=False)
    rare = {"clearance", "path_error", "goal_missed", "slip", "no_progress", "route_blocked"}
    rare |= {name for name in FAULTS if name.startswith("marker_")}
    assert FAULTS - set(tally) <= rare
    assert tally["moving ticks that excuse a wheel"] < tally["moving ticks"] / 3
    assert tally["last trips that had to arrive"] >= 10
    assert min(tally["curves"], tally["runs of pwm"], tally["moving ticks of a docking"]) >= 10


@pytest.mark.soak
@pytest.mark.parametrize("first", [0, 15_000])
def test_30_000_runs_in_two_halves(first):
    tally = batch(range(first, first + 15_000), compiled=True)
    assert FAULTS - set(tally) <= {"no_progress"}  # few runs are long enough for that


@pytest.mark.parametrize("seed", [int(os.environ.get("TRUNDLE_SEED", 0))])
def test_one_seed_goes_the_same_way_twice(seed):
    assert faults.run(seed).steps == faults.run(seed).steps


@pytest.mark.parametrize("kind", MICROPYTHONS)
def test_micropython_writes_the_same_bytes_with_its_heap_locked(kind):
    worlds = [faults.run(seed) for seed in range(10 if kind == "unix" else 1)]
    assert played_on(kind, worlds) == [world.digests() for world in worlds]
