"""A recording is never misread in silence: each guess is noted, and what is ignored is named."""

import re

import numpy as np
import pytest

from trundle_host.errors import TrundleError
from trundle_host.files.readers.encoders import read_encoder_csv
from trundle_host.files.readers.tum import read_tum
from trundle_host.settings import load_settings

STEPS = np.arange(11)
T_S, COUNTS = STEPS / 10, STEPS * 100
METRES = COUNTS * np.pi * 0.1 / 4096


def table(header, *columns):
    rows = (",".join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([header, *rows, ""])


CLEAN = table("t,left,right", T_S, COUNTS, COUNTS)


@pytest.fixture
def read(tmp_path):
    def read(text, *settings, **options):
        (tmp_path / "run.csv").write_text(text)
        robot = load_settings(None, settings).robot
        return read_encoder_csv(tmp_path / "run.csv", robot, **options)

    return read


def said(run):
    return "\n".join(run.notes)


def test_rostopics_header_is_read(read):
    stamps = 1_700_000_000 * 10**9 + STEPS * 10**8
    header = "%time,field.header.seq,field.header.stamp,field.left_encoder,field.right_encoder"
    run = read(table(header, stamps + STEPS**2 * 1000, STEPS, stamps, COUNTS, -COUNTS))
    assert np.array_equal([run.t_us, run.left, run.right], [STEPS * 10**5, COUNTS, -COUNTS])
    assert "ignored columns 'time', 'field.header.seq'" in said(run)


@pytest.mark.parametrize("mark", ["%", "# ", "//", ""])
def test_a_header_of_unknown_words_is_shown_with_the_remedy(read, mark):
    text = table(mark + "time,field.data0,field.data1", T_S, COUNTS, COUNTS)
    with pytest.raises(TrundleError, match=r"line 1: the header has no column left .*--columns"):
        read(text)
    assert np.array_equal(read(text, columns="t,left,right").left, COUNTS)


@pytest.mark.parametrize(("step", "unit"), [(1, "s"), (2, "s"), (1.5, "s"), (3, "ms"), (5e3, "us")])
def test_the_unit_of_sparse_stamps_is_a_guess_and_is_noted(read, step, unit):
    text = table("time,left,right", STEPS * step, STEPS, STEPS)
    assert f"the stamps were taken to be in {unit}" in said(read(text))
    assert read(text, time_unit="ms").notes == []
    stated = read(text.replace("time", "time (milliseconds)"))
    assert (stated.t_us[-1], stated.notes) == (step * 10_000, [])


@pytest.mark.parametrize(
    ("stamps", "start_s"),
    [
        (["14:05:59.9", "14:06:00", "14:06:00.100"], 50_759.9),
        (["23:59:59.9", "00:00:00.0", "0:00:00.1"], 86_399.9),
        (["12:59:59.9 PM", "1:00:00 PM", '"1:00:00,1 pm"'], 46_799.9),
    ],
)
def test_times_of_day(read, stamps, start_s):
    run = read(table("time,left,right", stamps, [0, 5, 10], [0, 5, 10]))
    assert (run.start_s, run.t_us.tolist()) == (pytest.approx(start_s), [0, 100_000, 200_000])
    assert "times of day" in said(run)


@pytest.mark.parametrize("end", ["", "\n", "\0" * 3, pytest.param("\0" * 4096, id="a block")])
@pytest.mark.parametrize("lost", [1, 2, 3])
def test_a_last_count_that_is_cut_off_is_left_out(read, lost, end):
    run = read(CLEAN[: -1 - lost] + end)
    assert np.array_equal(run.right, COUNTS[:-1])
    assert "line 12: left out, as it seems to be cut off" in said(run)


def test_cut_off_at_any_byte_a_file_gives_a_true_start_of_its_run_or_is_refused(read):
    truth = [[f"{value:.4f}" for value in column] for column in (METRES + 12, T_S + 3, T_S + 1)]
    text = table("t,true_x,true_y,true_yaw,left,right", T_S, *truth, COUNTS, COUNTS + 5000)
    for size in range(len(text) // 2, len(text)):
        try:
            run = read(text[:size])
        except TrundleError as error:
            assert "is missing" in str(error)
        else:
            assert np.array_equal(run.right, COUNTS[: len(run.right)])


@pytest.mark.parametrize(
    ("header", "scale", "options"),
    [
        ("t,left_m,right_m", 1, {}),
        ("t,Left distance (mm),Right distance (mm)", 1000, {}),
        ("t,left,right\ns,metres,metres", 1, {}),
        ("t,left_wheel_angle_rad,right_wheel_angle_rad", 1 / 0.05, {}),
        ("t,left [deg],right [deg]", np.degrees(1 / 0.05), {}),
        ("a,b,c", 100, {"columns": "t,left_cm,right_cm"}),
    ],
)
def test_wheel_travel_becomes_counts(read, header, scale, options):
    run = read(table(header, T_S, (METRES + 7) * scale, -METRES * scale), **options)
    assert np.abs([run.left - COUNTS, run.right + COUNTS]).max() <= 1


def test_travel_is_ahead_whatever_the_wiring_and_small_changes_add_up(read):
    text = table("t,delta_left_m,delta_right_m", np.arange(1001) / 100, [3e-5] * 1001, [0] * 1001)
    run = read(text, "robot.swap_encoders=true", "robot.encoder_sign_left=-1")
    assert (run.left[-1], run.right[-1]) == (0, pytest.approx(-0.03 / METRES[1] * 100, abs=1))


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("t,left,right", "if it is travel, call the column left_m"),
        ("t,left_distance,right_distance", "left: names no unit"),
        ("t,left_m,right", "one wheel is in counts"),
    ],
)
def test_travel_without_a_unit_is_refused(read, header, message):
    with pytest.raises(TrundleError, match=message):
        read(table(header, T_S, METRES, METRES))


