"""Histories in files: Trundle's own, and TUM."""

import math
import runpy
import subprocess
import sys
from binascii import crc32

import numpy as np
import pytest

from support.scripts import MICROPYTHONS, run_script
from support.trees import SCRIPTS, START_S, assert_agree, random_tree, worst_errors
from trundle.poses import saving
from trundle.poses.frames import Frames
from trundle.poses.history import History
from trundle.poses.pose import Pose
from trundle.poses.track import Track
from trundle.poses.trail import Trail
from trundle_host.files.readers.tum import read_tum

USER = SCRIPTS / "frames_user.py"
user = runpy.run_path(str(USER))
LINES = [f"{START_S + step}.25 {step % 3}.5 -2 3 0 0 {step % 2} 1" for step in range(12)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.poses"


def driven(history, steps):
    for step in steps:
        x_um, y_um = round(-1e6 * math.sin(step / 30)), round(1e6 * math.cos(step / 50))
        history.push(step * 10_000, x_um, y_um, step * 1000)
    return history


@pytest.mark.parametrize("kind", MICROPYTHONS)
def test_a_saved_history_loads_identically_on_the_other_runtime(kind, path):
    case = random_tree(3)
    frames = user["built"](case, capacity=8, trail_bytes=1024)
    frames.set_fixed("Kamera ↑ 📷", "frame 0", (1, 2, 3))
    frames.save(path)
    files = [path.read_bytes().hex()]
    saving.save(path, driven(History(16, trail=Trail(512)), range(900)))
    files.append(path.read_bytes().hex())
    *again, found, refusal = run_script(kind, USER, ["save_again", *files, case["queries"]])
    assert again == files
    assert_agree(found, user["answers"](frames, case["queries"]), least=5)
    assert refusal == "cut.poses: it is damaged or cut off"


def test_what_was_loaded_goes_on_as_if_it_had_never_been_saved(path):
    def pushed(frames, steps):
        for step in steps:
            frames.push(
                "a", "b", step / 100, (math.sin(step / 20), 0, 0), euler_rad=(0, step / 99, 0)
            )
        return frames

    pushed(Frames(4, trail_bytes=512), range(500)).save(path)
    resumed = pushed(Frames.load(path), range(500, 900))
    whole = pushed(Frames(4, trail_bytes=512), range(900))
    assert [each.pose for each in resumed.poses("a")] == [each.pose for each in whole.poses("a")]

    saving.save(path, driven(History(16, trail=Trail(512)), range(500)))
    resumed = driven(saving.load(path), range(500, 900))
    whole = driven(History(16, trail=Trail(512)), range(900))
    for stamp_us in range(0, 9_000_000, 70_001):
        ours, theirs = Pose(), Pose()
        assert resumed.at(stamp_us, ours) == whole.at(stamp_us, theirs)
        assert vars(ours) == vars(theirs)


def test_a_track_is_saved_alone_or_in_a_tree(path):
    track, frames = Track("lift", 4, 77), Frames()
    track.push(5, -1, 2, 3, 0, 1, 0, 1)
    saving.save(path, track)
    loaded = saving.load(path)
    assert (loaded.name, loaded.gap_us, loaded.capacity) == ("lift", 77, 4)
    assert [vars(pose) for pose in loaded] == [vars(pose) for pose in track]
    with pytest.raises(ValueError, match="holds a saved Track, not a Frames"):
        Frames.load(path)
    frames.hang("lift", "base_link", track)
    frames.save(path)
    assert Frames.load(path).lookup("lift", "base_link", 5e-6).position_m == (-1e-6, 2e-6, 3e-6)


def test_every_cut_and_every_changed_byte_is_refused(path):
    frames = Frames(2, trail_bytes=512)
    for step in range(5):
        frames.push("a", "b", step, (step**2, 0, 0))
    frames.save(path)
    data = path.read_bytes()
    changed = [data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(len(data))]
    for damaged in [*(data[:size] for size in range(len(data))), *changed, data + b"\0"]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"saved\.poses: it is (damaged|not a saved)"):
            Frames.load(path)
    newer = data[:-4].replace(b"poses 1\n", b"poses 2\n")
    path.write_bytes(newer + crc32(newer).to_bytes(4, "little"))
    with pytest.raises(ValueError, match="newer Trundle"):
        Frames.load(path)


def test_a_save_that_fails_leaves_the_old_file(path):
    path.write_text("old")
    with pytest.raises(AttributeError):
        saving.save(path, None)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_real_tum_file_goes_in_and_comes_out(public_data, path):
    source, frames = public_data / "tum" / "freiburg1_xyz-groundtruth.txt", Frames()
    assert frames.load_tum(source, "camera", "world") == frames.save_tum(path, "camera") == 3000
    before, after = np.loadtxt(source), np.loadtxt(path)
    assert np.array_equal(before[:, :4], after[:, :4])
    assert worst_errors(before[:, 1:], after[:, 1:])[1] < 1e-6
    assert read_tum(path).notes == []


@pytest.mark.parametrize("kind", ["cpython", *MICROPYTHONS])
def test_tum_as_people_save_it(kind):
    text = "\ufeff# t x y z\r\n\r\n" + "\r\n".join(reversed(LINES)).replace(" -2 ", ",\t-2e0, ")
    out, stamps = run_script(kind, USER, ["through_tum", text.encode().hex()])
    assert bytes.fromhex(out).decode().splitlines()[1] == (
        "1700000001.250000 1.500000 -2.000000 3.000000 "
        "0.000000000 0.000000000 0.707106781 0.707106781"
    )
    assert stamps == [[START_S + step, 250_000_000] for step in range(12)]


@pytest.mark.parametrize(
    ("line", "words"),
    [("1 2 3", "3 values"), ("t x y z a b c d", "numbers"), ("1 0 0 nan 0 0 0 1", "finite")],
)
def test_a_bad_tum_line_is_named_and_nothing_is_loaded(path, line, words):
    path.write_text("\n".join([*LINES, line]))
    frames = Frames()
    with pytest.raises(ValueError, match=f"line 13: .*{words}"):
        frames.load_tum(path, "camera", "world")
    assert len(frames) == 0


def test_a_robot_loads_none_of_this():
    code = "import sys, trundle.loop, trundle.program, trundle.poses.track; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "trundle.poses.history" in loaded
    assert not {"trundle.poses.frames", "trundle.poses.archive", "trundle.poses.saving"} & set(
        loaded
    )
