"""`Frames.lookup_many` answers as single lookups do, with NumPy and with ulab."""

import math
import random
import runpy

import numpy as np
import pytest

from support.scripts import run_script
from support.trees import SCRIPTS, random_tree
from trundle.poses.frames import Frames

USER = SCRIPTS / "many_user.py"
user = runpy.run_path(str(USER))
built = runpy.run_path(str(SCRIPTS / "frames_user.py"))["built"]


@pytest.mark.parametrize("kind", ["cpython", "wasm"])
def test_key_frames_gaps_and_a_track(kind):
    rows, none = run_script(kind, USER, 40)
    found, differing, worst = zip(*rows, strict=True)
    assert 50 < found[0] < found[2] == 83 and found[3] == 0 == none
    assert not any(differing) and max(worst) < 1e-9


@pytest.mark.parametrize("sizes", [{}, {"capacity": 3, "trail_bytes": 512, "gap_s": 1}])
def test_random_trees(sizes):
    total = 0
    for seed in range(15):
        frames, draw = built(random_tree(seed), **sizes), random.Random(seed)
        sampled = [us for source in frames.sources.values() for us, _ in source.samples()] or [0]
        for _ in range(4):
            offsets_us = [0, 0, 1, -1, *(draw.randrange(-(10**6), 10**6) for _ in range(4))]
            times_s = [(draw.choice(sampled) + draw.choice(offsets_us)) / 1e6 for _ in range(40)]
            names = draw.choices(list(frames), k=2)
            found, differing, worst = user["compare"](frames, *names, np.array(times_s))
            assert differing == 0 and worst < 1e-9
            total += found
    assert total > 500


def test_times_come_in_every_form_and_bad_ones_are_refused():
    frames = Frames()
    frames.add("empty", "odom", 4)
    for t_s in (0, 4):
        frames.push("robot", "odom", t_s, (t_s, 0))
    for times_s in ([1, 2], range(1, 3), ["1", 2.0], np.array([[1, 0], [2, 0]]), iter([1.0, 2])):
        assert frames.lookup_many("robot", "odom", times_s).position_m[:, 0].tolist() == [1, 2]
    assert frames.lookup_many("robot", "empty", [1]).found.tolist() == [False]
    assert frames.lookup_many("robot", "odom", []).position_m.shape == (0, 3)
    for times_s in ([1, math.nan], [1e18], [10**30], [None], 1.5, np.float32([1.7e9])):
        with pytest.raises(ValueError, match="time"):
            frames.lookup_many("robot", "odom", times_s)
