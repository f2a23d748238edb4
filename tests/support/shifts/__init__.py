"""The shift simulator: missions on a map, through the real client and the real service.

`warehouse` has the map and its missions, and `site` the board, the service and their connections.
`dispatcher` is the program that gives the missions, and `incidents` is all that gets in its way.
`charging` ends a shift in a dock, and has the incidents of that.
`referee` judges every tick by the true pose, and `audit` holds `trundle check` against that.

To add a kind of node, give it to `warehouse._station` and say in `referee.Work` when it is done.
To add a disturbance, write a function in `incidents`.
"""

import random
import tempfile
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from support.shifts.audit import audit
from support.shifts.dispatcher import Dispatcher
from support.shifts.incidents import INCIDENTS
from support.shifts.referee import Breach
from support.shifts.site import Site
from trundle_host.common import feedback
from trundle_host.service.shadow import ShadowCore


class _Warnings(feedback.Listener):
    """A shift is full of warnings. Only that of a replay which differs is judged."""

    def __init__(self):
        self.differences = []

    def warn(self, text):
        if "differs from the board" in text:
            self.differences.append(text)


def _replaying(seed):
    """The service replays the compiled board in Python, which takes a fifth of a shift's time."""
    return nullcontext() if seed % 8 == 0 else patch.object(ShadowCore, "follow", lambda *_: None)


def run(seed, incidents=INCIDENTS):
    """One shift, which raises where a promise is broken. Returns its dispatcher."""
    chance, warnings = random.Random(seed), _Warnings()
    with tempfile.TemporaryDirectory() as folder, feedback.listening(warnings), _replaying(seed):
        site = Site(Path(folder))
        dispatcher = Dispatcher(site, chance, incidents, has_layout=seed % 3 == 0)
        try:
            with site:
                dispatcher.work()
            assert not warnings.differences, warnings.differences
            audit(site.logs, dispatcher)
        except (Exception, Breach) as error:
            error.add_note("\n".join(dispatcher.diary))
            error.add_note(f"At {site.now():.2f} s, the robot is at {site.body.pose}")
            error.add_note(
                f"To repeat: TRUNDLE_SEED={seed} pytest tests/system/test_shift_simulator.py "
                "-k one_seed"
            )
            raise
    return dispatcher


def play(seed):
    """One shift of a batch."""
    shift = run(seed)
    return shift.tally + Counter(shifts=1, seconds=round(shift.site.now())), Counter()
