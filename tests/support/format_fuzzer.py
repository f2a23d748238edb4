"""Nonsense for the readers of bags, maps and saved histories, and for the exports to viewers.

Most of it is sound in form, so that it gets past checksums. It runs in tests/ as a process:

    python -m support.format_fuzzer FOLDER TARGET:FIRST_SEED:COUNT
"""

import io
import math
import shutil
from binascii import crc32
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np
from PIL import Image

from support import parser_fuzzer
from support.file_fuzzer import damaged, main
from support.parser_fuzzer import spoil_bytes
from trundle.poses import archive, saving
from trundle.poses.frames import Frames
from trundle.poses.history import History
from trundle.poses.pose import Pose
from trundle.poses.track import Track
from trundle.poses.trail import Trail
from trundle_host.errors import TrundleError
from trundle_host.files.export.foxglove import write_mcap
from trundle_host.files.export.rosbag import write_bag
from trundle_host.files.readers.bag import read_bag, read_bag_fixes
from trundle_host.files.readers.maps import read_map
from trundle_host.log import open_log
from trundle_host.model.floor import Floor
from trundle_host.settings import Settings

_FLOATS = [0, -1, 7, 1e-320, 1e8, 1e154, 1e308, -1e308, math.inf, math.nan]
# A ring may have room for 2**24 poses, and loading it then rightly takes 800 MB.
_INTEGERS = [0, 1, -1, 2, 255, 2**15, 2**16, 2**18, 2**24 + 1, 2**30, -(2**31), 2**31, 2**64]
_YAML = (
    "image: floor.img\nresolution: 0.05\norigin: [-1.5, 2, 0.3]\nnegate: 0\n"
    "occupied_thresh: 0.65\nfree_thresh: 0.25\nmode: trinary\n"
)
_IMAGES = [("PPM", "L"), ("PPM", "1"), ("PNG", "RGBA"), ("PNG", "P"), ("PNG", "I;16")]
_IMAGES += [("BMP", "RGB"), ("TIFF", "L"), ("JPEG", "L"), ("GIF", "P")]


def bag(chance, folder):
    from support.bags import KINDS, Recording  # needs the extra

    def odd(value):
        return chance.choice(_FLOATS) if chance.random() < share else value

    share, recording = chance.choice([0, 0.01, 0.1]), Recording(chance.choice(KINDS))
    for step in range(chance.randrange(8)):
        t_s = chance.choice([0, -1e9, 4e8]) if chance.random() < share else step / 50
        names = chance.choice([["left", "right"]] * 9 + [["left"], [], ["right", "right", "\x1b"]])
        recording.joints(t_s, names, [odd(t_s), odd(t_s)], [odd(1)] * chance.randrange(3))
        recording.imu(t_s, (odd(0), 0, odd(1)), (odd(0), 0, odd(9.8)), variance=odd(0))
        x_m, y_m = odd(1), odd(2)
        sigma = min(abs(odd(0.1)), 1e154) if share < 0.1 else 0.1  # the recorder squares it
        recording.fix(t_s, x_m, y_m, 3, sigma)
    (place := folder / "bags").mkdir(exist_ok=True)
    try:
        path = recording.save(place)
        if not share:
            file = chance.choice(sorted(path.glob("*")) or [path])
            file.write_bytes(spoil_bytes(file.read_bytes(), chance))
        run = read_bag(path, Settings().robot)
        assert (np.diff(run.t_us) > 0).all() and len(run.left) == len(run.t_us)
        assert run.gyro_rad_s is None or not np.isinf(run.gyro_rad_s).any()
        fixes = read_bag_fixes(path, "amcl_pose")[1]
        assert np.isfinite(fixes[:, :2]).all() and not np.isinf(fixes).any()  # NaN is no heading.
    finally:
        shutil.rmtree(place)


@cache
def _image(kind, mode):
    pixels, file = np.where(np.eye(12, 9), 0, 254).astype(np.uint8), io.BytesIO()
    image = Image.fromarray(pixels * np.uint16(257) if mode == "I;16" else pixels)
    image.convert(mode).save(file, kind)
    return file.getvalue()


def occupancy_map(chance, folder):
    text, image = _YAML.encode(), _image(*chance.choice(_IMAGES))
    if chance.random() < 0.5:
        text = damaged(_YAML, chance)
    else:
        image = spoil_bytes(image, chance)
    (folder / "map.yaml").write_bytes(text)
    (folder / "floor.img").write_bytes(image)
    floor = read_map(folder / "map.yaml")
    assert np.array_equal(Floor.from_meta(floor.as_meta()).blocked, floor.blocked)


@contextmanager
def _refusing(path):
    """The library on a board refuses with ValueError, which must name the file."""
    try:
        yield
    except ValueError as error:
        assert str(path) in str(error), error
        raise TrundleError(str(error)) from None


@cache
def _saved(folder):
    frames, history, track = Frames(3, trail_bytes=512), History(3, trail=Trail(512)), Track("t", 3)
    frames.set_fixed("camera", "lift", (1, 2, 3))
    for step in range(12):
        frames.push("lift", "base", step / 10, (step**2 / 9, 0, 0), euler_rad=(0, 0, step % 2))
        history.push(step * 100_000, step**3 * 1000, 0, step % 2 * 500_000)
        track.push(step * 100_000, step, 2, 3, 0, 1, 0, 1)
    path, files = folder / "saved", []
    for store in (frames, history, track):
        store.save(path) if store is frames else saving.save(path, store)
        files.append(path.read_bytes())
    return files


def _with_other_numbers(data, chance):
    heading, _, body = data[:-4].partition(b"\n")
    reader, pieces = archive.Reader(io.BytesIO(body), len(body)), []
    while reader.left:
        pieces.append(reader.data())
    at = chance.randrange(1, len(pieces))
    values = archive.unpacked(pieces[at])
    place = chance.randrange(len(values))
    values[place : place + 1] = [chance.choice(_INTEGERS)] * chance.choice([0, 1, 1, 1, 1, 2])
    pieces[at] = archive.packed(values)
    data = heading + b"\n" + b"".join(len(each).to_bytes(4, "little") + each for each in pieces)
    return data + crc32(data).to_bytes(4, "little")


def saved_history(chance, folder):
    """What loads must also answer."""
    which, path = chance.randrange(3), folder / "saved"
    spoil = _with_other_numbers if chance.random() < 0.9 else spoil_bytes
    path.write_bytes(spoil(_saved(folder)[which], chance))
    with _refusing(path):
        loaded = saving.load(path) if which else Frames.load(path)
    for step in range(12):
        if which:
            loaded.at(step * 90_000, Pose())
        else:
            loaded.lookup("camera", "base", step * 0.09)


def tum_on_a_board(chance, folder):
    path = folder / "track.tum"
    path.write_bytes(damaged("# t\n1.5 1 2 3 0 0 0 1\n2.5 1 2 3 0 0 0.6 0.8\n", chance))
    with _refusing(path):
        assert Frames(2).load_tum(path, "camera", "world") > 0


def export(chance, folder):
    with suppress(TrundleError):
        parser_fuzzer.log(chance, folder)
    log = open_log(folder / "fuzzed.mcap")
    if chance.random() < 0.5:
        write_mcap(log, log.chunks(), io.BytesIO())
    else:
        write_bag(log, log.chunks(), folder / "bag")


if __name__ == "__main__":
    main(bag, occupancy_map, saved_history, tum_on_a_board, export)
