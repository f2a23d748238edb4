"""The fault simulator: the real loop and the real client, in a world that a seed makes hostile.

`world` makes the trouble, `operator` drives through it, and `referee` judges every tick.
"""

import random
from unittest.mock import patch

from support.faults.ledger import AuditedSession
from support.faults.operator import Operator
from support.faults.world import World


def run(seed, bare_motors=False):
    """One run, which raises where a promise is broken. Returns its world."""
    chance = random.Random(seed)
    world = World(chance, bare_motors)
    try:
        # The client makes a new session by itself when the board has restarted.
        with patch("trundle_host.owner.board_link.Session", AuditedSession):
            Operator(world, chance).work()
    except Exception as error:
        error.add_note(f"At {world.now():.3f} s of {world}")
        test = "one_bare_seed" if bare_motors else "one_seed"
        error.add_note(
            f"To repeat: TRUNDLE_SEED={seed} pytest tests/system/test_faults.py -k {test}"
        )
        raise
    return world
