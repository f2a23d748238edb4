import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from support.optiodom import write_tum
from trundle_host.analysis.lookup import poses_at
from trundle_host.log import Chunk, LogWriter, Meta
from trundle_host.settings import Settings


def test_a_real_track_agrees_with_scipy(public_data):
    path = public_data / "tum" / "freiburg1_xyz-groundtruth.txt"
    rows = np.loadtxt(path)
    t_s = np.append(np.random.default_rng(1).uniform(rows[0, 0], rows[-1, 0], 2000), rows[::50, 0])
    found = poses_at(path, t_s.tolist())
    assert [each.status for each in found[2000:]] == ["exact"] * 60
    positions = np.column_stack([np.interp(t_s, rows[:, 0], axis) for axis in rows[:, 1:4].T])
    rotations = Slerp(rows[:, 0], Rotation.from_quat(rows[:, 4:]))(t_s)
    off_m = np.linalg.norm([each.position_m for each in found] - positions, axis=1).max()
    ours = Rotation.from_quat([each.quaternion_xyzw for each in found])
    off_deg = math.degrees((ours * rotations.inv()).magnitude().max())
    print(off_m, off_deg)
    assert off_m < 0.0001
    assert off_deg < 0.05


def test_inspect_says_why_there_is_no_pose(cli, tmp_path):
    t_s = np.array([0, 0.1, 0.2, 0.3, 60, 60.1, 4000, 4000.1]) + 1.7e9
    path = write_tum(tmp_path / "a.tum", t_s, 5e5 + np.arange(8) * 400, np.zeros(8), np.zeros(8))
    asked = [0, 1.7e9 - 1e-3, 1.7e9, 1.7e9 + 30, 1.7e9 + 4000.05, 1.7e9 + 4000.2, 1e300]
    poses = cli("inspect", path, "--json", *(f"--at={t!r}" for t in asked)).json()["poses"]
    statuses = ["too_old", "too_old", "exact", "gap", "interpolated", "too_new", "too_new"]
    assert [pose["status"] for pose in poses] == statuses
    assert [pose["position_m"] is None for pose in poses] == [1, 1, 0, 1, 0, 1, 1]
    assert poses[4]["position_m"] == pytest.approx([5e5 + 2600, 0, 0], abs=0.01)
    assert poses_at(path, [1.7e9 + 30], max_gap_s=60)[0].status == "interpolated"
    assert "--at" in cli("inspect", path, "--at", "nan").refusal()


def test_a_log_answers_across_chunks_but_not_across_a_hole(tmp_path):
    path = tmp_path / "run.mcap"
    with LogWriter(path, Settings().config(), Meta(origin_m=(1000.0, 0.0))) as log:
        for first, count in [(0, 20_000), (20_000, 100), (20_102, 100)]:
            ticks = np.arange(first, first + count)
            chunk = replace(Chunk.blank(first, count), t_s=ticks / 100)
            chunk.ticks["x_um"] = 1000 * ticks
            chunk.ticks["heading_urad"] = np.where(ticks % 2, 3_000_000, -3_000_000)
            log.write(chunk)
    found = poses_at(path, [300, 199.995, 201, -1, 201.02, 199.995])
    statuses = ["too_new", "interpolated", "gap", "too_old", "exact", "interpolated"]
    assert [each.status for each in found] == statuses
    assert found[1].position_m == pytest.approx((1019.9995, 0, 0), abs=1e-6)
    assert abs(found[1].heading_rad) == pytest.approx(math.pi, abs=1e-5)
