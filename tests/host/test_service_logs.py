"""The service's folder of logs: rotation, the cap, and a disk that fills."""

import errno

import pytest

from support.links import HOME, small_board
from trundle_host.analysis.check import check_log
from trundle_host.client import Robot, TrundleError, connect
from trundle_host.log import LogWriter, open_log
from trundle_host.log.series import open_runs
from trundle_host.service.archive import Archive
from trundle_host.service.folder import Folder, Rotation

SQUARE = [(1.5, 0), (1.5, 1.5), (0, 1.5), (0, 0)]


@pytest.fixture
def record(tmp_path):
    """In lock step, where the recorder writes at once."""
    opened = []

    def record(**rotation) -> Robot:
        robot = connect(small_board("loop.rate_hz=50"), take_over=False)
        opened.append(Archive(robot.backend.owner, Folder(tmp_path, Rotation(**rotation))))
        robot._owned.callback(opened[-1].close)
        robot.begin(start=HOME)
        return robot

    return record


def test_files_rotate_by_age_in_mid_route_each_checks_alone_and_the_series_replays(
    record, tmp_path, cli
):
    with record(file_s=3) as robot:
        robot.follow([(0, 0), *SQUARE])
        robot.wait()
    files = sorted(tmp_path.iterdir())
    assert [open_log(file).meta.part for file in files] == list(range(len(files))) != [0, 1, 2]
    for file in files:
        assert check_log(file).failures == []
        assert sum(map(len, open_log(file).chunks())) <= 3.4 * 50
    verdict = cli("replay", tmp_path, "--on", "cpython", "--json").json()
    assert (verdict["identical"], verdict["ticks"] > 500) == (True, True)


def test_the_folder_keeps_under_its_cap_and_only_its_own_oldest_files_go(record, tmp_path):
    mine = [tmp_path / name for name in ("a.mcap", "trundle-notes.mcap")]
    for file in mine:
        file.write_bytes(bytes(100_000))
    with record(file_bytes=30_000, folder_bytes=135_000) as robot:
        for _ in range(50):
            robot.sleep(1)
            sizes = [file.stat().st_size for file in set(tmp_path.iterdir()) - set(mine)]
            assert (max(sizes) <= 30_000, sum(sizes) <= 135_000) == (True, True)
    parts = [open_log(file).meta.part for file in sorted(set(tmp_path.iterdir()) - set(mine))]
    assert parts == list(range(parts[0], parts[-1] + 1))
    assert (parts[0] > 0, sum(sizes) > 67_000, all(file.exists() for file in mine)) == (True,) * 3


def test_a_full_disk_pauses_the_robot_and_is_a_hole_once_there_is_room(
    record, tmp_path, monkeypatch
):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with record() as robot:
        robot.follow([(0, 0), (30, 0)])
        robot.sleep(1)
        with monkeypatch.context() as patch:
            patch.setattr(LogWriter, "_add", full)
            with pytest.raises(TrundleError, match="no space left"):
                robot.wait()
            robot.sleep(3)
            assert (robot.state.at_rest, robot.state.held) == (True, ("pause",))
            robot.resume()
            robot.sleep(4)  # in which it tries again, and does not pause again
            assert (robot.state.v_m_s, len(list(tmp_path.iterdir()))) == (1, 1)
        robot.sleep(6)
    (run,) = open_runs([tmp_path])
    assert [chunk.lost > 300 for chunk in run.chunks()] == [False, True]
    assert [hole.gap for hole in check_log(tmp_path).summary.holes] == ["disk"]


def test_a_route_that_never_ends_carries_no_more_into_each_file(record, tmp_path, monkeypatch):
    monkeypatch.setattr("trundle_host.log.carry._SEGMENTS_BEHIND", 4)
    with record(file_s=4) as robot:
        robot.follow([(step / 2, step % 2 / 20) for step in range(8)])
        for step in range(8, 48):
            robot.extend([(step / 2, 1)])
            robot.replace(step - 1, [(step / 2, step % 2 / 20)])
            robot.resume()
            while len(robot.route) > 6:
                robot.sleep(0.1)
    sizes = [len(open_log(file).meta.carried) for file in sorted(tmp_path.iterdir())]
    assert (len(sizes) > 4, sizes[-1] <= sizes[4] + 5) == (True, True), sizes


def test_a_file_that_begins_after_the_arrival_knows_of_it_and_of_the_route_if_that_goes_on(
    record, tmp_path, cli
):
    with record(file_s=2) as robot:
        robot.follow([(0, 0), (0.3, 0)])
        robot.sleep(5)
        robot.extend([(0.6, 0)])
        robot.sleep(7)
    files = sorted(tmp_path.iterdir())
    assert [check_log(file).failures for file in files] == [[]] * len(files)
    assert "arrived" in cli("inspect", files[-1]).out
