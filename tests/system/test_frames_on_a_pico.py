"""`Frames` with a board's 32-bit floats and small heap. It needs TRUNDLE_PICO_IMAGE."""

import json
import runpy

import pytest

from support.trees import SCRIPTS, assert_agree, random_tree
from trundle.poses.frames import Frames
from trundle_host.board.deploy.bundle import MAIN, bundle, load_board
from trundle_host.common.raw_repl import RawRepl
from trundle_host.errors import TrundleError
from trundle_host.model.route import ORIGIN
from trundle_host.runtimes.pico_emu import PicoEmu
from trundle_host.settings import Settings

pytestmark = pytest.mark.soak

USER = SCRIPTS / "frames_user.py"
ON_THE_PICO = """
import gc, json, time
gc.collect()
before = gc.mem_alloc()
from trundle.poses.frames import Frames
gc.collect()
code = gc.mem_alloc() - before
from frames_user import answers, built
case = json.load(open("case.json"))
frames = built(case)
began = time.ticks_us()
found = answers(frames, case["queries"])
took = time.ticks_diff(time.ticks_us(), began) // len(found)
try:
    frames.lookup("frame 1", "frame 0", 1700000001.5)
except ValueError as error:
    refusal = str(error)
frames = None
Frames.load("host.poses").save("pico.poses")
thinned = Frames(2, trail_bytes=512)
thinned.add("a", "b", 2, trail_bytes=512)
thinned.load_tum("in.tum", "a", "b")
thinned.save_tum("out.tum", "a")
print(json.dumps([found, refusal, code, took]))
"""


def as_text(row):
    return [f"{each:.6f}" if isinstance(each, float) else each for each in row]


def test_unix_time_and_saved_files_on_32_bit_floats(tmp_path):
    user, case = runpy.run_path(str(USER)), random_tree(3, queries=40)
    frames = user["built"](case, capacity=8, trail_bytes=1024)
    frames.save(tmp_path / "host.poses")
    times_s = [f"17000000{step:02}.123456" for step in range(6)]
    exact = case | {key: list(map(as_text, case[key])) for key in ("pushes", "queries")}
    files = bundle(load_board("pico"), "armv6m", Settings()) | {
        MAIN: b"",
        "frames_user.py": USER.read_bytes(),
        "case.json": json.dumps(exact).encode(),
        "host.poses": (tmp_path / "host.poses").read_bytes(),
        "in.tum": "".join(f"{t} {i % 2} 0 0 0 0 0 1\n" for i, t in enumerate(times_s)).encode(),
    }
    try:
        runtime = PicoEmu(Settings(), ORIGIN, files)
    except TrundleError as error:
        pytest.skip(str(error))
    runtime.pico.chip.run(500_000)
    output, error = RawRepl(runtime.exchange, runtime.now).execute(ON_THE_PICO, 30)
    assert error == ""
    found, refusal, code_bytes, lookup_us = json.loads(output)
    print(f"{code_bytes} B of code, {lookup_us} µs a lookup")
    assert_agree(found, user["look_up"]([case]), least=3)
    assert "a 32-bit float cannot hold" in refusal
    files = runtime.pico.chip.files()
    assert files["pico.poses"] == files["host.poses"]
    (tmp_path / "out.tum").write_bytes(files["out.tum"])
    assert Frames().load_tum(tmp_path / "out.tum", "a", "b") == 6
    assert [line.split()[0] for line in files["out.tum"].decode().splitlines()] == times_s
