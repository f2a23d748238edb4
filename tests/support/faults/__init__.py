"""The fault simulator: the real loop and the real client, in a world that a seed makes hostile.

`world` makes the trouble, `operator` drives through it, and `referee` judges every tick.
"""

import random
from collections import Counter
from unittest.mock import patch

from support.batch import unwarned
from support.compiling import played_compiled
from support.faults.ledger import AuditedSession
from support.faults.operator import Operator
from support.faults.world import World

_COMPILED_EVERY = 10


def run(seed):
    """One run, which raises where a promise is broken. Returns its world."""
    chance = random.Random(seed)
    world = World(chance)
    try:
        # The client makes a new session by itself when the board has restarted.
        with patch("trundle_host.owner.board_link.Session", AuditedSession), unwarned():
            Operator(world, chance).work()
    except Exception as error:
        error.add_note(f"At {world.now():.3f} s of {world}")
        error.add_note(
            f"To repeat: TRUNDLE_SEED={seed} pytest tests/system/test_faults.py -k one_seed"
        )
        raise
    return world


def play(seed, compiled=True):
    """One run of a batch. Some are played again on the compiled tick."""
    world = run(seed)
    tally = world.tally + Counter({"ticks": len(world.steps), f"runs of {world.motor_driver}": 1})
    if compiled and seed % _COMPILED_EVERY == 0:
        assert played_compiled(world) == world.digests(), "the compiled tick differs"
        tally["compiled runs"] += 1
    return tally, world.referee.worst_shares
