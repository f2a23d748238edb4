import csv
import math

import numpy as np
import pytest

from support import optiodom
from support.links import whole
from support.scripts import require
from trundle import codes
from trundle_host.analysis.replay.encoders import replay_run
from trundle_host.analysis.replay.fixes import GivenFixes
from trundle_host.client import Pose, connect
from trundle_host.files.readers.encoders import read_encoder_csv
from trundle_host.log import open_log
from trundle_host.runtimes import open_runtime
from trundle_host.settings import load_settings

COUNT_M = math.pi * 0.1 / 4096


def read(path):
    log = open_log(path)
    chunk = whole(path)
    poses = np.column_stack([chunk.ticks[name] / 1e6 for name in ("x_um", "y_um", "heading_urad")])
    return chunk, poses + np.append(log.meta.origin_m, 0)


def write_csv(path, t_s, left, right):
    rows = np.column_stack((t_s, left, right))
    np.savetxt(path, rows, "%.6f,%d,%d", header="t,left,right", comments="")
    return path


@pytest.fixture
def replay(cli, tmp_path):
    return lambda path, *options: cli(
        "replay", path, "-o", tmp_path / "out.mcap", "--on", "cpython", *options
    )


@pytest.fixture
def straight(tmp_path):
    """10 s at 50 Hz, on a Unix clock."""
    rows = np.arange(501)
    return write_csv(tmp_path / "counts.csv", 1.7e9 + rows / 50, 100 * rows, 100 * rows)


def test_every_real_run_ends_where_exact_arcs_do(cli, public_data, tmp_path):
    folder, log = public_data / "optiodom", tmp_path / "run.mcap"
    misses = []
    for expected in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        optiodom.replay(cli, public_data, folder / expected["run"], log)
        chunk, poses = read(log)
        assert len(chunk) == int(expected["rows"])
        x_m, y_m, heading_rad = (float(expected[f"odo_{name}"]) for name in ("x", "y", "theta"))
        off_rad = math.remainder(poses[-1, 2] - heading_rad, math.tau)
        misses.append((math.dist(poses[-1, :2], (x_m, y_m)), abs(math.degrees(off_rad))))
    print(np.max(misses, axis=0))
    assert len(misses) == 18
    assert (np.max(misses, axis=0) < (0.001, 0.01)).all()


def with_fixes(cli, public_data, tmp_path, name, moved_m, *options):
    """The truth as fixes at 2 Hz and 300 ms late, every tenth moved. Returns the RMS error."""
    path, log = optiodom.runs_of(public_data, name)[0], tmp_path / "run.mcap"
    rows = optiodom.rows_of(path)
    t_s, x_m, y_m, heading_rad = rows[::10, :4].T.copy()
    x_m[9::10] += moved_m
    fixes = optiodom.write_tum(tmp_path / "fixes.tum", t_s, x_m, y_m, heading_rad)
    late = ("--fixes", fixes, "--fix-delay", 0.3)
    out = optiodom.replay(cli, public_data, path, log, *late, *options).out
    assert ("outlier" in out) == bool(moved_m)
    return np.sqrt(np.mean(np.sum((read(log)[1][:, :2] - rows[:, 1:3]) ** 2, axis=1)))


@pytest.mark.parametrize(("name", "wpilib_m"), optiodom.WPILIB_RMS_M.items())
def test_late_fixes_do_as_well_as_wpilib_and_shrug_off_outliers(
    cli, public_data, tmp_path, name, wpilib_m
):
    clean_m = with_fixes(cli, public_data, tmp_path, name, 0)
    spoilt_m = with_fixes(cli, public_data, tmp_path, name, 1)
    print(name, clean_m, spoilt_m)
    assert clean_m <= wpilib_m + 0.0003
    assert spoilt_m < clean_m + 0.001


@pytest.mark.parametrize("kind", ["unix", pytest.param("wasm", marks=pytest.mark.soak)])
def test_a_run_with_fixes_replays_bit_for_bit(cli, public_data, tmp_path, kind):
    require(kind)
    with_fixes(cli, public_data, tmp_path, "square/231220200048", 1)
    assert cli("replay", tmp_path / "run.mcap", "--on", kind, "--json").json()["identical"]


def test_the_first_fixes_place_a_run_on_a_far_map_though_one_is_wrong(replay, straight, tmp_path):
    t_s = np.arange(1, 10, 0.5)
    x_m, y_m = np.full(len(t_s), 500_000.0), 4_000_000 + 5000 * COUNT_M * t_s
    x_m[0] += 1
    fixes = optiodom.write_tum(tmp_path / "f.tum", 1.7e9 + t_s, x_m, y_m, t_s * 0 + math.pi / 2)
    result = replay(straight, "--fixes", fixes, "--fix-delay", 0.2)
    assert "1 outlier, 17 accepted" in result.out
    chunk, poses = read(tmp_path / "out.mcap")
    assert poses[0] == pytest.approx((500_000, 4_000_000, math.pi / 2), abs=1e-4)
    assert chunk.t_s[[0, -1]].tolist() == [1.7e9, 1.7e9 + 10]
    assert chunk.time_of(chunk.commands[1]) == pytest.approx(1.7e9 + 1.2, abs=1e-6)


