"""Seeded runs of the real loop and the real client through every kind of trouble."""

import os
from collections import Counter

import pytest

from support import faults
from support.compiling import played_compiled
from support.scripts import MICROPYTHONS
from support.taped import played_on
from trundle import layouts

FAULTS = set(layouts.names("FAULT_").values())
COMPILED_EVERY = 10  # these runs are played again on the compiled tick


def batch(seeds, compiled=False, bare_motors=False):
    """Runs them all before it fails, so that one long batch shows every kind of failure."""
    tally, failures, worst_share = Counter(), {}, 0.0
    for seed in seeds:
        try:
            world = faults.run(seed, bare_motors)
            if compiled and seed % COMPILED_EVERY == 0:
                assert played_compiled(world) == world.digests(), "the compiled tick differs"
                tally["compiled runs"] += 1
        except Exception as error:
            failures[seed] = error
            print(f"seed {seed}: {error!r:.200}", flush=True)
            continue
        tally += world.tally + Counter(ticks=len(world.steps))
        worst_share = max(worst_share, world.referee.worst_share)
    print(f"{dict(sorted(tally.items()))}; the longest stop took {worst_share:.1%} of its bound")
    if failures:
        raise ExceptionGroup(f"seeds {list(failures)} failed", list(failures.values())[:5])
    # A position loop stops a wheel sooner than the bound, which is for a lagging drive.
    assert worst_share > (0.5 if bare_motors else 0.9), "no stop came near its bound"
    return tally


def test_a_quick_batch():
    tally = batch(range(150))
    rare = {"clearance", "path_error", "goal_missed", "slip", "no_progress", "route_blocked"}
    never = {name for name in FAULTS if name.startswith("marker_")}  # These robots do not dock.
    assert FAULTS - set(tally) <= rare | never
    assert tally["moving ticks that excuse a wheel"] < tally["moving ticks"] / 3
    assert tally["last trips that had to arrive"] >= 10


@pytest.mark.parametrize("runs", [25, pytest.param(3000, marks=pytest.mark.soak)])
def test_a_batch_with_bare_motors(runs):
    tally = batch(range(runs), compiled=runs > 25, bare_motors=True)
    assert {"encoder_frozen", "encoder_reversed", "emergency_stop"} <= set(tally)


@pytest.mark.parametrize("seed", [int(os.environ.get("TRUNDLE_SEED", 0))])
def test_one_bare_seed_goes_the_same_way_twice(seed):
    assert faults.run(seed, True).steps == faults.run(seed, True).steps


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
