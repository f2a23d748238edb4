"""Seeded runs of the real loop and the real client through every kind of trouble."""

import os
from functools import partial

import pytest

from support import faults
from support.batch import Batch
from support.taped import played_on
from trundle import layouts

FAULTS = set(layouts.names("FAULT_").values())


def unmet(batch, faults):
    """The faults that no run has raised, and the drives of which no stop came near its bound."""
    slack = {kind for kind in ("a drive", "bare motors") if batch.peaks[kind] <= 0.9}
    return faults - set(batch.tally) | slack


@pytest.mark.long
def test_a_quick_batch():
    """It goes on until it has met all that it must, as any change of the core redraws the runs."""
    rare = {"clearance", "path_error", "goal_missed", "slip", "no_progress", "route_blocked"}
    rare |= {name for name in FAULTS if name.startswith("marker_")}
    often = "last trips that had to arrive", "curves", "runs of pwm", "moving ticks of a docking"
    batch = Batch(partial(faults.play, compiled=False)).run(range(70))
    for first in range(70, 500, 10):
        if unmet(batch, FAULTS - rare) or min(batch.tally[name] for name in often) < 10:
            batch.run(range(first, first + 10))
    assert not unmet(batch, FAULTS - rare)
    tally = batch.tally
    assert tally["moving ticks that excuse a wheel"] < tally["moving ticks"] / 3
    assert min(tally[name] for name in often) >= 10


@pytest.mark.parametrize("seed", [1916, 16_637])
def test_the_points_of_a_tiny_curve_may_fill_the_shortest_queue(seed):
    assert faults.run(seed).tally["curves"]


@pytest.mark.parametrize("seed", [1972, 2989, 12_921, 13_614, 17_857, 20_310, 23_748])
def test_a_sluggish_robot_slows_down_to_steer_into_a_tight_goal(seed):
    assert faults.run(seed).tally["last trips that had to arrive"]


@pytest.mark.parametrize("seed", [1983, 2988])
def test_long_pulses_get_through_a_drive_that_smooths_before_its_dead_band(seed):
    world = faults.run(seed)
    assert world.settings.motor.driver == "hoverboard" and world.settings.sim.dead_band_m_s
    assert world.tally["moving ticks"]


def test_fixes_are_believed_again_when_a_reversed_gyros_turn_is_taken_back():
    assert faults.run(7694).tally["last trips that had to arrive"]


def test_a_push_among_the_gyros_first_samples_is_not_taken_for_its_bias():
    assert not faults.run(8098).tally["slip"]


def test_an_emergency_stop_outlives_a_reset_of_the_board():
    assert faults.run(19_004).tally["emergency_stop"] >= 2


def test_no_arrival_is_reported_while_the_filter_takes_the_fix_that_shows_a_slip():
    tally = faults.run(21_695).tally
    assert tally["last trips that were driven"] and not tally["last trips that arrived"]


def test_a_frozen_encoder_does_not_keep_a_bare_motor_going_in_a_stop():
    assert faults.run(23_886).settings.motor.driver == "pwm"


def test_a_bare_motor_that_has_run_ahead_after_a_push_is_not_turned_back_in_a_stop():
    assert faults.run(22_236).settings.motor.driver == "pwm"


def test_a_time_offset_that_slip_has_taught_does_not_spoil_the_next_trip():
    assert faults.run(18_399).tally["last trips that had to arrive"]


@pytest.mark.soak
@pytest.mark.parametrize("first", [0, 15_000])
def test_30_000_runs_in_two_halves(first):
    batch = Batch(faults.play).run(range(first, first + 15_000))
    assert not unmet(batch, FAULTS - {"no_progress"})  # Few runs are long enough for that.


@pytest.mark.parametrize("seed", [int(os.environ.get("TRUNDLE_SEED", 0))])
def test_one_seed_goes_the_same_way_twice(seed):
    assert faults.run(seed).steps == faults.run(seed).steps


@pytest.mark.parametrize("kind", ["unix", pytest.param("wasm", marks=pytest.mark.soak)])
def test_micropython_writes_the_same_bytes_with_its_heap_locked(kind):
    worlds = [faults.run(seed) for seed in range(4)]
    assert played_on(kind, worlds) == [world.digests() for world in worlds]