def test_of_fixes_that_arrive_together_the_newest_is_used(replay, straight, tmp_path):
    t_s = np.arange(1, 1001) / 100
    fixes = optiodom.write_tum(tmp_path / "f.tum", 1.7e9 + t_s, 0.39 * t_s, 0 * t_s, 0 * t_s)
    assert "500 accepted, 500 overtaken" in replay(straight, "--fixes", fixes).out
    assert read(tmp_path / "out.mcap")[1][-1, 0] == pytest.approx(3.9, abs=1e-5)


def test_a_pause_longer_than_the_boards_clock_loses_nothing(replay, tmp_path):
    rows = np.arange(200)
    t_s = rows / 50 + 86_400 * (rows >= 100)
    path = write_csv(tmp_path / "counts.csv", t_s, 100 * rows, 100 * rows)
    fixes = optiodom.write_tum(tmp_path / "f.tum", t_s[[150]], [15_000 * COUNT_M], [0.1], [0])
    assert (
        "1 accepted" in replay(path, "--fixes", fixes, "--start=0,0,0", "--set=fixes.weight=1").out
    )
    chunk, poses = read(tmp_path / "out.mcap")
    assert chunk.t_s == pytest.approx(t_s)
    assert poses[-1] == pytest.approx((19_900 * COUNT_M, 0.1, 0), abs=1e-5)


def test_what_cannot_be_replayed_is_refused_and_writes_nothing(replay, straight, tmp_path):
    fixes = optiodom.write_tum(tmp_path / "f.tum", [1, 2], [0, 0], [0, 0], [0, 0])
    assert "one clock" in replay(straight, "--fixes", fixes).refusal()
    assert "--fix-delay" in replay(straight, "--fixes", fixes, "--fix-delay", -1).refusal()
    assert "add --fixes" in replay(straight, "--fix-delay", 1).refusal()
    counts = np.arange(800) * 10_000
    far = write_csv(tmp_path / "far.csv", np.arange(800), counts, counts)
    assert "leaves the workspace" in replay(far).refusal()
    leap = write_csv(tmp_path / "leap.csv", [0, 1, 2, 99], [0, 1, 2, 10**6], [0, 1, 2, 10**6])
    assert "between two rows" in replay(leap).refusal()
    assert not list(tmp_path.glob("*.mcap"))


def test_the_gyro_column_is_summed_into_the_logged_angle(replay, tmp_path):
    path = tmp_path / "gyro.csv"
    path.write_text("t,left,right,gyro (°/s)\n0,0,0,50\n0.1,0,9,10\n0.2,0,18,\n0.4,0,36,10\n")
    assert replay(path).code == 0
    ticks = read(tmp_path / "out.mcap")[0].ticks
    heard = ticks["flags"] & codes.GYRO_HEARD > 0
    assert heard.tolist() == [True, True, False, True]
    assert np.degrees(ticks["gyro_urad"][heard] / 1e6) == pytest.approx([0, 1, 4], abs=1e-4)
    path.write_text("t,left,right,gyro\n0,0,0,0\n0.1,0,9,90\n")
    assert "line 3: gyro" in replay(path).refusal()


def test_a_log_keeps_each_fix_as_it_was_given(cli, straight, tmp_path):
    t_s, log = np.arange(1.0, 4), tmp_path / "run.mcap"
    poses = np.column_stack((0.39 * t_s, 0 * t_s, 0 * t_s))
    given = GivenFixes(1.7e9 + t_s, poses, np.array([0.02, np.nan, 1e6]), np.array([0.01, 0, 0.01]))
    settings = load_settings(None, ["fixes.sigma_m=0.5"])
    with open_runtime("cpython") as runtime:
        run = read_encoder_csv(straight, settings.robot)
        replay_run(run, straight, log, runtime, settings, fixes=[given])
    stated = [list(fix.words.values())[-4:-1] for fix in read(log)[0].commands[1:]]
    unset = codes.UNSET
    assert stated == [[unset, 20_000, 10_000], [unset] * 3, [unset, 10_000_000, 10_000]]


@pytest.mark.parametrize("weight", [None, 1])
def test_a_changed_setting_takes_effect_though_the_fixes_state_their_own(cli, tmp_path, weight):
    log = tmp_path / "run.mcap"
    with connect("cpython", log=log) as robot:
        robot.sleep(0.1)
        robot.fix(Pose(0.1, 0, 0), robot.state.time_s, weight)
        robot.sleep(0.1)
    other = ("--set", "fixes.weight=0.8", "-o", tmp_path / "out.mcap")
    result = cli("replay", log, "--on", "cpython", *other)
    assert result.code == 1
    assert ("that 1 fix stated" in result.out) == bool(weight)
    assert read(tmp_path / "out.mcap")[1][-1, 0] == pytest.approx(0.08, abs=1e-5)
