import json
import math
import tomllib

import numpy as np
import pytest

from support import optiodom

TRUE = {"track_m": 0.309, "diameter_left_m": 0.1008, "diameter_right_m": 0.0995}
LOOP = [(80, 80), (-40, 40), (80, 80), (100, 50), (80, 80), (50, 100), (60, 60)]


def drive(sizes, counts_per_rev, left, right):
    """Poses by exact arcs in floats, from changes in the counts."""
    left_m = left * math.pi * sizes["diameter_left_m"] / counts_per_rev
    right_m = right * math.pi * sizes["diameter_right_m"] / counts_per_rev
    turns = (right_m - left_m) / sizes["track_m"]
    headings = np.cumsum(turns)
    chords = (
        (left_m + right_m) / 2 * np.sinc(turns / math.tau) * np.exp(1j * (headings - turns / 2))
    )
    return np.cumsum(chords), headings


@pytest.fixture
def record(cli, tmp_path):
    """A log of the TRUE robot, with truth or noisy fixes. Each pair of speeds lasts 4 s."""

    def make(speeds, *options, noise_m=None, truth=True, gyro=None, slip=slice(0)):
        left, right = np.concatenate(([(0, 0)], np.repeat(speeds, 200, axis=0))).T
        t_s = np.arange(len(left)) / 50
        grip = np.ones(len(left))
        grip[slip] = 0
        places, headings = drive(TRUE, 4096, left * grip, right)
        columns = {"t": t_s, "left": left, "right": right}
        if gyro:
            scale, bias_rad_s = gyro
            columns["gyro"] = scale * 50 * np.diff(headings, prepend=0) + bias_rad_s
        if noise_m:
            noise = np.random.default_rng(1).normal(size=(3, len(t_s))) * noise_m
            seen = np.array([t_s, *(noise + np.array([places.real, places.imag, headings]))])
            fixes = optiodom.write_tum(tmp_path / "fixes.tum", *seen[:, ::10])
            options += ("--fixes", fixes, "--fix-delay", 0.2)
        elif truth:
            columns |= {"true_x": places.real, "true_y": places.imag, "true_heading": headings}
        path, log = tmp_path / "run.csv", tmp_path / "run.mcap"
        rows = np.column_stack(list(columns.values()))
        np.savetxt(path, rows, "%.9g", ",", header=",".join(columns), comments="")
        assert cli("replay", path, "--deltas", "-o", log, "--on", "native", *options).code == 0
        return log

    return make


def sizes_of(fit):
    return {name: fit[name] for name in TRUE}


def worst_end_m(paths, sizes):
    ends_m = []
    for path in paths:
        rows = optiodom.rows_of(path)
        places, _ = drive(sizes, 2796.8, rows[:, 5], rows[:, 4])
        ends_m.append(abs(places[-1] - complex(*rows[-1, 1:3])))
    return max(ends_m)


@pytest.mark.parametrize(
    "name",
    [
        "square/231220200048",
        pytest.param("free/020120212354", marks=pytest.mark.soak),
        pytest.param("square/230620202042", marks=pytest.mark.soak),
        pytest.param("free/030120210006", marks=pytest.mark.soak),
    ],
)
def test_a_real_robot_ends_within_25_mm(cli, public_data, tmp_path, name):
    paths = optiodom.runs_of(public_data, name)
    logs = [tmp_path / f"{path.stem}.mcap" for path in paths]
    for path, log in zip(paths, logs, strict=True):
        optiodom.replay(cli, public_data, path, log)
    fit = cli("calibrate", *logs, "--json").json()
    print(name, worst_end_m(paths, fit), fit)
    assert worst_end_m(paths, fit) <= 0.025
    assert fit["after"]["worst_end_m"] == pytest.approx(worst_end_m(paths, fit), abs=0.0005)
    assert fit["after"]["rms_m"] < fit["before"]["rms_m"]
    assert fit["motor_lag_s"] is None


def test_truth_gives_the_sizes_as_lines_for_robot_toml(cli, record):
    out = cli("calibrate", record(LOOP * 4)).out
    assert tomllib.loads(out) == {"robot": pytest.approx(TRUE, rel=1e-4)}
    assert "before" in out


def test_the_configured_sizes_may_be_far_off(cli, record):
    log = record(LOOP * 2, "--set", "robot.track_m=0.22", "--set", "robot.diameter_left_m=0.12")
    assert sizes_of(cli("calibrate", log, "--json").json()) == pytest.approx(TRUE, rel=1e-4)


def test_noisy_late_fixes_give_the_sizes(cli, record):
    fit = cli("calibrate", record(LOOP * 2, noise_m=0.01), "--json").json()
    assert sizes_of(fit) == pytest.approx(TRUE, rel=2e-3)


