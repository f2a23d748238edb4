"""Encoder CSVs and TUM trajectories."""

import numpy as np
import pytest

from trundle_host.errors import TrundleError
from trundle_host.files.readers.encoders import read_encoder_csv
from trundle_host.files.readers.tum import parse_tum_line, read_tum
from trundle_host.settings import load_settings

STEPS = np.arange(40)
T_US, LEFT, RIGHT = STEPS * 50_000, STEPS * 150, STEPS * -170


def table(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))])


CLEAN = table("t,left,right", T_US / 1e6, LEFT, RIGHT)
LINES = CLEAN.splitlines()
DELTAS = table("t,left,right", T_US / 1e6, np.diff(LEFT, prepend=0), np.diff(RIGHT, prepend=0))


@pytest.fixture
def read(tmp_path):
    def read(text, settings=(), **options):
        (tmp_path / "run.csv").write_text(text)
        return read_encoder_csv(
            tmp_path / "run.csv", load_settings(None, settings).robot, **options
        )

    return read


SAME = {
    "clean": (CLEAN, {}),
    "usual words": (table("Right Ticks,Time (ms),enc_l", RIGHT, T_US // 1000, LEFT), {}),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), {}),
    "no header": ("\n".join(LINES[1:]), {"columns": "t, Left, right"}),
    "named over a header": (
        table("a,b,c,d", RIGHT, STEPS, LEFT, T_US),
        {"columns": "right,-,left,t"},
    ),
    "unix nanoseconds": (table("t,l,r", T_US * 1000 + 1_700_000_000_123_456_789, LEFT, RIGHT), {}),
    "unix milliseconds": (table("t,l,r", T_US // 1000 + 1_700_000_000_123, LEFT, RIGHT), {}),
    "micros since boot": (table("t,l,r", T_US + 1_700_000_000, LEFT, RIGHT), {}),
    "unit given": (table("t,l,r", T_US, LEFT, RIGHT), {"time_unit": "us"}),
    "dates": (table("t,l,r", np.datetime64("2024-12-31T23:59:59.000000") + T_US, LEFT, RIGHT), {}),
    "dates with slashes": (
        table("t,l,r", [f"2026/03/14 10:00:{t_us / 1e6:05.2f}" for t_us in T_US], LEFT, RIGHT),
        {},
    ),
    "start anywhere": (table("t,l,r", T_US / 1e6, LEFT + 120_000.0, RIGHT - 2**40), {}),
    "16 bits": (table("t,l,r", T_US / 1e6, (LEFT + 65_000) % 2**16, RIGHT % 2**16), {}),
    "signed 16 bits": (table("t,l,r", T_US / 1e6, (LEFT + 30_000).astype("i2"), RIGHT), {}),
    "32 and 64 bits": (
        table("t,l,r", T_US / 1e6, (LEFT - 900).astype("u4"), RIGHT.astype("u8")),
        {},
    ),
    "any modulus": (
        table("t,l,r", T_US / 1e6, (LEFT + 8000) % 9000, RIGHT % 9000),
        {"settings": ["robot.counter_modulus=9000"]},
    ),
    "repeated row": ("\n".join([*LINES[:9], *LINES[8:]]), {}),
    "newest first": ("\n".join([LINES[0], *LINES[:0:-1]]), {}),
    "deltas": (DELTAS, {"deltas": True}),
    "deltas by name": (DELTAS.replace("left,right", "delta_left,delta_right"), {}),
    "deltas share a stamp": (
        DELTAS.replace("0.05,150,-170", "0.05,50,0\n0.05,100,-170"),
        {"deltas": True},
    ),
}


@pytest.mark.parametrize(("text", "options"), SAME.values(), ids=SAME)
def test_encoder_files_give_the_clean_result(read, text, options):
    run = read(text, **options)
    assert np.array_equal([run.t_us, run.left, run.right], [T_US, LEFT, RIGHT])


def test_what_was_inferred_is_said(read):
    assert read(CLEAN).notes == []
    assert "taken to be in ns" in read(SAME["unix nanoseconds"][0]).notes[0]
    assert "left was taken to wrap at 65536" in read(SAME["16 bits"][0]).notes[0]
    changes = table(
        "t,l,r", np.arange(500) / 20, *np.random.default_rng(1).integers(40, 50, (2, 500))
    )
    assert "add --deltas" in read(changes).notes[0]


def test_motion_across_a_gap_is_not_taken_for_a_wrap(read):
    run = read("t,left,right\n0,0,0\n0.05,100,100\n0.1,200,200\n10,60000,60000\n10.05,60100,60100")
    assert run.left.tolist() == [0, 100, 200, 60000, 60100]


def test_truth_has_units_and_may_drop_out(read):
    run = read("t,l,r,true_x_mm,true_y,true_yaw_deg\n0,0,0,1500,2,90\n0.1,1,1,NaN,,")
    np.testing.assert_allclose(run.truth, [[1.5, 2, np.pi / 2], [np.nan] * 3])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("\n".join(LINES[1:]), {}, "line 1: there is no header; .*--columns"),
        (CLEAN.replace("right", "rihgt"), {}, "line 1: the header has no column right .'rihgt'"),
        (CLEAN, {"columns": "t,lft,right"}, "did you mean 'left'"),
        (CLEAN, {"columns": "t,left"}, "right is missing"),
        (CLEAN, {"columns": "t,-,left,right"}, "line 2: right: a number is missing"),
        (CLEAN, {"time_unit": "min"}, "must be s, ms, us or ns"),
        (CLEAN.replace("0.15,", "0.05,"), {}, "line 5: t: earlier than the row before"),
        (CLEAN.replace(",450,", ",450.5,"), {}, "line 5: left: '450.5' is not a whole count"),
        (CLEAN.replace(",450,", ",900000,"), {}, "line 5: left: jumps"),
        (SAME["any modulus"][0], {}, "line 9: left: jumps .* set robot.counter_modulus"),
        (DELTAS + "\n1.95,150,-170", {"deltas": True}, "line 42: repeats the stamp"),
        ("t,l,r\n03/04/2026 10:00:00,1,2\n", {}, "line 2: t: .* is a date; write it as 2026-"),
        ("t,l,r\n2026-03-04 10:00:00,1,\n", {}, "line 2: right: a number is missing"),
        ("t,left,right\n" * 2, {}, "no rows"),
    ],
)
def test_encoder_refusals(read, text, options, message):
    with pytest.raises(TrundleError, match=message):
        read(text, **options)


TUM = (
    "# timestamp tx ty tz qx qy qz qw\n1700000000.5 1 2 3 0 0 0.6 0.8\n1700000010.5 4 5 6 0 0 0 2\n"
)


@pytest.fixture
def tum(tmp_path):
    def tum(text):
        (tmp_path / "track.txt").write_text(text)
        return read_tum(tmp_path / "track.txt")

    return tum


@pytest.mark.parametrize(
    "text",
    [
        TUM,
        TUM.partition("\n")[2],
        TUM.replace(" ", "\t").replace(".", ","),
        TUM.replace("# ", "").replace(" ", ","),
        TUM.replace(".5 ", "500000000 "),
        TUM.replace("\n17", "\n1700000000.5 9 9 9 0 0 0 1\n17", 1),
        "\n".join(TUM.splitlines()[:0:-1]),
        "qw;qx;qy;qz;t;x;y;z\n0,8;0;0;0,6;1700000000,5;1;2;3\n1;0;0;0;1700000010,5;4;5;6",
    ],
)
def test_tum_files_give_the_clean_result(tum, text):
    track = tum(text)
    assert track.t_s.tolist() == [1700000000.5, 1700000010.5]
    assert track.position_m.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert track.quaternion_xyzw.tolist() == [[0, 0, 0.6, 0.8], [0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TUM.replace("0 0 0 2", "0 0 0 0"), "line 3: the quaternion is zero"),
        (TUM.replace("4 5", "nan 5"), "line 3: x: 'nan' is not a number"),
        (TUM[:-5], "line 3: qz: a number is missing"),
        ("1 2 3\n4 5 6", "line 1: 3 values"),
        ("t x y z qx qy qz qw\n" * 2, "no rows"),
    ],
)
def test_tum_refusals(tum, text, message):
    with pytest.raises(TrundleError, match=message):
        tum(text)


def test_a_live_tum_line():
    assert parse_tum_line("1.5 1 2 3 0 0 0 2\r\n") == [1.5, 1, 2, 3, 0, 0, 0, 1]
    assert parse_tum_line("# comment") is None
    with pytest.raises(ValueError, match="2 values"):
        parse_tum_line("1 2")