TURN = ("t,left,right", T_S, -COUNTS, COUNTS)
TURNED_DEG = np.degrees(2 * METRES / 0.3)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (table("t,l,r,volts", T_S, COUNTS, COUNTS, STEPS), "ignored column 'volts'"),
        (table("t,l,r,gz", T_S, COUNTS, COUNTS, STEPS * 900), "ignored column 'gz'"),
        (table("t,l,r", T_S[::-1], COUNTS, COUNTS), "the newest row is first"),
        (CLEAN.replace("0.3,", "0.2,"), "line 4: left out, as a later row has the same stamp"),
        (CLEAN.replace("0.3,", "#0.3,"), "line 5: left out as a comment"),
        (table("t,l,r", np.datetime64("2024-01-01T00:00:00") + STEPS, STEPS, STEPS), "in UTC"),
        (
            table("t,l,r,gyro", *TURN[1:], [TURNED_DEG[-1]] * 11),
            "gyro changes 20 times more than the wheels say; .* gyro_dps",
        ),
        (
            table("t,l,r,true_x,true_y,true_yaw", *TURN[1:], 0 * T_S, 0 * T_S, TURNED_DEG),
            "true_heading changes",
        ),
        (
            table("t,l,r,true_x,true_y,true_yaw", T_S, COUNTS, COUNTS, METRES * 1e3, T_S, 0 * T_S),
            "true_x changes",
        ),
    ],
)
def test_what_is_ignored_or_guessed_is_named(read, text, note):
    assert re.search(note, said(read(text)))


def test_a_gyro_may_have_a_unit_and_drop_out(read):
    run = read("t,l,r,gyro_z (°/s)\n0,0,0,90\n0.1,1,1,\n0.2,2,2,-90\n")
    np.testing.assert_allclose(run.gyro_rad_s, [np.pi / 2, np.nan, -np.pi / 2])


TRACK = "".join(f"{t}.5 {t} 2 3 0 0 0.600000 0.800000\n" for t in range(4))


@pytest.mark.parametrize(
    ("text", "count", "note"),
    [
        (TRACK, 4, "^$"),
        (TRACK[:-7], 3, "line 4: left out, as it seems to be cut off"),
        (TRACK.replace("2.5", "1.5"), 3, "line 2: left out, as a later row has the same stamp"),
        (TRACK.replace("0.6", "6.0"), 4, "line 1 and 3 more: the quaternion was scaled"),
        ("# when a b c d e f g\n" + TRACK, 4, "line 1: not a header that is known"),
    ],
)
def test_a_tum_files_notes(tmp_path, text, count, note):
    (tmp_path / "track.tum").write_text(text)
    track = read_tum(tmp_path / "track.tum")
    assert len(track.t_s) == count
    assert re.search(note, said(track))
