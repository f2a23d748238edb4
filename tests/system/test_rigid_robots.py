"""The whole firmware on robots with mass and tyres, told only their sizes, limits and lag."""

from dataclasses import replace

import pytest

from benchmarks import rigid
from benchmarks.rigid_runs import ROUTES, Setup, emergency_stop_m, run, run_connected
from support.limits import Limits
from support.scripts import require
from trundle_host.model.route import Node
from trundle_host.sim.rigid import DESIGNS

pytestmark = pytest.mark.compiled_tick

pytest.importorskip("mujoco", reason="MuJoCo is not installed")

# The most estimated path error, empty and loaded.
PATH_M = {"turtlebot3": (0.004, 0.004), "mir100": (0.006, 0.012), "hoverboard": (0.015, 0.05)}
EVERY_ROUTE = [
    name if name == "mixed" else pytest.param(name, marks=pytest.mark.soak) for name in ROUTES
]


def arriving(setup, runner=run):
    """In good time, with no fault, and within every limit."""
    result = runner(setup)
    track = result.trial.track
    assert result.trial.arrived and result.time_share <= 1.25, str(result)
    peaks = Limits(setup.settings).peaks(track.t_s, track.v_m_s, track.w_rad_s)
    assert 0.99 < max(peaks.values()) <= 1 + 1e-6, peaks
    return result


@pytest.mark.soak
@pytest.mark.parametrize("route", ["mixed", "dock"])
@pytest.mark.parametrize("robot", DESIGNS)
def test_a_quarter_of_the_time_step_gives_the_same_result(robot, route):
    """At 2 ms the hoverboard's tyres slip 20 mm more than they should."""
    design = DESIGNS[robot]
    finer = replace(design, step_us=design.step_us // 4)
    usual_m, finer_m = (run(Setup.of(each, "empty", route)).true_path_m for each in (design, finer))
    assert usual_m == pytest.approx(finer_m, abs=0.005)


@pytest.mark.parametrize("route", EVERY_ROUTE)
@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize("robot", DESIGNS)
def test_each_robot_keeps_to_its_path(robot, loaded, route):
    result = arriving(Setup.of(robot, "loaded" if loaded else "empty", route))
    assert result.estimated_path_m <= PATH_M[robot][loaded]


@pytest.mark.parametrize("route", EVERY_ROUTE)
def test_a_gyro_steadies_the_loaded_hoverboard(route):
    result = arriving(Setup.of("hoverboard", "loaded+gyro", route))
    assert result.estimated_path_m <= 0.02


@pytest.mark.parametrize("route", EVERY_ROUTE)
def test_a_gyro_without_fixes_keeps_a_mir100_that_is_sent_off_at_once_on_its_path(route):
    result = arriving(Setup.of("mir100", "loaded+gyro", route))
    print(result)
    # Nothing shows the gyro's scale error of 0.5%, which is 79 mm in the 5 m after a U-turn.
    assert max(result.true_path_m, result.goal_m) <= (0.085 if route == "aisles" else 0.035)


@pytest.mark.parametrize("route", EVERY_ROUTE)
@pytest.mark.parametrize("robot", DESIGNS)
def test_a_dead_band_that_it_was_not_told_of(robot, route):
    arriving(Setup.of(robot, "dead_band", route))


@pytest.mark.parametrize("robot", DESIGNS)
def test_a_noisy_localiser(robot):
    """A single run may end further off than the 30 mm that most do."""
    result = arriving(Setup.of(robot, "localiser"), run_connected)
    assert result.arrival_m <= 0.04
    if robot != "hoverboard":  # Its tyres creep by up to 20 mm/s while its encoders stand still.
        assert result.goal_m <= 0.04


@pytest.mark.parametrize("seeds", [(53, 72, 83), pytest.param(range(400), marks=pytest.mark.soak)])
@pytest.mark.parametrize("robot", ["mir100", "hoverboard"])
def test_a_short_first_trip_arrives_though_the_localiser_jumps(robot, seeds):
    trip = [Node(0, 0), Node(2, 0)]
    results = {seed: run(Setup.of(robot, "localiser", trip, seed), 3) for seed in seeds}
    assert not {seed: each.end for seed, each in results.items() if not each.trial.arrived}
    assert max(each.goal_m for each in results.values()) <= 0.075


@pytest.mark.soak
@pytest.mark.parametrize("route", ["mixed", "dock"])
@pytest.mark.parametrize("case", ["localiser", "loaded+localiser"])
@pytest.mark.parametrize("robot", DESIGNS)
def test_a_noisy_localiser_over_20_seeds(request, robot, case, route):
    results = [arriving(Setup.of(robot, case, route, seed)) for seed in range(20)]
    goal_m = sorted(result.goal_m for result in results)[18]
    arrival_m = sorted(result.arrival_m for result in results)[18]
    print(robot, case, route, f"19th: {goal_m * 1e3:.1f} mm, and {arrival_m * 1e3:.1f} on arrival")
    if (robot, case) == ("hoverboard", "localiser"):  # a miss that docs/benchmarks.md states
        assert arrival_m <= 0.037  # The release gives 23 to 37 mm, by the choice of 20 seeds.
        reason = "its speed loop shakes it backwards while it stands"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
    assert max(arrival_m, goal_m) <= 0.03


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.soak) for n in range(1, 9))]
)
@pytest.mark.parametrize("robot", DESIGNS)
def test_a_wall_raises_a_fault(robot, seed):
    assert run(Setup.of(robot, "wall", seed=seed)).trial.faults


