"""No command destroys a file that it reads, or one that another is writing, or leaves one over."""

import os
import shutil
import signal
import sys

import pytest

from support.forgery import cut, good_run, write
from support.links import small_board
from trundle_host.client import TrundleError, connect
from trundle_host.files.outputs import replacing
from trundle_host.log import LogWriter, open_log
from trundle_host.runtimes import open_runtime
from trundle_host.runtimes.cpython import MemoryPort
from trundle_host.settings.sources import EXAMPLES


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "logs").mkdir()
    for part, (start, end) in enumerate([(0, 100), (100, 200)]):
        meta = {"series": "s", "part": part, "first_tick": start}
        write(tmp_path / f"logs/{part}.mcap", cut(good_run(), start, end), **meta)
    write(tmp_path / "run.mcap", good_run())
    (tmp_path / "counts.csv").write_text("t,left,right\n0,0,0\n0.01,1,1\n0.02,2,2\n")
    (tmp_path / "fixes.tum").write_text("0.01 0 0 0 0 0 0 1\n")
    (tmp_path / "bag").mkdir()
    for name in ("metadata.yaml", "bag_0.db3"):
        (tmp_path / "bag" / name).write_text("recorded")
    return lambda: {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}


IMAGE = next(file.name for file in EXAMPLES.glob("map.*") if file.suffix != ".yaml")
ROUTE = "route.json --map map.yaml --robot robot.toml"
OF_A_ROUTE = ["route.json", "map.yaml", IMAGE, "robot.toml"]
COMMANDS = {
    f"plan {ROUTE} --html OUT": OF_A_ROUTE,
    f"sim {ROUTE} --on cpython -o OUT": OF_A_ROUTE,
    f"drive {ROUTE} --on cpython --fixes fixes.tum -o OUT": [*OF_A_ROUTE, "fixes.tum"],
    f"drive {ROUTE} --on cpython -o new.mcap --odometry-out OUT": [IMAGE],
    "jog --on cpython --robot robot.toml -o OUT": ["robot.toml"],
    "sim run.mcap --robot robot.toml --on cpython -o OUT": ["run.mcap", "robot.toml"],
    "inspect logs --html OUT": ["logs/1.mcap"],
    "compare run.mcap logs --html OUT": ["run.mcap", "logs/0.mcap"],
    "export logs OUT --format csv": ["logs/1.mcap"],
    "export run.mcap OUT --format tum": ["run.mcap"],
    "replay logs/1.mcap --robot robot.toml --on cpython -o OUT": ["logs/0.mcap", "robot.toml"],
    "replay run.mcap logs -o OUT": ["logs/1.mcap"],
    "replay counts.csv --fixes fixes.tum --on cpython -o OUT": ["counts.csv", "fixes.tum"],
    "replay bag/bag_0.db3 -o OUT": ["bag/metadata.yaml", "bag/bag_0.db3"],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_no_input_of_any_kind_is_overwritten_even_through_a_link(cli, files, command):
    for number, name in enumerate(COMMANDS[command]):
        os.symlink(name, f"soft{number}")
        os.link(name, f"hard{number}")
        before = files()
        for out in (name, f"soft{number}", f"hard{number}"):
            refusal = cli(*command.replace("OUT", out).split(), "--force").refusal()
            assert refusal.startswith(f"trundle: {out}: is also an input")
        assert files() == before


def test_two_outputs_of_one_command_cannot_be_one_file(cli, files):
    words = ("drive", "route.json", "--on", "cpython", "-o", "a", "--odometry-out", "logs/../a")
    assert "also another output" in cli(*words).refusal()


def test_an_export_beside_the_logs_is_no_input_of_the_next(cli, files):
    results = [cli("export", "logs", "logs/view.mcap") for _ in range(2)]
    assert [result.out for result in results] == ["Wrote 200 ticks to logs/view.mcap\n"] * 2


def test_a_log_that_is_being_written_is_refused_to_every_other_writer(cli, files, tmp_path):
    log = open_log("run.mcap")
    with connect(small_board(), log="live.mcap") as robot:
        robot.sleep(1)
        for command in ("sim route.json -o", "export run.mcap", "inspect run.mcap --html"):
            assert "is writing it" in cli(*command.split(), "live.mcap", "--force").refusal()
        with pytest.raises(TrundleError, match="is writing it"):
            LogWriter(tmp_path / "live.mcap", log.config, log.meta)
        robot.sleep(1)
    assert cli("check", "live.mcap").code == 0
    assert cli("export", "run.mcap", "live.mcap").code == 0


def test_an_output_that_is_not_yet_whole_is_refused_to_every_other_writer(cli, files, tmp_path):
    out, before = tmp_path / "out.mcap", files()
    with replacing(out) as partial:
        partial.write_text("first")
        assert "is writing it" in cli("sim", "route.json", "-o", out).refusal()
        with pytest.raises(TrundleError, match="is writing it"), replacing(out):
            pass
    assert files() == before | {out: b"first"}


@pytest.mark.parametrize("kind", ["csv", "foxglove", "rosbag2"])
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_an_export_that_is_ended_leaves_nothing(cli, files, tmp_path, monkeypatch, kind, stop):
    def chunks(log, done):
        yield next(log.chunks(100))
        assert list(tmp_path.glob(".trundle-*"))
        assert signal.getsignal(stop) != signal.SIG_DFL
        signal.raise_signal(stop)

    monkeypatch.setattr("trundle_host.cli.verbs.export._chunks", chunks)
    before, usual = set(tmp_path.iterdir()), signal.signal(stop, signal.SIG_DFL)
    try:
        result = cli("export", "run.mcap", "out", "--format", kind)
    finally:
        signal.signal(stop, usual)
    assert (result.code, result.err, set(tmp_path.iterdir())) == (128 + stop, "", before)


def interrupt_at(count, wanted):
    """Raises as a signal's handler does, at the start of the `count`th call that is `wanted`."""

    def on_call(frame, event, argument):
        nonlocal count
        if wanted(frame.f_code) and not (count := count - 1):
            raise KeyboardInterrupt

    sys.settrace(on_call)


def test_ctrl_c_in_compiled_code_is_one_exception_and_prints_nothing(monkeypatch):
    printed, tracer = [], sys.gettrace()
    monkeypatch.setattr(sys, "unraisablehook", printed.append)
    with open_runtime("native") as runtime:
        for callback in ("guarded", MemoryPort.any.__name__):
            interrupt_at(1, lambda code, callback=callback: code.co_name == callback)
            with pytest.raises(KeyboardInterrupt):
                runtime.exchange(b"")
    sys.settrace(tracer)
    assert (printed, sys.unraisablehook) == ([], printed.append)


@pytest.mark.parametrize("count", range(1, 400, 19))
def test_ctrl_c_while_a_log_is_written_leaves_it_sound(tmp_path, count):
    tracer = sys.gettrace()
    with pytest.raises(KeyboardInterrupt), connect(small_board(), log=tmp_path / "a.mcap") as robot:
        robot.follow([(0, 0), (9, 0)])
        robot.sleep(0.5)
        interrupt_at(count, lambda code: "mcap" in code.co_filename or "/log/" in code.co_filename)
        robot.sleep(9)
    sys.settrace(tracer)
    (chunk,) = open_log(tmp_path / "a.mcap").chunks()
    assert (len(chunk) >= 40, chunk.lost) == (True, 0)
