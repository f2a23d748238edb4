"""A run that was recorded in several files."""

import pytest

from support.forgery import cut, good_run, write
from trundle_host.log import LogWriter, open_log
from trundle_host.log.container import batches
from trundle_host.log.series import open_runs

EDGES = (0, 150, 300, 450)


@pytest.fixture
def parts(tmp_path):
    """Their names sort against their order."""
    run = good_run()
    return [
        write(tmp_path / f"{name}.mcap", cut(run, a, b), series="one", part=part, first_tick=a)
        for part, (name, a, b) in enumerate(zip("cba", EDGES, EDGES[1:], strict=False))
    ]


@pytest.fixture
def replay(cli):
    return lambda *arguments: cli("replay", *arguments, "--on", "cpython", "--json")


def test_a_later_part_opens_alone_with_no_hole(parts):
    (chunk,) = open_log(parts[1]).chunks()
    assert (chunk.first_tick, chunk.lost, len(chunk)) == (150, 0, 150)


def test_the_end_says_whether_a_part_follows(parts, tmp_path):
    log = open_log(parts[0])
    for continued in (True, False):
        LogWriter(tmp_path / "part.mcap", log.config, log.meta).close(continued)
        part = open_log(tmp_path / "part.mcap")
        assert (list(part.chunks()), part.continued) == ([], continued)


def test_replay_takes_a_part_the_folder_or_the_files(parts, replay):
    for named, ticks in (([parts[1]], 300), ([parts[0].parent], 450), (parts[::-1], 450)):
        verdict = replay(*named).json()
        assert (verdict["identical"], verdict["ticks"]) == (True, ticks)


def test_a_missing_part_is_a_hole_and_a_missing_start_is_said(parts, replay):
    parts[1].unlink()
    verdict = replay(parts[2]).json()
    assert (verdict["identical"], verdict["ticks"], verdict["hole_ticks"]) == (False, 150, 150)
    parts[0].unlink()
    assert "without the file in which its run began" in replay(parts[2]).refusal()


def test_a_folder_with_a_damaged_part_can_be_salvaged(parts, cli):
    with parts[1].open("r+b") as file:
        offset = list(batches(file))[1].offset  # of its first 100 ticks
        file.seek(offset + 60)
        file.write(bytes(20))
    assert "damaged near byte" in cli("inspect", parts[1].parent).refusal()
    assert cli("inspect", parts[1].parent, "--salvage", "--json").json()["ticks"] == 350


def test_each_run_in_a_folder_is_replayed_and_one_without_its_start_fails(parts, replay, tmp_path):
    write(tmp_path / "other.mcap", cut(good_run(), 0, 50))
    assert sorted(run["ticks"] for run in replay(tmp_path).json()["runs"]) == [50, 450]
    parts[0].unlink()
    result = replay(tmp_path)
    assert (result.code, [run["ticks"] for run in result.json()["runs"]]) == (1, [50])


def test_the_replayed_series_is_one_log_and_never_overwrites_a_part(parts, replay, tmp_path):
    assert "is also an input" in replay(parts[2], "-o", parts[0]).refusal()
    assert replay(parts[2], "-o", tmp_path / "whole.mcap").code == 0
    assert [sum(map(len, run.chunks())) for run in open_runs([tmp_path])] == [450, 450]
