"""Seeded shifts on a map, through the real client and the real service, in simulated time."""

import os

import pytest

from support import shifts
from support.batch import Batch
from support.shifts import charging
from support.shifts.incidents import INCIDENTS
from trundle_host.owner import takeover
from trundle_host.owner.route_file import RouteFile
from trundle_host.owner.route_maker import RouteMaker


def batch(seeds):
    return Batch(shifts.play).run(seeds).tally


@pytest.mark.long
def test_a_quick_batch():
    tally = batch(range(30))
    assert {incident.__name__ for incident in INCIDENTS} <= set(tally)
    assert min(tally["undisturbed missions"], tally["holds"]) >= 5
    assert min(tally["curves"], tally["dockings"]) >= 3


@pytest.fixture(scope="module")
def docking_seed():
    return next(seed for seed in range(20) if shifts.run(seed, ()).tally["dockings"])


@pytest.mark.parametrize("incident", charging.INCIDENTS)
def test_a_docking_outlasts_each_incident(monkeypatch, docking_seed, incident):
    monkeypatch.setattr(charging, "INCIDENTS", [incident] * 20)
    seeds = range(docking_seed, docking_seed + 20)
    assert any(shifts.run(seed, ()).tally[incident.__name__] for seed in seeds)


def test_check_forgets_a_path_that_was_planned_again_while_the_service_died():
    assert batch([2642, 2909, 3023])["shifts"] == 3


def test_a_wait_is_not_repeated_when_the_service_dies_in_a_cancel():
    assert batch([1997, 2875, 3127])["shifts"] == 3


def test_check_knows_a_limit_that_was_lifted_as_the_service_died():
    assert batch([2023])["shifts"] == 1


def test_a_robot_that_was_stopped_on_a_curve_still_meets_its_goal():
    assert batch([204, 3657])["shifts"] == 2


def test_a_hold_outlasts_a_cancel_in_which_the_service_dies():
    assert batch([3345])["shifts"] == 1


def test_a_hold_does_not_begin_while_the_wheels_still_turn_the_robot():
    assert batch([5652])["shifts"] == 1


def test_the_service_replays_a_markers_fault_as_the_board_raised_it():
    assert batch([5816])["shifts"] == 1


def test_a_long_robot_that_was_stopped_inside_a_corner_takes_its_route_again():
    assert batch([5124])["shifts"] == 1


def test_a_short_burst_in_a_slow_loop_is_not_taken_for_a_long_motor_lag():
    assert batch([2001])["shifts"] == 1


def test_a_hold_that_a_new_route_calls_by_another_id_is_reported_by_that_id():
    assert batch([7128])["shifts"] == 1


@pytest.mark.soak
@pytest.mark.parametrize("first", [0, 5000])
def test_10_000_shifts_in_two_halves(first):
    batch(range(first, first + 5000))


@pytest.mark.parametrize("seed", [int(os.environ.get("TRUNDLE_SEED", 0))])
def test_one_seed_goes_the_same_way_twice(seed):
    assert shifts.run(seed).diary == shifts.run(seed).diary


@pytest.mark.parametrize(
    ("part", "name", "incident", "finding"),
    [
        (RouteMaker, "remainder", "cancel", "twice|beyond node"),
        (RouteFile, "read", "kill_service", "twice|beyond node"),
        (takeover, "restore", "reset_board", "its limit is"),
    ],
)
def test_it_finds_a_part_that_has_forgotten_all(monkeypatch, part, name, incident, finding):
    monkeypatch.setattr(part, name, lambda *arguments: None)
    incidents = [each for each in INCIDENTS if each.__name__ == incident]
    with pytest.raises(BaseException, match=finding):
        for seed in range(10):
            shifts.run(seed, incidents)
