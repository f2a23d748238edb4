"""What the filter learns, and the kinds of fix, as a program and the command line meet them."""

import math
import re
import tomllib

import numpy as np
import pytest

from support import optiodom
from support.links import whole
from trundle_host.client import Faulted, FixJudged, Pose, TrundleError, connect
from trundle_host.files.readers.tum import parse_tum_line, read_tum
from trundle_host.settings import load_settings

HOME = Pose(0, 0, 0)
TRUE = {"track_m": 0.304, "diameter_left_m": 0.101, "diameter_right_m": 0.0995}
WRONG = [f"sim.{name}={value}" for name, value in TRUE.items()]
FIXES = [
    "sim.fix_rate_hz=10",
    "sim.fix_delay_s=0.1",
    "sim.fix_sigma_m=0.01",
    "sim.fix_sigma_deg=0.5",
]
ROUTE = [(0, 0), (3, 0), (3, 2), (0, 2), (0, 4), (3, 4)]


def test_the_sizes_are_learnt_and_logged(cli, tmp_path):
    log = tmp_path / "run.mcap"
    with connect("cpython", load_settings(None, WRONG + FIXES), start=HOME, log=log) as robot:
        assert robot.state.learnt is None
        robot.follow(ROUTE)
        robot.wait()
        learnt = robot.state.learnt
    assert abs(learnt.track_m - TRUE["track_m"]) < 2.5 * learnt.track_sigma_m < 0.005
    for name in ("diameter_left_m", "diameter_right_m"):
        assert abs(getattr(learnt, name) - TRUE[name]) < 2.5 * learnt.diameter_sigma_m < 0.001
    assert learnt.gyro_bias_rad_s is None

    lines = re.findall(r"\w+_m = \S+  # .*", cli("inspect", log).out)
    assert tomllib.loads("\n".join(lines)) == pytest.approx(TRUE, rel=0.01)
    assert cli("inspect", log, "--json").json()["learnt"]["track_m"] == learnt.track_m


@pytest.mark.parametrize("new_sizes", [False, True])
def test_a_new_core_keeps_what_was_learnt_unless_it_is_given_other_sizes(new_sizes):
    with connect("cpython", load_settings(None, WRONG + FIXES), start=HOME) as robot:
        robot.follow(ROUTE[:3])
        robot.wait()
        before = robot.state.learnt
        robot.begin(load_settings(None, ["robot.diameter_left_m=0.101"] * new_sizes).config())
        robot.sleep(0.1)
        after = robot.state.learnt
    if new_sizes:
        assert (after.diameter_left_m, after.diameter_right_m) == pytest.approx((0.101, 0.1))
        assert after.diameter_sigma_m > 2 * before.diameter_sigma_m
    else:
        assert after.diameter_left_m == pytest.approx(before.diameter_left_m, abs=2e-5)
        assert after.diameter_sigma_m == pytest.approx(before.diameter_sigma_m, rel=0.1)


def test_a_program_gives_fixes_without_a_heading_and_names_their_sources():
    with connect("cpython", start=Pose(0, 0, 1)) as robot:
        reader = robot.reader()
        for _ in range(10):
            robot.sleep(0.1)
            robot.fix((0.1, 0), robot.now(), sigma_m=0.01, source="uwb")
            robot.fix(Pose(-0.1, 0, 1), robot.now(), sigma_m=0.3, sigma_rad=0.1, source="lidar")
        robot.sleep(0.3)
        assert robot.state.pose == pytest.approx((0.1, 0, 1), abs=0.005)
        assert {e.status for e in reader.poll() if isinstance(e, FixJudged)} == {"accepted"}


@pytest.mark.parametrize(
    ("pose", "options", "named"),
    [
        (HOME, {"source": ""}, "source"),
        (HOME, {"source": 3}, "source"),
        (HOME, {"source": "x" * 65}, "source"),
        ((0, 0), {"sigma_m": -1}, "sigma_m"),
        ((0, math.nan), {}, "fix"),
        ((0,), {}, "x and y"),
    ],
)
def test_a_wrong_fix_is_refused_by_name(pose, options, named):
    with connect("cpython", start=HOME) as robot, pytest.raises(TrundleError, match=named):
        robot.fix(pose, robot.now(), **options)


@pytest.mark.parametrize("setting", ["fixes.mount_x_m=400", "fixes.mount_deg=nan"])
def test_a_wrong_mount_is_refused_by_name(setting):
    with pytest.raises(TrundleError, match=setting.partition("=")[0]):
        load_settings(None, [setting])


def test_the_fault_for_a_heading_that_is_never_measured_says_what_to_do(cli, tmp_path):
    with connect("cpython", start=Pose(0, 0, 1), log=tmp_path / "run.mcap") as robot:
        for _ in range(7):
            robot.sleep(0.1)
            robot.fix(HOME, robot.now())
        with pytest.raises(Faulted):
            robot.wait()
    assert "without a heading" in " ".join(cli("inspect", tmp_path / "run.mcap").out.split())


@pytest.fixture
def counts(tmp_path):
    """Ten seconds straight ahead. The robot really goes at 0.39 m/s, and its wheels say 0.383."""
    rows = np.arange(500)
    table = np.column_stack((rows / 50, 100 * rows, 100 * rows))
    np.savetxt(tmp_path / "counts.csv", table, "%g", ",", header="t,left,right", comments="")
    return tmp_path / "counts.csv"


@pytest.mark.parametrize("header", ["", "t x y", "time,x,y"])
def test_files_of_positions_and_of_poses_are_sources_of_a_replay(cli, counts, tmp_path, header):
    t_s, uwb, log = np.arange(1, 99) / 10, tmp_path / "uwb.txt", tmp_path / "run.mcap"
    seen = np.column_stack((t_s, 5.4 + 0.39 * t_s, 0 * t_s))
    np.savetxt(uwb, seen, "%.4f", "," if "," in header else " ", header=header, comments="")
    lidar = optiodom.write_tum(tmp_path / "lidar.tum", *seen[:10].T, np.full(10, math.pi))
    mount = "--set=fixes.mount_x_m=0.4", "--set=fixes.mount_deg=180"
    replay = ("replay", counts, "-o", log, "--on=cpython", "--fixes", uwb, *mount)
    assert "no heading, so give --start" in cli(*replay).err
    assert "108 accepted" in cli(*replay, "--fixes", lidar).out
    last = whole(log).ticks[-1]
    assert (last["x_um"] / 1e6, last["y_um"] / 1e6) == pytest.approx((5 + 3.892, 0), abs=0.005)


def test_only_fixes_may_lack_a_heading(tmp_path):
    (path := tmp_path / "f.txt").write_text("1 2 3\n2 2 3\n")
    assert np.isnan(read_tum(path, or_positions=True).quaternion_xyzw).all()
    assert parse_tum_line("1 2 3", or_positions=True)[:3] == [1, 2, 3]
    with pytest.raises(TrundleError, match="3 values"):
        read_tum(path)
    path.write_text("t,x,y,qz,qw\n1,2,3,0,1\n")
    with pytest.raises(TrundleError, match="no column"):
        read_tum(path, or_positions=True)
