"""That the benchmark measures what it says. How fast anything is, is not tested."""

import pytest

from support.scripts import require
from trundle import codes
from trundle.bench.baseline import Baseline
from trundle.bench.rehearsal import Rehearsal
from trundle_host.bench.ticks import run_heats
from trundle_host.model.entries import events_in
from trundle_host.settings import Settings


def ticks(contestant):
    while True:
        for index, (_, stage) in enumerate(contestant.stages):
            contestant.prepare(index)
            stage()
        yield
        if not contestant.finish_tick():
            return


def test_the_course_has_every_kind_of_corner_and_fixes():
    rehearsal = Rehearsal(Settings().config().values(), 1, False)
    outbox = rehearsal.core.outbox
    events = [e for _ in ticks(rehearsal) for e in events_in(outbox.data[: outbox.size], 0)]
    assert {event.words["kind"] for event in events if event.name == "corner"} == {0, 1, 2, 3}
    assert {event.words["status"] for event in events if event.name == "fix"} >= {
        codes.FIX_ACCEPTED
    }
    assert not [event for event in events if event.name == "refused"]


def test_the_baseline_drives_the_course_too():
    baseline = Baseline(1)
    assert sum(1 for _ in ticks(baseline)) > 400
    assert (baseline.pose.x, baseline.pose.y) == pytest.approx((1.5, 1.5), abs=0.05)


@pytest.mark.parametrize("on", ["unix", "wasm"])
def test_only_the_baseline_allocates(on):
    require(on)
    results = run_heats(on, False, lambda share: None)
    assert results["trundle"]["bytes_per_tick"] == 0 < results["baseline"]["bytes_per_tick"]
    for key in ("trundle", "baseline"):
        assert 0 < results[key]["mean_us"] <= results[key]["worst_us"]
        assert results[key]["ram_bytes"] > 10_000