@pytest.mark.parametrize("noise_m", [None, 0.01])
def test_slip_is_named_and_left_out(cli, record, noise_m):
    """One wheel spins for 0.5 s. The gate is wide, so that the fixes after it are accepted."""
    wide = ("--set", "fixes.gate_deg=90", "--set", "fixes.weight=1")
    result = cli(
        "calibrate", record(LOOP * 2, *wide, noise_m=noise_m, slip=slice(500, 525)), "--json"
    )
    assert sizes_of(result.json()) == pytest.approx(TRUE, rel=3e-3 if noise_m else 1e-4)
    ((start_s, end_s),) = result.json()["slips_s"]
    assert 5 < start_s <= 10 < 10.5 <= end_s < 16
    assert "slip" in result.err


def test_a_gyro_is_measured_against_the_truth(cli, record):
    fit = cli("calibrate", record(LOOP * 2, gyro=(1.02, 0.003)), "--json").json()
    assert sizes_of(fit) == pytest.approx(TRUE, rel=1e-4)
    assert fit["gyro"] == pytest.approx({"scale": 1.02, "bias_rad_s": 0.003}, rel=1e-3)
    assert "gyro.sign" in cli("calibrate", record(LOOP, gyro=(-1, 0))).err


def test_a_gyro_alone_gives_the_track_and_the_ratio(cli, record):
    fit = cli("calibrate", record(LOOP * 2, truth=False, gyro=(1, 0.003)), "--json").json()
    scale = 0.2 / (TRUE["diameter_left_m"] + TRUE["diameter_right_m"])  # which it cannot see
    assert sizes_of(fit) == pytest.approx({name: TRUE[name] * scale for name in TRUE}, rel=5e-4)
    assert "gyro.sign" in cli("calibrate", record(LOOP, truth=False, gyro=(-1, 0))).refusal()


def test_a_driven_log_also_gives_the_lag(cli, tmp_path):
    route, log = tmp_path / "route.json", tmp_path / "run.mcap"
    route.write_text(
        json.dumps({"nodes": [{"x": x, "y": y} for x, y in [(0, 0), (2, 0), (2, 2), (4, 2)]]})
    )
    robot = [f"--set=sim.{name}={size}" for name, size in TRUE.items()]
    wiring = ["swap_encoders=true", "encoder_sign_left=-1", "counter_modulus=9000"]
    robot += [f"--set=robot.{setting}" for setting in wiring]
    assert (
        cli("sim", route, "-o", log, "--on=cpython", "--set=sim.wheel_lag_s=0.08", *robot).code == 0
    )
    fit = cli("calibrate", log, "--json").json()
    assert sizes_of(fit) == pytest.approx(TRUE, rel=5e-4)
    assert fit["motor_lag_s"] == pytest.approx(0.09, abs=0.003)


def test_a_drive_that_cannot_give_the_sizes_still_gives_the_lag(cli, tmp_path):
    route, log = tmp_path / "straight.csv", tmp_path / "run.mcap"
    route.write_text("x,y\n0,0\n2,0\n")
    assert cli("sim", route, "-o", log, "--on=cpython", "--set=sim.wheel_lag_s=0.08").code == 0
    lag_s = cli("calibrate", log).refusal().partition("robot.motor_lag_s = ")[2]
    assert float(lag_s) == pytest.approx(0.09, abs=0.003)


@pytest.mark.parametrize(
    ("speeds", "cause"),
    [
        ([(80, 80), (81, 80), (80, 81)], "only drives straight"),
        ([(-40, 40), (40, -40)], "on the spot"),
        ([(50, 100)] * 3, "one circle"),
        ([(0, 0)], "hardly moves"),
    ],
)
def test_a_fit_that_the_data_cannot_support_says_so(cli, record, speeds, cause):
    assert cause in cli("calibrate", record(speeds)).refusal()


def test_logs_that_sizes_cannot_mend_are_refused(cli, record):
    assert "neither truth nor" in cli("calibrate", record(LOOP, truth=False)).refusal()
    mirrored = record(LOOP, "--set", "robot.swap_encoders=true")
    assert "which wheel is which" in cli("calibrate", mirrored).refusal()


def test_tape_measured_squares_give_the_track_and_the_ratio(cli):
    true = {"track_m": 0.303, "diameter_left_m": 0.1002, "diameter_right_m": 0.0998}
    side, corner = 4 * 4096 / (math.pi * 0.1), 4096 * 0.3 / 0.4
    ends = []
    for option, way in (("--cw", -1), ("--ccw", 1)):
        left, right = np.array([(side, side), (-way * corner, way * corner)] * 4).T
        end = drive(true, 4096, left, right)[0][-1]
        ends.append(f"{option}={end.real},{end.imag}")
    fit = cli("calibrate", "--umbmark", 4, *ends, "--json").json()
    assert sizes_of(fit) == pytest.approx(true, rel=2e-5)
    assert fit["before"]["worst_end_m"] > 0.3 > 0.001 > fit["after"]["worst_end_m"]
    assert "explain little" in cli("calibrate", "--umbmark=4", "--cw=.1,-.1", "--ccw=.1,.1").err
    assert "both ways" in cli("calibrate", "--umbmark", 4, ends[0]).refusal()
    assert "in metres" in cli("calibrate", "--umbmark", 4, ends[0], "--ccw", "32,40").refusal()
