import csv
import json
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader
from scipy.spatial.transform import Rotation

from support.forgery import cut, good_run, write

ORIGIN_M = (500_000.0, -20.0)


@pytest.fixture
def export(cli, tmp_path):
    def export(name, *options, runs=None):
        log = write(tmp_path / "run.mcap", *(runs or [good_run()]), origin_m=ORIGIN_M)
        export.result = cli("export", log, tmp_path / name, *options)
        return tmp_path / name

    return export


def test_csv_has_a_row_a_tick_on_the_map(export):
    run, table = good_run(), np.genfromtxt(export("run.csv"), delimiter=",", names=True)
    expected = {
        "t_s": run.t_s,
        "x_m": run.ticks["x_um"] / 1e6 + ORIGIN_M[0],
        "y_m": run.ticks["y_um"] / 1e6 + ORIGIN_M[1],
        "heading_rad": run.ticks["heading_urad"] / 1e6,
        "v_m_s": run.ticks["v_um_s"] / 1e6,
        "w_rad_s": run.ticks["w_urad_s"] / 1e6,
        "true_x_m": run.truth[:, 0] + ORIGIN_M[0],
        "true_y_m": run.truth[:, 1] + ORIGIN_M[1],
        "true_heading_rad": run.truth[:, 2],
    }
    assert table.dtype.names == tuple(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(table[name], values, rtol=0, atol=1e-6)


def test_csv_has_truth_only_where_known(export):
    run = good_run()
    run.truth[0] = np.nan
    assert export("run.csv", runs=[run]).read_text().splitlines()[1].endswith("0,,,")
    run.truth = None
    assert "true" not in export("run.csv", runs=[run]).read_text()
    export("run.tum", "--truth", runs=[run])
    assert "no true poses" in export.result.refusal()


def test_node_names_stay_text_in_a_spreadsheet(export):
    run = good_run()
    names = {"pillar": '=SUM(1,"2")', "gate": "a\nb"}
    run.commands = [replace(c, label=names.get(c.label, c.label)) for c in run.commands]
    with export("run.csv", "--labels", runs=[run]).open(newline="") as file:
        rows = list(csv.DictReader(file))
    passed = list(dict.fromkeys(row["node"] for row in rows if row["node"]))
    assert passed == ["dock", "aisle 1", '\'=SUM(1,"2")', "shelf 7", r"a\nb", "aisle 2", "packing"]
    assert rows[-1]["state"] == "arrived"


def test_tum_is_eight_numbers_split_by_single_spaces(export):
    run = good_run()
    lines = export("run.tum", "--truth").read_text().splitlines()
    rows = np.array([line.split(" ") for line in lines], float)
    np.testing.assert_allclose(rows[:, 1:3], run.truth[:, :2] + ORIGIN_M, rtol=0, atol=1e-6)
    turned = Rotation.from_quat(rows[:, 4:]) * Rotation.from_euler("z", -run.truth[:, 2:])
    assert turned.magnitude().max() < 1e-6


def test_a_hole_is_said_and_not_filled(export):
    run = good_run()
    out = export("run.tum", runs=[cut(run, 0, 100), cut(run, 300, 400)])
    assert len(out.read_text().splitlines()) == 200
    assert "200 ticks are lost" in export.result.err


def test_mcap_has_foxglove_channels(export):
    run, messages, schemas = cut(good_run(), 0, 600), defaultdict(list), {}
    with export("foxglove.mcap", runs=[run]).open("rb") as file:
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            messages[channel.topic].append(json.loads(message.data))
            schemas[channel.topic] = schema.name
            assert set(messages[channel.topic][-1]) == set(json.loads(schema.data)["properties"])
    assert schemas["/pose"] == schemas["/truth"] == "foxglove.PoseInFrame"
    assert (schemas["/path"], schemas["/speed"]) == ("foxglove.PosesInFrame", "foxglove.Vector3")
    assert [speed["x"] for speed in messages["/speed"]] == list(run.ticks["v_um_s"] / 1e6)
    x_m = [pose["pose"]["position"]["x"] for pose in messages["/pose"]]
    np.testing.assert_allclose(x_m, run.ticks["x_um"] / 1e6 + ORIGIN_M[0], rtol=0, atol=1e-6)
    goal = messages["/path"][0]["poses"][-1]["position"]
    assert (goal["x"], goal["y"]) == pytest.approx((ORIGIN_M[0], ORIGIN_M[1] + 2), abs=1e-3)


def test_an_unknown_format_is_refused(export):
    assert not export("run.xlsx").exists()
    assert ".csv, .tum or .mcap" in export.result.refusal()


@pytest.mark.parametrize("name", ["run.tum", "run.csv"])
def test_a_real_drive_can_have_unix_time(cli, tmp_path, name):
    run, started_s = cut(good_run(), 0, 300), 1_800_000_000.25
    log = write(tmp_path / "run.mcap", run, real_drive=True, started_unix_s=started_s)

    def stamps(*options):
        result = cli("export", log, tmp_path / name, *options)
        lines = (tmp_path / name).read_text().replace(",", " ").splitlines()[-300:]
        return [float(line.split()[0]) for line in lines], "--unix-time" in result.err

    assert stamps() == (pytest.approx(run.t_s), True)
    assert stamps("--unix-time") == (pytest.approx(started_s + run.t_s, abs=2e-6, rel=0), False)


def test_a_simulated_run_has_no_unix_time(export):
    assert not export("run.tum", "--unix-time").exists()
    assert "only a real drive has a wall clock" in export.result.refusal()


def test_format_overrules_the_name(export):
    assert export("poses.dat", "--format", "TUM").read_text().count("\n") == len(good_run())
    export("poses", "--format", "rosbag")
    assert "did you mean 'rosbag2'" in export.result.refusal()
