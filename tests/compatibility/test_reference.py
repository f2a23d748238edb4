"""Within one core revision, the same inputs give the same outputs: today, and on every runtime."""

from pathlib import Path

import pytest

from support.links import whole
from trundle import codes
from trundle_host.log import open_log
from trundle_host.runtimes.find import find_unix, find_wasm

LOG = Path(__file__).with_name("reference.mcap")
FOUND = {"cpython": True, "unix": find_unix(), "wasm": find_wasm()}


def test_it_is_of_this_revision_and_has_fixes_a_gyro_corners_and_stops():
    assert open_log(LOG).meta.core_revision == codes.CORE_REVISION, "run `make reference`"
    run = whole(LOG)
    assert (run.ticks["flags"] & codes.GYRO_HEARD).astype(bool).mean() > 0.9
    assert sum(e.name == "fix" and e.words["status"] == codes.FIX_ACCEPTED for e in run.events) > 30
    kinds = {event.words["kind"] for event in run.events if event.name == "corner"}
    assert kinds >= {codes.CORNER_ARC, codes.CORNER_CHORD, codes.CORNER_STOP}
    states = {codes.STATE_PROTECTIVE_STOP, codes.STATE_ARRIVED, codes.STATE_FAULT}
    assert set(run.ticks["state"]) >= states


@pytest.mark.parametrize("on", FOUND)
def test_it_replays_identically(cli, on):
    if not FOUND[on]:
        pytest.skip(f"the {on} runtime is not installed")
    result = cli("replay", LOG, "--on", on)
    assert result.code == 0, f"{result.out}If that is meant, raise CORE_REVISION: `make reference`"
