"""The simulators' own test: each must catch a mistake that is put into the firmware."""

import inspect
import sys
import textwrap
from collections.abc import Callable
from typing import NamedTuple

import pytest

from support import faults, shifts
from support.interrupts import drive_while_interrupted
from support.shifts.referee import Breach
from trundle.commands import Commands
from trundle.estimate.filter import Filter
from trundle.link.inbox import Inbox
from trundle.loop_interrupt import InterruptStages
from trundle.motion.guard import Guard
from trundle.motion.limiter import Limiter
from trundle.motion.progress import Progress
from trundle.motion.settler import Settler
from trundle.motion.stops import Stops
from trundle.motion.wheel_loop import WheelLoop
from trundle_host.runtimes.cpython import InProcess
from trundle_host.runtimes.native import Native

_ROUTE_THAT_RESUMES = "if code == codes.ROUTE:\n        self.stops.held = 0"


class Mistake(NamedTuple):
    owner: type
    method: str
    right: str
    wrong: str
    verdict: str  # What the referee must say.
    first_seed: int = 0  # It only saves time: the search goes on from there.
    simulate: Callable = faults.run


MISTAKES = {
    "a new route ends a stop": Mistake(
        Commands, "_drive", "if code == codes.ROUTE:", _ROUTE_THAT_RESUMES, "without leave", 6
    ),
    "an arrival is never declared": Mistake(
        Settler, "step", "return SETTLED", "return SETTLING", "neither arrived nor faulted"
    ),
    "it gains speed 1% too quickly": Mistake(
        Limiter, "take_limits", "most_accel_um_s2", "most_accel_um_s2 * 101 // 100", "accel"
    ),
    "a repeated request is applied again": Mistake(
        Inbox, "_is_new", "return 0 <", "return 0 <=", "applied twice"
    ),
    "a silent host is noticed a tick late": Mistake(
        Guard,
        "_watch_links",
        "self._host_quiet_us >=",
        "self._host_quiet_us - dt_us >=",
        "no host_silent",
        192,
    ),
    "progress passes a node too many": Mistake(
        Progress,
        "update",
        "pass_nodes(node.last)",
        "pass_nodes(node.last + (node.next is not route.tail))",
        "floor|skipped|reported",
        simulate=shifts.run,
    ),
    "a restart forgets a stop": Mistake(
        Stops, "latches", "self.held << SHIFT_HELD | ", "", "without leave", 15
    ),
    "the filter corrects y the wrong way": Mistake(
        Filter,
        "take",
        "between_um(fix.y_um, predicted.y_um)",
        "between_um(predicted.y_um, fix.y_um)",
        "false alarm|undisturbed trip|arrived",
    ),
    "the wheel loop trusts an encoder that has failed": Mistake(
        WheelLoop,
        "_follow",
        "self._guard.faults & _WHEEL_FAULTS",
        "False",
        "it has gone|not come to rest",
    ),
    "the interrupt does not wait for the background's hold": Mistake(
        *(InterruptStages, "interrupt", "self._missed = self._holds != 0", "self._missed = False"),
        "the record is damaged",
        simulate=drive_while_interrupted,
    ),
}


def plant(monkeypatch, mistake):
    source = textwrap.dedent(inspect.getsource(getattr(mistake.owner, mistake.method)))
    assert source.count(mistake.right) == 1
    names = dict(vars(sys.modules[mistake.owner.__module__]))
    exec(source.replace(mistake.right, mistake.wrong), names)
    monkeypatch.setattr(mistake.owner, mistake.method, names[mistake.method])
    # The compiler reads the files, so it would not see the mistake.
    monkeypatch.setattr(Native, "make_loop", InProcess.make_loop)


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_caught(monkeypatch, name):
    mistake = MISTAKES[name]
    plant(monkeypatch, mistake)
    with pytest.raises((AssertionError, Breach), match=mistake.verdict) as caught:
        for seed in range(mistake.first_seed, mistake.first_seed + 1000):
            mistake.simulate(seed)
    print(f"{name}: seed {seed}: {caught.value}")
    monkeypatch.undo()
    mistake.simulate(seed)  # The mistake was the cause.
