"""Logs that are whole, cut off, damaged, or old."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader

from support.links import CORNER, HOME, whole
from trundle.codes import CORE_REVISION
from trundle_host.client import Node, TrundleError, connect
from trundle_host.log import LogWriter, Meta, container, open_log
from trundle_host.log.model import join

FORMAT_1 = Path(__file__).with_name("format-1.mcap")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("log") / "run.mcap"
    with connect("cpython", start=HOME, log=path) as robot:
        robot.follow([Node(*point, id=f"né{index}") for index, point in enumerate(CORNER)])
        robot.wait()
    return path


def chunk_offsets(path):
    with path.open("rb") as file:
        return [batch.offset for batch in container.batches(file)]


def test_a_log_holds_every_tick_with_its_commands_events_health_and_truth(recorded):
    run = whole(recorded)
    assert [c.name for c in run.commands] == ["begin", "route", "go", "node", "node", "node"]
    assert [c.label for c in run.commands[3:]] == ["né0", "né1", "né2"]
    assert run.events[-1].name == "arrived"
    assert run.statuses[-1].words["battery_mv"] == 24_000
    assert run.t_s == pytest.approx(np.arange(len(run)) / 100)
    assert np.abs(run.truth[:, 0] - run.ticks["x_um"] / 1e6).max() < 0.001


def test_the_mcap_library_reads_it_with_checksums_and_index(recorded):
    with recorded.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        topics = [channel.topic for _, channel, _ in reader.iter_messages()]
        assert reader.get_summary().statistics.message_count == len(topics)
    assert topics.count("/trundle/commands") == 6


def test_cut_off_anywhere_it_opens_up_to_its_last_whole_chunk(recorded, tmp_path):
    data, offsets, run = recorded.read_bytes(), chunk_offsets(recorded), whole(recorded)
    path = tmp_path / "cut.mcap"
    for size in range(offsets[1], len(data), 97):
        # A power cut may also leave zeros after the end.
        path.write_bytes(data[:size] + bytes(size % 2 * 4096))
        log = open_log(path)
        ticks = [row for chunk in log.chunks() for row in chunk.ticks.tolist()]
        assert not log.complete
        assert len(ticks) >= min(40 * sum(offset <= size for offset in offsets[2:]), len(run))
        assert ticks == run.ticks[: len(ticks)].tolist()


def test_a_changed_byte_is_reported_or_harmless_but_never_misread(recorded, tmp_path):
    data, run = recorded.read_bytes(), whole(recorded)
    heads = [offset + step for offset in chunk_offsets(recorded)[-4:] for step in (0, 1, 5, 34, 38)]
    path = tmp_path / "damaged.mcap"
    reported = 0
    places = [*range(0, len(data), 89), *heads]
    for at in places:
        path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        try:
            read = join(list(open_log(path).chunks()))
        except TrundleError as error:
            assert str(error).startswith(f"{path}: ")
            reported += 1
        else:
            assert (read.ticks.tobytes(), read.events) == (run.ticks.tobytes(), run.events)
    assert reported > 0.8 * len(places)


@pytest.mark.parametrize("cut_off", [False, True])
@pytest.mark.parametrize("filler", [b"", b"\0" * 50])
def test_a_missing_stretch_is_reported_and_the_rest_can_be_salvaged(
    recorded, tmp_path, cli, cut_off, filler
):
    data, offsets = recorded.read_bytes(), chunk_offsets(recorded)
    path = tmp_path / "damaged.mcap"
    path.write_bytes(data[: offsets[3]] + filler + data[offsets[4] : -100 if cut_off else None])
    assert "only the ticks before 80 are sound" in cli("replay", path, "--on", "cpython").refusal()
    chunks = list(open_log(path, salvage=True).chunks())
    assert [(chunk.first_tick, chunk.lost) for chunk in chunks] == [(0, 0), (120, 40)]


def test_a_full_disk_pauses_the_robot_and_leaves_a_log_that_replays(tmp_path, cli):
    program = f"""
import resource, signal
from trundle_host.client import *
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
with connect("cpython", start=Pose(0, 0, 0), log={str(tmp_path / "run.mcap")!r}) as robot:
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    robot.follow([(0, 0), (50, 0)])
    try:
        robot.wait()
    except TrundleError as error:
        print(robot.now(), error)
    robot.sleep(3)
    print(robot.state.activity, robot.state.v_m_s)
"""
    done = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "run.mcap: cannot write the log: file too large\npaused 0.0" in done.stdout
    verdict = cli("replay", tmp_path / "run.mcap", "--on", "cpython", "--json").json()
    assert verdict["identical"]
    assert not verdict["complete"]
    assert float(done.stdout.split()[0]) - verdict["duration_s"] < 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a Trundle log"),
        (b"t,x\n", "not a Trundle log"),
        (b"\x89MCAP0\r\n", "no Trundle run"),
    ],
)
def test_other_files_are_named(tmp_path, content, message):
    (tmp_path / "run.mcap").write_bytes(content)
    with pytest.raises(TrundleError, match=message):
        open_log(tmp_path / "run.mcap")


def test_a_later_format_is_refused(recorded, tmp_path):
    LogWriter(tmp_path / "new.mcap", open_log(recorded).config, Meta(format=3)).close()
    with pytest.raises(TrundleError, match="format 3 is newer"):
        open_log(tmp_path / "new.mcap")


def test_the_kept_log_of_format_1_still_opens(cli):
    """Never make this file again: it stands for the logs that users have."""
    log, run = open_log(FORMAT_1), whole(FORMAT_1)
    assert (log.meta.format, log.config.track_um, log.complete) == (1, 300_000, True)
    assert [c.label for c in run.commands if c.name == "node"] == ["A", "B", "C"]
    assert [e.words["radius_um"] for e in run.events if e.name == "corner"] == [500_000]
    assert (run.ticks["x_um"][-1], run.ticks["y_um"][-1]) == pytest.approx((6e5, 6e5), abs=3000)
    verdict = cli("replay", FORMAT_1, "--on", "cpython", "--json").json()
    assert verdict["ticks"] == len(run)
    assert verdict["identical"] or log.meta.core_revision < CORE_REVISION, "raise CORE_REVISION"
