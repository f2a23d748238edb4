"""The fault simulator's own test: it must catch a mistake that is put into the firmware."""

import inspect
import sys
import textwrap

import pytest

from support import faults
from trundle.commands import Commands
from trundle.link.inbox import Inbox
from trundle.motion.guard import Guard
from trundle.motion.limiter import Limiter
from trundle.motion.settler import Settler

_ROUTE_THAT_RESUMES = "if code == codes.ROUTE:\n        self.stops.held = 0"

# The class and its method, the right text, the wrong text, and what the referee must say.
MISTAKES = {
    "a new route ends a stop": (
        *(Commands, "_drive", "if code == codes.ROUTE:", _ROUTE_THAT_RESUMES),
        "without leave",
    ),
    "an arrival is never declared": (
        *(Settler, "step", "return SETTLED", "return SETTLING"),
        "neither arrived nor faulted",
    ),
    "it gains speed 1% too quickly": (
        *(Limiter, "take_limits", "most_accel_um_s2", "most_accel_um_s2 * 101 // 100"),
        "accel",
    ),
    "a repeated request is applied again": (
        *(Inbox, "_is_new", "return 0 <", "return 0 <="),
        "applied twice",
    ),
    "a silent host is noticed a tick late": (
        *(Guard, "_watch_links", "self._host_quiet_us >=", "self._host_quiet_us - dt_us >="),
        "no host_silent",
    ),
}


def plant(monkeypatch, owner, name, right, wrong):
    source = textwrap.dedent(inspect.getsource(getattr(owner, name)))
    assert source.count(right) == 1
    names = dict(vars(sys.modules[owner.__module__]))
    exec(source.replace(right, wrong), names)
    monkeypatch.setattr(owner, name, names[name])


@pytest.mark.soak
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_caught(monkeypatch, mistake):
    *change, verdict = MISTAKES[mistake]
    plant(monkeypatch, *change)
    with pytest.raises(AssertionError, match=verdict) as caught:
        for seed in range(1000):
            faults.run(seed)
    monkeypatch.undo()
    faults.run(seed)  # the mistake was the cause
    print(f"{mistake}: seed {seed}: {caught.value}")
