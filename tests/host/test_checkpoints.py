"""What the cap leaves of a series can be replayed, from the checkpoint of its first file."""

import base64
import zlib
from dataclasses import replace

import pytest

from support.links import HOME, small_board
from trundle_host.analysis.replay.verify import verify
from trundle_host.client import Node, connect
from trundle_host.log import LogWriter, open_log
from trundle_host.log.series import open_runs
from trundle_host.service.archive import Archive
from trundle_host.service.folder import Folder, Rotation
from trundle_host.service.shadow import ShadowCore

ROUTE = [Node(0, 0), Node(1.5, 0), Node(1.5, 1, wait_s=0.5, heading_deg=180), Node(0.5, 1)]
SETTINGS = "loop.rate_hz=50", "gyro.driver=mpu6050", "limits.jerk_m_s3=10"


def record(folder, idle_s=0, **rotation):
    """A route with fixes, in files of a second. Returns those that are left."""
    board = small_board(*SETTINGS)
    with connect(board, take_over=False) as robot:
        archive = Archive(robot.backend.owner, Folder(folder, Rotation(file_s=1, **rotation)))
        robot.begin(start=HOME)
        robot.follow(ROUTE)
        while robot.state.activity != "arrived":
            robot.fix(board.controller.robot.pose, robot.now(), sigma_m=0.02)
            robot.sleep(0.2)
        robot.sleep(idle_s)
        archive.close()
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    return record(tmp_path_factory.mktemp("series"))


def copy_of(part, path, **changes):
    log = open_log(part)
    with LogWriter(path, log.config, replace(log.meta, **changes)) as writer:
        for chunk in log.chunks():
            writer.write(chunk)
    return path


def test_what_the_cap_keeps_is_replayed_and_the_replay_says_from_where(tmp_path, cli):
    kept = record(tmp_path, idle_s=12, folder_bytes=500_000)
    first_tick = open_log(kept[0]).meta.first_tick
    assert first_tick > 0 and len(kept) > 2
    result = cli("replay", tmp_path)
    assert result.code == 0
    assert f"checkpoint at tick {first_tick}" in result.out and "Identical on CPython" in result.out


def test_every_file_but_the_first_replays_alone(parts):
    assert len(parts) > 6 and open_log(parts[0]).meta.checkpoint is None
    for part in parts[1:]:
        log = open_log(part)
        verdict = verify(log)
        assert verdict.identical and verdict.ticks == sum(map(len, log.chunks()))


def test_another_files_checkpoint_gives_a_difference(parts, tmp_path):
    checkpoint = open_log(parts[2]).meta.checkpoint
    wrong = copy_of(parts[3], tmp_path / "wrong.mcap", checkpoint=checkpoint)
    assert verify(open_log(wrong)).differences


def packed(text):
    return {"version": 1, "state": base64.b64encode(zlib.compress(text.encode())).decode()}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"checkpoint": {"version": 2}}, "another version"),
        ({"core_revision": 2}, "another version"),
        ({"checkpoint": {"version": 1, "state": "?"}}, "is damaged"),
        ({"checkpoint": packed('[["trundle.core.Core", {}]]')}, "is damaged"),
        ({"checkpoint": packed('[["pathlib.Path", {}]]')}, "is damaged"),
        ({"checkpoint": None}, "without the file in which its run began"),
    ],
)
def test_a_checkpoint_that_cannot_be_used_is_refused_in_a_line(
    parts, tmp_path, cli, changes, cause
):
    assert cause in cli("replay", copy_of(parts[3], tmp_path / "a.mcap", **changes)).refusal()


def test_other_settings_need_the_start_of_the_run(parts, tmp_path, cli):
    alone = copy_of(parts[3], tmp_path / "a.mcap")
    assert "other settings" in cli("replay", alone, "--set", "corner.radius_m=1").refusal()


@pytest.mark.parametrize("trouble", ["none", "hole", "differs", "too slow"])
def test_a_shadow_that_has_lost_the_core_gives_no_checkpoint(parts, monkeypatch, caplog, trouble):
    (run,) = open_runs(parts)
    shadow, chunks = ShadowCore(run.meta, 0.02), list(run.chunks(20))
    if trouble == "hole":
        del chunks[3]
    elif trouble == "differs":
        chunks[3].ticks["x_um"][5] += 1
    elif trouble == "too slow":
        monkeypatch.setattr("time.thread_time", iter(range(1000)).__next__)
    for chunk in chunks:
        shadow.follow(chunk)
    assert bool(shadow.checkpoint(chunks[-1].end_tick)) == (trouble == "none")
    warned = [trouble in text for text in caplog.messages]
    assert warned == ([True] if trouble in ("differs", "too slow") else [])
