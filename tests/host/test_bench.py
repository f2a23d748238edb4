"""That the benchmark measures what it says. How fast anything is, is not tested."""

import pytest

from support.scripts import require
from trundle import codes
from trundle.bench.baseline import Baseline
from trundle.bench.loop_benchmark import LoopBenchmark
from trundle.bench.unwired import UnwiredBoard
from trundle.loop import Loop
from trundle_host.bench.ticks import run_cases
from trundle_host.board.deploy.bundle import bundle, load_board
from trundle_host.model.entries import events_in
from trundle_host.settings import Settings, load_settings
from trundle_host.settings.sources import config_file


def ticks(subject):
    while True:
        for _, stage in subject.stages:
            stage()
        yield
        if not subject.finish_tick():
            return


def test_the_course_has_every_kind_of_corner_fixes_and_a_gyro(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = load_settings(None, ["gyro.driver=bno085"])
    loop = Loop(UnwiredBoard(config_file(settings)))
    benchmark = LoopBenchmark(loop, settings.config().values(), 1)
    outbox = benchmark.core.outbox
    events = [e for _ in ticks(benchmark) for e in events_in(outbox.data[: outbox.size], 0)]
    assert {event.words["kind"] for event in events if event.name == "corner"} == {0, 1, 2, 3}
    fates = [event.words["status"] for event in events if event.name == "fix"]
    assert fates.count(codes.FIX_ACCEPTED) > 0.9 * len(fates)
    assert not [event for event in events if event.name == "refused"]
    assert not benchmark.core.warnings  # so the gyro was heard, and agreed with the wheels


def test_the_baseline_drives_the_course_too():
    baseline = Baseline(1)
    assert sum(1 for _ in ticks(baseline)) > 400
    assert (baseline.pose.x, baseline.pose.y) == pytest.approx((1.5, 1.5), abs=0.05)


@pytest.mark.parametrize("on", ["unix", pytest.param("wasm", marks=pytest.mark.soak)])
def test_only_the_baseline_allocates(on):
    require(on)
    results = run_cases(on, False, lambda share: None)
    assert results["trundle"]["bytes_per_tick"] == 0 < results["baseline"]["bytes_per_tick"]
    for key in ("trundle", "interpreted", "baseline"):
        assert 0 < results[key]["mean_us"] <= results[key]["worst_us"]
        assert results[key]["ram_bytes"] > 10_000


@pytest.mark.ci
def test_on_native_both_kinds_of_tick_drive_the_course():
    results = run_cases("native", False, lambda share: None)
    assert (results["trundle"]["compiled"], results["interpreted"]["compiled"]) == (True, False)
    assert results["trundle"]["ticks"] == results["interpreted"]["ticks"]


def test_the_benchmark_is_not_flashed():
    files = bundle(load_board("esp32"), "xtensawin", Settings())
    assert "lib/trundle/core.mpy" in files and not [name for name in files if "bench" in name]