@pytest.mark.parametrize("kind", ["unix", pytest.param("wasm", marks=pytest.mark.soak)])
def test_a_run_with_fixes_and_a_gyro_replays_bit_for_bit(cli, tmp_path, kind):
    require(kind)
    log = tmp_path / "run.mcap"
    result = run_connected(Setup.of("hoverboard", "localiser+gyro+dead_band", "dock"), log=log)
    assert result.trial.arrived
    assert cli("replay", log, "--on", kind, "--json").json()["identical"]


def test_an_emergency_stop_takes_what_the_tyres_and_the_load_allow():
    """Two wheels that are each pressed down by 220 N, with μ 0.8, brake 162 kg from 1 m/s."""
    by_friction_m = 162 / (2 * 2 * 220 * 0.8)
    assert emergency_stop_m(Setup.of("mir100", "loaded")) == pytest.approx(by_friction_m, rel=0.1)


def test_the_benchmark_sets_wpilib_beside_trundle(capsys, monkeypatch):
    pytest.importorskip("wpimath", reason="robotpy-wpimath is not installed")
    from benchmarks import wpilib

    monkeypatch.setattr(wpilib, "TUNINGS", [wpilib.Tuning(fix_sigma_scale=4)])
    monkeypatch.setenv("COLUMNS", "200")
    rigid.main(["mir100"], ["localiser"], ["line"], seeds=1)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    goals_mm = [float(row[-3]) for row in rows if row and row[-1].endswith("%")]
    assert len(goals_mm) == 3
    assert max(goals_mm) < 50


def test_wpilib_is_set_up_fairly():
    """It follows through reversals and turns on the spot, and its estimator uses the fixes."""
    pytest.importorskip("wpimath", reason="robotpy-wpimath is not installed")
    from benchmarks.wpilib import Tuning, follow_route

    figures = follow_route(Setup.of("turtlebot3", "empty", "mixed"), Tuning())
    assert max(figures.path_m, figures.goal_m) < 0.005
    drifting = ["sim.diameter_left_m=0.067", "sim.fix_delay_s=0.1"]
    blind, sighted = (
        follow_route(Setup.of("turtlebot3", "empty", "line", 0, [*drifting, *more]), Tuning())
        for more in ([], ["sim.fix_rate_hz=10"])
    )
    assert sighted.estimate_m < 0.005 < 0.02 < blind.estimate_m
