"""Each scenario gives the bytes, the motor frames and the results that were recorded for it."""

import json

import pytest

from compatibility.recording import STORED, record
from compatibility.scenarios import SCENARIOS
from trundle.codes import CORE_REVISION

RECORDED = json.loads(STORED.read_text("utf-8"))
_QUICK_SEEDS = 5


def test_the_digests_are_of_this_revision_and_these_scenarios():
    assert RECORDED["core_revision"] == CORE_REVISION, "run `make reference`"
    assert RECORDED["scenarios"].keys() == SCENARIOS.keys(), "run `make reference`"


def case(name):
    """The simulators' own tests play the same seeds, so only the first are compared by default."""
    number = name.rpartition("_")[2]
    is_later_seed = number.isdigit() and int(number) >= _QUICK_SEEDS
    return pytest.param(name, marks=[pytest.mark.soak] * is_later_seed)


@pytest.mark.parametrize("name", [case(name) for name in SCENARIOS])
def test_nothing_has_changed_in(name):
    found, recorded = record(SCENARIOS[name]).digests(), RECORDED["scenarios"][name]
    changed = [stream for stream in recorded | found if found.get(stream) != recorded.get(stream)]
    assert not changed, (
        f"{name} has changed in {', '.join(changed)}. To see how, compare the output of "
        f"`python tests/compatibility/record_digests.py --dump FOLDER {name}` before and after."
    )
