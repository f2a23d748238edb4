"""Each library on a board's 32-bit floats and small heap, with only the files of its mip package.

It needs TRUNDLE_PICO_IMAGE, and for the ulab queries TRUNDLE_PICO_ULAB_IMAGE.
"""

import json
import os
import runpy
from pathlib import Path

import pytest

from support.libraries import GUIDES, examples, package_files
from support.trees import SCRIPTS
from trundle_host.board.deploy.bundle import MAIN, bundle, load_board
from trundle_host.common.raw_repl import RawRepl
from trundle_host.errors import TrundleError
from trundle_host.model.route import ORIGIN
from trundle_host.runtimes.pico_emu import PicoEmu
from trundle_host.settings import Settings

pytestmark = pytest.mark.soak

WEIGH = """
import gc, json, time
def used():
    gc.collect()
    return gc.mem_alloc()
before = used()
{imports}
code = used() - before
printed, show = [], print
print = lambda *words: printed.append(words)
began = time.ticks_ms()
{example}
show(json.dumps([printed, code, used() - before, time.ticks_diff(time.ticks_ms(), began)]))
"""
ULAB_QUERIES = """
import gc, json, time
import trundle.poses.frames
gc.collect()
before = gc.mem_alloc()
import trundle.poses.frames.many
gc.collect()
code = gc.mem_alloc() - before
import many_user
frames = many_user.built(16)
times_s = [many_user.time_at(ms) for ms in range(-100, 1700, 100)]
rows = [many_user.compare(frames, "camera", "tag", times_s)]
times_s = [many_user.time_at(ms) for ms in range(1300, 1500, 5)]
began = time.ticks_us()
frames.lookup_many("camera", "odom", times_s)
middle = time.ticks_us()
for t_s in times_s:
    frames.lookup("camera", "odom", t_s)
took = [time.ticks_diff(b, a) // 40 for a, b in ((began, middle), (middle, time.ticks_us()))]
frames = None
gc.collect()
before = gc.mem_alloc()
import trundle.poses.analysis
gc.collect()
analysis_code = gc.mem_alloc() - before
import analysis_user
print(json.dumps([rows, analysis_user.run(None), code, analysis_code, took]))
"""


def run_on_a_pico(files, program):
    try:
        runtime = PicoEmu(Settings(), ORIGIN, files | {MAIN: b""})
    except TrundleError as error:
        pytest.skip(str(error))
    runtime.pico.chip.run(500_000)
    output, error = RawRepl(runtime.exchange, runtime.now).execute(program, 60)
    assert error == ""
    return json.loads(output)


def flat(value):
    is_sequence = isinstance(value, list | tuple)
    return [part for each in value for part in flat(each)] if is_sequence else [value]


@pytest.mark.parametrize("library", GUIDES)
def test_the_first_example_of_each_guide_as_mip_installs_it(library):
    example, expected = examples(GUIDES[library])[0], []
    exec(example, {"print": lambda *words: expected.append(words)})
    imports = "\n".join(line for line in example.splitlines() if line.startswith("from "))
    files = {f"lib/{name}": path.read_bytes() for name, path in package_files(library).items()}
    printed, code, total, ms = run_on_a_pico(files, WEIGH.format(imports=imports, example=example))
    print(f"{library}: {code} B of code, {total} B after the example, which took {ms} ms")
    assert flat(printed) == pytest.approx(flat(expected), abs=1e-4)


def test_the_ulab_queries(monkeypatch):
    image = os.environ.get("TRUNDLE_PICO_ULAB_IMAGE")
    if not image:
        pytest.skip("needs TRUNDLE_PICO_ULAB_IMAGE, a Pico image with ulab")
    monkeypatch.setenv("TRUNDLE_PICO_IMAGE", image)
    files = bundle(load_board("pico"), "armv6m", Settings(), interpreted=True)
    for name in ("many_user.py", "analysis_user.py"):
        files[name] = Path(SCRIPTS, name).read_bytes()
    rows, answers, code, analysis_code, (many_us, single_us) = run_on_a_pico(files, ULAB_QUERIES)
    print(f"lookup_many: {code} B of code, {many_us} µs a time against {single_us}; {rows}")
    print(f"the history's array work: {analysis_code} B of code")
    ((found, differing, worst),) = rows
    assert found >= 6 and differing == 0 and worst < 1e-5
    expected = runpy.run_path(str(SCRIPTS / "analysis_user.py"))["run"](None)
    assert flat(answers) == pytest.approx(flat(expected), abs=1e-5)
